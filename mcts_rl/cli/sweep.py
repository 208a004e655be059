"""`mcts-rl sweep`, `mcts-rl tune` and `mcts-rl tournament`."""

import contextlib
from collections.abc import Iterator
from typing import Annotated, Any

from typer import Option

from mcts_rl.cli import options as shared
from mcts_rl.cli.output import reporting_unsaved, resumable, say, say_report, working
from mcts_rl.errors import SettingError


@contextlib.contextmanager
def _playing(out: str | None, json: bool) -> Iterator[None]:
    """Only a run with `out` keeps a journal, and can be resumed."""
    hint = resumable("The same command goes on from the games played.")
    with reporting_unsaved(json), working(), hint if out else contextlib.nullcontext():
        yield


def sweep(
    env: shared.Env,
    vary: Annotated[
        list[str],
        Option(
            metavar="KEY=A,B,...",
            help="A key of the agent, baseline.KEY or both.KEY, with its values. May be repeated.",
        ),
    ],
    out: Annotated[str, Option(metavar="FILE", help="Write this CSV, and a PNG beside it.")],
    agent: shared.Agent = "auto",
    baseline: shared.Baseline = "uct",
    games: shared.Games = 200,
    simulations: shared.Simulations = None,
    seconds: shared.Seconds = None,
    jobs: shared.Jobs = 1,
    cluster: shared.Cluster = None,
    set_: shared.Set = None,
    seed: shared.Seed = None,
    json: shared.Json = False,
) -> None:
    """Play a match for each value of a setting. Repeat the command to resume."""
    from mcts_rl import charts
    from mcts_rl.arena import sweeps
    from mcts_rl.plots import studies

    picture = charts.picture_beside(out)
    with _playing(out, json):
        result = sweeps.sweep(
            env,
            vary=_values(vary),
            agent=agent,
            baseline=baseline,
            games=games,
            simulations=simulations,
            seconds=seconds,
            out=out,
            jobs=jobs,
            cluster=cluster,
            seed=seed,
            options=shared.env_options(set_),
        )
    say_report(result, json)
    charts.save(studies.draw_sweep(env, agent, baseline, result), picture)
    if not json:
        say(f"Wrote {out} and {picture}")


def tune(
    env: shared.Env,
    vary: Annotated[
        list[str],
        Option(metavar="KEY=LOW,HIGH", help="A key of the agent, with its range. May be repeated."),
    ],
    agent: shared.Agent = "auto",
    baseline: Annotated[
        str | None, Option(metavar="SPEC", help="The opponent. By default, the agent itself.")
    ] = None,
    games: Annotated[int, Option(metavar="N", help="Games to tune on.")] = 1000,
    confirm: Annotated[int, Option(metavar="N", help="New games to test the result on.")] = 200,
    simulations: shared.Simulations = None,
    seconds: shared.Seconds = None,
    out: Annotated[
        str | None, Option(metavar="FILE", help="Write the result as CSV, and allow resuming.")
    ] = None,
    jobs: shared.Jobs = 1,
    cluster: shared.Cluster = None,
    set_: shared.Set = None,
    seed: shared.Seed = None,
    json: shared.Json = False,
) -> None:
    """Search for good values of several settings together, and test them on new games."""
    from mcts_rl.arena import tuning

    with _playing(out, json):
        result = tuning.tune(
            env,
            vary=_values(vary),
            agent=agent,
            baseline=baseline,
            games=games,
            confirm=confirm,
            simulations=simulations,
            seconds=seconds,
            out=out,
            jobs=jobs,
            cluster=cluster,
            seed=seed,
            options=shared.env_options(set_),
        )
    say_report(result, json)


def _values(pairs: list[str]) -> dict[str, list[Any]]:
    from mcts_rl.agents.specs import read_value

    vary = {}
    for pair in pairs:
        name, _, text = (part.strip() for part in pair.partition("="))
        if name in vary:
            raise SettingError(f"{name} is varied twice; keep one")
        words = filter(None, map(str.strip, text.split(",")))
        vary[name] = [read_value(name.rpartition(".")[2], word) for word in words]
    return vary


def tournament(
    env: shared.Env,
    agent: Annotated[list[str], Option(metavar="SPEC", help="A player. Repeat it for each.")],
    games: Annotated[int, Option(metavar="N", help="Games for every two players.")] = 200,
    simulations: shared.Simulations = None,
    seconds: shared.Seconds = None,
    out: Annotated[
        str | None, Option(metavar="FILE", help="Write the matches as CSV, and allow resuming.")
    ] = None,
    jobs: shared.Jobs = 1,
    cluster: shared.Cluster = None,
    set_: shared.Set = None,
    seed: shared.Seed = None,
    json: shared.Json = False,
) -> None:
    """Play a round robin, and give Bradley-Terry Elo ratings."""
    from mcts_rl.arena import tournaments

    with _playing(out, json):
        result = tournaments.tournament(
            env,
            agents=agent,
            games=games,
            simulations=simulations,
            seconds=seconds,
            out=out,
            jobs=jobs,
            cluster=cluster,
            seed=seed,
            options=shared.env_options(set_),
        )
    say_report(result, json)

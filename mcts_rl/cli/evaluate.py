"""`mcts-rl evaluate`."""

import statistics
from typing import TYPE_CHECKING, Annotated

from typer import Option

from mcts_rl.cli import options as shared
from mcts_rl.cli.output import counted, say, say_json, table, warn_of_skipped, working

if TYPE_CHECKING:
    from mcts_rl.arena.scoring import Evaluation


def evaluate(
    env: shared.Env,
    agent: shared.Agent = "auto",
    baseline: shared.Baseline = "uct",
    games: shared.Games = 200,
    simulations: shared.Simulations = None,
    seconds: shared.Seconds = None,
    until_clear: Annotated[
        bool, Option("--until-clear", help="Stop once one side is shown to be better.")
    ] = False,
    switch: Annotated[
        str | None, Option(metavar="WHEN", help="Change players at this move, or at traps[:PLIES].")
    ] = None,
    before: Annotated[
        str | None, Option(metavar="SPEC", help="Plays both sides until the switch.")
    ] = None,
    after: Annotated[
        str | None, Option(metavar="SPEC", help="Plays both sides from the switch on.")
    ] = None,
    jobs: shared.Jobs = 1,
    cluster: shared.Cluster = None,
    save: Annotated[
        str | None, Option(metavar="FILE", help="Write the games as text, or as .sgf.")
    ] = None,
    timeout: Annotated[
        float, Option(metavar="S", help="Seconds that a gtp: engine has for a reply.")
    ] = 60.0,
    set_: shared.Set = None,
    seed: shared.Seed = None,
    json: shared.Json = False,
) -> None:
    """Measure an agent against a baseline, with a 95% interval."""
    from mcts_rl.arena import evaluation

    with working():
        result = evaluation.evaluate(
            env,
            agent=agent,
            baseline=baseline,
            games=games,
            simulations=simulations,
            seconds=seconds,
            until_clear=until_clear,
            switch=switch,
            before=before,
            after=after,
            jobs=jobs,
            cluster=cluster,
            seed=seed,
            save=save,
            timeout=timeout,
            options=shared.env_options(set_),
        )
    warn_of_skipped(result.faults)
    if json:
        return say_json(result)
    say(*report(result))


def report(result: "Evaluation", names: tuple[str, str] | None = None) -> list[str]:
    from mcts_rl.arena.statistics import elo

    low, high = result.interval
    names = names or (result.agent.spec, result.baseline.spec)
    has_nodes = bool(result.agent.nodes_per_move or result.baseline.nodes_per_move)
    rows = [
        (
            name,
            f"{statistics.fmean(side.returns):.4g}",
            f"{1000 * side.seconds_per_move:,.2f}",
            f"{side.simulations_per_move:,.0f}",
            *[f"{side.nodes_per_move or 0:,.0f}"] * has_nodes,
        )
        for name, side in zip(names, (result.agent, result.baseline), strict=True)
    ]
    header = "", "mean return", "ms a move", "simulations a move", *["nodes a move"] * has_nodes
    lines = table([header, *rows])
    games = f"{counted(result.games, 'game')}, {result.distinct_games:,} distinct"
    if result.faults:
        games += f", and {len(result.faults):,} left out for an engine's faults"
    if result.score is None:
        verdict = f"Difference: {result.difference:+.4g} (95% interval {low:+.4g} to {high:+.4g})"
        return [*lines, games, verdict]
    return [
        *lines,
        f"{games}: {result.wins:,} won, {result.draws:,} drawn, {result.losses:,} lost",
        f"Score: {result.score:.1%} (95% interval {low:.1%} to {high:.1%})",
        f"Elo: {result.elo:+.0f} ({elo(low):+.0f} to {elo(high):+.0f})",
    ]

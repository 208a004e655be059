"""`mcts-rl tournament`."""

import contextlib
from typing import Annotated

from typer import Option

from mcts_rl.cli import options as shared
from mcts_rl.cli.output import resumable, say, say_json, working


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

    hint = resumable("The same command goes on from the games played.")
    with working(), hint if out else contextlib.nullcontext():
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
    if json:
        return say_json(result)
    say(*result._report().lines)

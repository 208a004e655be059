"""`mcts-rl evaluate`."""

from typing import Annotated

from typer import Option

from mcts_rl.cli import options as shared
from mcts_rl.cli.output import (
    reporting_unsaved,
    say_report,
    warn_of_skipped,
    working,
)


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

    with reporting_unsaved(json), working():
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
    say_report(result, json)

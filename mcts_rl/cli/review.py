"""`mcts-rl review`."""

import sys
from typing import Annotated

from typer import Argument, Option

from mcts_rl.cli import options as shared
from mcts_rl.cli.output import failing_last, say, say_report, working
from mcts_rl.errors import SettingError
from mcts_rl.files import claim_output


def review(
    env: shared.Env,
    file: Annotated[
        str, Argument(metavar="FILE", help="SGF, WTHOR, PGN, text or .npz; an archive; minari:ID.")
    ],
    game: Annotated[int, Option(metavar="N", help="Which game or episode of the file.")] = 1,
    agent: Annotated[str, Option(metavar="SPEC", help="The search that judges.")] = "auto",
    simulations: Annotated[int | None, Option(metavar="N", help="Simulations a search.")] = None,
    seconds: Annotated[float | None, Option(metavar="S", help="Seconds a search.")] = None,
    plot: shared.Plot = None,
    out: Annotated[
        str | None,
        Option(metavar="FILE", help="Write a copy in SGF, with comments and variations."),
    ] = None,
    jobs: Annotated[int, Option(metavar="N", help="Searches at once; -1 for one a core.")] = 1,
    cluster: shared.Cluster = None,
    set_: shared.Set = None,
    seed: shared.Seed = None,
    json: shared.Json = False,
) -> None:
    """Find the mistakes in a recorded game or episode.

    With no budget, a board game takes under two minutes on one core.
    """
    from mcts_rl.envs.registry import opened
    from mcts_rl.records.sgf import GAME_NUMBERS
    from mcts_rl.reviews import reviewing
    from mcts_rl.worlds.registry import rules_of

    options = shared.env_options(set_)
    if plot is not None:
        from mcts_rl.charts import claim_picture

        claim_picture("plot", plot)
    with working():
        if out is not None:
            claim_output("out", out)
            with opened(env, options) as made:
                if getattr(rules_of(made), "name", "") not in GAME_NUMBERS:
                    raise SettingError(
                        "--out writes SGF, which is for go and hex; use --json instead"
                    )
        found = reviewing.review(
            env,
            file,
            game=game,
            agent=agent,
            simulations=simulations,
            seconds=seconds,
            jobs=jobs,
            cluster=cluster,
            seed=seed,
            options=options,
        )
    say_report(found, json)
    if not json and "utf" in (sys.stdout.encoding or "").lower():
        say(found._sparkline())
    for path, write in ((plot, found.plot), (out, found.write_sgf)):
        if path is not None:
            with failing_last():
                write(path)

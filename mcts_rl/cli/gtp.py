"""`mcts-rl gtp`."""

import contextlib
import sys
from typing import Annotated

from typer import Option

from mcts_rl.cli import options as shared


def gtp(
    agent: shared.Agent = "auto",
    simulations: Annotated[int | None, Option(metavar="N", help="Simulations a move.")] = None,
    seconds: shared.Seconds = None,
    resign: Annotated[bool, Option(help="Give up a hopeless game.")] = True,
    seed: shared.Seed = None,
) -> None:
    """Be a Go engine for Sabaki, GoGui or any other controller.

    It thinks for as long as the controller's clock allows, and no longer than a budget given here.
    With neither, it takes one second a move.
    """
    from mcts_rl.gtp.commands import Commands
    from mcts_rl.gtp.player import GoPlayer
    from mcts_rl.gtp.server import serve

    commands = Commands(GoPlayer(agent, simulations, seconds, seed), resign)
    with contextlib.suppress(BrokenPipeError):
        serve(commands, sys.stdin.buffer, sys.stdout.buffer)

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
    ponder: Annotated[bool, Option("--ponder", help="Think on the opponent's time.")] = False,
    name: Annotated[
        str, Option(metavar="TEXT", help="Its name. Lizzie shows scores only for KataGo.")
    ] = "mcts-rl",
) -> None:
    """Be a Go engine for Sabaki, Lizzie, GoGui or any other controller.

    It thinks for as long as the controller's clock allows, and no longer than a budget given here.
    With neither, it takes one second a move.
    """
    from mcts_rl.gtp.analysing import AnalysingCommands
    from mcts_rl.gtp.player import GoPlayer
    from mcts_rl.gtp.server import serve

    player = GoPlayer(agent, simulations, seconds, seed)
    commands = AnalysingCommands(player, resign, " ".join(name.split()), ponder)
    # Python could not close sys.stdin at exit, while the thread that reads is waiting on it.
    lines = open(sys.stdin.fileno(), "rb", closefd=False)  # noqa: SIM115
    with contextlib.suppress(BrokenPipeError):
        serve(commands, lines, sys.stdout.buffer)

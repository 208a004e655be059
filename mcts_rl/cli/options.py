"""The arguments that several commands share."""

import json
from typing import Annotated, Any

from typer import Argument, Option

from mcts_rl.envs.registry import GAMES, SHORT_NAMES
from mcts_rl.errors import SettingError

_NAMES = ", ".join(SHORT_NAMES)
_OTHERS = "MODULE:ID for your own, openspiel/NAME or pettingzoo/NAME"
AGENTS = (
    "auto, uct, rave, puct, gumbel, uctmax, minimax, hybrid, mccfr, prior, random, exact, ucb1, "
    "ucb1-tuned or thompson, then optionally :key=value,key=value; gtp:COMMAND; or a policy, as "
    "module:function or a .zip of Stable-Baselines3"
)

Env = Annotated[
    str,
    Argument(metavar="ENV", help=f"{_NAMES}, any Gymnasium id, {_OTHERS}."),
]
Game = Annotated[str, Argument(metavar="ENV", help=f"{', '.join(GAMES)}, or your own game's id.")]
Set = Annotated[
    list[str] | None,
    Option("--set", metavar="KEY=VALUE", help="An option of the environment. May be repeated."),
]
Agent = Annotated[str, Option(metavar="SPEC", help=f"{AGENTS}.")]
Baseline = Annotated[str, Option(metavar="SPEC", help="The agent to compare with.")]
Games = Annotated[int, Option(metavar="N", help="Games, or episodes for each side.")]
Plot = Annotated[str | None, Option(metavar="FILE", help="Draw it to .png, .svg or .pdf.")]
Simulations = Annotated[
    int | None, Option(metavar="N", help="Simulations a move; 1,000 if there is no budget.")
]
Seconds = Annotated[float | None, Option(metavar="S", help="Seconds a move.")]
Records = Annotated[
    list[str] | None,
    Option(
        metavar="PATH...", help="SGF, WTHOR, PGN, text or .npz files; folders; archives; minari:ID."
    ),
]
Jobs = Annotated[int, Option(metavar="N", help="Games at once; -1 for one a core.")]
Cluster = Annotated[
    str | None, Option(metavar="ADDRESS", help="Use Dask: local, local:N or tcp://HOST:PORT.")
]
Seed = Annotated[
    int | None, Option(metavar="N", help="Makes a run repeat, unless its budget is time.")
]
Json = Annotated[bool, Option("--json", help="Print one JSON object.")]


def env_options(pairs: list[str] | None) -> dict[str, Any]:
    """Values are read as JSON, or as Python's True, False and None. Any other is text."""
    options = {}
    for pair in pairs or ():
        key, equals, text = (part.strip() for part in pair.partition("="))
        if not key or not equals:
            raise SettingError(f"--set takes KEY=VALUE, not {pair!r}")
        words = {"true": True, "false": False, "none": None}
        try:
            options[key] = words[text.lower()] if text.lower() in words else json.loads(text)
        except (ValueError, RecursionError):
            options[key] = text
    return options

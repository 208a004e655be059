"""The `mcts-rl` command. Each command imports its work when it runs, so `--help` is quick."""

import gc
import os
import re
import sys
import warnings
from collections.abc import Sequence
from importlib.metadata import version
from typing import Annotated, NoReturn

import typer

from mcts_rl.cli import (
    bandit,
    demo,
    evaluate,
    gtp,
    inspect,
    mission,
    plan,
    play,
    sweep,
    train,
    traps,
)
from mcts_rl.cli.output import warn
from mcts_rl.errors import Error

_MODULE_AND_ID = re.compile(r"(?!gtp:)[\w.]+:[^=]+$")
_COLOUR = re.compile(r"\x1b\[\d+m")  # as in Gymnasium's warnings

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
for _run in (
    demo.demo,
    plan.check,
    plan.plan,
    play.play,
    train.train,
    train.predict,
    evaluate.evaluate,
    sweep.sweep,
    sweep.tournament,
    traps.traps,
    mission.mission,
    bandit.bandit,
    bandit.regret,
    inspect.inspect,
    gtp.gtp,
):
    app.command()(_run)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"mcts-rl {version('mcts-rl')}")
        raise typer.Exit


@app.callback()
def _start(
    _: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version.")
    ] = False,
) -> None:
    """Monte Carlo tree search with learned priors, for Gymnasium environments."""


def main(arguments: Sequence[str] | None = None) -> NoReturn:
    words = _repeat_records(sys.argv[1:] if arguments is None else arguments) or ["--help"]
    if any(map(_MODULE_AND_ID.match, words)):  # the module may lie in this folder
        sys.path.append(os.getcwd())
    try:
        with warnings.catch_warnings():
            warnings.showwarning = _show_warning
            status = app(words, prog_name="mcts-rl", standalone_mode=False)
    except Error as error:
        warn(f"error: {error}")
        status = 2
    except typer.TyperException as error:
        warn(f"error: {error.format_message()} See --help.")
        status = 2
    except (typer.Abort, KeyboardInterrupt):
        status = 130
    if arguments is None:
        gc.freeze()  # or leaving would first sweep all of Numba's and torch's objects
    sys.exit(status or 0)


def _show_warning(message: Warning | str, *_: object, **__: object) -> None:
    warn(f"warning: {_COLOUR.sub('', str(message))}")


def _repeat_records(arguments: Sequence[str]) -> list[str]:
    """Turn `--records a b`, as a shell's * gives it, into `--records a --records b`."""
    words: list[str] = []
    for word in arguments:
        follows_path = words[-2:-1] == ["--records"] or "".join(words[-1:]).startswith("--records=")
        words += ["--records", word] if follows_path and not word.startswith("-") else [word]
    return words

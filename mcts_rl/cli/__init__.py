"""The `mcts-rl` command. Each command imports its work when it runs, so `--help` is quick."""

import contextlib
import functools
import gc
import os
import re
import signal
import sys
import threading
import warnings
from collections.abc import Callable, Iterator, Sequence
from importlib.metadata import version
from typing import Annotated, Any, NoReturn

import typer

from mcts_rl.cli import (
    bandit,
    compile,
    demo,
    evaluate,
    gtp,
    inspect,
    mission,
    plan,
    play,
    review,
    sweep,
    train,
    traps,
)
from mcts_rl.cli.output import COLOUR, failures, warn
from mcts_rl.errors import EnvError, Error, speaking_of_flags
from mcts_rl.files import guarding_files

_POSITIONAL = {"env", "envs", "file"}
# An argument that names a module, as in MODULE:ID, policy=... or --features=MODULE:FUNCTION.
_MODULE_AND_ID = re.compile(r"(?!gtp:)[\w.]+:[^=]+$|(?!gtp:).*policy=|--\w+=[\w.]+:[^=]+$")


class _Escaping(Exception):
    """Carries an error past Typer, which takes it for the end of the user's input or output."""


@contextlib.contextmanager
def _errors_escape() -> Iterator[None]:
    try:
        yield
    except (EOFError, BrokenPipeError) as error:
        raise _Escaping(error) from None


def _as_command(run: Callable[..., None]) -> Callable[..., None]:
    @functools.wraps(run)
    def command(**given: Any) -> None:
        with _errors_escape(), speaking_of_flags(given.keys() - _POSITIONAL):
            run(**given)

    return command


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
    sweep.tune,
    sweep.tournament,
    traps.traps,
    mission.mission,
    bandit.bandit,
    bandit.regret,
    inspect.inspect,
    gtp.gtp,
    compile.compile,
    review.review,
):
    app.command()(_as_command(_run))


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
    failures.clear()
    notes: list[str] = []  # the further lines of an error that quotes source code
    try:
        with warnings.catch_warnings(), _interrupted_by_signals(), guarding_files():
            warnings.showwarning = _show_warning
            status = app(words, prog_name="mcts-rl", standalone_mode=False)
    except Error as error:
        first, *notes = str(error).split("\n") if isinstance(error, EnvError) else [str(error)]
        failures.append(first)
    except typer.TyperException as error:
        failures.append(f"{error.format_message()} See --help.")
    except _Escaping as escaping:
        raise escaping.args[0] from escaping.args[0].__cause__
    except (typer.Abort, KeyboardInterrupt):
        status = 130
    for failure in failures:
        warn(f"error: {failure}")
    for note in notes:
        warn(f"  {note}")
    if arguments is None:
        gc.freeze()  # or the exit would wait for a collection of Numba's and torch's objects
    sys.exit(2 if failures else status or 0)


@contextlib.contextmanager
def _interrupted_by_signals() -> Iterator[None]:
    """Treat SIGTERM and SIGHUP as Ctrl-C, unless they are being ignored, as under nohup."""

    def interrupt(*_: object) -> None:
        for number in caught:
            signal.signal(number, signal.SIG_IGN)  # a repeat must not cut the saving short
        raise KeyboardInterrupt

    known = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
    is_main = threading.current_thread() is threading.main_thread()
    caught = [number for number in known if is_main and signal.getsignal(number) == signal.SIG_DFL]
    for number in caught:
        signal.signal(number, interrupt)
    try:
        yield
    finally:
        for number in caught:
            signal.signal(number, signal.SIG_DFL)


def _show_warning(message: Warning | str, *_: object, **__: object) -> None:
    warn(f"warning: {COLOUR.sub('', str(message))}")


def _repeat_records(arguments: Sequence[str]) -> list[str]:
    """Turn `--records a b`, as a shell's * gives it, into `--records a --records b`."""
    words: list[str] = []
    for word in arguments:
        follows_path = words[-2:-1] == ["--records"] or "".join(words[-1:]).startswith("--records=")
        words += ["--records", word] if follows_path and not word.startswith("-") else [word]
    return words

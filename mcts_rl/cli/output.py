"""Results go to standard output, and everything else to standard error."""

import contextlib
import json
import os
import re
import sys
from collections.abc import Iterator, Sequence
from typing import Any

from mcts_rl import progress
from mcts_rl.errors import FileError
from mcts_rl.printing import plain_data

COLOUR = re.compile(r"\x1b\[[\d;]*m")  # as in Gymnasium's warnings and text
_PROBLEMS_SHOWN = 10
_HARMLESS = "\u00a0\u2009\u200c\u200d\u202f\u3000"  # other spaces, and joiners

failures: list[str] = []  # errors that did not stop the command; they are printed when it ends


def printable(line: str, stream: Any = None) -> str:
    """Control characters in a file's name or contents must not reach the terminal."""
    text = "".join(c if c.isprintable() or c in _HARMLESS else ascii(c)[1:-1] for c in line)
    encoding = getattr(stream, "encoding", None) or "utf-8"
    return text.encode(encoding, "backslashreplace").decode(encoding)


def say(*lines: str) -> None:
    """If standard output cannot be written, the results go to standard error."""
    try:
        print(*(printable(line, sys.stdout) for line in lines), sep="\n", flush=True)
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # for what is buffered
        if isinstance(error, BrokenPipeError):  # the reader has seen enough
            return
        failures.append(f"cannot write to standard output: {error.strerror}")
        sys.stdout = sys.stderr
        say(*lines)


def warn(line: str) -> None:
    with contextlib.suppress(OSError):  # the terminal may be gone
        print(printable(line, sys.stderr), file=sys.stderr)


def warn_of_skipped(problems: Sequence[str]) -> None:
    for problem in problems[:_PROBLEMS_SHOWN]:
        warn(f"skipped {problem}")
    if len(problems) > _PROBLEMS_SHOWN:
        warn(f"skipped {len(problems) - _PROBLEMS_SHOWN:,} more; --json lists them all")


def say_json(result: Any) -> None:
    say(json.dumps(plain_data(result), allow_nan=False))


def say_report(result: Any, as_json: bool) -> None:
    if as_json:
        return say_json(result)
    say(*result._report().lines)


@contextlib.contextmanager
def reporting_unsaved(as_json: bool) -> Iterator[None]:
    """Show the result of finished work even if it cannot be saved."""
    try:
        yield
    except FileError as error:
        if error.result is not None:
            say_report(error.result, as_json)
        raise


@contextlib.contextmanager
def failing_last() -> Iterator[None]:
    """Report a file that cannot be written when the command ends, after its results."""
    try:
        yield
    except FileError as error:
        failures.append(str(error))


@contextlib.contextmanager
def resumable(how: str) -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        warn(f"Stopped. {how}")
        raise


@contextlib.contextmanager
def working() -> Iterator[None]:
    """Show progress on a terminal, and keep an environment's printing out of the results."""
    with contextlib.ExitStack() as stack:
        if sys.stderr.isatty():
            stack.enter_context(_progress_bar())
        stack.enter_context(contextlib.redirect_stdout(sys.stderr))
        yield


@contextlib.contextmanager
def _progress_bar() -> Iterator[None]:
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

    columns = TextColumn("{task.description}", markup=False), BarColumn(), TimeElapsedColumn()
    with Progress(
        *columns, console=Console(stderr=True), transient=True, refresh_per_second=2
    ) as bar:
        task = bar.add_task("Starting", total=None)

        def show(label: str, done: int, total: int | None) -> None:
            bar.tasks[0].total = total
            text = f"{label} {done:,}" + (f" of {total:,}" if total else "")
            bar.update(task, description=text, completed=min(done, total - 1e-6) if total else 0)

        with progress.listening(show):
            yield

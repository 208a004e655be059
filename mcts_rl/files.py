"""Reading files within a size limit, and writing them atomically.

A run never writes over one of its own inputs, or over a file that another run is writing.
"""

import contextlib
import csv
import io
import os
import secrets
import shutil
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeAlias

from mcts_rl.errors import FileError, SettingError, argument

PathLike: TypeAlias = str | os.PathLike[str]


@dataclass
class _Run:
    inputs: list[PathLike] = field(default_factory=list)
    outputs: dict[str, Path] = field(default_factory=dict)  # by the option that names each
    readable: list[Path] = field(default_factory=list)  # outputs that it may resume from
    locks: contextlib.ExitStack = field(default_factory=contextlib.ExitStack)


_run: ContextVar[_Run | None] = ContextVar("run", default=None)


@contextlib.contextmanager
def guarding_files() -> Iterator[None]:
    """Track the inputs and outputs of one run. If it is nested, it is part of the outer run."""
    if _run.get() is not None:
        yield
        return
    token = _run.set(run := _Run())
    try:
        with run.locks:
            yield
    finally:
        _run.reset(token)


def claim_output(option: str, path: PathLike, *, resumes: bool = False) -> Path:
    """Refuse, before any work, an output that is also an input, another output or another run's.

    If the run `resumes` from the file, it may read it.
    """
    if not isinstance(path, str | os.PathLike):
        raise SettingError(f"{argument(option)} must be a file's path, not {path!r}")
    target = check_writable(path)
    run = _run.get()
    assert run is not None
    for other, taken in run.outputs.items():
        if is_same_file(taken, target):
            if other == option:
                return target
            raise FileError(
                f"{argument(other)} and {argument(option)} would both write {target}; rename one"
            )
    if not resumes and any(is_same_file(read, target) for read in run.inputs):
        raise _is_input(option, target)
    run.locks.enter_context(_locked(target))
    run.outputs[option] = target
    if resumes:
        run.readable.append(target)
    return target


def note_input(path: PathLike) -> None:
    """Called for every file whose contents a run uses."""
    if (run := _run.get()) is None:
        return
    for option, target in run.outputs.items():
        if target not in run.readable and is_same_file(path, target):
            raise _is_input(option, target)
    run.inputs.append(path)


def inputs_so_far() -> list[PathLike]:
    """The files that the run has read, and does not write."""
    run = _run.get() or _Run()
    return [x for x in run.inputs if not any(is_same_file(x, own) for own in run.readable)]


def is_same_file(first: Any, second: Any) -> bool:
    """Whether both are paths, and lead to one file, which need not exist."""
    if not all(isinstance(path, str | os.PathLike) for path in (first, second)):
        return False
    first, second = (os.path.realpath(os.path.expanduser(path)) for path in (first, second))
    both_exist = os.path.exists(first) and os.path.exists(second)
    return os.path.samefile(first, second) if both_exist else first == second


def _is_input(option: str, target: Path) -> FileError:
    return FileError(
        f"{argument(option)} would replace {target}, which is an input; choose another file"
    )


class InUse(FileError):
    """Another run has claimed the file."""


@contextlib.contextmanager
def _locked(target: Path) -> Iterator[None]:
    """Hold a lock file beside `target`, if the file system has locks. A kill also frees it."""
    import filelock

    real = target.resolve()
    path = real.with_name(f".{real.name}.lock")
    lock = filelock.FileLock(path, blocking=False)
    try:
        lock.acquire()
    except filelock.Timeout:
        raise InUse(
            f"another run is writing {target}; wait for it, or choose another file"
        ) from None
    except (OSError, NotImplementedError):
        pass
    try:
        yield
    finally:
        with contextlib.suppress(OSError):
            path.unlink()
        lock.release()


@contextlib.contextmanager
def keeping(result: Any) -> Iterator[None]:
    """If finished work cannot be written, attach its `result` to the `FileError`."""
    try:
        yield
    except FileError as error:
        error.result = result
        raise


def shipped_folder(name: str) -> Path:
    """The repository's `models` or `envs`, which a wheel carries inside the package."""
    package = Path(__file__).parent
    return (package / "shipped" if (package / "shipped").is_dir() else package.parent) / name


def shipped_missions() -> dict[str, Path]:
    return {path.stem: path for path in sorted(shipped_folder("envs").glob("*.toml"))}


def listed_paths(paths: Any) -> list[PathLike]:
    """One path or several, as a list."""
    listed = list(paths) if isinstance(paths, Iterable) and not isinstance(paths, str) else [paths]
    if not listed or not all(isinstance(path, str | os.PathLike) and path for path in listed):
        raise SettingError(f"{argument('records')} must be a path or several, not {paths!r}")
    return listed


def read_limited(path: PathLike, limit: int) -> bytes:
    if not isinstance(path, str | os.PathLike):
        raise SettingError(f"a file's path is needed, not {path!r}")
    try:
        with open(os.path.expanduser(path), "rb") as file:
            data = file.read(limit + 1)
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", error)
        raise FileError(f"cannot read {path}: {cause}; check the path") from error
    if len(data) > limit:
        raise FileError(
            f"cannot read {path}: it is over the limit of {limit // 2**20} MB; give a smaller file"
        )
    note_input(path)
    return data


def check_writable(path: PathLike) -> Path:
    """Refuse a path that cannot be written, before any work is spent on its contents."""
    target = Path(os.path.expanduser(path))
    if os.path.isdir(target):
        raise FileError(f"cannot write {target}: it is a folder; give a file name")
    if os.path.exists(target) and not os.path.isfile(target):
        raise FileError(f"cannot write {target}: it is not an ordinary file; give a file name")
    if os.path.exists(target) and not (
        os.access(target, os.W_OK) and target.stat().st_mode & 0o222
    ):
        raise FileError(f"cannot write {target}: it is read-only; choose another path")
    if not os.path.isdir(target.parent):
        raise FileError(f"cannot write {target}: there is no folder {target.parent}; create it")
    try:
        draft = _draft_beside(target.resolve())
        draft.touch()
        draft.unlink()
    except (OSError, ValueError, RuntimeError) as error:  # RuntimeError is a loop of links
        raise _cannot_write(target, error) from error
    return target


def write_atomically(path: PathLike, contents: bytes) -> None:
    """Replace `path` with `contents`. An interruption leaves the old file as it was."""
    target = check_writable(path).resolve()
    draft = _draft_beside(target)
    try:
        with draft.open("xb") as file:
            if target.exists():
                shutil.copymode(target, draft)
            file.write(contents)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:
        raise _cannot_write(target, error) from error
    finally:
        draft.unlink(missing_ok=True)


def write_csv(
    path: PathLike, rows: Sequence[Mapping[str, Any]], header: Iterable[str] = ()
) -> None:
    """Write `rows`. An apostrophe goes before text that a spreadsheet would run as a formula."""

    def escaped(cell: Any) -> Any:
        text = os.fspath(cell) if isinstance(cell, os.PathLike) else cell
        is_formula = isinstance(text, str) and text.lstrip().startswith(tuple("=+-@"))
        return f"'{text}" if is_formula else text

    writer = csv.DictWriter(lines := io.StringIO(), list(header or rows[0]))
    writer.writeheader()
    writer.writerows({key: escaped(cell) for key, cell in row.items()} for row in rows)
    write_atomically(path, lines.getvalue().encode(errors="replace"))


def _draft_beside(target: Path) -> Path:
    return target.with_name(f".{target.name}.{secrets.token_hex(4)}")


def _cannot_write(target: Path, error: Exception) -> FileError:
    cause = getattr(error, "strerror", error)
    return FileError(f"cannot write {target}: {cause}; choose another path")

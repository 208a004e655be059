"""Checking paths, reading within a limit, and writing files whole or not at all."""

import csv
import io
import os
import secrets
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

from mcts_rl.errors import FileError, SettingError

PathLike: TypeAlias = str | os.PathLike[str]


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
        raise SettingError(f"records must be a path or several, not {paths!r}")
    return listed


def read_limited(path: PathLike, limit: int) -> bytes:
    if not isinstance(path, str | os.PathLike):
        raise SettingError(f"a file's path is needed, not {path!r}")
    try:
        with open(os.path.expanduser(path), "rb") as file:
            data = file.read(limit + 1)
    except (OSError, ValueError) as error:
        raise FileError(f"cannot read {path}: {getattr(error, 'strerror', error)}") from error
    if len(data) > limit:
        raise FileError(f"cannot read {path}: it is over the limit of {limit // 2**20} MB")
    return data


def check_writable(path: PathLike) -> Path:
    """Refuse a path that cannot be written, before any work is spent on its contents."""
    target = Path(os.path.expanduser(path))
    if os.path.isdir(target):
        raise FileError(f"cannot write {target}: it is a folder; give a file name")
    if os.path.exists(target) and not os.path.isfile(target):
        raise FileError(f"cannot write {target}: it is not an ordinary file; give a file name")
    if not os.path.isdir(target.parent):
        raise FileError(f"cannot write {target}: there is no folder {target.parent}; create it")
    try:
        draft = _draft_beside(target)
        draft.touch()
        draft.unlink()
    except OSError as error:
        raise _cannot_write(target, error) from error
    return target


def write_atomically(path: PathLike, contents: bytes) -> None:
    """Replace `path` with `contents`. An interruption leaves the old file as it was."""
    target = check_writable(path).resolve()
    draft = _draft_beside(target)
    try:
        with draft.open("xb") as file:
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
    """An apostrophe goes before any text that a spreadsheet would run as a formula."""

    def inert(cell: Any) -> Any:
        text = os.fspath(cell) if isinstance(cell, os.PathLike) else cell
        return (
            f"'{text}"
            if isinstance(text, str) and text.lstrip().startswith(tuple("=+-@"))
            else text
        )

    writer = csv.DictWriter(lines := io.StringIO(), list(header or rows[0]))
    writer.writeheader()
    writer.writerows({key: inert(cell) for key, cell in row.items()} for row in rows)
    write_atomically(path, lines.getvalue().encode(errors="replace"))


def _draft_beside(target: Path) -> Path:
    return target.with_name(f".{target.name}.{secrets.token_hex(4)}")


def _cannot_write(target: Path, error: OSError) -> FileError:
    return FileError(f"cannot write {target}: {error.strerror}; choose another path")

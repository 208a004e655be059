"""The files in folders and archives, opened one at a time and never unpacked to disk."""

import bz2
import contextlib
import functools
import gzip
import io
import lzma
import os
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Generator, Iterator
from pathlib import Path, PurePosixPath
from typing import IO, Any, NamedTuple

from mcts_rl.errors import FileError
from mcts_rl.files import PathLike, note_input

MAX_FILE_BYTES = 256 * 2**20
MAX_NESTING = 6  # archives and compressions within each other; a .tar.gz is two
MAX_ARCHIVE_BYTES = 4 * 2**30  # all that one file unpacks to
_LEAST_ENTRY = 2**12  # the bytes that even an empty entry counts for
_HEAD_BYTES = 2**16

_UNPACKERS: dict[bytes, Callable[[Any], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ\0": lzma.open,
}
_FAULTS = (OSError, EOFError, RuntimeError, UnicodeError, zlib.error, lzma.LZMAError)
_NOTES = ("readme", "license", "licence", "copying", "sources", "changelog", "__macosx")
_DOCUMENTS = (".md", ".rst", ".html", ".docx", ".xlsx", ".odt", ".ods", ".npz")


class Source(NamedTuple):
    name: str  # with the archives that hold it
    head: bytes  # its first bytes
    read: Callable[[], bytes]  # all of it; this works only until the next source is opened
    named: bool  # by the user, rather than found beside others


class _UnpackingLimit:
    """How many more bytes one archive may unpack to."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._left = MAX_ARCHIVE_BYTES

    def spend(self, size: int) -> None:
        self._left -= max(size, _LEAST_ENTRY)
        if self._left < 0:
            raise FileError(
                f"{self._name} unpacks to over {MAX_ARCHIVE_BYTES >> 30} GB or a million files; "
                "split it"
            )


def sources(path: PathLike) -> Generator[Source, None, None]:
    top = Path(os.path.expanduser(path))
    if not os.path.isdir(top):
        note_input(top)
        yield from _open_file(top, named=True)
        return
    seen = set()
    for folder, folders, files in os.walk(top, followlinks=True, onerror=_refuse):
        seen.add(os.path.realpath(folder))
        unseen = (name for name in folders if os.path.realpath(Path(folder, name)) not in seen)
        folders[:] = sorted(name for name in unseen if not _is_ignored(name, folder=True))
        for name in sorted(files):
            if not _is_ignored(name) and os.path.isfile(Path(folder, name)):
                yield from _open_file(Path(folder, name), named=False)


def _refuse(error: OSError) -> None:
    raise FileError(f"cannot read {error.filename}: {error.strerror}")


def _is_ignored(name: str, folder: bool = False) -> bool:
    """Whether a path is hidden, or documentation that may quote games without being a record."""
    parts = [part.lower() for part in PurePosixPath(name.replace("\\", "/")).parts]
    if not parts or any(part == "__macosx" or (part[0] == "." and part != "..") for part in parts):
        return True
    last = parts[-1]
    is_note = last.partition(".")[0] in _NOTES and not last.endswith((".pgn", ".wtb", ".sgf"))
    return not folder and (is_note or last.endswith((*_DOCUMENTS, "~")))


@contextlib.contextmanager
def _reading(name: str) -> Iterator[None]:
    try:
        yield
    except (*_FAULTS, ValueError, tarfile.TarError, zipfile.BadZipFile) as error:
        cause = getattr(error, "strerror", None) or error
        raise FileError(f"cannot read {name}: {cause}; check the path and the file") from error


def _open_file(path: Path, named: bool) -> Iterator[Source]:
    with _reading(str(path)), path.open("rb") as file:
        stream = file if file.seekable() else io.BytesIO(_read_all(str(path), file))
        for source in _open(str(path), stream, named, 0, _UnpackingLimit(str(path))):
            yield source._replace(read=functools.partial(_use, path, source.read))


def _use(path: Path, read: Callable[[], bytes]) -> bytes:
    note_input(path)
    return read()


def _open(
    name: str, stream: IO[bytes], named: bool, depth: int, left: _UnpackingLimit
) -> Iterator[Source]:
    if depth > MAX_NESTING:
        raise FileError(f"{name} lies more than {MAX_NESTING} archives deep; unpack it first")
    with _reading(name):
        head = stream.read(_HEAD_BYTES)
        unpack = next((f for magic, f in _UNPACKERS.items() if head.startswith(magic)), None)
        if unpack:
            stream.seek(0)
            with unpack(stream) as inner:
                yield from _open(name, inner, named, depth + 1, left)
        elif head.startswith((b"PK\3\4", b"PK\5\6")):
            stream.seek(0)
            seekable = io.BytesIO(_read_all(name, stream)) if depth else stream
            with zipfile.ZipFile(seekable) as zipped:
                for entry in zipped.infolist():
                    left.spend(entry.file_size)
                    if not _is_ignored(entry.filename) and not entry.is_dir():
                        with zipped.open(entry) as inner:
                            yield from _open(
                                f"{name}/{entry.filename}", inner, False, depth + 1, left
                            )
        elif head[257:262] == b"ustar":
            stream.seek(0)
            with tarfile.open(fileobj=stream, mode="r:") as tar:
                for member in tar:
                    left.spend(member.size)
                    wanted = member.isfile() and not _is_ignored(member.name)
                    if wanted and (file := tar.extractfile(member)):
                        yield from _open(f"{name}/{member.name}", file, False, depth + 1, left)
        else:
            yield Source(name, head, lambda: _read_all(name, stream, head), named)


def _read_all(name: str, stream: IO[bytes], head: bytes = b"") -> bytes:
    parts = [head]
    size = len(head)
    with _reading(name):
        while part := stream.read(2**22):
            parts.append(part)
            if (size := size + len(part)) > MAX_FILE_BYTES:
                raise FileError(f"{name} is over the limit of {MAX_FILE_BYTES >> 20} MB; split it")
    return b"".join(parts)

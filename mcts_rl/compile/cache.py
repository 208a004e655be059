"""The disk cache of machine code. Whatever is damaged, or cannot be kept, is compiled again.

Each entry is one file, named after all that its code depends on. So processes can fill a cache
together, and what was compiled while the package was built serves wherever it is installed.
"""

import contextlib
import functools
import hashlib
import logging
import os
import pickle
import re
import secrets
import shutil
import sys
from pathlib import Path
from typing import Any

import numba
import platformdirs
from numba.core import serialize, sigutils
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult

from mcts_rl.compile.linking import callees_in, link

_PACKAGE = Path(__file__).parents[1]
_BUILT = _PACKAGE / "machine_code"  # hatch_build.py fills it
_COMPILES = re.compile(
    rb"@kernel|@inlined|@outlined|@separate|expose_methods|\.inlined|scope import"
)
_DIGEST_BYTES = 32


def enable_caching(dispatcher: Any) -> None:
    dispatcher._cache = _DiskCache(dispatcher.py_func)


class _DiskCache(NullCache):
    """Numba would run damaged code. So each entry holds a checksum, and the types that it is for.

    A function's name must tell it from any other. A closure's holds a fingerprint for that.
    """

    def __init__(self, function: Any) -> None:
        self._function = function

    def _file_name(self, arguments: Any, context: Any) -> str:
        own, source = self._function, Path(self._function.__code__.co_filename)
        is_ours = source.is_relative_to(_PACKAGE)
        parts = own.__module__, own.__qualname__, tuple(arguments), context.codegen().magic_tuple()
        digest = hashlib.sha256(repr(parts).encode() + (b"" if is_ours else _contents(source)))
        return f"{own.__name__}-{digest.hexdigest()[:32]}.code"

    def load_overload(self, signature: Any, context: Any) -> Any:
        arguments, returned = sigutils.normalize_signature(signature)
        name = self._file_name(arguments, context)
        for folder in (_BUILT / _version(), cache_folder()):
            data = _contents(folder / name)
            if hashlib.sha256(data[_DIGEST_BYTES:]).digest() == data[:_DIGEST_BYTES]:
                with contextlib.suppress(Exception):
                    stored, code, callees = pickle.loads(data[_DIGEST_BYTES:])
                    if stored.args == tuple(arguments) and returned in (None, stored.return_type):
                        for callee in callees:
                            link(callee)
                        if b"NRT_" in data:  # to load all of Numba's library takes half a second
                            context.refresh()
                        return CompileResult._rebuild(context, *code)
        return None

    def save_overload(self, signature: Any, result: Any) -> None:
        if result.library.has_dynamic_globals:
            return
        code = result._reduce()
        data = serialize.dumps((result.signature, code, callees_in(serialize.dumps(code))))
        path = cache_folder() / self._file_name(result.signature.args, result.target_context)
        draft = path.with_suffix(f".{secrets.token_hex(4)}")
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            draft.write_bytes(hashlib.sha256(data).digest() + data)
            draft.replace(path)
        except OSError as error:
            _say_once(
                f"Cannot write the cache ({error.strerror}), so the next run compiles again. "
                "Set NUMBA_CACHE_DIR to a folder that can be written."
            )


def _contents(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError:
        return b""


@functools.cache
def _say_once(message: str) -> None:
    logging.getLogger("mcts_rl").warning(message)


@functools.cache
def _version() -> str:
    """It depends on every compiled source, as a function's code includes that of its callees."""
    tools = numba.__version__, numba.config.BOUNDSCHECK, sys.implementation.cache_tag
    digest = hashlib.sha256(repr(tools).encode())
    for path in sorted(_PACKAGE.rglob("*.py")):
        source = path.read_bytes()
        if path.parent.name in ("compile", "rules") or _COMPILES.search(source):
            digest.update(source)
    return digest.hexdigest()[:16]


def cache_folder() -> Path:
    given = os.path.expanduser(numba.config.CACHE_DIR)
    home = Path(given, "mcts-rl") if given else platformdirs.user_cache_path("mcts-rl")
    return home / _version()


def is_cached(function: Any) -> bool:
    """For any types."""
    folders = _BUILT / _version(), cache_folder()
    return any(any(folder.glob(f"{function.__name__}-*.code")) for folder in folders)


def prune() -> int:
    """Delete the caches of other versions, and return how many there were."""
    old = [x for x in cache_folder().parent.glob("[0-9a-f]" * 16) if x != cache_folder()]
    for folder in old:
        shutil.rmtree(folder, ignore_errors=True)
    return sum(not folder.exists() for folder in old)

"""The disk cache of machine code. Whatever is damaged, or cannot be kept, is compiled again."""

import contextlib
import functools
import hashlib
import logging
import os
import pickle
import re
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import IndexDataCacheFile

from mcts_rl.compile.linking import callees_in, link

_COMPILES = re.compile(
    rb"@kernel|@inlined|@outlined|@separate|expose_methods|\.inlined|scope import"
)


def enable_caching(dispatcher: Any, is_named_by_contents: bool = False) -> None:
    """Numba cannot tell two closures of one function alike, unless it `is_named_by_contents`."""
    users_folder = numba.config.CACHE_DIR
    numba.config.CACHE_DIR = str(_cache_folder())
    try:
        with contextlib.suppress(RuntimeError):  # nowhere to write: compile in every process
            dispatcher.enable_caching()
            dispatcher._cache._cache_file.__class__ = _CheckedFiles
            if is_named_by_contents:
                dispatcher._cache._index_key = lambda _, codegen: codegen.magic_tuple()
    finally:
        numba.config.CACHE_DIR = users_folder


class _CheckedFiles(IndexDataCacheFile):
    """Numba would run damaged code. So each entry holds a checksum, and the key that it is for."""

    def save(self, key: Any, data: Any) -> None:
        contents = self._dump((key, data, callees_in(self._dump(data))))
        try:
            super().save(key, (hashlib.sha256(contents).digest(), contents))
        except OSError as error:
            _say_once(f"Cannot write the cache ({error.strerror}), so the next run compiles again.")

    def load(self, key: Any) -> Any:
        with contextlib.suppress(Exception):
            digest, contents = super().load(key)
            if hashlib.sha256(contents).digest() == digest:
                stored_key, data, callees = pickle.loads(contents)
                for callee in callees:
                    link(callee)
                return data if stored_key == key else None
        return None

    def _load_index(self) -> dict[Any, str]:
        try:
            index = super()._load_index()
            return {key: name for key, name in index.items() if self._is_data_name(name)}
        except Exception:
            return {}

    def _is_data_name(self, name: str) -> bool:
        return name == self._data_name(int(name.split(".")[-2]))


@functools.cache
def _say_once(message: str) -> None:
    logging.getLogger("mcts_rl").warning(message)


@functools.cache
def _cache_folder() -> Path:
    """A folder named after every compiled source, as Numba misses edits to a callee's file."""
    digest = hashlib.sha256(f"{numba.__version__} {numba.config.BOUNDSCHECK}".encode())
    for path in sorted(Path(__file__).parents[1].rglob("*.py")):
        source = path.read_bytes()
        if path.parent.name == "compile" or _COMPILES.search(source):
            digest.update(source)
    home = numba.config.CACHE_DIR or os.environ.get("XDG_CACHE_HOME") or "~/.cache"
    return Path(os.path.expanduser(home), "mcts-rl", digest.hexdigest()[:16])

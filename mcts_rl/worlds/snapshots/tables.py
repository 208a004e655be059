"""Attributes that all snapshots share, such as a map or a transition table.

A table is a large attribute that stepping has never been seen to change. There is one private copy
of it, with its arrays locked against writing. If it changes after all, it is copied from then on.
"""

import sys
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from mcts_rl.worlds.snapshots.comparing import same

_OBJECTS, _BYTES = 32, 4096  # an attribute past either size is worth sharing

# In these packages' own classes, and not their subclasses, every other attribute is constant.
_STOCK = ("gymnasium.envs.classic_control.", "gymnasium.envs.toy_text.")
_STOCK_STATE = ("state", "s", "lastaction", "last_u", "player", "dealer")


class _Table(NamedTuple):
    original: Any
    copy: Any
    parts: dict[int, Any]  # the copy of each object within, by the id of its original
    locked: bool  # whether any is an array


def size_of(value: Any) -> int:
    """In bytes, without what it refers to. A pygame surface does not count its own pixels."""
    is_surface = type(value).__name__ == "Surface" and hasattr(value, "get_pitch")
    return sys.getsizeof(value) + (is_surface and value.get_pitch() * value.get_height())


class Tables:
    """The tables of some layers, by depth and name."""

    def __init__(self, originals: list[Any]) -> None:
        self._originals = originals
        self._tables: dict[tuple[int, str], _Table] = {}
        self._changing: set[tuple[int, str]] = set()

    def offer(self, depth: int, name: str, copy: Any, parts: dict[int, Any]) -> None:
        """Make a table of an attribute's new `copy`, if it qualifies."""
        layer = self._originals[depth]
        if type(layer).__module__.startswith(_STOCK):
            is_data = type(copy) in (dict, list, np.ndarray) or hasattr(copy, "get_buffer")
            wanted = name not in _STOCK_STATE and is_data
        else:
            wanted = len(parts) > _OBJECTS or sum(map(size_of, parts.values())) > _BYTES
        if wanted and (depth, name) not in self._changing and _equal(vars(layer)[name], copy):
            arrays = [part for part in parts.values() if isinstance(part, np.ndarray)]
            for array in arrays:
                array.flags.writeable = False
            self._tables[depth, name] = _Table(vars(layer)[name], copy, parts, bool(arrays))

    def still_valid(self) -> dict[int, Any]:
        """Drop the tables that the real environment has replaced or changed.

        Return the private copy of every object in the others, by the id of its original.
        """
        copies: dict[int, Any] = {}
        for (depth, name), table in list(self._tables.items()):
            present = vars(self._originals[depth]).get(name)
            if present is table.original and _equal(present, table.copy):
                copies |= table.parts
            else:
                del self._tables[depth, name]
        return copies

    def parts(self) -> Iterator[Any]:
        return (part for table in self._tables.values() for part in table.parts.values())

    def held(self, after_error: bool = False) -> bool:
        """Whether no step has changed a table, or raised an error that a lock may have caused."""
        broken = [
            place
            for place, table in self._tables.items()
            if (after_error and table.locked) or not _equal(table.original, table.copy)
        ]
        for place in broken:
            del self._tables[place]
        self._changing.update(broken)
        return not broken


def _equal(original: Any, copy: Any) -> bool:
    if type(original) in (dict, list):
        try:
            if original == copy:  # far quicker than `same`, where it works
                return True
        except (ValueError, RecursionError):
            pass
    return same(original, copy)

"""A hash table that numbers 64-bit keys. What they stand for lies in arrays beside it."""

from typing import Any, NamedTuple

import numpy as np

from mcts_rl.compile.jit import Array, inlined, kernel

FULL = ABSENT = -1


class Table(NamedTuple):
    places: Array  # int32, a power of two of them: an entry's number + 1, or 0
    keys: Array  # uint64, of each entry
    used: Array  # int64 [1]


def new_table(entries: int) -> Table:
    places = np.zeros(1 << (2 * entries - 1).bit_length(), np.int32)
    return Table(places, np.empty(entries, np.uint64), np.zeros(1, np.int64))


@inlined
def mixed(key: Any, number: Any) -> Any:
    """`key` with a whole number, or a float's bits, stirred in."""
    bits = (np.uint64(key) ^ np.uint64(number)) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> 32)) * np.uint64(0xBF58476D1CE4E5B9)
    return bits ^ (bits >> 29)


@inlined
def with_epoch(key: Any, epoch: float) -> Any:
    return mixed(key, np.float64(epoch).view(np.uint64))


@kernel
def clear(table: Table) -> None:
    """Empty the table, in a time that depends only on how many entries it holds."""
    mask = len(table.places) - 1
    for entry in range(table.used[0]):
        place = np.int64(table.keys[entry] >> 1) & mask
        while table.places[place]:
            table.places[place], place = 0, (place + 1) & mask
    table.used[0] = 0


@inlined
def find(table: Table, key: Any) -> Any:
    """The number of `key`'s entry, or ABSENT."""
    return np.int64(table.places[_place(table, key)]) - 1


@inlined
def _place(table: Table, key: Any) -> Any:
    mask = len(table.places) - 1
    place = np.int64(key >> 1) & mask
    while table.places[place] and table.keys[table.places[place] - 1] != key:
        place = (place + 1) & mask
    return place


@inlined
def enter(table: Table, key: Any) -> tuple[int, bool]:
    """The number of `key`'s entry, or FULL; and whether the key is new."""
    place = _place(table, key)
    if table.places[place]:
        return table.places[place] - 1, False
    entry = table.used[0]
    if entry == len(table.keys):
        return FULL, True
    table.keys[entry], table.places[place], table.used[0] = key, entry + 1, entry + 1
    return entry, True

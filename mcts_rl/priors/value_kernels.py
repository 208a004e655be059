"""A value network in compiled code.

The contents of each tuple of cells pick a row of WIDTH bytes, and the sum of those rows is the
first layer. A small second layer follows, with its own weights for each stage of the game.

A tuple's row is a sum over the board's bits. So one table for each byte of the board gives that
byte's share in every tuple at once. On a small board that is quicker than following changes. On a
large one, the first layer is updated from the last board that was judged for the same player.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from mcts_rl.compile.bits import lowest_index
from mcts_rl.compile.jit import Array, as_int64, inlined, kernel
from mcts_rl.compile.pinning import loader
from mcts_rl.compile.vectors import (
    as_float32,
    as_int16,
    differing,
    store,
    total,
    vector_loader,
    where_positive,
)

WIDTH, HIDDEN = 32, 16  # units in the two layers
BLOCK = 48  # tuples that are read at once
STEP = 1 / 64  # the weight that 1 in a row stands for
_FEW_BYTES = 24  # a board of up to so many is read afresh

# Where the floats of one stage lie: the second layer, its bias, and the output's weights.
BIAS = WIDTH * HIDDEN
OUTPUT = BIAS + HIDDEN
DIRECT = OUTPUT + HIDDEN  # from the first layer, before it is rectified
STAGE = DIRECT + WIDTH

wide, narrow = vector_loader(32), vector_loader(16)


class ValueTables(NamedTuple):
    """For T tuples, of which the first is the game's progress, and B bytes of the board."""

    places: Array  # int32 [B], of those bytes
    shares: Array  # uint16, flat [mover, T / BLOCK, B, 256, BLOCK]
    second_mover: int  # where that player's shares start
    starts: Array  # int32 [T], each tuple's first row
    stages: Array  # int32, by progress: where its floats start in `dense`
    rows: Array  # int8, flat [rows, WIDTH]
    dense: Array  # float32, flat [stages, STAGE]
    # Working space.
    contents: Array  # uint16 [T, rounded up to whole blocks]
    units: Array  # float32 [WIDTH]
    # Of the last board that `update_value` judged for each player.
    last_bytes: Array  # uint8, flat [2, B]
    last_contents: Array  # uint16, flat [2, T rounded up]
    last_sums: Array  # int16, flat [2, WIDTH]


def _no_tables() -> ValueTables:
    kinds = np.int32, np.uint16, np.int32, np.int32, np.int8, np.float32, np.uint16, np.float32
    last = np.uint8, np.uint16, np.int16
    places, shares, *others = (np.zeros(0, kind) for kind in (*kinds, *last))
    return ValueTables(places, shares, 0, *others)


@inlined
def read_contents(tables: ValueTables, memory: Array, player: int) -> int:
    """Fill `contents`, and return where the floats of the board's stage start."""
    at, places, shares = player * tables.second_mover, tables.places, tables.shares
    for block in range(0, len(tables.contents), BLOCK):
        first = second = third = narrow(shares, 0)  # a byte of 0 has no share
        for index in range(len(places)):
            own = at + BLOCK * as_int64(memory[places[index]])
            first, second = first + narrow(shares, own), second + narrow(shares, own + 16)
            third, at = third + narrow(shares, own + 32), at + 256 * BLOCK
        store(tables.contents, block, first)
        store(tables.contents, block + 16, second)
        store(tables.contents, block + 32, third)
    return as_int64(tables.stages[tables.contents[0]])


@inlined
def second_layer(tables: ValueTables, stage: int, first: Array) -> Array:
    """Its sums, before they are rectified. It leaves the rectified `first` layer in `units`."""
    dense, units = tables.dense, tables.units
    store(units, 0, where_positive(first, first))
    even, odd = narrow(dense, stage + BIAS), narrow(dense, stage) * 0
    for unit in range(0, WIDTH, 2):
        even = even + narrow(dense, stage + unit * HIDDEN) * units[unit]
        odd = odd + narrow(dense, stage + (unit + 1) * HIDDEN) * units[unit + 1]
    return even + odd


@inlined
def output(tables: ValueTables, stage: int, first: Array, second: Array) -> float:
    direct = total(first * wide(tables.dense, stage + DIRECT))
    return direct + total(where_positive(second, second) * narrow(tables.dense, stage + OUTPUT))


@inlined
def _row(tables: ValueTables, index: int, contents: int) -> Array:
    row = as_int64(tables.starts[index]) + as_int64(contents)
    return as_int16(wide(tables.rows, WIDTH * row))


@inlined
def _lead(tables: ValueTables, stage: int, sums: Array) -> float:
    first = as_float32(sums) * STEP
    return np.float64(output(tables, stage, first, second_layer(tables, stage, first)))


_tables_at = loader(_no_tables())


@kernel
def judge_value(address: int, memory: Array, player: int) -> float:
    """The mover's lead, whose tanh is their value, by the pinned tables at `address`."""
    tables = _tables_at(address)
    stage, contents = read_contents(tables, memory, player), tables.contents
    sums = _row(tables, 0, contents[0])
    for index in range(1, len(tables.starts)):
        sums = sums + _row(tables, index, contents[index])
    return _lead(tables, stage, sums)


@kernel
def update_value(address: int, memory: Array, player: int) -> float:
    """Exactly `judge_value`, from the bytes and the tuples that changed since the last board."""
    tables = _tables_at(address)
    contents, last = tables.contents, tables.last_contents
    base, sums = player * len(contents), wide(tables.last_sums, player * WIDTH)
    for part in range(0, len(contents), 16):
        store(contents, part, narrow(last, base + part))
    _update_contents(tables, memory, player)
    for part in range(0, len(contents), 16):
        changed = differing(narrow(contents, part), narrow(last, base + part))
        while changed:
            index, changed = part + lowest_index(changed), changed & (changed - np.uint64(1))
            sums = sums + _row(tables, index, contents[index])
            sums = sums - _row(tables, index, last[base + index])
        store(last, base + part, narrow(contents, part))
    store(tables.last_sums, player * WIDTH, sums)
    return _lead(tables, as_int64(tables.stages[contents[0]]), sums)


@inlined
def _update_contents(tables: ValueTables, memory: Array, player: int) -> None:
    contents, shares, count = tables.contents, tables.shares, len(tables.places)
    for index in range(count):
        new, old = memory[tables.places[index]], tables.last_bytes[player * count + index]
        if new == old:
            continue
        tables.last_bytes[player * count + index] = new
        at = player * tables.second_mover + index * 256 * BLOCK
        for block in range(0, len(contents), BLOCK):
            for part in range(0, BLOCK, 16):
                gained = narrow(shares, at + BLOCK * as_int64(new) + part)
                lost = narrow(shares, at + BLOCK * as_int64(old) + part)
                store(contents, block + part, narrow(contents, block + part) + gained - lost)
            at += count * 256 * BLOCK


def forget_boards(tables: ValueTables) -> None:
    """Let `update_value` start from a board of zeros, as it must whenever the rows change."""
    tables.last_bytes[:] = tables.last_contents[:] = 0
    tables.last_sums[:] = np.tile(tables.rows.reshape(-1, WIDTH)[tables.starts].sum(axis=0), 2)


def value_kernel(tables: ValueTables) -> Callable[[int, Array, int], float]:
    """The quicker of the two."""
    return judge_value if len(tables.places) <= _FEW_BYTES else update_value

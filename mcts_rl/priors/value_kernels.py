"""A value network in compiled code.

The contents of each tuple of cells pick a row of WIDTH bytes, and the sum of those rows is the
first layer. A small second layer follows, with its own weights for each stage of the game.

A tuple's row is a sum over the board's bits. So one table for each byte of the board gives that
byte's share in every tuple at once, which is quicker than following the changes of each move.
"""

from typing import NamedTuple

import numpy as np

from mcts_rl.compile.jit import Array, as_int64, inlined, kernel
from mcts_rl.compile.pinning import loader
from mcts_rl.compile.vectors import (
    as_float32,
    as_int16,
    store,
    total,
    vector_loader,
    where_positive,
)

WIDTH, HIDDEN = 32, 16  # units in the two layers
BLOCK = 48  # tuples that are read at once
STEP = 1 / 64  # the weight that 1 in a row stands for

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


def _no_tables() -> ValueTables:
    kinds = np.int32, np.uint16, np.int32, np.int32, np.int8, np.float32, np.uint16, np.float32
    places, shares, *others = (np.zeros(0, kind) for kind in kinds)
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


_tables_at = loader(_no_tables())


@kernel
def judge_value(address: int, memory: Array, player: int) -> float:
    """The mover's lead, whose tanh is their value, by the pinned tables at `address`."""
    tables = _tables_at(address)
    stage, contents = read_contents(tables, memory, player), tables.contents
    sums = as_int16(wide(tables.rows, WIDTH * as_int64(contents[0])))
    for index in range(1, len(tables.starts)):
        row = as_int64(tables.starts[index]) + as_int64(contents[index])
        sums = sums + as_int16(wide(tables.rows, WIDTH * row))
    first = as_float32(sums) * STEP
    return np.float64(output(tables, stage, first, second_layer(tables, stage, first)))

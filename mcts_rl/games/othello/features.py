"""Othello's features, and its heuristic: mobility, corners, and discs that give a corner away."""

import functools
from typing import NamedTuple

import numpy as np

from mcts_rl.compile.bits import ONE, Bits, count_bits
from mcts_rl.compile.jit import Array, Record, inlined, kernel
from mcts_rl.games.game import FeatureGroup, product_group
from mcts_rl.games.othello.rules import BIT_OF, flips_of, moves_of
from mcts_rl.games.shapes import (
    Shape,
    ShapeFeatures,
    line,
    read_shapes,
    square_symmetries,
    window,
)

# Each is given for a move in the triangle a1-d1-d4.
_SHAPES = (
    Shape("3x3 window", window),
    Shape("row", line(0, 1, 7)),
    Shape("column", line(1, 0, 7), takes_larger=True),
    Shape("diagonal", line(1, 1, 7)),
    Shape("cross diagonal", line(1, -1, 7)),
    Shape("nearest edge", lambda *_: [(0, column) for column in range(8)]),
    Shape("side edge", lambda *_: [(row, 0) for row in range(8)], takes_larger=True),
    Shape("nearest corner", lambda *_: window(1, 1)),
)
_SHAPE_COUNT = len(_SHAPES)

_NOT_FIRST_COLUMN, _NOT_LAST_COLUMN = np.uint64(0xFEFEFEFEFEFEFEFE), np.uint64(0x7F7F7F7F7F7F7F7F)


def _geometry(size: int) -> Array:
    """For each bit: its place in the triangle, its quarter of the board, and all four corners."""
    table = np.zeros((64, 3), np.uint64)
    half = size // 2
    last = size - 1
    cells = list(np.ndindex(size, size))
    for row, column in cells:
        near, far = sorted((min(row, last - row), min(column, last - column)))
        side = (row < half, column < half)
        quarter = sum(1 << 8 * i + j for i, j in cells if (i < half, j < half) == side)
        corners = sum(1 << 8 * i + j for i in (0, last) for j in (0, last))
        table[8 * row + column] = (far * (far + 1) // 2 + near, quarter, corners)
    return table


GEOMETRY = np.array([_geometry(size) for size in (4, 6, 8)])
_PLACE_NAMES = [f"{'abcd'[far]}{near + 1}" for far in range(4) for near in range(far + 1)]
_STAGE = [f"{low} to {low + 3}" for low in range(1, 62, 4)]
_LATE = [*range(1, 16), "16 or more"]
_UP_TO_2 = [0, 1, "2 or more"]
_UP_TO_3 = [0, 1, 2, "3 or more"]
_UP_TO_7 = [*range(7), "7 or more"]
_UP_TO_15 = [*range(15), "15 or more"]

_COUNTS = (
    product_group("place", "{} empty, at {}", _STAGE, _PLACE_NAMES),
    product_group("flips", "{} empty, flips {}, {} on the frontier", _STAGE, _UP_TO_7, _UP_TO_7),
    product_group("replies", "{} empty, replies left: {}", _STAGE, _UP_TO_15),
    product_group("own moves", "{} empty, own moves left: {}", _STAGE, _UP_TO_15),
    product_group("frontier", "{} empty, cells newly exposed: {}", _STAGE, _UP_TO_15),
    product_group(
        "changed replies", "{} empty, replies opened: {}, closed: {}", _STAGE, _UP_TO_7, _UP_TO_3
    ),
    product_group(
        "corners",
        "{} empty, corners offered: {}, threatened: {}, the opponent {} play here",
        _STAGE,
        _UP_TO_2,
        _UP_TO_2,
        ["cannot", "could"],
    ),
    product_group(
        "parity",
        "{} empty, {} in its quarter, replies there: {}",
        _LATE,
        [*range(1, 8), "8 or more"],
        _UP_TO_3,
    ),
)


class _FeatureSet(NamedTuple):
    groups: tuple[FeatureGroup, ...]
    tables: Record


@functools.cache
def feature_set(size: int) -> _FeatureSet:
    bit_of = BIT_OF[size, : size**2].reshape(size, size)
    shapes = ShapeFeatures(_SHAPES, bit_of, square_symmetries(size))
    return _FeatureSet(shapes.groups + _COUNTS, shapes.tables)


@inlined
def with_neighbours(cells: Bits) -> Bits:
    """The cells and their eight neighbours."""
    wide = cells | ((cells << 1) & _NOT_FIRST_COLUMN) | ((cells >> 1) & _NOT_LAST_COLUMN)
    return wide | (wide << 8) | (wide >> 8)


@kernel
def features(board: Record, tables: Record, actions: Array, count: int, teams: Array) -> None:
    if not board.moves:
        for group in range(teams.shape[1]):
            teams[0, group] = 0  # a forced pass has no rival, so any team will do
        return
    own, other, area = board.own, board.other, board.area
    empty = area & ~(own | other)
    stage, late = (count_bits(empty) - 1) >> 2, min(count_bits(empty) - 1, 15)
    old_replies, exposed = moves_of(other, own, area), with_neighbours(own)

    for index in range(count):
        bit = BIT_OF[board.size, actions[index]]
        geometry = GEOMETRY[board.size // 2 - 2, bit]
        place, quarter, corners = np.int64(geometry[0]), geometry[1], geometry[2]
        move = ONE << bit
        flips = flips_of(move, own, other)
        mine, theirs, left = own | flips | move, other ^ flips, empty ^ move
        replies, moves = moves_of(theirs, mine, area), moves_of(mine, theirs, area)

        team = teams[index]
        read_shapes(tables, _SHAPE_COUNT, bit, own, other, team)
        at = _SHAPE_COUNT
        team[at] = stage * 10 + place
        team[at + 1] = (stage * 8 + _up_to(7, flips)) * 8 + _up_to(7, flips & with_neighbours(left))
        team[at + 2] = stage * 16 + _up_to(15, replies)
        team[at + 3] = stage * 16 + _up_to(15, moves)
        team[at + 4] = stage * 16 + _up_to(15, with_neighbours(mine) & left & ~exposed)
        opened, closed = replies & ~old_replies, old_replies & left & ~replies
        team[at + 5] = (stage * 8 + _up_to(7, opened)) * 4 + _up_to(3, closed)
        access = (stage * 3 + _up_to(2, replies & corners)) * 3 + _up_to(2, moves & corners)
        team[at + 6] = access * 2 + _up_to(1, old_replies & move)
        team[at + 7] = (late * 8 + _up_to(7, left & quarter)) * 4 + _up_to(3, replies & quarter)


@inlined
def _up_to(limit: int, cells: Bits) -> int:
    return min(count_bits(cells), limit)


_MOVE, _CORNER, _DIAGONAL, _BESIDE = 2, 16, 7, 2  # the weights of the heuristic
_HALF_SURE = 24  # the lead at which it says 1/2


@inlined
def _corners(size: int) -> Bits:
    top = ONE | (ONE << (size - 1))
    return top | (top << 8 * (size - 1))


@inlined
def _risky(board: Record) -> tuple[Bits, Bits]:
    """The cells diagonally next to an empty corner, and those beside one."""
    empty = _corners(board.size) & ~(board.own | board.other)
    left = np.uint64(0x0101010101010101)
    across = ((empty & left) << 1) | ((empty & ~left) >> 1)
    return ((across << 8) | (across >> 8)) & board.area, across | (empty << 8) | (empty >> 8)


@inlined
def _lead(board: Record, cells: Bits) -> int:
    return count_bits(board.own & cells) - count_bits(board.other & cells)


@kernel
def heuristic(board: Record) -> float:
    diagonal, beside = _risky(board)
    mobility = count_bits(board.moves) - count_bits(moves_of(board.other, board.own, board.area))
    lead = _MOVE * mobility + _CORNER * _lead(board, _corners(board.size))
    lead -= _DIAGONAL * _lead(board, diagonal) + _BESIDE * _lead(board, beside)
    return lead / (abs(lead) + _HALF_SURE)


@kernel
def promise(board: Record, actions: Array, count: int, weights: Array) -> None:
    """Corners first, and the cells next to an empty one last."""
    diagonal, beside = _risky(board)
    for index in range(count):
        move = ONE << BIT_OF[board.size, actions[index] & 63]
        weight = 0.25 if move & diagonal else 0.5 if move & beside else 1.0
        weights[index] = 4.0 if move & _corners(board.size) else weight

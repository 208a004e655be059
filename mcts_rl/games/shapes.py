"""Features that read the cells around a move, for games on bitboards.

A shape lists up to nine cells for each place on the board. Their contents form a number in base 3.
Places that a symmetry of the board maps to one another share their features, and a place that
maps to itself is read every way round, so symmetric moves always get the same numbers.
"""

import bisect
import functools
from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from mcts_rl.compile.bits import Bits, extract
from mcts_rl.compile.jit import Array, Record, inlined, new_record
from mcts_rl.games.game import FeatureGroup, Pattern

_Cell: TypeAlias = tuple[int, int]  # row and column, from the top left
Symmetry: TypeAlias = Callable[[int, int], _Cell]

_MAX_SHAPES, _MAX_CELLS, _MAX_ORDERS = 10, 9, 256

_TABLES = np.dtype(
    [
        # For each way round, each bit of the board and each shape:
        ("masks", np.uint64, (8, 64, _MAX_SHAPES)),  # the cells to read
        ("orders", np.uint8, (8, 64, _MAX_SHAPES)),  # the row of `digits` that weighs them
        ("first", np.int32, (64, _MAX_SHAPES)),  # the place's first feature
        ("ways", np.uint8, (64,)),
        ("takes_larger", np.uint8, (_MAX_SHAPES,)),
        ("digits", np.uint16, (_MAX_ORDERS, 2**_MAX_CELLS)),
    ],
    align=True,
)


class Shape(NamedTuple):
    """`cells(row, column)` may name the move itself and cells off the board; both are left out.

    Of a place's readings the smallest counts. Where a symmetry swaps two shapes, such as a row
    and a column, one of them takes the larger instead, so that both lines are seen.
    """

    name: str
    cells: Callable[[int, int], Sequence[_Cell]]
    takes_larger: bool = False


def line(row_step: int, column_step: int, reach: int) -> Callable[[int, int], list[_Cell]]:
    """The cells up to `reach` steps away on either side of the move."""
    steps = range(-reach, reach + 1)
    return lambda row, column: [(row + k * row_step, column + k * column_step) for k in steps]


def window(row: int, column: int) -> list[_Cell]:
    return [(row + i, column + j) for i in (-1, 0, 1) for j in (-1, 0, 1)]


def square_symmetries(size: int) -> list[Symmetry]:
    def image(flip: int, row: int, column: int) -> _Cell:
        row = size - 1 - row if flip & 1 else row
        column = size - 1 - column if flip & 2 else column
        return (column, row) if flip & 4 else (row, column)

    return [functools.partial(image, flip) for flip in range(8)]


class ShapeFeatures:
    """The feature groups and lookup tables of some shapes on one board.

    `bit_of` gives each cell's place in the bitboard.
    """

    def __init__(self, shapes: Sequence[Shape], bit_of: Array, symmetries: list[Symmetry]) -> None:
        self._bit_of = bit_of
        self._symmetries = symmetries
        self._board = {(row, column) for row, column in np.ndindex(bit_of.shape)}
        self._orders: dict[tuple[int, ...], int] = {}
        self.places = sorted({min(image(*cell) for image in symmetries) for cell in self._board})
        self.tables = new_record(_TABLES)
        self.groups = tuple(self._add(index, shape) for index, shape in enumerate(shapes))

    def _add(self, index: int, shape: Shape) -> FeatureGroup:
        starts = [0]
        for place in self.places:
            cells = self._cells(shape, place)
            readings: dict[int, list[list[int]]] = {}
            for image in self._symmetries:
                bits = [int(self._bit_of[image(*cell)]) for cell in cells]
                readings.setdefault(self._bit_of[image(*place)], []).append(bits)
            for bit, ways in readings.items():
                self.tables["first"][bit, index] = starts[-1]
                self.tables["ways"][bit] = len(ways)
                for way, bits in enumerate(ways):
                    self.tables["masks"][way, bit, index] = sum(1 << bit for bit in bits)
                    self.tables["orders"][way, bit, index] = self._order(bits)
            starts.append(starts[-1] + 3 ** len(cells))
        self.tables["takes_larger"][index] = shape.takes_larger
        return FeatureGroup(shape.name, starts[-1], functools.partial(self._draw, shape, starts))

    def _cells(self, shape: Shape, place: _Cell) -> list[_Cell]:
        return [cell for cell in shape.cells(*place) if cell in self._board and cell != place]

    def _order(self, bits: list[int]) -> int:
        """The row of `digits` that turns `bits`, packed in rising order, into base 3 as listed."""
        ranks = tuple(sorted(bits).index(bit) for bit in bits)
        if ranks not in self._orders:
            self._orders[ranks] = len(self._orders)
            packed = np.arange(2**_MAX_CELLS)
            digits = sum((packed >> rank & 1) * 3**digit for digit, rank in enumerate(ranks))
            self.tables["digits"][self._orders[ranks]] = digits
        return self._orders[ranks]

    def _draw(self, shape: Shape, starts: list[int], feature: int) -> Pattern:
        which = bisect.bisect(starts, feature) - 1
        place = self.places[which]
        code = feature - starts[which]
        grid = np.full(self._bit_of.shape, " ")
        grid[place] = "*"
        for digit, cell in enumerate(self._cells(shape, place)):
            grid[cell] = ".XO"[code // 3**digit % 3]
        return Pattern("", tuple("".join(row) for row in grid))


@inlined
def read_shapes(tables: Record, count: int, bit: int, own: Bits, other: Bits, team: Array) -> None:
    """Write the features of the first `count` shapes around `bit` to the start of `team`."""
    for shape in range(count):
        team[shape] = _read(tables, bit, shape, 0, own, other)
    for way in range(1, np.int64(tables.ways[bit])):
        for shape in range(count):
            first, twin = team[shape], _read(tables, bit, shape, way, own, other)
            team[shape] = max(first, twin) if tables.takes_larger[shape] else min(first, twin)


@inlined
def _read(tables: Record, bit: int, shape: int, way: int, own: Bits, other: Bits) -> int:
    mask, order = tables.masks[way, bit, shape], tables.orders[way, bit, shape]
    mine, theirs = np.uint64(extract(own, mask)), np.uint64(extract(other, mask))
    code = np.int64(tables.digits[order, mine]) + 2 * np.int64(tables.digits[order, theirs])
    return tables.first[bit, shape] + code


def cells_of(board: Record, bit_of: Array) -> Array:
    """`Game.cells` for a board with the bitboards `own` and `other`."""
    shifts = bit_of.astype(np.uint64)
    own, other = (((board[side] >> shifts) & 1).astype(np.int8) for side in ("own", "other"))
    return own - other

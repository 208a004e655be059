"""Connect Four on bitboards. Bit 8 * column + height is a cell, with two spare bits a column."""

import functools
import re

import numpy as np

from mcts_rl.compile.bits import ONE, Bits, count_bits, lowest_index
from mcts_rl.compile.jit import Array, Record, as_int64, inlined, kernel
from mcts_rl.compile.lanes import lanes, union
from mcts_rl.games.game import (
    FeatureGroup,
    Game,
    board_dtype,
    insert_by_rank,
    product_group,
    sided_bits,
)
from mcts_rl.games.shapes import Shape, ShapeFeatures, cells_of, line, read_shapes, window
from mcts_rl.rng import random_bit
from mcts_rl.search.protocols import LOST, WON

_BIT_OF = np.array([[8 * column + 5 - row for column in range(7)] for row in range(6)])
_BOTTOM = np.uint64(0x01010101010101)
_COLUMN = np.uint64(0x3F)
_AREA = _BOTTOM * _COLUMN
_ODD_ROWS = _BOTTOM * np.uint64(0b010101)  # the first, third and fifth from the bottom
_CENTRES = tuple(map(np.uint64, (0x3F000000, 0x1E3F1E0000, 0x0C1E3F1E0C00)))  # each within the next


@inlined
def _playable(filled: Bits) -> Bits:
    return (filled + _BOTTOM) & _AREA


@inlined
def _has_four(discs: Bits) -> bool:
    vector = lanes(discs, discs, discs, discs)
    pairs = vector & (vector >> lanes(1, 8, 7, 9))
    return union(pairs & (pairs >> lanes(2, 16, 14, 18))) != 0


@inlined
def _threats(discs: Bits, empty: Bits) -> Bits:
    """The empty cells that would complete a four."""
    vector = lanes(discs, discs, discs, discs)
    one, two, three = lanes(1, 8, 7, 9), lanes(2, 16, 14, 18), lanes(3, 24, 21, 27)
    behind = (vector << one) & (vector << two) & ((vector << three) | (vector >> one))
    ahead = (vector >> one) & (vector >> two) & ((vector >> three) | (vector << one))
    return union(behind | ahead) & empty


@kernel
def legal(board: Record, actions: Array) -> int:
    cells = _playable(board.own | board.other)
    count = count_bits(cells)
    for index in range(count):
        actions[index] = lowest_index(cells) >> 3
        cells &= cells - ONE
    return count


@kernel
def play(board: Record, action: int) -> float:
    own = board.own | (_playable(board.own | board.other) & (_COLUMN << 8 * action))
    won = _has_four(own)
    board.over = won or (own | board.other) == _AREA
    board.own, board.other, board.player = board.other, own, 1 - board.player
    return 1.0 if won else 0.0


@kernel
def rollout(board: Record, rng: Record, moves: Array) -> tuple[float, int]:
    own, other, filled = board.own, board.other, board.own | board.other
    count = 0
    while filled != _AREA:
        move = random_bit(_playable(filled), rng)
        moves[count] = 2 * (lowest_index(move) >> 3) + (board.player + count) % 2
        own, other, filled = other, own | move, filled | move
        count += 1
        if _has_four(other):
            return 1.0 if count % 2 else -1.0, count
    return 0.0, count


@kernel
def heuristic(board: Record) -> float:
    """Threats count most on the rows that zugzwang gives their owner. Central discs count too."""
    empty, rows = _AREA & ~(board.own | board.other), _ODD_ROWS << board.player
    own, other = _threats(board.own, empty), _threats(board.other, empty)
    lead = 4 * (count_bits(own) - count_bits(other))
    lead += 8 * (count_bits(own & rows) - count_bits(other & ~rows))
    for cells in _CENTRES:
        lead += count_bits(board.own & cells) - count_bits(board.other & cells)
    return lead / (abs(lead) + 20)


@kernel
def promise(board: Record, actions: Array, count: int, weights: Array) -> None:
    """Wins, then blocks, then the columns nearest the centre."""
    empty, playable = _AREA & ~(board.own | board.other), _playable(board.own | board.other)
    wins, losses = _threats(board.own, empty), _threats(board.other, empty)
    for index in range(count):
        move = playable & (_COLUMN << 8 * actions[index])
        weights[index] = 40 if move & wins else 20 if move & losses else 5 - abs(actions[index] - 3)


@kernel
def candidates(board: Record, actions: Array) -> int:
    """Those that make the most threats come first, and among them the nearest to the centre."""
    own, filled = board.own, board.own | board.other
    empty, playable = _AREA & ~filled, _playable(filled)
    wins, losses = _threats(own, empty) & playable, _threats(board.other, empty)
    blocks = losses & playable
    safe = (blocks or playable) & ~(losses >> 1)
    if wins or not safe or blocks & (blocks - ONE):
        actions[0] = lowest_index(wins or blocks or playable) >> 3
        return WON if wins else LOST
    count = as_int64(0)
    for column in (3, 2, 4, 1, 5, 0, 6):
        move = safe & (_COLUMN << 8 * column)
        if move:
            insert_by_rank(actions, count, column, count_bits(_threats(own | move, empty ^ move)))
            count += 1
    for index in range(count):
        actions[index] &= 7
    return count


_SHAPES = (
    Shape("3x3 window", window),
    Shape("row", line(0, 1, 3)),
    Shape("column", line(1, 0, 3)),
    Shape("falling diagonal", line(1, 1, 3)),
    Shape("rising diagonal", line(1, -1, 3), takes_larger=True),
)
_SHAPE_COUNT = len(_SHAPES)
_TACTICS = (
    "quiet",
    "wins",
    "blocks a four",
    "ignores a four",
    "lets the opponent win above",
    "makes two threats at once",
    "gives up its own threat above",
    "forces a block",
)
_PLAYERS = ("first", "second")
_NEW_THREATS = (0, 1, "2 or more")
_COUNTS = (
    product_group("tactics", "{}", _TACTICS),
    product_group(
        "threats",
        "{} player, new threats on odd rows: {}, on even rows: {}",
        _PLAYERS,
        _NEW_THREATS,
        _NEW_THREATS,
    ),
    product_group("height", "{} player, row {} from the bottom", _PLAYERS, range(1, 7)),
)


@kernel
def features(board: Record, tables: Record, actions: Array, count: int, teams: Array) -> None:
    own, other = board.own, board.other
    empty, playable = _AREA & ~(own | other), _playable(own | other)
    wins, losses = _threats(own, empty), _threats(other, empty)
    for index in range(count):
        move = playable & (_COLUMN << 8 * actions[index])
        threats = _threats(own | move, empty ^ move)
        urgent = threats & _playable(own | other | move)
        if move & wins:
            tactic = 1
        elif losses & playable:
            tactic = 2 if move & losses else 3
        elif (move << 1) & losses:
            tactic = 4
        elif count_bits(urgent) > 1 or (urgent << 1) & threats:
            tactic = 5
        elif (move << 1) & wins:
            tactic = 6
        else:
            tactic = 7 if urgent else 0
        new, bit, team = threats & ~wins, lowest_index(move), teams[index]
        odd, even = min(count_bits(new & _ODD_ROWS), 2), min(count_bits(new & ~_ODD_ROWS), 2)
        read_shapes(tables, _SHAPE_COUNT, bit, own, other, team)
        team[_SHAPE_COUNT] = tactic
        team[_SHAPE_COUNT + 1] = (board.player * 3 + odd) * 3 + even
        team[_SHAPE_COUNT + 2] = board.player * 6 + (bit & 7)


@functools.cache
def _shape_features() -> ShapeFeatures:
    return ShapeFeatures(_SHAPES, _BIT_OF, [lambda r, c: (r, c), lambda r, c: (r, 6 - c)])


class ConnectFour(Game):
    name = "connect4"
    board = board_dtype(("own", np.uint64), ("other", np.uint64))
    legal, play, rollout = legal, play, rollout
    heuristic, promise, _candidates = heuristic, promise, candidates
    features = features
    feature_version = 1
    move_pattern = re.compile(r"\d")
    shape = (6, 7)
    action_count = 7
    max_moves = 42
    branching = 7
    opening_moves = 4

    @property
    def feature_groups(self) -> tuple[FeatureGroup, ...]:
        return _shape_features().groups + _COUNTS

    @property
    def tables(self) -> Record:
        return _shape_features().tables

    @property
    def observed_bits(self) -> Array:
        return sided_bits(self, _BIT_OF)

    @property
    def symmetries(self) -> list[tuple[Array, Array]]:
        cells = np.arange(42).reshape(6, 7)
        return [(order.ravel(), order[0]) for order in (cells, cells[:, ::-1])]

    def cells(self, board: Record) -> Array:
        return cells_of(board, _BIT_OF)

    def move_name(self, action: int) -> str:
        """Players number the columns from 1."""
        return str(action + 1)

"""The 3x3 shape round a point, with its ataris, and the same shape as a reply to the last move.

A shape's code has a bit for each neighbour that is the mover's, then one for each that is the
opponent's, with both set for the border, then one for each of the four sides that is in atari.
"""

import functools
import itertools
from typing import NamedTuple

import numpy as np

from mcts_rl.compile.jit import Array, Record, as_int64, inlined
from mcts_rl.games.game import FeatureGroup, Pattern
from mcts_rl.games.go.board import BLACK, EDGE, EMPTY, WHITE, is_last_liberty, stride
from mcts_rl.games.rings import SQUARE_SYMMETRIES

_AROUND = [(-1, 0), (0, -1), (0, 1), (1, 0), (-1, -1), (-1, 1), (1, -1), (1, 1)]  # sides first
NEIGHBOURS = len(_AROUND)
_DOWN, _ACROSS = np.array(_AROUND).T.copy()

FIELDS = [
    ("shape_of", (np.int16, 2**20)),  # by code
    ("is_sensible", (np.int8, 2**14)),  # by shape: neither suicide nor filling an eye
    ("answer_of", (np.int16, (2**16, NEIGHBOURS))),  # by code without ataris, and last move
]


@inlined
def step_to(board: Record, direction: int) -> int:
    return _DOWN[direction] * stride(board) + _ACROSS[direction]


@inlined
def colour_bits(colour: int, place: int) -> int:
    return ((colour & BLACK) | (colour & WHITE) << 7) << place


@inlined
def backwards(direction: int) -> int:
    return direction ^ 3


@inlined
def black_code(board: Record, point: int) -> int:
    """An empty point's code if Black is to move."""
    code = 0
    for place in range(NEIGHBOURS):
        step = step_to(board, place)
        near = board.colours[point + step]
        code |= colour_bits(as_int64(near), place)
        if place < 4:
            is_stone = (near != EMPTY) & (near != EDGE)
            code |= (is_stone & is_last_liberty(board, point + step, point)) << (16 + place)
    return code


@inlined
def seen_by(player: int, code: int) -> int:
    return (code & 0xF0000) | (code & 255) << 8 | (code >> 8) & 255 if player else code


@inlined
def answer(tables: Record, code: int, direction: int) -> int:
    """The feature of a move that lies in this direction from the last one."""
    return tables.answer_of[code & 0xFFFF, backwards(direction)]


class _Neighbourhoods(NamedTuple):
    shape: FeatureGroup
    answer: FeatureGroup
    tables: dict[str, Array]


def _encode(cells: Array) -> Array:
    """cells: [shapes, 8], each a colour, plus 4 in atari."""
    planes = (cells & BLACK) | (cells & WHITE) << 7 | (cells & 4) << 14
    return (planes << np.arange(NEIGHBOURS)).sum(axis=1)


def _every_shape() -> Array:
    stones = [EMPTY, BLACK, WHITE]
    shapes = []
    for row, column in itertools.product((None, -1, 1), repeat=2):  # which are off the board
        choices = [
            [EDGE] if down == row or across == column else stones + [5, 6] * (place < 4)
            for place, (down, across) in enumerate(_AROUND)
        ]
        shapes.append(np.stack(np.meshgrid(*choices), axis=-1).reshape(-1, NEIGHBOURS))
    return np.concatenate(shapes)


def _is_sensible(cells: Array) -> Array:
    sides, corners = cells[:, :4], cells[:, 4:]
    has_air = np.isin(sides, (EMPTY, BLACK, WHITE + 4)).any(axis=1)
    breaks = (corners == WHITE).sum(axis=1) + (corners == EDGE).any(axis=1)
    return has_air & ~((sides & BLACK).all(axis=1) & (breaks < 2))


def _pattern(cells: Array, last: int | None = None) -> Pattern:
    rows = np.full((3, 3), "*")
    for place, (down, across) in enumerate(_AROUND):
        rows[down + 1, across + 1] = "@" if place == last else ".XO#?xo"[cells[place]]
    return Pattern("", tuple(map("".join, rows)))


@functools.cache
def neighbourhoods() -> _Neighbourhoods:
    tables = {name: np.zeros(shape, kind) for name, (kind, shape) in FIELDS}
    images = [[_AROUND.index(turn(*step)) for step in _AROUND] for turn in SQUARE_SYMMETRIES]

    cells = _every_shape()
    folded = np.min([_encode(cells[:, image]) for image in images], axis=0)
    _, first, tables["shape_of"][_encode(cells)] = np.unique(folded, True, True)
    shapes = cells[first]
    tables["is_sensible"][: len(shapes)] = _is_sensible(shapes)

    plain = cells[(cells < 4).all(axis=1)]
    rows, last = np.nonzero(plain == WHITE)
    marked = [8 * _encode(plain[rows][:, image]) + np.argsort(image)[last] for image in images]
    _, first, numbers = np.unique(np.min(marked, axis=0), True, True)
    tables["answer_of"][_encode(plain[rows]), last] = numbers + 1

    def describe_answer(feature: int) -> Pattern:
        if feature == 0:
            return Pattern("not beside the last move")
        return _pattern(plain[rows[first[feature - 1]]], last[first[feature - 1]])

    return _Neighbourhoods(
        FeatureGroup("3x3", len(shapes), lambda feature: _pattern(shapes[feature])),
        FeatureGroup("3x3 answer", len(first) + 1, describe_answer),
        tables,
    )

"""Answers to the last move, and the heavy rollouts that they drive.

A cell beside the last move has two features: the ring round that move, and the ring round itself,
each turned so that the other cell lies at its start. Nothing here knows what a bridge is.
"""

import functools

import numpy as np

from mcts_rl.compile.jit import Array, Record, as_int64, inlined, kernel, local
from mcts_rl.games.game import FeatureGroup, Pattern
from mcts_rl.games.hex.rules import (
    AROUND,
    EMPTY,
    NO_POINT,
    STEPS,
    action_of,
    connects,
    flip_bit,
    flip_colour,
    point_of,
)
from mcts_rl.rng import random_below, random_fraction

RINGS = 4**6
FIELDS = [("turned", (np.int16, (2, 6, RINGS)))]  # by player, direction and ring
_FEATURES = 1 + 4**5

_sums = local(np.dtype([("up_to", np.float64, 6)]))


def cells_of_rings(player: int) -> Array:
    """[RINGS, 6]: each ring's cells, with 1 for the mover's and 2 for the opponent's."""
    cells = np.arange(RINGS)[:, None] >> 2 * np.arange(6) & 3
    return np.array([0, 2, 1, 3])[cells] if player else cells


def encode(cells: Array) -> Array:
    return (cells << 2 * np.arange(cells.shape[1])).sum(axis=1)


def draw_ring(centre: str, marks: str) -> Pattern:
    rows = np.full((3, 3), " ")
    rows[1, 1] = centre
    for (down, across), mark in zip(AROUND, marks, strict=True):
        rows[down + 1, across + 1] = mark
    return Pattern("", tuple(map("".join, rows)))


def marks_of(code: int, count: int) -> str:
    return "".join(".XO#"[code >> 2 * place & 3] for place in range(count))


def turned_rings() -> Array:
    table = np.empty((2, 6, RINGS), np.int16)
    for player, direction in np.ndindex(2, 6):
        rest = np.roll(cells_of_rings(player), -direction, axis=1)[:, 1:]
        table[player, direction] = 1 + np.minimum(encode(rest), encode(rest[:, ::-1]))
    return table


def _describe(centre: str, other: str, feature: int) -> Pattern:
    if feature == 0:
        return Pattern("not beside the last move")
    return draw_ring(centre, other + marks_of(feature - 1, 5))


GROUPS = (
    FeatureGroup("round the last move", _FEATURES, functools.partial(_describe, "@", "*")),
    FeatureGroup("round the answer", _FEATURES, functools.partial(_describe, "*", "@")),
)


@inlined
def _answer(board: Record, tables: Record, direction: int, point: int) -> tuple[int, int]:
    turned, back = tables.turned[board.player], (direction + 3) % 6
    return turned[direction, board.rings[board.last]], turned[back, board.rings[point]]


@inlined
def describe(board: Record, tables: Record, point: int, team: Array) -> None:
    team[0] = team[1] = 0
    for direction, step in enumerate(STEPS):
        if board.last != NO_POINT and point == board.last + step:
            team[0], team[1] = _answer(board, tables, direction, point)


@kernel
def features(board: Record, tables: Record, actions: Array, count: int, teams: Array) -> None:
    for index in range(count):
        describe(board, tables, point_of(board.size, as_int64(actions[index])), teams[index])


@kernel
def rollout(
    board: Record, tables: Record, strengths: Array, offsets: Array, rng: Record, moves: Array
) -> tuple[float, int]:
    """Fill the board. An answer that is weaker than a distant move counts as one."""
    count, mover, listed = board.empty_count, as_int64(board.player), board.empty_count
    seconds, sums = strengths[offsets[1] :], _sums().up_to
    scale = 1 / (np.float64(strengths[0]) * seconds[0])
    for turn in range(count):
        point, total = NO_POINT, 0.0
        if board.last != NO_POINT:
            for direction, step in enumerate(STEPS):
                first, second = _answer(board, tables, direction, board.last + step)
                extra = max(scale * strengths[first] * seconds[second] - 1, 0.0)
                sums[direction] = total = total + extra * (
                    board.colours[board.last + step] == EMPTY
                )
        mark = random_fraction(rng) * (total + count - turn)
        if mark < total:
            direction = 0
            for earlier in range(5):
                direction += sums[earlier] <= mark
            point = board.last + STEPS[direction]
        while point == NO_POINT:  # the list still holds the cells that answers have filled
            index, listed = random_below(rng, listed), listed - 1
            point = board.empties[index] * (board.colours[board.empties[index]] == EMPTY)
            board.empties[index] = board.empties[listed]
        flip_bit(board, point, as_int64(board.player))
        flip_colour(board, point, board.player + 1)
        moves[turn] = 2 * action_of(board.size, point) + board.player
        board.last, board.player = point, 1 - board.player
    return 1.0 if connects(board, mover) else -1.0, count

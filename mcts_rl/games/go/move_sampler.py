"""Every sensible move of each player, weighed by its 3x3 shape and kept up to date move by move."""

import numpy as np

from mcts_rl.compile.bits import lowest_index
from mcts_rl.compile.jit import Array, Record, as_int64, inlined, local, outlined
from mcts_rl.games.go.board import (
    EDGE,
    EMPTY,
    MAX_POINTS,
    NO_POINT,
    first_step,
    last_liberty,
    span,
    step_bit,
    steps,
    stride,
)
from mcts_rl.games.go.liberties import liberties, two_liberties
from mcts_rl.games.go.neighbourhood import (
    NEIGHBOURS,
    backwards,
    black_code,
    colour_bits,
    seen_by,
    step_to,
)

_UNIT, _HEAVIEST = 2.0**20, 2.0**52  # weights are whole numbers, so their sums never drift

SAMPLER = np.dtype(
    [
        ("totals", np.int64, 2),  # for each player
        ("rows", np.int64, (2, 21)),
        ("weights", np.int64, (2, MAX_POINTS)),
        ("aside_count", np.int64),
        ("aside", np.int64, (MAX_POINTS, 2)),  # points and their weights
        ("codes", np.int32, MAX_POINTS),
        ("ataris", np.int16, MAX_POINTS),  # the last liberty that each chain was left with
    ]
)
new_sampler = local(SAMPLER)


@inlined
def fill(sampler: Record, board: Record, tables: Record, strengths: Array) -> None:
    sampler.aside_count = 0
    for player in range(2):
        sampler.totals[player] = 0
        for row in range(stride(board) + 1):
            sampler.rows[player, row] = 0
        for point in range(len(board.colours)):
            sampler.weights[player, point], sampler.ataris[point] = 0, NO_POINT
    for point in span(board):
        if board.colours[point] == EMPTY:
            _look_again(sampler, board, tables, strengths, point)
        elif board.colours[point] != EDGE and board.heads[point] == point:
            sampler.ataris[point] = last_liberty(board, point)


@inlined
def _set(sampler: Record, board: Record, player: int, point: int, weight: int) -> None:
    gain = weight - sampler.weights[player, point]
    sampler.weights[player, point] = weight
    sampler.rows[player, np.uint32(point) // np.uint32(stride(board))] += gain
    sampler.totals[player] += gain


@inlined
def _weigh(sampler: Record, board: Record, tables: Record, strengths: Array, point: int) -> None:
    for player in range(2):
        shape = tables.shape_of[seen_by(player, as_int64(sampler.codes[point]))]
        weight = int(min(strengths[shape] * _UNIT, _HEAVIEST)) + 1
        _set(sampler, board, player, point, weight * tables.is_sensible[shape])


@outlined
def _look_again(
    sampler: Record, board: Record, tables: Record, strengths: Array, point: int
) -> None:
    sampler.codes[point] = black_code(board, point)
    _weigh(sampler, board, tables, strengths, point)


@inlined
def renew_after(
    sampler: Record, board: Record, tables: Record, strengths: Array, point: int
) -> None:
    """Take account of the stone just played at `point`."""
    for player in range(2):
        _set(sampler, board, player, point, 0)
    for index in range(board.taken_count):
        _renew_round(sampler, board, tables, strengths, as_int64(board.taken[index]))
    open_sides, ataris = 0, 0
    for direction in range(NEIGHBOURS):
        near = point + step_to(board, direction)
        sampler.codes[near] |= colour_bits(as_int64(board.colours[point]), backwards(direction))
        open_sides |= (board.colours[near] == EMPTY) << direction
    while open_sides:
        _weigh(sampler, board, tables, strengths, point + step_to(board, lowest_index(open_sides)))
        open_sides &= open_sides - 1
    here_and_beside = (0, *steps(board))  # in the loop's head, Python 3.15 would build a list
    for step in here_and_beside:
        is_stone = (board.colours[point + step] != EMPTY) & (board.colours[point + step] != EDGE)
        ataris |= step_bit(board, step) * (is_stone & (liberties(board, point + step) == 1))
    while ataris:
        stone = point + first_step(board, ataris)
        sampler.ataris[board.heads[stone]] = liberty = two_liberties(board, stone)[0]
        _look_again(sampler, board, tables, strengths, liberty)
        ataris &= ataris - 1


@inlined
def _renew_round(
    sampler: Record, board: Record, tables: Record, strengths: Array, taken: int
) -> None:
    """A capture changes the shapes beside it, and ends the ataris of the chains beside it."""
    _look_again(sampler, board, tables, strengths, taken)
    for direction in range(NEIGHBOURS):
        near = taken + step_to(board, direction)
        if direction < 4 and board.colours[near] != EMPTY:
            near = as_int64(sampler.ataris[board.heads[near]])
        if board.colours[near] == EMPTY:
            _look_again(sampler, board, tables, strengths, near)


@inlined
def draw(sampler: Record, board: Record, mark: int) -> int:
    """The mover's point at which the weights, added up in order, pass `mark`."""
    row = 1
    while mark >= sampler.rows[board.player, row]:
        mark, row = mark - sampler.rows[board.player, row], row + 1
    point = row * stride(board) + 1
    while mark >= sampler.weights[board.player, point]:
        mark, point = mark - sampler.weights[board.player, point], point + 1
    return point


@inlined
def set_aside(sampler: Record, board: Record, point: int) -> None:
    """Take one of the mover's points out until `put_back`."""
    sampler.aside[sampler.aside_count, 0] = point
    sampler.aside[sampler.aside_count, 1] = sampler.weights[board.player, point]
    sampler.aside_count += 1
    _set(sampler, board, as_int64(board.player), point, 0)


@inlined
def put_back(sampler: Record, board: Record) -> None:
    for index in range(sampler.aside_count):
        _set(
            sampler, board, as_int64(board.player), sampler.aside[index, 0], sampler.aside[index, 1]
        )
    sampler.aside_count = 0

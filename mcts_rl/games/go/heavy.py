"""Rollouts that draw each move by the strengths of four cheap features.

The sampler holds each point by the strength of its 3x3 shape. The few local moves, which answer or
reply to the last one, are weighed afresh at each turn. A self-atari is noticed only once it is
drawn, and is then kept with a chance equal to its strength.
"""

import numpy as np

from mcts_rl.compile.bits import lowest_index
from mcts_rl.compile.jit import Array, Record, as_int64, inlined, kernel, local
from mcts_rl.games.go.board import MAX_POINTS, NO_POINT, action_of, point_of, result_for, stride
from mcts_rl.games.go.move_sampler import draw, fill, new_sampler, put_back, renew_after, set_aside
from mcts_rl.games.go.neighbourhood import NEIGHBOURS, answer, black_code, seen_by, step_to
from mcts_rl.games.go.rules import advance
from mcts_rl.games.go.tactics import BLUNDER, clear, find_replies, new_replies, self_atari
from mcts_rl.rng import random_fraction

_SHAPE, _ANSWER, _REPLY, _SELF_ATARI = range(4)

_new_local_moves = local(
    np.dtype(
        [
            ("count", np.int64),
            ("total", np.float64),
            ("in_sampler", np.int64),  # what the same points weigh there
            ("weights", np.float64, MAX_POINTS),
            ("points", np.int16, MAX_POINTS),
        ]
    )
)


@kernel
def features(board: Record, tables: Record, actions: Array, count: int, teams: Array) -> None:
    replies = new_replies()
    clear(replies)
    find_replies(board, replies)
    for index in range(count):
        point = point_of(board, as_int64(actions[index]))
        describe(board, tables, replies, point, teams[index])


@inlined
def describe(board: Record, tables: Record, replies: Record, point: int, team: Array) -> None:
    code = seen_by(as_int64(board.player), black_code(board, point))
    team[_SHAPE], team[_ANSWER], team[_REPLY] = tables.shape_of[code], 0, replies.at[point]
    team[_SELF_ATARI] = self_atari(board, point, board.player + 1)
    for direction in range(NEIGHBOURS):
        if board.last != NO_POINT and point == board.last + step_to(board, direction):
            team[_ANSWER] = answer(tables, code, direction)


@kernel
def rollout(
    board: Record, tables: Record, strengths: Array, offsets: Array, rng: Record, moves: Array
) -> tuple[float, int]:
    sampler, local_moves, replies = new_sampler(), _new_local_moves(), new_replies()
    clear(replies)
    fill(sampler, board, tables, strengths)
    owner, count = as_int64(board.player), 0
    while not board.over:
        find_replies(board, replies)
        _list_local(local_moves, sampler, board, tables, replies, strengths, offsets)
        point = _choose(local_moves, sampler, board, strengths[offsets[_SELF_ATARI] :], rng)
        moves[count] = 2 * action_of(board, point) + board.player
        advance(board, point, True)
        if point != NO_POINT:
            count += 1
            renew_after(sampler, board, tables, strengths, point)
    return result_for(board, owner), count


@inlined
def _list_local(
    listed: Record,
    sampler: Record,
    board: Record,
    tables: Record,
    replies: Record,
    strengths: Array,
    offsets: Array,
) -> None:
    listed.count, listed.total, listed.in_sampler = 0, 0.0, 0
    if board.last == NO_POINT:
        return
    answers, tactics = strengths[offsets[_ANSWER] :], strengths[offsets[_REPLY] :]
    per_tactic, weights, open_sides = 1 / np.float64(tactics[0]), sampler.weights[board.player], 0
    per_answer = per_tactic / answers[0]
    for direction in range(NEIGHBOURS):
        open_sides |= (weights[board.last + step_to(board, direction)] > 0) << direction
    while open_sides:
        direction = lowest_index(open_sides)
        point = board.last + step_to(board, direction)
        feature = answer(
            tables, seen_by(as_int64(board.player), as_int64(sampler.codes[point])), direction
        )
        _add(
            listed,
            point,
            weights[point],
            per_answer * answers[feature] * tactics[replies.at[point]],
        )
        open_sides &= open_sides - 1
    for index in range(replies.count):
        point = as_int64(replies.points[index])
        gap = abs(point - board.last)
        is_new = (gap > 1) & (abs(gap - stride(board)) > 1)
        _add(listed, point, weights[point] * is_new, per_tactic * tactics[replies.at[point]])


@inlined
def _add(listed: Record, point: int, weight: int, factor: float) -> None:
    listed.total, listed.in_sampler = listed.total + weight * factor, listed.in_sampler + weight
    listed.points[listed.count], listed.weights[listed.count] = point, weight * factor
    listed.count += weight > 0


@inlined
def _choose(listed: Record, sampler: Record, board: Record, self_ataris: Array, rng: Record) -> int:
    """Rather than pass, the mover gives up stones in a shape that kills. Seki survives that."""
    player, chosen = as_int64(board.player), NO_POINT
    elsewhere = sampler.totals[player] - listed.in_sampler
    while listed.total > 0 or elsewhere:
        mark = random_fraction(rng) * (listed.total + elsewhere)
        if mark < listed.total or not elsewhere:
            point = _take_local(listed, mark)
        else:
            for index in range(listed.count if listed.in_sampler else 0):
                set_aside(sampler, board, as_int64(listed.points[index]))
            listed.in_sampler = 0
            point = draw(sampler, board, min(int(mark - listed.total), elsewhere - 1))
            elsewhere -= sampler.weights[player, point]
            set_aside(sampler, board, point)
        kind = self_atari(board, point, player + 1)
        if point != board.ko and kind != BLUNDER:
            if kind == 0 or random_fraction(rng) * self_ataris[0] < self_ataris[kind]:
                chosen = point
                break
            chosen = chosen or point
    put_back(sampler, board)
    return chosen


@inlined
def _take_local(listed: Record, mark: float) -> int:
    passed, taken, rest = 0.0, 0, 0.0
    for index in range(listed.count):
        taken = index if (passed <= mark) & (listed.weights[index] > 0) else taken
        passed += listed.weights[index]
    listed.weights[taken] = 0.0
    for index in range(listed.count):
        rest += listed.weights[index]
    listed.total = rest
    return as_int64(listed.points[taken])

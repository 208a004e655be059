"""Self-play and gradient descent for a value network, both in compiled code.

Each position learns the λ-return of the values that a shallow search found from there on, which
is TD(λ) (Sutton 1988) over the roots of searches (RootStrap, Veness and others 2009).
"""

import math

import numpy as np

from mcts_rl.compile.jit import Array, Record, as_int64, copy_bytes, inlined, kernel
from mcts_rl.compile.vectors import store, total, where_positive
from mcts_rl.priors.lookahead import Lookahead, advance, start
from mcts_rl.priors.value_kernels import (
    BIAS,
    DIRECT,
    HIDDEN,
    OUTPUT,
    STEP,
    WIDTH,
    ValueTables,
    narrow,
    output,
    read_contents,
    second_layer,
    wide,
)
from mcts_rl.rng import random_below, random_fraction
from mcts_rl.search.protocols import ENDED

SAMPLE = np.dtype([("target", np.float32), ("player", np.int8), ("goes_on", np.bool_)], align=True)

_LAMBDA = 0.7
_EXPLORATION = 0.1
_DENSE_RATE = 0.002  # of that of the rows
_FAMILIARITY = 0.1  # a row with n recent uses learns at 1 / sqrt(1 + this n) of the rate


@kernel
def play_games(
    search: Lookahead,
    opening: Array,
    depth: int,
    random_moves: int,
    rng: Record,
    boards: Array,
    samples: Array,
) -> int:
    """Fill `boards` and `samples`, and return the number of games. The last may be unfinished.

    A game starts with up to so many `random_moves`, and has a few more later.
    """
    game, actions, filled, games = search.game, search.actions[len(search.actions) - 1], 0, 0
    while filled < len(boards):
        copy_bytes(game.memory, opening, len(opening))
        first, player, games = filled, as_int64(game.board.player), games + 1
        last_random = first + random_below(rng, random_moves + 1)
        while player != ENDED and filled < len(boards):
            copy_bytes(boards[filled], game.memory, len(opening))
            start(search, depth, -np.inf, np.inf)
            advance(search, 2**60)
            sample, found = samples[filled], search.frames[0]
            sample.target = found.best if search.margin_at else math.tanh(found.best)
            copy_bytes(game.memory, boards[filled], len(opening))
            action = found.action
            if filled < last_random or random_fraction(rng) < _EXPLORATION:
                action = as_int64(actions[random_below(rng, game.legal(actions))])
            sample.player, sample.goes_on = player, action == found.action
            player, filled = game.step(action, search.rewards), filled + 1
        for index in range(filled - 2, first - 1, -1):
            sample, after = samples[index], samples[index + 1]
            later = after.target if after.player == sample.player else -after.target
            sample.target += _LAMBDA * sample.goes_on * (later - sample.target)
    return games


@kernel
def descend(
    tables: ValueTables,
    weights: Array,
    row_of: Array,
    uses: Array,
    boards: Array,
    samples: Array,
    order: Array,
    rate: float,
    by_margin: bool,
) -> float:
    """One step for each sample in `order`. Return the mean squared error before those steps.

    `weights` are the rows as floats, and `uses` count them. A margin is fitted by Huber's loss,
    and a result by the cross-entropy.
    """
    contents, starts, loss = tables.contents, tables.starts, 0.0
    for index in order:
        stage = read_contents(tables, boards[index], as_int64(samples[index].player))
        first = wide(weights, 0) * 0
        for own in range(len(starts)):
            first = first + wide(weights, WIDTH * row_of[starts[own] + contents[own]])
        second = second_layer(tables, stage, first)
        found = output(tables, stage, first, second)
        error = samples[index].target - (found if by_margin else math.tanh(found))
        loss += error**2
        change = _learn_dense(tables, stage, first, second, rate * max(-1.0, min(error, 1.0)))
        for own in range(len(starts)):
            row = row_of[starts[own] + contents[own]]
            uses[row] += 1
            share = 1 / math.sqrt(1 + uses[row] * _FAMILIARITY)
            store(weights, WIDTH * row, wide(weights, WIDTH * row) + change * share)
    return loss / len(order)


@inlined
def _learn_dense(
    tables: ValueTables, stage: int, first: Array, second: Array, step: float
) -> Array:
    """Move the stage's floats by their share of `step`, and return the change for the rows."""
    dense, units, small = tables.dense, tables.units, _DENSE_RATE * step
    last, direct = narrow(dense, stage + OUTPUT), wide(dense, stage + DIRECT)
    slopes = where_positive(second, last)
    store(dense, stage + OUTPUT, last + where_positive(second, second) * small)
    store(dense, stage + DIRECT, direct + first * small)
    store(dense, stage + BIAS, narrow(dense, stage + BIAS) + slopes * small)
    for unit in range(WIDTH):
        row = narrow(dense, stage + unit * HIDDEN)
        store(dense, stage + unit * HIDDEN, row + slopes * (small * units[unit]))
        units[unit] = total(row * slopes)
    return (direct + where_positive(first, wide(units, 0))) * step


@kernel
def quantise(weights: Array, row_of: Array, rows: Array) -> None:
    """Write the bytes of every row, and keep the `weights` within their range."""
    for index in range(len(weights)):
        weights[index] = max(-127 * STEP, min(weights[index], 127 * STEP))
    for row in range(len(row_of)):
        for unit in range(WIDTH):
            rows[WIDTH * row + unit] = np.rint(weights[WIDTH * row_of[row] + unit] / STEP)

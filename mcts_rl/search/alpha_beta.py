"""Minimax with alpha-beta pruning, over a compiled simulator of a game that pays at its end.

It keeps its own stack, so it can stop after any node and go on later. The state at each ply lies in
the slot of the same number. A node is one call of the simulator's `step`, which counts them in
its `nodes`.
"""

from typing import Any, NamedTuple

import numpy as np

from mcts_rl.compile.jit import Array, Record, inlined, kernel, new_record
from mcts_rl.search.phases import list_actions
from mcts_rl.search.protocols import ENDED, Evaluator

MOST_PLIES = 128
_WIN = 2.0  # less a little for each ply, so that a winner hurries. Estimates lie within ±1

_FRAME = np.dtype(
    [(name, np.float64) for name in ("alpha", "beta", "best")]  # for the frame's player
    + [(name, np.int64) for name in ("player", "count", "next", "line_length")]
)
_STATE = np.dtype([(name, np.int64) for name in ("depth", "ply", "estimates")])


class _Stack(NamedTuple):
    """P plies at most, in a game of A actions."""

    frames: Array  # _FRAME [P]
    actions: Array  # int32 [P, A], in the order in which to try them
    lines: Array  # int32 [P, P], the best play from each frame
    state: Record
    root_nodes: Array  # int64 [A], by action
    priors: Array  # float64 [A], working space
    moves: Array  # int32, the same
    returns: Array  # float64 [2], the same


def new_stack(action_count: int, horizon: int) -> _Stack:
    return _Stack(
        frames=np.zeros(MOST_PLIES + 1, _FRAME),
        actions=np.zeros((MOST_PLIES + 1, action_count), np.int32),
        lines=np.zeros((MOST_PLIES + 1, MOST_PLIES + 1), np.int32),
        state=new_record(_STATE),
        root_nodes=np.zeros(action_count, np.int64),
        priors=np.zeros(action_count),
        moves=np.zeros(horizon, np.int32),
        returns=np.zeros(2),
    )


@kernel
def begin(
    stack: _Stack,
    game: Any,
    evaluator: Evaluator,
    depth: int,
    player: int,
    alpha: float,
    beta: float,
) -> None:
    """Start a search of the state in slot 0."""
    stack.state.depth, stack.state.ply, stack.state.estimates = depth, 0, 0
    game.restore(0)
    _open(stack, game, evaluator, player, alpha, beta)


@kernel
def advance(stack: _Stack, game: Any, evaluator: Evaluator, nodes: int) -> bool:
    """Go on for up to so many `nodes`, and return whether the search is finished."""
    state, last = stack.state, game.nodes[0] + nodes
    while True:
        frame = stack.frames[state.ply]
        if frame.next == frame.count or frame.best >= frame.beta:
            if state.ply == 0:
                return True
            state.ply -= 1
            _offer(stack, frame.best, frame.player, frame.line_length)
            continue
        if game.nodes[0] >= last:
            return False
        game.restore(state.ply)
        player = game.step(stack.actions[state.ply, frame.next], stack.returns)
        stack.root_nodes[stack.actions[0, stack.frames[0].next]] += 1
        if player == ENDED:
            _offer(stack, stack.returns[frame.player] * (_WIN - state.ply / 1024), frame.player, 0)
        elif state.ply + 1 == state.depth:
            state.estimates += 1
            evaluator.evaluate(game, player, len(stack.moves), stack.moves, stack.returns)
            _offer(stack, stack.returns[player], player, 0)
        else:
            alpha, beta = max(frame.alpha, frame.best), frame.beta
            if player != frame.player:
                alpha, beta = -beta, -alpha
            state.ply += 1
            game.save(state.ply)
            _open(stack, game, evaluator, player, alpha, beta)


@inlined
def _open(
    stack: _Stack, game: Any, evaluator: Evaluator, player: int, alpha: float, beta: float
) -> None:
    """List the actions by falling prior. Equal ones keep the game's order."""
    frame, actions = stack.frames[stack.state.ply], stack.actions[stack.state.ply]
    frame.alpha, frame.beta, frame.best = alpha, beta, -np.inf
    frame.player, frame.next = player, 0
    frame.count = list_actions(game, evaluator, actions, stack.priors)
    for i in range(1, frame.count):
        action, prior, j = actions[i], stack.priors[i], i
        while j > 0 and stack.priors[j - 1] < prior:
            actions[j], stack.priors[j], j = actions[j - 1], stack.priors[j - 1], j - 1
        actions[j], stack.priors[j] = action, prior


@inlined
def _offer(stack: _Stack, value: float, owner: int, line_length: int) -> None:
    """The present frame's next action is worth `value` to `owner`."""
    ply = stack.state.ply
    frame = stack.frames[ply]
    action, value = stack.actions[ply, frame.next], value if owner == frame.player else -value
    if value > frame.best:
        frame.best, frame.line_length, stack.lines[ply, 0] = value, line_length + 1, action
        for index in range(line_length):
            stack.lines[ply, index + 1] = stack.lines[ply + 1, index]
    frame.next += 1

"""How many more stones a player needs to connect through each cell."""

import numpy as np

from mcts_rl.compile.jit import Array, Record, as_int64, inlined, local, outlined
from mcts_rl.games.hex.rules import EMPTY, LARGEST, POINTS, STEPS, STRIDE, place_of

BLOCKED = LARGEST**2
_PAIRS = tuple(zip(STEPS, STEPS[1:] + STEPS[:1], strict=True))

_search = local(np.dtype([("queue", np.int16, 2 * POINTS), ("far", np.int16, POINTS)]))


@outlined
def path_lengths(board: Record, player: int, leaps: bool, lengths: Array) -> int:
    """Write the empty cells on the shortest path through each empty cell; return the fewest.

    With `leaps`, a path may jump between two cells that share two empty neighbours.
    """
    far = _search().far
    _spread(board, player, leaps, 0, lengths)
    _spread(board, player, leaps, board.size + 1, far)
    shortest = BLOCKED
    for point in range(POINTS):
        lengths[point] += far[point] - 1
        shortest = min(shortest, lengths[point] if board.colours[point] == EMPTY else BLOCKED)
    return shortest


@outlined
def _spread(board: Record, player: int, leaps: bool, edge: int, costs: Array) -> None:
    """Breadth first from one edge. The player's stones are free, so they jump the queue."""
    queue, ends = _search().queue, (POINTS, POINTS)
    for point in range(POINTS):
        row, column = place_of(point)
        is_inside = (0 < row <= board.size) & (0 < column <= board.size)
        costs[point] = BLOCKED + (not is_inside)  # only a cost of BLOCKED is still to be found
    forward, along = (1, STRIDE) if player else (STRIDE, 1)
    inward = 1 if edge == 0 else -1
    for place in range(1, board.size + 1):
        point = (edge + inward) * forward + place * along
        ends = _visit(board, player, point, 0, costs, queue, ends)
        beside = point + inward * along
        if leaps and board.colours[point] == EMPTY and board.colours[beside] == EMPTY:
            ends = _visit(board, player, point + inward * forward, 0, costs, queue, ends)
    while ends[0] < ends[1]:
        point, ends = as_int64(queue[ends[0]]), (ends[0] + 1, ends[1])
        for step, next_step in _PAIRS:
            ends = _visit(board, player, point + step, as_int64(costs[point]), costs, queue, ends)
            if leaps and board.colours[point + step] | board.colours[point + next_step] == EMPTY:
                target = point + step + next_step
                ends = _visit(board, player, target, as_int64(costs[point]), costs, queue, ends)


@inlined
def _visit(
    board: Record,
    player: int,
    point: int,
    cost: int,
    costs: Array,
    queue: Array,
    ends: tuple[int, int],
) -> tuple[int, int]:
    if costs[point] != BLOCKED:
        return ends
    if board.colours[point] == EMPTY:
        costs[point], queue[ends[1]] = cost + 1, point
        return ends[0], ends[1] + 1
    if board.colours[point] == player + 1:
        costs[point], queue[ends[0] - 1] = cost, point
        return ends[0] - 1, ends[1]
    return ends

"""Legal moves under positional superko, and uniformly random rollouts."""

import numpy as np

from mcts_rl.compile.jit import Array, Record, as_int64, inlined, kernel, local
from mcts_rl.games.go.board import (
    EDGE,
    EMPTY,
    MAX_POINTS,
    MOVES_A_POINT,
    NO_POINT,
    action_of,
    has_air,
    head_of,
    is_eye,
    is_last_liberty,
    opposite,
    place,
    point_of,
    result_for,
    span,
    steps,
)
from mcts_rl.rng import random_below

# A position's hash is the exclusive or of one key for each stone (Zobrist 1970).
_KEYS = np.random.default_rng(19).integers(2**63, size=(EDGE, MAX_POINTS))

_points = local(np.dtype([("list", np.int16, MAX_POINTS)]))


@kernel
def legal(board: Record, actions: Array) -> int:
    count, colour = 0, board.player + 1
    for point in span(board):
        is_free = board.colours[point] == EMPTY and has_air(board, point, colour)
        if is_free and not (board.was_filled[point] and _repeats(board, point, colour)):
            actions[count] = action_of(board, point)
            count += 1
    actions[count] = board.size**2
    return count + 1


@inlined
def _repeats(board: Record, point: int, colour: int) -> bool:
    after, repeats = _hash_after(board, point, colour), False
    for move in range(board.moves):
        repeats |= board.history[move] == after
    return repeats


@inlined
def _hash_after(board: Record, point: int, colour: int) -> int:
    key, counted = board.history[board.moves] ^ _KEYS[colour, point], (0, 0, 0)
    for step in steps(board):
        stone = head_of(board, point + step)
        is_hostile = board.colours[stone] == opposite(colour)
        if is_hostile and is_last_liberty(board, stone, point) and stone not in counted:
            counted = (stone, counted[0], counted[1])
            for _ in range(board.sizes[stone]):
                key ^= _KEYS[opposite(colour), stone]
                stone = board.next[stone]
    return key


@kernel
def play(board: Record, action: int) -> float:
    point, mover = NO_POINT, as_int64(board.player)
    board.history[board.moves + 1] = board.history[board.moves]
    if action < board.size**2:
        point = point_of(board, action)
        board.history[board.moves + 1] = _hash_after(board, point, mover + 1)
        board.was_filled[point] = True
    advance(board, point, True)
    return result_for(board, mover) if board.over else 0.0


@kernel
def add_stone(board: Record, point: int, colour: int) -> bool:
    """Set up a stone before the first move. Return whether every stone still has a liberty."""
    if not has_air(board, point, colour):
        return False
    board.history[0] ^= _KEYS[colour, point]
    board.was_filled[point] = True
    place(board, point, colour, True)
    return board.taken_count == 0


@inlined
def advance(board: Record, point: int, with_bits: bool) -> None:
    """Play a stone, or pass at NO_POINT, and keep no history."""
    if point == NO_POINT:
        board.passes, board.ko, board.taken_count = board.passes + 1, NO_POINT, 0
    else:
        board.passes = 0
        place(board, point, board.player + 1, with_bits)
    board.player, board.moves = 1 - board.player, board.moves + 1
    board.last, board.before_last = point, board.last
    board.over = board.passes == 2 or board.moves == MOVES_A_POINT * board.size**2


@kernel
def rollout(board: Record, rng: Record, moves: Array) -> tuple[float, int]:
    """A player passes only when every move would fill an eye. Passes are not written."""
    empties, empty_count = _points().list, 0
    for point in span(board):
        empties[empty_count] = point
        empty_count += board.colours[point] == EMPTY
    owner, count = as_int64(board.player), 0
    while not board.over:
        chosen, colour = NO_POINT, board.player + 1
        for untried in range(empty_count, 0, -1):
            index = random_below(rng, untried)
            point = as_int64(empties[index])
            empties[index] = empties[untried - 1]
            if _is_sensible(board, point, colour):
                empty_count -= 1
                chosen, empties[untried - 1] = point, empties[empty_count]
                moves[count] = 2 * action_of(board, point) + board.player
                count += 1
                break
            empties[untried - 1] = point
        advance(board, chosen, False)
        for index in range(board.taken_count):
            empties[empty_count + index] = board.taken[index]
        empty_count += board.taken_count
    return result_for(board, owner), count


@inlined
def _is_sensible(board: Record, point: int, colour: int) -> bool:
    is_open = False
    for step in steps(board):
        is_open |= board.colours[point + step] == EMPTY
    if is_open:
        return True
    return not is_eye(board, point, colour) and has_air(board, point, colour) and point != board.ko

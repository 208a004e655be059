"""Othello's rules on bitboards. Bit 8 * row + column is a cell; small boards use the top left."""

import numpy as np

from mcts_rl.compile.bits import ONE, Bits, count_bits, lowest_index
from mcts_rl.compile.jit import Array, Record, inlined, kernel
from mcts_rl.compile.lanes import Lanes, lanes, union, where
from mcts_rl.games.game import board_dtype
from mcts_rl.rng import random_bit

BOARD = board_dtype(
    ("own", np.uint64),  # the discs of the player to move
    ("other", np.uint64),
    ("moves", np.uint64),  # where that player may play
    ("area", np.uint64),  # every cell of the board
    ("size", np.int64),
)

_INNER_COLUMNS = np.uint64(0x7E7E7E7E7E7E7E7E)

# The bit of each action, for each board size.
BIT_OF = np.array([[a // s * 8 + a % s for a in range(64)] for s in (1, *range(1, 9))], np.int32)


@inlined
def _runs(start: Bits, other: Bits) -> tuple[Lanes, Lanes, Lanes]:
    """The unbroken runs of `other` that begin next to `start`, up and down the four directions.

    Returns them with the directions' steps. Runs double in length once they are two long.
    """
    step, double = lanes(1, 8, 7, 9), lanes(2, 16, 14, 18)
    inner = other & _INNER_COLUMNS  # keeps a run from wrapping round to the next row
    discs, origin = lanes(inner, other, inner, inner), lanes(start, start, start, start)
    up, down = discs & (origin << step), discs & (origin >> step)
    up, down = up | (discs & (up << step)), down | (discs & (down >> step))
    pairs_up, pairs_down = discs & (discs << step), discs & (discs >> step)
    for _ in range(2):
        up, down = up | (pairs_up & (up << double)), down | (pairs_down & (down >> double))
    return up, down, step


@inlined
def moves_of(own: Bits, other: Bits, area: Bits) -> Bits:
    up, down, step = _runs(own, other)
    return union((up << step) | (down >> step)) & area & ~(own | other)


@inlined
def flips_of(move: Bits, own: Bits, other: Bits) -> Bits:
    up, down, step = _runs(move, other)
    ends = lanes(own, own, own, own)
    return union(where((up << step) & ends, up) | where((down >> step) & ends, down))


@inlined
def _action_of(move: Bits, size: int) -> int:
    bit = lowest_index(move)
    return (bit >> 3) * size + (bit & 7)


@inlined
def _result(own: Bits, other: Bits) -> float:
    return float(np.sign(count_bits(own) - count_bits(other)))


@kernel
def margin(board: Record) -> float:
    """In rows of discs, and a little more for winning at all."""
    lead = count_bits(board.own) - count_bits(board.other)
    return (lead + 2 * np.sign(lead)) / board.size


@kernel
def find_moves(board: Record) -> None:
    """Bring `moves` and `over` up to date with the discs."""
    board.moves = moves_of(board.own, board.other, board.area)
    board.over = not board.moves and not moves_of(board.other, board.own, board.area)


@kernel
def legal(board: Record, actions: Array) -> int:
    moves, count = board.moves, count_bits(board.moves)
    actions[0] = board.size**2
    for index in range(count):
        actions[index] = _action_of(moves, board.size)
        moves &= moves - ONE
    return max(count, 1)


@kernel
def play(board: Record, action: int) -> float:
    own, other = board.own, board.other
    if board.moves:
        move = ONE << BIT_OF[board.size, action]
        flips = flips_of(move, own, other)
        own, other = own | flips | move, other ^ flips
    board.own, board.other, board.player = other, own, 1 - board.player
    find_moves(board)
    return _result(own, other) if board.over else 0.0


@kernel
def rollout(board: Record, rng: Record, moves: Array) -> tuple[float, int]:
    own, other, choices, player = board.own, board.other, board.moves, board.player
    count = 0
    while True:
        if choices:
            move = random_bit(choices, rng)
            flips = flips_of(move, own, other)
            own, other = own | flips | move, other ^ flips
            moves[count] = 2 * _action_of(move, board.size) + player
            count += 1
        replies = moves_of(other, own, board.area)
        if not choices and not replies:
            return _result(own, other) if player == board.player else _result(other, own), count
        own, other, choices, player = other, own, replies, 1 - player

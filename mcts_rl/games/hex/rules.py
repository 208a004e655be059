"""Hex's rules. Black joins the top to the bottom, and White the left to the right.

Each player's stones are rows of bits. White's are transposed, which keeps who touches whom, so one
function finds a connection for either. A point is an index into rows of STRIDE entries, and each
point keeps its ring: two bits for each neighbour, where a player's edge counts as their stones.
"""

import numpy as np

from mcts_rl.compile.jit import Array, Record, as_int64, inlined, kernel, local
from mcts_rl.games.game import board_dtype
from mcts_rl.rng import random_below

EMPTY, BLACK, WHITE, CORNER = range(4)
NO_POINT = 0
LARGEST = 19
STRIDE = LARGEST + 2
POINTS = STRIDE**2

AROUND = ((-1, 0), (-1, 1), (0, 1), (1, 0), (1, -1), (0, -1))  # clockwise
STEPS = tuple(down * STRIDE + across for down, across in AROUND)

BOARD = board_dtype(
    *((name, np.int64) for name in ("size", "may_swap", "last", "before_last", "empty_count")),
    ("rows", (np.int32, (2, STRIDE))),  # from 1
    ("empties", (np.int16, LARGEST**2)),  # points, in no order
    ("rings", (np.int16, POINTS)),
    ("colours", (np.int8, POINTS)),
)

_reached = local(np.dtype([("rows", np.int64, STRIDE)]))


@inlined
def point_of(size: int, action: int) -> int:
    return (action // size + 1) * STRIDE + action % size + 1


@inlined
def place_of(point: int) -> tuple[int, int]:
    """The row and the column, from 1."""
    row = as_int64(np.uint32(point) // np.uint32(STRIDE))
    return row, point - row * STRIDE


@inlined
def action_of(size: int, point: int) -> int:
    row, column = place_of(point)
    return (row - 1) * size + column - 1


@inlined
def flip_bit(board: Record, point: int, player: int) -> None:
    row, column = place_of(point)
    board.rows[player, column if player else row] ^= 1 << (row if player else column)


@inlined
def flip_colour(board: Record, point: int, colour: int) -> None:
    """Put a stone on an empty point, or take it off again."""
    board.colours[point] ^= colour
    for direction, step in enumerate(STEPS):
        board.rings[point - step] ^= colour << 2 * direction


@kernel
def connects(board: Record, player: int) -> bool:
    """Spread from the player's first edge, a row at a time, going back whenever a row gains."""
    stones, reached = board.rows[player], _reached().rows
    for row in range(STRIDE):
        reached[row] = -(row == 0)
    row = 1
    while not reached[board.size]:
        above, below, own = reached[row - 1], reached[row + 1], as_int64(stones[row])
        run = (above | above >> 1 | below | below << 1) & own
        run |= ((own + run) ^ own) & own
        for shift in (1, 2, 4, 8, 16):
            run, own = run | (run >> shift) & own, own & own >> shift
        gained, reached[row] = run & ~reached[row], run
        if not run:
            return False
        row += -1 if (gained | gained << 1) & stones[row - 1] & ~above else 1
    return True


@kernel
def legal(board: Record, actions: Array) -> int:
    count = 0
    for row in range(board.size):
        for column in range(board.size):
            if board.colours[(row + 1) * STRIDE + column + 1] == EMPTY:
                actions[count] = row * board.size + column
                count += 1
    if board.may_swap and board.player == 1:
        actions[count] = board.size**2
        count += 1
    return count


@kernel
def play(board: Record, action: int) -> float:
    mover, point = as_int64(board.player), point_of(board.size, action)
    if action == board.size**2:  # the first stone is mirrored, and becomes White's
        flip_bit(board, board.last, 0)
        flip_colour(board, board.last, BLACK)
        board.empties[board.empty_count] = board.last
        board.empty_count += 1
        row, column = place_of(board.last)
        point, board.last = column * STRIDE + row, NO_POINT
    add_stone(board, point, mover)
    board.last, board.before_last = point, board.last
    board.player, board.may_swap = 1 - mover, board.may_swap and mover == 0
    board.over = connects(board, mover)
    return float(board.over)


@kernel
def add_stone(board: Record, point: int, player: int) -> None:
    flip_bit(board, point, player)
    flip_colour(board, point, player + 1)
    board.empty_count -= 1
    for index in range(board.empty_count):
        if board.empties[index] == point:
            board.empties[index] = board.empties[board.empty_count]
            break


@kernel
def rollout(board: Record, rng: Record, moves: Array) -> tuple[float, int]:
    """Fill the board, which then has exactly one winner: the one who would have connected first."""
    count, mover = board.empty_count, as_int64(board.player)
    share = (count + 1 - mover) // 2  # Black's
    for turn in range(share):
        index = turn + random_below(rng, count - turn)
        point = as_int64(board.empties[index])
        board.empties[index] = board.empties[turn]
        flip_bit(board, point, 0)
        moves[2 * turn + mover] = 2 * action_of(board.size, point)
    for turn in range(count - share):
        point = as_int64(board.empties[share + turn])
        moves[2 * turn + 1 - mover] = 2 * action_of(board.size, point) + 1
    return 1.0 if connects(board, 0) == (mover == 0) else -1.0, count

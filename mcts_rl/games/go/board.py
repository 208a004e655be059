"""Stones, chains and liberties.

A point is an index into rows of `stride` entries, with a border of EDGE all round. There are two
sizes of record, so that small boards copy quickly and the stride is a constant in compiled code.

A chain counts a liberty once for each of its stones that touches it. One integer holds that count
and the sums of those points and of their squares. The points are all one, which is atari, exactly
when count * squares == sum ** 2. The method is from Łukasz Lew's libEGO.

Each chain also has the set of its liberties, as bits. Light rollouts leave those out of date.
"""

from typing import Any

import numpy as np

from mcts_rl.compile.bits import lowest_index
from mcts_rl.compile.jit import Array, Record, as_int64, copy_bytes, inlined, local
from mcts_rl.games.game import board_dtype

EMPTY, BLACK, WHITE, EDGE = range(4)  # so that EDGE has the bits of both colours
NO_POINT = 0
MOVES_A_POINT = 4  # a game is scored after this many moves for each point of the board


def _dtype(size: int) -> np.dtype[Any]:
    points = (size + 2) * (size + 1) + 1
    return board_dtype(
        ("komi", np.float64),
        *((name, np.int64) for name in ("size", "moves", "passes", "last", "before_last", "ko")),
        ("taken_count", np.int64),
        ("liberties", (np.int64, points)),  # of the chain that each point heads
        ("liberty_bits", (np.int64, (points, -(-points // 64)))),
        ("heads", (np.int16, points)),  # a point without a stone is its own head
        ("next", (np.int16, points)),  # a chain's stones form a ring
        ("sizes", (np.int16, points)),
        ("taken", (np.int16, points)),  # by the last stone
        ("colours", (np.int8, points)),
        ("was_filled", (np.int8, points)),
        ("history", (np.int64, MOVES_A_POINT * size**2 + 1)),  # each position's hash
    )


SMALL, LARGE = _dtype(9), _dtype(19)
MAX_POINTS = LARGE["colours"].shape[0]
_SMALL_POINTS = SMALL["colours"].shape[0]
_SMALL_STONES, _LARGE_STONES = (d.itemsize - d["history"].itemsize for d in (SMALL, LARGE))

_owners = local(np.dtype([("of", np.int8, MAX_POINTS)]))


@inlined
def stride(board: Record) -> int:
    return 10 if len(board["colours"]) == _SMALL_POINTS else 20


@inlined
def steps(board: Record) -> tuple[int, int, int, int]:
    return -stride(board), -1, 1, stride(board)


@inlined
def step_bit(board: Record, step: int) -> int:
    """For a set of steps. A loop over one guesses fewer branches wrong than four tests do."""
    return 1 << (step + stride(board))


@inlined
def first_step(board: Record, bits: int) -> int:
    return lowest_index(bits) - stride(board)


@inlined
def span(board: Record) -> range:
    """Every point of the board, and some of the border."""
    return range(stride(board) + 1, (stride(board) + 1) * board["size"] + 1)


@inlined
def point_of(board: Record, action: int) -> int:
    return (action // board["size"] + 1) * stride(board) + action % board["size"] + 1


@inlined
def action_of(board: Record, point: int) -> int:
    row = as_int64(np.uint32(point) // np.uint32(stride(board)))
    return (row - 1) * board.size + point - row * stride(board) - 1


@inlined
def opposite(colour: int) -> int:
    return BLACK + WHITE - colour


@inlined
def head_of(board: Record, point: int) -> int:
    return as_int64(board.heads[point])


@inlined
def words(board: Record) -> int:
    return board.liberty_bits.shape[1]


@inlined
def bit_of(point: int) -> int:
    return 1 << (point & 63)


@inlined
def empty_bits(board: Record, point: int, word: int) -> int:
    """One word of the set of a point's empty neighbours."""
    bits = 0
    for step in steps(board):
        near = point + step
        bits |= bit_of(near) * ((board.colours[near] == EMPTY) & (near >> 6 == word))
    return bits


@inlined
def _tally(point: int) -> int:
    """What one liberty adds to a chain's count and sums."""
    return 1 + (point << 11) + (point * point << 31)


@inlined
def is_last_liberty(board: Record, stone: int, point: int) -> bool:
    liberties = board.liberties[board.heads[stone]]
    return liberties == (liberties & 2047) * _tally(point)


@inlined
def last_liberty(board: Record, stone: int) -> int:
    """The liberty of a chain in atari, or NO_POINT."""
    liberties = board.liberties[board.heads[stone]]
    count, total = liberties & 2047, (liberties >> 11) & (2**20 - 1)
    if count * (liberties >> 31) != total * total:
        return NO_POINT
    return as_int64(np.uint32(total) // np.uint32(count))


@inlined
def has_air(board: Record, point: int, colour: int) -> bool:
    """Whether a stone on this empty point would have a liberty."""
    found = False
    for step in steps(board):
        near, is_last = board.colours[point + step], is_last_liberty(board, point + step, point)
        found |= (near == EMPTY) | (near == (opposite(colour) if is_last else colour))
    return found


@inlined
def is_eye(board: Record, point: int, colour: int) -> bool:
    """Whether `colour` surrounds the point, and the opponent holds too few corners to break it."""
    shared = colour
    for step in steps(board):
        shared &= board.colours[point + step]
    if not shared:
        return False
    hostile, on_edge, down = 0, False, stride(board)
    for step in (-down - 1, -down + 1, down - 1, down + 1):
        hostile += board.colours[point + step] == opposite(colour)
        on_edge |= board.colours[point + step] == EDGE
    return hostile + on_edge < 2


@inlined
def place(board: Record, point: int, colour: int, with_bits: bool) -> None:
    """Put down a stone that `has_air` allows, and take what it captures."""
    liberties = 0
    if with_bits:
        for word in range(words(board)):
            board.liberty_bits[point, word] = empty_bits(board, point, word)
        for step in steps(board):
            board.liberty_bits[board.heads[point + step], point >> 6] &= ~bit_of(point)
    for step in steps(board):
        liberties += _tally(point + step) * (board.colours[point + step] == EMPTY)
        board.liberties[board.heads[point + step]] -= _tally(point)
    board.colours[point], board.liberties[point] = colour, liberties
    board.next[point], board.sizes[point] = point, 1

    friends, victims = 0, 0
    for step in steps(board):
        near, bit = board.colours[point + step], step_bit(board, step)
        friends |= bit * (near == colour)
        is_dead = board.liberties[board.heads[point + step]] == 0
        victims |= bit * ((near == opposite(colour)) & is_dead)
    head, rest = point, friends
    while rest:
        friend = head_of(board, point + first_step(board, rest))
        head = _join(board, head, friend, with_bits)
        rest &= rest - 1
    board.taken_count, board.ko = 0, NO_POINT
    while victims:
        stone = point + first_step(board, victims)
        if board.colours[stone] != EMPTY:
            _take(board, stone, with_bits)
        if board.taken_count == 1 and not friends and not liberties:
            board.ko = stone
        else:
            board.ko = NO_POINT
        victims &= victims - 1


@inlined
def _join(board: Record, one: int, other: int, with_bits: bool) -> int:
    if one == other:
        return one
    large, small = (one, other) if board.sizes[one] > board.sizes[other] else (other, one)
    board.liberties[large] += board.liberties[small]
    for word in range(words(board) * with_bits):
        board.liberty_bits[large, word] |= board.liberty_bits[small, word]
    board.sizes[large] += board.sizes[small]
    stone = small
    for _ in range(board.sizes[small]):
        board.heads[stone] = large
        stone = board.next[stone]
    board.next[large], board.next[small] = board.next[small], board.next[large]
    return large


@inlined
def _take(board: Record, stone: int, with_bits: bool) -> None:
    for _ in range(board.sizes[board.heads[stone]]):
        board.colours[stone], board.heads[stone] = EMPTY, stone
        board.taken[board.taken_count] = stone
        board.taken_count += 1
        for step in steps(board):
            board.liberties[board.heads[stone + step]] += _tally(stone)
            if with_bits:
                board.liberty_bits[board.heads[stone + step], stone >> 6] |= bit_of(stone)
        stone = board.next[stone]


@inlined
def copy_stones(target: Record, board: Record) -> None:
    """Copy all but the history."""
    copy_bytes(target, board, _SMALL_STONES if stride(board) == 10 else _LARGE_STONES)


@inlined
def find_owners(board: Record, owners: Array) -> int:
    """Give each point the bits of the colours that reach it. Return Black's area less White's."""
    for point in range(len(board.colours)):
        owners[point] = board.colours[point] * (board.colours[point] != EDGE)
    changed = True
    while changed:
        changed = False
        for point in span(board):
            reach = owners[point]
            for step in steps(board):
                reach |= owners[point + step] * (board.colours[point] == EMPTY)
            changed |= reach != owners[point]
            owners[point] = reach
    lead = 0
    for point in range(len(board.colours)):
        lead += (owners[point] & BLACK) - (owners[point] >> 1)
    return lead


@inlined
def result_for(board: Record, player: int) -> float:
    """By area, with every stone on the board alive."""
    return float(np.sign(find_owners(board, _owners().of) - board.komi)) * (1 - 2 * player) + 0.0

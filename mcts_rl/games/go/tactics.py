"""The tactics that are cheap enough for rollouts: replies to the last move, and self-ataris."""

import numpy as np

from mcts_rl.compile.jit import Array, Record, as_int64, inlined, local, outlined
from mcts_rl.games.game import FeatureGroup
from mcts_rl.games.go.board import (
    EMPTY,
    MAX_POINTS,
    NO_POINT,
    first_step,
    head_of,
    is_last_liberty,
    opposite,
    step_bit,
    steps,
    stride,
)
from mcts_rl.games.go.liberties import liberties, liberties_after, two_liberties

SIZES = ("1 stone", "2 stones", "3 or more stones")

# Where one point has several, it takes the latest. Each of those with a size has three numbers.
_REPLIES = [
    "no reply",
    *(f"extends {s} from 2 liberties to {n}" for n in ("2 or fewer", 3, 4) for s in SIZES),
    *(f"ataris the last move's {s}, which gain {n}" for n in ("a lot", "little") for s in SIZES),
    *(f"ataris a neighbour of {s} with 2 liberties" for s in SIZES),
    *(f"extends {s} from atari to {n}" for n in (1, 2, "3 or more") for s in SIZES),
    *(f"captures a neighbour of {s} with 2 liberties" for s in SIZES),
    "takes the vital point of an eye",
    *(f"captures the last move's {s}, which {v} run" for v in ("cannot", "can") for s in SIZES),
    *(f"captures a neighbour of {s} in atari" for s in SIZES),
]
_GROW, _CHASE, _RACE, _EXTEND, _RELIEVE, _VITAL, _CAPTURE, _RESCUE = 1, 10, 16, 19, 28, 31, 32, 38
REPLY = FeatureGroup("reply", len(_REPLIES), _REPLIES.__getitem__)

_SELF_ATARIS = [
    "no self-atari",
    "captures into atari, as in a ko",
    *(f"self-atari of {s}{also}" for also in ("", ", giving atari") for s in SIZES),
    "self-atari of a shape that does not kill",
]
_KO, _SACRIFICE, BLUNDER = 1, 2, len(_SELF_ATARIS) - 1
SELF_ATARI = FeatureGroup("self-atari", len(_SELF_ATARIS), _SELF_ATARIS.__getitem__)

_LARGEST_DEAD_EYE = 6
_region = local(np.dtype([("points", np.int64, _LARGEST_DEAD_EYE + 4)]))
new_replies = local(
    np.dtype([("count", np.int64), ("points", np.int16, MAX_POINTS), ("at", np.int8, MAX_POINTS)])
)
"""`at` gives each point's feature of REPLY, and `points` lists the `count` that have one."""


@inlined
def size_class(board: Record, stone: int) -> int:
    return min(as_int64(board.sizes[board.heads[stone]]), 3) - 1


@inlined
def clear(replies: Record) -> None:
    replies.count = 0
    for point in range(MAX_POINTS):
        replies.at[point] = 0


@inlined
def _mark(replies: Record, point: int, reply: int) -> None:
    replies.points[replies.count] = point
    replies.count += replies.at[point] == 0
    replies.at[point] = max(replies.at[point], reply)


@outlined
def find_replies(board: Record, replies: Record) -> None:
    """Replace the replies with those to the board's last move."""
    for index in range(replies.count):
        replies.at[replies.points[index]] = 0
    replies.count, last, colour = 0, board.last, board.player + 1
    if last == NO_POINT:
        return
    _attack(board, replies, last, opposite(colour))
    urgent = 0
    for step in steps(board):
        near, walls, is_touched = board.colours[last + step], 0, False
        for side in steps(board):
            beyond = board.colours[last + step + side * (near == EMPTY)]
            walls, is_touched = walls + (beyond != EMPTY), is_touched | (beyond == colour)
        is_weak = (near == colour) & (liberties(board, last + step) <= 2)
        may_be_eye = (near == EMPTY) & (walls >= 2) & (walls < 4) & ~is_touched
        urgent |= step_bit(board, step) * (is_weak | may_be_eye)
    while urgent:
        point = last + first_step(board, urgent)
        if board.colours[point] == colour:
            _defend(board, replies, head_of(board, point), colour)
        else:
            vital = _vital_point(board, point, colour)
            if vital != NO_POINT:
                _mark(replies, vital, _VITAL)
        urgent &= urgent - 1


@inlined
def _attack(board: Record, replies: Record, stone: int, hunted: int) -> None:
    count, size = liberties(board, stone), size_class(board, stone)
    if count > 2:
        return
    one, other = two_liberties(board, stone)
    gain = liberties_after(board, other, hunted)
    if count == 1:
        _mark(replies, one, _CAPTURE + 3 * (gain > 1) + size)
    else:
        _mark(replies, one, _CHASE + 3 * (gain < 4) + size)
        _mark(replies, other, _CHASE + 3 * (liberties_after(board, one, hunted) < 4) + size)


@inlined
def _defend(board: Record, replies: Record, stone: int, colour: int) -> None:
    count, size = liberties(board, stone), size_class(board, stone)
    run, take = (_EXTEND, _RESCUE) if count == 1 else (_GROW, _RELIEVE)
    for index in range(count):
        point = two_liberties(board, stone)[index]
        gain = min(max(liberties_after(board, point, colour) - count, 0), 2)
        _mark(replies, point, run + 3 * gain + size)
    for _ in range(board.sizes[stone]):
        weak = 0
        for step in steps(board):
            is_hostile = board.colours[stone + step] == opposite(colour)
            weak |= step_bit(board, step) * (is_hostile & (liberties(board, stone + step) <= count))
        while weak:
            one, other = two_liberties(board, stone + first_step(board, weak))
            _mark(replies, one, (take if one == other else _RACE) + size)
            _mark(replies, other, _RACE + size)
            weak &= weak - 1
        stone = board.next[stone]


@inlined
def _vital_point(board: Record, start: int, colour: int) -> int:
    """The point that makes one eye of a small space that only `colour`'s opponent touches."""
    points, count, done = _region().points, 1, 0
    points[0] = start
    while done < count:
        for step in steps(board):
            near = points[done] + step
            if board.colours[near] == colour:
                return NO_POINT
            if board.colours[near] == EMPTY:
                is_new = True
                for index in range(count):
                    is_new &= points[index] != near
                points[count] = near
                count += is_new
        if count > _LARGEST_DEAD_EYE:
            return NO_POINT
        done += 1
    return _centre(stride(board), points, count) if count > 2 else NO_POINT


@outlined
def _centre(down: int, points: Array, count: int) -> int:
    """The middle of a shape that yields only one eye, or NO_POINT for any other shape."""
    centre, most, links = NO_POINT, -1, 0
    for one in range(count):
        neighbours = 0
        for other in range(count):
            gap = abs(points[one] - points[other])
            neighbours += (gap == 1) | (gap == down)
        links += neighbours
        if neighbours > most:
            centre, most = points[one], neighbours
    has_square = links == 2 * count
    return centre if most + 1 + has_square >= count else NO_POINT


@outlined
def self_atari(board: Record, point: int, colour: int) -> int:
    """A move's feature of SELF_ATARI."""
    if liberties_after(board, point, colour) > 1:
        return 0
    points, count, joined, gives_atari = _region().points, 1, (0, 0, 0), False
    points[0], captures = point, False
    for step in steps(board):
        is_hostile = board.colours[point + step] == opposite(colour)
        captures |= is_hostile & is_last_liberty(board, point + step, point)
    if captures:
        return _KO
    for step in steps(board):
        stone = head_of(board, point + step)
        if board.colours[stone] == opposite(colour):
            gives_atari |= liberties(board, stone) == 2
        elif board.colours[stone] == colour and stone not in joined:
            if count + board.sizes[stone] > _LARGEST_DEAD_EYE:
                return BLUNDER
            joined = (stone, joined[0], joined[1])
            for _ in range(board.sizes[stone]):
                points[count], count, stone = stone, count + 1, board.next[stone]
    if _centre(stride(board), points, count) == NO_POINT:
        return BLUNDER
    return _SACRIFICE + 3 * gives_atari + min(count, 3) - 1

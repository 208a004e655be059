"""Counting a chain's liberties exactly, and reading ladders."""

import numpy as np

from mcts_rl.compile.bits import count_bits, lowest_index
from mcts_rl.compile.jit import Record, as_int64, inlined, local_like, outlined
from mcts_rl.games.go.board import (
    NO_POINT,
    bit_of,
    copy_stones,
    empty_bits,
    has_air,
    is_last_liberty,
    last_liberty,
    opposite,
    place,
    steps,
    words,
)

_TIES = 4  # in one line of a ladder; with more, the prey counts as free


@inlined
def liberties(board: Record, stone: int) -> int:
    count = 0
    for word in range(words(board)):
        count += count_bits(np.uint64(board.liberty_bits[board.heads[stone], word]))
    return count


@inlined
def two_liberties(board: Record, stone: int) -> tuple[int, int]:
    """The liberties of a chain that has two, or its only one twice."""
    first, last = NO_POINT, NO_POINT
    for word in range(words(board)):
        bits = board.liberty_bits[board.heads[stone], word]
        rest = bits & (bits - 1)
        first = 64 * word + lowest_index(bits) if (bits != 0) & (first == NO_POINT) else first
        last = 64 * word + lowest_index(rest if rest else bits) if bits else last
    return first, last


@outlined
def liberties_after(board: Record, point: int, colour: int) -> int:
    """The liberties of a stone on this empty point. Only adjacent captured stones add to them."""
    count = 0
    for step in steps(board):
        is_hostile = board.colours[point + step] == opposite(colour)
        count += is_hostile & is_last_liberty(board, point + step, point)
    for word in range(words(board)):
        bits = empty_bits(board, point, word)
        for step in steps(board):
            joined = board.liberty_bits[board.heads[point + step], word]
            bits |= joined * (board.colours[point + step] == colour)
        count += count_bits(np.uint64(bits & ~(bit_of(point) * (point >> 6 == word))))
    return count


@inlined
def _can_capture(board: Record, stone: int) -> bool:
    """Whether a chain touches one of the opponent's that is in atari."""
    hostile = opposite(as_int64(board.colours[stone]))
    for _ in range(board.sizes[board.heads[stone]]):
        for step in steps(board):
            if board.colours[stone + step] == hostile and last_liberty(board, stone + step):
                return True
        stone = board.next[stone]
    return False


@outlined
def is_caught(board: Record, prey: int, point: int, colour: int) -> bool:
    """Whether the chain at `prey` dies in a ladder once `colour` has played `point`.

    The hunter blocks the side on which the prey would gain more, and tries both where they tie.
    """
    trial, choices = local_like(board), 0
    while choices < 2**_TIES:
        copy_stones(trial, board)
        caught, ties = _chase(trial, prey, point, colour, choices)
        if caught:
            return True
        choices += 2 ** (_TIES - ties)
    return False


@inlined
def _chase(trial: Record, prey: int, point: int, colour: int, choices: int) -> tuple[bool, int]:
    """Read one line, breaking ties by the bits of `choices`. Also return how many it used."""
    ties = 0
    for _ in range(len(trial.colours)):
        place(trial, point, colour, True)
        hunted, colour = as_int64(trial.colours[prey]), opposite(colour)
        count = liberties(trial, prey)
        point, other = two_liberties(trial, prey)
        if colour == hunted:
            if count > 1 or _can_capture(trial, prey):
                break
        elif count != 2:
            return count == 1 and point != trial.ko, ties
        else:
            gain = 0
            for side, weight in ((hunted, 4), (colour, 1)):
                gain += weight * min(liberties_after(trial, other, side), 4)
                gain -= weight * min(liberties_after(trial, point, side), 4)
            if gain == 0:
                if ties == _TIES:
                    break
                ties += 1
                gain = choices >> (_TIES - ties) & 1
            point = other if gain > 0 else point
        if not has_air(trial, point, colour):
            return colour == hunted, ties
    return False, ties

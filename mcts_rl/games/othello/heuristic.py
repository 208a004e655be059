"""A heuristic for Othello: mobility, corners, and discs that give a corner away."""

import numpy as np

from mcts_rl.compile.bits import ONE, Bits, count_bits
from mcts_rl.compile.jit import Array, Record, inlined, kernel
from mcts_rl.games.othello.rules import BIT_OF, moves_of

_MOVE, _CORNER, _DIAGONAL, _BESIDE, _HALF_SURE = 2, 16, 7, 2, 24


@inlined
def _corners(size: int) -> Bits:
    top = ONE | (ONE << (size - 1))
    return top | (top << 8 * (size - 1))


@inlined
def _risky(board: Record) -> tuple[Bits, Bits]:
    """The cells diagonally next to an empty corner, and those beside one."""
    empty = _corners(board.size) & ~(board.own | board.other)
    left = np.uint64(0x0101010101010101)
    across = ((empty & left) << 1) | ((empty & ~left) >> 1)
    return ((across << 8) | (across >> 8)) & board.area, across | (empty << 8) | (empty >> 8)


@inlined
def _lead(board: Record, cells: Bits) -> int:
    return count_bits(board.own & cells) - count_bits(board.other & cells)


@kernel
def heuristic(board: Record) -> float:
    diagonal, beside = _risky(board)
    mobility = count_bits(board.moves) - count_bits(moves_of(board.other, board.own, board.area))
    lead = _MOVE * mobility + _CORNER * _lead(board, _corners(board.size))
    lead -= _DIAGONAL * _lead(board, diagonal) + _BESIDE * _lead(board, beside)
    return lead / (abs(lead) + _HALF_SURE)


@kernel
def promise(board: Record, actions: Array, count: int, weights: Array) -> None:
    """Corners first, and the cells next to an empty one last."""
    diagonal, beside = _risky(board)
    for index in range(count):
        move = ONE << BIT_OF[board.size, actions[index] & 63]
        weight = 0.25 if move & diagonal else 0.5 if move & beside else 1.0
        weights[index] = 4.0 if move & _corners(board.size) else weight

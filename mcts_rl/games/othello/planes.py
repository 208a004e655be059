"""What a convolutional network is shown of an Othello board.

Mobility depends on whole lines, two moves deep, which a few layers of 3x3 cannot work out. So each
legal move is marked with the moves that it leaves to both players.
"""

import numpy as np

from mcts_rl.compile.bits import ONE, count_bits
from mcts_rl.compile.jit import Array, Record, as_int64, kernel, local
from mcts_rl.games.game import OTHER, OWN
from mcts_rl.games.othello.features import GEOMETRY, with_neighbours
from mcts_rl.games.othello.rules import BIT_OF, flips_of, moves_of

FIELDS = ("player", "own", "other")

_SECOND_PLAYER, _OPPONENTS_MOVE, _ODD_QUARTER, _OFFERS_CORNER, _FLIPS_FRONTIER = (
    1 << bit for bit in range(4, 9)
)
# A plane for each margin marks the moves that are within it of the best move.
_FEW_REPLIES, _REPLY_MARGINS = 1 << 9, (0, 1, 2, 4)
_MANY_MOVES, _MOVE_MARGINS = 1 << 13, (0, 1, 3)

_new_counts = local(np.dtype([("replies", np.int64, 64), ("moves", np.int64, 64)]))


@kernel
def planes(board: Record, cells: Array) -> int:
    own, other, area = board.own, board.other, board.area
    empty, threats = area & ~(own | other), moves_of(other, own, area)
    counts, fewest_replies, most_moves = _new_counts(), 64, 0
    for cell in range(board.size**2):
        bit = BIT_OF[board.size, cell]
        move, geometry = ONE << bit, GEOMETRY[board.size // 2 - 2, bit]
        bits = OWN * (own & move != 0) | OTHER * (other & move != 0)
        bits |= _SECOND_PLAYER * as_int64(board.player) | _OPPONENTS_MOVE * (threats & move != 0)
        bits |= _ODD_QUARTER * (count_bits(empty & geometry[1]) & 1)
        if board.moves & move:
            flips = flips_of(move, own, other)
            mine, theirs = own | flips | move, other ^ flips
            replies = moves_of(theirs, mine, area)
            bits |= _OFFERS_CORNER * (replies & geometry[2] != 0)
            bits |= _FLIPS_FRONTIER * (flips & with_neighbours(empty ^ move) != 0)
            counts.replies[cell] = count_bits(replies)
            counts.moves[cell] = count_bits(moves_of(mine, theirs, area))
            fewest_replies = min(fewest_replies, counts.replies[cell])
            most_moves = max(most_moves, counts.moves[cell])
        cells[cell] = bits
    for cell in range(board.size**2):
        if board.moves & ONE << BIT_OF[board.size, cell]:
            for plane, margin in enumerate(_REPLY_MARGINS):
                is_near = counts.replies[cell] <= fewest_replies + margin
                cells[cell] |= is_near * _FEW_REPLIES << plane
            for plane, margin in enumerate(_MOVE_MARGINS):
                is_near = counts.moves[cell] >= most_moves - margin
                cells[cell] |= is_near * _MANY_MOVES << plane
    return 0

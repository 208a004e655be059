"""What a move in Kalah gains, what it leaves to either player, and when it is played."""

from mcts_rl.compile.bits import Bits
from mcts_rl.compile.jit import Array, Record, as_int64, inlined, kernel
from mcts_rl.games.game import product_group
from mcts_rl.games.mancala.rules import MOST_PITS, sow, stones_in, total


def _up_to(most: int) -> list[str]:
    return [*map(str, range(most)), f"{most} or more"]


_TURN = ("ends the turn", "moves again")
_STAGE = ("under 8", "8 to 15", "16 to 23", "24 to 31", "32 or more")
GROUPS = (
    product_group("pit", "pit {} from the store, stones: {}", range(1, MOST_PITS + 1), _up_to(18)),
    product_group("gain", "{}, gains {}, stones in play: {}", _TURN, _up_to(11), _STAGE),
    product_group("captures", "{}, can then capture {}, or lose {}", _TURN, _up_to(11), _up_to(11)),
    product_group(
        "extra turns", "{}, leaves extra turns: {}, and to the opponent {}", _TURN, *[_up_to(3)] * 2
    ),
    product_group("giving", "gives the opponent {}, stones in play: {}", _up_to(7), _STAGE),
    product_group("ending", "{}, keeps {}, leaves the opponent {}", _TURN, _up_to(9), _up_to(9)),
)


@inlined
def _chances(own: Bits, other: Bits, pits: int) -> tuple[int, int]:
    """The largest capture open to `own`, and the number of its extra turns."""
    largest, turns = 0, 0
    for pit in range(pits):
        if stones_in(own, pit):
            _, _, _, captured, again = sow(own, other, pits, pit)
            largest, turns = max(largest, captured), turns + again
    return min(largest, 11), min(turns, 3)


@kernel
def features(board: Record, tables: Record, actions: Array, count: int, teams: Array) -> None:
    pits, stage = as_int64(board.pits), min(total(board.own + board.other) // 8, 4)
    for index in range(count):
        pit, team = as_int64(actions[index]), teams[index]
        own, other, stored, captured, again = sow(board.own, board.other, pits, pit)
        (capture, turns), (loss, replies) = _chances(own, other, pits), _chances(other, own, pits)
        given = max(total(other) - total(board.other), 0)
        team[0] = (pits - 1 - pit) * 19 + min(stones_in(board.own, pit), 18)
        team[1] = (again * 12 + min(stored + captured, 11)) * 5 + stage
        team[2] = (again * 12 + capture) * 12 + loss
        team[3] = (again * 4 + turns) * 4 + replies
        team[4] = min(given, 7) * 5 + stage
        team[5] = (again * 10 + min(total(own), 9)) * 10 + min(total(other), 9)

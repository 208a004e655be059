"""Positions in which a move allows a forced loss (Ramanujan, Sabharwal and Selman 2010)."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from mcts_rl.arena.statistics import wilson
from mcts_rl.drivers.minimax import AlphaBeta
from mcts_rl.errors import whole_number
from mcts_rl.games.game import Game
from mcts_rl.games.position import Position
from mcts_rl.progress import track
from mcts_rl.records.record import GameRecord
from mcts_rl.search.alpha_beta import MOST_PLIES


@dataclass(frozen=True)
class _Trap:
    board: str | None  # from which the game started, unless that was the opening
    moves: str  # that lead to the position
    losing: tuple[str, ...]


@dataclass(frozen=True)
class _Share:
    move: int  # from 1
    positions: int  # one for each game that lasted so long
    share: float  # of those that have a trap
    interval: tuple[float, float]  # 95%


@dataclass(frozen=True)
class Traps:
    plies: int
    games: int
    by_move: tuple[_Share, ...]
    traps: tuple[_Trap, ...]


def checked_plies(plies: int, name: str = "plies") -> int:
    return whole_number(name, plies, 1, MOST_PLIES - 1)


def find_traps(game: Game, records: Sequence[GameRecord], plies: int) -> Traps:
    search = AlphaBeta(game)
    traps = []
    seen, trapped = Counter[int](), Counter[int]()
    for record in track(records, "Looking for traps in game", len(records)):
        position = Position(game, record.board)
        for move, action in enumerate(record.moves, 1):
            if position.over:
                break
            seen[move] += 1
            if losing := search.traps(position, plies):
                trapped[move] += 1
                moves = " ".join(map(game.move_name, position.moves))
                traps.append(_Trap(record.board, moves, tuple(map(game.move_name, losing))))
            position.play(action)
    shares = [(move, count, trapped[move] / count) for move, count in seen.items()]
    by_move = (_Share(move, count, share, wilson(share, count)) for move, count, share in shares)
    return Traps(plies, len(records), tuple(by_move), tuple(traps))

"""Counting a game of Go as people do, with the dead stones taken off.

Heavy rollouts play the position out. A chain is dead if its points mostly end up the opponent's.
"""

import functools
from typing import NamedTuple

import numpy as np

from mcts_rl.compile.jit import Array, Record, kernel, new_record
from mcts_rl.games.go import Go
from mcts_rl.games.go.board import BLACK, EDGE, EMPTY, WHITE, find_owners
from mcts_rl.games.position import Position
from mcts_rl.priors.patterns import Weights, resolve, weights_of
from mcts_rl.rng import RNG

_ROLLOUTS, _QUICK_ROLLOUTS = 400, 16
_find_owners = kernel(find_owners)


class _Count(NamedTuple):
    margin: float  # Black's area less White's and the komi
    dead: Array  # the stones' actions
    in_seki: Array
    certainty: float  # the share of rollouts that agree on the winner

    @property
    def result(self) -> float:
        """1 if Black wins, -1 if White does, and 0 for a draw."""
        return float(np.sign(self.margin))

    @property
    def score(self) -> str:
        """As GTP and SGF write it."""
        return f"{'B' if self.margin > 0 else 'W'}+{abs(self.margin):g}" if self.margin else "0"


def count_area(position: Position) -> _Count:
    game = position.game
    assert isinstance(game, Go)
    owners, margins = _play_out(game, position, _ROLLOUTS)
    colours, heads = (position.board[name][game.points] for name in ("colours", "heads"))
    komi = float(position.board["komi"])

    is_blacks = np.bincount(heads, _mean_ownership(game, owners))[heads] > 0
    is_dead = (colours != EMPTY) & ((colours == BLACK) != is_blacks)
    black, white = (np.flatnonzero((colours == colour) & ~is_dead) for colour in (BLACK, WHITE))
    cleared = Position(game, game.board_text(black, white, player=0))
    margin = _find_owners(cleared.board, owners[0].copy()) - komi

    shared = np.flatnonzero((owners == EDGE).mean(axis=0) > 0.5)  # nobody dares to fill these
    down = int(game.points[game.size] - game.points[0])
    beside = position.board["heads"][shared[:, None] + [-down, -1, 1, down]]
    in_seki = (colours != EMPTY) & ~is_dead & np.isin(heads, beside)
    certainty = float(np.mean(np.sign(margins - komi) == np.sign(margin)))
    return _Count(margin, np.flatnonzero(is_dead), np.flatnonzero(in_seki), certainty)


def ownership(position: Position) -> Array:
    """A quick guess at who ends up with each cell, from 1 for Black to -1 for White."""
    game = position.game
    assert isinstance(game, Go)
    return _mean_ownership(game, _play_out(game, position, _QUICK_ROLLOUTS)[0])


def _mean_ownership(game: Go, owners: Array) -> Array:
    owners = owners[:, game.points]
    return (owners == BLACK).mean(axis=0) - (owners == WHITE).mean(axis=0)


@functools.lru_cache(2)
def _rollout_weights(game: Go) -> Weights:
    return weights_of(resolve("default", game), game.rollout_groups)


def _play_out(game: Go, position: Position, count: int) -> tuple[Array, Array]:
    """The owners and Black's lead in `count` rollouts, which the players take turns to start."""
    fresh = Position(game)
    rng = new_record(RNG)
    results = []
    fresh.memory[:] = position.memory
    board = fresh.board
    board["over"] = board["passes"] = board["moves"] = board["last"] = board["ko"] = 0
    for number in range(count):
        board["player"] = number % 2
        results.append(roll_out(fresh, rng))
    owners, leads = zip(*results, strict=True)
    return np.array(owners), np.array(leads)


def roll_out(position: Position, rng: Record) -> tuple[Array, float]:
    """The owner of every point after one heavy rollout, and Black's lead before the komi."""
    game = position.game
    board = position.memory.copy().view(position.game.board)[0]
    assert isinstance(game, Go)
    moves = np.empty(game.max_moves, np.int32)
    owners = np.empty(len(board["colours"]), np.int8)
    Go.heavy_rollout(board, game.tables, *_rollout_weights(game), rng, moves)
    return owners, _find_owners(board, owners)

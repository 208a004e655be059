"""Fitting a board game's pattern prior to its games."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from mcts_rl.errors import FileError
from mcts_rl.games import rings
from mcts_rl.games.game import FeatureGroup, Game
from mcts_rl.games.shaped import ShapedGame
from mcts_rl.priors.bradley_terry import Contests, GroupFit, fit
from mcts_rl.priors.patterns import PatternPrior, from_fit, weights_of, with_shapes_of
from mcts_rl.records.record import GameRecord
from mcts_rl.train.data import Batch, batches, count_positions

_MOST_TEAMS = 150_000_000  # about 4 GB. Past that, the moves that were not played are sampled


def fit_groups(
    groups: Sequence[FeatureGroup], examples: Iterable[Batch], earlier: PatternPrior | None = None
) -> list[GroupFit]:
    sizes = [group.size for group in groups]
    if not (stored := [Contests(*batch, sizes) for batch in examples]):
        raise FileError("nobody had a choice of move in these games; give longer ones")
    strengths, offsets = weights_of(earlier, groups)
    return fit(stored, sizes, earlier=np.split(strengths, offsets[1:]) if earlier else ())


def fit_games(
    game: Game, games: Sequence[GameRecord], notes: dict[str, Any], earlier: PatternPrior | None
) -> PatternPrior:
    positions, sets = count_positions(game, games), {}
    if isinstance(game, ShapedGame):
        game = _harvest(with_shapes_of(earlier, game), games)
        sets["rollout_features"] = game.rollout_groups
    share, fits = min(1.0, _MOST_TEAMS / max(1, positions * game.branching)), []
    for lister, groups in ({"features": game.feature_groups} | sets).items():
        fits += fit_groups(groups, batches(game, games, lister, len(groups), share), earlier)
    for group in fits:
        group.seen[:] = group.wins + np.round((group.seen - group.wins) / share)
    return from_fit(game, fits, notes | {"games": len(games), "positions": positions}, earlier)


def _harvest(game: ShapedGame, games: Sequence[GameRecord]) -> ShapedGame:
    width = len(game.rings.cells)
    played = [batch.teams.copy() for batch in batches(game, games, "surroundings", width, 0.0)]
    return game.with_shapes(rings.harvest(np.concatenate(played), game.shapes)) if played else game

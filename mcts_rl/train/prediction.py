"""How well a prior predicts the moves of recorded games."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from mcts_rl.envs.registry import EnvLike, opened
from mcts_rl.errors import EnvError, FileError
from mcts_rl.files import PathLike
from mcts_rl.models.observations import policy_for
from mcts_rl.models.patterns import PatternPrior, resolve, weights_of, with_shapes_of
from mcts_rl.simulators.game_wrappers import is_game, position_of
from mcts_rl.simulators.mission_world import is_mission
from mcts_rl.train.choices import contests, listed_actions, read_choices
from mcts_rl.train.data import RecordsLike, as_records, batches, count_positions


@dataclass(frozen=True)
class Prediction:
    games: int
    skipped: int
    positions: int  # every move that a player made, passes aside
    forced: int  # those of them that had no alternative
    top1: float  # the share at which the prior's favourite was played; tied favourites share it
    log_likelihood: float  # the mean natural logarithm of the played move's probability
    problems: tuple[str, ...] = field(repr=False)  # why each game was skipped


def predict(
    env: EnvLike,
    *,
    prior: PathLike | PatternPrior,
    records: RecordsLike,
    options: Mapping[str, Any] | None = None,
) -> Prediction:
    """Score `prior` on `records`: paths, or what `read_records` or `self_play` returned."""
    with opened(env, options) as made:
        if is_mission(made):
            raise EnvError("missions have no records to predict; compare priors with evaluate")
        if is_game(made):
            loaded = resolve(prior, position_of(made).game)
            game = with_shapes_of(loaded, position_of(made).game)
            weights, data = weights_of(loaded, game.feature_groups), as_records(game, records)
            games, problems, positions = len(data), data.skipped, count_positions(game, data)
            examples = batches(game, data.games, "features", len(game.feature_groups))
        else:
            policy = policy_for(prior, made, listed_actions(made).count)
            weights, choices = policy.weights, read_choices(made, records)
            policy.check_size(choices.observations.shape[1])
            games, problems, positions = choices.episodes, (), len(choices.chosen)
            examples = contests(policy.features, choices)
    if not positions:
        raise FileError(
            "the records hold no move that a player chose; give games that players played"
        )
    forced, hits, likelihood = positions, 0.0, 0.0
    for teams, counts, winners in examples:
        strengths = weights.strengths[teams + weights.offsets].prod(axis=1, dtype=np.float64)
        starts = np.cumsum(counts) - counts
        is_best = strengths == np.repeat(np.maximum.reduceat(strengths, starts), counts)
        hits += float((is_best[winners] / np.add.reduceat(is_best, starts, dtype=int)).sum())
        likelihood += float(np.log(strengths[winners] / np.add.reduceat(strengths, starts)).sum())
        forced -= len(counts)
    top1, mean = (hits + forced) / positions, likelihood / positions
    return Prediction(games, len(problems), positions, forced, top1, mean, problems)

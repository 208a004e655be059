"""How well a prior predicts the moves of recorded games."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from mcts_rl.envs.registry import EnvLike, opened
from mcts_rl.errors import EnvError, FileError, PriorError
from mcts_rl.files import PathLike
from mcts_rl.games.game import Game
from mcts_rl.printing import Printable, Report, counted
from mcts_rl.priors.bradley_terry import Batch
from mcts_rl.priors.loading import Prior, prior_for_env, prior_for_game
from mcts_rl.priors.networks import Network
from mcts_rl.priors.patterns import Weights, weights_of, with_shapes_of
from mcts_rl.priors.reading import Hooks
from mcts_rl.priors.value_network import ValueNetwork
from mcts_rl.records.formats import as_records
from mcts_rl.train.choices import read_choices
from mcts_rl.train.data import RecordsLike, batches, count_positions
from mcts_rl.train.neural.boards import of_games
from mcts_rl.train.neural.imitation import score, score_choices
from mcts_rl.train.subject import Subject
from mcts_rl.worlds.facts import facts_of
from mcts_rl.worlds.registry import own_training, rules_of


@dataclass(frozen=True)
class Prediction(Printable):
    games: int
    skipped: int
    positions: int  # every move that a player made, passes aside
    forced: int  # those of them that had no alternative
    top1: float  # the share at which the prior's favourite was played; tied favourites share it
    log_likelihood: float  # the mean natural logarithm of the played move's probability
    problems: tuple[str, ...] = field(repr=False)  # why each game was skipped

    def _report(self) -> Report:
        lines = [
            f"{counted(self.games, 'game')} ({self.skipped:,} skipped), "
            f"{counted(self.positions, 'position')} ({self.forced:,} with one legal move)",
            f"Top-1: {self.top1:.2%}",
            f"Log-likelihood: {self.log_likelihood:.4f} a move",
        ]
        return Report([], lines)


def predict(
    env: EnvLike,
    *,
    prior: PathLike | Prior,
    records: RecordsLike,
    options: Mapping[str, Any] | None = None,
) -> Prediction:
    """Measure how often a prior predicts the moves in some records.

    Args:
        env, options: a name, an id or an environment, and the arguments to make it with.
        prior: a prior file's path, or a loaded prior.
        records: paths, or what `read_records` or `self_play` returned.

    Raises:
        Error: if the prior or the records cannot be read, or do not suit `env`.
    """
    with opened(env, options) as made:
        if own_training(made):
            raise EnvError("missions have no records to predict; compare priors with evaluate")
        if game := rules_of(made):
            return _predict_games(game, prior, records)
        guide = prior_for_env(prior, facts_of(made))
        own = Hooks(guide.function if guide.hook == "features" else None)  # type: ignore[arg-type]
        subject = Subject(made, env, options, played=False, hooks=own, shrinks=False)
    guide.check_size(subject.reading.raw_size)
    subject.facts = subject.facts._replace(hooks=own)
    subject.reading = guide.reading or subject.reading
    choices = read_choices(subject, records)
    scores = score_choices(guide, subject, choices)
    return Prediction(len(choices.lengths), 0, len(choices.legal), *scores[1:4], ())


def _predict_games(game: Game, given: PathLike | Prior, records: RecordsLike) -> Prediction:
    prior = prior_for_game(given, game)
    data = as_records(game, records)
    if isinstance(prior, ValueNetwork):
        raise PriorError("a value network does not learn players' moves; compare it with evaluate")
    if not (positions := count_positions(game, data)):
        raise FileError(
            "the records hold no move that a player chose; give games that players played"
        )
    if isinstance(prior, Network):
        scores = score(prior, of_games(prior.architecture, game, data.games), game.pass_action)[1:4]
    else:
        game = with_shapes_of(prior, game)
        examples = batches(game, data.games, "features", len(game.feature_groups))
        scores = _score_patterns(weights_of(prior, game.feature_groups), examples, positions)
    return Prediction(len(data), len(data.skipped), positions, *scores, data.skipped)


def _score_patterns(
    weights: Weights, examples: Iterable[Batch], positions: int
) -> tuple[int, float, float]:
    forced = positions
    hits = 0.0
    likelihood = 0.0
    for teams, counts, winners, _ in examples:
        strengths = weights.strengths[teams + weights.offsets].prod(axis=1, dtype=np.float64)
        starts = np.cumsum(counts) - counts
        is_best = strengths == np.repeat(np.maximum.reduceat(strengths, starts), counts)
        hits += float((is_best[winners] / np.add.reduceat(is_best, starts, dtype=int)).sum())
        likelihood += float(np.log(strengths[winners] / np.add.reduceat(strengths, starts)).sum())
        forced -= len(counts)
    return forced, (hits + forced) / positions, likelihood / positions

"""Where a pattern prior's examples come from, in a board game and in any other environment."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

from mcts_rl.arena.board_games import BoardRunner
from mcts_rl.arena.players import Player
from mcts_rl.arena.self_play import play_itself
from mcts_rl.errors import EnvError, in_callers_terms
from mcts_rl.games import rings
from mcts_rl.games.game import Game
from mcts_rl.games.shaped import ShapedGame
from mcts_rl.parallel.jobs import Jobs
from mcts_rl.priors.patterns import PatternPrior, fit_groups, from_fit, with_shapes_of
from mcts_rl.records.formats import as_records
from mcts_rl.records.record import GameRecord
from mcts_rl.rng import draw_seed
from mcts_rl.train.choices import Choices, joined
from mcts_rl.train.data import RecordsLike, batches, count_positions
from mcts_rl.train.pattern_fit import InputCheck, fit_choices
from mcts_rl.train.subject import Subject

_NEW_BINS = (1, 4, 12, 36)  # the rounds in which the bins are chosen again
_KEPT_ROUNDS = 16
_MOST_FEATURES = 2e7  # in the examples of one fit
_MOST_TEAMS = 150_000_000  # about 4 GB. Past that, the moves that were not played are sampled


class GameTrainer:
    """Every game so far counts in the fit."""

    problems: tuple[str, ...] = ()

    def __init__(self, game: Game, earlier: PatternPrior | None) -> None:
        if not game.feature_groups:
            raise EnvError(
                f"{game.name} has no features; give it `features` and `feature_groups`, or train "
                f"with {in_callers_terms('train_network', '--model network')}"
            )
        self._game = game
        self._earlier = earlier
        self._games: tuple[GameRecord, ...] = ()

    def defaults(self, games: int) -> tuple[int, int]:
        """The generations and simulations of self-play."""
        return min(4, games), max(200, 12 * self._game.branching)

    def read(self, records: RecordsLike) -> None:
        data = as_records(self._game, records)
        self._games = data.games
        self.problems = data.skipped

    def play(
        self,
        prior: PatternPrior | None,
        games: int,
        simulations: int,
        generator: np.random.Generator,
        jobs: Jobs,
        label: str,
    ) -> None:
        player = Player("auto:settle=true", {"simulations": simulations, "prior": prior or "none"})
        # Once a long game is decided, search finds all moves alike, and they would teach noise.
        runner = BoardRunner(self._game, [player], resigns=isinstance(self._game, ShapedGame))
        self._games += play_itself(runner, games, draw_seed(generator), jobs, label)

    def fit(self, notes: dict[str, Any]) -> PatternPrior:
        prior = _fit_games(self._game, self._games, notes, self._earlier)
        if all(np.allclose(group.strengths, 1, atol=1e-4) for group in prior.groups.values()):
            warnings.warn(
                f"the features of {self._game.name} told no move from another in these games, so "
                "the prior is uniform; make `features` write different numbers for different "
                "actions, or train on more games",
                stacklevel=1,
            )
        return prior


class PatternStudent:
    """Fits a pattern prior in each round of self-play, beyond the board games."""

    prefers_values = False

    def __init__(self, subject: Subject) -> None:
        self._subject = subject
        self._rounds = 0
        self._kept = list[Choices]()
        self._prior: PatternPrior | None = None
        self.inputs = InputCheck(subject)

    def prior(self) -> PatternPrior | None:
        return self._prior

    def learn(self, fresh: Choices, is_noisy: bool, done: float) -> None:
        self._rounds += 1
        self.inputs.add(fresh)
        if is_noisy:  # early on the bins are drawn again, as better play meets other states
            keeps_bins = self._rounds not in _NEW_BINS or done > 0.5
            self._prior = fit_choices(
                self._subject, fresh, self._prior if keeps_bins else None, True
            )
            return
        self._kept = [*self._kept[-_KEPT_ROUNDS:], fresh]
        choices = joined(self._kept)
        groups = len(self._prior.groups) if self._prior else 100
        most = int(_MOST_FEATURES / groups / choices.legal.sum(axis=1).mean())
        self._prior = fit_choices(
            self._subject, choices.take(slice(-max(most, len(fresh.legal)), None))
        )


def _fit_games(
    game: Game, games: Sequence[GameRecord], notes: dict[str, Any], earlier: PatternPrior | None
) -> PatternPrior:
    positions = count_positions(game, games)
    sets = {}
    if isinstance(game, ShapedGame):
        game = _harvest(with_shapes_of(earlier, game), games)
        sets["rollout_features"] = game.rollout_groups
    share = min(1.0, _MOST_TEAMS / max(1, positions * game.branching))
    fits = []
    for lister, groups in ({"features": game.feature_groups} | sets).items():
        fits += fit_groups(groups, batches(game, games, lister, len(groups), share), earlier)
    for group in fits:
        group.seen[:] = group.wins + np.round((group.seen - group.wins) / share)
    return from_fit(game, fits, notes | {"games": len(games), "positions": positions}, earlier)


def _harvest(game: ShapedGame, games: Sequence[GameRecord]) -> ShapedGame:
    width = len(game.rings.cells)
    played = [batch.teams.copy() for batch in batches(game, games, "surroundings", width, 0.0)]
    return game.with_shapes(rings.harvest(np.concatenate(played), game.shapes)) if played else game

"""Where a pattern prior's examples come from, in a board game and in any other environment."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from mcts_rl.arena.board_games import BoardRunner
from mcts_rl.arena.checking import check
from mcts_rl.arena.players import Player
from mcts_rl.arena.self_play import play_itself
from mcts_rl.envs.registry import EnvLike, maker
from mcts_rl.errors import EnvError
from mcts_rl.games import rings
from mcts_rl.games.game import Game
from mcts_rl.games.shaped import ShapedGame
from mcts_rl.parallel.jobs import Jobs, run_all
from mcts_rl.priors.observations import env_name, features_for
from mcts_rl.priors.patterns import PatternPrior, fit_groups, from_fit, with_shapes_of
from mcts_rl.progress import track
from mcts_rl.records.record import GameRecord
from mcts_rl.rng import draw_seed
from mcts_rl.train.choices import Choices, contests, joined, listed_actions, read_choices
from mcts_rl.train.data import RecordsLike, as_records, batches, count_positions
from mcts_rl.train.solo_self_play import SoloSelfPlay
from mcts_rl.worlds.registry import known_players


class GameTrainer:
    """Every game so far counts in the fit."""

    problems: tuple[str, ...] = ()

    def __init__(self, game: Game, earlier: PatternPrior | None) -> None:
        if not game.feature_groups:
            raise EnvError(f"{game.name} has no features; give it `features` and `feature_groups`")
        self._game, self._earlier = game, earlier
        self._games: tuple[GameRecord, ...] = ()

    def defaults(self, games: int, generator: np.random.Generator) -> tuple[int, int]:
        """The generations and simulations of self-play."""
        return min(4, games), max(200, 12 * self._game.branching)

    def read(self, records: RecordsLike) -> None:
        data = as_records(self._game, records)
        self._games, self.problems = data.games, data.skipped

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
        return fit_games(self._game, self._games, notes, self._earlier)


class EpisodeTrainer:
    """Episodes drawn from a prior are only a little better than it, so only the latest count."""

    problems: tuple[str, ...] = ()

    def __init__(self, made: Any, env: EnvLike, options: Mapping[str, Any] | None) -> None:
        self._env, self._make_env = made, maker(env, options)
        self._action_count, self._plans = listed_actions(made).count, False
        self._kept: list[Choices] = []
        self._counts = {"games": 0, "positions": 0}

    def defaults(self, games: int, generator: np.random.Generator) -> tuple[int, int]:
        if known_players(self._env)[0] > 1:
            self._plans = True
            return min(4, games), 400
        self._plans = check(self._env, seed=draw_seed(generator)).repeats
        return (1, 1000) if self._plans else (min(20, -(-games // 5)), 16)

    def read(self, records: RecordsLike) -> None:
        self._keep([read_choices(self._env, records)])

    def play(
        self,
        prior: PatternPrior | None,
        games: int,
        simulations: int,
        generator: np.random.Generator,
        jobs: Jobs,
        label: str,
    ) -> None:
        self_play = SoloSelfPlay(self._make_env, prior, simulations, self._plans)
        seeds = generator.integers(2**31, size=games).tolist()
        self._keep(list(track(run_all(self_play, seeds, jobs), label, games)))

    def _keep(self, played: list[Choices]) -> None:
        latest = joined(played)
        self._kept = [*self._kept, latest] if self._plans else [*self._kept[-1:], latest]
        self._counts["games"] += len(latest.lengths)
        self._counts["positions"] += len(latest.chosen)

    def fit(self, notes: dict[str, Any]) -> PatternPrior:
        choices = joined(self._kept)
        features = features_for(env_name(self._env), choices.observations, self._action_count)
        fits = fit_groups(features.feature_groups, contests(features, choices))
        prior = from_fit(features, fits, notes | self._counts)
        return dataclasses.replace(prior, observations=features.details)


_MOST_TEAMS = 150_000_000  # about 4 GB. Past that, the moves that were not played are sampled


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

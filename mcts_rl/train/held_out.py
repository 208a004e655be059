"""Trying a new prior on seeds that training never plays: against the best so far, and no prior."""

import dataclasses
import warnings
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from mcts_rl.arena.episodes import EpisodeRunner
from mcts_rl.arena.players import Player
from mcts_rl.arena.statistics import mean_interval
from mcts_rl.parallel.jobs import Jobs, run_all
from mcts_rl.priors.gain import Gain
from mcts_rl.progress import track
from mcts_rl.train.subject import Subject

TRAINING_SEEDS = 2**30, 2**31 - 2**10  # the held-out ones lie above these, and users' usually below
_CHOOSING, _MEASURING = TRAINING_SEEDS[1], TRAINING_SEEDS[1] + 2**9
_FEWEST, _USUAL, _MOST = 8, 20, 100  # seeds
_SHORTEST, _LONGEST = 3e-4, 0.02  # seconds a move
_FEWEST_STEPS = 100  # that a move's time must allow
_MATCH_AGENT = "gumbel:simulations=16,noise=0.5"


class _Returns:
    """At each call, the mean return of a player who takes each seat in turn among the `others`."""

    def __init__(
        self, make_env: Callable[[], Any], players: list[Player], seats: int, most_steps: int
    ) -> None:
        self._runner = EpisodeRunner(make_env, players)
        self._seats = seats
        self._most_steps = most_steps
        self._is_alone = players[0] is players[1]

    def __call__(self, seed: int) -> float:
        seats = range(self._seats)
        play = self._runner.play
        with warnings.catch_warnings(action="ignore"):  # self-play has given any that matter
            if self._is_alone:
                return float(np.mean(play(seed, [0] * len(seats), "", self._most_steps).returns))
            games = (
                play(seed, [int(x != own) for x in seats], "", self._most_steps) for own in seats
            )
            return float(np.mean([game.returns[own] for own, game in enumerate(games)]))


class HeldOutTrials:
    """The seeds that choose among priors are not those that measure the chosen one's gain."""

    def __init__(self, subject: Subject, jobs: Jobs, step_seconds: float) -> None:
        self._subject = subject
        self._jobs = jobs
        self._step_seconds = step_seconds
        self._without: Any = None  # the returns with no prior

    def _returns(
        self, player: Player, others: Player, seeds: Sequence[int], most_steps: int
    ) -> Any:
        work = _Returns(self._subject.make_env, [player, others], self._subject.players, most_steps)
        return np.array(list(track(run_all(work, seeds, self._jobs), "Held-out seed", len(seeds))))

    def is_no_worse(self, prior: Any, best: Any, count: int, most_steps: int) -> bool:
        """Whether `prior` is within a standard error of `best`, or better.

        The comparison takes no account of time, so a seeded run repeats.
        """
        seeds = range(_CHOOSING, _CHOOSING + min(max(count, _FEWEST), _MOST))
        agent = _MATCH_AGENT if self._subject.players > 1 else "prior"
        new, old = (Player(agent, {"prior": own}) for own in (prior, best))
        with_new = self._returns(new, old, seeds, most_steps)
        gains = with_new - self._returns(old, old, seeds, most_steps)
        return bool(gains.mean() >= -gains.std() / len(gains) ** 0.5)

    def with_gain(self, prior: Any, seconds: float, length: float, most_steps: int) -> Any:
        """The prior, with its measured gain in `training`.

        The first call fixes the budget: `seconds` in all, for episodes of `length` steps.
        """
        if self._without is None:
            moves = length * self._subject.players
            step = self._step_seconds
            each = max(seconds / (moves * _USUAL), _SHORTEST, _FEWEST_STEPS * step)
            each = min(each, max(_LONGEST, 10 * step))
            self._seconds = float(f"{each:.2g}")
            self._most_steps = most_steps
            count = int(min(max(seconds / (moves * each), _FEWEST), _MOST))
            self._seeds = range(_MEASURING, _MEASURING + count)
            self._plain = Player("auto", {"seconds": self._seconds})
            self._without = self._returns(self._plain, self._plain, self._seeds, most_steps)
        guided = Player("auto", {"seconds": self._seconds, "prior": prior})
        gains = self._returns(guided, self._plain, self._seeds, self._most_steps) - self._without
        gain = Gain(float(gains.mean()), mean_interval(gains.tolist()), len(gains), self._seconds)
        return dataclasses.replace(
            prior, training=prior.training | {"gain": dataclasses.asdict(gain)}
        )

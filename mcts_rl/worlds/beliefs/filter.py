"""A particle filter over one player's history (Silver and Veness 2010).

Each particle is a state that came from the world's own `reset` and `step`. It survives a step if it
shows what the player was really shown.
"""

import math
import time
import warnings
from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np

from mcts_rl.compile.jit import Array
from mcts_rl.errors import EnvError, SettingError, real_number
from mcts_rl.search.protocols import NoBelief

_FEWEST = 8  # particles that must explain a step
_USUAL_PASSES, _NOISY_PASSES, _MOST_PASSES = 3, 3, 30  # through the particles, in one step
_REFILL_PASSES, _NEAR, _DISTINCT = 150, 0.1, 8  # in all; a share of the candidates; numbers
_BATCH, _SHARE = 0.1, 0.4  # of the particles between looks at the clock; of a budget of time
REMEDY = (
    "give more particles or seconds, or define `likelihood`. Plan at every turn of the mover, give "
    "last_action if it was not the plan's, and reset the planner with the environment"
)


class Sight(NamedTuple):
    """One turn of the player."""

    action: Any  # that they last played, as a simulator takes it; None at the start
    reward: float | None  # since then
    mover: int
    observation: Any
    legal: Sequence[int]


class Candidates(NamedTuple):
    """Those that reached the player's turn, with the right legal actions."""

    states: Array
    gaps: Array  # float64 [N, D]: their observation's numbers and reward, less the real ones
    likelihoods: Array | None  # if the user gives them; `gaps` then holds only the reward's


class Model(Protocol):
    def candidates(self, states: Array | int, sight: Sight) -> Candidates:
        """After the sight's action in each of these states, or after so many resets."""


def resampled(weights: Array, count: int, fraction: float) -> Array:
    """Systematic resampling: indices, each as often as its weight earns, give or take one."""
    totals = np.cumsum(weights)
    return np.searchsorted(totals, (np.arange(count) + fraction) / count * totals[-1], "right")


def _joined(parts: list[Candidates]) -> Candidates:
    parts = [part for part in parts if len(part.states)] or parts[:1]
    columns = zip(*parts, strict=True)
    return Candidates(*(None if own[0] is None else np.concatenate(own) for own in columns))  # type: ignore[arg-type]


def _weights(found: Candidates) -> tuple[Array, bool]:
    """Each one's, and whether some numbers are too noisy to be matched exactly.

    Those count by a Gaussian kernel, as in approximate Bayesian computation.
    """
    gaps, is_noisy = found.gaps, np.zeros(found.gaps.shape[1], bool)
    for column in np.flatnonzero((gaps % 1 != 0).any(axis=0) & ((gaps == 0).mean(axis=0) < 0.005)):
        is_noisy[column] = len(np.unique(gaps[:200, column])) > _DISTINCT
    weights = 1.0 * (gaps[:, ~is_noisy] == 0).all(axis=1)
    if is_noisy.any() and weights.any():
        scaled = gaps[:, is_noisy] / gaps[:, is_noisy].std(axis=0)
        squares = (scaled**2).sum(axis=1)
        width = np.quantile(squares[weights > 0], _NEAR) / 2 + 1e-12
        is_within = (abs(scaled).min(axis=0) < 1).all()
        weights *= is_within * np.exp((squares[weights > 0].min() - squares).clip(max=0) / width)
    if found.likelihoods is not None:
        if not ((found.likelihoods >= 0) & (found.likelihoods < math.inf)).all():
            raise EnvError("`likelihood` must return a finite number from 0 up, not a logarithm")
        weights *= found.likelihoods / (found.likelihoods.max() or 1)
    return weights, bool(is_noisy.any()) or found.likelihoods is not None


def _effective(weights: Array) -> float:
    return weights.sum() ** 2 / (weights**2).sum() if weights.any() else 0


class Belief:
    def __init__(self) -> None:
        self.history: list[Sight] = []
        self.chosen: Any = None  # the last plan's action
        self._is_lost = False
        self.drop_particles()

    def drop_particles(self) -> None:
        self._states: Any = None
        self._done = 0  # the sights that they stand after

    def see(self, sight: Sight, steps: int | None) -> None:
        """`steps` is what a time limit has counted, if that counts this player's."""
        known = len(self.history)
        if steps is not None and steps > known:
            raise SettingError(
                f"belief=true needs a plan at every step, and has had {known} for {steps + 1} steps"
            )
        if steps is not None and steps < known:
            if steps == known - 1 and steps:
                return  # the same step again
            self.history, self._is_lost = [], False
            self.drop_particles()
        if not self.history:
            sight = sight._replace(action=None, reward=None)
        elif sight.action is None:
            sight = sight._replace(action=self.chosen)
        if sight.reward is not None:
            sight = sight._replace(reward=real_number("reward", sight.reward, -math.inf))
        self.history.append(sight)

    def particles(
        self, model: Model, count: int, generator: np.random.Generator, seconds: float | None
    ) -> Array:
        """Of equal weight, after all that has been seen."""
        self._model, self._generator = model, generator
        self._deadline = time.perf_counter() + _SHARE * (seconds or math.inf)
        while self._done < len(self.history):
            sight = self.history[self._done]
            found, weights = self._step(self._states, sight, count, _MOST_PASSES)
            is_stuck = not len(found.states) and 0 < self._done == len(self.history) - 1
            if is_stuck and (begun := self._begun(sight, count)) is not None:
                return begun
            if _effective(weights) < _FEWEST:
                found, weights = self._refilled(found, weights, count)
            self._states, self._done = self._drawn(found, weights, count), self._done + 1
        if not len(self._states):
            raise NoBelief(self.history[-1].legal, REMEDY)
        return self._states

    def _begun(self, sight: Sight, count: int) -> Array | None:
        """If no particle goes on, a new episode may explain the sight."""
        if not len(self._states):
            return None
        sight = sight._replace(action=None, reward=None)
        found, weights = self._step(None, sight, count, _USUAL_PASSES)
        if _effective(weights) < _FEWEST:
            return None
        self.history, self._is_lost, self._done = [sight], False, 1
        self._states = self._drawn(found, weights, count)
        return self._states

    def _drawn(self, found: Candidates, weights: Array, count: int) -> Array:
        if not weights.any():
            return found.states[:0]
        chosen = resampled(weights, count, self._generator.random())
        return found.states[self._generator.permutation(chosen)]

    def _step(self, states: Any, sight: Sight, count: int, passes: int) -> tuple[Candidates, Array]:
        """Step each particle in turn, and again while too few explain the sight."""
        parts, size = list[Candidates](), max(_FEWEST, math.ceil(_BATCH * count))
        if states is not None and not len(states):
            return self._model.candidates(states, sight), np.zeros(0)
        for tried in range(size, passes * count + size, size):
            places = np.arange(tried - size, tried)
            batch = size if states is None else states[places % len(states)]
            parts.append(self._model.candidates(batch, sight))
            is_late = time.perf_counter() > self._deadline
            if is_late or tried % count < size or tried >= passes * count:
                found = _joined(parts)
                weights, is_noisy = _weights(found) if len(found.states) else (np.zeros(0), False)
                is_usual = tried >= (_NOISY_PASSES if is_noisy else _USUAL_PASSES) * count
                wanted = _FEWEST if is_late else count / 10 if is_usual else count
                if _effective(weights) >= wanted or (is_late and is_usual):
                    break
        return found, weights

    def _refilled(self, found: Candidates, weights: Array, count: int) -> tuple[Candidates, Array]:
        """Play the whole history again from new resets. If that fails too, take the nearest."""
        size = min(4 * count, _REFILL_PASSES * count // (_USUAL_PASSES * (self._done + 1)))
        states = None
        for sight in self.history[: self._done + 1] * (not self._is_lost):
            fresh, own = self._step(states, sight, max(size, 10 * _FEWEST), 2 * _USUAL_PASSES)
            states = self._drawn(fresh, own, max(size, 10 * _FEWEST))
        if states is not None and _effective(own) > _effective(weights):
            found, weights = fresh, own
        if _effective(weights) >= _FEWEST or not len(found.states):
            return found, weights
        if not self._is_lost:
            warnings.warn(
                f"the particles ran out at step {self._done + 1}, and refilling them failed, so "
                f"plans now rest on states that may not fit the observations; {REMEDY}",
                stacklevel=1,
            )
        self._is_lost = True
        distances = abs(found.gaps / (found.gaps.std(axis=0) + 1e-12)).sum(axis=1)
        return found, weights if weights.any() else 1.0 * (
            distances <= np.quantile(distances, _NEAR)
        )


def gaps_between(numbers: Array, real: Array) -> Array:
    """Differences that only rounding explains are 0."""
    gaps = np.nan_to_num(numbers) - np.nan_to_num(real)
    return np.where(abs(gaps) <= 1e-6 * abs(real) + 1e-9, 0.0, gaps)

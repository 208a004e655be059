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

MOST_NUMBERS = 256  # of an observation, that are compared one by one
MOST_WAITING = 1000  # steps of the other players, between two turns of the mover
_FEWEST = 8  # particles that must explain a step
_USUAL_PASSES, _MOST_PASSES = 3, 30  # through the particles, in one step
_REFILL_PASSES = 100  # through the particles, in a whole refill
_THIN = 0.02  # refill when the distinct particles fall below this share
_NEAR = 0.1  # the share of the candidates that count as near an observation
_DISTINCT = 8  # an observed number is noisy only if it takes more values than this
_BATCH = 0.02  # the share of the particles that is stepped between looks at the clock
_SHARE = 0.4  # of a budget of time, that filtering may take
_REMEDY = (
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
    """The particles that reached the player's turn, with the right legal actions."""

    states: Array
    origins: Array  # which of the given states each came from; in a `Belief`, which reset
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


def _weights(found: Candidates) -> Array:
    """Each candidate's weight, from 0 to 1.

    Numbers too noisy to be matched count by a Gaussian kernel, as in approximate Bayesian
    computation.
    """
    gaps = found.gaps
    is_noisy = np.zeros(found.gaps.shape[1], bool)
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
            raise EnvError(
                "`likelihood` must return a finite number from 0 up: not None, nor a logarithm"
            )
        weights *= found.likelihoods / (found.likelihoods.max() or 1)
    return weights


def _effective(weights: Array) -> float:
    return weights.sum() ** 2 / (weights**2).sum() if weights.any() else 0


def _only(found: Candidates, kept: Array) -> Candidates:
    return Candidates(*(None if column is None else column[kept] for column in found))  # type: ignore[arg-type]


class Belief:
    """One player's history, and the particles that agree with it.

    Where the reset draws a secret and steps only reveal it, copies of a particle stay equal. The
    filter then counts the different resets that are left, and not the copies.
    """

    def __init__(self) -> None:
        self.history: list[Sight] = []
        self.chosen: Any = None  # the last plan's action
        self._is_lost = False
        self.drop_particles()

    def drop_particles(self) -> None:
        self._held: Candidates | None = None
        self._done = 0  # how much of the history the particles have been through
        self._resets = 0  # how many have been drawn
        self._is_static = True  # whether a particle's reset alone has decided if it survives

    def see(self, sight: Sight, steps: int | None) -> None:
        """Add a turn. `steps` is a time limit's count, if it counts only this player's steps."""
        known = len(self.history)
        if steps is not None and steps > known:
            raise SettingError(
                f"belief=true needs a plan at every step, and has had {known} for {steps + 1} "
                "steps; call plan before each step, from the start of the episode"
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
        """States of equal weight that agree with the whole history."""
        self._model, self._generator = model, generator
        self._deadline = time.perf_counter() + _SHARE * (seconds or math.inf)
        self._count = count
        while self._done < len(self.history):
            sight = self.history[self._done]
            before = self._held
            found, weights = self._step(before, sight, count, _MOST_PASSES)
            is_stuck = not len(found.states) and 0 < self._done == len(self.history) - 1
            if is_stuck and before and len(before.states) and self._begins_anew(sight):
                break
            support = self._support(found, weights)
            is_thin = self._is_static and before and support < len(np.unique(before.origins))
            if support < max(_FEWEST, _THIN * count * bool(is_thin)):
                found, weights = self._refilled(found, weights)
            self._held = self._drawn(found, weights, count)
            self._done += 1
        if not (self._held and len(self._held.states)):
            raise NoBelief(self.history[-1].legal, _REMEDY)
        return self._held.states

    def _begins_anew(self, sight: Sight) -> bool:
        """If no particle goes on, a new episode may explain the sight."""
        sight = sight._replace(action=None, reward=None)
        found, weights = self._step(None, sight, self._count, _USUAL_PASSES)
        if _effective(weights) < _FEWEST:
            return False
        self.drop_particles()
        self.history, self._is_lost, self._done = [sight], False, 1
        self._held = self._drawn(found, weights, self._count)
        return True

    def _support(self, found: Candidates, weights: Array) -> float:
        """The effective number of particles."""
        return (
            len(np.unique(found.origins[weights > 0])) if self._is_static else _effective(weights)
        )

    def _drawn(self, found: Candidates, weights: Array, count: int) -> Candidates:
        if not weights.any():
            return _only(found, np.zeros(0, int))
        chosen = resampled(weights, count, self._generator.random())
        return _only(found, self._generator.permutation(chosen))

    def _step(
        self, held: Candidates | None, sight: Sight, count: int, passes: int
    ) -> tuple[Candidates, Array]:
        """Step each particle in turn, and again while too few explain the sight."""
        if held and not len(held.states):
            return held, np.zeros(0)
        parts = list[Candidates]()
        size = min(count, max(_FEWEST, math.ceil(_BATCH * count)))
        for tried in range(size, passes * count + size, size):
            if held:
                places = np.arange(tried - size, tried) % len(held.states)
                part = self._model.candidates(held.states[places], sight)
                parts.append(part._replace(origins=held.origins[places[part.origins]]))
            else:
                part = self._model.candidates(size, sight)
                parts.append(part._replace(origins=self._resets + part.origins))
                self._resets += size
            is_late = time.perf_counter() > self._deadline
            if is_late or tried % count < size or tried >= passes * count:
                found = _joined(parts)
                weights = _weights(found) if len(found.states) else np.zeros(0)
                is_usual = tried >= _USUAL_PASSES * count
                wanted = _FEWEST if is_late else count / 10 if is_usual else count
                if _effective(weights) >= wanted or (is_late and is_usual):
                    break
        if held and self._is_static:
            tries = held.origins[np.arange(tried) % len(held.states)]
            survivors = found.origins[weights > 0]
            is_even = not weights.any() or np.ptp(weights[weights > 0]) == 0
            self._is_static = is_even and np.isin(tries, survivors).sum() == len(survivors)
        return found, weights

    def _refilled(self, found: Candidates, weights: Array) -> tuple[Candidates, Array]:
        """Play the whole history again from new resets. If that fails too, take the nearest."""
        if not self._is_lost and self._is_static:
            _, firsts = np.unique(found.origins[weights > 0], return_index=True)
            more = self._by_rejection(_only(_only(found, weights > 0), firsts))
            if len(more.states):
                found, weights = more, np.ones(len(more.states))
        if not self._is_lost and not (self._is_static and weights.any()):
            fresh, own = self._by_filtering()
            if _effective(own) > _effective(weights):
                found, weights = fresh, own
        if self._support(found, weights) >= _FEWEST or not len(found.states):
            return found, weights
        if not self._is_lost:
            warnings.warn(
                f"the particles ran out at step {self._done + 1}, and refilling them failed, so "
                f"plans now rest on too few states, or on ones that only nearly fit; {_REMEDY}",
                stacklevel=1,
            )
        self._is_lost = True
        if weights.any():
            return found, weights
        distances = abs(found.gaps / (found.gaps.std(axis=0) + 1e-12)).sum(axis=1)
        return found, 1.0 * (distances <= np.quantile(distances, _NEAR))

    def _by_rejection(self, known: Candidates) -> Candidates:
        """Add resets that explain every sight at the first try."""
        parts = [known]
        effort = _REFILL_PASSES * max(self._count, 10 * _FEWEST)
        while effort > 0 and time.perf_counter() < self._deadline:
            held = None
            for sight in self.history[: self._done + 1]:
                effort -= (count := len(held.states) if held else self._count)
                fresh, weights = self._step(held, sight, count, 1)
                held = _only(fresh, self._generator.random(len(weights)) < weights)
            parts += [held] if held else []
            if sum(len(part.states) for part in parts) >= max(2 * _FEWEST, self._count / 5):
                break
        return _joined(parts)

    def _by_filtering(self) -> tuple[Candidates, Array]:
        most = _REFILL_PASSES * self._count // (_USUAL_PASSES * (self._done + 1))
        size = max(min(4 * self._count, most), 10 * _FEWEST)
        held = None
        for sight in self.history[: self._done + 1]:
            fresh, weights = self._step(held, sight, size, 2 * _USUAL_PASSES)
            held = self._drawn(fresh, weights, size)
        return fresh, weights


def gaps_between(numbers: Array, real: Array) -> Array:
    """Differences that only rounding explains are 0."""
    gaps = np.nan_to_num(numbers) - np.nan_to_num(real)
    return np.where(abs(gaps) <= 1e-6 * abs(real) + 1e-9, 0.0, gaps)

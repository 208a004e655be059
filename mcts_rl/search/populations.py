"""Populations of sequences in a Box, by the cross-entropy method as iCEM has it (Pinneri and others
2020). Averaging the best of many bold trials finds a gait that small single changes do not.
"""

import numpy as np

from mcts_rl.compile.jit import Array

SMALLEST, LARGEST, ROUNDS = 16, 256, 3
_MEMORIES = 0.0, 0.6, 0.9  # how much of its noise each step hands to the next
_ELITES, _SPREAD, _MOMENTUM = 10, 0.5, 0.1


class Population:
    def __init__(self, horizon: int, changes_fast: bool) -> None:
        memories = (0.0, 0.3) if changes_fast else _MEMORIES
        self._pull = 0.0 if changes_fast else 0.5  # of the mean towards the best sequence
        lags = abs(np.arange(horizon)[:, None] - np.arange(horizon))
        self._filters = np.array([np.linalg.cholesky(memory**lags) for memory in memories])
        self._odds = np.ones(len(memories))  # by how often each made an elite
        self._mean: Array | None = None
        self.success = 1.0  # the share of recent plans in which a population beat the best sequence

    def begin(self, best: Array) -> None:
        """Start a new plan, one step after the last."""
        mean = best if self._mean is None else np.concatenate([self._mean[1:], self._mean[-1:]])
        self._mean = mean + self._pull * (best - mean)
        self._spread = np.full(best.shape, _SPREAD)

    def draw(self, generator: np.random.Generator, out: Array) -> None:
        odds = self._odds / self._odds.sum() + 0.1
        self._kinds = generator.choice(len(odds), len(out), p=odds / odds.sum())
        noise = generator.standard_normal(out.shape)
        for kind, smoothing in enumerate(self._filters):
            noise[self._kinds == kind] = smoothing @ noise[self._kinds == kind]
        noise[0] = 0
        np.clip(self._mean + self._spread * noise, -1, 1, out=out)

    def update(self, tried: Array, values: Array) -> None:
        assert self._mean is not None
        elites = np.argsort(-values)[: min(_ELITES, len(values) // 4)]
        self._mean = _MOMENTUM * self._mean + (1 - _MOMENTUM) * tried[elites].mean(axis=0)
        self._spread = _MOMENTUM * self._spread + (1 - _MOMENTUM) * tried[elites].std(axis=0)
        self._odds = 0.95 * self._odds + np.bincount(self._kinds[elites], minlength=len(self._odds))

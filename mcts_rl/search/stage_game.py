"""The first round of simultaneous moves, as a game with a payoff for each joint action.

Sampled regrets are noisy, as each one rests on a single choice of the others. Where the budget can
fill a table of the mean returns, regret matching on that whole table is far more exact.
"""

import math
from collections.abc import Sequence

import numpy as np

from mcts_rl.compile.jit import Array, kernel

_ITERATIONS = 400


class StageGame:
    """Its players are numbered in the order in which they choose."""

    def __init__(self, sizes: Sequence[int]) -> None:
        self.counts = np.zeros(sizes)
        self._sums = np.zeros((*sizes, len(sizes)))
        self._squares = 0.0

    def add(self, joint: tuple[int, ...], returns: Array) -> None:
        self.counts[joint] += 1
        self._sums[joint] += returns
        self._squares += returns @ returns

    def _payoffs(self) -> Array:
        """Each mean is drawn towards a sum of the actions' own effects, as far as it is noise."""
        counts = self.counts[..., None]
        axes = tuple(range(self.counts.ndim))
        means = self._sums / np.maximum(counts, 1)
        is_seen = counts > 0
        additive = means.sum(axes) / is_seen.sum()
        for axis in axes:
            others = tuple(x for x in axes if x != axis)
            left = ((means - additive) * is_seen).sum(others, keepdims=True)
            additive = additive + left / np.maximum(is_seen.sum(others, keepdims=True), 1)
        within = max(0.0, self._squares - (self._sums * means).sum())
        noise = within / max(1, counts.sum() - is_seen.sum()) / np.maximum(counts, 1)
        spread = ((((means - additive) ** 2).sum(-1, keepdims=True) - noise)[is_seen]).mean()
        trust = is_seen * max(spread, 0) / (max(spread, 0) + noise + 1e-300)
        return additive + trust * (means - additive)

    def first_mixture(self) -> tuple[Array, Array]:
        """The first player's mixed strategy, and each action's value against the others'.

        For two players at zero sum, it is an equilibrium.
        """
        sizes = self.counts.shape
        cells = math.prod(self.counts.shape)
        joints = np.indices(sizes).reshape(len(sizes), cells).T.copy()
        regrets, strategies, mixture = np.zeros((3, len(sizes), max(sizes)))
        work = regrets, strategies, mixture, np.array(sizes)
        payoffs = self._payoffs()
        solve(payoffs.reshape(cells, -1), joints, *work)
        values = payoffs[..., 0]
        for player in reversed(range(1, len(sizes))):
            values = values @ strategies[player, : sizes[player]]
        first = mixture[0, : sizes[0]] / mixture[0, : sizes[0]].sum()
        first *= first > 1e-3
        return first / first.sum(), values


@kernel
def solve(
    payoffs: Array, joints: Array, regrets: Array, strategies: Array, sums: Array, sizes: Array
) -> None:
    """Predictive regret matching+, with turns (Farina, Kroer and Sandholm 2021).

    Row 0 of `sums` gets the first player's mixture, up to a factor. The last is working space.
    """
    players, values = len(sizes), sums[len(sums) - 1]
    for player in range(players):
        for action in range(sizes[player]):
            strategies[player, action] = 1 / sizes[player]
    for iteration in range(1, _ITERATIONS + 1):
        for player in range(players):
            own, mean, total = strategies[player], 0.0, 0.0
            for action in range(sizes[player]):
                values[action] = 0.0
            for cell in range(len(joints)):
                value = payoffs[cell, player]
                for other in range(players):
                    value *= 1.0 if other == player else strategies[other, joints[cell, other]]
                values[joints[cell, player]] += value
                mean += value * own[joints[cell, player]]
            for action in range(sizes[player]):
                regrets[player, action] = max(0.0, regrets[player, action] + values[action] - mean)
                values[action] = max(0.0, regrets[player, action] + values[action] - mean)
                total += values[action]
            for action in range(sizes[player]):
                own[action] = values[action] / total if total > 0 else own[action]
        for action in range(sizes[0]):
            sums[0, action] += iteration**2 * strategies[0, action]

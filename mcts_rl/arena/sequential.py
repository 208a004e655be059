"""95% intervals that hold at every moment of a match at once, so it may stop whenever it likes."""

import math
from collections.abc import Sequence

import numpy as np

_ALPHA = 0.05
_STAKES = np.array([0.06, 0.12, 0.25, 0.5, 0.85])  # shares of the most that a bettor can lose
_MEANS = np.linspace(0, 1, 1001)
_FEWEST = 10  # returns may be equal for a while by chance, and then show no spread


def score_interval(scores: Sequence[float]) -> tuple[float, float]:
    """The means against which betting on each pair's score has not multiplied a fortune by 20.

    After Waudby-Smith and Ramdas (2024). Ten bettors share the fortune, five on either side.
    """
    pairs = np.reshape(scores[: len(scores) // 2 * 2], (-1, 2)).mean(axis=1)
    values, counts = np.unique(pairs, return_counts=True)
    means = _MEANS[1:-1, None]
    bets = np.hstack([_STAKES / means, -_STAKES / (1 - means)])
    growth = np.log1p(bets[..., None] * (values - means)[:, None]) @ counts
    fortunes = np.exp(np.minimum(growth, 100)).mean(axis=1)
    standing = np.flatnonzero(fortunes <= max(1 / _ALPHA, fortunes.min()))
    return float(_MEANS[standing[0]]), float(_MEANS[standing[-1] + 2])


def mean_interval(samples: Sequence[float]) -> tuple[float, float]:
    """The sequential form of Student's interval (Lai 1976; Wang and Ramdas 2025)."""
    if (count := len(samples)) < _FEWEST:
        return -math.inf, math.inf
    root = (_ALPHA**2 / (count + 1)) ** (1 / count)
    half = float(np.std(samples)) * math.sqrt((count + 1) * (1 - root) / (root * (count + 1) - 1))
    return float(np.mean(samples)) - half, float(np.mean(samples)) + half

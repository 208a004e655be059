"""95% intervals for the results of a match.

The `anytime` ones hold at every moment at once, so a match may stop whenever it likes.
"""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy import special

_Z = float(special.ndtri(0.975))
_ELO = 400 / math.log(10)


def score_interval(scores: Sequence[float]) -> tuple[float, float]:
    """Wilson's interval for the mean of scores 0, 1/2 and 1, where games 2k and 2k + 1 are a pair.

    An opening can tie a pair's results together. Where the pairs' totals vary more than those of
    independent games would, the number of games is reduced by that ratio (Kish's design effect).
    Draws and opposed results are given no credit, so the interval errs on the wide side.
    """
    count, mean = float(len(scores)), float(np.mean(scores))
    totals = np.add.reduceat(np.subtract(scores, mean), np.arange(0, len(scores), 2))
    if 0 < mean < 1:
        count /= max(1.0, float(totals @ totals) / (count * mean * (1 - mean)))
    return wilson(mean, count)


def wilson(mean: float, count: float) -> tuple[float, float]:
    """Wilson's interval for a share of `count` independent trials."""
    centre = (mean + _Z**2 / (2 * count)) / (1 + _Z**2 / count)
    half = _Z * math.sqrt(mean * (1 - mean) / count + _Z**2 / (4 * count**2)) / (1 + _Z**2 / count)
    return 0.0 if mean == 0 else centre - half, 1.0 if mean == 1 else centre + half


def mean_interval(samples: Sequence[float], group: int = 1) -> tuple[float, float]:
    """Student's interval for a mean, where each `group` of samples in a row may be related.

    One group gives no bounds.
    """
    if len(samples) <= group:
        return -math.inf, math.inf
    mean = float(np.mean(samples))
    totals = np.add.reduceat(np.subtract(samples, mean), np.arange(0, len(samples), group))
    error = math.sqrt(totals @ totals * len(totals) / (len(totals) - 1)) / len(samples)
    half = float(special.stdtrit(len(totals) - 1, 0.975) * error)
    return mean - half, mean + half


def elo(score: float) -> float:
    """The rating difference at which `score` is expected. It is infinite at 0 and 1."""
    return float(special.logit(score)) * _ELO


def ratings(points: NDArray[np.float64]) -> tuple[list[float], list[float]]:
    """Bradley-Terry ratings in Elo, with a mean of 0, and the half-width of each one's interval.

    points[i, j] is what i scored against j. One added draw for each pair keeps all of them finite.
    """
    points = points + (1 - np.eye(len(points))) / 2
    games = points + points.T
    strengths = np.zeros(len(points))
    for _ in range(100):  # Newton's method
        chances = special.expit(strengths[:, None] - strengths)
        weights = games * chances * chances.T
        covariance = np.linalg.pinv(np.diag(weights.sum(axis=1)) - weights, rtol=1e-12)
        step = covariance @ (points - games * chances).sum(axis=1)
        strengths += step / max(1, abs(step).max())
    return (_ELO * strengths).tolist(), (_ELO * _Z * np.sqrt(np.diag(covariance))).tolist()


_ALPHA = 0.05
_STAKES = np.array([0.06, 0.12, 0.25, 0.5, 0.85])  # shares of the most that a bettor can lose
_MEANS = np.linspace(0, 1, 1001)
_FEWEST = 10  # returns may be equal for a while by chance, and then show no spread


def anytime_score_interval(scores: Sequence[float]) -> tuple[float, float]:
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


def anytime_mean_interval(samples: Sequence[float]) -> tuple[float, float]:
    """The sequential form of Student's interval (Lai 1976; Wang and Ramdas 2025)."""
    if (count := len(samples)) < _FEWEST:
        return -math.inf, math.inf
    root = (_ALPHA**2 / (count + 1)) ** (1 / count)
    half = float(np.std(samples)) * math.sqrt((count + 1) * (1 - root) / (root * (count + 1) - 1))
    return float(np.mean(samples)) - half, float(np.mean(samples)) + half

"""Which arm of an experiment is best, and what going on could gain (Scott 2010, 2015).

Each arm's rate has a uniform prior. Its worth is that rate times its value.
"""

import itertools
import math
import warnings
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
from scipy import special

from mcts_rl.bandits.experiments import Counts, read_experiment
from mcts_rl.compile.jit import Array
from mcts_rl.files import PathLike
from mcts_rl.rng import private_generator

_DRAWS = 100_000
_GRID = 8000  # points of the numerical integration
_BINS = 40
_SHOWN = 0.995  # the histogram's last bin also takes the draws beyond this quantile


@dataclass(frozen=True)
class Arm:
    name: str
    trials: int
    successes: int
    value: float | None  # of a success
    rate: float | None
    probability_best: float
    p_next: float | None  # against the arm that did next best


@dataclass(frozen=True)
class Pair:
    better: str
    worse: str
    p: float  # two-sided, and not adjusted for the number of pairs


@dataclass(frozen=True)
class Histogram:
    edges: tuple[float, ...]
    shares: tuple[float, ...]


@dataclass(frozen=True)
class BanditAnalysis:
    arms: tuple[Arm, ...]  # in the file's order
    best: str
    value_remaining: float  # the 95% quantile of what another arm could add, as a share of best's
    histogram: Histogram = field(repr=False)
    pairs: tuple[Pair, ...] = field(repr=False)
    columns: dict[str, str] = field(default_factory=dict)  # the header that each thing came from
    ignored: tuple[str, ...] = ()  # the other headers


def analyse_bandit(
    path: PathLike, *, seed: int | None = 0, columns: Mapping[str, str | int] | None = None
) -> BanditAnalysis:
    """Say which arm of an experiment is best, and how sure that is.

    Args:
        path: a CSV file of names, trials, successes and, optionally, a success's value.
        seed: of the draws that estimate `value_remaining`, a share of the best arm's worth.
        columns: where headers do not tell, as in {"trials": "Reach", "successes": 3}. The keys are
            name, trials, successes, failures and value; each is given a header or a number from 1.

    Raises:
        Error: if the file cannot be read, or a row is faulty.
    """
    arms, read, ignored = read_experiment(path, columns)
    generator = private_generator(seed)
    for arm in (arm for arm in arms if not arm.trials):
        warnings.warn(
            f"{arm.name[:60]} has no trials, so its chance of being best comes only from the "
            "prior; delete its row to leave it out",
            stacklevel=2,
        )
    alphas = np.array([1.0 + arm.successes for arm in arms])
    betas = np.array([1.0 + arm.trials - arm.successes for arm in arms])
    values = np.array([arm.value or 1.0 for arm in arms])
    chances = _probabilities_best(alphas, betas, values)
    best = int(chances.argmax())
    highest = np.zeros(_DRAWS)
    for index, value in enumerate(values):
        worth = value * generator.beta(alphas[index], betas[index], _DRAWS)
        highest = np.maximum(highest, worth)
        if index == best:
            chosen = worth
    remaining = highest / chosen - 1
    top = float(np.quantile(remaining, _SHOWN)) or 0.01
    counts, edges = np.histogram(np.minimum(remaining, top), _BINS, (0, top))

    ranked = sorted((arm for arm in arms if arm.trials), key=_worth, reverse=True)
    p_next = {one.name: _p_value(one, other) for one, other in itertools.pairwise(ranked)}
    return BanditAnalysis(
        arms=tuple(
            Arm(*arm, arm.successes / arm.trials if arm.trials else None, p, p_next.get(arm.name))
            for arm, p in zip(arms, chances.tolist(), strict=True)
        ),
        best=arms[best].name,
        value_remaining=float(np.quantile(remaining, 0.95)),
        histogram=Histogram(tuple(edges.tolist()), tuple((counts / _DRAWS).tolist())),
        pairs=tuple(
            Pair(a.name, b.name, _p_value(a, b)) for a, b in itertools.combinations(ranked, 2)
        ),
        columns=read,
        ignored=tuple(ignored),
    )


def _worth(arm: Counts) -> float:
    return (arm.value or 1) * arm.successes / arm.trials


def _probabilities_best(alphas: Array, betas: Array, values: Array) -> Array:
    """Each arm's probability of having the highest worth, by numerical integration.

    If each arm's worth has the distribution function F, the highest has their product, G. Each rise
    in G along the grid is shared among the arms in proportion to the rises in their log F.
    """
    alphas, betas, values = alphas[:, None], betas[:, None], values[:, None]
    levels = special.ndtr(np.linspace(-7, 7, _GRID // len(values)))
    grid = np.unique(values * special.betaincinv(alphas, betas, levels))
    logs = np.log(np.maximum(special.betainc(alphas, betas, np.minimum(grid / values, 1)), 1e-300))
    steps = np.maximum(np.diff(logs), 0)
    chances = (steps / np.maximum(steps.sum(axis=0), 1e-300)) @ np.diff(np.exp(logs.sum(axis=0)))
    return np.maximum(chances / chances.sum(), 0)


def _p_value(one: Counts, other: Counts) -> float:
    """The score test of equal worth. With equal values it is Yates's chi-squared test."""
    u, v = one.value or 1, other.value or 1
    wins = one.successes + other.successes
    total = one.trials + other.trials
    middle = (
        wins * (u + v) + (one.trials - one.successes) * v + (other.trials - other.successes) * u
    )
    common = 2 * wins * u * v / (middle + math.sqrt(max(middle**2 - 4 * total * wins * u * v, 0)))
    variance = common * ((u - common) / one.trials + (v - common) / other.trials)
    gap = abs(_worth(one) - _worth(other)) - (u / one.trials + v / other.trials) / 2
    return 1.0 if gap <= 0 or variance <= 0 else math.erfc(gap / math.sqrt(2 * variance))

"""How much each rule loses by not always pulling the best arm."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from mcts_rl.arena.statistics import mean_interval
from mcts_rl.bandits.env import checked_arms
from mcts_rl.drivers.no_search import RULES, choose_arms
from mcts_rl.errors import whole_number
from mcts_rl.progress import track
from mcts_rl.rng import private_generator

_MARKS = 60  # points on each curve, evenly spaced on a log scale


@dataclass(frozen=True)
class Curve:
    rule: str
    regret: tuple[float, ...]  # the mean over the runs, after each of `pulls`
    intervals: tuple[tuple[float, float], ...]  # 95%


@dataclass(frozen=True)
class Regret:
    probabilities: tuple[float, ...]
    runs: int
    pulls: tuple[int, ...]
    curves: tuple[Curve, ...]


def measure_regret(probabilities: Any, pulls: int, runs: int, seed: int | None) -> Regret:
    """Regret is the sum, over the pulls, of the best arm's probability less that arm's."""
    chances = np.array(checked_arms(probabilities))
    pulls = whole_number("pulls", pulls, 1, 10**7)
    rows = np.arange(whole_number("runs", runs, 2, 10**4))
    marks = set(np.geomspace(1, pulls, _MARKS).round().astype(int).tolist())
    curves = []
    for rule in RULES:
        generator = private_generator(seed)
        regrets = []
        tried, paid = np.zeros((2, runs, len(chances)))
        for pull in track(range(1, pulls + 1), f"{rule}, pull", pulls):
            arms = choose_arms(rule, tried, paid, generator)
            tried[rows, arms] += 1
            paid[rows, arms] += generator.random(runs) < chances[arms]
            if pull in marks:
                regrets.append(tried @ (chances.max() - chances))
        means = tuple(np.mean(regrets, axis=1).tolist())
        curves.append(Curve(rule, means, tuple(mean_interval(r.tolist()) for r in regrets)))
    return Regret(tuple(chances.tolist()), runs, tuple(sorted(marks)), tuple(curves))

"""Rules for a bandit whose arms pay 0 or 1. The bonuses are those of the tree."""

import math

import numpy as np

from mcts_rl.compile.jit import Array
from mcts_rl.search.selection import ucb1, ucb1_tuned

RULES = ("ucb1", "ucb1-tuned", "thompson")


def choose_arms(
    rule: str,
    pulls: Array,
    successes: Array,
    generator: np.random.Generator,
    c: float | None = None,
) -> Array:
    """The next arm for each row of counts. `c` is by default that of Auer and others (2002)."""
    if rule == "thompson":
        return generator.beta(1 + successes, 1 + pulls - successes).argmax(axis=-1)
    log_total = np.log(np.maximum(pulls.sum(axis=-1, keepdims=True), 1))
    tried = np.maximum(pulls, 1)
    means = successes / tried
    if rule == "ucb1":
        bonus = (math.sqrt(2) if c is None else c) * ucb1(log_total, tried)
    else:
        bonus = (1 if c is None else c) * ucb1_tuned(log_total, tried, means * (1 - means))
    scores = np.where(pulls == 0, np.inf, means + bonus)
    is_best = scores == scores.max(axis=-1, keepdims=True)
    return (is_best * (1 + generator.random(scores.shape))).argmax(axis=-1)

"""Value iteration over a sampled graph of S states, E edges and O outcomes."""

import functools
from typing import NamedTuple

import numpy as np

from mcts_rl.compile.jit import Array, inlined, kernel

_TIE = 1e-9  # values this close, relative to their size, are equal
_TIE_DISCOUNT = 0.99  # the discount of the second value, which only breaks ties
_GREED, _FADE, _LOOKAHEAD = 0.7, 0.9, 30  # of the policy whose visits direct the sampling


class Model(NamedTuple):
    """State 0 is the root. An edge's chances sum to less than 1 by its chance of ending."""

    first_edge: Array  # int64 [S + 1]
    estimates: Array  # float64 [S], the value of a state none of whose edges is tried
    visits: Array  # int64 [E]
    rewards: Array  # float64 [E], the mean
    first_outcome: Array  # int64 [E + 1]
    children: Array  # int64 [O]
    chances: Array  # float64 [O]


class Solution(NamedTuple):
    values: Array  # float64 [E], the expected return with all the steps left
    best: Array  # int64 [S], each state's best edge, or -1
    occupancy: Array  # float64 [S], how often nearly best play is there soon
    work: Array  # float64 [4, S]
    settled: bool = False  # whether more steps would change no value


@functools.cache
def compile_solver() -> None:
    numbers = np.zeros(1)
    zero = np.zeros(1, np.int64)
    model = Model(np.arange(2), numbers, zero, numbers, np.zeros(2, np.int64), zero, numbers)
    solve(model, 1, 1, False)


def solve(model: Model, steps_left: int, gamma: float, bootstraps: bool) -> Solution:
    """With `bootstraps`, a state is worth its estimate when the steps run out, and otherwise 0."""
    states, edges = len(model.estimates), len(model.visits)
    found = Solution(np.zeros(edges), np.full(states, -1), np.zeros(states), np.zeros((4, states)))
    found.work[:2] = model.estimates * bootstraps
    curiosity = 1e-6 * (float(np.abs(model.rewards).max()) or 1.0)
    settled = _iterate(model, found, steps_left, float(gamma), curiosity)
    _spread(model, found, min(steps_left, _LOOKAHEAD))
    return found._replace(settled=settled)


@kernel
def _iterate(
    model: Model, found: Solution, steps_left: int, gamma: float, curiosity: float
) -> bool:
    """After sweep t, `value` holds each state's best expected return with t steps left.

    Without a discount, a sure gain is worth the same now as later, and an agent would dawdle. So
    ties go to the higher `haste`: the same return discounted, with unexplored states worth a trace.
    """
    for sweep in range(steps_left):
        old, new = 2 * (sweep % 2), 2 - 2 * (sweep % 2)
        value, haste, settled = found.work[old], found.work[old + 1], True
        for state in range(len(model.estimates)):
            best, top, top_haste = -1, model.estimates[state], model.estimates[state] + curiosity
            for edge in range(model.first_edge[state], model.first_edge[state + 1]):
                if model.visits[edge] == 0:
                    continue
                later, sooner = 0.0, 0.0
                for outcome in range(model.first_outcome[edge], model.first_outcome[edge + 1]):
                    later += model.chances[outcome] * value[model.children[outcome]]
                    sooner += model.chances[outcome] * haste[model.children[outcome]]
                found.values[edge] = mine = model.rewards[edge] + gamma * later
                my_haste = model.rewards[edge] + gamma * _TIE_DISCOUNT * sooner
                if best < 0 or (my_haste > top_haste if _ties(mine, top) else mine > top):
                    best, top, top_haste = edge, mine, my_haste
            settled = settled and top == value[state] and _ties(top_haste, haste[state])
            found.best[state] = best
            found.work[new, state], found.work[new + 1, state] = top, top_haste
        if settled:
            return True
    return False


@inlined
def _ties(first: float, second: float) -> bool:
    return abs(first - second) <= _TIE * max(abs(first), abs(second))


@kernel
def _spread(model: Model, found: Solution, steps: int) -> None:
    for state in range(len(model.estimates)):
        found.work[0, state], found.work[1, state] = 1.0 if state == 0 else 0.0, 0.0
    for step in range(steps):
        now, then = found.work[step % 2], found.work[1 - step % 2]
        for state in range(len(now)):
            mass, now[state] = now[state], 0.0
            if mass == 0:
                continue
            found.occupancy[state] += mass
            first, end = model.first_edge[state], model.first_edge[state + 1]
            for edge in range(first, end):
                share = (1 - _GREED) / (end - first) + _GREED * (edge == found.best[state])
                for outcome in range(model.first_outcome[edge], model.first_outcome[edge + 1]):
                    then[model.children[outcome]] += _FADE * mass * share * model.chances[outcome]

"""Which edge a simulation follows.

In the formulas N is the node's visits, n the edge's visits and P its prior. Values are on a scale
where the node's returns span [0, 1]; the code multiplies the bonuses by that span instead.
"""

import math
from typing import Any, TypeAlias

import numpy as np

from mcts_rl.compile.jit import Record, choose, inlined
from mcts_rl.rng import random_fraction
from mcts_rl.search.gumbel import select_by_gumbel
from mcts_rl.search.regret import select_by_regret
from mcts_rl.search.solver import is_candidate, value_to_beat
from mcts_rl.search.tree import (
    EPSILON_GREEDY,
    GUMBEL,
    NO_EDGE,
    PUCT,
    REGRET,
    UCB1,
    UCB1_TUNED,
    Tree,
    edge_range,
)

_Numbers: TypeAlias = Any  # one in the tree, and arrays of them for bandits

_LOGS = np.array([math.log(visits + 1) for visits in range(2048)])  # most nodes have fewer visits
_LOG_ROOTS = np.sqrt(_LOGS)
_INVERSE_ROOTS = np.array([math.inf, *(1 / math.sqrt(visits) for visits in range(1, len(_LOGS)))])


@inlined
def _log_total(visits: int) -> float:
    return _LOGS[visits] if 0 <= visits < len(_LOGS) else math.log(visits + 1)


@inlined
def _root_of_log(visits: int) -> float:
    return _LOG_ROOTS[visits] if 0 <= visits < len(_LOGS) else math.sqrt(math.log(visits + 1))


@inlined
def _inverse_root(visits: int) -> float:
    return _INVERSE_ROOTS[visits] if 0 <= visits < len(_LOGS) else 1 / math.sqrt(visits)


@inlined
def ucb1(log_total: _Numbers, visits: _Numbers) -> _Numbers:
    """sqrt(ln N / n). Auer, Cesa-Bianchi and Fischer (2002), who take c = sqrt(2)."""
    return np.sqrt(log_total / visits)


@inlined
def ucb1_tuned(log_total: _Numbers, visits: _Numbers, variance: _Numbers) -> _Numbers:
    """sqrt(ln N / n * min(1/4, variance + sqrt(2 ln N / n))). Same paper, section 4; c = 1."""
    ratio = log_total / visits
    return np.sqrt(ratio * np.minimum(0.25, variance + np.sqrt(2 * ratio)))


@inlined
def _puct(root_total: float, visits: float, prior: float) -> float:
    """P sqrt(N + 1) / (n + 1). After Silver et al. (2017); N + 1 lets the prior pick first."""
    return prior * root_total / (visits + 1)


@inlined
def blend(
    edge: Record, prior_value: float, rave_limit: float, prior_weight: float
) -> tuple[float, float]:
    """The weighted mean a Q + b RAVE + c prior, and the sum of its weights.

    a : b : c is n : m k / (m + k) : `prior_weight`, for m RAVE visits and k = `rave_limit`. Only
    the prior has weight at first, m then outruns n, and only n grows without limit. Without a
    prior this is the minimum-error schedule of Gelly and Silver (2011).
    """
    rave_weight = 0.0
    if edge.rave_visits > 0:
        rave_weight = edge.rave_visits * rave_limit / (edge.rave_visits + rave_limit)
    weight = edge.visits + rave_weight + prior_weight
    total = edge.visits * edge.value + rave_weight * edge.rave_value + prior_weight * prior_value
    return total / weight, weight


@inlined
def select(tree: Tree, node: Record, depth: int) -> int:
    """The index of the edge with the highest score, at the end of `depth` steps of the path."""
    settings = tree.settings
    extras = settings.bias + settings.rave + settings.blend + settings.widen > 0
    if settings.selection == UCB1 and not extras and not settings.solver:
        return _select_plain(tree, node)

    if settings.selection == GUMBEL:
        return select_by_gumbel(tree, node, depth == 0)

    if settings.selection == REGRET:
        return select_by_regret(tree, node, depth)

    # Rounding must not prune the most hopeful edge.
    floor = min(value_to_beat(tree, depth), node.upper) if settings.prune else -np.inf
    if settings.selection == EPSILON_GREEDY:
        return _select_greedily(tree, node, floor)

    lowest, span = scale_of(node)
    total = math.sqrt(node.visits + 1) if settings.selection == PUCT else _log_total(node.visits)
    top_prior = tree.edges[node.first_edge].prior
    width = node.edge_count
    if settings.widen > 0:
        width = math.ceil((node.visits + 1) ** settings.widen)

    best, best_score = NO_EDGE, -np.inf
    for index in edge_range(node):
        edge = tree.edges[index]
        if settings.solver and (edge.upper < floor or not is_candidate(node, edge)):
            continue
        value, weight = edge.value, float(edge.visits)
        if settings.rave + settings.blend > 0:
            prior_value = lowest + span * edge.prior / top_prior
            value, weight = blend(edge, prior_value, settings.rave, settings.blend)

        if settings.selection == PUCT:
            value = value if weight > 0 else node.value
            bonus = _puct(total, edge.visits, edge.prior)
        elif weight == 0:
            return index
        elif settings.selection == UCB1_TUNED:
            bonus = ucb1_tuned(total, max(edge.visits, 1), edge.variance / span**2)
        else:
            bonus = ucb1(total, max(edge.visits, 1))
        # Progressive bias (Chaslot et al. 2008) fades as the edge is visited.
        bias = settings.bias * edge.prior / (edge.visits + 1) if settings.bias > 0 else 0.0

        score = value + span * (settings.c * bonus + bias)
        if score > best_score or best == NO_EDGE:
            best, best_score = index, score
        width -= 1
        if width == 0:
            break
    return best


@inlined
def _select_greedily(tree: Tree, node: Record, floor: float) -> int:
    """The highest Q, or with probability c the highest P / (n + 1)."""
    best, best_value, owed, owed_share = NO_EDGE, -np.inf, NO_EDGE, -np.inf
    for index in edge_range(node):
        edge = tree.edges[index]
        if tree.settings.solver and (edge.upper < floor or not is_candidate(node, edge)):
            continue
        if edge.prior > owed_share * (edge.visits + 1):
            owed, owed_share = index, edge.prior / (edge.visits + 1)
        if edge.visits > 0 and edge.value > best_value:
            best, best_value = index, edge.value
    return owed if random_fraction(tree.rng) < tree.settings.c or best == NO_EDGE else best


@inlined
def _select_plain(tree: Tree, node: Record) -> int:
    """`select` for pure UCT, where edges are first tried in order and no setting is consulted."""
    visits = node.visits  # read once, as another thread may change it
    if visits < node.edge_count:
        return node.first_edge + visits
    weight = tree.settings.c * scale_of(node)[1] * _root_of_log(visits)
    best, best_score = NO_EDGE, -np.inf
    for index in edge_range(node):
        edge = tree.edges[index]
        score = edge.value + weight * _inverse_root(edge.visits)
        best = choose(score > best_score, index, best)
        best_score = max(best_score, score)
    return best


@inlined
def scale_of(node: Record) -> tuple[float, float]:
    """The lowest return and the span of returns. While all are equal, any span serves."""
    if node.highest > node.lowest:
        return node.lowest, node.highest - node.lowest
    return node.value, abs(node.value) if node.value != 0 else 1.0

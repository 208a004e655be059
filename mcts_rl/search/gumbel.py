"""Gumbel search (Danihelka, Guez, Schrittwieser and Silver 2022), which suits small budgets.

The root samples a few actions without replacement and halves them in stages. Other nodes make their
visits follow the improved policy, softmax(log P + s Q). An untried action's Q is completed with a
blend of the node's own estimate and its tried actions' values.
"""

import math

import numpy as np

from mcts_rl.compile.jit import Record, inlined, outlined
from mcts_rl.search.solver import is_candidate
from mcts_rl.search.tree import NO_EDGE, Tree, edge_range

_CONSIDERED, _BASE_VISITS = 16, 50


@outlined
def improve_policy(tree: Tree, node: Record) -> None:
    """Write the improved policy's logits to `tree.priors`, in the order of the edges."""
    most, weight, mean, lowest, highest = 0, 1e-300, 0.0, np.inf, -np.inf
    for index in edge_range(node):
        edge = tree.edges[index]
        if edge.visits > 0:
            most, weight = max(most, edge.visits), weight + _prior(edge)
            mean += _prior(edge) * _value(edge)
            lowest, highest = min(lowest, _value(edge)), max(highest, _value(edge))
    completed = mean / weight
    if not math.isnan(node.estimate):
        completed = (node.estimate + node.visits * completed) / (1 + node.visits)
    span = 2 * tree.settings.max_return
    if span == np.inf:
        span = max(max(highest, completed) - min(lowest, completed), 1e-9)
    scale = tree.settings.c * (_BASE_VISITS + most) / span
    for rank in range(node.edge_count):
        edge = tree.edges[node.first_edge + rank]
        gain = _value(edge) - completed if edge.visits > 0 else 0.0
        tree.priors[rank] = math.log(_prior(edge)) + scale * gain


@inlined
def _prior(edge: Record) -> float:
    return max(float(edge.prior), 1e-30)


@inlined
def _value(edge: Record) -> float:
    return min(max(edge.value, edge.lower), edge.upper)


@inlined
def _due_visits(actions: int, budget: int, done: int) -> int:
    """How many visits the next action to be simulated has had, under sequential halving."""
    stages, visits = max(1, math.ceil(math.log2(actions))), 0
    while True:
        each = max(1, budget // (stages * actions))
        if done < each * actions:
            return visits + done // actions
        done, visits = done - each * actions, visits + each
        actions = min(actions, max(2, actions // 2))


@outlined
def select_by_gumbel(tree: Tree, node: Record, is_root: bool) -> int:
    improve_policy(tree, node)
    due, top, total = 0, -np.inf, 0.0
    if is_root:
        due = _due_visits(min(node.edge_count, _CONSIDERED), tree.settings.budget, node.visits)
    else:
        for rank in range(node.edge_count):
            top = max(top, tree.priors[rank])
        for rank in range(node.edge_count):
            tree.priors[rank] = math.exp(tree.priors[rank] - top)
            total += tree.priors[rank]
    best, best_score = NO_EDGE, (-np.inf, -np.inf)
    for rank in range(node.edge_count):
        edge = tree.edges[node.first_edge + rank]
        if tree.settings.solver and not is_candidate(node, edge):
            continue
        if is_root:  # if the solver has removed those that are due, the nearest stand in
            score = -float(abs(edge.visits - due)), tree.priors[rank] + tree.noise[rank]
        else:
            score = tree.priors[rank] / total - edge.visits / (1 + node.visits), 0.0
        if best == NO_EDGE or score > best_score:
            best, best_score = node.first_edge + rank, score
    return best

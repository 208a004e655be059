"""Reading the move to play from a tree."""

import math

import numpy as np

from mcts_rl.compile.jit import Array, Record, inlined, kernel
from mcts_rl.search.gumbel import improve_policy
from mcts_rl.search.selection import ucb1
from mcts_rl.search.solver import is_candidate
from mcts_rl.search.tree import GUMBEL, NO_EDGE, NO_NODE, ROOT, Tree, edge_range

_BY_VISITS, _BY_MEAN, _BY_UCB = range(3)


@kernel
def best_line(tree: Tree, final: int, line: Array) -> int:
    """Write the edges of best play, through the likeliest outcomes, to `line`; return how many."""
    node, length = ROOT, 0
    while node != NO_NODE:
        line[length] = _best_edge(tree, tree.nodes[node], final, node == ROOT)
        node, child, most = NO_NODE, tree.edges[line[length]].child, 0
        length += 1
        while child != NO_NODE:
            if tree.nodes[child].visits > most:
                node, most = child, tree.nodes[child].visits
            child = tree.nodes[child].sibling
    return length


@kernel
def improve_root_policy(tree: Tree) -> None:
    improve_policy(tree, tree.nodes[ROOT])


@inlined
def _best_edge(tree: Tree, node: Record, final: int, is_root: bool) -> int:
    """The best move by the `final` rule, unless another is proven to be worth more."""
    if node.lower == node.upper:
        return _secured_edge(tree, node)
    halves = is_root and tree.settings.selection == GUMBEL
    if halves:
        improve_policy(tree, node)
    best, best_score = NO_EDGE, (-np.inf, -np.inf)
    for index in edge_range(node):
        edge, rank = tree.edges[index], index - node.first_edge
        if is_candidate(node, edge):
            tie_break = tree.priors[rank] + tree.noise[rank] if halves else edge.value
            score = (_score(tree, node, edge, final), tie_break)
            if best == NO_EDGE or score > best_score:
                best, best_score = index, score
    if node.lower > -tree.settings.max_return and tree.edges[best].value <= node.lower:
        return _secured_edge(tree, node)
    return best


@inlined
def _score(tree: Tree, node: Record, edge: Record, final: int) -> float:
    if edge.visits == 0:
        return -np.inf
    if final == _BY_VISITS:
        return float(edge.visits)
    if final == _BY_MEAN:
        return edge.value
    bonus = ucb1(math.log(node.visits + 1), edge.visits)
    return edge.value + tree.settings.c * (node.highest - node.lowest) * bonus


@inlined
def _secured_edge(tree: Tree, node: Record) -> int:
    """Of the moves that secure the node's lower bound, the fastest gain or the slowest loss."""
    best, best_score = NO_EDGE, (-np.inf, -np.inf)
    for index in edge_range(node):
        edge = tree.edges[index]
        score = (float(-edge.proof_length if node.lower > 0 else edge.proof_length), edge.value)
        if edge.lower == node.lower and score > best_score:
            best, best_score = index, score
    return best

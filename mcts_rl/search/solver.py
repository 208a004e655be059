"""Proven values in deterministic worlds of one player, or of two at zero sum.

This is MCTS-Solver (Winands, Björnsson and Saito 2008) with a lower and an upper bound on every
value (Cazenave and Saffidine 2010), so that draws are proven as well as wins and losses.

Where every reward is a cost, 0 bounds every value from above. That makes the solver a branch and
bound: a path is dropped once it has cost as much as the best complete one.
"""

import numpy as np

from mcts_rl.compile.jit import Record, as_int64, inlined, kernel
from mcts_rl.search.tree import ROOT, Tree, edge_range, reward_at


@inlined
def is_candidate(node: Record, edge: Record) -> bool:
    """Whether `edge` could beat what `node` is sure of or, at a solved node, achieves it."""
    if node.lower == node.upper:
        return edge.lower >= node.lower
    return edge.upper > node.lower


@inlined
def value_to_beat(tree: Tree, depth: int) -> float:
    """What must follow the path's first `depth` steps for it to equal the best complete path."""
    value = tree.nodes[ROOT].lower
    for level in range(depth):
        value = (value - reward_at(tree, level)) / tree.settings.gamma
    return value


@inlined
def is_pruned(tree: Tree, depth: int) -> bool:
    return tree.settings["prune"] and _costs_too_much(tree, depth)


@kernel
def _costs_too_much(tree: Tree, depth: int) -> bool:
    return value_to_beat(tree, depth) > 0


@inlined
def prove(tree: Tree, depth: int, ended: bool) -> None:
    """Carry the leaf's bounds up the path: its value if it `ended`, or else the cost bound."""
    leaf = tree.edges[tree.path[depth - 1].edge]
    if leaf.proof_length > 0 and leaf.lower == leaf.upper and not tree.settings.prune:
        return  # this ending has been met before
    owner = tree.nodes[tree.path[depth - 1].node].player
    carry_up(tree, depth, owner, 0.0 if ended else -np.inf, 0.0, as_int64(0))


@inlined
def carry_up(tree: Tree, depth: int, owner: int, lower: float, upper: float, length: int) -> None:
    """Take up the path the bounds on what `owner` gets after its first `depth` steps."""
    for level in range(depth - 1, -1, -1):
        step = tree.path[level]
        node, edge = tree.nodes[step.node], tree.edges[step.edge]
        if node.player != owner:
            lower, upper, owner = -upper, -lower, node.player
        if tree.settings.knowledge and edge.lower == edge.upper:
            return  # the tree below may know less
        edge.lower = reward_at(tree, level) + tree.settings.gamma * lower
        edge.upper = reward_at(tree, level) + tree.settings.gamma * upper
        edge.proof_length = length + 1

        lower, upper = -np.inf, -np.inf
        for index in edge_range(node):
            lower, upper = max(lower, tree.edges[index].lower), max(upper, tree.edges[index].upper)
        if lower == node.lower and upper == node.upper and not tree.settings.prune:
            return  # only pruning learns from the rewards of new steps above
        node.lower, node.upper = lower, upper
        length = proof_length(tree, node)


@inlined
def proof_length(tree: Tree, node: Record) -> int:
    """Moves to the end if a winner hurries and anyone else delays."""
    shortest, longest = 2**31 - 1, 0
    for index in edge_range(node):
        edge = tree.edges[index]
        if edge.lower == node.lower:
            shortest, longest = min(shortest, edge.proof_length), max(longest, edge.proof_length)
    return shortest if node.lower > 0 else longest

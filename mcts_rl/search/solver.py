"""Proven values in deterministic worlds.

This is MCTS-Solver (Winands, Björnsson and Saito 2008) with a lower and an upper bound on every
value (Cazenave and Saffidine 2010), so that draws are proven as well as wins and losses.
"""

import numpy as np

from mcts_rl.jit import Record, inlined
from mcts_rl.search.tree import Tree, edge_range


@inlined
def is_candidate(node: Record, edge: Record) -> bool:
    """Whether `edge` could beat what `node` is sure of or, at a solved node, achieves it."""
    if node.lower == node.upper:
        return edge.lower >= node.lower
    return edge.upper > node.lower


@inlined
def prove(tree: Tree, depth: int) -> None:
    """Carry the exact value of an episode's last move up the path, as far as it changes bounds."""
    lower, upper, length = 0.0, 0.0, 0
    owner = tree.nodes[tree.path[depth - 1].node].player
    for level in range(depth - 1, -1, -1):
        step = tree.path[level]
        node, edge = tree.nodes[step.node], tree.edges[step.edge]
        if node.player != owner:
            lower, upper, owner = -upper, -lower, node.player
        edge.lower = step.reward + tree.settings.gamma * lower
        edge.upper = step.reward + tree.settings.gamma * upper
        edge.proof_length = length + 1

        lower, upper = -np.inf, -np.inf
        for index in edge_range(node):
            lower, upper = max(lower, tree.edges[index].lower), max(upper, tree.edges[index].upper)
        if lower == node.lower and upper == node.upper:
            return
        node.lower, node.upper = lower, upper
        length = _proof_length(tree, node)


@inlined
def _proof_length(tree: Tree, node: Record) -> int:
    """Moves to the end if a winner hurries and anyone else delays."""
    shortest, longest = 2**31 - 1, 0
    for index in edge_range(node):
        edge = tree.edges[index]
        if edge.lower == node.lower:
            shortest, longest = min(shortest, edge.proof_length), max(longest, edge.proof_length)
    return shortest if node.lower > 0 else longest

"""Equal states as one node, in a compiled world without chance.

Two paths share a node if they reach the same state in as many steps, with the same last rewards. So
the graph has no cycles, and rewards can stay on the nodes. A node's entry in `tree.positions` has
the node's own number. Values are recomputed from the children, as in KataGo's GraphSearch.md.
"""

from typing import Any

import numpy as np

from mcts_rl.compile.jit import Array, Record, inlined, kernel, outlined
from mcts_rl.search.hash_table import ABSENT, clear, enter, find, mixed, with_epoch
from mcts_rl.search.solver import proof_length
from mcts_rl.search.tree import NO_NODE, ROOT, Tree, edge_range


@outlined
def link(tree: Tree, depth: int, player: int, state: Any) -> int:
    """Join the path to the node of this `state`'s hash, or leave its key for `add_node`."""
    key = mixed(state, (tree.plies[ROOT] + depth) * len(tree.returns) + player)
    for each in range(len(tree.returns) * tree.path[depth - 1].paid):
        key = with_epoch(key, tree.rewards[depth - 1, each])
    node, tree.now.key = find(tree.positions, key), key
    if node == ABSENT:
        return NO_NODE
    tree.edges[tree.path[depth - 1].edge].child = node
    return node


@kernel
def renumber(tree: Tree, kept: Array) -> None:
    """Called after `keep_subtree`, with the former number of each node."""
    clear(tree.positions)
    for node in range(len(kept)):
        tree.plies[node] = tree.plies[kept[node]]
        enter(tree.positions, tree.positions.keys[kept[node]])


@outlined
def recompute(tree: Tree, node: Record) -> None:
    """Bring a node and its edges up to date, as other paths may have changed their children."""
    settings, total, best, lower, upper = tree.settings, 0.0, -np.inf, -np.inf, -np.inf
    for index in edge_range(node):
        edge = tree.edges[index]
        minimax = edge.value
        if edge.visits > 0 and edge.child != NO_NODE and tree.nodes[edge.child].visits > 0:
            minimax = _follow_child(tree, node, edge)
        if edge.visits > 0:
            total, best = total + edge.visits * max(edge.value, node.lower), max(best, minimax)
        lower, upper = max(lower, edge.lower), max(upper, edge.upper)
    node.value, node.minimax = total / node.visits, best
    if settings.solver:
        node.lower, node.upper = lower, upper


@inlined
def _follow_child(tree: Tree, node: Record, edge: Record) -> float:
    """Give the edge its child's value and bounds, and return its minimax value."""
    child, settings = tree.nodes[edge.child], tree.settings
    reward = tree.node_rewards[edge.child, node.player] if child.paid else 0.0
    scale = settings.gamma if child.player == node.player else -settings.gamma
    mean = child.value
    if child.estimate == child.estimate:  # not NaN
        mean += (child.estimate - mean) / (child.visits + 1)
    share = 1.0 if settings.max_backup else settings.minimax
    edge.value = reward + scale * (mean + share * (child.minimax - mean))
    if settings.solver:
        ends = reward + scale * child.lower, reward + scale * child.upper
        if min(ends) > edge.lower or max(ends) < edge.upper:
            edge.lower, edge.upper = min(ends), max(ends)
            edge.proof_length = proof_length(tree, child) + 1
    return reward + scale * child.minimax

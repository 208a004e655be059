"""Rounds in which one tree chooses leaves, others roll them out, and the tree backs up the results.

The leaves are either the first children of the leaf that selection reaches, or drawn from the whole
tree. The tree's `expand_after` must be NEVER.
"""

import math

import numpy as np

from mcts_rl.compile.jit import Array, as_int64, inlined, kernel
from mcts_rl.search.backup import back_up
from mcts_rl.search.batching import Leaves
from mcts_rl.search.phases import descend, expand
from mcts_rl.search.selection import ucb1
from mcts_rl.search.simulator import ENDED, Simulator
from mcts_rl.search.tree import NO_NODE, ROOT, Tree, edge_range, has_room

_UNVISITED = 0.01  # the UCT value of a leaf without visits


@kernel
def choose_children(tree: Tree, simulator: Simulator, most: int, chosen: Array) -> int:
    """Select a leaf and expand it. Write the edges of its `most` first children to `chosen`."""
    depth, player = descend(tree, simulator, ROOT, 0)
    if not _can_expand(tree, depth, player):
        chosen[0] = tree.path[depth - 1].edge
        return 1
    node = tree.nodes[expand(tree, simulator, depth, player, 0)]
    for rank in range(min(most, node.edge_count)):
        chosen[rank] = node.first_edge + rank
    return min(most, node.edge_count)


@kernel
def weigh_leaves(tree: Tree, weights: Array) -> None:
    """Write each edge's UCT value, on a scale where returns span [0, 1]; or 0 if it is no leaf."""
    limit = tree.settings.max_return
    for number in range(tree.used.nodes):
        log_total = math.log(tree.nodes[number].visits + 1)
        for index in edge_range(tree.nodes[number]):
            edge, weight = tree.edges[index], _UNVISITED
            if edge.visits > 0:
                bonus = tree.settings.c * ucb1(log_total, edge.visits)
                weight = max(weight, (edge.value + limit) / (2 * limit) + bonus)
            weights[index] = weight if edge.child == NO_NODE else 0.0


@kernel
def trace(tree: Tree, simulator: Simulator, chosen: Array, above: Array, leaves: Leaves) -> None:
    """Fill `leaves` with the path to each chosen edge, and the state after it.

    `above` receives the step that leads to each node.
    """
    for number in range(tree.used.nodes):
        for index in edge_range(tree.nodes[number]):
            if tree.edges[index].child != NO_NODE:
                step = above[tree.edges[index].child]
                step.node, step.edge = number, index
                step.reward = tree.nodes[tree.edges[index].child].reward
    for leaf in range(len(chosen)):
        node, depth = _owner(tree, chosen[leaf]), 1
        ancestor = node
        while ancestor != ROOT:
            ancestor, depth = as_int64(above[ancestor].node), depth + 1
        path, last = leaves.paths[leaf], leaves.paths[leaf, depth - 1]
        last.node, last.edge, leaves.depths[leaf] = node, chosen[leaf], depth
        for level in range(depth - 1, 0, -1):
            path[level - 1] = above[path[level].node]
        simulator.restore(node)
        last.reward, leaves.players[leaf], _ = simulator.step(tree.edges[last.edge].action)
        simulator.save(leaves.first_slot + leaf)


@inlined
def _owner(tree: Tree, edge: int) -> int:
    """The node that holds an edge. Nodes and their edges lie in the same order."""
    low, high = as_int64(ROOT), tree.used.nodes
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if tree.nodes[middle].first_edge <= edge else (low, middle)
    return low


@kernel
def roll_out(
    simulator: Simulator, slots: Array, steps_left: Array, moves: Array, values: Array
) -> None:
    """Write the value of one rollout from each of the `slots`."""
    for index in range(len(slots)):
        simulator.restore(slots[index])
        values[index] = simulator.evaluate(steps_left[index], moves)[0]


@kernel
def reduce(tree: Tree, simulator: Simulator, leaves: Leaves, values: Array, grows: bool) -> None:
    """Back up each leaf's row of `values`, but for NaNs. If it `grows`, a visited leaf expands."""
    for leaf in range(len(values)):
        depth, player = leaves.depths[leaf], leaves.players[leaf]
        for level in range(depth):
            tree.path[level] = leaves.paths[leaf, level]
        is_visited = tree.edges[tree.path[depth - 1].edge].visits > 0
        for value in values[leaf]:
            if not np.isnan(value):
                back_up(tree, depth, value, player)
        if grows and is_visited and _can_expand(tree, depth, player):
            simulator.restore(leaves.first_slot + leaf)
            expand(tree, simulator, depth, player, 0)


@inlined
def _can_expand(tree: Tree, depth: int, player: int) -> bool:
    return player != ENDED and depth < tree.settings.horizon and has_room(tree)

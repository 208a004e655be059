"""Rounds in which one tree chooses leaves, others roll them out, and the tree backs up the results.

The leaves are either the first children of the leaf that selection reaches, or drawn from the whole
tree. The tree's `expand_after` must be NEVER.
"""

import math

import numpy as np

from mcts_rl.compile.jit import Array, as_int64, inlined, kernel
from mcts_rl.search.backup import back_up
from mcts_rl.search.batching import Leaves, keep_path, recall_path
from mcts_rl.search.phases import can_expand, descend, expand
from mcts_rl.search.protocols import ENDED, Evaluator, Simulator
from mcts_rl.search.selection import scale_of, ucb1
from mcts_rl.search.tree import (
    NO_NODE,
    ROOT,
    Tree,
    copy_vector,
    edge_range,
    note_rewards,
    recall_rewards,
)

_UNVISITED = 0.01  # the UCT value of a leaf without visits


@kernel
def choose_children(
    tree: Tree, simulator: Simulator, evaluator: Evaluator, most: int, chosen: Array
) -> int:
    """Select a leaf and expand it. Write the edges of its `most` first children to `chosen`."""
    depth, player = descend(tree, simulator, evaluator, ROOT, 0)
    if not can_expand(tree, depth, player, 0):
        chosen[0] = tree.path[depth - 1].edge
        return 1
    node = tree.nodes[expand(tree, simulator, evaluator, depth, player)]
    for rank in range(min(most, node.edge_count)):
        chosen[rank] = node.first_edge + rank
    return min(most, node.edge_count)


@kernel
def weigh_leaves(tree: Tree, weights: Array) -> None:
    """Write each edge's UCT value, on a scale where returns span [0, 1]; or 0 if it is no leaf."""
    for number in range(tree.used.nodes):
        log_total = math.log(tree.nodes[number].visits + 1)
        lowest, span = scale_of(tree.nodes[number])
        for index in edge_range(tree.nodes[number]):
            edge, weight = tree.edges[index], _UNVISITED
            if edge.visits > 0:
                bonus = tree.settings.c * ucb1(log_total, edge.visits)
                weight = max(weight, (edge.value - lowest) / span + bonus)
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
    for leaf in range(len(chosen)):
        node, depth = _owner(tree, chosen[leaf]), 1
        ancestor = node
        while ancestor != ROOT:
            ancestor, depth = as_int64(above[ancestor].node), depth + 1
        path = tree.path
        path[depth - 1].node, path[depth - 1].edge = node, chosen[leaf]
        for level in range(depth - 1, 0, -1):
            path[level - 1] = above[path[level].node]
            recall_rewards(tree, level - 1, path[level].node)
        simulator.restore(node)
        player = simulator.step(tree.edges[chosen[leaf]].action, tree.rewards[depth - 1])
        note_rewards(tree, depth - 1)
        simulator.save(leaves.first_slot + leaf)
        keep_path(tree, leaves, leaf, depth, player)


@inlined
def _owner(tree: Tree, edge: int) -> int:
    """The node that holds an edge. Nodes and their edges lie in the same order."""
    low, high = as_int64(ROOT), tree.used.nodes
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if tree.nodes[middle].first_edge <= edge else (low, middle)
    return low


@kernel
def evaluate_slots(
    simulator: Simulator,
    evaluator: Evaluator,
    slots: Array,
    players: Array,
    steps_left: Array,
    moves: Array,
    returns: Array,
) -> None:
    """Write the returns of one rollout from each of the `slots`."""
    for index, slot in enumerate(slots):
        simulator.restore(slot)
        evaluator.evaluate(simulator, players[slot], steps_left[slot], moves, returns[index])


@kernel
def reduce(
    tree: Tree,
    simulator: Simulator,
    evaluator: Evaluator,
    leaves: Leaves,
    returns: Array,
    grows: bool,
) -> None:
    """Back up `returns` [leaves, rollouts, P] but for NaNs. If it `grows`, visited leaves grow."""
    for leaf in range(len(returns)):
        depth, player = recall_path(tree, leaves, leaf)
        is_visited = tree.edges[tree.path[depth - 1].edge].visits > 0
        for rollout in range(returns.shape[1]):
            if not np.isnan(returns[leaf, rollout, 0]):
                copy_vector(tree.returns, returns[leaf, rollout])
                back_up(tree, depth, player == ENDED)
        if grows and is_visited and can_expand(tree, depth, player, 0):
            simulator.restore(leaves.first_slot + leaf)
            expand(tree, simulator, evaluator, depth, player)

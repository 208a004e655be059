"""Simulations in batches, for a network that judges many leaves at once.

A descent leaves a virtual loss on its path, so that the next goes elsewhere. The losses are undone
exactly, latest first, before anything real is backed up.
"""

import math
from typing import NamedTuple

import numpy as np

from mcts_rl.compile.jit import Array, inlined, kernel
from mcts_rl.compile.pinning import pin
from mcts_rl.search.backup import add_virtual_loss, back_up
from mcts_rl.search.outcomes import find_outcome
from mcts_rl.search.phases import can_expand, descend, evaluate
from mcts_rl.search.protocols import ENDED, Evaluator, Simulator, set_zero_sum
from mcts_rl.search.tree import NO_NODE, ROOT, STEP, Tree, add_node, copy_vector


class Leaves(NamedTuple):
    """B leaves at most H steps deep. Leaf i's state lies in the slot `first_slot` + i."""

    first_slot: int
    paths: Array  # STEP [B, H]
    rewards: Array  # float64 [B, H, P]
    means: Array  # float64 [B, H], each edge's value before its virtual loss
    depths: Array  # int64 [B]
    players: Array  # int64 [B]


def new_leaves(tree: Tree, size: int, first_slot: int) -> Leaves:
    shape = (size, *tree.rewards.shape)
    counts = np.zeros((2, size), np.int64)
    paths = np.zeros(shape[:2], STEP), np.zeros(shape), np.zeros(shape[:2])
    return pin(Leaves(first_slot, *paths, *counts))


@inlined
def keep_path(tree: Tree, leaves: Leaves, leaf: int, depth: int, player: int) -> None:
    leaves.depths[leaf], leaves.players[leaf] = depth, player
    for level in range(depth):
        leaves.paths[leaf, level] = tree.path[level]
        copy_vector(leaves.rewards[leaf, level], tree.rewards[level])


@kernel
def recall_path(tree: Tree, leaves: Leaves, leaf: int) -> tuple[int, int]:
    """Make a leaf's path the tree's. Return its length, and the player to move at the leaf."""
    for level in range(leaves.depths[leaf]):
        tree.path[level] = leaves.paths[leaf, level]
        copy_vector(tree.rewards[level], leaves.rewards[leaf, level])
    return leaves.depths[leaf], leaves.players[leaf]


@kernel
def gather(
    tree: Tree, simulator: Simulator, evaluator: Evaluator, leaves: Leaves, count: int
) -> None:
    """Descend to `count` leaves. The tree's `expand_after` must be NEVER."""
    for leaf in range(count):
        depth, player = descend(tree, simulator, evaluator, ROOT, 0)
        simulator.save(leaves.first_slot + leaf)
        hold_leaf(tree, leaves, leaf, depth, player)
    release_leaves(tree, leaves, count)


@kernel
def hold_leaf(tree: Tree, leaves: Leaves, leaf: int, depth: int, player: int) -> None:
    """Store the path, and lay a virtual loss on it."""
    for level in range(depth):
        leaves.means[leaf, level] = tree.edges[tree.path[level].edge].value
    add_virtual_loss(tree, depth, 1, False)
    keep_path(tree, leaves, leaf, depth, player)


@kernel
def release_leaves(tree: Tree, leaves: Leaves, count: int) -> None:
    for leaf in range(count - 1, -1, -1):
        depth = recall_path(tree, leaves, leaf)[0]
        add_virtual_loss(tree, depth, -1, False)
        for level in range(depth):
            tree.edges[tree.path[level].edge].value = leaves.means[leaf, level]


@kernel
def is_new_leaf(tree: Tree, depth: int, player: int) -> bool:
    """Whether the end of the path may become a node. An earlier leaf of its batch may have."""
    if not can_expand(tree, depth, player, 0):
        return False
    if tree.settings.deterministic:
        return tree.edges[tree.path[depth - 1].edge].child == NO_NODE
    return find_outcome(tree, depth, player) == NO_NODE


@kernel
def deliver(
    tree: Tree,
    simulator: Simulator,
    evaluator: Evaluator,
    leaves: Leaves,
    logits: Array,
    values: Array,
    mix: float,
) -> None:
    """Expand the gathered leaves and back them up. Unless `mix` is 1, rollouts have a share."""
    for leaf in range(len(values)):
        (depth, player), value = recall_path(tree, leaves, leaf), float(values[leaf])
        simulator.restore(leaves.first_slot + leaf)
        is_new = tree.edges[tree.path[depth - 1].edge].child == NO_NODE
        if is_new and can_expand(tree, depth, player, 0):
            expand_judged(tree, simulator, depth, player, logits[leaf], value)
        evaluate(tree, simulator, evaluator, depth, player)
        if player != ENDED:
            set_zero_sum(tree.returns, player, mix * value + (1 - mix) * tree.returns[player])
        back_up(tree, depth, player == ENDED)


@kernel
def expand_judged(
    tree: Tree, simulator: Simulator, depth: int, player: int, logits: Array, value: float
) -> None:
    """`phases.expand`, for a state that the network has judged."""
    count = simulator.legal(tree.actions)
    total = exponentials(logits, tree.actions, count, 1.0, tree.priors)
    for index in range(count):
        tree.priors[index] /= total
    node = add_node(tree, depth, player, count)
    tree.nodes[node].estimate = value
    simulator.save(node)


@inlined
def exponentials(logits: Array, actions: Array, count: int, power: float, out: Array) -> float:
    """Write the actions' probabilities to a `power`, all times one factor, and return their sum."""
    top, total = -np.inf, 0.0
    for index in range(count):
        top = max(top, logits[actions[index]])
    for index in range(count):
        out[index] = math.exp(power * (logits[actions[index]] - top))
        total += out[index]
    return total

"""Simulations in batches, for a network that judges many leaves at once.

A descent leaves a virtual loss on its path, so that the next goes elsewhere (Chaslot, Winands and
van den Herik 2008). The losses are undone exactly, latest first, before anything real is backed up.
"""

import math
from typing import NamedTuple

import numpy as np

from mcts_rl.compile.jit import Array, inlined, kernel
from mcts_rl.search.backup import back_up
from mcts_rl.search.phases import descend, evaluate
from mcts_rl.search.simulator import ENDED, Simulator
from mcts_rl.search.tree import NO_NODE, ROOT, STEP, Tree, add_node, has_room


class Leaves(NamedTuple):
    """B leaves at most H steps deep. Leaf i's state lies in the slot `first_slot` + i."""

    first_slot: int
    paths: Array  # STEP [B, H]
    hidden: Array  # float64 [B, H], each edge's value before its virtual loss
    depths: Array  # int64 [B]
    players: Array  # int64 [B]


def new_leaves(size: int, horizon: int, first_slot: int) -> Leaves:
    paths, hidden = np.zeros((size, horizon), STEP), np.zeros((size, horizon))
    return Leaves(first_slot, paths, hidden, *np.zeros((2, size), np.int64))


@kernel
def gather(tree: Tree, simulator: Simulator, leaves: Leaves, count: int) -> None:
    """Descend to `count` leaves. The tree's `expand_after` must be NEVER."""
    for leaf in range(count):
        depth, leaves.players[leaf] = descend(tree, simulator, ROOT, 0)
        leaves.depths[leaf] = depth
        simulator.save(leaves.first_slot + leaf)
        for level in range(depth):
            leaves.paths[leaf, level] = step = tree.path[level]
            node, edge = tree.nodes[step.node], tree.edges[step.edge]
            leaves.hidden[leaf, level] = edge.value
            node.visits, edge.visits = node.visits + 1, edge.visits + 1
            edge.value += (node.lowest - edge.value) / edge.visits
    for leaf in range(count - 1, -1, -1):
        for level in range(leaves.depths[leaf]):
            step = leaves.paths[leaf, level]
            tree.nodes[step.node].visits -= 1
            tree.edges[step.edge].visits -= 1
            tree.edges[step.edge].value = leaves.hidden[leaf, level]


@kernel
def deliver(
    tree: Tree, simulator: Simulator, leaves: Leaves, logits: Array, values: Array, mix: float
) -> None:
    """Expand the gathered leaves and back them up. Unless `mix` is 1, rollouts have a share."""
    for leaf in range(len(values)):
        depth, player, value = leaves.depths[leaf], leaves.players[leaf], float(values[leaf])
        for level in range(depth):
            tree.path[level] = leaves.paths[leaf, level]
        simulator.restore(leaves.first_slot + leaf)
        is_new = tree.edges[tree.path[depth - 1].edge].child == NO_NODE
        if player != ENDED and is_new and depth < tree.settings.horizon and has_room(tree):
            _expand(tree, simulator, depth, player, logits[leaf], value)
        rolled = evaluate(tree, simulator, depth, player)
        back_up(tree, depth, 0.0 if player == ENDED else mix * value + (1 - mix) * rolled, player)


@inlined
def _expand(
    tree: Tree, simulator: Simulator, depth: int, player: int, logits: Array, value: float
) -> None:
    count = simulator.legal(tree.actions, tree.priors)
    total = exponentials(logits, tree.actions, count, 1.0, tree.priors)
    for index in range(count):
        tree.priors[index] /= total
    node = add_node(tree, depth, player, 0, count)
    tree.nodes[node].estimate = value
    simulator.save(node)


plant = kernel(_expand)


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

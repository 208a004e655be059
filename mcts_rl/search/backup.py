"""How a leaf's value changes the statistics above it."""

import numpy as np

from mcts_rl.compile.jit import Record, inlined, kernel, outlined
from mcts_rl.search.simulator import ENDED
from mcts_rl.search.solver import prove
from mcts_rl.search.tree import NO_NODE, UCB1_TUNED, Tree, edge_range


@kernel
def back_up(tree: Tree, depth: int, value: float, owner: int) -> None:
    """Add one return to each of the path's `depth` edges. `value` is `owner`'s, at the leaf."""
    back_up_to(tree, 0, depth, value, owner)


@inlined
def back_up_to(tree: Tree, top: int, depth: int, value: float, owner: int) -> float:
    """`back_up`, but for the path's first `top` steps. Return the value at the node after them."""
    settings = tree.settings
    if settings.prune or (settings.solver and owner == ENDED):
        prove(tree, depth, owner == ENDED)
    for level in range(depth - 1, top - 1, -1):
        step = tree.path[level]
        node, edge = tree.nodes[step.node], tree.edges[step.edge]
        value = _return_at(node, step, value, owner, settings.gamma)
        owner = node.player

        edge.visits += 1
        surprise = value - edge.value
        if not settings.max_backup:
            edge.value += surprise / edge.visits
        elif surprise > 0 or edge.visits == 1:
            edge.value = value
        if settings.selection == UCB1_TUNED:
            edge.variance += (surprise * (value - edge.value) - edge.variance) / edge.visits
        if settings.solver and edge.value < node.lower:
            value = node.lower  # the move was only a try: the player would take the sure result

        node.visits += 1
        node.value += (value - node.value) / node.visits
        node.lowest, node.highest = min(node.lowest, value), max(node.highest, value)
        if settings.minimax > 0:
            _back_up_minimax(tree, node, edge)
    return value


@inlined
def add_returns(record: Record, visits: int, total: float) -> None:
    """Add `visits` returns with this `total` to an edge's or node's mean, or take them away."""
    count = record.visits + visits
    record.value = (record.value * record.visits + total) / count if count > 0 else 0.0
    record.visits = count


@outlined
def _back_up_minimax(tree: Tree, node: Record, edge: Record) -> None:
    """Give the edge its share of minimax (Lanctot and others 2014). A leaf keeps its mean."""
    if edge.child != NO_NODE and tree.nodes[edge.child].visits > 0:
        child = tree.nodes[edge.child]
        value = child.value + tree.settings.minimax * (child.minimax - child.value)
        edge.value = _return_at(node, child, value, child.player, tree.settings.gamma)
    best = -np.inf
    for index in edge_range(node):
        tried = tree.edges[index]
        if tried.child != NO_NODE and tree.nodes[tried.child].visits > 0:
            below = tree.nodes[tried.child]
            value = _return_at(node, below, below.minimax, below.player, tree.settings.gamma)
            best = max(best, value)
        elif tried.visits > 0:
            best = max(best, tried.value)
    node.minimax = best


@kernel
def credit_rave(tree: Tree, depth: int, move_count: int, value: float, owner: int) -> None:
    """Credit each edge along the path whose action its own player was the first to play later.

    The simulation is the path followed by `move_count` of `tree.moves`. Going through it backwards
    leaves in `first_played` who played each action first from the present node on.
    """
    stamp = tree.first_played[len(tree.actions)] + 2  # a new stamp outdates the whole table
    tree.first_played[len(tree.actions)] = stamp
    for index in range(move_count - 1, -1, -1):
        move = tree.moves[index]
        tree.first_played[move >> 1] = stamp + (move & 1)
    for level in range(depth - 1, -1, -1):
        step = tree.path[level]
        node = tree.nodes[step.node]
        value = _return_at(node, step, value, owner, tree.settings.gamma)
        owner = node.player
        tree.first_played[tree.edges[step.edge].action] = stamp + owner
        for index in edge_range(node):
            edge = tree.edges[index]
            if tree.first_played[edge.action] == stamp + owner:
                edge.rave_visits += 1
                edge.rave_value += (value - edge.rave_value) / edge.rave_visits


@inlined
def _return_at(node: Record, step: Record, value: float, owner: int, gamma: float) -> float:
    """The return of the player at `node`, given the `value` to `owner` of what follows `step`."""
    return step.reward + gamma * (value if owner == node.player else -value)

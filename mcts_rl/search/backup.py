"""How a leaf's value changes the statistics above it."""

import numpy as np

from mcts_rl.compile.jit import Array, Record, inlined, kernel, outlined
from mcts_rl.search.grave import credit_table
from mcts_rl.search.regret import update_regrets
from mcts_rl.search.solver import prove
from mcts_rl.search.transpositions import recompute
from mcts_rl.search.tree import NO_NODE, REGRET, UCB1_TUNED, Tree, edge_range


@kernel
def back_up(tree: Tree, depth: int, ended: bool) -> None:
    """Add `tree.returns`, the leaf's, to each of the path's `depth` edges. Each takes its mover's.

    Every player thus seeks their own return, which is max-n (Luckhardt and Irani 1986).
    """
    back_up_to(tree, 0, depth, ended)


@inlined
def back_up_to(tree: Tree, top: int, depth: int, ended: bool) -> None:
    """`back_up`, stopping below the first `top` steps. `tree.returns` is left as it is there."""
    settings = tree.settings
    if settings.prune or (settings.solver and ended):
        prove(tree, depth, ended)
    for level in range(depth - 1, top - 1, -1):
        step = tree.path[level]
        node, edge = tree.nodes[step.node], tree.edges[step.edge]
        _discount(tree, level, tree.returns)
        value = tree.returns[node.player]

        if settings.selection == REGRET:
            update_regrets(tree, level, value)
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
            tree.returns[len(tree.returns) - 1 - node.player] = -value  # the other, if there is one
            tree.returns[node.player] = value

        node.visits += 1
        node.value += (value - node.value) / node.visits
        node.lowest, node.highest = min(node.lowest, value), max(node.highest, value)
        if settings.transpositions:
            recompute(tree, node)
        elif settings.minimax > 0:
            _back_up_minimax(tree, node, edge)


@inlined
def _discount(tree: Tree, level: int, returns: Array) -> None:
    """Turn the returns after a step of the path into those before it."""
    paid, gamma = tree.path[level].paid, tree.settings.gamma
    if paid or gamma != 1:
        for player in range(len(returns)):
            reward = tree.rewards[level, player] if paid else 0.0
            returns[player] = reward + gamma * returns[player]


@inlined
def add_virtual_loss(tree: Tree, depth: int, count: int, moves_nodes: bool) -> None:
    """Add `count` of the lowest return along the path, or with a negative count take them away.

    That steers other descents away until the path's result is in (Chaslot, Winands and van den
    Herik 2008). Unless it `moves_nodes`, only the edges' means change.
    """
    for level in range(depth):
        step = tree.path[level]
        node, edge = tree.nodes[step.node], tree.edges[step.edge]
        if count > 0:
            step.loss = node.lowest if node.lowest < np.inf else 0.0
        edge.visits += count
        edge.value += count * (step.loss - edge.value) / edge.visits if edge.visits else -edge.value
        node.visits += count
        if moves_nodes:
            node.value += (
                count * (step.loss - node.value) / node.visits if node.visits else -node.value
            )


@outlined
def _back_up_minimax(tree: Tree, node: Record, edge: Record) -> None:
    """Give the edge its share of minimax (Lanctot and others 2014). A leaf keeps its mean."""
    if edge.child != NO_NODE and tree.nodes[edge.child].visits > 0:
        child = tree.nodes[edge.child]
        value = child.value + tree.settings.minimax * (child.minimax - child.value)
        edge.value = _return_through(tree, node, edge.child, value)
    best = -np.inf
    for index in edge_range(node):
        tried = tree.edges[index]
        if tried.child != NO_NODE and tree.nodes[tried.child].visits > 0:
            value = _return_through(tree, node, tried.child, tree.nodes[tried.child].minimax)
            best = max(best, value)
        elif tried.visits > 0:
            best = max(best, tried.value)
    node.minimax = best


@inlined
def _return_through(tree: Tree, node: Record, child: int, value: float) -> float:
    """At zero sum, the return of the player at `node`, given the `value` at its `child`."""
    reward = tree.node_rewards[child, node.player] if tree.nodes[child].paid else 0.0
    value = value if tree.nodes[child].player == node.player else -value
    return reward + tree.settings.gamma * value


@inlined
def credit_rave(tree: Tree, depth: int, move_count: int) -> None:
    """Credit each edge along the path whose action its own player was the first to play later.

    The simulation is the path followed by `move_count` of `tree.moves`, and it uses up
    `tree.sample`. Going through it backwards leaves in `first_played` who played each action first
    from the present node on.
    """
    bits = tree.settings.player_bits & 31
    stamp = tree.first_played[len(tree.actions)] + (1 << bits)  # which outdates the whole table
    tree.first_played[len(tree.actions)] = stamp
    for index in range(move_count - 1, -1, -1):
        move = tree.moves[index]
        tree.first_played[move >> bits] = stamp + (move & ((1 << bits) - 1))
    for level in range(depth - 1, -1, -1):
        step = tree.path[level]
        node = tree.nodes[step.node]
        _discount(tree, level, tree.sample)
        value, own = tree.sample[node.player], stamp + node.player
        tree.first_played[tree.edges[step.edge].action] = own
        if tree.settings.grave:
            credit_table(tree, step.node, stamp)
            continue
        for index in edge_range(node):
            edge = tree.edges[index]
            if tree.first_played[edge.action] == own:
                edge.rave_visits += 1
                edge.rave_value += (value - edge.rave_value) / edge.rave_visits

"""One tree that several threads search at once (Chaslot, Winands and van den Herik 2008).

Each thread has a lane: the same nodes and edges, with working space of its own. A thread holds the
lock to reserve a node or to change visits and values. It selects and rolls out without the lock, so
selection may read a value one simulation old, and RAVE may lose an update.

Handing the top of the tree from one core's cache to another's takes longer than a short simulation.
So those come in bursts: a thread selects one large subtree, runs several simulations in it, and
then backs them all up to the root.
"""

from typing import NamedTuple

import numpy as np

from mcts_rl.jit import Array, Record, apart, inlined, kernel, wide
from mcts_rl.locks import acquire, release
from mcts_rl.search.backup import back_up, back_up_to, pool
from mcts_rl.search.phases import descend, evaluate, is_settled
from mcts_rl.search.selection import select
from mcts_rl.search.simulator import ENDED, Simulator
from mcts_rl.search.tree import NO_EDGE, NO_NODE, ROOT, Tree, add_node, has_room, new_tree

LONGEST_BURST = 16
_SHARE = 8  # a burst adds at most an eighth to its subtree's visits


class Lane(NamedTuple):
    tree: Tree  # its `used` says where this lane's next node goes
    number: int
    returns: Array  # float64, of the present burst
    expand_after: int  # the tree's own must be NEVER
    # Shared by all lanes.
    lock: Array
    used: Record
    claims: Array  # int64, the edge to which each lane last gave a child


def new_lanes(tree: Tree, count: int, expand_after: int) -> list[Lane]:
    shared = apart(1, np.int64), tree.used, apart(count, np.int64)

    def own(number: int) -> Tree:
        empty, slot = new_tree(tree.settings, 0, 0, len(tree.actions)), tree.spare_slot + number
        return empty._replace(nodes=tree.nodes, edges=tree.edges, spare_slot=slot)

    return [
        Lane(own(number), number, apart(LONGEST_BURST, np.float64), expand_after, *shared)
        for number in range(count)
    ]


@kernel
def simulate_shared(
    lane: Lane, simulator: Simulator, burst: int, count: int, budget_left: int
) -> tuple[int, bool]:
    """`phases.simulate`, in bursts of at most `burst`."""
    tree, root, done = lane.tree, lane.tree.nodes[ROOT], 0
    while done < count:
        size = min(burst, count - done, root.visits // (root.edge_count * _SHARE))
        start, top = _large_subtree(tree, _SHARE * size) if size > 1 else (wide(ROOT), wide(0))
        size = size if top else 1
        _run_burst(lane, simulator, start, top, size)
        done += size
        if tree.settings.settle and is_settled(tree, budget_left - done):
            return done, True
    return count, False


@inlined
def _large_subtree(tree: Tree, least: int) -> tuple[int, int]:
    """Select down to the last node with at `least` so many visits. Return it and its depth."""
    node, depth = wide(ROOT), wide(0)
    while True:
        edge = select(tree, tree.nodes[node], depth)
        child = NO_NODE if edge == NO_EDGE else tree.edges[edge].child
        if child == NO_NODE or tree.nodes[child].visits < least:
            return node, depth
        step = tree.path[depth]
        step.node, step.edge, step.reward = node, edge, tree.nodes[child].reward
        node, depth = wide(child), depth + 1


@inlined
def _run_burst(lane: Lane, simulator: Simulator, start: int, top: int, size: int) -> None:
    """Virtual losses lie on the `top` steps to `start` or, from the root, on the whole path."""
    tree = lane.tree
    for turn in range(size):
        depth, player = _reach_leaf(lane, simulator, start, top)
        if turn == 0:
            acquire(lane.lock)
            _add_losses(tree, top or depth, size)
            release(lane.lock)
        value, is_last = evaluate(tree, simulator, depth, player), turn == size - 1
        acquire(lane.lock)
        if is_last:
            _add_losses(tree, top or depth, -size)
        lane.returns[turn] = back_up_to(tree, top, depth, value, player)
        if is_last and top:
            for index in range(size):
                back_up(tree, top, lane.returns[index], wide(tree.nodes[start].player))
        release(lane.lock)


@inlined
def _reach_leaf(lane: Lane, simulator: Simulator, node: int, depth: int) -> tuple[int, int]:
    """`descend`, for a tree to which other threads add nodes too."""
    tree = lane.tree
    while True:
        depth, player = descend(tree, simulator, node, depth)
        edge = tree.path[depth - 1].edge
        is_open = player != ENDED and depth < tree.settings.horizon and has_room(tree)
        if not (is_open and tree.edges[edge].visits >= lane.expand_after):
            return depth, player
        count = simulator.legal(tree.actions, tree.priors)
        if not _reserve(lane, edge, count):
            return depth, player
        simulator.save(tree.used.nodes)  # before any other thread can reach the node
        node = add_node(tree, depth, player, 0, count)
        if tree.settings.keeps_leaves:
            return depth, player


@inlined
def _reserve(lane: Lane, edge: int, count: int) -> bool:
    """Set aside a child of `count` edges, if there is room and no other thread has done so."""
    own, used = lane.tree.used, lane.used
    acquire(lane.lock)
    own.nodes, own.edges = used.nodes, used.edges
    is_free = lane.tree.edges[edge].child == NO_NODE and has_room(lane.tree)
    for claim in lane.claims:
        is_free &= claim != edge
    if is_free:
        lane.claims[lane.number] = edge
        used.nodes += 1
        used.edges += count
    release(lane.lock)
    return is_free


@inlined
def _add_losses(tree: Tree, depth: int, count: int) -> None:
    """A virtual loss steers other threads away from a path until its result is in."""
    for level in range(depth):
        step = tree.path[level]
        pool(tree.nodes[step.node], count, -count * tree.settings.max_return)
        pool(tree.edges[step.edge], count, -count * tree.settings.max_return)

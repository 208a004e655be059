"""One tree that several threads search at once (Chaslot, Winands and van den Herik 2008).

Each thread has a context: the same nodes and edges, with working space of its own. A thread holds
the lock to reserve a node or to change visits and values. It selects and rolls out without the
lock, so selection may read a value one simulation old, and RAVE may lose an update.

Handing the top of the tree from one core's cache to another's takes longer than a short simulation.
So those come in bursts: a thread selects one large subtree, runs several simulations in it, and
then backs them all up to the root.
"""

from typing import NamedTuple

import numpy as np

from mcts_rl.compile.jit import Array, Record, as_int64, inlined, kernel, padded_zeros
from mcts_rl.compile.locks import acquire, release
from mcts_rl.compile.pinning import pin
from mcts_rl.search.backup import add_virtual_loss, back_up, back_up_to
from mcts_rl.search.phases import can_expand, descend, evaluate, is_settled, list_actions
from mcts_rl.search.protocols import ENDED, Evaluator, Simulator
from mcts_rl.search.selection import select
from mcts_rl.search.tree import (
    NO_EDGE,
    NO_NODE,
    ROOT,
    Tree,
    add_node,
    copy_vector,
    has_room,
    new_tree,
    recall_rewards,
)

LONGEST_BURST = 16
_SHARE = 8  # a burst adds at most an eighth to its subtree's visits


class _ThreadContext(NamedTuple):
    tree: Tree  # its `used` says where this thread's next node goes
    number: int
    returns: Array  # float64 [simulations, P], of the present burst
    expand_after: int  # the tree's own must be NEVER
    # Shared by all contexts.
    lock: Array
    used: Record
    claims: Array  # int64, the edge to which each thread last gave a child


def new_contexts(tree: Tree, count: int, expand_after: int) -> list[_ThreadContext]:
    shared = padded_zeros(1, np.int64), tree.used, padded_zeros(count, np.int64)

    players = len(tree.returns)

    def context(number: int) -> _ThreadContext:
        own = new_tree(tree.settings, 0, 0, len(tree.actions), players)._replace(
            nodes=tree.nodes,
            edges=tree.edges,
            node_rewards=tree.node_rewards,
            spare_slot=tree.spare_slot + number,
        )
        returns = padded_zeros(LONGEST_BURST * players, np.float64).reshape(-1, players)
        return pin(_ThreadContext(own, number, returns, expand_after, *shared))

    return list(map(context, range(count)))


@kernel
def simulate_shared(
    thread: _ThreadContext,
    simulator: Simulator,
    evaluator: Evaluator,
    burst: int,
    count: int,
    budget_left: int,
) -> tuple[int, bool]:
    """`phases.simulate`, in bursts of at most `burst`."""
    tree, root, done = thread.tree, thread.tree.nodes[ROOT], 0
    while done < count:
        size = min(burst, count - done, root.visits // (root.edge_count * _SHARE))
        start, top = (
            _large_subtree(tree, _SHARE * size) if size > 1 else (as_int64(ROOT), as_int64(0))
        )
        size = size if top else 1
        _run_burst(thread, simulator, evaluator, start, top, size)
        done += size
        if tree.settings.settle and is_settled(tree, budget_left - done):
            return done, True
    return count, False


@inlined
def _large_subtree(tree: Tree, least: int) -> tuple[int, int]:
    """Select down to the last node with at `least` so many visits. Return it and its depth."""
    node, depth = as_int64(ROOT), as_int64(0)
    while True:
        edge = select(tree, tree.nodes[node], depth)
        child = NO_NODE if edge == NO_EDGE else tree.edges[edge].child
        if child == NO_NODE or tree.nodes[child].visits < least:
            return node, depth
        step = tree.path[depth]
        step.node, step.edge = node, edge
        recall_rewards(tree, depth, child)
        node, depth = as_int64(child), depth + 1


@inlined
def _run_burst(
    thread: _ThreadContext,
    simulator: Simulator,
    evaluator: Evaluator,
    start: int,
    top: int,
    size: int,
) -> None:
    """Virtual losses lie on the `top` steps to `start` or, from the root, on the whole path."""
    tree = thread.tree
    for turn in range(size):
        depth, player = _reach_leaf(thread, simulator, evaluator, start, top)
        if turn == 0:
            acquire(thread.lock)
            add_virtual_loss(tree, top or depth, size, True)
            release(thread.lock)
        evaluate(tree, simulator, evaluator, depth, player)
        is_last = turn == size - 1
        acquire(thread.lock)
        if is_last:
            add_virtual_loss(tree, top or depth, -size, True)
        back_up_to(tree, top, depth, player == ENDED)
        copy_vector(thread.returns[turn], tree.returns)
        if is_last and top:
            for index in range(size):
                copy_vector(tree.returns, thread.returns[index])
                back_up(tree, top, False)
        release(thread.lock)


@inlined
def _reach_leaf(
    thread: _ThreadContext, simulator: Simulator, evaluator: Evaluator, node: int, depth: int
) -> tuple[int, int]:
    """`descend`, for a tree to which other threads add nodes too."""
    tree = thread.tree
    while True:
        depth, player = descend(tree, simulator, evaluator, node, depth)
        if not can_expand(tree, depth, player, thread.expand_after):
            return depth, player
        count = list_actions(simulator, evaluator, tree.actions, tree.priors)
        if not _reserve(thread, tree.path[depth - 1].edge, count):
            return depth, player
        simulator.save(tree.used.nodes)  # before any other thread can reach the node
        node = add_node(tree, depth, player, count)
        if tree.settings.keeps_leaves:
            return depth, player


@inlined
def _reserve(thread: _ThreadContext, edge: int, count: int) -> bool:
    """Set aside a child of `count` edges, if there is room and no other thread has done so."""
    own, used = thread.tree.used, thread.used
    acquire(thread.lock)
    own.nodes, own.edges = used.nodes, used.edges
    is_free = thread.tree.edges[edge].child == NO_NODE and has_room(thread.tree)
    for claim in thread.claims:
        is_free &= claim != edge
    if is_free:
        thread.claims[thread.number] = edge
        used.nodes += 1
        used.edges += count
    release(thread.lock)
    return is_free

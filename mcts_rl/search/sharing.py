"""One tree that several threads search at once (Chaslot, Winands and van den Herik 2008).

Each thread has a lane: the same nodes and edges, with working space of its own. A thread holds the
lock to add a node or to change visits and values. It selects and rolls out without the lock, so
selection may read a value one simulation old, and RAVE may lose an update.
"""

from mcts_rl.jit import Array, inlined, kernel
from mcts_rl.locks import acquire, release
from mcts_rl.search.backup import back_up, pool
from mcts_rl.search.phases import descend, evaluate, is_settled
from mcts_rl.search.simulator import ENDED, Simulator
from mcts_rl.search.tree import NO_NODE, ROOT, Tree, add_node, has_room, new_tree


def new_lane(tree: Tree, spare_slot: int) -> Tree:
    own = new_tree(tree.settings, 0, 0, len(tree.actions))
    return own._replace(nodes=tree.nodes, edges=tree.edges, used=tree.used, spare_slot=spare_slot)


@kernel
def simulate_shared(
    lane: Tree, simulator: Simulator, lock: Array, expand_after: int, count: int, budget_left: int
) -> tuple[int, bool]:
    """`phases.simulate` on a lane whose own `expand_after` is NEVER."""
    for done in range(1, count + 1):
        node, depth, player = ROOT, 0, ENDED
        while node != NO_NODE:
            depth, player = descend(lane, simulator, node, depth)
            node = _expand(lane, simulator, lock, expand_after, depth, player)
            node = NO_NODE if lane.settings.keeps_leaves else node
        acquire(lock)
        _add_losses(lane, depth, 1)
        release(lock)
        value = evaluate(lane, simulator, depth, player)
        acquire(lock)
        _add_losses(lane, depth, -1)
        back_up(lane, depth, value, player)
        release(lock)
        if lane.settings.settle and is_settled(lane, budget_left - done):
            return done, True
    return count, False


@inlined
def _expand(
    lane: Tree, simulator: Simulator, lock: Array, expand_after: int, depth: int, player: int
) -> int:
    """The leaf's node, which another thread may just have added, or NO_NODE."""
    edge = lane.edges[lane.path[depth - 1].edge]
    if player == ENDED or depth == lane.settings.horizon or edge.visits < expand_after:
        return NO_NODE
    count = simulator.legal(lane.actions, lane.priors)
    acquire(lock)
    if edge.child == NO_NODE and has_room(lane):
        simulator.save(lane.used.nodes)  # before any other thread can reach the node
        add_node(lane, depth, player, 0, count)
    release(lock)
    return int(edge.child)


@inlined
def _add_losses(lane: Tree, depth: int, count: int) -> None:
    """A virtual loss steers other threads away from a path until its result is in."""
    for level in range(depth):
        step = lane.path[level]
        pool(lane.nodes[step.node], count, -count * lane.settings.max_return)
        pool(lane.edges[step.edge], count, -count * lane.settings.max_return)

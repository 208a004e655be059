"""One simulation: descend, expand, evaluate, back up.

The functions that take a simulator run two ways: compiled with a compiled game, and as plain Python
with a Python environment. They leave all work on the tree to kernels, which are compiled in both.
"""

from mcts_rl.compile.jit import Record, inlined, kernel, prepare
from mcts_rl.search.backup import back_up, credit_rave
from mcts_rl.search.selection import select
from mcts_rl.search.simulator import ENDED, Simulator
from mcts_rl.search.solver import is_pruned
from mcts_rl.search.tree import NO_EDGE, NO_NODE, ROOT, Tree, add_node, edge_range, has_room

_EXPAND = -2


def simulate(tree: Tree, simulator: Simulator, count: int, budget_left: int) -> tuple[int, bool]:
    """Run up to `count` simulations. Return how many ran, and whether the choice has settled."""
    for done in range(1, count + 1):
        depth, player = descend(tree, simulator, ROOT, 0)
        back_up(tree, depth, evaluate(tree, simulator, depth, player), player)
        if tree.settings["settle"] and is_settled(tree, budget_left - done):
            return done, True
    return count, False


simulate_compiled = kernel(simulate)


def prepare_interpreted(tree: Tree) -> None:
    """Compile the kernels that `simulate` calls when it runs as Python."""
    prepare(_walk, tree, 0, 0)
    prepare(_arrive, tree, 0, 0.0, 0, 0)
    prepare(add_node, tree, 0, 0, 0, 0)
    prepare(back_up, tree, 0, 0.0, 0)
    if tree.settings["rave"] > 0:
        prepare(credit_rave, tree, 0, 0, 0.0, 0)
    if tree.settings["settle"]:
        prepare(is_settled, tree, 0)


@inlined
def descend(tree: Tree, simulator: Simulator, node: int, depth: int) -> tuple[int, int]:
    """Take the simulator to a leaf below `node`, which ends the path's first `depth` steps.

    Return the length of the path and the player to move at the leaf.
    """
    cursor = NO_NODE
    while True:
        node, action, depth = _walk(tree, node, depth)
        if node != cursor:
            simulator.restore(node)
        reward, player, key = simulator.step(action)
        node, diverted = _arrive(tree, depth, reward, player, key)
        if node == _EXPAND:
            node = expand(tree, simulator, depth, player, key)
            node = NO_NODE if tree.settings["keeps_leaves"] else node
        if node == NO_NODE:
            return depth, player
        cursor = NO_NODE if diverted else node


@inlined
def expand(tree: Tree, simulator: Simulator, depth: int, player: int, key: int) -> int:
    """Add the simulator's state to the tree, at the end of the path."""
    node = add_node(tree, depth, player, key, simulator.legal(tree.actions, tree.priors))
    simulator.save(node)
    return node


@inlined
def evaluate(tree: Tree, simulator: Simulator, depth: int, player: int) -> float:
    """The mean of the leaf's rollouts, for `player`. Each rollout also feeds RAVE."""
    rollouts = 1 if player == ENDED else tree.settings["rollouts"]
    steps_left = 0 if is_pruned(tree, depth) else tree.settings["horizon"] - depth
    if rollouts > 1:
        simulator.save(tree.spare_slot)
    total = 0.0
    for rollout in range(rollouts):
        if rollout > 0:
            simulator.restore(tree.spare_slot)
        value, move_count = 0.0, 0
        if player != ENDED:
            value, move_count = simulator.evaluate(steps_left, tree.moves)
        if tree.settings["rave"] > 0:
            credit_rave(tree, depth, move_count, value, player)
        total += value
    return total / rollouts


@kernel
def _walk(tree: Tree, node: int, depth: int) -> tuple[int, int, int]:
    """Extend the path from `node` until only the simulator can say what comes next.

    Return the last node, the action chosen there and the length of the path.
    """
    while True:
        step = tree.path[depth]
        step.node, step.edge = node, select(tree, tree.nodes[node], depth)
        if step.edge == NO_EDGE:  # no score is a number, or another thread is amid a proof
            step.edge = tree.nodes[node].first_edge
        edge = tree.edges[step.edge]
        depth += 1
        if edge.child == NO_NODE or not tree.settings.deterministic:
            return node, edge.action, depth
        node = edge.child
        step.reward = tree.nodes[node].reward


@kernel
def _arrive(tree: Tree, depth: int, reward: float, player: int, key: int) -> tuple[int, bool]:
    """Note the outcome of the path's last step.

    Return its node, _EXPAND, or NO_NODE at a leaf; and whether that node is another outcome's.
    """
    step = tree.path[depth - 1]
    step.reward = reward
    if player == ENDED or depth == tree.settings.horizon or is_pruned(tree, depth):
        return NO_NODE, False
    edge = tree.edges[step.edge]
    child, diverted = (key, False) if tree.settings.information_sets else _outcome(tree, edge, key)
    if child == NO_NODE and edge.visits >= tree.settings.expand_after and has_room(tree):
        return _EXPAND, False
    return child, diverted


@inlined
def _outcome(tree: Tree, edge: Record, key: int) -> tuple[int, bool]:
    """The edge's child for `key`, or NO_NODE; and whether it is in fact another outcome's.

    Outcomes that never repeat would keep the tree one level deep. So while none has, an edge of n
    visits gets n ** `outcomes` children, and a further outcome goes on from the least visited
    (double progressive widening, Couëtoux et al. 2011).
    """
    child, count, repeats, least = int(edge.child), 0, False, int(edge.child)
    while child != NO_NODE:
        node = tree.nodes[child]
        if node.key == key:
            node.repeated = True
            return child, False
        count, repeats = count + 1, repeats or node.repeated
        least = child if node.visits < tree.nodes[least].visits else least
        child = node.sibling
    if count > 0 and not repeats and count >= (edge.visits + 1) ** tree.settings.outcomes:
        return least, True
    return NO_NODE, False


@kernel
def is_settled(tree: Tree, budget_left: int) -> bool:
    """Whether the root is solved, or its most visited move can no longer be overtaken."""
    root = tree.nodes[ROOT]
    first, second = 0, 0
    for index in edge_range(root):
        visits = tree.edges[index].visits
        first, second = max(first, visits), max(second, min(first, visits))
    return root.lower == root.upper or root.edge_count == 1 or first - second > budget_left

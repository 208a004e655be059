"""One simulation: descend, expand, evaluate, back up.

The functions that take a simulator run two ways: compiled with a compiled world, and as plain
Python with any other. They leave all work on the tree to kernels, which are compiled in both.
"""

from mcts_rl.compile.jit import Array, inlined, kernel, prepare
from mcts_rl.search.backup import back_up, credit_rave
from mcts_rl.search.grave import borrow
from mcts_rl.search.knowledge import consult
from mcts_rl.search.ngrams import credit_ngrams, roll_out_by_ngrams
from mcts_rl.search.outcomes import find_outcome, note_outcome
from mcts_rl.search.protocols import ENDED, Evaluator, Simulator
from mcts_rl.search.selection import select
from mcts_rl.search.solver import is_pruned
from mcts_rl.search.transpositions import link
from mcts_rl.search.tree import (
    NO_EDGE,
    NO_NODE,
    ROOT,
    Tree,
    add_node,
    edge_range,
    has_room,
    note_rewards,
    recall_rewards,
)

_EXPAND = -2


def simulate(
    tree: Tree, simulator: Simulator, evaluator: Evaluator, count: int, budget_left: int
) -> tuple[int, bool]:
    """Run up to `count` simulations. Return how many ran, and whether the choice has settled."""
    for done in range(1, count + 1):
        depth, player = descend(tree, simulator, evaluator, ROOT, 0)
        evaluate(tree, simulator, evaluator, depth, player)
        back_up(tree, depth, player == ENDED)
        if tree.settings["knowledge"]:
            consult(tree, simulator, depth)
        if tree.settings["settle"] and is_settled(tree, budget_left - done):
            return done, True
    return count, False


def prepare_for_python(tree: Tree) -> None:
    """Compile the kernels that `simulate` calls when it runs as Python."""
    prepare(_walk, tree, 0, 0)
    prepare(_arrive, tree, 0, 0)
    prepare(add_node, tree, 0, 0, 0)
    prepare(note_outcome, tree, 0, 0)
    prepare(_add_sample, tree, 0, 0, 0, 0)
    prepare(back_up, tree, 0, False)
    prepare(is_settled, tree, 0)


@inlined
def descend(
    tree: Tree, simulator: Simulator, evaluator: Evaluator, node: int, depth: int
) -> tuple[int, int]:
    """Take the simulator to a leaf below `node`, which ends the path's first `depth` steps.

    Return the length of the path and the player to move at the leaf. Only in a deterministic world
    does `_walk` get ahead of the cursor, so only there is a state restored below the root.
    """
    cursor = NO_NODE
    while True:
        node, action, depth = _walk(tree, node, depth)
        if node == ROOT:
            simulator.sample_root()
        elif node != cursor:
            simulator.restore(node)
        player = simulator.step(action, tree.rewards[depth - 1])
        if len(tree.seen) and player != ENDED:
            simulator.key(tree.now)
        node = _arrive(tree, depth, player)
        if node < 0 and player != ENDED and tree.settings["transpositions"]:
            found = link(tree, depth, player, simulator.hash())
            node = node if found == NO_NODE else found
        if node == _EXPAND:
            node = expand(tree, simulator, evaluator, depth, player)
            node = NO_NODE if tree.settings["keeps_leaves"] else node
        if node == NO_NODE:
            return depth, player
        cursor = node


@inlined
def list_actions(simulator: Simulator, evaluator: Evaluator, actions: Array, priors: Array) -> int:
    """Write the cursor's legal actions and their probabilities. Return how many there are."""
    count = simulator.legal(actions)
    evaluator.priors(simulator, actions, count, priors)
    return count


@inlined
def expand(tree: Tree, simulator: Simulator, evaluator: Evaluator, depth: int, player: int) -> int:
    """Add the simulator's state to the tree, at the end of the path."""
    count = list_actions(simulator, evaluator, tree.actions, tree.priors)
    node = add_node(tree, depth, player, count)
    if len(tree.seen):
        note_outcome(tree, depth, node)
    if depth == 0 or not tree.settings["hidden"]:
        simulator.save(node)
    return node


@inlined
def _is_open(tree: Tree, depth: int, player: int) -> bool:
    return player != ENDED and depth < tree.settings.horizon and not is_pruned(tree, depth)


@inlined
def can_expand(tree: Tree, depth: int, player: int, least_visits: int) -> bool:
    """Whether the leaf at the end of the path may become a node."""
    visits = tree.edges[tree.path[depth - 1].edge].visits
    return visits >= least_visits and _is_open(tree, depth, player) and has_room(tree)


@inlined
def evaluate(
    tree: Tree, simulator: Simulator, evaluator: Evaluator, depth: int, player: int
) -> None:
    """Write the mean returns of the leaf's rollouts to `tree.returns`. Each also feeds RAVE."""
    rollouts = 1 if player == ENDED else tree.settings["rollouts"]
    steps_left = 0 if is_pruned(tree, depth) else tree.settings["horizon"] - depth
    if rollouts > 1:
        simulator.save(tree.spare_slot)
    for rollout in range(rollouts):
        if rollout > 0:
            simulator.restore(tree.spare_slot)
        move_count = -1
        if player != ENDED and len(tree.ngrams):
            move_count = roll_out_by_ngrams(tree, simulator, depth, player)
        elif player != ENDED:
            move_count = evaluator.evaluate(simulator, player, steps_left, tree.moves, tree.sample)
        _add_sample(tree, depth, move_count, rollout, rollouts)


@kernel
def _add_sample(tree: Tree, depth: int, move_count: int, rollout: int, rollouts: int) -> None:
    """A negative `move_count` says that the episode is over, so nothing is left to win."""
    for player in range(len(tree.returns)):
        total = tree.sample[player] = tree.sample[player] if move_count >= 0 else 0.0
        if rollout > 0:
            total = (tree.returns[player] + total) / (rollouts if rollout == rollouts - 1 else 1)
        tree.returns[player] = total
    if len(tree.ngrams) and move_count > 0:
        credit_ngrams(tree, depth, move_count)
    if tree.settings.rave > 0:
        credit_rave(tree, depth, move_count)


@kernel
def _walk(tree: Tree, node: int, depth: int) -> tuple[int, int, int]:
    """Extend the path from `node` until only the simulator can say what comes next.

    Return the last node, the action chosen there and the length of the path.
    """
    while True:
        if tree.settings.grave:
            borrow(tree, node, depth)
        step = tree.path[depth]
        step.node, step.edge = node, select(tree, tree.nodes[node], depth)
        if step.edge == NO_EDGE:  # no score is a number, or another thread is amid a proof
            step.edge = tree.nodes[node].first_edge
        edge = tree.edges[step.edge]
        depth += 1
        if edge.child == NO_NODE or not tree.settings.deterministic:
            return node, edge.action, depth
        node = edge.child
        recall_rewards(tree, depth - 1, node)


@kernel
def _arrive(tree: Tree, depth: int, player: int) -> int:
    """Note the outcome of the path's last step. Return its node, _EXPAND, or NO_NODE at a leaf."""
    note_rewards(tree, depth - 1)
    if tree.settings.deterministic:
        node = int(tree.edges[tree.path[depth - 1].edge].child)  # another thread may have added it
    else:
        node = find_outcome(tree, depth, player) if _is_open(tree, depth, player) else NO_NODE
    if node == NO_NODE and can_expand(tree, depth, player, tree.settings.expand_after):
        return _EXPAND
    return node


@kernel
def is_settled(tree: Tree, budget_left: int) -> bool:
    """Whether the root is solved, or its most visited move can no longer be overtaken."""
    root = tree.nodes[ROOT]
    first, second = 0, 0
    for index in edge_range(root):
        visits = tree.edges[index].visits
        first, second = max(first, visits), max(second, min(first, visits))
    return root.lower == root.upper or root.edge_count == 1 or first - second > budget_left

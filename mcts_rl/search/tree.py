"""The search tree: flat arrays of nodes and edges, filled in order of creation.

A node is a state whose legal actions have been listed. Its edges lie side by side, shuffled and
then sorted by prior, so a rule that keeps the first of several equal edges breaks ties at random.
A leaf is an edge without a child. In a stochastic world an edge has a child for each outcome.

Every value belongs to the player to move at the node, and is in reward units.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from mcts_rl.compile.jit import Array, Record, inlined, kernel, new_record, padded_zeros
from mcts_rl.compile.locks import publish
from mcts_rl.rng import RNG, random_below

ROOT = 0
NO_NODE = -1
NO_EDGE = -1
NEVER = 2**62  # as `expand_after`, it keeps descents from adding nodes

_SHORT_LIST = 100  # of actions, which plain insertion sorts fastest

NODE = np.dtype(
    [
        ("visits", np.int64),  # the sum of its edges' visits
        ("value", np.float64),  # mean return
        ("lowest", np.float64),  # the range of returns, which sets the scale of exploration
        ("highest", np.float64),
        ("lower", np.float64),  # proven bounds on the value
        ("upper", np.float64),
        ("reward", np.float64),  # what the move that led here paid its player
        ("estimate", np.float32),  # its value as a leaf, or NaN if it was never one
        ("minimax", np.float32),  # the best of its tried actions, under minimax backups
        ("key", np.int64),  # which outcome of that move this is
        ("sibling", np.int32),  # the next outcome of that move
        ("first_edge", np.int32),
        ("edge_count", np.int32),
        ("player", np.int16),
        ("repeated", np.bool_),  # whether that outcome has come up again
    ],
    align=True,
)

EDGE = np.dtype(
    [
        ("visits", np.int64),
        ("value", np.float64),  # mean return
        ("variance", np.float64),  # of the returns
        ("lower", np.float64),  # proven bounds on the value
        ("upper", np.float64),
        ("prior", np.float32),
        ("rave_visits", np.float32),
        ("rave_value", np.float32),
        ("action", np.int32),
        ("child", np.int32),  # the newest outcome
        ("proof_length", np.int32),  # moves to the end of the episode, once the bounds meet
    ],
    align=True,
)

STEP = np.dtype([("node", np.int32), ("edge", np.int32), ("reward", np.float64)], align=True)

UCB1, UCB1_TUNED, PUCT, EPSILON_GREEDY, GUMBEL = range(5)

SETTINGS = np.dtype(
    [
        # The keys of an agent spec, described in docs/agents.md.
        ("selection", np.int64),
        ("c", np.float64),
        ("bias", np.float64),
        ("rave", np.float64),
        ("blend", np.float64),
        ("widen", np.float64),
        ("gamma", np.float64),
        ("horizon", np.int64),
        ("expand_after", np.int64),
        ("rollouts", np.int64),
        ("outcomes", np.float64),
        ("minimax", np.float64),  # the share of an edge's value that is minimax
        ("max_backup", np.bool_),
        ("keeps_leaves", np.bool_),  # a new node is its simulation's leaf
        ("solver", np.bool_),
        ("prune", np.bool_),
        ("settle", np.bool_),
        ("budget", np.int64),  # the simulations of one plan
        # What is known of the world.
        ("deterministic", np.bool_),
        ("information_sets", np.bool_),  # a step's key is a node, which many paths may reach
        ("ordered", np.bool_),  # actions are listed in the order in which to try them
        ("max_return", np.float64),  # no return lies further from 0; infinite if unknown
    ],
    align=True,
)

_USED = np.dtype([("nodes", np.int64), ("edges", np.int64)])


class Tree(NamedTuple):
    """N nodes and E edges at most, for a world of A actions searched H steps deep."""

    nodes: Array  # NODE [N]
    edges: Array  # EDGE [E]
    used: Record
    settings: Record
    rng: Record
    # Working space of one simulation.
    spare_slot: int  # of the simulator, beyond the nodes' own
    path: Array  # STEP [H], from the root down
    moves: Array  # int32 [H], the last rollout
    actions: Array  # int32 [A], legal at the node being added
    priors: Array  # float64 [A]
    first_played: Array  # int64 [A + 1], for RAVE
    noise: Array  # float64 [A], for each of the root's edges in Gumbel search


def new_tree(settings: Record, node_limit: int, edge_limit: int, action_count: int) -> Tree:
    """An empty tree. The system provides its memory only as it fills."""
    return Tree(
        nodes=np.empty(node_limit, NODE),
        edges=np.empty(edge_limit, EDGE),
        used=new_record(_USED),
        settings=settings,
        rng=new_record(RNG),
        spare_slot=node_limit,
        path=padded_zeros(settings["horizon"], STEP),
        moves=padded_zeros(settings["horizon"], np.int32),
        actions=padded_zeros(action_count, np.int32),
        priors=padded_zeros(action_count, np.float64),
        first_played=padded_zeros(action_count + 1, np.int64),
        noise=np.zeros(action_count),
    )


def edges_of(tree: Tree, index: int) -> Array:
    """A view of a node's edges, for Python."""
    node = tree.nodes[index]
    return tree.edges[node["first_edge"] : node["first_edge"] + node["edge_count"]]


def outcomes_of(tree: Tree, child: int) -> Iterator[int]:
    """The node of each outcome of the edge with this `child`, for Python."""
    while child != NO_NODE:
        yield child
        child = int(tree.nodes[child]["sibling"])


def children_of(tree: Tree, index: int) -> Iterator[int]:
    """The node of each outcome of each of a node's edges, for Python."""
    for child in edges_of(tree, index)["child"].tolist():
        yield from outcomes_of(tree, child)


@inlined
def edge_range(node: Record) -> range:
    return range(np.int64(node.first_edge), np.int64(node.first_edge + node.edge_count))


@inlined
def has_room(tree: Tree) -> bool:
    """Whether one more node fits, however many edges it has."""
    edges_fit = tree.used.edges + len(tree.actions) <= len(tree.edges)
    return edges_fit and tree.used.nodes < len(tree.nodes)


@kernel
def add_node(tree: Tree, depth: int, player: int, key: int, count: int) -> int:
    """Add a node with the first `count` of `tree.actions`, below `depth` steps of the path."""
    index, limit = tree.used.nodes, tree.settings.max_return
    node, ceiling = tree.nodes[index], 0.0 if tree.settings.prune else limit
    node.player, node.key = player, key
    node.first_edge, node.edge_count = tree.used.edges, count
    node.visits, node.value, node.estimate = 0, 0.0, np.nan
    node.lower, node.upper = -limit, ceiling
    node.lowest, node.highest = (-limit, limit) if limit < np.inf else (np.inf, -np.inf)
    node.sibling, node.reward, node.repeated = NO_NODE, 0.0, False
    if depth > 0:
        step = tree.path[depth - 1]
        parent = tree.edges[step.edge]
        node.sibling, node.reward = parent.child, step.reward
        if parent.visits > 0:
            sign = 1 if tree.nodes[step.node].player == player else -1
            node.estimate = sign * (parent.value - step.reward) / tree.settings.gamma

    if not tree.settings.ordered:
        _order_actions(tree, count)
    for rank in range(count):
        edge = tree.edges[node.first_edge + rank]
        edge.action, edge.prior, edge.child = tree.actions[rank], tree.priors[rank], NO_NODE
        edge.visits, edge.value, edge.variance = 0, 0.0, 0.0
        edge.rave_visits, edge.rave_value = 0.0, 0.0
        edge.lower, edge.upper, edge.proof_length = -limit, ceiling, 0
    tree.used.nodes += 1
    tree.used.edges += count
    if depth > 0:
        publish()
        tree.edges[tree.path[depth - 1].edge].child = index
    return index


@inlined
def _order_actions(tree: Tree, count: int) -> None:
    """Shuffle the listed actions, then sort them by falling prior."""
    actions, priors = tree.actions, tree.priors
    for i in range(1, count):
        j = random_below(tree.rng, i + 1)
        actions[i], actions[j] = actions[j], actions[i]
        priors[i], priors[j] = priors[j], priors[i]
    gap = 1
    while count > _SHORT_LIST and 9 * gap < count:  # Shell's method
        gap = 3 * gap + 1
    while gap > 0:
        for i in range(gap, count):
            action, prior, j = actions[i], priors[i], i
            while j >= gap and priors[j - gap] < prior:
                actions[j], priors[j] = actions[j - gap], priors[j - gap]
                j -= gap
            actions[j], priors[j] = action, prior
        gap //= 3


@kernel
def keep_subtree(tree: Tree, root: int, new_index: Array) -> None:
    """Make `root` the root, and drop every node outside its subtree.

    `new_index` (int32, one for each node) arrives full of NO_NODE and leaves with each kept node's
    new place. Children are younger than their parents, so two passes in order do it in place.
    """
    new_index[root] = ROOT
    tree.nodes[root].sibling = NO_NODE
    kept = 0
    for index in range(root, tree.used.nodes):
        if new_index[index] != NO_NODE:
            new_index[index] = kept
            kept += 1
            for edge_index in edge_range(tree.nodes[index]):
                child = tree.edges[edge_index].child
                while child != NO_NODE:
                    new_index[child] = ROOT  # marked; numbered when the pass reaches it
                    child = tree.nodes[child].sibling

    tree.used.edges = 0
    for index in range(root, tree.used.nodes):
        if new_index[index] != NO_NODE:
            node, first_edge = tree.nodes[index], tree.used.edges
            for edge_index in edge_range(node):
                edge = tree.edges[edge_index]
                if edge.child != NO_NODE:
                    edge.child = new_index[edge.child]
                tree.edges[tree.used.edges] = edge
                tree.used.edges += 1
            node.first_edge = first_edge
            if node.sibling != NO_NODE:
                node.sibling = new_index[node.sibling]
            tree.nodes[new_index[index]] = node
    tree.used.nodes = kept

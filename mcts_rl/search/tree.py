"""The search tree: flat arrays of nodes and edges, filled in order of creation.

A node is a decision whose legal actions have been listed. Its edges lie side by side, shuffled and
then sorted by prior, so a rule that keeps the first of several equal edges breaks ties at random.
A leaf is an edge without a child. In a stochastic world an edge has a child for each outcome.

Rewards are a vector with an entry for each player, but an edge keeps only its mover's return.
Every value belongs to the player to move at the node, and is in reward units.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from mcts_rl.compile.jit import Array, Record, copy_bytes, inlined, kernel, new_record, padded_zeros
from mcts_rl.compile.locks import publish
from mcts_rl.compile.pinning import pin
from mcts_rl.rng import RNG, random_below
from mcts_rl.search.hash_table import Table, enter, new_table

ROOT = 0
NO_NODE = -1
NO_EDGE = NO_TABLE = -1
NEVER = 2**62  # as `expand_after`, it keeps descents from adding nodes

_BUCKETS = 2**15
_GRAVE_ENTRIES, _NGRAM_ENTRIES = 2**22, 2**20  # at most
_SHORT_LIST = 100  # of actions, which plain insertion sorts fastest

NODE = np.dtype(
    [
        ("visits", np.int64),  # the sum of its edges' visits
        ("value", np.float64),  # mean return
        ("lowest", np.float64),  # the range of returns, which sets the scale of exploration
        ("highest", np.float64),
        ("lower", np.float64),  # proven bounds on the value
        ("upper", np.float64),
        ("estimate", np.float32),  # its value as a leaf, or NaN if it was never one
        ("minimax", np.float32),  # the best of its tried actions, under minimax backups
        ("sibling", np.int32),  # the next outcome of the move that led here
        ("first_edge", np.int32),
        ("edge_count", np.int32),
        ("player", np.int16),
        ("paid", np.bool_),  # whether that move paid anything; if so, see `node_rewards`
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

STEP = np.dtype(
    [
        ("node", np.int32),
        ("edge", np.int32),
        ("loss", np.float32),  # the virtual loss that lies on it, if any does
        ("odds", np.float32),  # with which regret matching drew it, or 0
        ("paid", np.bool_),
    ],
    align=True,
)

MIXTURE = np.dtype(
    [
        ("regret", np.float64),
        ("played", np.float64),  # a weighted sum of the edge's odds so far
        ("wanted", np.float64),  # the same without exploration
    ]
)

_MEAN = np.dtype([("visits", np.float32), ("value", np.float32)])

SEEN = np.dtype(
    [
        ("key", np.int64),  # a hash of all that the player to move is shown
        ("choices", np.int64),  # a hash of who that is, and of their legal actions
        ("point", np.float32, 16),  # the observation's numbers, to tell which others are near
        ("size", np.int32),  # how many numbers it has; past 16, each entry sums several
        ("peer", np.int32),  # with information sets, the next node after the same own move
        ("after", np.int32),  # that move's edge
        ("chain", np.int32),  # the next node in the same bucket
        ("count", np.int32),  # of the nodes from here on among its peers
        ("repeated", np.bool_),  # it has come up again or, with information sets, a peer has
    ],
    align=True,
)

UCB1, UCB1_TUNED, PUCT, EPSILON_GREEDY, GUMBEL, REGRET = range(6)

SETTINGS = np.dtype(
    [
        # The keys of an agent spec, described in docs/agents.md.
        ("selection", np.int64),
        ("c", np.float64),
        ("bias", np.float64),
        ("rave", np.float64),
        ("grave", np.int64),
        ("knowledge", np.int64),
        ("ngrams", np.float64),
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
        ("transpositions", np.bool_),
        ("solver", np.bool_),
        ("prune", np.bool_),
        ("settle", np.bool_),
        ("budget", np.int64),  # the simulations of one plan
        ("first_round", np.int64),  # levels whose joint actions regret matching must all try
        # What is known of the world.
        ("deterministic", np.bool_),
        ("zero_sum", np.bool_),
        ("hidden", np.bool_),  # no state is stored below the root
        ("information_sets", np.bool_),  # players do not see each other's moves, only observations
        ("knowledge_at", np.int64),  # the address of the game's kernel
        ("player_bits", np.int64),
        ("ordered", np.bool_),  # actions are listed in the order in which to try them
        ("max_return", np.float64),  # no return lies further from 0; infinite if unknown
    ],
    align=True,
)

_SEEN_BYTES = SEEN.itemsize
_USED = np.dtype([("nodes", np.int64), ("edges", np.int64), ("tables", np.int64)])


class Tree(NamedTuple):
    """N nodes and E edges at most, for a world of A actions and P players, H steps deep."""

    nodes: Array  # NODE [N]
    edges: Array  # EDGE [E]
    node_rewards: Array  # float64 [N, P], of the move that led to a node
    seen: Array  # SEEN [N] in a stochastic world
    successors: Array  # int32 [E + P] with information sets; see `outcomes`
    buckets: Array  # int32, the same nodes by a hash
    mixtures: Array  # MIXTURE [E] under regret matching
    positions: Table  # of N keys, with transpositions
    plies: Array  # int32 [N] with them: each node's steps from the first root
    tables: Array  # _MEAN [tables, moves] with GRAVE
    table_of: Array  # int32 [N] with it
    ngrams: Array  # _MEAN, a power of two of them
    used: Record
    settings: Record
    rng: Record
    # Working space of one simulation.
    spare_slot: int  # of the simulator, beyond the nodes' own
    now: Record  # SEEN, of the cursor
    path: Array  # STEP [H], from the root down
    rewards: Array  # float64 [H, P], of each step that `paid`
    returns: Array  # float64 [P], being backed up
    sample: Array  # float64 [P], the returns of the last rollout
    moves: Array  # int32 [H], the last rollout
    actions: Array  # int32 [A], legal at the node being added
    priors: Array  # float64 [A]
    first_played: Array  # int64 [A + 1], for RAVE
    noise: Array  # float64 [A], for each of the root's edges in Gumbel search


def new_tree(
    settings: Record, node_limit: int, edge_limit: int, action_count: int, players: int
) -> Tree:
    """An empty tree. The system provides its memory only as it fills."""
    shared = node_limit if settings["transpositions"] else 0
    moves = action_count << int(settings["player_bits"])
    grave = int(settings["grave"])
    tables = grave and 1 + min(node_limit, _GRAVE_ENTRIES // moves)
    ngrams = min(1 << ((moves + 1) ** 2).bit_length(), _NGRAM_ENTRIES) if settings["ngrams"] else 0
    tree = Tree(
        nodes=np.empty(node_limit, NODE),
        edges=_on_cache_lines(edge_limit, EDGE),
        node_rewards=np.empty((node_limit, players)),
        seen=np.zeros(0 if settings["deterministic"] else node_limit, SEEN),
        successors=np.empty(edge_limit + players if settings["information_sets"] else 0, np.int32),
        buckets=np.empty(_BUCKETS if settings["information_sets"] else 0, np.int32),
        mixtures=np.zeros(edge_limit if settings["selection"] == REGRET else 0, MIXTURE),
        positions=new_table(shared),
        plies=np.zeros(shared, np.int32),
        tables=np.zeros((tables, moves), _MEAN),
        table_of=np.zeros(grave and node_limit, np.int32),
        ngrams=np.zeros(ngrams, _MEAN),
        used=new_record(_USED),
        settings=settings,
        rng=new_record(RNG),
        spare_slot=node_limit,
        now=new_record(SEEN),
        path=padded_zeros(settings["horizon"], STEP),
        rewards=padded_zeros(settings["horizon"] * players, np.float64).reshape(-1, players),
        returns=padded_zeros(players, np.float64),
        sample=padded_zeros(players, np.float64),
        moves=padded_zeros(settings["horizon"], np.int32),
        actions=padded_zeros(action_count, np.int32),
        priors=padded_zeros(action_count, np.float64),
        first_played=padded_zeros(action_count + 1, np.int64),
        noise=np.zeros(action_count),
    )
    return pin(tree)


def _on_cache_lines(count: int, dtype: np.dtype[np.void]) -> Array:
    """An edge fills one line, and so should not straddle two."""
    memory = np.empty((count + 1) * dtype.itemsize, np.uint8)
    first = -memory.ctypes.data % dtype.itemsize
    return memory[first : first + count * dtype.itemsize].view(dtype)


def empty_tree() -> Tree:
    """A tree without room, for which to compile kernels."""
    return new_tree(new_record(SETTINGS), 0, 0, 0, 1)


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


@inlined
def copy_vector(target: Array, source: Array) -> None:
    for index in range(len(source)):
        target[index] = source[index]


@inlined
def reward_at(tree: Tree, level: int) -> float:
    """What a step of the path paid the player who took it."""
    step = tree.path[level]
    return tree.rewards[level, tree.nodes[step.node].player] if step.paid else 0.0


@inlined
def note_rewards(tree: Tree, level: int) -> None:
    """Called once a simulator has written the rewards of a step of the path."""
    paid = False
    for player in range(len(tree.returns)):
        paid |= tree.rewards[level, player] != 0
    tree.path[level].paid = paid


@inlined
def recall_rewards(tree: Tree, level: int, child: int) -> None:
    """Give a step of the path the rewards that it had when it first led to `child`."""
    tree.path[level].paid = paid = tree.nodes[child].paid
    if paid:
        copy_vector(tree.rewards[level], tree.node_rewards[child])


@kernel
def add_node(tree: Tree, depth: int, player: int, count: int) -> int:
    """Add a node with the first `count` of `tree.actions`, below `depth` steps of the path."""
    index, limit = tree.used.nodes, tree.settings.max_return
    node, ceiling = tree.nodes[index], 0.0 if tree.settings.prune else limit
    node.player = player
    node.first_edge, node.edge_count = tree.used.edges, count
    node.visits, node.value, node.estimate = 0, 0.0, np.nan
    node.lower, node.upper = -limit, ceiling
    node.lowest, node.highest = (-limit, limit) if limit < np.inf else (np.inf, -np.inf)
    node.sibling, node.paid = NO_NODE, False
    if depth > 0:
        step = tree.path[depth - 1]
        parent = tree.edges[step.edge]
        node.sibling, node.paid = parent.child, step.paid
        if step.paid:
            copy_vector(tree.node_rewards[index], tree.rewards[depth - 1])
        sign = 1 if tree.nodes[step.node].player == player else -1
        if parent.visits > 0 and (sign == 1 or tree.settings.zero_sum):
            node.estimate = sign * (parent.value - reward_at(tree, depth - 1)) / tree.settings.gamma

    if tree.settings.transpositions:
        enter(tree.positions, np.uint64(tree.now.key))
        tree.plies[index] = tree.plies[ROOT] + depth
    if tree.settings.grave:
        tree.table_of[index] = NO_TABLE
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
    Only a transposition leads to an older node, and such a link is cut unless that node is kept.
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
                while child > index:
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
            if node.paid:
                copy_vector(tree.node_rewards[new_index[index]], tree.node_rewards[index])
            if not tree.settings.deterministic:
                copy_bytes(tree.seen[new_index[index]], tree.seen[index], _SEEN_BYTES)
            tree.nodes[new_index[index]] = node
    tree.used.nodes = kept

"""Statistics that separate trees of one position tell each other.

A report is the top of a tree as rows, parents first. A row holds only what its edge has gained
since the last report, so reports add up. `told` notes for each edge what is already passed on.
"""

import math

import numpy as np

from mcts_rl.compile.jit import Array, Record, as_int64, inlined, kernel, prepare
from mcts_rl.rng import random_fraction
from mcts_rl.search.phases import expand
from mcts_rl.search.protocols import Evaluator, Simulator
from mcts_rl.search.tree import NO_NODE, ROOT, STEP, Tree, edge_range, has_room, note_rewards

_NO_ROW = -1
_TOLD = np.dtype([("visits", np.int64), ("total", np.float64), ("noise", np.float64)])
_ROW = np.dtype(
    [
        ("visits", np.int64),
        ("total", np.float64),  # of their returns
        ("lower", np.float64),
        ("upper", np.float64),
        ("proof_length", np.int32),
        ("action", np.int32),
        ("parent", np.int32),  # a row, or _NO_ROW at the root
        ("edge", np.int32),  # in the sender's tree
    ]
)


class SyncState:
    """What one tree has passed on, since its root last moved."""

    def __init__(self, tree: Tree, simulator: Simulator, evaluator: Evaluator) -> None:
        self._tree = tree
        self._simulator = simulator
        self._evaluator = evaluator
        self._told = np.zeros(len(tree.edges), _TOLD)
        rows = np.zeros(0, _ROW)
        self._touched = 0
        prepare(_report, tree, self._told, 0, rows)
        prepare(_absorb, tree, simulator, evaluator, self._told, rows, 0, False, tree.path)
        prepare(_perturb, tree, self._told, tree.path, 0.0)

    def open(self, all_told: bool) -> None:
        """Start again at a new root. What the tree holds counts as `all_told`, or else as news."""
        edges = self._tree.edges[: self._tree.used["edges"] if all_told else 0]
        self._told[: self._touched] = 0
        self._told["visits"][: len(edges)] = edges["visits"]
        self._told["total"][: len(edges)] = edges["visits"] * edges["value"]
        self._touched = len(edges)

    def report(self, least: int) -> Array:
        """The root's edges, and below them those with at `least` so many new visits."""
        rows = np.empty(self._note_size(), _ROW)
        return rows[: _report(self._tree, self._told, least, rows)].copy()

    def absorb(self, rows: Array, sign: int = 1, is_news: bool = False) -> Array:
        """Add a report to the tree, or with a `sign` of -1 take it away. News is passed on.

        Return the node and the edge of each row.
        """
        rows = np.array(rows, _ROW)
        places = np.empty(len(rows), STEP)
        _absorb(
            self._tree, self._simulator, self._evaluator, self._told, rows, sign, is_news, places
        )
        self._note_size()
        return places

    def perturb(self, places: Array, size: float) -> None:
        """Give these edges' means new noise, in place of the old. It is never passed on.

        Workers that knew the same would all search the same lines. The noise is `size` times the
        largest standard error that the mean can have, as in Thompson sampling.
        """
        _perturb(self._tree, self._told, places, size)

    def remove_noise(self) -> None:
        edges = self._tree.edges[: self._touched]
        edges["value"] -= self._told["noise"][: self._touched] / np.maximum(edges["visits"], 1)

    def _note_size(self) -> int:
        self._touched = max(self._touched, size := int(self._tree.used["edges"]))
        return size


@kernel
def _report(tree: Tree, told: Array, least: int, rows: Array) -> int:
    count, parent = 0, _NO_ROW
    while parent < count:
        node = ROOT if parent == _NO_ROW else tree.edges[rows[parent].edge].child
        for index in edge_range(tree.nodes[node]) if node != NO_NODE else range(0):
            edge, known = tree.edges[index], told[index]
            if parent == _NO_ROW or edge.visits - known.visits >= least:
                row = rows[count]
                row.parent, row.edge, row.action = parent, index, edge.action
                row.visits = edge.visits - known.visits
                row.total = edge.visits * edge.value - known.total
                row.lower, row.upper, row.proof_length = edge.lower, edge.upper, edge.proof_length
                known.visits, known.total = edge.visits, known.total + row.total
                count += 1
        parent += 1
    return count


@kernel
def _absorb(
    tree: Tree,
    simulator: Simulator,
    evaluator: Evaluator,
    told: Array,
    rows: Array,
    sign: int,
    is_news: bool,
    places: Array,
) -> None:
    """`places` receives each row's node and edge. Rows that find no room are left out."""
    for number in range(len(rows)):
        row, place = rows[number], places[number]
        place.node = ROOT
        if row.parent != _NO_ROW:
            place.node = _child(tree, simulator, evaluator, places[row.parent])
        if place.node == NO_NODE:
            continue
        node, upper = tree.nodes[place.node], -np.inf
        for index in edge_range(node):
            edge = tree.edges[index]
            if edge.action == row.action:
                place.edge = index
                _add_returns(edge, sign * row.visits, sign * row.total)
                _add_returns(node, sign * row.visits, sign * row.total)
                if not is_news:
                    told[index].visits += sign * row.visits
                    told[index].total += sign * row.total
                if row.lower > edge.lower or row.upper < edge.upper:
                    edge.lower, edge.upper = max(edge.lower, row.lower), min(edge.upper, row.upper)
                    edge.proof_length, node.lower = row.proof_length, max(node.lower, edge.lower)
            upper = max(upper, edge.upper)
        node.upper = upper


@kernel
def _perturb(tree: Tree, told: Array, places: Array, size: float) -> None:
    for place in places:
        if place.node != NO_NODE:
            node, edge, known = tree.nodes[place.node], tree.edges[place.edge], told[place.edge]
            span = node.highest - node.lowest if node.highest > node.lowest else 0.0
            noise = size * span * math.sqrt(3 * edge.visits) * (random_fraction(tree.rng) - 0.5)
            _add_returns(edge, 0, noise - known.noise)
            known.total, known.noise = known.total + noise - known.noise, noise


@inlined
def _child(tree: Tree, simulator: Simulator, evaluator: Evaluator, place: Record) -> int:
    """The node below a row's edge, added if need be."""
    if place.node == NO_NODE:
        return NO_NODE
    edge = tree.edges[place.edge]
    if edge.child == NO_NODE and has_room(tree):
        simulator.restore(as_int64(place.node))
        tree.path[0] = place
        player = simulator.step(edge.action, tree.rewards[0])
        note_rewards(tree, 0)
        expand(tree, simulator, evaluator, 1, player)
    return int(edge.child)


@inlined
def _add_returns(record: Record, visits: int, total: float) -> None:
    """Add `visits` returns with this `total` to an edge's or node's mean, or take them away."""
    count = record.visits + visits
    record.value = (record.value * record.visits + total) / count if count > 0 else 0.0
    record.visits = count

"""Proofs from a game's own knowledge, such as virtual connections in Hex.

Asking may take as long as many simulations, so a node is asked once, at `knowledge` visits.
"""

from mcts_rl.compile.jit import as_int64, inlined, outlined
from mcts_rl.search.protocols import WON, Simulator
from mcts_rl.search.solver import carry_up, proof_length
from mcts_rl.search.tree import Tree, edge_range

_SOONER, _LATER = 2, 4  # as the lengths of these proofs, which are unknown


@inlined
def consult(tree: Tree, simulator: Simulator, depth: int) -> None:
    """Ask about the nodes of the path that have just reached `knowledge` visits."""
    for level in range(depth - 1, -1, -1):
        index = as_int64(tree.path[level].node)
        node = tree.nodes[index]
        if node.visits == tree.settings.knowledge and node.lower < node.upper:
            simulator.restore(index)
            _bound(tree, level, simulator.foresee(tree.settings.knowledge_at, tree.actions))


@outlined
def _bound(tree: Tree, level: int, count: int) -> None:
    """In a lost position, the most visited move counts as the one that resists longest."""
    node, most = tree.nodes[tree.path[level].node], 0
    for index in edge_range(node):
        most = max(most, tree.edges[index].visits)
    lower, upper = -1.0, -1.0
    for index in edge_range(node):
        edge, is_listed = tree.edges[index], False
        for own in range(1 if count == WON else count):
            is_listed |= tree.actions[own] == edge.action
        if is_listed == (count == WON) and edge.lower < edge.upper:
            edge.lower = edge.upper = 1.0 if is_listed else -1.0
            edge.proof_length = _LATER if edge.visits == most else _SOONER
        lower, upper = max(lower, edge.lower), max(upper, edge.upper)
    node.lower, node.upper = lower, upper
    carry_up(tree, level, node.player, lower, upper, proof_length(tree, node))

"""Which node a simulation is at, in a world with chance or hidden state.

There a simulation samples a root, steps from it to a leaf, and never restores a stored state on the
way. A node stands for what its player has done and been shown, and not for a state: it is found by
the player's observation, among the nodes that follow the last move that the player knows of. With
information sets that is their own last move (multiple-observer ISMCTS, Cowling, Powley and
Whitehouse 2012), and otherwise it is simply the last one.

The nodes that follow a move are a linked list: `child` and `sibling`, or with information sets
`successors` and `peer`. The last P `successors` list each player's nodes before any move of theirs.
Those lists can have a node for every possible hand of cards, so a hash table finds their nodes.
"""

import numpy as np

from mcts_rl.compile.jit import copy_bytes, inlined, kernel, local, outlined
from mcts_rl.search.tree import NO_NODE, ROOT, SEEN, Tree, edge_range

_SEEN_BYTES = SEEN.itemsize
_scratch = local(SEEN)
_POINT = SEEN["point"].shape[0]


@inlined
def _last_known(tree: Tree, depth: int, player: int) -> tuple[int, int]:
    """The edge of the last move on the path that `player` knows of, and its visits."""
    for level in range(depth - 1, -1, -1):
        step = tree.path[level]
        if not tree.settings.information_sets or tree.nodes[step.node].player == player:
            return int(step.edge), tree.edges[step.edge].visits
    return len(tree.edges) + player, tree.nodes[ROOT].visits


@inlined
def _next(tree: Tree, node: int) -> int:
    return int(tree.seen[node].peer if tree.settings.information_sets else tree.nodes[node].sibling)


@outlined
def find_outcome(tree: Tree, depth: int, player: int) -> int:
    """The node for what the cursor shows, or NO_NODE.

    Observations that never repeat would keep the tree one level deep. So while none has, a move of
    n visits is followed by n ** `outcomes` nodes (double progressive widening, Couëtoux and others
    2011), and a further observation shares the node of the nearest.
    """
    now, (edge, visits) = tree.now, _last_known(tree, depth, player)
    if tree.settings.information_sets:
        first, node = int(tree.successors[edge]), int(tree.buckets[_bucket(tree, edge)])
        while node != NO_NODE:
            seen = tree.seen[node]
            if seen.key == now.key and seen.choices == now.choices and seen.after == edge:
                tree.seen[first].repeated = True
                return node
            node = int(seen.chain)
        if first == NO_NODE:
            return NO_NODE
        count, repeats = int(tree.seen[first].count), tree.seen[first].repeated
    else:
        first = int(tree.edges[edge].child)
        node, count, repeats = first, 0, False
        while node != NO_NODE:
            seen = tree.seen[node]
            if seen.key == now.key and seen.choices == now.choices:
                seen.repeated = True
                return node
            node, count, repeats = (
                int(tree.nodes[node].sibling),
                count + 1,
                repeats or seen.repeated,
            )
    if repeats or count < (visits + 1) ** tree.settings.outcomes:
        return NO_NODE
    return _nearest(tree, first)


@inlined
def _bucket(tree: Tree, edge: int) -> int:
    return ((tree.now.key + edge) * 0x2545F4914F6CDD1D >> 40) & (len(tree.buckets) - 1)


@inlined
def _nearest(tree: Tree, first: int) -> int:
    """Of those with the same choices. Each coordinate is scaled by its largest gap among them."""
    now, gaps, node, best, count = tree.now, _scratch().point, first, NO_NODE, 0
    for index in range(_POINT):
        gaps[index] = 1e-30
    while node != NO_NODE:
        if tree.seen[node].choices == now.choices:
            best, count = node if count == 0 else best, count + 1
            for index in range(_POINT):
                gaps[index] = max(gaps[index], abs(tree.seen[node].point[index] - now.point[index]))
        node = _next(tree, node)
    node, least = best if count > 1 else NO_NODE, np.inf
    while node != NO_NODE:
        seen, distance = tree.seen[node], 0.0
        if seen.choices == now.choices:
            for index in range(min(now.size, _POINT)):
                distance += ((seen.point[index] - now.point[index]) / gaps[index]) ** 2
            if distance < least:
                best, least = node, distance
        node = _next(tree, node)
    return best


@kernel
def note_outcome(tree: Tree, depth: int, node: int) -> None:
    """Let a new node be found by what the cursor shows."""
    copy_bytes(tree.seen[node], tree.now, _SEEN_BYTES)
    if not tree.settings.information_sets:
        return
    for edge in edge_range(tree.nodes[node]):
        tree.successors[edge] = NO_NODE
    if node == ROOT:
        for edge in range(len(tree.edges), len(tree.successors)):
            tree.successors[edge] = NO_NODE
        for bucket in range(len(tree.buckets)):
            tree.buckets[bucket] = NO_NODE
        return
    seen, edge = tree.seen[node], _last_known(tree, depth, tree.nodes[node].player)[0]
    bucket = _bucket(tree, edge)
    seen.peer, seen.chain, seen.after, seen.count = (
        tree.successors[edge],
        tree.buckets[bucket],
        edge,
        1,
    )
    if seen.peer != NO_NODE:
        seen.count, seen.repeated = tree.seen[seen.peer].count + 1, tree.seen[seen.peer].repeated
    tree.successors[edge] = tree.buckets[bucket] = node

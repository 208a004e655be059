"""GRAVE (Cazenave 2015): a node with few visits borrows the RAVE statistics of an ancestor.

A node that reaches `grave` visits gets a table of every player's every action, legal there or not.
It starts as a copy of the table that the node has been borrowing, with its counts cut down.
"""

from mcts_rl.compile.jit import Array, inlined, kernel, outlined
from mcts_rl.search.tree import NO_TABLE, ROOT, Tree, edge_range


@outlined
def borrow(tree: Tree, index: int, depth: int) -> None:
    """Fill in the RAVE statistics of the node after `depth` steps of the path."""
    node, table = tree.nodes[index], tree.table_of[index]
    if table == NO_TABLE:
        level = depth - 1
        while tree.table_of[tree.path[level].node] == NO_TABLE:  # the root has one
            level -= 1
        table = tree.table_of[tree.path[level].node]
        if node.visits >= tree.settings.grave and tree.used.tables < len(tree.tables):
            _inherit(tree, tree.tables[tree.used.tables], tree.tables[table])
            table = tree.table_of[index] = tree.used.tables
            tree.used.tables += 1
    for own in edge_range(node):
        edge = tree.edges[own]
        entry = tree.tables[table, edge.action << tree.settings.player_bits | node.player]
        edge.rave_visits, edge.rave_value = entry.visits, entry.value


@inlined
def _inherit(tree: Tree, table: Array, source: Array) -> None:
    for move in range(len(table)):
        table[move].value = source[move].value
        table[move].visits = min(source[move].visits, tree.settings.grave / 2)


@kernel
def keep_root_table(tree: Tree) -> None:
    """When the root moves, it takes over the former root's table, and the others are dropped."""
    _inherit(tree, tree.tables[0], tree.tables[0])
    for node in range(tree.used.nodes):
        tree.table_of[node] = NO_TABLE
    tree.table_of[ROOT], tree.used.tables = 0, 1


@outlined
def credit_table(tree: Tree, index: int, stamp: int) -> None:
    """`credit_rave` for a node's table, if it has one."""
    table, bits = tree.table_of[index], tree.settings.player_bits
    for action in range(len(tree.actions) * (table != NO_TABLE)):
        player = tree.first_played[action] - stamp
        if player >= 0:
            entry = tree.tables[table, action << bits | player]
            entry.visits += 1
            entry.value += (tree.sample[player] - entry.value) / entry.visits

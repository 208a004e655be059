"""Regret matching, the selection rule for simultaneous moves (Lanctot, Lisý and Winands 2013).

A node plays each action in proportion to its positive regret, and explores a little. The mean of
those odds over time approaches an equilibrium. Each edge's mean return is a baseline that lowers
the variance of the sampled regrets (Schmid and others 2019).
"""

from mcts_rl.compile.jit import Record, inlined, outlined
from mcts_rl.rng import random_fraction
from mcts_rl.search.tree import Tree, edge_range

_TABLE_SHARE = 0.8  # of exploration, while it fills a table of joint actions


@inlined
def _positive_total(tree: Tree, node: Record) -> float:
    total = 0.0
    for index in edge_range(node):
        total += max(tree.mixtures[index].regret, 0.0)
    return total


@inlined
def _matched(tree: Tree, index: int, total: float) -> float:
    """Where no action is regretted, the prior decides."""
    return max(tree.mixtures[index].regret, 0.0) / total if total > 0 else tree.edges[index].prior


@outlined
def select_by_regret(tree: Tree, node: Record, depth: int) -> int:
    """Each action is first tried once. The path's step keeps the odds of the one drawn."""
    count, step = node.edge_count, tree.path[depth]
    if node.visits < count:
        mixture = tree.mixtures[node.first_edge + node.visits]
        mixture.regret = mixture.played = mixture.wanted = step.odds = 0.0
        return node.first_edge + node.visits
    exploring = min(1.0, tree.settings.c * (count / node.visits) ** (1 / 3))
    exploring = max(exploring, _TABLE_SHARE * (depth < tree.settings.first_round))
    total, mark, chosen = _positive_total(tree, node), random_fraction(tree.rng), node.first_edge
    for index in edge_range(node):
        wanted = _matched(tree, index, total)
        odds = (1 - exploring) * wanted + exploring / count
        tree.mixtures[index].played += node.visits * odds  # later ones count for more
        tree.mixtures[index].wanted += node.visits * wanted
        if mark >= 0 and odds > 0:
            chosen, step.odds, mark = index, odds, mark - odds
    return chosen


@outlined
def update_regrets(tree: Tree, level: int, value: float) -> None:
    """Called before the return `value` is added to the edge at this level of the path."""
    step = tree.path[level]
    if step.odds == 0:
        return
    node, surprise = tree.nodes[step.node], (value - tree.edges[step.edge].value) / step.odds
    total = _positive_total(tree, node)
    expected = _matched(tree, step.edge, total) * surprise
    for index in edge_range(node):
        expected += _matched(tree, index, total) * tree.edges[index].value
    for index in edge_range(node):
        tree.mixtures[index].regret += tree.edges[index].value - expected
    tree.mixtures[step.edge].regret += surprise

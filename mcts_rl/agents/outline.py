"""The most visited part of a search tree."""

import heapq
from collections.abc import Callable
from typing import Any, NamedTuple

from mcts_rl.drivers.plan import Plan
from mcts_rl.search.tree import NO_NODE, ROOT, Tree, edges_of, outcomes_of

_MOST_BRANCHES, _DEEPEST = 48, 7


class Branch(NamedTuple):
    action: Any
    visits: int
    value: float  # for the player to move at the root
    is_own: bool  # that player's move, or else the opponent's
    below: list["Branch"]


def outline(tree: Tree, action: Callable[[int], Any]) -> list[Branch]:
    """The root's branches. Where an action has several outcomes, it follows the most visited."""
    top: list[Branch] = []
    waiting: list[tuple[int, int, int, int, list[Branch]]] = []

    def offer(node: int, depth: int, siblings: list[Branch]) -> None:
        first = int(tree.nodes[node]["first_edge"])
        for index, visits in enumerate(edges_of(tree, node)["visits"].tolist(), first):
            if visits:
                # The root's moves matter more, so that one deep line does not fill the picture.
                heapq.heappush(waiting, (-visits * 4 // depth**2, index, node, depth, siblings))

    offer(ROOT, 1, top)
    for _ in range(_MOST_BRANCHES):
        if not waiting:
            break
        _, index, node, depth, siblings = heapq.heappop(waiting)
        edge, is_own = tree.edges[index], tree.nodes[node]["player"] == tree.nodes[ROOT]["player"]
        value = min(max(edge["value"], edge["lower"]), edge["upper"]) * (1 if is_own else -1)
        shown = action(int(edge["action"])), int(edge["visits"]), float(value) + 0.0
        siblings.append(Branch(*shown, bool(is_own), []))
        if edge["child"] != NO_NODE and depth < _DEEPEST:
            outcomes = outcomes_of(tree, int(edge["child"]))
            child = max(outcomes, key=lambda node: tree.nodes[node]["visits"])
            offer(child, depth + 1, siblings[-1].below)
    return top


def top_level(plan: Plan) -> list[Branch]:
    """For a search that keeps no tree."""
    columns = zip(plan.actions, plan.visits.tolist(), plan.values.tolist(), strict=True)
    branches = [Branch(*row, True, []) for row in columns]
    return sorted(branches, key=lambda branch: -branch.visits)[:_MOST_BRANCHES]

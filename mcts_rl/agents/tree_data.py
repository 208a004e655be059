"""A search as nested plain data."""

import heapq
import itertools
import math
from collections.abc import Callable
from typing import Any

from mcts_rl.drivers.driver import Driver
from mcts_rl.printing import plain_data
from mcts_rl.worlds.world import World

_MOST_OUTCOMES = 8  # of one action, where the nodes are limited


def tree_data(
    world: World,
    driver: Driver,
    root: dict[str, Any],
    usual_name: Callable[[Any], str],
    deepest: int,
    least: int,
    most_nodes: float,
) -> dict[str, Any]:
    """As `Planner.tree` gives it. Under a limit of nodes, the most visited actions get theirs."""
    is_limited = most_nodes < math.inf
    order = itertools.count()
    waiting: list[tuple[float, int, dict[str, Any], Any, tuple[int, ...]]] = []
    opened = set[Any]()  # the states of a graph, each of which is listed once

    def open_node(node: dict[str, Any], path: tuple[int, ...]) -> None:
        *_, name = world.names_along(path)
        is_open = len(path) < deepest and node.get("state", -1) not in opened
        opened.update([node["state"]] if "state" in node else ())
        actions = [entry for entry in node["actions"] if is_open and entry["visits"] >= least]
        node["actions"] = sorted(actions, key=lambda entry: -entry["visits"])
        for entry in node["actions"]:
            below = *path, entry["action"]
            entry["action"] = world.action(entry["action"])
            entry["name"] = (name or usual_name)(entry["action"])
            children = entry.pop("children")[: _MOST_OUTCOMES if is_limited else None]
            entry["children"] = []
            for place, child in enumerate(children, 1):
                rank = -entry["visits"] / (place * len(below)) if is_limited else len(below)
                heapq.heappush(waiting, (rank, next(order), entry, child, below))

    open_node(root, ())
    count = 1
    while waiting and count < most_nodes:
        *_, entry, child, path = heapq.heappop(waiting)
        entry["children"].append(driver.read(child))
        open_node(entry["children"][-1], path)
        count += 1
    traits = world.traits
    return plain_data({"players": traits.players, "zero_sum": traits.zero_sum} | root)

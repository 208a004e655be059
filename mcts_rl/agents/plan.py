"""What a search found."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from mcts_rl.jit import Array, Record
from mcts_rl.search.choice import improve_root_policy
from mcts_rl.search.tree import GUMBEL, ROOT, Tree, edges_of


@dataclass(frozen=True, eq=False)
class Plan:
    """Values are returns of the player to move, in reward units, and NaN for untried actions."""

    action: Any
    value: float  # of `action`
    proven: float | None  # the exact value, if the search proved it
    simulations: int  # run by this call; `visits` also counts those kept from earlier calls
    line: tuple[Any, ...]  # the best sequence, starting with `action`
    # One entry for each legal action, in rising order:
    actions: Array
    visits: Array
    values: Array
    priors: Array
    policy: Array  # the priors as search improved them
    nodes: int | None = None  # the moves that it played, in a compiled game


def from_tree(
    tree: Tree, path: Array, simulations: int, action: Callable[[int], Any], nodes: int | None
) -> Plan:
    """`path` holds the edges of the best line."""
    root, edges = tree.nodes[ROOT], edges_of(tree, ROOT)
    values = np.minimum(np.maximum(edges["value"], edges["lower"]), edges["upper"]) + 0.0
    values[edges["visits"] == 0] = math.nan
    if tree.settings["prune"]:  # a dropped path was valued at only what it had cost by then
        complete = np.where(np.isfinite(edges["lower"]), edges["lower"] + 0.0, math.nan)
        values = np.where(values > root["lower"], values, complete)
    line = tuple(map(action, tree.edges["action"][path].tolist()))
    order = np.argsort(edges["action"])
    return Plan(
        action=line[0],
        value=float(values[path[0] - root["first_edge"]]),
        proven=float(root["lower"]) + 0.0 if root["lower"] == root["upper"] else None,
        simulations=simulations,
        line=line,
        actions=np.array([action(index) for index in edges["action"][order].tolist()]),
        visits=edges["visits"][order],
        values=values[order],
        priors=edges["prior"][order].astype(np.float64),
        policy=_policy(tree, root, edges)[order],
        nodes=nodes,
    )


def _policy(tree: Tree, root: Record, edges: Array) -> Array:
    """No share goes to an action that is proven worse than another."""
    weights = edges["visits"].astype(np.float64)
    is_open = edges["upper"] >= root["lower"]
    if tree.settings["selection"] == GUMBEL:
        improve_root_policy(tree)
        logits = np.where(is_open, tree.priors[: len(edges)], -np.inf)
        weights = np.exp(logits - logits.max())
    weights = weights * is_open if (weights * is_open).any() else is_open
    return weights / weights.sum()


def without_search(chosen: Any, actions: Array, priors: Array) -> Plan:
    visits, values = np.zeros(len(actions), np.int64), np.full(len(actions), math.nan)
    return Plan(chosen, math.nan, None, 0, (chosen,), actions, visits, values, priors, priors)

"""What a search found."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from mcts_rl.compile.jit import Array, Record
from mcts_rl.printing import Printable, Report, counted
from mcts_rl.search.choice import improve_root_policy
from mcts_rl.search.tree import GUMBEL, ROOT, Tree, edges_of

_MOVES_SHOWN, _LINE_SHOWN = 12, 20


@dataclass(frozen=True, eq=False)
class Plan(Printable):
    """Values are returns of the player to move, in reward units, and NaN for untried actions."""

    action: Any
    value: float  # of `action`
    proven: float | None  # the exact value, if the search proved it
    simulations: int  # run by this call; `visits` also counts those kept from earlier calls
    line: tuple[Any, ...]  # the best sequence, starting with `action`
    # One entry for each legal action, in rising order:
    actions: Array = field(repr=False)
    visits: Array = field(repr=False)
    values: Array = field(repr=False)
    priors: Array = field(repr=False)
    policy: Array = field(repr=False)  # the priors as search improved them
    nodes: int | None = None  # the moves that it played, in a compiled game

    def _name(self, action: Any) -> str:
        return np.array2string(np.ravel(action).squeeze(), max_line_width=10**6, precision=3)

    def _named(self, name: Callable[[Any], str]) -> "Plan":
        """Have it print actions in a game's own notation."""
        vars(self)["_name"] = name
        return self

    def _report(self, most: int = _MOVES_SHOWN) -> Report:
        def number(value: float) -> str:
            return "-" if math.isnan(value) else f"{value:+.3f}"

        names, best = map(self._name, self.actions), self._name(self.action)
        columns = zip(names, self.visits, self.values, self.priors, strict=True)
        ranked = sorted(columns, key=lambda row: (row[0] != best, -row[1], -row[3]))
        rows = [(name, f"{n:,}", number(q), f"{p:.1%}") for name, n, q, p in ranked[:most]]
        verdict = f"Best: {best}"
        if self.simulations:
            verdict += f", value {number(self.value)}{'' if self.proven is None else ' (proven)'}"
            verdict += f", after {counted(self.simulations, 'simulation')}"
        line = " ".join(map(self._name, self.line[:_LINE_SHOWN]))
        return Report([("move", "visits", "value", "prior"), *rows], [verdict, f"Line: {line}"])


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

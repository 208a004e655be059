"""What a search found."""

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from mcts_rl.compile.jit import Array, Record
from mcts_rl.printing import Printable, Report, counted
from mcts_rl.search.choice import improve_root_policy
from mcts_rl.search.tree import GUMBEL, NO_NODE, ROOT, Tree, edges_of, outcomes_of

_MOVES_SHOWN, LINE_SHOWN = 12, 20


@dataclass(frozen=True, eq=False)
class Plan(Printable):
    """What a search found. Values are returns of the player to move, in reward units.

    Attributes:
        action, value: the action to take, and its expected return.
        proven: the exact value if the search proved it, or None.
        simulations: how many this call ran.
        line: the best sequence of actions, starting with `action`.
        actions, visits, values, priors: an entry for each legal action, in rising order. Visits
            include those kept from earlier plans, and an untried action's value is NaN.
        policy: the priors as search improved them. Under regret matching, and for `mccfr`, it is
            the mixture that `action` was drawn from.
        nodes: the moves that search played, in a compiled game.
    """

    action: Any
    value: float
    proven: float | None
    simulations: int
    line: tuple[Any, ...]
    actions: Array = field(repr=False)
    visits: Array = field(repr=False)
    values: Array = field(repr=False)
    priors: Array = field(repr=False)
    policy: Array = field(repr=False)
    nodes: int | None = None

    def _name(self, action: Any) -> str:
        return np.array2string(np.ravel(action).squeeze(), max_line_width=10**6, precision=3)

    def _named(self, names: Sequence[Any]) -> "Plan":
        """Have it print actions in a game's own notation, given for each step of the line."""
        vars(self).update(_name=names[0], _names=names)
        return self

    def _line_names(self) -> list[str]:
        names = vars(self).get("_names", ())
        unnamed = functools.partial(Plan._name, self)
        return [
            (names[step] if step < len(names) else unnamed)(x)
            for step, x in enumerate(self.line[:LINE_SHOWN])
        ]

    def _report(self, most: int = _MOVES_SHOWN) -> Report:
        def number(value: float) -> str:
            return "-" if math.isnan(value) else f"{value:+.3f}"

        names = map(self._name, self.actions)
        best = self._name(self.action)
        columns = zip(names, self.visits, self.values, self.priors, strict=True)
        ranked = sorted(columns, key=lambda row: (row[0] != best, -row[1], -row[3]))
        rows = [(name, f"{n:,}", number(q), f"{p:.1%}") for name, n, q, p in ranked[:most]]
        verdict = f"Best: {best}"
        if self.simulations:
            verdict += f", value {number(self.value)}{'' if self.proven is None else ' (proven)'}"
            verdict += f", after {counted(self.simulations, 'simulation')}"
        line = " ".join(self._line_names())
        return Report([("move", "visits", "value", "prior"), *rows], [verdict, f"Line: {line}"])


def from_tree(tree: Tree, path: Array, simulations: int, nodes: int | None) -> Plan:
    """`path` holds the edges of the best line."""
    root = tree.nodes[ROOT]
    edges = edges_of(tree, ROOT)
    values = _values(tree, ROOT)
    line = tuple(tree.edges["action"][path].tolist())
    order = np.argsort(edges["action"])
    return Plan(
        action=line[0],
        value=float(values[path[0] - root["first_edge"]]),
        proven=_proven(root),
        simulations=simulations,
        line=line,
        actions=edges["action"][order],
        visits=edges["visits"][order],
        values=values[order],
        priors=edges["prior"][order].astype(np.float64),
        policy=_policy(tree, root, edges)[order],
        nodes=nodes,
    )


def _values(tree: Tree, node: int) -> Array:
    edges = edges_of(tree, node)
    values = np.minimum(np.maximum(edges["value"], edges["lower"]), edges["upper"]) + 0.0
    values[edges["visits"] == 0] = math.nan
    if tree.settings["prune"]:  # a dropped path was valued at only what it had cost by then
        complete = np.where(np.isfinite(edges["lower"]), edges["lower"] + 0.0, math.nan)
        values = np.where(values > tree.nodes[node]["lower"], values, complete)
    return values


def _proven(record: Record) -> float | None:
    return float(record["lower"]) + 0.0 if record["lower"] == record["upper"] else None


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
    visits = np.zeros(len(actions), np.int64)
    values = np.full(len(actions), math.nan)
    return Plan(chosen, math.nan, None, 0, (chosen,), actions, visits, values, priors, priors)


def action_entry(
    action: Any, visits: Any, value: Any, prior: Any, proven: Any = None, children: Any = ()
) -> dict[str, Any]:
    """An action as in `Driver.read`."""
    numbers = {"visits": int(visits), "value": value, "prior": float(prior), "proven": proven}
    return {"action": action, **numbers, "children": children}


def read_node(tree: Tree, index: int) -> dict[str, Any]:
    node = tree.nodes[index]
    edges = edges_of(tree, index)
    actions = []
    proofs = np.where(edges["lower"] == edges["upper"], edges["lower"] + 0.0, None)
    columns: Any = edges["action"], edges["visits"], _values(tree, index), edges["prior"], proofs
    for action, visits, mean, prior, proof, child in zip(
        *(x.tolist() for x in (*columns, edges["child"])), strict=True
    ):
        children = sorted(outcomes_of(tree, child), key=lambda x: -tree.nodes[x]["visits"])
        actions.append(action_entry(action, visits, mean, prior, proof, children))
    if tree.settings["rave"]:
        for entry, (visits, mean) in zip(
            actions, edges[["rave_visits", "rave_value"]].tolist(), strict=True
        ):
            entry |= {"rave_visits": visits, "rave_value": mean if visits else None}
    value = node["value"] if node["visits"] else None
    proven = _proven(node)
    entry = {"player": node["player"], "visits": node["visits"], "proven": proven}
    entry["value"] = value if proven is None else proven
    if index != ROOT and len(tree.seen):
        size = tree.seen[index]["size"]
        point = tree.seen[index]["point"]
        entry |= {"observation": point[:size]} if 0 < size <= len(point) else {}
    return entry | {"actions": actions}


def most_visited_line(tree: Tree, action: int) -> list[tuple[int, int]]:
    edges = edges_of(tree, ROOT)
    edge = edges[np.argmax(edges["action"] == action)]
    line = list[tuple[int, int]]()
    while edge["child"] != NO_NODE and len(line) < LINE_SHOWN:
        edges = edges_of(tree, edge["child"])
        edge = edges[edges["visits"].argmax()]
        if not edge["visits"]:
            break
        line.append((int(edge["action"]), int(edge["visits"])))
    return line


def read_plan(plan: Plan, player: int) -> dict[str, Any]:
    """The root of a search that keeps no tree."""
    rows = zip(plan.actions.tolist(), plan.visits, plan.values, plan.priors, strict=True)
    root = {
        "player": player,
        "visits": plan.visits.sum(),
        "proven": plan.proven,
        "value": plan.value,
    }
    return root | {"actions": [action_entry(*row) for row in rows]}

"""What a tree's plan needs when a policy guides it, or a prior proposes its actions."""

import dataclasses
import math
from typing import Any

import numpy as np

from mcts_rl.compile.jit import Array
from mcts_rl.drivers.plan import Plan
from mcts_rl.search.tree import ROOT, Tree, edges_of

_EVIDENCE = 2.0  # standard errors by which a rival must lead the policy's action
_FEWEST_VISITS = 4  # of that rival


def unless_no_evidence(tree: Tree, path: Array, favourite: int) -> Array:
    """`path` if it is clearly better than the policy's action, or else that action's edge."""
    edges = edges_of(tree, ROOT)
    root = tree.nodes[ROOT]
    index = int((edges["action"] == favourite).argmax())
    own, best = edges[index], tree.edges[path[0]]
    value, rival = (min(max(x["value"], x["lower"]), x["upper"]) for x in (own, best))
    is_sure = [x["lower"] == x["upper"] or tree.settings["max_backup"] for x in (own, best)]
    noisy = [x for x, sure in zip((own, best), is_sure, strict=True) if not sure]
    spread = max(0.0, root["highest"] - root["lowest"]) / 2  # no standard deviation is larger
    error = spread * math.sqrt(sum(1 / max(1, x["visits"]) for x in noisy))
    is_tried = own["visits"] > 0 and (is_sure[1] or best["visits"] >= _FEWEST_VISITS)
    if root["first_edge"] + index == path[0] or (is_tried and rival > value + _EVIDENCE * error):
        return path
    return np.array([root["first_edge"] + index])


def with_rows(plan: Plan, simulator: Any) -> Plan:
    """The plan with the prior's proposals in place of their indices. It lists only those tried."""
    simulator.sample_root()
    kept = (plan.visits > 0) | (plan.actions == plan.action)
    rows = {x: simulator.proposal(simulator, x) for x in plan.actions[kept].tolist()}
    columns = {name: getattr(plan, name)[kept] for name in ("visits", "values", "priors", "policy")}
    columns["policy"] = columns["policy"] / columns["policy"].sum()
    chosen = rows[plan.action].tolist()
    actions = np.array(list(rows.values()))
    return dataclasses.replace(plan, action=chosen, line=(chosen,), actions=actions, **columns)

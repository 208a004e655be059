"""A search tree as a page."""

from dataclasses import dataclass
from typing import Any

from mcts_rl.agents.planner import Planner
from mcts_rl.drivers.plan import Plan
from mcts_rl.errors import SettingError
from mcts_rl.viewer.node_states import Node, add_scenes
from mcts_rl.viewer.pages import Page, assemble
from mcts_rl.viewer.scenes import layout_of, short
from mcts_rl.worlds.facts import facts_of
from mcts_rl.worlds.registry import rules_of
from mcts_rl.worlds.showing import action_name, numbers_as_text

_MOST_NODES = 2000
_DEEPEST = 60
_LONGEST_NAME = 40
_AT_ROOT, _AT_NODE = 400, 12  # the most actions listed


@dataclass(frozen=True)
class TreePage(Page):
    """A `Page` that explores one search.

    Attributes:
        plan: what that search found.
    """

    plan: Plan

    def __str__(self) -> str:
        return f"{self.plan}\n{super().__str__()}"


def explore(
    planner: Planner, observation: Any = None, info: dict[str, Any] | None = None, **told: Any
) -> TreePage:
    """Plan as `planner.plan` does, and return a page on which to explore that search.

    Args:
        planner: any Planner.
        observation, info, told: the arguments of `Planner.plan`.

    Raises:
        Error: whatever `Planner.plan` raises.
    """
    if not isinstance(planner, Planner):
        raise SettingError(f"explore takes a Planner, not a {type(planner).__name__}")
    return tree_page(planner, planner.plan(observation, info, **told), observation, info)


def tree_page(planner: Any, plan: Plan, observation: Any, info: Any) -> TreePage:
    """The environment must still be in the state of the plan."""
    if not isinstance(planner, Planner):
        raise SettingError("another engine's tree cannot be shown; choose an agent such as auto")
    root = planner._tree(_DEEPEST, 0, _MOST_NODES)
    env = planner._env
    _prune(root, _AT_ROOT)
    scenes = add_scenes(root, env, (observation, info), not planner._world.traits.stochastic)
    game = rules_of(env)
    summary = plan._report().remarks[0]
    if not game:
        summary = summary.replace(
            plan._name(plan.action), action_name(env, root["player"], plan.action), 1
        )
    if "state" in root:
        summary += ". Equal states are merged, so a state's visits count every way to it"
    data = {
        "root": _packed(root),
        "scenes": scenes,
        "layout": layout_of(game),
        "players": root["players"],
        "summary": summary,
    }
    title = f"Search in {game.title if game else facts_of(env).name}"
    return TreePage(assemble("tree", title, data), plan)


def _prune(node: Node, most: int) -> None:
    """Keep the `most` visited actions, and any others with a node below them."""
    listed = node["actions"]
    ranked = sorted(listed, key=lambda entry: (-entry["visits"], -(entry["prior"] or 0)))
    node["actions"] = [own for place, own in enumerate(ranked) if place < most or own["children"]]
    node["omitted"] = len(listed) - len(node["actions"])
    for child in (child for entry in node["actions"] for child in entry["children"]):
        _prune(child, _AT_NODE)


def _packed(node: Node) -> list[Any]:
    """A node as nested lists, in the order that static/tree.js reads."""
    actions = [
        [
            str(own["name"])[:_LONGEST_NAME],
            own["action"] if isinstance(own["action"], int) else None,
            own["visits"],
            *(
                short(own.get(key))
                for key in ("value", "prior", "proven", "rave_visits", "rave_value")
            ),
            list(map(_packed, own["children"])),
        ]
        for own in node["actions"]
    ]
    seen = (
        numbers_as_text(tuple(map(short, node["observation"]))) if "observation" in node else None
    )
    about = node.get("scene"), int(node.get("example", False)), seen, node["omitted"]
    return [
        node["player"],
        node["visits"],
        short(node["value"]),
        short(node["proven"]),
        *about,
        actions,
    ]

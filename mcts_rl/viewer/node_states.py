"""The states of a tree's nodes, found by taking its actions again in a copy of the world."""

import contextlib
import time
from collections.abc import Iterator
from typing import Any

import numpy as np

from mcts_rl.games.position import Position
from mcts_rl.rng import private_generator
from mcts_rl.search.protocols import ENDED
from mcts_rl.viewer.scenes import Scene, Scenes, board_scene, scene_of
from mcts_rl.worlds import showing
from mcts_rl.worlds.env_simulator import shown_in
from mcts_rl.worlds.game_wrappers import position_of
from mcts_rl.worlds.registry import rules_of, world_of
from mcts_rl.worlds.world import Restart, Told

Node = dict[str, Any]
_DRAWS = 300  # tries to reach the outcome of chance that search met
_SECONDS = 10.0  # for all nodes
_MOST_BYTES = 1.4e6


def _breadth_first(root: Node) -> Iterator[tuple[Node, Node, Node]]:
    """The parent, the action and the node, for each node below the root."""
    level = [root]
    while level:
        below = [
            (node, own, child)
            for node in level
            for own in node["actions"]
            for child in own["children"]
        ]
        yield from below
        level = [child for *_, child in below]


def add_scenes(root: Node, subject: Any, view: tuple[Any, Any], is_certain: bool) -> list[Scene]:
    """Give nodes the number of their `scene`, while there is room and time, and return the scenes.

    With chance, a node whose outcome could not be drawn again is marked as an `example`.
    """
    scenes = Scenes(_MOST_BYTES)
    if rules_of(subject):
        _add_boards(root, position_of(subject), scenes)
    else:
        _add_looks(root, subject, view, is_certain, scenes)
    return scenes.listed


def _add_boards(root: Node, start: Position, scenes: Scenes) -> None:
    positions = {id(root): start}
    root["scene"] = scenes.add(board_scene(start))
    for parent, entry, node in _breadth_first(root):
        positions[id(node)] = position = Position(start.game)
        position.memory[:] = positions[id(parent)].memory
        position.play(entry["action"])
        node["scene"] = scenes.add(board_scene(position))


def _add_looks(
    root: Node, subject: Any, view: tuple[Any, Any], is_certain: bool, scenes: Scenes
) -> None:
    world = world_of(subject, compiles=False)
    render = showing.Renderer()
    world.reset(private_generator(0))
    world.needs_roots = False
    world.told = Told(root["player"] if root["players"] > 1 else None)
    simulator = world.simulator
    end = time.perf_counter() + _SECONDS
    simulator.keeps_observations = True

    def describe(node: Node) -> None:
        states[id(node)] = simulator.stored()
        own = showing.subject_at(simulator)
        for entry in node["actions"]:
            entry["name"] = showing.action_name(own, node["player"], entry["action"])
        look = render(own)
        look = showing.observation_look(simulator.observation(), False) if look is None else look
        node["scene"] = scenes.add(scene_of(look))

    def reaches(parent: Node, entry: Node, node: Node) -> bool:
        simulator.load(states[id(parent)])
        choice = world.action_set.choice(
            world.action_set.rows_of(entry["action"])[0], simulator.legal_actions
        )
        if not world.action_set.sampled and choice not in simulator.legal_actions():
            simulator.player = ENDED
            return False
        simulator.advance(choice)
        if is_certain or simulator.player == ENDED or "observation" not in node:
            return is_certain
        numbers = shown_in(simulator.observation())[1]
        return len(numbers) == len(node["observation"]) and np.allclose(
            numbers, node["observation"], 1e-5
        )

    states: dict[int, Any] = {}
    while True:
        with contextlib.suppress(Restart), world.visit(*view):
            describe(root)
            for parent, entry, node in _breadth_first(root):
                if not scenes.has_room or time.perf_counter() > end:
                    break
                if id(parent) in states:
                    tries = range(
                        _DRAWS if "observation" in node and not parent.get("example") else 3
                    )
                    is_met = any(reaches(parent, entry, node) for _ in tries)
                    node["example"] = not is_met
                    if simulator.player != ENDED:
                        describe(node)
            return

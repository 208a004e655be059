"""Beam search. It finds long flights that a tree misses, and tours to train the slot prior on."""

import math
import time
from typing import Any

import numpy as np

from mcts_rl.compile.jit import Array, copy_bytes, kernel
from mcts_rl.missions.flight import COMPLETE, cost_of, is_over, latest
from mcts_rl.missions.mission import FLYBY
from mcts_rl.missions.targets import day_price
from mcts_rl.missions.world import MissionWorld
from mcts_rl.search.hash_table import mixed, with_epoch

_MOST_CHILDREN = 2**23
_CHILD = np.dtype([("rank", "f8"), ("key", "u8"), ("parent", "i8"), ("action", "i8")])


def beam_search(world: MissionWorld, width: int, deadline: float = math.inf) -> list[int]:
    """Return the actions of the best flight. Each complete one is offered to the world's shortlist.

    It ranks by the delta-v and the `day_price` spent, and keeps one flight for each place and time.
    """
    width = min(width, max(1, _MOST_CHILDREN // world.traits.action_count))
    simulator = world.simulator
    size = world.simulator.slots.shape[1]
    beam = np.frombuffer(world.present.tobytes(), np.uint8, size)[None].copy()
    lines: list[list[int]] = [[]]  # the actions that led to each flight of the beam
    best: tuple[float, list[int]] = np.inf, []
    actions = np.zeros(world.traits.action_count, np.int32)
    while len(beam) and time.perf_counter() < deadline:
        children = np.zeros(len(beam) * len(actions), _CHILD)
        ended = np.array([(np.inf, 0, 0, 0)], _CHILD)
        children = children[: _children(simulator, beam, actions, np.zeros(1), children, ended)]
        best = min(best, (ended["rank"][0], [*lines[ended["parent"][0]], int(ended["action"][0])]))
        children = children[np.argsort(children["rank"], kind="stable")]
        children = children[np.sort(np.unique(children["key"], return_index=True)[1])[:width]]
        lines = [[*lines[parent], action] for _, _, parent, action in children.tolist()]
        parents = beam
        beam = np.zeros((len(children), size), np.uint8)
        _advance(simulator, parents, children, np.zeros(1), beam)
    return best[1]


@kernel
def _children(
    simulator: Any, beam: Array, actions: Array, rewards: Array, children: Array, ended: Array
) -> int:
    """Write the unfinished children and return how many. The best complete one goes to `ended`."""
    count = 0
    flight = simulator.flight
    grid = simulator.grid
    for parent in range(len(beam)):
        copy_bytes(flight, beam[parent], beam.shape[1])
        worth = day_price(grid, flight)
        for action in actions[: simulator.legal(actions)]:
            copy_bytes(flight, beam[parent], beam.shape[1])
            simulator.step(action, rewards)
            child = children[count]
            rank = cost_of(flight)
            if not is_over(flight):
                here = latest(flight)
                count += 1
                rank += worth * (here.departure - flight.encounters[0].departure)
                child.key = with_epoch(
                    mixed(flight.phase + 8 * flight.heading, here.body), here.departure
                )
                if grid.stops[flight.stop].kind == FLYBY and flight.last:
                    child.key = mixed(child.key, flight.encounters[flight.last - 1].body)
            elif flight.phase == COMPLETE and rank < ended[0].rank:
                child = ended[0]
            child.rank, child.parent, child.action = rank, parent, action
    return count


@kernel
def _advance(simulator: Any, beam: Array, children: Array, rewards: Array, after: Array) -> None:
    for index, child in enumerate(children):
        copy_bytes(simulator.flight, beam[child.parent], beam.shape[1])
        simulator.step(np.int32(child.action), rewards)
        copy_bytes(after[index], simulator.flight, beam.shape[1])

"""Searching a mission in rounds, and refining the best flights of each.

A coarse grid misjudges every flight by chance, and by more than the gaps between the good ones. So
each round shifts the slots. A few coarse grids cost far fewer arcs than one fine one.
"""

import dataclasses
import itertools
import time
from collections.abc import Iterator

import numpy as np

from mcts_rl.agents.setup import Setup
from mcts_rl.agents.specs import GTP, parse
from mcts_rl.compile.jit import Record, prepare
from mcts_rl.drivers.config import SearchConfig
from mcts_rl.drivers.registry import driver_for
from mcts_rl.drivers.serial import TreeSearch
from mcts_rl.errors import SettingError
from mcts_rl.missions.mission import Mission
from mcts_rl.missions.refining import compile_refinement, refine
from mcts_rl.missions.shortlist import listed, new_shortlist, offer
from mcts_rl.missions.world import MissionWorld
from mcts_rl.progress import track
from mcts_rl.search.budget import spend
from mcts_rl.search.tree import ROOT

DEFAULT_ROUNDS = 10

_ANY_COST = 1e12  # m/s: search ignores the budget, so that it always has a cheapest flight
_FIRST_ROUND, _GROWTH = 6000, 1.25  # simulations, and as many again for each free flyby
_FIRST_PAUSE = 200  # simulations; the wait then doubles
_REFINED_AT_PAUSE, _REFINED_AT_END, _KEPT = 3, 10, 16  # flights
_PATIENCE = 30
_POLISHED = 5, 2, 1  # the best flights that are refined again at the end, and again


class Rounds:
    """`refined` is a shortlist of the results so far."""

    def __init__(self, mission: Mission, agent: str | SearchConfig) -> None:
        spec = parse(agent)
        if not spec.searches or spec.name == GTP:
            raise SettingError(f"the agent {spec.name} cannot plan a mission; try auto or exact")
        self.world = world = MissionWorld(None, dataclasses.replace(mission, budget=_ANY_COST))
        request = Setup(spec, world, {}).complete(world.traits)
        self.refined, self._fixed_length = new_shortlist(_KEPT), spec.settings.get("simulations")
        self._first_length = _FIRST_ROUND * (1 + sum(stop.max_flybys for stop in mission.stops))
        self._search = driver_for(world.traits, request)(world, request)
        compile_refinement(world.simulator.grid, world.present)
        prepare(offer, self.refined, world.present)

    @property
    def solves(self) -> int:
        return int(self.world.simulator.arcs.solves[0])

    def run(
        self, generator: np.random.Generator, rounds: int | None, seconds: float | None
    ) -> Iterator[Record]:
        """Yield each flight as it is refined, until either budget is spent."""
        deadline = None if seconds is None else time.perf_counter() + seconds
        for number in track(itertools.islice(itertools.count(), rounds), "Round", rounds):
            self.world.reset(generator)
            self.world.shift_slots(generator)
            tried = set()
            for count in self._pauses(generator, number, deadline):
                for flight in listed(self.world.simulator.shortlist)[:count]:
                    if flight["spent"] not in tried:
                        tried.add(flight["spent"])
                        yield self._refine(flight, _PATIENCE)
            if _has_passed(deadline):
                break
        for count in _POLISHED:
            for flight in listed(self.refined)[:count]:
                yield self._refine(flight, 10 * _PATIENCE)

    def _refine(self, flight: Record, patience: int) -> Record:
        simulator = self.world.simulator
        better = refine(simulator.grid, simulator.arcs.solves, flight, patience)
        offer(self.refined, better)
        return better

    def _pauses(
        self, generator: np.random.Generator, number: int, deadline: float | None
    ) -> Iterator[int]:
        """Search one grid. At each pause, yield how many of its best flights to refine."""
        with self.world.visit(None, None):
            if isinstance(search := self._search, TreeSearch):
                search.forget()
                search.move_root(generator)
            else:
                search.plan(generator, None)
        if isinstance(search, TreeSearch):
            left = self._fixed_length or int(self._first_length * _GROWTH ** min(number, 100))
            root, wait = search.tree.nodes[ROOT], _FIRST_PAUSE
            while True:
                left, wait = left - spend(search.simulate, min(wait, left), deadline), 2 * wait
                if left == 0 or root["lower"] == root["upper"] or _has_passed(deadline):
                    break
                yield _REFINED_AT_PAUSE
        yield _REFINED_AT_END


def _has_passed(deadline: float | None) -> bool:
    return deadline is not None and time.perf_counter() >= deadline

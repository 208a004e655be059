"""Searching a mission in rounds, and refining the best flights of each.

A coarse grid misjudges every flight by chance, and by more than the gaps between the good ones. So
each round shifts the slots. A few coarse grids cost far fewer arcs than one fine one.
"""

import math
import time
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from mcts_rl.agents.setup import Setup
from mcts_rl.agents.specs import GTP, parse
from mcts_rl.compile.jit import Record, compiled, new_record, prepare
from mcts_rl.drivers.config import SearchConfig
from mcts_rl.drivers.exact import EXACT
from mcts_rl.drivers.registry import driver_for
from mcts_rl.drivers.serial import TreeSearch
from mcts_rl.errors import SettingError
from mcts_rl.missions.beam import beam_search
from mcts_rl.missions.flight import cost_of, is_over, new_flight
from mcts_rl.missions.mission import ANY, FLYBY, Mission
from mcts_rl.missions.refining import EXACTLY, ROUGHLY, Refiner
from mcts_rl.missions.rules import follow
from mcts_rl.missions.shortlist import listed, new_shortlist, offer
from mcts_rl.missions.steering import perturb, steer
from mcts_rl.missions.timetable import new_spans
from mcts_rl.missions.world import MissionWorld
from mcts_rl.rng import RNG, draw_seed, private_generator
from mcts_rl.search.budget import spend
from mcts_rl.search.tree import ROOT

DEFAULT_ROUNDS = 10
_KEPT = 16  # flights

_ANY_COST = 1e12  # m/s: search ignores the budget, so that it always has a cheapest flight
_STRICTNESS = 2.0  # a mild penalty for passing a limit, since refinement may yet meet it
_FIRST_ROUND = 6000  # simulations, and as many again for each free flyby
_GROWTH = 1.25  # from each round to the next
_FIRST_PAUSE = 50  # simulations; the wait then doubles
_REFINED_AT_PAUSE, _REFINED_AT_END = 1, 10  # flights
_DEEP_C = 0.5  # free flybys make a path longer, so each choice on it explores less
_FIRST_HOPS = 100
_FIRST_ENDINGS = 25  # searches for a better ending of a tour, in the first round
_ENDING_LENGTH = 8  # simulations in each
_REFINED_ENDINGS = 2  # flights that each refines
_TARGET_EFFORT = 100  # searching a catalogue takes long, so a round has this many times fewer
# The least and most that a tour may cost on slots, in budgets, since refinement saves some.
_ALLOWANCE, _FLYBY_ALLOWANCE = (1.0, 1.3), (1.2, 2.2)
_WIDTH, _TOUR_WIDTH = 60, 50  # of the beam search that `auto` adds for long flights
_GROWING_ROUNDS = 8  # with a beam, more rounds do better than longer ones
_offer = compiled(offer)


class Rounds:
    """The search of one mission by one agent.

    `refined` is a shortlist of the latest round's results. A pickled copy starts afresh.
    """

    def __init__(self, mission: Mission, agent: str | SearchConfig) -> None:
        spec = parse(agent)
        self.mission = mission
        self._agent = agent
        if not spec.searches or spec.name == GTP:
            raise SettingError(f"the agent {spec.name} cannot plan a mission; try auto or exact")
        if spec.name == EXACT and sum(s.visits[1] for s in mission.stops if s.body == ANY) > 3:
            raise SettingError("exact search can choose at most 3 bodies of a catalogue; use auto")
        self.world = world = MissionWorld(None, mission)
        self.grid = world.simulator.grid
        self.refined = new_shortlist(_KEPT)
        self.grid.settings["strictness"] = _STRICTNESS
        self.grid.settings["budget"] = _ANY_COST
        self._scale = 1 + sum(stop.max_flybys for stop in mission.stops)
        is_auto = spec.name == "auto"
        is_tuned = spec.settings.keys() & {"c", "selection"}
        deep = {"c": _DEEP_C} if self._scale > 1 and is_auto and not is_tuned else {}
        request = Setup(spec, world, deep).complete(world.traits)
        self._fixed_length = spec.settings.get("simulations")
        self._first_length = _FIRST_ROUND * self._scale
        if any(stop.body == ANY for stop in mission.stops):
            self._first_length //= _TARGET_EFFORT
        self._first_width = _WIDTH * (is_auto and mission.has_manoeuvres)
        if is_auto and mission.has_open_tour:  # the tree is better spent on the tour's endings
            self._first_width = _TOUR_WIDTH
            self._first_length = _ENDING_LENGTH
        if self._first_width:
            beam_search(world, 1)  # which compiles it
        self._search = driver_for(world.traits, request)(world, request)
        self._refiner = Refiner(self.grid, mission.max_encounters, world.simulator.arcs.solves)
        self._rng = new_record(RNG)
        self._spans = new_spans(mission.max_encounters)
        self._deadline = math.inf
        prepare(_offer, self.grid.bodies, self.refined, world.present)
        if mission.has_open_tour:
            prepare(follow, self.grid, world.simulator.arcs, world.present, world.present, 0)
        if mission.has_manoeuvres:
            prepare(steer, self.grid, world.present, self._rng)
            prepare(perturb, self.grid, world.present, self._spans, self._rng)

    def __reduce__(self) -> tuple[Any, ...]:
        return Rounds, (self.mission, self._agent)

    @property
    def solves(self) -> int:
        return int(self.world.simulator.arcs.solves[0])

    def start(self, seed: int, number: int, deadline: float = math.inf) -> np.random.Generator:
        """Lay out a round's grid."""
        generator = private_generator(seed, number)
        self._deadline = deadline
        self._rng["state"] = draw_seed(generator)
        self.refined["spent"] = np.inf
        self.world.reset(generator)
        self.world.shift_slots(generator)
        self.world.present = new_flight(self.grid)
        self._draw_tour_budget(generator)
        return generator

    def _draw_tour_budget(self, generator: np.random.Generator) -> None:
        """Set what the rest of an open tour may cost on slots."""
        if self.mission.has_open_tour:
            passes = any(s.kind == FLYBY and s.visits[0] < s.visits[1] for s in self.mission.stops)
            share = generator.uniform(*_FLYBY_ALLOWANCE if passes else _ALLOWANCE)
            spent = self.world.present["spent"]
            self.grid.settings["budget"] = spent + share * ((self.mission.budget or 0) - spent)

    def run(self, seed: int, number: int, deadline: float = math.inf) -> Iterator[Record]:
        """Yield each flight of one round as it is refined."""
        generator = self.start(seed, number, deadline)
        growth = _GROWTH ** min(number, _GROWING_ROUNDS if self._first_width else 100)
        simulations = self._fixed_length or int(self._first_length * growth)
        yield from self._search_and_refine(generator, simulations, _REFINED_AT_END)
        if self._first_width and not self._is_late():
            self.world.simulator.shortlist["spent"] = np.inf
            beam_search(self.world, int(self._first_width * growth), self._deadline)
            yield from map(self.refine, listed(self.world.simulator.shortlist))
        if self.mission.has_manoeuvres:
            yield from self._hop(generator, int(_FIRST_HOPS * growth))
        elif self.mission.has_open_tour:
            yield from self._search_endings(generator, int(_FIRST_ENDINGS * growth))

    def _search_and_refine(
        self, generator: np.random.Generator, simulations: int, refined: int
    ) -> Iterator[Record]:
        tried = set()
        for count in self._pauses(generator, simulations, refined):
            for flight in listed(self.world.simulator.shortlist)[:count]:
                if cost_of(flight) not in tried:
                    tried.add(cost_of(flight))
                    yield self.refine(flight)

    def _search_endings(self, generator: np.random.Generator, count: int) -> Iterator[Record]:
        """Keep the start of a refined tour, whose costs are now exact, and search for the rest."""
        world = self.world
        for _ in range(count):
            if self._is_late() or not len(best := listed(self.refined)):
                return
            source = best[int(len(best) * generator.random() ** 6)]
            world.present = new_flight(self.grid)
            self.grid.settings["budget"] = _ANY_COST
            follow(
                self.grid,
                world.simulator.arcs,
                world.present,
                source,
                int(generator.integers(source["last"])) + 1,
            )
            if not is_over(world.present):
                self._draw_tour_budget(generator)
                world.shift_slots(generator)
                yield from self._search_and_refine(generator, _ENDING_LENGTH, _REFINED_ENDINGS)

    def adopt(self, flight: Record) -> Record:
        """Refine a flight of a wider mission."""
        return self._trimmed_to_budget(self._refiner.refine(flight))

    def polish(self, flights: Iterable[Record]) -> list[Record]:
        """The best of these, no two alike, refined to the end."""
        flights = list(flights)
        self.refined["spent"] = np.inf
        for flight in flights:
            _offer(self.grid.bodies, self.refined, flight)
        best = listed(self.refined)
        self.refined["spent"] = np.inf
        for flight in best:
            _offer(self.grid.bodies, self.refined, self._refiner.refine(flight, EXACTLY))
        return list(listed(self.refined))

    def refine(self, flight: Record, cutoff: float = math.inf) -> Record:
        if self.mission.has_manoeuvres:
            steer(self.grid, flight, self._rng)
        better = self._trimmed_to_budget(self._refiner.refine(flight, ROUGHLY, cutoff))
        _offer(self.grid.bodies, self.refined, better)
        return better

    def _trimmed_to_budget(self, flight: Record) -> Record:
        """Drop an open tour's last visits until it fits."""
        budget = self.mission.budget or 0
        for number, stop in enumerate(self.mission.stops):
            while stop.visits[0] < stop.visits[1] and budget < flight["spent"] < np.inf:
                encounters = flight["encounters"][: flight["last"] + 1]
                if len(visits := np.flatnonzero(encounters["stop"] == number)) == stop.visits[0]:
                    break
                rest = encounters[visits[-1] + 1 :].copy()
                encounters[visits[-2] + 1 :][: len(rest)] = rest
                flight["last"] = visits[-2] + len(rest)
                flight = self._refiner.refine(flight)
        return flight

    def _hop(self, generator: np.random.Generator, hops: int) -> Iterator[Record]:
        """Basin hopping: change one of the best flights at random, and refine it again."""
        for _ in range(hops):
            if self._is_late() or not len(best := listed(self.refined)):
                return
            flight = best[int(len(best) * generator.random() ** 3)]
            if perturb(self.grid, flight, self._spans, self._rng):
                yield self.refine(flight, cost_of(best[-1]))

    def _pauses(self, generator: np.random.Generator, left: int, at_end: int) -> Iterator[int]:
        """Search one grid. At each pause, yield how many of its best flights to refine."""
        with self.world.visit(None, None):
            if isinstance(search := self._search, TreeSearch):
                search.forget()
                search.move_root(generator)
            else:
                search.plan(generator, None)
        if isinstance(search, TreeSearch):
            root = search.tree.nodes[ROOT]
            wait = _FIRST_PAUSE * self._scale
            deadline = self._deadline if self._deadline < math.inf else None
            while True:
                left -= spend(search.simulate, min(wait, left), deadline)
                wait = 2 * wait
                if left == 0 or root["lower"] == root["upper"] or self._is_late():
                    break
                yield _REFINED_AT_PAUSE
        yield at_end

    def _is_late(self) -> bool:
        return time.perf_counter() >= self._deadline

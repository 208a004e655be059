"""A mission as a `World`. Its environment has a `mission` and a `flight`."""

import contextlib
from collections.abc import Iterator
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np

from mcts_rl.compile.jit import (
    Array,
    Record,
    as_int64,
    copy_bytes,
    expose_methods,
    new_record,
)
from mcts_rl.missions import rules
from mcts_rl.missions.arcs import Arcs, new_arcs
from mcts_rl.missions.features import SlotFeatures, features
from mcts_rl.missions.flight import COMPLETE, FLIGHT, bytes_for, is_over, new_flight
from mcts_rl.missions.grid import Grid, action_count, lay_out
from mcts_rl.missions.mission import Mission
from mcts_rl.missions.orbits.planets import PLANETS
from mcts_rl.missions.shortlist import new_shortlist, offer
from mcts_rl.missions.targets import Targets, new_targets
from mcts_rl.priors.patterns import resolve
from mcts_rl.rng import RNG
from mcts_rl.search.hash_table import clear
from mcts_rl.search.protocols import ENDED, Traits
from mcts_rl.search.tree import NO_NODE, ROOT, Tree, children_of
from mcts_rl.worlds.gymnasium import GymWorld
from mcts_rl.worlds.snapshots.layers import active_layers, check_running, episode_is_over
from mcts_rl.worlds.world import CompiledWorld, World


class _MissionSimulator(NamedTuple):
    """Its methods run only in compiled code."""

    grid: Grid
    arcs: Arcs
    targets: Targets
    flight: Record  # the cursor
    slots: Array  # uint8: the start of a FLIGHT in each row
    shortlist: Array  # FLIGHT; every complete flight is offered to it
    rng: Record  # for rollouts

    def save(self, slot: int) -> None:
        copy_bytes(self.slots[slot], self.flight, bytes_for(self.flight.last + 1))

    def restore(self, slot: int) -> None:
        copy_bytes(self.flight, self.slots[slot], self.slots.shape[1])

    def sample_root(self) -> None:
        self.restore(ROOT)

    def legal(self, actions: Array) -> int:
        return rules.legal(self.grid, self.arcs, self.targets, self.flight, actions)

    def step(self, action: int, rewards: Array) -> int:
        rewards[0] = rules.play(self.grid, self.arcs, self.targets, self.flight, as_int64(action))
        if self.flight.phase == COMPLETE:
            offer(self.grid.bodies, self.shortlist, self.flight)
        return ENDED if is_over(self.flight) else 0

    def key(self, seen: Record) -> None:
        """A mission has no chance."""

    def hash(self) -> Any:
        return np.uint64(0)  # a mission takes no transpositions

    def foresee(self, at: int, actions: Array) -> int:
        return 0  # a mission offers no knowledge of its actions

    def state_key(self) -> Any:
        """A flyby's cost depends on the arc before it, so a state is an arc and not a slot."""
        return rules.future_key(self.grid, self.flight)

    def features(self, actions: Array, count: int, teams: Array) -> None:
        features(self.grid, self.arcs, self.targets, self.flight, actions, count, teams)


expose_methods(_MissionSimulator)


_CACHED_ARCS = 2**22
_CACHED_TARGETS = 2**17
_SHORTLIST = 16


class MissionWorld(CompiledWorld):
    """Without an `env` it takes the `mission`, and the present state is its start."""

    player = 0

    def __init__(self, env: Any, mission: Mission | None = None) -> None:
        super().__init__(env)
        self._mission = mission = mission or env.unwrapped.mission
        grid = lay_out(mission)
        self._cursor = np.zeros(1, FLIGHT)
        self.present = self._cursor[0] = new_flight(grid)
        self.compiled = _MissionSimulator(
            grid=grid,
            arcs=new_arcs(_CACHED_ARCS),
            targets=new_targets(mission, _CACHED_TARGETS),
            flight=self._cursor[0],
            slots=np.zeros((2, bytes_for(mission.max_encounters)), np.uint8),
            shortlist=new_shortlist(_SHORTLIST),
            rng=new_record(RNG),
        )
        self.traits = Traits(
            method="compiled",
            action_count=action_count(mission),
            branching=min(action_count(mission), 32),
            horizon=3 * mission.max_encounters + len(mission.stops),
            only_costs=True,
            compiled=True,
            rules=SlotFeatures(),
        )

    @staticmethod
    def accepts(env: Any) -> bool:
        """Whether it is a mission whose rewards and ending no wrapper or subclass can change."""
        if not isinstance(getattr(getattr(env, "unwrapped", None), "mission", None), Mission):
            return False
        *wrappers, base = active_layers(env)
        plain = all(type(wrapper).step is gym.ObservationWrapper.step for wrapper in wrappers)
        return plain and type(base).step.__module__.startswith("mcts_rl.")

    @contextlib.contextmanager
    def visit(self, observation: Any, info: Any) -> Iterator[None]:
        if self.env is not None:
            check_running(self.env)
            self.present = self.env.unwrapped.flight.copy()
        if is_over(self.present):
            raise episode_is_over()
        self._cursor[0] = self.present
        yield

    def reset(self, generator: np.random.Generator) -> None:
        super().reset(generator)
        clear(self.compiled.arcs.table)
        clear(self.compiled.targets.table)

    def shift_slots(self, generator: np.random.Generator) -> None:
        """Move each planet's slots by a random share of one, and start a new shortlist."""
        self.compiled.grid.stops[:] = lay_out(self._mission, generator.random(PLANETS + 1)).stops
        self.compiled.shortlist["spent"] = np.inf

    def in_python(self) -> World:
        return GymWorld(self.env)

    def load_prior(self, given: Any) -> Any:
        return resolve(given, self.traits.rules)

    def find_present(self, tree: Tree) -> int:
        nodes = np.array([ROOT, *children_of(tree, ROOT)])
        used = np.frombuffer(self.present.tobytes(), np.uint8, bytes_for(self.present["last"] + 1))
        same = nodes[(self.compiled.slots[nodes, : len(used)] == used).all(axis=1)]
        return int(same[0]) if len(same) else NO_NODE

    def costs(self) -> tuple[float, float]:
        self.compiled = self.compiled._replace(arcs=new_arcs(0))  # or steps would be looked up
        return super().costs()

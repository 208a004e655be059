"""A mission as a `World`. Its environment is known by its `mission` and `flight`."""

import contextlib
from collections.abc import Iterator
from typing import Any

import gymnasium as gym
import numpy as np

from mcts_rl.compile.jit import Array, kernel, new_record, prepare
from mcts_rl.games.trajectory.arcs import new_arcs
from mcts_rl.games.trajectory.features import GROUPS, SlotFeatures
from mcts_rl.games.trajectory.grid import PLANETS, action_count, lay_out
from mcts_rl.games.trajectory.mission import Mission
from mcts_rl.games.trajectory.rules import COMPLETE, FAILED, FLIGHT, new_flight
from mcts_rl.games.trajectory.shortlist import new_shortlist
from mcts_rl.priors.config import EvaluatorConfig
from mcts_rl.priors.patterns import PatternPrior, weights_of
from mcts_rl.rng import RNG, draw_seed
from mcts_rl.search.hash_table import clear
from mcts_rl.search.phases import expand, simulate_compiled
from mcts_rl.search.tree import NO_NODE, ROOT, Tree, children_of
from mcts_rl.worlds.compiled_mission import CompiledMission
from mcts_rl.worlds.costs import time_compiled
from mcts_rl.worlds.snapshots.layers import active_layers, check_running, episode_is_over
from mcts_rl.worlds.world import Findings

_CACHED_ARCS = 2**22
_SHORTLIST = 16

_expand, _legal = kernel(expand), kernel(CompiledMission.legal)


def is_mission(env: object) -> bool:
    return isinstance(env, gym.Env) and isinstance(getattr(env.unwrapped, "mission", None), Mission)


def keeps_the_mission(env: gym.Env[Any, Any]) -> bool:
    """Whether no wrapper or subclass has a say in what a step pays or when the episode ends."""
    *wrappers, base = active_layers(env)
    plain = all(type(wrapper).step is gym.ObservationWrapper.step for wrapper in wrappers)
    return plain and type(base).step.__module__.startswith("mcts_rl.")


class MissionWorld:
    """Without an `env`, the present state is the start of the mission."""

    deterministic, max_return, players = True, np.inf, 1
    information_sets = sampled_actions = False
    game = SlotFeatures()

    def __init__(self, mission: Mission, env: gym.Env[Any, Any] | None = None) -> None:
        self._mission, self._env = mission, env
        self.action_count, self.horizon = action_count(mission), 3 * mission.max_encounters
        self.branching = min(self.action_count, 32)
        grid, self._cursor = lay_out(mission), np.zeros(1, FLIGHT)
        self.present = self._cursor[0] = new_flight(grid)
        self.simulator = CompiledMission(
            grid=grid,
            arcs=new_arcs(_CACHED_ARCS),
            flight=self._cursor[0],
            slots=np.zeros(2, FLIGHT),
            shortlist=new_shortlist(_SHORTLIST),
            weights=weights_of(None, ()),
            rolls_out=True,
            sharpen=0.0,
            gamma=1.0,
            rng=new_record(RNG),
            actions=np.zeros(self.action_count, np.int32),
            strengths=np.zeros(self.action_count),
            teams=np.zeros((self.action_count, len(GROUPS)), np.int32),
        )

    def guide(self, guidance: EvaluatorConfig) -> None:
        prior = guidance.prior if isinstance(guidance.prior, PatternPrior) else None
        self.simulator = self.simulator._replace(
            weights=weights_of(prior, GROUPS),
            rolls_out=guidance.rollout != "none",
            sharpen=float(guidance.sharpen) if guidance.rollout == "prior" else 0.0,
            gamma=guidance.gamma,
        )

    def shift_slots(self, generator: np.random.Generator) -> None:
        """Move each planet's slots by a random share of one, and start a new shortlist."""
        self.simulator.grid.stops[:] = lay_out(self._mission, generator.random(PLANETS)).stops
        self.simulator.shortlist["spent"] = np.inf

    def compile(self, tree: Tree) -> None:
        prepare(_expand, tree, self.simulator, 0, 0, 0)
        prepare(simulate_compiled, tree, self.simulator, 0, 0)

    def reset(self, generator: np.random.Generator) -> None:
        self.simulator.rng["state"] = draw_seed(generator)
        clear(self.simulator.arcs.table)

    def choices(self, observation: Any, info: Any) -> tuple[Array, Array]:
        actions, priors = np.empty(self.action_count, np.int32), np.empty(self.action_count)
        with self.visit(observation, info):
            count = _legal(self.simulator, actions, priors)
        return actions[:count], priors[:count]

    @contextlib.contextmanager
    def visit(self, observation: Any, info: Any) -> Iterator[None]:
        if self._env is not None:
            check_running(self._env)
            self.present = self._env.unwrapped.flight.copy()  # type: ignore[attr-defined]
        if self.present["phase"] in (COMPLETE, FAILED):
            raise episode_is_over()
        self._cursor[0] = self.present
        yield

    def survey(self) -> Findings:
        return Findings("compiled", players=1, stochastic=False)

    def costs(self) -> tuple[float, float]:
        self.simulator.slots[ROOT] = self.present
        return time_compiled(self.simulator._replace(arcs=new_arcs(0)), self.horizon)

    def check_not_over(self) -> None:
        pass

    def note_choice(self, index: int) -> None:
        pass

    def state_bytes(self) -> int:
        return FLIGHT.itemsize

    def allocate(self, node_limit: int) -> None:
        self.simulator = self.simulator._replace(slots=np.empty(node_limit + 1, FLIGHT))

    def plant(self, tree: Tree) -> None:
        self._cursor[0] = self.present
        _expand(tree, self.simulator, 0, 0, 0)

    def find_present(self, tree: Tree) -> int:
        nodes = np.array([ROOT, *children_of(tree, ROOT)])
        same = nodes[self.simulator.slots[nodes] == self.present]
        return int(same[0]) if len(same) else NO_NODE

    def move_states(self, kept: Array) -> None:
        self.simulator.slots[: len(kept)] = self.simulator.slots[kept]

    def simulate(self, tree: Tree, count: int, budget_left: int) -> tuple[int, bool]:
        return simulate_compiled(tree, self.simulator, count, budget_left)

    def action(self, index: int) -> int:
        return index

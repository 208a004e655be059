"""The Planner."""

import dataclasses
import itertools
import math
import time
import warnings
import weakref
from collections.abc import Sequence
from typing import Any

import numpy as np

from mcts_rl.agents.budgets import warn_of_untried
from mcts_rl.agents.setup import Setup
from mcts_rl.agents.specs import GTP, parse
from mcts_rl.agents.tree_data import tree_data
from mcts_rl.drivers.config import SearchConfig
from mcts_rl.drivers.driver import Driver
from mcts_rl.drivers.factored import compile_for_python
from mcts_rl.drivers.mccfr import MCCFR
from mcts_rl.drivers.no_search import POLICY
from mcts_rl.drivers.plan import LINE_SHOWN, Plan, read_plan, without_search
from mcts_rl.drivers.registry import driver_for
from mcts_rl.errors import SettingError, argument, option, whole_number
from mcts_rl.files import PathLike
from mcts_rl.parallel.cluster import Cluster, ClusterLike
from mcts_rl.parallel.process_actors import Processes
from mcts_rl.parallel.threads import OneAtATime
from mcts_rl.priors.config import Function
from mcts_rl.priors.loading import Prior
from mcts_rl.rng import private_generator
from mcts_rl.search.protocols import NoBelief, Traits
from mcts_rl.search.value_iteration import compile_solver
from mcts_rl.worlds.registry import world_of
from mcts_rl.worlds.snapshots.layers import resets_next
from mcts_rl.worlds.world import Restart, Told, World

_DEEPEST = 150  # levels of `tree`; json.dumps would overflow the stack not far beyond


class Planner:
    """Chooses actions in `env` by tree search, without changing it.

    Args:
        env: a Gymnasium environment, a PettingZoo environment or an OpenSpiel state.
        agent: a spec such as "uct" or "puct:c=2", or a SearchConfig.
        simulations, seconds: the budget of each `plan`. With both it stops at the first, and with
            neither it runs 1,000 simulations.
        seed: the same seed and number of simulations give the same plans, on one thread.
        threads: how many cores search together. A Python environment gets a process on each.
        prior: a prior file's path, a loaded prior, or a function from an observation to a
            probability for each action.
        value: a function from an observation to the return of the player to move, or to a list
            with every player's. Unless two play at zero sum, several players need the list.
            Wrap either function in `Batched` to be given many observations at once.
        cluster: "local", "tcp://HOST:PORT" or a Dask Client, whose workers share each search.
        policy: a function from an observation to one action, or a model of Stable-Baselines3. It
            plays the rollouts, and its action stands unless search finds evidence for a better one.

    Raises:
        Error: if a setting or the prior does not suit `env`, or `env` cannot be searched.
    """

    def __init__(
        self,
        env: Any,
        agent: str | SearchConfig = "auto",
        *,
        simulations: int | None = None,
        seconds: float | None = None,
        seed: int | None = None,
        threads: int = 1,
        prior: PathLike | Prior | Function | None = None,
        value: Function | None = None,
        cluster: ClusterLike | None = None,
        policy: Any = None,
    ) -> None:
        arguments = {
            "simulations": simulations,
            "seconds": seconds,
            "prior": prior,
            "policy": policy,
        }
        arguments["threads"] = None if threads == 1 else threads
        arguments = {key: given for key, given in arguments.items() if given is not None}
        self._env = env
        self._spec = parse(agent)
        self._cluster = None
        if self._spec.name == GTP:
            raise SettingError(
                "a gtp: engine cannot be used here; give it to evaluate, or to a game as "
                f"{option('opponent')}"
            )
        world = self._new_world()
        if self._spec.searches:
            world.look_for_secrets()
        if cluster is not None:
            if not (world.traits.sendable and self._spec.searches):
                raise SettingError(
                    "this agent cannot be spread over a cluster, which is not for a mission, "
                    f"belief=true or an agent that does not search; leave out {argument('cluster')}"
                )
            self._cluster = Cluster(cluster)
            weakref.finalize(self, self._cluster.close)
            if "workers" not in self._spec.settings:
                arguments["workers"] = len(self._cluster.workers())
        self._arguments = arguments
        self._value = value
        self._processes = Processes()
        weakref.finalize(self, self._processes.close)
        self._has_warned = False
        self._stop_at = math.inf  # a reading of `time.perf_counter`, which cuts any plan short
        self._allowed: Sequence[int] | None = None
        self._generator = private_generator(seed)
        self._turn = OneAtATime()
        self._take(world)
        self.reset()

    def _new_world(self) -> World:
        spec = self._spec
        twins = spec.searches and spec.settings.get("twin", True)
        compiles = spec.name not in ("random", POLICY, MCCFR)
        world = world_of(self._env, compiles=compiles, twins=twins, believes=spec.believes)
        if spec.name == MCCFR:
            world.needs_roots = False
        return world

    def _take(self, world: World) -> None:
        """Set up for `world`. It compiles and starts workers now, outside any plan's time."""
        self._setup = Setup(self._spec, world, self._arguments, self._value)
        self._given_world = world
        self._world = self._setup.world
        self._searches = self._setup.spec.searches
        self._driver: Driver | None = None
        self._has_learned = False  # whether a search has corrected a compiled world's traits
        kind = self._choose_driver(traits := self._world.traits)
        self._is_provisional = traits.provisional and self._searches
        if self._is_provisional:
            kind.get_ready(self._request)
            compile_solver()
            if self._setup.surveys and traits.factored and self._request.config.seconds:
                compile_for_python()
        else:
            self._driver = self._new_driver(kind)

    def _choose_driver(self, traits: Traits) -> type[Driver]:
        self._request = self._setup.complete(traits)._replace(
            cluster=self._cluster, processes=self._processes
        )
        self._world.seconds = self._request.config.seconds
        self._world.config = self._request.config
        return driver_for(traits, self._request)

    def _new_driver(self, kind: type[Driver]) -> Driver:
        try:
            return kind(self._world, self._request)
        except MemoryError as error:
            config = self._request.config
            each = f" for each of {config.workers} workers" if config.workers else ""
            raise SettingError(
                f"cannot allocate memory={config.memory:g} MB{each}; give a smaller memory"
            ) from error

    def reset(self, *, seed: int | None = None) -> None:
        """Forget the tree, the belief, and all that was learned about the environment.

        Args:
            seed: go on as a new Planner with this seed would. Without one, the generator runs on.
        """
        with self._turn:
            if seed is not None:
                self._generator = private_generator(seed)
            if self._has_learned:
                self._given_world.unlearn()
                self._take(self._given_world)
            self._world.reset(self._generator)
            self._world.begin_episode()
            self._forget()

    def _forget(self) -> None:
        self._last: Plan | None = None  # with its actions as indices
        if self._is_provisional:
            self._driver = None
        elif self._driver:
            self._driver.forget()  # its settings are final, so its arrays are reused

    def plan(
        self,
        observation: Any = None,
        info: dict[str, Any] | None = None,
        *,
        player: Any = None,
        last_action: Any = None,
        reward: float | None = None,
    ) -> Plan:
        """Search from the environment's present state.

        Args:
            observation, info: what a Gymnasium environment last returned. They are needed where
                they hold the action mask or `to_play`, or a prior or value reads observations.
                PettingZoo's parallel API returns a dictionary of each.
            player: whom to plan for where moves are simultaneous; by default the first.
            last_action, reward: for `belief=true`, what the mover last played, if it was not the
                plan's action, and what they have been paid since.

        Raises:
            Error: if the episode is over or not begun, or the environment cannot be searched.
        """
        with self._turn as was_cut_short:
            if was_cut_short:
                self._driver = None
            if resets_next(self._world.env):  # any action will do
                action = self._world.action(0)
                return without_search(action, np.array([action]), np.ones(1))
            return self._plan(observation, info, Told(player, last_action, reward))

    def _foresee(self) -> Any:
        return self._world.foresee()

    def _plan(self, observation: Any, info: Any, told: Told) -> Plan:
        deadline = self._deadline()
        found = None
        while found is None:
            world = self._world
            world.told = told
            try:
                with (world.visit if self._searches else world.look)(observation, info):
                    if self._driver is None:
                        surveys = self._setup.surveys and self._is_provisional
                        traits = world.survey() if surveys else world.traits
                        self._driver = self._new_driver(self._choose_driver(traits))
                        deadline = world.deadline_after_trials(deadline)
                    self._player = world.player
                    if told.player is not None and world.told_player() != world.player:
                        raise SettingError(f"player {told.player!r} has no move; leave out player")
                    self._driver.allowed = self._allowed
                    found = self._driver.plan(self._generator, deadline)
            except Restart as restart:
                if not self._is_provisional:
                    self._take(self._new_world() if restart.replaces_world else self._given_world)
                    self._world.reset(self._generator)
                    self._has_learned = not restart.replaces_world
                found = None
                if restart.renews_time:
                    deadline = self._deadline()
                self._forget()
            except NoBelief as fault:
                return self._at_random(fault)
            except BaseException:
                self._forget()  # a simulation may have stopped half way
                raise
        self._last = found
        line = tuple(map(world.action, found.line))
        world.note_choice(found.action)
        if self._searches and not self._has_warned and self._stop_at == math.inf:
            self._has_warned = warn_of_untried(found, world.traits, self._request)
        actions = world.actions(found.actions)
        plan = dataclasses.replace(found, action=line[0], line=line, actions=actions)
        names = list(itertools.takewhile(bool, world.names_along(found.line[:LINE_SHOWN])))
        return plan._named(names) if names else plan

    def _at_random(self, fault: NoBelief) -> Plan:
        """A random legal action. Searching from the real state would reveal what is hidden."""
        warnings.warn(
            "no state was found that agrees with all that the mover has seen, so this action is "
            f"random; {fault.remedy}",
            stacklevel=1,
        )
        self._last = None
        legal = np.array(fault.legal)
        self._world.note_choice(index := int(self._generator.choice(legal)))
        even = np.full(len(legal), 1 / len(legal))
        return without_search(self._world.action(index), self._world.actions(legal), even)

    def _deadline(self) -> float | None:
        seconds = self._request.config.seconds or math.inf
        deadline = min(time.perf_counter() + seconds, self._stop_at)
        return None if deadline == math.inf else deadline

    def _plan_briefly(self, seconds: float, *view: Any, **told: Any) -> Plan:
        self._stop_at = time.perf_counter() + seconds
        try:
            return self.plan(*view, **told)
        finally:
            self._stop_at = math.inf

    def _restrict(self, allowed: Sequence[int] | None) -> None:
        """From now on, let a driver that `restricts` try only these indices at the root."""
        if allowed != self._allowed and self._driver:
            self._driver.forget()
        self._allowed = allowed

    def tree(self, depth: int | None = 2, min_visits: int = 1) -> dict[str, Any]:
        """The last search as nested plain data, which `json.dumps` takes.

        A node has `player`, `visits`, `value`, `proven` and `actions`, the most visited first. An
        action has `action`, `name`, `visits`, `value`, `prior`, `proven` and `children`, a node for
        each outcome. Under RAVE it also has `rave_visits` and `rave_value`. Values are returns of
        the node's player, in reward units, or None if unknown.

        Args:
            depth: the levels of actions to list, from 0 to 150. None stands for 150.
            min_visits: actions with fewer visits are left out.

        Raises:
            Error: if nothing has been planned since the last `reset`.
        """
        deepest = whole_number("depth", _DEEPEST if depth is None else depth, 0, _DEEPEST)
        with self._turn:
            return self._tree(deepest, whole_number("min_visits", min_visits, 0))

    def _tree(self, deepest: int, least: int, most_nodes: float = math.inf) -> dict[str, Any]:
        if self._last is None or self._driver is None:
            raise SettingError("there is no search to show; call plan first")
        root = self._driver.read() or read_plan(self._last, self._player)
        return tree_data(
            self._world, self._driver, root, self._last._name, deepest, least, most_nodes
        )

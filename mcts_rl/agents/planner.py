"""The Planner."""

import time
import weakref
from typing import Any, TypeAlias

import numpy as np

from mcts_rl.agents.outline import Branch, outline, top_level
from mcts_rl.agents.setup import Setup
from mcts_rl.agents.specs import EXACT, GTP, MINIMAX, Spec, parse
from mcts_rl.drivers.bandit import RULES, choose_arms
from mcts_rl.drivers.config import BUDGETS, SearchConfig
from mcts_rl.drivers.exact import ExactSearch
from mcts_rl.drivers.exchange import ExchangeSearch
from mcts_rl.drivers.graph import GraphSearch
from mcts_rl.drivers.map_reduce import MapReduceSearch
from mcts_rl.drivers.minimax import HybridSearch, MinimaxSearch
from mcts_rl.drivers.plan import Plan, without_search
from mcts_rl.drivers.serial import TreeSearch, compile_tree_search
from mcts_rl.drivers.threads import tree_search_for
from mcts_rl.errors import SettingError
from mcts_rl.files import PathLike
from mcts_rl.parallel.cluster import Cluster, ClusterLike
from mcts_rl.priors.config import Function
from mcts_rl.priors.loading import Prior
from mcts_rl.rng import private_generator
from mcts_rl.search.value_iteration import compile_solver
from mcts_rl.worlds.game import GameWorld
from mcts_rl.worlds.gymnasium import EnvWorld
from mcts_rl.worlds.mission_world import MissionWorld
from mcts_rl.worlds.registry import world_of
from mcts_rl.worlds.world import Restart

Search: TypeAlias = TreeSearch | GraphSearch | ExactSearch | MinimaxSearch | HybridSearch


class Planner:
    """Chooses actions in `env` by tree search, without changing it.

    env: a Gymnasium environment, a PettingZoo AEC environment or an OpenSpiel state.
    agent: a spec such as "uct" or "puct:c=2", or a SearchConfig.
    simulations, seconds: the budget of each `plan`. With both it stops at the first, and with
        neither it runs 1,000 simulations.
    seed: the same seed and number of simulations give the same plans, on one thread.
    threads: how many cores search a board game's tree together.
    prior: a prior file's path, a loaded prior, or a function from an observation to a
        probability for each action.
    value: a function from an observation to the return of the player to move.
    cluster: "local", "tcp://HOST:PORT" or a Dask Client, whose workers share each search.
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
    ) -> None:
        arguments = {"simulations": simulations, "seconds": seconds, "prior": prior}
        arguments["threads"] = None if threads == 1 else threads
        arguments = {key: given for key, given in arguments.items() if given is not None}
        self._spec, self._bandit = parse(agent), getattr(env, "unwrapped", None)
        if hasattr(self._bandit, "arm_counts"):
            is_plain = self._spec.settings.keys() | arguments.keys() <= {*BUDGETS, "settle"}
            if self._spec.name == "auto" and is_plain and value is None:
                self._spec = Spec("thompson", {})
        elif self._spec.name in RULES:
            raise SettingError(
                f"the agent {self._spec.name} is for the bandit environment; in a tree, try uct"
            )
        self._world = world_of(env, observed=callable(prior) or value is not None)
        if self._spec.name == GTP:
            raise SettingError(
                "a Planner cannot be a gtp: engine; use it in evaluate, or as opponent"
            )
        self._cluster = None if cluster is None else self._join(cluster)
        if self._cluster and "workers" not in self._spec.settings:
            arguments["workers"] = len(self._cluster.workers())
        self._setup = Setup(self._spec, self._world, arguments, value)
        self._config, self._guidance = self._setup.complete(None)
        self._search: Search | None = None
        self._generator = private_generator(seed)
        self._compile()
        self.reset()

    def _compile(self) -> None:
        """Compiling and starting workers take nothing from a budget of time."""
        world, config, has_tree = self._world, self._config, self._spec.name not in (EXACT, MINIMAX)
        if self._spec.searches and has_tree:
            compile_tree_search(world, config, self._guidance)
            if isinstance(world, EnvWorld):
                compile_solver()
        else:
            world.guide(self._guidance)
        is_parallel = self._spec.searches and (config.threads > 1 or config.workers)
        if not has_tree or config.depth or config.traps or is_parallel:
            self._search = self._new_search()

    def _join(self, cluster: ClusterLike) -> Cluster:
        if not isinstance(self._world, GameWorld) or not self._spec.searches:
            raise SettingError("only a board game's search can be spread; leave out cluster")
        joined = Cluster(cluster)
        weakref.finalize(self, joined.close)
        return joined

    def reset(self, *, seed: int | None = None) -> None:
        """Forget everything. With a seed, go on as a new Planner with that seed would."""
        if seed is not None:
            self._generator = private_generator(seed)
        self._world.reset(self._generator)
        self._forget()

    def plan(self, observation: Any = None, info: dict[str, Any] | None = None) -> Plan:
        """Search from the environment's present state, given what it last returned."""
        plan = (self._think if self._spec.searches else self._pick)(observation, info)
        if isinstance(self._world, GameWorld):
            return plan._named(self._world.game.move_name)
        return plan

    def _outline(self, plan: Plan) -> list[Branch]:
        """The tree behind its last plan."""
        if isinstance(self._search, TreeSearch):
            return outline(self._search.tree, self._world.action)
        return top_level(plan)

    def _think(self, observation: Any, info: Any) -> Plan:
        deadline = self._deadline()
        while True:
            try:
                with self._world.visit(observation, info):
                    self._search = self._search or self._new_search()
                    return self._search.plan(self._generator, deadline)
            except Restart:
                self._forget()
            except BaseException:
                self._forget()  # a simulation may have stopped half way
                raise

    def _deadline(self) -> float | None:
        seconds = self._config.seconds
        return None if seconds is None else time.perf_counter() + seconds

    def _pick(self, observation: Any, info: Any) -> Plan:
        indices, priors = self._world.choices(observation, info)
        best = indices if self._spec.name == "random" else indices[priors == priors.max()]
        if self._spec.name in RULES:
            counts: Any = self._bandit.arm_counts  # type: ignore[union-attr]
            c = self._spec.settings.get("c")
            best = np.ravel(choose_arms(self._spec.name, counts[0], counts[1], self._generator, c))
        chosen = self._world.action(int(self._generator.choice(best)))
        actions = np.array([self._world.action(index) for index in indices.tolist()])
        return without_search(chosen, actions, priors)

    def _new_search(self) -> Search:
        world = self._world
        if isinstance(world, MissionWorld) and self._spec.name == EXACT:
            return ExactSearch(world, self._config)
        if isinstance(world, GameWorld) and self._spec.name == MINIMAX:
            return MinimaxSearch(world, self._config, self._guidance)
        if isinstance(world, GameWorld) and (self._config.depth or self._config.traps):
            return HybridSearch(world, self._config)
        if isinstance(world, GameWorld) and self._config.workers:
            kind = ExchangeSearch if self._config.spread == "trees" else MapReduceSearch
            return kind(world, self._config, self._cluster)
        if isinstance(world, GameWorld):
            return tree_search_for(world, self._config)
        if isinstance(world, EnvWorld):
            if self._spec.name == "auto":
                self._config, guidance = self._setup.complete(world.survey())
                world.guide(guidance)
            if self._config.merge:
                return GraphSearch(world, self._config)
        return TreeSearch(world, self._config)

    def _forget(self) -> None:
        if isinstance(self._world, EnvWorld) or isinstance(self._search, GraphSearch | ExactSearch):
            self._search = None
        elif self._search:
            self._search.forget()  # its settings stand, so its memory can serve again

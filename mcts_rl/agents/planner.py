"""The Planner: one tree, kept from move to move."""

import functools
import time
from typing import Any

import gymnasium as gym
import numpy as np

from mcts_rl.agents.config import FINALS, SELECTIONS, SearchConfig
from mcts_rl.agents.plan import Plan, from_tree, without_search
from mcts_rl.agents.setup import complete
from mcts_rl.agents.specs import parse
from mcts_rl.errors import EnvError
from mcts_rl.files import PathLike
from mcts_rl.jit import new_record, prepare
from mcts_rl.models.patterns import PatternPrior
from mcts_rl.rng import draw_seed, private_generator
from mcts_rl.search.choice import best_line
from mcts_rl.search.driver import spend
from mcts_rl.search.tree import EDGE, NO_NODE, NODE, ROOT, SETTINGS, Tree, keep_subtree, new_tree
from mcts_rl.simulators.game_world import GameWorld
from mcts_rl.simulators.game_wrappers import is_game, position_of
from mcts_rl.simulators.gym_world import GymWorld
from mcts_rl.simulators.world import Function, Restart, World


class Planner:
    """Chooses actions in `env` by tree search, without changing it.

    agent: a spec such as "uct" or "puct:c=2", or a SearchConfig.
    simulations, seconds: the budget of each `plan`. With both it stops at the first, and with
        neither it runs 1,000 simulations.
    seed: the same seed and number of simulations give the same plans.
    prior: a prior file's path, a loaded prior, or a function from an observation to a
        probability for each action.
    value: a function from an observation to the return of the player to move.
    """

    def __init__(
        self,
        env: gym.Env[Any, Any],
        agent: str | SearchConfig = "auto",
        *,
        simulations: int | None = None,
        seconds: float | None = None,
        seed: int | None = None,
        threads: int = 1,
        prior: PathLike | PatternPrior | Function | None = None,
        value: Function | None = None,
    ) -> None:
        if not isinstance(env, gym.Env):
            raise EnvError(f"a Planner needs one environment from gymnasium.make, not {env!r}")
        arguments = {"simulations": simulations, "seconds": seconds, "prior": prior}
        arguments["threads"] = None if threads == 1 else threads
        arguments = {key: given for key, given in arguments.items() if given is not None}
        self._spec, game = parse(agent), position_of(env).game if is_game(env) else None
        self._config, guidance = complete(self._spec, game, arguments, value)
        self._world: World = GameWorld(env, guidance) if game else GymWorld(env, guidance)
        self._tree: Tree | None = None
        self._generator = private_generator(seed)
        self.reset()
        if self._spec.searches:  # now, so that compiling takes nothing from a budget of time
            sample = self._new_tree(1, 1)
            self._world.compile(sample)
            prepare(keep_subtree, sample, 0, sample.moves)
            prepare(best_line, sample, 0, sample.moves)

    def reset(self, *, seed: int | None = None) -> None:
        """Forget everything. With a seed, go on as a new Planner with that seed would."""
        if seed is not None:
            self._generator = private_generator(seed)
        self._world.reset(self._generator)
        self._forget()

    def plan(self, observation: Any = None, info: dict[str, Any] | None = None) -> Plan:
        """Search from the environment's present state, given what it last returned."""
        if not self._spec.searches:
            return self._pick(observation, info)
        seconds = self._config.seconds
        deadline = None if seconds is None else time.perf_counter() + seconds
        while True:
            try:
                return self._search(observation, info, deadline)
            except Restart:
                self._forget()
            except BaseException:
                self._forget()  # a simulation may have stopped half way
                raise

    def _pick(self, observation: Any, info: Any) -> Plan:
        indices, priors = self._world.choices(observation, info)
        best = indices if self._spec.name == "random" else indices[priors == priors.max()]
        chosen = self._world.action(int(self._generator.choice(best)))
        actions = np.array([self._world.action(index) for index in indices.tolist()])
        return without_search(chosen, actions, priors)

    def _search(self, observation: Any, info: Any, deadline: float | None) -> Plan:
        world, config = self._world, self._config
        with world.visit(observation, info):
            tree = self._rooted_tree()
            done = spend(functools.partial(world.simulate, tree), config.simulations, deadline)
        return from_tree(tree, FINALS.index(config.final), done, world.action)

    def _forget(self) -> None:
        if self._tree is not None:
            self._tree.used["nodes"] = self._tree.used["edges"] = 0

    def _rooted_tree(self) -> Tree:
        """The tree, with the present state at its root and whatever is known below it."""
        world, config = self._world, self._config
        if self._tree is None:
            node_bytes = NODE.itemsize + world.state_bytes() + world.branching * EDGE.itemsize
            nodes = max(1, int(config.memory * 2**20 / node_bytes))
            self._tree = self._new_tree(nodes, max(nodes * world.branching, world.action_count))
            world.allocate(nodes)
        tree = self._tree

        # A horizon moves with the root, so returns from an earlier root would be too short.
        reusable = config.reuse and config.horizon is None and tree.used["nodes"] > 0
        root = world.find_present(tree) if reusable else NO_NODE
        if root == NO_NODE:
            self._forget()
            tree.rng["state"] = draw_seed(self._generator)
            tree.settings["deterministic"] = world.deterministic
            tree.settings["solver"] = config.solver and world.deterministic
            world.plant(tree)
        elif root != ROOT:
            new_index = np.full(tree.used["nodes"], NO_NODE, np.int32)
            keep_subtree(tree, root, new_index)
            world.move_states(np.flatnonzero(new_index != NO_NODE))
        return tree

    def _new_tree(self, node_limit: int, edge_limit: int) -> Tree:
        config, world = self._config, self._world
        settings = {
            key: getattr(config, key) for key in SETTINGS.names or () if hasattr(config, key)
        }
        settings["selection"] = SELECTIONS.index(config.selection)
        settings["horizon"] = config.horizon or world.horizon
        record = new_record(SETTINGS, max_return=world.max_return, **settings)
        return new_tree(record, node_limit, edge_limit, world.action_count)

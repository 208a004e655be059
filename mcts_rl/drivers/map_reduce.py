"""Planning with one tree on the driver, and its rollouts on the workers."""

import time
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from mcts_rl.compile.jit import Array, prepare
from mcts_rl.drivers.cluster import ClusterSearch
from mcts_rl.drivers.driver import Request
from mcts_rl.errors import SettingError
from mcts_rl.priors.registry import evaluator_for
from mcts_rl.rng import draw_seed
from mcts_rl.search.batching import new_leaves
from mcts_rl.search.map_reduce import choose_children, evaluate_slots, reduce, trace, weigh_leaves
from mcts_rl.search.phases import is_settled
from mcts_rl.search.protocols import ENDED, Traits
from mcts_rl.search.tree import NEVER, ROOT, STEP
from mcts_rl.worlds.world import World

_LARGEST_ROUND = 10**6


class _Task(NamedTuple):
    boards: Array  # uint8 [leaves, bytes of a board]
    players: Array  # for each leaf
    steps_left: Array
    counts: Array  # of rollouts
    seed: int
    present: Any = None  # for its parameters


class _RolloutWorker:
    """Runs the rollouts that a worker is sent."""

    def __init__(self, blueprint: Callable[[], Any], request: Request) -> None:
        self._world = world = blueprint()
        none = np.zeros(0, int)
        self._game = world.compiled
        self._evaluator = evaluator_for(world.traits, request.evaluator)
        self._moves = np.zeros(request.config.horizon or world.traits.horizon, np.int32)
        self.answer(_Task(self._game.slots, none, none, none, 0))  # which compiles

    def halt(self) -> None:
        """A round is short, so it may as well end."""

    def answer(self, task: _Task | None) -> Array:
        if task is None:
            return np.zeros(0)
        if task.present is not None:
            self._world.move_to(task.present)
        game = self._game._replace(slots=np.array(task.boards))
        game.rng["state"] = task.seed
        slots = np.repeat(np.arange(len(task.counts)), task.counts)
        leaves = (np.array(task.players), np.array(task.steps_left))
        returns = np.empty((len(slots), self._world.traits.players))
        evaluate_slots(game, self._evaluator, slots, *leaves, self._moves, returns)
        return returns


class MapReduceSearch(ClusterSearch):
    """Each rollout counts as a simulation."""

    member = _RolloutWorker

    def __init__(self, world: World, request: Request) -> None:
        super().__init__(world, request, spare_slots=request.config.batch)
        tree = self.tree
        self._local_worker = _RolloutWorker(world.blueprint(), request)
        tree.settings["expand_after"] = NEVER
        self._leaves = new_leaves(tree, request.config.batch, tree.spare_slot)
        self._above = np.empty(len(tree.nodes), STEP)
        chosen = np.zeros(0, int)
        self._parts = tree, self._game, self.evaluator
        prepare(choose_children, *self._parts, 0, chosen)
        prepare(weigh_leaves, tree, tree.priors)
        prepare(trace, tree, self._game, chosen, self._above, self._leaves)
        prepare(reduce, *self._parts, self._leaves, np.zeros((0, 0, 2)), False)
        prepare(is_settled, tree, 0)

    @staticmethod
    def supports(traits: Traits, request: Request) -> bool:
        config = request.config
        if not ClusterSearch.supports(traits, request) or config.spread == "trees":
            return False
        if config.rave or config.threads > 1:
            raise SettingError(
                f"spread={config.spread} works with neither rave nor threads; try uct, or "
                "spread=trees"
            )
        if config.batch * config.rollouts > _LARGEST_ROUND:
            raise SettingError(
                f"batch times rollouts must be at most {_LARGEST_ROUND:,}; lower one of them"
            )
        return True

    def begin(self, generator: np.random.Generator) -> None:
        self._present = self._world.root_state()
        super().begin(generator)
        self._generator = generator

    def grow(self, simulations: int | None, deadline: float | None) -> int:
        """No round starts that would end after the deadline, going by the last one."""
        done = 0
        limit = simulations or NEVER
        started = time.perf_counter()
        while True:
            done += self._round(limit - done, deadline)
            before, started = started, time.perf_counter()
            if done == limit or (deadline is not None and 2 * started - before > deadline):
                break
            if self._config.settle and is_settled(self.tree, limit - done):
                break
        return done if self.tree.nodes[ROOT]["visits"] else self._round(1, None, is_alone=True)

    def _round(self, most: int, deadline: float | None, is_alone: bool = False) -> int:
        config = self._config
        leaves = self._leaves
        chosen = self._choose(min(config.batch, most))
        each = config.rollouts
        trace(self.tree, self._game, chosen, self._above, leaves)
        if config.spread == "leaves":
            each = max(1, round(each * len(chosen) / config.batch))
        values = np.zeros((len(chosen), min(each, most // len(chosen)), self._traits.players))
        is_open = leaves.players[: len(chosen)] != ENDED
        if is_open.any():
            members = [] if is_alone else self._idle(deadline)
            values[is_open] = self._map(np.flatnonzero(is_open), values.shape[1], members, deadline)
        reduce(*self._parts, leaves, values, config.spread == "leaves")
        return int(np.isfinite(values[..., 0]).sum())

    def _choose(self, most: int) -> Array:
        if self._config.spread == "children":
            chosen = np.empty(most, int)
            return chosen[: choose_children(*self._parts, most, chosen)]
        weights = np.empty(self.tree.used["edges"])
        weigh_leaves(self.tree, weights)
        count = min(most, int(np.count_nonzero(weights)))
        return self._generator.choice(len(weights), count, replace=False, p=weights / weights.sum())

    def _map(self, leaves: Array, each: int, members: list[int], deadline: float | None) -> Array:
        """float64 [leaves, each, P], with NaN for rollouts that did not come back in time."""
        boards = self._game.slots[self._leaves.first_slot + leaves]
        players = self._leaves.players[leaves]
        steps_left = len(self.tree.path) - self._leaves.depths[leaves]
        values = np.full((len(leaves) * each, self._traits.players), np.nan)
        shares = np.array_split(np.arange(len(values)), min(len(members) or 1, len(values)))
        requests = [
            _Task(
                boards,
                players,
                steps_left,
                np.bincount(share // each),
                draw_seed(self._generator),
                self._present,
            )
            for share in shares
        ]
        if not members:
            return self._local_worker.answer(requests[0]).reshape(len(leaves), each, -1)
        answers = self._ask(dict(zip(members, requests, strict=False)), deadline)
        for member, rolled in answers.items():
            values[shares[members.index(member)]] = rolled
        return values.reshape(len(leaves), each, -1)

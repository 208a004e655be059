"""Planning with one tree on the driver, and its rollouts on the workers."""

import time
from typing import NamedTuple

import numpy as np

from mcts_rl.compile.jit import Array, prepare
from mcts_rl.drivers.cluster import ClusterSearch
from mcts_rl.drivers.config import SearchConfig
from mcts_rl.games.game import Game
from mcts_rl.games.position import Position
from mcts_rl.parallel.cluster import Cluster
from mcts_rl.priors.config import EvaluatorConfig
from mcts_rl.priors.game_evaluator import compile_game
from mcts_rl.rng import draw_seed
from mcts_rl.search.batching import new_leaves
from mcts_rl.search.map_reduce import choose_children, reduce, roll_out, trace, weigh_leaves
from mcts_rl.search.phases import is_settled
from mcts_rl.search.simulator import ENDED
from mcts_rl.search.tree import NEVER, ROOT, STEP
from mcts_rl.worlds.game import GameWorld


class _Request(NamedTuple):
    boards: Array  # uint8 [leaves, bytes of a board]
    steps_left: Array  # for each leaf
    counts: Array  # of rollouts, for each leaf
    seed: int


class RolloutWorker:
    """A worker's side."""

    def __init__(self, game: Game, config: SearchConfig, guidance: EvaluatorConfig) -> None:
        self._game = compile_game(Position(game), guidance)
        self._moves, none = np.zeros(config.horizon or game.max_moves, np.int32), np.zeros(0, int)
        prepare(roll_out, self._game, none, none, self._moves, np.zeros(0))

    def halt(self) -> None:
        """A round is short, so it may as well end."""

    def answer(self, request: _Request | None) -> Array:
        if request is None:
            return np.zeros(0)
        game = self._game._replace(slots=np.array(request.boards))
        game.rng["state"] = request.seed
        slots = np.repeat(np.arange(len(request.counts)), request.counts)
        values = np.empty(len(slots))
        roll_out(game, slots, request.steps_left[slots], self._moves, values)
        return values


class MapReduceSearch(ClusterSearch):
    """Each rollout counts as a simulation."""

    member = RolloutWorker

    def __init__(self, world: GameWorld, config: SearchConfig, cluster: Cluster | None) -> None:
        super().__init__(world, config, cluster, spare_slots=config.batch)
        tree, self._local_worker = self.tree, RolloutWorker(world.game, config, world.guidance)
        tree.settings["expand_after"] = NEVER
        self._leaves = new_leaves(config.batch, len(tree.path), tree.spare_slot)
        self._above, chosen = np.empty(len(tree.nodes), STEP), np.zeros(0, int)
        prepare(choose_children, tree, self._game, 0, chosen)
        prepare(weigh_leaves, tree, tree.priors)
        prepare(trace, tree, self._game, chosen, self._above, self._leaves)
        prepare(reduce, tree, self._game, self._leaves, np.zeros((0, 0)), False)
        prepare(is_settled, tree, 0)

    def begin(self, generator: np.random.Generator) -> None:
        super().begin(generator)
        self._generator = generator

    def grow(self, simulations: int | None, deadline: float | None) -> int:
        """No round starts that would end after the deadline, going by the last one."""
        done, limit, started = 0, simulations or NEVER, time.perf_counter()
        while True:
            done += self._round(limit - done, deadline)
            before, started = started, time.perf_counter()
            if done == limit or (deadline is not None and 2 * started - before > deadline):
                break
            if self._config.settle and is_settled(self.tree, limit - done):
                break
        return done if self.tree.nodes[ROOT]["visits"] else self._round(1, None, is_alone=True)

    def _round(self, most: int, deadline: float | None, is_alone: bool = False) -> int:
        config, leaves = self._config, self._leaves
        chosen, each = self._choose(min(config.batch, most)), config.rollouts
        trace(self.tree, self._game, chosen, self._above, leaves)
        if config.spread == "leaves":
            each = max(1, round(each * len(chosen) / config.batch))
        values = np.zeros((len(chosen), min(each, most // len(chosen))))
        is_open = leaves.players[: len(chosen)] != ENDED
        if is_open.any():
            members = [] if is_alone else self._idle(deadline)
            values[is_open] = self._map(np.flatnonzero(is_open), values.shape[1], members, deadline)
        reduce(self.tree, self._game, leaves, values, config.spread == "leaves")
        return int(np.isfinite(values).sum())

    def _choose(self, most: int) -> Array:
        if self._config.spread == "children":
            chosen = np.empty(most, int)
            return chosen[: choose_children(self.tree, self._game, most, chosen)]
        weigh_leaves(self.tree, weights := np.empty(self.tree.used["edges"]))
        count = min(most, int(np.count_nonzero(weights)))
        return self._generator.choice(len(weights), count, replace=False, p=weights / weights.sum())

    def _map(self, leaves: Array, each: int, members: list[int], deadline: float | None) -> Array:
        """float64 [leaves, each], with NaN for rollouts that did not come back in time."""
        boards = self._game.slots[self._leaves.first_slot + leaves]
        steps_left = len(self.tree.path) - self._leaves.depths[leaves]
        values = np.full(len(leaves) * each, np.nan)
        shares = np.array_split(np.arange(len(values)), min(len(members) or 1, len(values)))
        requests = [
            _Request(boards, steps_left, np.bincount(share // each), draw_seed(self._generator))
            for share in shares
        ]
        if not members:
            return self._local_worker.answer(requests[0]).reshape(-1, each)
        answers = self._ask(dict(zip(members, requests, strict=False)), deadline)
        for member, rolled in answers.items():
            values[shares[members.index(member)]] = rolled
        return values.reshape(-1, each)

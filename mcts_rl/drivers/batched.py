"""Searching with a network or a function that judges a batch of leaves at a time."""

from abc import abstractmethod
from typing import cast

import numpy as np

from mcts_rl.compile.jit import Array, as_int64, kernel, prepare
from mcts_rl.drivers.driver import Request
from mcts_rl.drivers.serial import TreeSearch
from mcts_rl.games.simulator import CompiledSimulator
from mcts_rl.priors.batched import Batched
from mcts_rl.priors.fast_network import list_inputs
from mcts_rl.priors.networks import Network
from mcts_rl.priors.python_evaluator import GuidedGameEvaluator, PythonEvaluator
from mcts_rl.search.backup import back_up
from mcts_rl.search.batching import (
    deliver,
    expand_judged,
    gather,
    hold_leaf,
    is_new_leaf,
    new_leaves,
    recall_path,
    release_leaves,
)
from mcts_rl.search.phases import descend, evaluate, expand, is_settled
from mcts_rl.search.protocols import ENDED, Traits
from mcts_rl.search.tree import NEVER, ROOT
from mcts_rl.worlds.world import World


class _InBatches(TreeSearch):
    _stops_midway = False  # as that would leave virtual losses behind

    def __init__(self, world: World, request: Request) -> None:
        super().__init__(world, request, spare_slots=1 + request.config.batch)
        self._leaves = new_leaves(self.tree, request.config.batch, self.tree.spare_slot + 1)

    @abstractmethod
    def _run_batch(self, size: int) -> None: ...

    def simulate(self, count: int, budget_left: int) -> tuple[int, bool]:
        """It may pass `count` to fill a batch, so that the tree does not depend on timing."""
        tree = self.tree
        done = 0
        tree.settings["expand_after"] = NEVER  # nodes are added once their leaves are judged
        while done < count:
            # While the tree is small, a large batch would spread over all of it.
            grown = 1 + int(tree.nodes[ROOT]["visits"]) // 4
            self._run_batch(size := min(self._config.batch, budget_left - done, grown))
            done += size
            if tree.settings["settle"] and is_settled(tree, budget_left - done):
                return done, True
        return done, False


class FunctionBatches(_InBatches):
    """For a world that is stepped from Python."""

    evaluator: PythonEvaluator

    def __init__(self, world: World, request: Request) -> None:
        super().__init__(world, request)
        for function, numbers in ((hold_leaf, 3), (release_leaves, 1), (recall_path, 1)):
            prepare(function, self.tree, self._leaves, *[0] * numbers)
        prepare(is_new_leaf, self.tree, 0, 0)

    @staticmethod
    def supports(traits: Traits, request: Request) -> bool:
        prior, value = request.evaluator.prior, request.evaluator.value
        is_batched = isinstance(prior, Batched) or isinstance(value, Batched)
        return is_batched and not request.config.merge

    def _run_batch(self, size: int) -> None:
        tree = self.tree
        leaves = self._leaves
        simulator = self._world.simulator
        evaluator = self.evaluator
        looks = []
        for leaf in range(size):
            depth, player = descend(tree, simulator, evaluator, ROOT, 0)
            if player != ENDED:
                simulator.save(leaves.first_slot + leaf)
                looks.append(evaluator.look(simulator))
            hold_leaf(tree, leaves, leaf, depth, player)
        release_leaves(tree, leaves, size)
        judged = iter(evaluator.judge_all(looks) if looks else ())
        for leaf in range(size):
            depth, player = recall_path(tree, leaves, leaf)
            if player != ENDED:
                simulator.restore(leaves.first_slot + leaf)
                evaluator.known = next(judged)
                if len(tree.seen):
                    simulator.key(tree.now)
                if self._meter.has_room and is_new_leaf(tree, depth, player):
                    expand(tree, simulator, evaluator, depth, player)
            evaluate(tree, simulator, evaluator, depth, player)
            evaluator.known = {}
            back_up(tree, depth, player == ENDED)
        self._world.check_traits()


class BatchedSearch(_InBatches):
    """For a board game and a torch network. It works on the compiled game beneath the Python."""

    def __init__(self, world: World, request: Request) -> None:
        size = request.config.batch
        network = request.evaluator.prior
        super().__init__(world, request)
        assert isinstance(network, Network)
        tree = self.tree
        evaluator = cast(GuidedGameEvaluator, self.evaluator).compiled
        self._network = network
        self._game = world.simulator.compiled
        self._mix = 1.0 if request.evaluator.rollout == "none" else request.evaluator.mix
        self._inputs = inputs = np.zeros((size, network.architecture.inputs), np.float32)
        self._rows = np.zeros(network.architecture.inputs + 1, np.int32)
        self._parts = tree, self._game, evaluator, self._leaves
        prepare(gather, *self._parts, 0)
        prepare(deliver, *self._parts, inputs, inputs[0], 0.0)
        prepare(expand_judged, tree, self._game, 0, 0, inputs[0], 0.0)
        prepare(_read_slots, self._game, tree.actions, network.bits, 0, self._rows, inputs)

    @staticmethod
    def supports(traits: Traits, request: Request) -> bool:
        prior, value = request.evaluator.prior, request.evaluator.value
        needs_torch = isinstance(prior, Network) and prior.needs_torch
        return needs_torch and value is None and traits.rules is not None

    def _expand_root(self) -> None:
        self._world.simulator.save(ROOT)
        logits, values = self._judge(ROOT, 1)
        expand_judged(self.tree, self._game, 0, self._world.player, logits[0], float(values[0]))

    def _run_batch(self, size: int) -> None:
        gather(*self._parts, size)
        deliver(*self._parts, *self._judge(self._leaves.first_slot, size), self._mix)

    def _nodes(self) -> int:
        return int(self._game.nodes[0])

    def _judge(self, first: int, count: int) -> tuple[Array, Array]:
        inputs = self._inputs[:count]
        _read_slots(self._game, self.tree.actions, self._network.bits, first, self._rows, inputs)
        return self._network.checked(inputs)


@kernel
def _read_slots(
    game: CompiledSimulator, actions: Array, bits: Array, first: int, rows: Array, inputs: Array
) -> None:
    for leaf in range(len(inputs)):
        game.restore(first + leaf)
        count = 0 if game.board.over else game.legal(actions)
        player, size = as_int64(game.board.player), inputs.shape[1]
        inputs[leaf].fill(0)
        for index in range(list_inputs(bits, game.memory, player, actions, count, size, rows)):
            inputs[leaf, rows[index]] = 1

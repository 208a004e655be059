"""Searching a compiled game with a network that torch evaluates, a batch of leaves at a time."""

import numpy as np

from mcts_rl.compile.jit import Array, as_int64, kernel, prepare
from mcts_rl.games.game import call_legal
from mcts_rl.priors.fast_network import list_inputs
from mcts_rl.priors.game_evaluator import CompiledGame
from mcts_rl.priors.networks import Network
from mcts_rl.search.batching import deliver, gather, new_leaves, plant
from mcts_rl.search.phases import is_settled
from mcts_rl.search.tree import NEVER, ROOT, Tree


class BatchedGame:
    """Its leaves take the `size` slots after the tree's own and the spare one."""

    def __init__(self, network: Network, size: int, mix: float) -> None:
        self._network, self.size, self._mix = network, size, mix
        self._inputs = np.zeros((size, network.architecture.inputs), np.float32)
        self._rows = np.zeros(network.architecture.inputs + 1, np.int32)

    def compile(self, tree: Tree, game: CompiledGame) -> None:
        leaves, logits = new_leaves(1, 1, 0), self._inputs
        prepare(gather, tree, game, leaves, 0)
        prepare(deliver, tree, game, leaves, logits, logits[0], 0.0)
        prepare(plant, tree, game, 0, 0, logits[0], 0.0)
        prepare(_read_slots, game, self._network.bits, 0, self._rows, logits)
        prepare(is_settled, tree, 0)

    def plant(self, tree: Tree, game: CompiledGame) -> None:
        tree.settings["expand_after"] = NEVER
        self._leaves = new_leaves(self.size, len(tree.path), tree.spare_slot + 1)
        game.slots[ROOT] = game.memory
        logits, values = self._judge(game, ROOT, 1)
        plant(tree, game, 0, int(game.board["player"]), logits[0], float(values[0]))

    def simulate(
        self, tree: Tree, game: CompiledGame, count: int, budget_left: int
    ) -> tuple[int, bool]:
        """It fills a batch past `count` if the budget allows, so timing never shapes the tree."""
        done = 0
        while done < count:
            # While the tree is small, a large batch would spread over all of it.
            size = min(self.size, budget_left - done, 1 + int(tree.nodes[ROOT]["visits"]) // 4)
            gather(tree, game, self._leaves, size)
            logits, values = self._judge(game, self._leaves.first_slot, size)
            deliver(tree, game, self._leaves, logits, values, self._mix)
            done += size
            if tree.settings["settle"] and is_settled(tree, budget_left - done):
                return done, True
        return done, False

    def _judge(self, game: CompiledGame, first: int, count: int) -> tuple[Array, Array]:
        _read_slots(game, self._network.bits, first, self._rows, inputs := self._inputs[:count])
        return self._network.checked(inputs)


@kernel
def _read_slots(game: CompiledGame, bits: Array, first: int, rows: Array, inputs: Array) -> None:
    for leaf in range(len(inputs)):
        game.restore(first + leaf)
        count = 0 if game.board.over else call_legal(game.legal_at, (game.board, game.actions))
        player, size = as_int64(game.board.player), inputs.shape[1]
        inputs[leaf].fill(0)
        for index in range(list_inputs(bits, game.memory, player, game.actions, count, size, rows)):
            inputs[leaf, rows[index]] = 1

"""Weighing the deals of compiled rules by how well they explain the others' actions.

A deal's weight is the prior's probability of all that the others did, had they held those cards
(Rebstock, Solinas, Buro and Sturtevant 2019).
"""

import math
import time

import numpy as np

from mcts_rl.compile.jit import Array, address_of, copy_bytes, inlined, kernel, prepare
from mcts_rl.errors import EnvError
from mcts_rl.games.rules import faults
from mcts_rl.games.rules.layout import LONGEST_REWIND
from mcts_rl.games.simulator import CompiledSimulator
from mcts_rl.priors.workspace import Calls
from mcts_rl.rng import random_fraction
from mcts_rl.search.budget import Budget
from mcts_rl.search.protocols import ENDED, Traits
from mcts_rl.worlds.beliefs.filter import resampled

MOST_DEALS, _FEWEST_DEALS = 4096, 96
_BATCH = 8  # deals between looks at the clock
_SHARE = 0.3  # of a budget; of simulations, it allows that many deals and search keeps them all
_SLIPS = 0.05  # the share of their actions that the others are taken to pick at random
_EFFECTIVE = 32  # weights are flattened until the effective sample size is this


class DealWeigher:
    """Fills the simulator's roots. With too small a budget, search draws its deals unweighted."""

    def __init__(self, simulator: CompiledSimulator, guide: Calls, traits: Traits) -> None:
        actions, rewards = np.zeros(LONGEST_REWIND, np.int32), np.zeros(traits.players)
        self._simulator = simulator
        self._logs = np.zeros(MOST_DEALS)
        self._seconds = 0.0
        self._given = simulator, guide, traits.kernels["rewind"], actions, rewards, self._logs
        prepare(_weigh, *self._given, simulator.memory, 0, 0)

    def __call__(self, budget: Budget) -> None:
        simulator = self._simulator
        share = budget.share(_SHARE)
        started = time.perf_counter()
        most = min(share.simulations or MOST_DEALS, MOST_DEALS)
        root = simulator.memory.copy()
        count = 0
        simulator.root_count[0] = 0
        self._seconds *= 0.98  # so that one slow measurement does not stop the weighing for good
        while most >= _FEWEST_DEALS and count + _BATCH <= most:
            ahead = max(_BATCH, _FEWEST_DEALS - count) * self._seconds
            if time.perf_counter() + ahead > (share.deadline or math.inf):
                break
            fraction = _weigh(*self._given, root, count, count + _BATCH)
            count += _BATCH
            self._seconds = (time.perf_counter() - started) / count
        simulator.memory[:] = root
        if count >= _FEWEST_DEALS and np.ptp(logs := self._logs[:count] - self._logs[:count].max()):
            while (weights := np.exp(logs)).sum() ** 2 < _EFFECTIVE * (weights**2).sum():
                logs *= 0.8
            simulator.roots[:count] = simulator.roots[resampled(weights, count, fraction)]
            simulator.root_count[0] = count


@inlined
def _log_odds(simulator: CompiledSimulator, guide: Calls, count: int, action: int) -> float:
    """The log probability that the mover plays `action`, among the `count` in `guide.allowed`."""
    guide.ask(simulator, count)
    total = 0.0
    for index in range(count):
        total += math.exp(min(guide.logits[guide.allowed[index]] - guide.logits[action], 50.0))
    return math.log((1 - _SLIPS) / total + _SLIPS / count)


@kernel
def _weigh(
    simulator: CompiledSimulator,
    guide: Calls,
    rewind_at: int,
    actions: Array,
    rewards: Array,
    logs: Array,
    root: Array,
    first: int,
    end: int,
) -> float:
    """Draw deals, and write the logarithms of their weights. Return a random fraction."""
    for deal in range(first, end):
        copy_bytes(simulator.board, root, len(root))
        simulator.redraw()
        copy_bytes(simulator.roots[deal], simulator.board, len(root))
        mover, logs[deal] = simulator.board.player, 0.0
        for step in range(simulator.call(rewind_at, 0, address_of(actions))):
            count = simulator.legal(guide.allowed)
            is_legal = False
            for index in range(count):
                is_legal |= guide.allowed[index] == actions[step]
            if is_legal and count > 1 and simulator.board.player != mover:
                logs[deal] += _log_odds(simulator, guide, count, actions[step])
            if not is_legal or simulator.step(actions[step], rewards) == ENDED:
                raise EnvError(faults.BAD_REWIND)
    return random_fraction(simulator.rng)

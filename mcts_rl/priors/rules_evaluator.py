"""The `Evaluator` for compiled `Rules`: rollouts, their heuristic, and trained priors."""

from typing import NamedTuple

import numpy as np

from mcts_rl.compile.jit import (
    Array,
    address_of,
    expose_methods,
    inlined,
    padded_zeros,
)
from mcts_rl.compile.pinning import pin
from mcts_rl.games.rules.layout import ROLLOUT_AT
from mcts_rl.games.rules.scope import floats_at
from mcts_rl.games.simulator import CompiledSimulator
from mcts_rl.priors.config import ROLLOUTS, EvaluatorConfig
from mcts_rl.priors.workspace import Calls, no_calls
from mcts_rl.rng import random_index
from mcts_rl.search.batching import exponentials
from mcts_rl.search.protocols import Traits, player_bits, roll_out

_RANDOM, _PRIOR, _NONE = range(len(ROLLOUTS))
_GAMMA, _DISCOUNT, _RETURNS = range(3)  # as they follow each other in a simulator's space


class _RulesEvaluator(NamedTuple):
    """Its methods run only in compiled code. An address is 0 where it is not used."""

    rollout_at: int
    heuristic_at: int
    guide: Calls
    has_value: bool  # the guide has one
    rollout: int
    sharpen: float
    mix: float
    gamma: float
    player_bits: int
    # Working space.
    rewards: Array  # float64 [P]
    estimates: Array  # float64 [2, P], at the leaf and where its rollout stopped
    strengths: Array  # float64 [A]

    def priors(self, simulator: CompiledSimulator, actions: Array, count: int, out: Array) -> None:
        if self.guide.ask_at and count > 1:
            for index in range(count):
                self.guide.allowed[index] = actions[index]
            self.guide.ask(simulator, count)
            total = exponentials(self.guide.logits, actions, count, 1.0, out)
            for index in range(count):
                out[index] /= total
        else:
            for index in range(count):
                out[index] = 1 / count

    def evaluate(
        self,
        simulator: CompiledSimulator,
        player: int,
        steps_left: int,
        moves: Array,
        returns: Array,
    ) -> int:
        if self.rollout == _NONE:
            _estimate(self, simulator, returns)
            return 0
        players = range(len(returns))
        if self.mix > 0:
            _estimate(self, simulator, self.estimates[0])
        if self.rollout == _RANDOM:
            rolled = floats_at(simulator.space_at + ROLLOUT_AT)
            rolled[_GAMMA] = self.gamma
            count = simulator.call(self.rollout_at, steps_left, address_of(moves))
            simulator.nodes[0] += count
            discount = rolled[_DISCOUNT]
            for each in players:
                returns[each] = rolled[_RETURNS + each]
        else:
            count, _, discount = roll_out(self, simulator, player, steps_left, moves, returns)
        if (self.heuristic_at or self.has_value) and not simulator.board.over:
            _estimate(self, simulator, self.estimates[1])
            for each in players:
                returns[each] += discount * self.estimates[1, each]
        if self.mix > 0:
            for each in players:
                returns[each] += self.mix * (self.estimates[0, each] - returns[each])
        return count

    def draw(self, simulator: CompiledSimulator) -> int:
        self.guide.ask(simulator, 0)
        legal, count = self.guide.allowed, self.guide.length[0]
        total = exponentials(self.guide.logits, legal, count, self.sharpen, self.strengths)
        return legal[random_index(simulator.rng, self.strengths, count, total)]


expose_methods(_RulesEvaluator)


@inlined
def _estimate(own: _RulesEvaluator, simulator: CompiledSimulator, out: Array) -> None:
    if own.heuristic_at:
        simulator.call(own.heuristic_at, 0, address_of(out))
        return
    if own.has_value:
        own.guide.ask(simulator, 0)
    values = own.guide.values
    for later in range(len(out)):
        value = values[later] if len(values) > 1 else values[0] * (1 - 2 * later)
        out[(simulator.board.player + later) % len(out)] = value if own.has_value else 0.0


def rules_evaluator(traits: Traits, config: EvaluatorConfig) -> _RulesEvaluator | None:
    if not (traits.compiled and (kernels := traits.kernels)):
        return None
    advisor = config.new_advisor(traits)
    players = traits.players
    evaluator = _RulesEvaluator(
        rollout_at=kernels["rollout"] if config.rollout == "random" else 0,
        heuristic_at=kernels["heuristic"] if config.heuristic else 0,
        guide=advisor.calls if advisor else no_calls(),
        has_value=config.has_values(traits.zero_sum),
        rollout=ROLLOUTS.index(config.rollout),
        sharpen=float(config.sharpen),
        mix=config.mix,
        gamma=config.gamma,
        player_bits=player_bits(players),
        rewards=padded_zeros(players, np.float64),
        estimates=padded_zeros(2 * players, np.float64).reshape(2, players),
        strengths=padded_zeros(traits.action_count, np.float64),
    )
    return pin(evaluator, keeps=advisor)

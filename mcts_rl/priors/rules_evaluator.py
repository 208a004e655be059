"""The `Evaluator` for compiled `Rules`: rollouts, their heuristic, and priors over observations."""

from typing import Any, NamedTuple

import numba
import numpy as np

from mcts_rl.compile.jit import (
    Array,
    address,
    address_of,
    as_int64,
    caller,
    expose_methods,
    inlined,
    kernel,
    padded_zeros,
)
from mcts_rl.compile.pinning import pin
from mcts_rl.games.rules.layout import ROLLOUT_AT
from mcts_rl.games.rules.scope import floats_at
from mcts_rl.games.simulator import CompiledSimulator
from mcts_rl.priors.config import ROLLOUTS, EvaluatorConfig
from mcts_rl.priors.fast_network import FastNetwork, judge_numbers, no_network, with_own_space
from mcts_rl.priors.networks import Network
from mcts_rl.priors.observations import Bins, ObservationPolicy, log_strengths, no_bins
from mcts_rl.priors.patterns import Weights, weights_of
from mcts_rl.rng import random_index
from mcts_rl.search.batching import exponentials
from mcts_rl.search.protocols import Traits, player_bits, roll_out

_RANDOM, _PRIOR, _NONE = range(len(ROLLOUTS))
_GAMMA, _DISCOUNT, _RETURNS = range(3)  # as they follow each other in a simulator's space


class _Guide(NamedTuple):
    """A fast network, or a pattern prior over observations."""

    network: FastNetwork
    bins: Bins
    weights: Weights
    numbers: Array  # float64 [D], the observation
    logits: Array  # float64 [A]


@kernel
def _ask_network(guide: _Guide, player: int, legal: Array, count: int) -> float:
    value = judge_numbers(guide.network, guide.numbers, player, legal, count)
    for index in range(count):
        guide.logits[legal[index]] = guide.network.sums[legal[index]]
    return value


@kernel
def _ask_patterns(guide: _Guide, player: int, legal: Array, count: int) -> float:
    log_strengths(guide.bins, guide.weights, guide.numbers, guide.logits)
    return 0.0


def _new_guide(prior: Any, size: int, action_count: int) -> _Guide:
    network = with_own_space(getattr(prior, "fast", None) or no_network())
    is_policy = isinstance(prior, ObservationPolicy)
    bins, weights = (
        (prior.features.bins, prior.weights) if is_policy else (no_bins(), weights_of(None, ()))
    )
    spaces = (padded_zeros(count, np.float64) for count in (size, action_count))
    return _Guide(network, bins, weights, *spaces)


_ASK = numba.float64(
    numba.typeof(_new_guide(None, 0, 0)), numba.int64, numba.int32[::1], numba.int64
)
_call_guide = caller(_ASK)  # so that a search without a prior never compiles one


class RulesEvaluator(NamedTuple):
    """Its methods run only in compiled code. An address is 0 where it is not used."""

    rollout_at: int
    heuristic_at: int
    numbers_at: int
    guide_at: int
    guide: _Guide
    has_value: bool  # the guide has one
    rollout: int
    sharpen: float
    mix: float
    gamma: float
    player_bits: int
    # Working space.
    rewards: Array  # float64 [P]
    estimates: Array  # float64 [2, P], at the leaf and where its rollout stopped
    actions: Array  # int32 [A]
    strengths: Array  # float64 [A]

    def priors(self, simulator: CompiledSimulator, actions: Array, count: int, out: Array) -> None:
        if self.guide_at and count > 1:
            _ask(self, simulator, actions, count)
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
        count = simulator.legal(self.actions)
        _ask(self, simulator, self.actions, count)
        total = exponentials(self.guide.logits, self.actions, count, self.sharpen, self.strengths)
        return self.actions[random_index(simulator.rng, self.strengths, count, total)]


expose_methods(RulesEvaluator)


@inlined
def _ask(own: RulesEvaluator, simulator: CompiledSimulator, legal: Array, count: int) -> float:
    """Leave the logits in the guide, and return the mover's value."""
    simulator.call(own.numbers_at, 0, address_of(own.guide.numbers))
    return _call_guide(own.guide_at, (own.guide, as_int64(simulator.board.player), legal, count))


@inlined
def _estimate(own: RulesEvaluator, simulator: CompiledSimulator, out: Array) -> None:
    if own.heuristic_at:
        simulator.call(own.heuristic_at, 0, address_of(out))
        return
    value = (
        _ask(own, simulator, own.actions, simulator.legal(own.actions)) if own.has_value else 0.0
    )
    for player in range(len(out)):
        out[player] = value if player == simulator.board.player else 0.0 - value


def rules_evaluator(traits: Traits, config: EvaluatorConfig) -> RulesEvaluator | None:
    if not (traits.compiled and (kernels := traits.kernels)):
        return None
    prior, size, players = config.prior, kernels.layout.observation_size, traits.players
    if isinstance(prior, Network | ObservationPolicy):
        prior.check_size(size)
    ask = _ask_network if isinstance(prior, Network) else _ask_patterns
    evaluator = RulesEvaluator(
        rollout_at=kernels["rollout"] if config.rollout == "random" else 0,
        heuristic_at=kernels["heuristic"] if config.heuristic else 0,
        numbers_at=0 if prior is None else kernels["numbers"],
        guide_at=0 if prior is None else address(ask, _ASK),
        guide=_new_guide(prior, size, traits.action_count),
        has_value=config.has_values(traits.zero_sum),
        rollout=ROLLOUTS.index(config.rollout),
        sharpen=float(config.sharpen),
        mix=config.mix,
        gamma=config.gamma,
        player_bits=player_bits(players),
        rewards=padded_zeros(players, np.float64),
        estimates=padded_zeros(2 * players, np.float64).reshape(2, players),
        actions=padded_zeros(traits.action_count, np.int32),
        strengths=padded_zeros(traits.action_count, np.float64),
    )
    return pin(evaluator)

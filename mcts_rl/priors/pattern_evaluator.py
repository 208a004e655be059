"""The `Evaluator` for any compiled simulator that can list its actions' features."""

from typing import Any, NamedTuple

import numpy as np

from mcts_rl.compile.jit import Array, expose_methods, inlined
from mcts_rl.priors.config import EvaluatorConfig
from mcts_rl.priors.patterns import PatternPrior, Weights, team_strength, weights_of
from mcts_rl.rng import random_index
from mcts_rl.search.protocols import Traits, player_bits, roll_out


class _PatternEvaluator(NamedTuple):
    """The simulator has an `rng`, and `features(actions, count, teams)` for G feature groups."""

    weights: Weights
    rolls_out: bool
    sharpen: float  # 0 makes rollouts uniform
    gamma: float
    player_bits: int
    # Working space.
    rewards: Array  # float64 [P]
    actions: Array  # int32 [A]
    strengths: Array  # float64 [A]
    teams: Array  # int32 [A, G]

    def priors(self, simulator: Any, actions: Array, count: int, out: Array) -> None:
        total = _weigh(self, simulator, actions, count, 1.0, out)
        for index in range(count):
            out[index] /= total

    def evaluate(
        self, simulator: Any, player: int, steps_left: int, moves: Array, returns: Array
    ) -> int:
        return roll_out(self, simulator, player, steps_left * self.rolls_out, moves, returns)[0]

    def draw(self, simulator: Any) -> int:
        count = simulator.legal(self.actions)
        total = _weigh(self, simulator, self.actions, count, self.sharpen, self.strengths)
        return self.actions[random_index(simulator.rng, self.strengths, count, total)]


expose_methods(_PatternEvaluator)


@inlined
def _weigh(
    own: _PatternEvaluator, simulator: Any, actions: Array, count: int, power: float, out: Array
) -> float:
    """Write the strength of each action to some `power`, and return their sum."""
    total, uniform = 0.0, power == 0 or len(own.weights.offsets) == 0
    if not uniform:
        simulator.features(actions, count, own.teams)
    for index in range(count):
        strength = 1.0 if uniform else team_strength(own.weights, own.teams[index])
        out[index] = strength if uniform or power == 1 else strength**power
        total += out[index]
    return total


def pattern_evaluator(traits: Traits, config: EvaluatorConfig) -> _PatternEvaluator | None:
    if not traits.compiled:
        return None
    groups = traits.rules.feature_groups
    size = traits.action_count
    return _PatternEvaluator(
        weights=weights_of(
            config.prior if isinstance(config.prior, PatternPrior) else None, groups
        ),
        rolls_out=config.rollout != "none",
        sharpen=float(config.sharpen) if config.rollout == "prior" else 0.0,
        gamma=config.gamma,
        player_bits=player_bits(traits.players),
        rewards=np.zeros(traits.players),
        actions=np.zeros(size, np.int32),
        strengths=np.zeros(size),
        teams=np.zeros((size, len(groups)), np.int32),
    )

"""What search finds out about an environment before it plans there."""

import contextlib
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import gymnasium as gym

from mcts_rl.agents.setup import Setup
from mcts_rl.agents.specs import describe, parse
from mcts_rl.arena import turns
from mcts_rl.envs.registry import EnvLike, opened
from mcts_rl.priors.config import EvaluatorConfig
from mcts_rl.rng import private_generator, seed_or_any
from mcts_rl.worlds.gymnasium import EnvWorld
from mcts_rl.worlds.registry import world_of
from mcts_rl.worlds.world import Restart


@dataclass(frozen=True)
class Check:
    method: str  # of taking snapshots
    snapshot_seconds: float  # to save one and restore one
    step_seconds: float
    players: int
    stochastic: bool  # whether the same actions were seen to end differently
    draws_random: bool  # search allows for chance wherever random numbers are drawn
    repeats: bool  # whether most steps lead to a state met before
    redraws_hidden: bool  # if not, the planner sees any state that the observation hides
    auto: str  # a spec with the settings that `auto` takes here, its prior aside


def check(
    env: EnvLike, *, seed: int | None = None, options: Mapping[str, Any] | None = None
) -> Check:
    """Verify that `env` can be searched, and say how. This resets it."""
    with opened(env, options) as made:
        if isinstance(made, gym.Env):
            subject, state = made, made.reset(seed=seed_or_any(seed))
        else:
            subject, state = turns.start(made, seed_or_any(seed)).subject, (None, {})
        world = world_of(subject)
        world.guide(EvaluatorConfig())
        world.reset(private_generator(seed))
        while True:
            with contextlib.suppress(Restart):
                with world.visit(*state):
                    found, (snapshot, step) = world.survey(), world.costs()
                    varies = found.stochastic
                    if varies and isinstance(world, EnvWorld) and not found.redraws_hidden:
                        varies = world.outcomes_vary()
                break
        config, _ = Setup(parse("auto"), world, {}, None).complete(found)
    facts = found.players, varies, found.stochastic, found.repeats, found.redraws_hidden
    return Check(found.method, snapshot, step, *facts, describe(replace(config, simulations=None)))

"""What search finds out about an environment before it plans there."""

import contextlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from mcts_rl.agents.setup import Setup
from mcts_rl.agents.specs import describe, parse
from mcts_rl.arena.players import Player
from mcts_rl.envs.registry import EnvLike, opened
from mcts_rl.rng import private_generator, seed_or_any
from mcts_rl.worlds.registry import rules_of, start_episode, world_of
from mcts_rl.worlds.world import Restart, World


@dataclass(frozen=True)
class Check:
    """What `check` found."""

    method: str  # of taking snapshots
    snapshot_seconds: float  # to save one and restore one
    step_seconds: float
    players: int
    stochastic: bool  # whether the same actions were seen to end differently
    draws_random: bool  # search allows for chance wherever random numbers are drawn
    repeats: bool  # whether most steps lead to a state met before
    redraws_hidden: bool  # whether each simulation draws hidden state afresh
    auto: str  # a spec with the settings that `auto` takes here, its prior aside
    sees_hidden: bool | None = None  # whether search knows more than the observations tell


def check(
    env: EnvLike, *, seed: int | None = None, options: Mapping[str, Any] | None = None
) -> Check:
    """Verify that `env` can be searched, and say how. This resets it.

    Args:
        env: a name, an id, a Gymnasium or PettingZoo environment, or an OpenSpiel game.
        seed: of the reset, and of the random steps that follow in a copy.
        options: the arguments with which a name or an id is made.

    Returns:
        The way of taking snapshots, its cost in seconds, and what kind of world it is.
        `sees_hidden` is True if futures differ between states with the same history of
        observations, False if a trial found none that do, and None if it could not tell.

    Raises:
        Error: if `env` cannot be made or searched. The message names the remedy.
    """

    def examine(world: World) -> Check:
        traits, (snapshot, step) = world.survey(), world.costs()
        config = Setup(parse("auto"), world, {}).complete(traits).config
        return Check(
            method=traits.method,
            snapshot_seconds=snapshot,
            step_seconds=step,
            players=traits.players,
            stochastic=world.outcomes_vary(),
            draws_random=traits.stochastic,
            repeats=traits.repeats,
            redraws_hidden=traits.redraws_hidden,
            auto=describe(replace(config, simulations=None)),
            sees_hidden=world.sees_hidden(),
        )

    with opened(env, options) as made:
        return _at_start(made, seed, examine)


def sees_hidden(env: Any, players: Sequence[Player]) -> bool | None:
    """As in `check`, for whichever of the `players` search. This resets `env`."""
    if rules_of(env) or not any(parse(player.agent).searches for player in players):
        return False
    return _at_start(env, 0, lambda world: world.sees_hidden())


def hidden_state_remark(sees: bool | None) -> str:
    if sees is None:
        return "The planner may see more than the agent: a trial could not tell"
    if sees:
        return "The planner sees more than the agent: state that the observations hide"
    return "The planner sees no more than the agent, as far as a trial shows"


def _at_start(env: Any, seed: int | None, examine: Callable[[World], Any]) -> Any:
    episode = start_episode(env, seed_or_any(seed))
    world = world_of(episode.subject)
    world.reset(private_generator(seed))
    while True:
        with contextlib.suppress(Restart), world.visit(*episode.view):
            return examine(world)

"""Which kind of `World` an environment is."""

from collections.abc import Callable
from typing import Any

from mcts_rl.errors import EnvError
from mcts_rl.games.game import Game
from mcts_rl.games.rules.base import Rules
from mcts_rl.worlds.beliefs.compiled import CompiledBeliefs
from mcts_rl.worlds.beliefs.stepped import with_beliefs
from mcts_rl.worlds.episode import Episode
from mcts_rl.worlds.game import GameWorld
from mcts_rl.worlds.game_wrappers import position_of
from mcts_rl.worlds.gymnasium import GymWorld
from mcts_rl.worlds.openspiel import OpenSpielWorld
from mcts_rl.worlds.paths import fastest_world
from mcts_rl.worlds.pettingzoo import PettingZooWorld
from mcts_rl.worlds.simultaneous import SimultaneousWorld
from mcts_rl.worlds.world import World

WORLDS: list[type[World]] = [
    GameWorld,
    GymWorld,
    SimultaneousWorld,
    PettingZooWorld,
    OpenSpielWorld,
]
"""The first that accepts an environment serves it."""


def _kind_of(env: Any) -> type[World]:
    for kind in WORLDS:
        if kind.accepts(env):
            return kind
    if isinstance(env, Rules):
        raise EnvError("rules are not yet an environment; give mcts_rl.CompiledEnv(rules)")
    raise EnvError(
        "a Planner needs one Gymnasium environment, a PettingZoo environment or an OpenSpiel "
        f"state, not a {type(env).__name__}"
    )


def world_of(
    env: Any, *, compiles: bool = True, twins: bool = True, believes: bool = False
) -> World:
    """With `compiles=False`, a user's Gymnasium environment is stepped as plain Python.

    `believes` does nothing for a board game, which hides nothing, or for OpenSpiel, whose secrets
    are always redrawn.
    """
    kind = _kind_of(env)
    if believes and issubclass(kind, GymWorld):
        is_compiled = compiles and kind is GymWorld and fastest_world(env, False).path == "compiled"
        if is_compiled and (world := CompiledBeliefs(env, env.unwrapped.runner)).suits():
            return world
        return with_beliefs(kind)(env)
    return fastest_world(env, twins) if compiles and kind is GymWorld else kind(env)


def start_episode(env: Any, seed: int) -> Episode:
    return _kind_of(env).start(env, seed)


def rules_of(env: Any) -> Game | None:
    """The compiled board game in `env`, or None. Records, openings and patterns need one."""
    return position_of(env).game if GameWorld.accepts(env) else None


def own_training(env: Any) -> Callable[..., Any] | None:
    """`fit(count, seed, jobs)`, if its prior is learned from problems that it makes up."""
    return getattr(getattr(env, "unwrapped", None), "_fit_own_prior", None)

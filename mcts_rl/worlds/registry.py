"""Which kind of `World` an environment is."""

from typing import Any

import gymnasium as gym

from mcts_rl.errors import EnvError
from mcts_rl.worlds.env_simulator import EnvCursor
from mcts_rl.worlds.game import GameWorld
from mcts_rl.worlds.game_wrappers import is_game
from mcts_rl.worlds.gymnasium import EnvWorld
from mcts_rl.worlds.mission_world import MissionWorld, is_mission, keeps_the_mission
from mcts_rl.worlds.openspiel import OpenSpielWorld, is_openspiel
from mcts_rl.worlds.pettingzoo import PettingZooCursor, is_pettingzoo
from mcts_rl.worlds.world import World


def world_of(env: Any, *, observed: bool = False) -> World:
    """`observed` says that a user's function is to see each state's observation."""
    if is_mission(env) and not observed and keeps_the_mission(env):
        return MissionWorld(env.unwrapped.mission, env=env)
    if isinstance(env, gym.Env):
        return GameWorld(env) if is_game(env) else EnvWorld(EnvCursor(env))
    if is_pettingzoo(env):
        return EnvWorld(PettingZooCursor(env))
    if is_openspiel(env, "State"):
        return OpenSpielWorld(env)
    raise EnvError(
        "a Planner needs one Gymnasium environment, a PettingZoo AEC environment or an OpenSpiel "
        f"state, not a {type(env).__name__}"
    )

"""Planning in the one state that some moves lead to."""

from collections.abc import Callable
from typing import Any, NamedTuple

import gymnasium as gym

from mcts_rl.agents.plan import Plan
from mcts_rl.arena.players import Player
from mcts_rl.envs import rendering
from mcts_rl.errors import SettingError
from mcts_rl.simulators.actions import Actions
from mcts_rl.simulators.game_wrappers import is_game, position_of


class Analysis(NamedTuple):
    plan: Plan
    picture: str  # of the state, if it has one
    name: Callable[[Any], str]  # of an action


def analyse(
    env: gym.Env[Any, Any], player: Player, moves: str | None, board: str | None, seed: int | None
) -> Analysis:
    """`moves` are a game's own notation, or any other environment's action numbers."""
    if is_game(env):
        env = env.unwrapped.two_sided()  # type: ignore[attr-defined]
        env.reset(options={"moves": moves, "board": board})
        position = position_of(env)
        plan = player.planner(env, seed).plan()
        return Analysis(plan, rendering.text(position), position.game.move_name)
    if board is not None:
        raise SettingError("only a board game can start from a board; give the moves instead")

    planner, actions = player.planner(env, seed), Actions(env)
    observation, info = env.reset(seed=seed)
    for number, word in enumerate((moves or "").replace(",", " ").split(), 1):
        legal = {str(a): a for a in map(actions.value, actions.legal(env, observation, info))}
        if word not in legal:
            raise SettingError(f"move {number}, {word!r}, is not the number of a legal action")
        observation, _, terminated, truncated, info = env.step(legal[word])
        if terminated or truncated:
            raise SettingError(f"the episode ends at move {number}; give fewer moves")
    return Analysis(planner.plan(observation, info), "", str)

"""Planning in the one state that some moves lead to."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import gymnasium as gym

from mcts_rl.agents.factory import Agent
from mcts_rl.agents.outline import Branch, top_level
from mcts_rl.agents.planner import Planner
from mcts_rl.arena import turns
from mcts_rl.arena.players import Player
from mcts_rl.drivers.plan import Plan
from mcts_rl.errors import SettingError
from mcts_rl.games.position import Position
from mcts_rl.rng import seed_or_any
from mcts_rl.search.simulator import ENDED
from mcts_rl.worlds.game_wrappers import is_game, position_of


class Analysis(NamedTuple):
    plan: Plan
    position: Position | None  # of a board game
    outline: Callable[[], list[Branch]]  # of the search's tree


def analyse(
    env: Any, player: Player, moves: str | None, board: str | None, seed: int | None
) -> Analysis:
    """`moves` are a game's own notation, or any other environment's action numbers."""
    if is_game(env):
        env = env.unwrapped.two_sided()
        env.reset(options={"moves": moves, "board": board})
        return _analysis(player.planner(env, seed), (), position_of(env))
    if board is not None:
        raise SettingError("only a board game can start from a board; give the moves instead")

    game = None if isinstance(env, gym.Env) else turns.start(env, seed_or_any(seed))
    subject, state = (game.subject, ()) if game else (env, env.reset(seed=seed_or_any(seed)))
    planner, lister = player.planner(subject, seed), Planner(subject, "random")
    for number, word in enumerate((moves or "").replace(",", " ").split(), 1):
        legal = {str(action): action for action in lister.plan(*state).actions.tolist()}
        if word not in legal:
            raise SettingError(f"move {number}, {word!r}, is not the number of a legal action")
        if game:
            game.play(legal[word])
            ended = game.player == ENDED
        else:
            observation, _, terminated, truncated, info = env.step(legal[word])
            state, ended = (observation, info), terminated or truncated
        if ended:
            raise SettingError(f"the episode ends at move {number}; give fewer moves")
    return _analysis(planner, state, None)


def _analysis(planner: Agent, state: Any, position: Position | None) -> Analysis:
    plan = planner.plan(*state)
    outline = planner._outline if isinstance(planner, Planner) else top_level
    return Analysis(plan, position, functools.partial(outline, plan))

"""The compiled game behind whatever names it."""

from collections.abc import Mapping
from typing import Any

from mcts_rl.envs.registry import GAMES, EnvLike, make
from mcts_rl.errors import EnvError
from mcts_rl.games.game import Game
from mcts_rl.worlds.registry import rules_of


def game_of(env: EnvLike, options: Mapping[str, Any] | None = None) -> Game:
    if not (game := rules_of(make(env, options))):
        raise EnvError(
            f"{env} is not a compiled game; give a board game, such as {', '.join(GAMES)}. "
            "To train or predict in another environment, give its .npz files as the records"
        )
    return game

"""The compiled game behind whatever names it."""

from collections.abc import Mapping
from typing import Any

from mcts_rl.envs.registry import SHORT_NAMES, EnvLike, make
from mcts_rl.errors import EnvError
from mcts_rl.games.game import Game
from mcts_rl.simulators.game_wrappers import is_game, position_of


def game_of(env: EnvLike, options: Mapping[str, Any] | None = None) -> Game:
    made = make(env, options)
    if not is_game(made):
        raise EnvError(
            f"{made.spec.id if made.spec else made} is not a board game; records and pattern "
            f"priors are for {', '.join(SHORT_NAMES)}"
        )
    return position_of(made).game

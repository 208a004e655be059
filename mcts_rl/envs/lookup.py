"""The compiled game behind whatever names it."""

from collections.abc import Mapping
from typing import Any

from mcts_rl.envs.registry import GAMES, EnvLike, make
from mcts_rl.errors import EnvError
from mcts_rl.games.game import Game
from mcts_rl.games.trajectory.features import SlotFeatures
from mcts_rl.worlds.game_wrappers import is_game, position_of


def featured(env: str, options: Mapping[str, Any] | None = None) -> Game | SlotFeatures:
    """What gives the features of a compiled environment's prior."""
    return SlotFeatures() if env == SlotFeatures.name else game_of(env, options)


def game_of(env: EnvLike, options: Mapping[str, Any] | None = None) -> Game:
    made = make(env, options)
    if not is_game(made):
        raise EnvError(
            f"{env} is not a compiled game, such as {', '.join(GAMES)}; "
            "train and predict take other environments and their .npz files directly"
        )
    return position_of(made).game

"""The classes that the registered ids make."""

from typing import Any

from mcts_rl.envs.game_env import GameEnv
from mcts_rl.games.connect_four import ConnectFour
from mcts_rl.games.othello import Othello
from mcts_rl.games.tictactoe import TicTacToe


class TicTacToeEnv(GameEnv):
    def __init__(self, **options: Any) -> None:
        super().__init__(TicTacToe(), **options)


class ConnectFourEnv(GameEnv):
    def __init__(self, **options: Any) -> None:
        super().__init__(ConnectFour(), **options)


class OthelloEnv(GameEnv):
    def __init__(self, *, size: int = 8, **options: Any) -> None:
        super().__init__(Othello(size), **options)

"""The classes that the registered ids make."""

from typing import Any

from mcts_rl.envs.game_env import GameEnv
from mcts_rl.games.connect_four import ConnectFour
from mcts_rl.games.go import Go
from mcts_rl.games.hex import Hex
from mcts_rl.games.mancala import Mancala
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


class GoEnv(GameEnv):
    def __init__(
        self, *, size: int = 9, komi: float = 7.5, handicap: int = 0, **options: Any
    ) -> None:
        super().__init__(Go(size, komi, handicap), **options)


class MancalaEnv(GameEnv):
    def __init__(self, *, pits: int = 6, stones: int = 4, **options: Any) -> None:
        super().__init__(Mancala(pits, stones), **options)


class HexEnv(GameEnv):
    def __init__(self, *, size: int = 11, swap: bool = False, **options: Any) -> None:
        super().__init__(Hex(size, swap), **options)

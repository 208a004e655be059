"""A game in progress, for Python code. Unlike the kernels, it checks what it is given."""

import numpy as np

from mcts_rl.compile.jit import Array, Record, padded_zeros
from mcts_rl.errors import SettingError
from mcts_rl.games.game import Game


class Position:
    """`moves` have been played from the `origin`: a board as text, or None for the opening."""

    def __init__(self, game: Game, board: str | None = None) -> None:
        self.game = game
        self.origin = board
        self.moves: list[int] = []
        self._boards = padded_zeros(1, game.board)
        if board is None:
            game.start(self.board)
        else:
            game.set_up(self.board, board)

    @property
    def board(self) -> Record:
        return self._boards[0]

    @property
    def memory(self) -> Array:
        """The board's bytes, as a view."""
        return self._boards.view(np.uint8)

    @property
    def player(self) -> int:
        return int(self.board["player"])

    @property
    def over(self) -> bool:
        return bool(self.board["over"])

    def legal_actions(self) -> Array:
        actions = np.empty(self.game.action_count, np.int32)
        return actions[: 0 if self.over else type(self.game).legal(self.board, actions)]

    def legal_mask(self) -> Array:
        mask = np.zeros(self.game.action_count, np.int8)
        mask[self.legal_actions()] = 1
        return mask

    def play(self, action: int) -> float:
        """Make a move and return the mover's reward."""
        if action not in self.legal_actions().tolist():
            raise SettingError(f"action {action} is not legal here; see the action mask")
        self.moves.append(int(action))
        return type(self.game).play(self.board, int(action))

    def observe(self, player: int) -> Array:
        """float32 [2, rows, columns]: the pieces of `player`, then the opponent's."""
        return self.game.planes(self.board, player == self.player)

    def read_bits(self, bits: Array) -> Array:
        """What a network sees, given the game's `observed_bits`."""
        return np.unpackbits(self.memory, bitorder="little")[bits[self.player]]

"""A board as a controller uses it: either colour may play at any time, and moves can be undone."""

import contextlib
from collections.abc import Iterator

import numpy as np

from mcts_rl.compile.jit import Array
from mcts_rl.envs.game_env import GameEnv
from mcts_rl.errors import SettingError
from mcts_rl.games.go import Go
from mcts_rl.games.position import Position


class Goban:
    def __init__(self, size: int, komi: float) -> None:
        self.game = Go(size)
        self.komi = komi
        self.env = GameEnv(self.game, opponent=None)
        self.set_up(None)

    @property
    def position(self) -> Position:
        """As in Chinese rules, White gets a point for each handicap stone."""
        self.env.position.board["komi"] = self.komi + self._handicap
        return self.env.position

    @property
    def stone_count(self) -> int:
        return int(np.count_nonzero(self.game.cells(self.position.board)))

    def set_up(self, board: str | None, handicap: int = 0) -> None:
        self.env.position = Position(self.game, board)
        self._handicap = handicap
        self._earlier: list[Array] = []

    @contextlib.contextmanager
    def turn_of(self, player: int) -> Iterator[None]:
        """Give `player` the turn for a while."""
        before = self.position.memory.copy()
        self._give_turn(player)
        try:
            yield
        finally:
            self.position.memory[:] = before

    def _give_turn(self, player: int) -> None:
        """Let `player` move, even after their own move or after the end of the game."""
        board = self.position.board
        if board["player"] != player:
            board["player"], board["passes"], board["last"], board["ko"] = player, 0, 0, 0
        board["over"], board["passes"] = False, min(board["passes"], 1)
        if board["moves"] >= self.game.max_moves * 3 // 4 + 2 * bool(board["ko"]):
            cells = self.game.cells(board) * (1 - 2 * player)  # start afresh before the move limit
            black, white = (np.flatnonzero(cells == sign) for sign in (1, -1))
            self.env.position = Position(self.game, self.game.board_text(black, white, player))

    def play(self, player: int, action: int) -> None:
        """A position may repeat, as some rules allow. Suicide and retaking a ko at once may not."""
        before = self.position.memory.copy()
        self._give_turn(player)
        board = self.position.board
        without_past = Position(self.game)
        without_past.memory[:] = self.position.memory
        without_past.board["was_filled"] = False
        is_ko = action != self.game.pass_action and self.game.points[action] == board["ko"]
        if is_ko or action not in without_past.legal_actions().tolist():
            self.position.memory[:] = before
            raise SettingError("illegal move")
        Go.play(board, action)
        self._earlier.append(before)

    def undo(self) -> None:
        if not self._earlier:
            raise SettingError("cannot undo")
        self.position.memory[:] = self._earlier.pop()

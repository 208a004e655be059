"""Checking a written game against the rules."""

import math

import numpy as np

from mcts_rl.compile.jit import Array, Record, kernel
from mcts_rl.errors import SettingError
from mcts_rl.games.game import Game, call_legal, call_play, header_of, kernel_address
from mcts_rl.games.position import Position
from mcts_rl.records.record import GameRecord, RawRecord


class Referee:
    """Replays games from one starting position. `position` is where the last one ended."""

    def __init__(self, game: Game, board: str | None = None) -> None:
        self.position = Position(game, board)
        self._game = game
        self._origin = board
        self._start = self.position.memory.copy()
        self._board = header_of(self.position.board)
        self._rules = kernel_address(game, "legal"), kernel_address(game, "play"), game.pass_action
        self._moves = np.empty(game.max_moves, np.int32)
        self._legal = np.empty(game.action_count, np.int32)

    def check(self, raw: RawRecord) -> GameRecord:
        """The game with its passes put in, or an error that names its first wrong move."""
        opening = 0
        if raw.opening:
            first_moves = RawRecord("", raw.moves[: raw.opening], board=raw.board)
            opening = len(self.check(first_moves).moves)
        self.position.origin = raw.board or self._origin
        start = Position(self._game, raw.board).memory if raw.board else self._start
        self.position.memory[:] = start
        given = np.array(raw.moves, np.int32)
        read, count, result = _replay(self._board, *self._rules, given, self._moves, self._legal)
        if read < len(given):
            fault = "comes after the end of the game" if self.position.over else "is not legal"
            raise SettingError(f"move {read + 1}, {self._game.move_name(given[read])}, {fault}")
        if raw.fault:
            raise SettingError(raw.fault)
        self.position.moves = moves = self._moves[:count].tolist()
        if raw.result is not None:
            result = raw.result
        elif not self.position.over:
            result = math.nan if raw.score is None else raw.score
        known = None if math.isnan(result) else result + 0.0
        return GameRecord(tuple(moves), known, opening, raw.board, raw.details or {})


@kernel
def _replay(
    board: Record,
    legal_at: int,
    play_at: int,
    pass_action: int,
    given: Array,
    moves: Array,
    legal: Array,
) -> tuple[int, int, float]:
    """Return how many given moves were legal, how many were played, and the first player's gain."""
    read, count, result = 0, 0, 0.0
    while read < len(given):
        action = np.int64(given[read])
        if board.over:
            if action != pass_action:
                break
            read += 1
            continue
        choices, allowed = call_legal(legal_at, (board, legal)), False
        for index in range(choices):
            allowed |= legal[index] == action
        if allowed:
            read += 1
        elif choices == 1 and legal[0] == pass_action:
            action = np.int64(pass_action)
        else:
            break
        sign = 1 - 2 * board.player
        result += sign * call_play(play_at, (board, action))
        moves[count] = action
        count += 1
    return read, count, result

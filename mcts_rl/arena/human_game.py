"""A game between a person and an agent, saved after every move."""

import contextlib
import functools
import itertools
import os
import time

import numpy as np

from mcts_rl.agents.planner import Planner
from mcts_rl.arena.board_games import BoardEpisode
from mcts_rl.arena.players import Player
from mcts_rl.drivers.plan import Plan
from mcts_rl.envs.game_env import GameEnv
from mcts_rl.errors import SettingError
from mcts_rl.files import InUse, PathLike
from mcts_rl.games.game import Game
from mcts_rl.games.go import Go
from mcts_rl.games.position import Position
from mcts_rl.games.shaped import ShapedGame
from mcts_rl.records import formats
from mcts_rl.records.game_file import GameFile
from mcts_rl.records.record import GameRecord
from mcts_rl.search.protocols import ENDED

HINT_SECONDS = 1.0


class HumanGame(BoardEpisode):
    """If `path` holds an unfinished game, play goes on from there. Use it in `guarding_files`."""

    def __init__(
        self, game: Game, player: Player, seat: int, path: PathLike | None, seed: int | None
    ) -> None:
        self.game = game
        self.seat = seat
        self.path = path or _claim_new_name(game)
        self._file = GameFile(self.path, game)
        self.names = ["person", player.name] if seat == 0 else [player.name, "person"]
        super().__init__(GameEnv(game, opponent=None), isinstance(game, Go))
        self.subject.reset()
        if record := self._file.record:
            self.take_up(record)
        self._seed = seed
        self.set_opponent(player)

    def set_opponent(self, player: Player) -> None:
        self._opponent = player.planner(self.subject, self._seed)

    def take_up(self, record: GameRecord) -> None:
        """Go on from a record. If that has a result, the game is over."""
        self._replay(record.board, record.moves)
        stated = (record.details.get(side) for side in ("black", "white"))
        self.names = [str(name or usual) for name, usual in zip(stated, self.names, strict=True)]
        self.result, self.score = record.result, record.details.get("result") or ""
        if self.position.over and self.result is None:
            self._replay(record.board, record.moves[:-1])
            super().play(record.moves[-1])

    def reply(self) -> int:
        return self._opponent.plan().action

    @property
    def verdict(self) -> str:
        if self.player != ENDED:
            return ""
        words = {1: "You win", 0: "A draw", -1: "You lose"}[int(self.returns_of(2)[self.seat])]
        return f"{words}: {self.score}" if self.score else words

    def _replay(self, board: str | None, moves: tuple[int, ...] | list[int]) -> list[bool]:
        """Set up the position after `moves`. Return, for each, whether the person chose it."""
        self.subject.position = Position(self.game, board)
        chosen = []
        self.result, self.score = None, ""
        for action in moves:
            chosen.append(self.position.player == self.seat and not self.must_pass)
            self.position.play(action)
        return chosen

    @property
    def must_pass(self) -> bool:
        return not self.game.may_pass and self.game.pass_action in self.position.legal_actions()

    def action_named(self, name: str) -> int:
        if (action := self.game.actions_by_name.get(name)) is None:
            raise SettingError(f"{name!r} is not a move of {self.game.title}")
        if action not in self.position.legal_actions():
            raise SettingError(f"{name} is not legal here")
        return action

    def hint(self) -> Plan:
        return self._adviser.plan()

    @functools.cached_property
    def _adviser(self) -> Planner:
        return Planner(self.subject, "auto:settle=true", seconds=HINT_SECONDS)

    def play(self, action: int) -> None:
        super().play(action)
        self._save()

    def undo(self) -> None:
        """Go back to the person's last choice."""
        board, moves = self.position.origin, self.position.moves
        ending = self.result, self.score
        choices = np.flatnonzero(self._replay(board, moves))
        if not len(choices):
            self.result, self.score = ending
            raise SettingError("you have made no move to take back")
        self._replay(board, moves[: choices[-1]])
        self._save()

    @property
    def record(self) -> GameRecord:
        details = dict(zip(("black", "white"), self.names, strict=True))
        details |= {"result": self.score} if self.score else {}
        moves = tuple(self.position.moves)
        return GameRecord(moves, self.result, 0, self.position.origin, details)

    def _save(self) -> None:
        self._file.save(self.record)


def _claim_new_name(game: Game) -> str:
    suffix = "sgf" if isinstance(game, ShapedGame) else "txt"
    names = (f"{game.name}-{time.strftime('%Y-%m-%d')}-{n}.{suffix}" for n in itertools.count(1))
    while True:
        with contextlib.suppress(InUse):
            if not os.path.lexists(name := next(names)):
                formats.claim(name, game, resumes=True)
                return name

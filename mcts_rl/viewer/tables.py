"""What the browser's page shows of a board game, and of any other world."""

import os
from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any

from mcts_rl.agents.engine import RESIGN
from mcts_rl.arena.human_episode import HumanEpisode
from mcts_rl.arena.human_game import HumanGame
from mcts_rl.arena.human_seats import PlaySettings
from mcts_rl.errors import SettingError
from mcts_rl.games.position import Position
from mcts_rl.records import episodes, formats
from mcts_rl.records.one_game import nth_game
from mcts_rl.records.record import Records
from mcts_rl.reviews.results import Review
from mcts_rl.reviews.reviewing import review
from mcts_rl.search.protocols import ENDED
from mcts_rl.viewer.scenes import Scene, board_scene, layout_of, scene_of, short

REVIEW_SECONDS = 15.0
_LOGGED = 200  # moves


class Table(ABC):
    """Gives the session one interface to a `HumanGame` or a `HumanEpisode`."""

    game: Any
    has_secrets = False
    fair_agent = "auto"

    def __init__(self, settings: PlaySettings, game: Any) -> None:
        self._settings = settings
        self.game = game

    @abstractmethod
    def choices(self) -> dict[str, Any]:
        """The person's legal actions, by name."""

    @abstractmethod
    def _details(self) -> dict[str, Any]:
        """The parts of `described` that depend on the kind of game."""

    @abstractmethod
    def file(self) -> tuple[str, bytes] | None:
        """The name and contents to download, or None before the first move."""

    @abstractmethod
    def loaded(self, settings: PlaySettings, path: Path) -> "Table":
        """A new table, at the end of a file's first game."""

    @abstractmethod
    def review(self) -> tuple[Review, list[Scene]]:
        """The review of the game so far, and the scene before each move."""

    def forced_move(self) -> Any:
        return None

    def resign(self) -> None:
        raise SettingError("only a board game can be resigned; start a new one")

    def described(self) -> dict[str, Any]:
        game = self.game
        path = game.path if game.path and os.path.exists(os.path.expanduser(game.path)) else None
        about = {"seat": game.seat, "verdict": game.verdict, "path": path and str(path)}
        return about | {"choices": list(self.choices())} | self._details()


class _BoardTable(Table):
    game: HumanGame

    def choices(self) -> dict[str, Any]:
        if self.game.player != self.game.seat:
            return {}
        legal = sorted(self.game.position.legal_actions().tolist())
        return {self.game.game.move_name(action): action for action in legal}

    def forced_move(self) -> Any:
        return self.game.game.pass_action if self.game.must_pass else None

    def resign(self) -> None:
        if self.game.player != ENDED:
            self.game.play(RESIGN)

    def _details(self) -> dict[str, Any]:
        game = self.game.game
        position = self.game.position
        log = list(map(game.move_name, position.moves))
        about = {
            "title": game.title,
            "names": self.game.names,
            "log": log[-_LOGGED:],
            "score": None,
        }
        return about | {"layout": layout_of(game), "scene": board_scene(position)}

    def file(self) -> tuple[str, bytes] | None:
        game = self.game.game
        path = Path(os.path.expanduser(self.game.path))
        if path.exists():
            return path.name, path.read_bytes()
        if not self.game.position.moves:
            return None
        return path.name, formats.contents_for(path, game, [self.game.record])

    def loaded(self, settings: PlaySettings, path: Path) -> Table:
        found = nth_game(self.game.game, path, 1, {})
        table = table_for(settings._replace(options=settings.options | found.game.options))
        table.game.take_up(found.record)
        return table

    def review(self) -> tuple[Review, list[Scene]]:
        game = self.game.game
        record = self.game.record
        seconds = min(REVIEW_SECONDS / (len(record.moves) + 1), 0.5)
        found = review(
            self.game.subject, Records(game.name, game.options, (record,)), seconds=seconds
        )
        position = Position(game, record.board)
        scenes = []
        for action in record.moves:
            scenes.append(board_scene(position))
            position.play(action)
        return found, scenes


class _WorldTable(Table):
    game: HumanEpisode

    def __init__(self, settings: PlaySettings, game: HumanEpisode) -> None:
        super().__init__(settings, game)
        self.has_secrets = self.game.has_secrets
        self.fair_agent = self.game.fair_agent

    def choices(self) -> dict[str, Any]:
        return self.game.choices()

    def _details(self) -> dict[str, Any]:
        game = self.game
        names = [
            "person" if seat == game.seat else f"Player {seat}" for seat in range(game.players)
        ]
        about = {"title": game.title, "names": names, "log": game.log[-_LOGGED:], "layout": None}
        score = short(game.returns_of(game.players)[game.seat])
        return about | {"scene": scene_of(game.look()), "score": score}

    def file(self) -> tuple[str, bytes] | None:
        name = f"{self.game.title.rpartition('/')[2]}.npz"
        return (name, episodes.written([self.game.record])) if self.game.log else None

    def loaded(self, settings: PlaySettings, path: Path) -> Table:
        table = table_for(settings)
        table.game.load(path)
        table.game.save()
        return table

    def review(self) -> tuple[Review, list[Scene]]:
        settings = self._settings
        record = self.game.record
        records = Records(self.game.title, settings.options, (record,))  # type: ignore[arg-type]
        seconds = min(REVIEW_SECONDS / 2 / len(record.actions), 0.5)
        found = review(
            settings.env, records, agent=self.fair_agent, seconds=seconds, options=settings.options
        )
        return found, list(map(scene_of, self.game.earlier_looks()))


def table_for(settings: PlaySettings) -> Table:
    game = settings.start()
    return (
        _BoardTable(settings, game) if isinstance(game, HumanGame) else _WorldTable(settings, game)
    )

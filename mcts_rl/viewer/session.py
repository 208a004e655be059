"""The game behind the browser's page. One thread changes it, and others read its `state`."""

import itertools
import queue
import tempfile
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from mcts_rl import progress
from mcts_rl.arena.episodes import play_episode
from mcts_rl.arena.human_seats import PlaySettings
from mcts_rl.arena.players import player_for
from mcts_rl.drivers.plan import Plan
from mcts_rl.errors import Error, SettingError, whole_number
from mcts_rl.search.protocols import ENDED
from mcts_rl.viewer.tables import Table, table_for
from mcts_rl.viewer.watching import candidates_of

# The agent and its simulations at each level. The level above these is the command's own agent.
_LEVELS = (("uct", 10), ("uct", 300), ("auto", 100), ("auto", 2000))
_COMPILING = "Getting ready, and compiling if this is the first time"
_THINKING = "Thinking"
_MOVES_IN_HINT = 400


class Command(NamedTuple):
    name: str
    argument: Any
    turn: int | None  # when it was sent; it is dropped if the game has changed since


def _unused_name(path: str | None) -> str | None:
    """A name that is free: game-2.sgf for game.sgf, and so on."""
    if path is None:
        return None
    first = Path(path).expanduser()
    names = (first.with_stem(f"{first.stem}-{number}") for number in itertools.count(2))
    return str(next(name for name in names if not name.exists()))


class Session:
    def __init__(self, settings: PlaySettings) -> None:
        self._settings = settings
        self._level = len(_LEVELS) + 1
        self._turn = 0
        self._commands = queue.Queue[Command]()
        self._changed = threading.Condition()
        self._extras: dict[str, Any] = {}  # a hint, a review or an error, until the game changes
        self.state: dict[str, Any] = {"version": 0, "busy": _COMPILING}

    # For the server's threads.

    def send(self, command: Command) -> None:
        self._commands.put(command)

    def state_after(self, version: int, seconds: float) -> dict[str, Any]:
        with self._changed:
            self._changed.wait_for(lambda: self.state["version"] != version, seconds)
            return self.state

    def download(self, seconds: float) -> tuple[str, bytes] | None:
        """The name and contents of the game's file, or None before the first move.

        It raises `queue.Empty` if the thread that plays does not answer in time.
        """
        reply = queue.Queue[tuple[str, bytes] | None]()
        self.send(Command("download", reply, None))
        return reply.get(timeout=seconds)

    # For the thread that plays.

    def start(self) -> None:
        self.table: Table = table_for(self._settings)

    def run(self) -> None:
        """Carry out commands until `quit`. The method `do_x` answers the command `x`."""
        command = Command("go_on", None, None)
        while command.name != "quit":
            if command.turn in (None, self._turn):
                self._extras.pop("error", None)
                try:
                    getattr(self, f"do_{command.name}")(command.argument)
                except Error as error:
                    self._extras["error"] = str(error)
                self._publish()
            command = self._commands.get()

    def _announce(self, **changes: Any) -> None:
        with self._changed:
            self.state = self.state | changes | {"version": self.state["version"] + 1}
            self._changed.notify_all()

    def _publish(self, busy: str = "") -> None:
        extras = dict.fromkeys(("hint", "review", "error")) | self._extras
        self._announce(
            **self.table.described(), **extras, busy=busy, turn=self._turn, level=self._level
        )

    def _change(self, act: Callable[[], Any]) -> None:
        """Change the game with `act`, and let the agents play until it is the person's turn."""
        try:
            act()
        finally:
            self._turn += 1
            self._extras = {}
        game = self.table.game

        def choose(mover: int) -> Any:
            if mover == game.seat:
                return self.table.forced_move()
            self._publish(_THINKING)
            action = game.reply()
            self._turn += 1
            return action

        play_episode(game, choose)

    def do_go_on(self, _: Any) -> None:
        self._change(lambda: None)

    def do_move(self, name: Any) -> None:
        if (action := self.table.choices().get(str(name))) is None:
            raise SettingError(f"{name!r} is not a legal move here")
        self._change(lambda: self.table.game.play(action))

    def do_undo(self, _: Any) -> None:
        self._change(self.table.game.undo)

    def do_resign(self, _: Any) -> None:
        self._change(self.table.resign)

    def do_hint(self, _: Any) -> None:
        if self.table.game.player == self.table.game.seat and "hint" not in self._extras:
            self._publish("Looking for a hint")
            plan: Plan = self.table.game.hint()
            self._extras["hint"] = candidates_of(plan, plan._name, _MOVES_IN_HINT)

    def do_level(self, level: Any) -> None:
        level = whole_number("level", level, 1, len(_LEVELS) + 1)
        player = self._settings.opponent
        if level <= len(_LEVELS):
            name, simulations = _LEVELS[level - 1]
            player = player_for(self.table.fair_agent.replace("auto", name), simulations, None)
        self._publish(_COMPILING)
        self.table.game.set_opponent(player)
        self._level = level

    def _start_game(self, make: Callable[[PlaySettings], Table], seat: int) -> None:
        """The new game gets a new file, so the old game stays in its own."""
        self._publish(_COMPILING)
        self.table = make(
            self._settings._replace(seat=seat, path=_unused_name(self._settings.path), seed=None)
        )
        self._extras = {}
        self.do_level(self._level)
        self.do_go_on(None)

    def do_new(self, seat: Any) -> None:
        self._start_game(table_for, whole_number("seat", seat, 0))

    def do_load(self, upload: tuple[str, bytes]) -> None:
        with tempfile.TemporaryDirectory() as folder:
            (path := Path(folder, f"game{upload[0]}")).write_bytes(upload[1])
            try:
                self._start_game(
                    lambda settings: self.table.loaded(settings, path), self.table.game.seat
                )
            except Error as error:
                raise SettingError(str(error).replace(str(path), "the file")) from error

    def do_download(self, reply: queue.Queue[tuple[str, bytes] | None]) -> None:
        reply.put(self.table.file())

    def do_review(self, _: Any) -> None:
        if self.table.has_secrets and self.table.game.player != ENDED:
            raise SettingError("a review would show what is hidden; finish the game first")

        def show(label: str, done: int, total: int | None) -> None:
            self._announce(busy=f"{label} {done} of {total}" if total else label)

        self._publish("Reviewing")
        with progress.listening(show):
            found, scenes = self.table.review()
        mistakes = [own.number for own in found.mistakes]
        values = list(map(found._shown_value, found.moves))
        self._extras["review"] = {
            "result": found,
            "mistakes": mistakes,
            "values": values,
            "scenes": scenes,
        }

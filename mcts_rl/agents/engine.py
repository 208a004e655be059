"""A program that speaks GTP, as a player."""

import collections
import contextlib
import os
import queue
import shlex
import shutil
import signal
import subprocess
import threading
import time
import weakref
from typing import IO, Any

import numpy as np

from mcts_rl.drivers.plan import Plan, read_plan, without_search
from mcts_rl.errors import EngineError, EnvError, SettingError, argument, option, real_number
from mcts_rl.games.go import Go
from mcts_rl.games.hex import Hex
from mcts_rl.games.othello import Othello
from mcts_rl.games.position import Position
from mcts_rl.worlds.game_wrappers import position_of
from mcts_rl.worlds.registry import rules_of

_LONGEST_LINE = 2**16  # bytes
_BACKLOG = 1000  # unread lines; any more are dropped
_GAMES_FOLDER = "/usr/games"  # where Debian puts GNU Go, often off the PATH


def _split_command(command: str) -> list[str]:
    """The words as a shell would quote them. No shell runs, so nothing is expanded."""
    try:
        words = shlex.split(command.replace("\\", "\\\\") if os.name == "nt" else command)
    except ValueError as error:
        raise SettingError(
            f"cannot read the command {command!r}: {str(error).lower()}; quote it as in a shell"
        ) from error
    if not words or "\0" in command:
        raise SettingError("gtp: needs a command, as in gtp:gnugo --mode gtp --chinese-rules")
    path = os.pathsep.join([os.environ.get("PATH", os.defpath), _GAMES_FOLDER])
    if not (program := shutil.which(os.path.expanduser(words[0]), path=path)):
        raise EngineError(f"cannot start the engine {words[0]!r}: no such program; check the path")
    return [program, *words[1:]]


class GtpProcess:
    """A running GTP program. It ends when it is closed or dropped, or at its first fault."""

    def __init__(self, command: str, timeout: float) -> None:
        self._command = command
        self._timeout = timeout
        pipe = subprocess.PIPE
        try:
            self._process = process = subprocess.Popen(
                _split_command(command),
                stdin=pipe,
                stdout=pipe,
                stderr=pipe,
                start_new_session=True,
            )
        except OSError as error:
            raise EngineError(
                f"cannot start the engine {command!r}: {error.strerror}; check that the command "
                "runs in a terminal"
            ) from error
        self._lines: queue.Queue[str | None] = queue.Queue()
        self._last_error: collections.deque[str] = collections.deque([""], 1)
        self.close = weakref.finalize(self, _stop, process)
        self._error_reader = threading.Thread(
            target=_keep_last_line, args=(process.stderr, self._last_error)
        )
        for thread in (
            threading.Thread(target=_queue_lines, args=(process.stdout, self._lines)),
            self._error_reader,
        ):
            thread.daemon = True
            thread.start()

    def ask(self, command: str) -> str:
        """The text of a successful reply."""
        assert self._process.stdin
        with contextlib.suppress(OSError):  # if it has died, reading will tell
            self._process.stdin.write(f"{command}\n".encode())
            self._process.stdin.flush()
        deadline = time.monotonic() + self._timeout
        while not (first := self._next_line(command, deadline)).startswith(("=", "?")):
            pass  # a banner, or a blank line
        while self._next_line(command, deadline):
            pass
        if first[0] == "?":
            raise self.fault(f"refused {command!r}: {first[1:200].strip()}")
        return first[1:].strip()

    def fault(self, what: str) -> EngineError:
        self.close()
        return EngineError(f"the engine {self._command!r} {what}")

    def _next_line(self, command: str, deadline: float) -> str:
        try:
            if (seconds := deadline - time.monotonic()) <= 0:
                raise queue.Empty
            line = self._lines.get(timeout=seconds)
        except queue.Empty:
            raise self.fault(
                f"timed out: no reply to {command!r} in {self._timeout:g} s; "
                f"check that it is in GTP mode, or give evaluate a longer {argument('timeout')}"
            ) from None
        if line is None:
            self.close()
            self._error_reader.join(1)
            said = f", saying {self._last_error[0]!r}" if self._last_error[0] else ""
            raise self.fault(f"died with status {self._process.returncode} at {command!r}{said}")
        return line


def _read(stream: IO[bytes]) -> str | None:
    line = stream.readline(_LONGEST_LINE)
    return line.decode(errors="replace").strip() if line else None


def _queue_lines(stream: IO[bytes], lines: queue.Queue[str | None]) -> None:
    with stream:
        while (line := _read(stream)) is not None:
            if lines.qsize() < _BACKLOG:
                lines.put(line)
    lines.put(None)


def _keep_last_line(stream: IO[bytes], last_line: collections.deque[str]) -> None:
    with stream:
        while (line := _read(stream)) is not None:
            last_line.extend([line[:200]] if line else [])


def _stop(process: subprocess.Popen[bytes]) -> None:
    assert process.stdin
    with contextlib.suppress(OSError), process.stdin:
        process.stdin.write(b"quit\n")
    try:
        process.wait(0.5)
    except subprocess.TimeoutExpired:
        if os.name == "posix":
            os.killpg(process.pid, signal.SIGKILL)  # with whatever a wrapping script started
        process.kill()
        process.wait()


RESIGN = -1  # as an action it is illegal, and so loses
DEFAULT_TIMEOUT = 60.0


def resignation(player: int) -> tuple[float, str]:
    """The first player's result when `player` resigns, and how SGF puts it."""
    return (1.0, "B+R") if player else (-1.0, "W+R")


class Engine:
    """A GTP program with a Planner's methods. It starts when needed, and again after a fault."""

    def __init__(self, env: Any, command: str, timeout: float = DEFAULT_TIMEOUT) -> None:
        if not isinstance(game := rules_of(env), Go | Hex | Othello):
            raise EnvError("a gtp: agent plays only go, hex and othello; choose another agent")
        if isinstance(game, Hex) and game.swap:
            raise EnvError(
                f"a gtp: agent plays hex without the swap rule; leave out {option('swap')}"
            )
        _split_command(command)
        self._env = env
        self._game = game
        self._command = command
        self._timeout = real_number("timeout", timeout, 0.001, 10**6)
        self._process: GtpProcess | None = None
        # A plan keeps this. A method would keep the engine, and so its process, alive.
        self._name = lambda action: "resign" if action == RESIGN else game.move_name(action)
        self.reset()

    def reset(self, *, seed: int | None = None) -> None:
        self._told: list[str] = []  # the commands that would bring the program to its position

    def plan(self, observation: Any = None, info: Any = None) -> Plan:
        position = position_of(self._env)
        if position.over:
            raise EnvError("the game is over, so there is nothing to plan; reset the environment")
        legal = position.legal_actions()
        game = self._game
        is_forced_pass = legal[0] == game.pass_action and not game.may_pass
        action = game.pass_action if is_forced_pass else self._ask_for_move(position)
        plan = without_search(action, legal, (legal == action).astype(np.float64))
        self._last = plan._named([self._name])
        self._player = position.player
        return self._last

    def _ask_for_move(self, position: Position) -> int:
        wanted = self._commands(position)
        process, self._process = self._process, None  # it is kept only if all goes well
        told = self._told if process else []
        process = process or GtpProcess(self._command, self._timeout)
        for command in wanted[len(told) if wanted[: len(told)] == told else 0 :]:
            process.ask(command)
        colour = "bw"[position.player]
        reply = process.ask(f"genmove {colour}").lower()
        action = (self._game.actions_by_name | {"resign": RESIGN}).get(reply)
        if action is None or action not in (RESIGN, *position.legal_actions().tolist()):
            rules = "forbid suicide and positional superko"
            rules = rules if isinstance(self._game, Go) else f"are those of {self._game.title}"
            raise process.fault(
                f"played an illegal move, {reply[:40]!r}, as move {len(position.moves) + 1}; "
                f"check that its rules {rules}"
            )
        self._process = process
        self._told = [*wanted, f"play {colour} {reply}"]
        return action

    def tree(self, depth: int, min_visits: int) -> dict[str, Any]:
        """As `Planner.tree`. An engine tells only its move."""
        root = read_plan(self._last, self._player)
        for entry in root["actions"]:
            entry["name"] = self._name(entry["action"])
        return root | {"players": 2, "zero_sum": True}

    def _commands(self, position: Position) -> list[str]:
        game = self._game
        start = Position(self._game, position.origin)
        cells = game.cells(start.board).ravel()
        if isinstance(game, Othello):
            if position.origin is not None:
                raise EnvError("a gtp: agent cannot start othello from a board; give the moves")
            cells = np.zeros(0)
        stones = [
            (start.player + (cells[cell] < 0), cell) for cell in np.flatnonzero(cells).tolist()
        ]
        moves = [*stones, *enumerate(position.moves, start.player)]
        plays = [
            f"play {'bw'[turn % 2]} {game.move_name(action)}"
            for turn, action in moves
            if action != game.pass_action or game.may_pass  # programs make forced passes themselves
        ]
        komi = [f"komi {game.komi:g}"] if isinstance(game, Go) else []
        return [f"boardsize {game.size}", "clear_board", *komi, *plays]

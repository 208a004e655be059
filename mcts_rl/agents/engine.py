"""A Go program as a player."""

from typing import Any

import numpy as np

from mcts_rl.agents.gtp_process import GtpProcess, split_command
from mcts_rl.drivers.plan import Plan, read_plan, without_search
from mcts_rl.errors import EnvError, real_number
from mcts_rl.games.go import Go
from mcts_rl.games.position import Position
from mcts_rl.worlds.game_wrappers import is_game, position_of

RESIGN = -1  # as an action it is illegal, and so loses
DEFAULT_TIMEOUT = 60.0


def resignation(player: int) -> tuple[float, str]:
    """The first player's result when `player` resigns, and how SGF puts it."""
    return (1.0, "B+R") if player else (-1.0, "W+R")


class Engine:
    """It plans as a Planner does. The program starts when it is needed, and again after a fault."""

    def __init__(self, env: Any, command: str, timeout: float = DEFAULT_TIMEOUT) -> None:
        if not is_game(env) or not isinstance(game := position_of(env).game, Go):
            raise EnvError("a gtp: agent plays only go; choose another agent")
        split_command(command)
        self._env, self._game, self._command = env, game, command
        self._timeout = real_number("timeout", timeout, 0.001, 10**6)
        self._process: GtpProcess | None = None
        self.reset()

    def reset(self, *, seed: int | None = None) -> None:
        self._told: list[str] = []  # the commands that would bring the program to its position

    def plan(self, observation: Any = None, info: Any = None) -> Plan:
        position = position_of(self._env)
        if position.over:
            raise EnvError("the game is over, so there is nothing to plan; reset the environment")
        process, self._process = self._process, None  # it is kept only if all goes well
        wanted, told = self._commands(position), self._told if process else []
        process = process or GtpProcess(self._command, self._timeout)
        for command in wanted[len(told) if wanted[: len(told)] == told else 0 :]:
            process.ask(command)
        colour, legal = "bw"[position.player], position.legal_actions()
        reply = process.ask(f"genmove {colour}").lower()
        action = (self._game.actions_by_name | {"resign": RESIGN}).get(reply)
        if action is None or action not in (RESIGN, *legal.tolist()):
            raise process.fault(
                f"played an illegal move, {reply[:40]!r}, as move {len(position.moves) + 1}; "
                "check that its rules forbid suicide and positional superko"
            )
        self._process, self._told = process, [*wanted, f"play {colour} {reply}"]
        plan = without_search(action, legal, (legal == action).astype(np.float64))
        self._last, self._player = plan._named(self._name), position.player
        return self._last

    def tree(self, depth: int, min_visits: int) -> dict[str, Any]:
        """As `Planner.tree`. An engine tells only its move."""
        root = read_plan(self._last, self._player)
        for entry in root["actions"]:
            entry["name"] = self._name(entry["action"])
        return root | {"players": 2, "zero_sum": True}

    def _name(self, action: int) -> str:
        return "resign" if action == RESIGN else self._game.move_name(action)

    def _commands(self, position: Position) -> list[str]:
        game, start = self._game, Position(self._game, position.origin)
        cells = game.cells(start.board).ravel()
        stones = [
            (start.player + (cells[cell] < 0), cell) for cell in np.flatnonzero(cells).tolist()
        ]
        moves = [*stones, *enumerate(position.moves, start.player)]
        plays = (f"play {'bw'[turn % 2]} {game.move_name(action)}" for turn, action in moves)
        return [f"boardsize {game.size}", "clear_board", f"komi {game.komi:g}", *plays]

"""Choosing a move for a controller: in time, and knowing when to pass or resign."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import ndimage

from mcts_rl.agents.engine import RESIGN
from mcts_rl.agents.go_scoring import count_area
from mcts_rl.agents.planner import Planner
from mcts_rl.agents.specs import GTP, budget_for, parse
from mcts_rl.drivers.plan import Plan
from mcts_rl.errors import SettingError
from mcts_rl.games.position import Position
from mcts_rl.gtp.goban import Goban

_RESERVE = 0.1  # seconds a move, for the controller's delays
_FEWEST_MOVES = 15  # that the main time is always expected to cover


@dataclass
class Clock:
    """One player's time: `main` seconds, and then `period` seconds for each `stones` moves."""

    main: float
    period: float
    stones: int

    def __post_init__(self) -> None:
        self.set(self.main, 0)

    def set(self, seconds: float, stones: int) -> None:
        """No `stones` means that the `seconds` are main time."""
        self._seconds, self._stones = seconds, stones
        if not stones and seconds <= 0 and self.stones:
            self._seconds, self._stones = self.period + seconds, self.stones

    def allowance(self, empty_points: int) -> float:
        if self._stones:
            seconds = self._seconds / self._stones
        else:
            seconds = self._seconds / max(empty_points / 2, _FEWEST_MOVES)
            seconds += self.period / self.stones if self.stones else 0
        return max(0.9 * seconds - _RESERVE, seconds / 2)

    def spend(self, seconds: float) -> None:
        self.set(self._seconds - seconds, self._stones)
        if self._stones == 1:
            self.set(self.period, self.stones)
        elif self._stones:
            self._stones -= 1


_USUAL_SECONDS = 1.0  # with neither a budget nor a clock
_RESIGN_BELOW = -0.92  # a search's value
_ENOUGH_VISITS = 200  # to trust that value
_SURE = 0.9  # the certainty at which a count decides the game
_COUNTING_SECONDS = 0.002  # for each point of the board; with less time, it does not count


class GoPlayer:
    def __init__(
        self, agent: str, simulations: int | None, seconds: float | None, seed: int | None
    ) -> None:
        if parse(agent).name == GTP:
            raise SettingError(
                "mcts-rl gtp cannot run another engine; give an --agent such as auto"
            )
        self._agent = agent
        self._seed = seed
        self._budget: dict[str, Any] = budget_for(agent, simulations, seconds)
        self._has_no_budget = self._budget == {"simulations": None, "seconds": None}
        if self._has_no_budget and parse(agent).searches:
            self._budget = {"seconds": 10**6}
        self._goban: Goban | None = None

    def prepare(self, goban: Goban) -> None:
        """Compile and load now, before any clock runs."""
        if goban is not self._goban:
            self.planner = Planner(goban.env, self._agent, seed=self._seed, **self._budget)
            self._goban = goban
            count_area(Position(goban.game, goban.game.board_text([0], [], player=1)))

    def choose(
        self,
        goban: Goban,
        clock: Clock | None,
        may_resign: bool,
        cleans: bool,
        search: Callable[[float], Plan] | None = None,
    ) -> int:
        """The mover's action, or RESIGN. With `cleans`, it captures dead stones before it passes.

        `search` makes the plan, given the seconds that are left.
        """
        started = time.perf_counter()
        position = goban.position
        area = goban.game.size**2
        self.prepare(goban)
        unclocked = _USUAL_SECONDS if self._has_no_budget else 10**6
        seconds = clock.allowance(area - goban.stone_count) if clock else unclocked
        counts = position.board["passes"] and not cleans and seconds > _COUNTING_SECONDS * area
        counted = count_area(position) if counts else None
        captures = _captures(position) if cleans else []
        is_decided = counted is not None and counted.certainty >= _SURE
        if counted and is_decided and counted.margin * (1 - 2 * position.player) > 0:
            return goban.game.pass_action
        plan = (search or self.planner._plan_briefly)(started + seconds - time.perf_counter())
        is_sure = plan.visits.sum() >= _ENOUGH_VISITS and goban.stone_count > area / 3
        if plan.value < _RESIGN_BELOW and is_sure and (is_decided or may_resign):
            return goban.game.pass_action if is_decided else RESIGN
        if captures and plan.action == goban.game.pass_action:
            visits = dict(zip(plan.actions.tolist(), plan.visits, strict=True))
            return max(captures, key=visits.__getitem__)
        return plan.action


def _captures(position: Position) -> list[int]:
    """The legal moves that take a liberty from a dead stone of the opponent's."""
    cells = position.game.cells(position.board)
    dead = np.zeros(cells.shape, bool)
    dead.flat[count_area(position).dead] = True
    beside = np.flatnonzero(ndimage.binary_dilation(dead & (cells < 0)))
    return np.intersect1d(beside, position.legal_actions()).tolist()

"""A search that goes on in short slices, and that can be reported between any two."""

import collections
import math
import time
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from mcts_rl.agents.go_scoring import roll_out
from mcts_rl.agents.planner import Planner
from mcts_rl.compile.jit import Array, new_record
from mcts_rl.drivers.plan import Plan
from mcts_rl.errors import SettingError
from mcts_rl.games.go import Go
from mcts_rl.games.go.board import BLACK, WHITE
from mcts_rl.games.position import Position
from mcts_rl.rng import RNG

_SLICE = 0.012  # seconds of search between checks for input
_SCORING_SECONDS = 0.003  # of rollouts after each slice
_POOLED = 30  # a move's score starts as the mean of all moves, with the weight of so many rollouts


class Forecast(NamedTuple):
    """How rollouts end, for the mover. Each array holds their lead, then each point's ownership."""

    mean: Array
    deviation: Array


class Candidate(NamedTuple):
    line: list[tuple[int, int]]  # actions with their visits, starting with its own
    winrate: float
    prior: float

    @property
    def lower_bound(self) -> float:
        """Of a 95% interval, if simulations were independent games."""
        visits = self.line[0][1]
        return max(
            0.0, self.winrate - 1.96 * math.sqrt(self.winrate * (1 - self.winrate) / (visits + 1))
        )


class Analysis:
    """Searches `position`, the planner's present state. With `scores`, it also runs rollouts."""

    def __init__(
        self, planner: Planner, position: Position, scores: bool, allowed: Sequence[int] | None
    ) -> None:
        if allowed is not None and not (planner._driver and planner._driver.restricts):
            raise SettingError("this agent cannot allow or avoid moves; start with --agent auto")
        planner._restrict(allowed)
        self._planner = planner
        self._position = position
        self._scores = scores
        self._rng = new_record(RNG)
        self._chooser = np.random.default_rng(0)
        size = 1 + math.prod(position.game.shape)
        # By action: the count of rollouts, and the sums of their results and of the squares.
        self._sums = collections.defaultdict[int, Array](lambda: np.zeros((3, size)))
        self.plan: Plan

    def run(
        self,
        seconds: float,
        simulations: float,
        stops: Callable[[float], bool],
        interval: float = math.inf,
        report: Callable[[], None] = lambda: None,
    ) -> Plan:
        """Search within both limits, or until `stops`, which is told how long it may wait."""
        started = time.perf_counter()
        end = started + seconds
        due = started + interval
        is_over = False
        while not is_over:
            self.plan = self._planner._plan_briefly(
                min(_SLICE, min(end, due) - time.perf_counter())
            )
            simulations -= self.plan.simulations
            if self._scores:
                self._roll_out()
            is_known = self.plan.proven is not None or not self.plan.simulations
            if (now := time.perf_counter()) >= due:
                report()
                due = max(due + interval, now + interval / 2)
            is_over = now >= end or simulations <= 0 or (is_known and end < math.inf)
            is_over = is_over or stops(max(min(due - now, 1.0), 0) if is_known else 0)
        return self.plan

    def _roll_out(self) -> None:
        """Draw moves from the plan's policy, and add up the result of a rollout after each."""
        game = self._position.game
        plan = self.plan
        end = time.perf_counter() + _SCORING_SECONDS
        assert isinstance(game, Go)
        after = Position(game)
        sign = 1 - 2 * self._position.player
        drawn = self._chooser.choice(plan.actions, 64, p=plan.policy / plan.policy.sum())
        for action in drawn.tolist():
            after.memory[:] = self._position.memory
            Go.play(after.board, action)
            after.board["over"] = after.board["passes"] = 0
            owners, lead = roll_out(after, self._rng)
            owned = (owners[game.points] == BLACK) * 1.0 - (owners[game.points] == WHITE)
            result = sign * np.append(lead - after.board["komi"], owned)
            self._sums[action] += result ** np.arange(3)[:, None]
            if time.perf_counter() > end:
                return

    def forecasts(self, actions: Sequence[int]) -> list[Forecast]:
        """One for each action, and then one for the position as a whole."""
        whole = np.sum(list(self._sums.values()), axis=0)
        whole *= _POOLED / whole[0]
        pooled = [whole + self._sums.get(action, 0) for action in (*actions, -1)]
        moments = [sums[1:] / sums[0] for sums in pooled]
        return [Forecast(mean, np.sqrt(abs(square - mean**2))) for mean, square in moments]

    def candidates(self, fewest: int, most: int) -> list[Candidate]:
        """The best first. Moves without visits come only to make up the `fewest`."""
        plan = self.plan
        driver = self._planner._driver
        found = []
        order = np.lexsort((-plan.priors, -plan.visits, plan.actions != plan.action))
        for index in order[: min(most, max(fewest, 1, np.count_nonzero(plan.visits)))].tolist():
            action, visits = int(plan.actions[index]), int(plan.visits[index])
            value = next(x for x in (plan.values[index], plan.value, 0.0) if math.isfinite(x))
            line = [(action, visits), *(driver.line_from(action) if driver and visits else ())]
            found.append(Candidate(line, (value + 1) / 2, float(plan.priors[index])))
        return found

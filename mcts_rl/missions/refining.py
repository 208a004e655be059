"""Moving a flight's dates off their slots, to the nearest least cost.

The cost has corners just where good flights lie, at flybys that need no burn. So each burn becomes
a variable that must cover its smooth parts, and sequential quadratic programming does the rest.
"""

import contextlib
import warnings
from typing import Any

import numpy as np
from scipy.optimize import minimize

from mcts_rl.compile.jit import Array, Record, kernel, prepare
from mcts_rl.missions import accounts
from mcts_rl.missions.accounts import itemise, new_account
from mcts_rl.missions.arcs import Arcs, new_arcs
from mcts_rl.missions.grid import Grid
from mcts_rl.missions.mission import SHORTEST_HOP
from mcts_rl.missions.orbits.planets import EARTH, PERIODS
from mcts_rl.missions.rules import CHOSEN

_UNIT = 1000.0  # m/s
_NUDGE = 1e-5  # days, for finite differences
_SLACK = 1e-7  # days by which rounding may pass a bound
_IMPOSSIBLE = 1e3  # units, for each part of a flight that has no arc
_SCALES = 0.05 * np.minimum(PERIODS, 10 * PERIODS[EARTH])  # days to a unit, at each planet
_PROGRESS = 1e-3  # the share of its cost that a flight must lose to renew the patience
_COVERED = np.array([accounts.SIGNED, accounts.SIGNED, accounts.EXCESS, accounts.LEAVING_BURN])
_SIGNS = np.array([1.0, -1.0, 1.0, 1.0])
_OPTIONS = {"maxiter": 60, "ftol": 1e-6}


class _Stalled(Exception):
    pass


def refine(grid: Grid, solves: Array, flight: Record, patience: int) -> Record:
    """A copy of `flight` at the best dates nearby. Each Lambert solve is added to `solves`.

    It gives up after trying `patience` sets of dates in a row without progress.
    """
    problem = _Problem(grid, new_arcs(2**12)._replace(solves=solves), flight, patience)
    start = problem.start()
    with warnings.catch_warnings(), contextlib.suppress(_Stalled):
        warnings.simplefilter("ignore", RuntimeWarning)
        minimize(
            problem.total,
            start,
            jac=problem.total_slopes,
            method="SLSQP",
            constraints={"type": "ineq", "fun": problem.margins, "jac": problem.margin_slopes},
            options=_OPTIONS,
        )
    return problem.best


def compile_refinement(grid: Grid, flight: Record) -> None:
    dates, found = np.zeros((1, 2), np.int64), np.zeros((1, 1, 1))
    prepare(_itemise_around, grid, new_arcs(0), flight, dates, np.zeros(1), found)


def _timetable(grid: Grid, flight: Record) -> tuple[Array, list[tuple[Any, ...]]]:
    """Number the free dates from 1; date 0 is epoch 0.

    Return each encounter's two, and the limits: an earlier date, a later one, and the fewest and
    most days between them.
    """
    dates, limits, leg_start = [(0, 1)], [(0, 1, *grid.stops[0]["stay"])], 1
    for number in flight["stops"][1 : flight["last"] + 1]:
        left = dates[-1][1]
        arrival = departure = left + 1
        if number == CHOSEN or left != leg_start:
            limits.append((left, arrival, SHORTEST_HOP, np.inf))
        if number != CHOSEN:
            limits.append((leg_start, arrival, *grid.stops[number]["days"]))
            if grid.stops[number]["stay"][1] > 0:
                departure += 1
                limits.append((arrival, departure, *grid.stops[number]["stay"]))
            leg_start = departure
        dates.append((arrival, departure))
    return np.array(dates), limits


class _Problem:
    """A point is D scaled changes of date, then a cover for the burn that starts each of L arcs."""

    def __init__(self, grid: Grid, arcs: Arcs, flight: Record, patience: int) -> None:
        self._grid, self._arcs, self._flight, self.best = grid, arcs, flight.copy(), flight.copy()
        self._dates, limits = _timetable(grid, flight)
        self._window = grid.stops[0]["stay"].tolist()
        self._size, self._legs = self._dates.max(), flight["last"]
        self._origin, self._scales = np.zeros(self._size + 1), np.zeros(self._size + 1)
        for index, pair in enumerate(self._dates):
            self._origin[pair] = flight["arrivals"][index], flight["departures"][index]
            self._scales[pair] = _SCALES[flight["bodies"][index]]
        self._scales[0] = 0

        # Each row of `_spans` @ epochs must reach its entry of `_least`.
        spans, least, unit = [], [], np.eye(self._size + 1)
        for earlier, later, fewest, most in limits:
            spans += [unit[later] - unit[earlier], unit[earlier] - unit[later]]
            least += [fewest - _SLACK / 2, -most - _SLACK / 2]
        finite = np.isfinite(least)
        self._spans, self._least = np.array(spans)[finite], np.array(least)[finite]
        self._accounts = np.stack([new_account(flight)] * (self._size + 1))
        self._known: tuple[bytes, bool] = b"", False
        self._idle, self._mark, self._patience = 0, flight["spent"], patience

    def start(self) -> Array:
        point = np.zeros(self._size + self._legs)
        point[self._size :] = self._values(point)[:-1, accounts.LEAVING_BURN]
        return point

    def total(self, point: Array) -> float:
        return point[self._size :].sum() + self._values(point)[:, accounts.STOPPING_BURN].sum()

    def total_slopes(self, point: Array) -> Array:
        stopping = self._slopes(point)[:, :, accounts.STOPPING_BURN].sum(axis=1)
        return np.concatenate([stopping, np.ones(self._legs)])

    def margins(self, point: Array) -> Array:
        covered = point[self._size :] - _covered(self._values(point))
        return np.concatenate([covered.ravel(), self._time_left(point)])

    def margin_slopes(self, point: Array) -> Array:
        covered = _covered(self._slopes(point)).reshape(self._size, -1).T
        covers = np.tile(np.eye(self._legs), (len(covered) // self._legs, 1))
        times = (self._spans * self._scales)[:, 1:]
        return np.block([[-covered, covers], [times, np.zeros((len(times), self._legs))]])

    def _epochs(self, point: Array) -> Array:
        epochs = self._origin.copy()
        epochs[1:] += self._scales[1:] * point[: self._size]
        epochs[1] = min(max(epochs[1], self._window[0]), self._window[1])
        return epochs

    def _time_left(self, point: Array) -> Array:
        return self._spans @ self._epochs(point) - self._least

    def _values(self, point: Array, nudged: bool = False) -> Array:
        """The account at `point`. With `nudged`, those beside it are filled in too."""
        if self._known not in ((point.tobytes(), nudged), (point.tobytes(), True)):
            self._idle += not nudged
            if self._idle > self._patience or not np.isfinite(point).all():
                raise _Stalled
            self._known, found = (point.tobytes(), nudged), self._accounts[: None if nudged else 1]
            flight, epochs = self._flight, self._epochs(point)
            _itemise_around(self._grid, self._arcs, flight, self._dates, epochs, found)
            if flight["spent"] < self.best["spent"] and self._time_left(point).min() > -_SLACK / 2:
                self.best = flight.copy()
                if flight["spent"] < self._mark * (1 - _PROGRESS):
                    self._idle, self._mark = 0, flight["spent"]
        return self._accounts[0] / _UNIT

    def _slopes(self, point: Array) -> Array:
        """[D, encounters, columns]."""
        values = self._values(point, nudged=True)
        return (self._accounts[1:] / _UNIT - values) * (self._scales[1:, None, None] / _NUDGE)


def _covered(account: Array) -> Array:
    """[..., 4, L]: what each cover must reach. The burn alone would do, but for its corners."""
    return (account[..., :-1, _COVERED] * _SIGNS).swapaxes(-1, -2)


@kernel
def _itemise_around(
    grid: Grid, arcs: Arcs, flight: Record, dates: Array, epochs: Array, found: Array
) -> None:
    """Write the account at `epochs` to row 0 of `found`, and to row d that with date d nudged."""
    for row in range(len(found) - 1, -1, -1):
        for index in range(len(dates)):
            arrival, departure = dates[index, 0], dates[index, 1]
            flight.arrivals[index] = epochs[arrival] + _NUDGE * (0 < row == arrival)
            flight.departures[index] = epochs[departure] + _NUDGE * (0 < row == departure)
        flight.spent = itemise(grid, arcs, flight, found[row])
        if flight.spent == np.inf:
            found[row].fill(_IMPOSSIBLE * _UNIT)

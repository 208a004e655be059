"""Moving a flight's dates off their slots, and its manoeuvres, to the nearest least cost.

This is Newton's method with damping, on a sum whose corners are rounded less and less. A step that
falls short of its model is corrected for the terms' curvature, so that it follows narrow valleys.
"""

import math

from mcts_rl.compile.jit import (
    Array,
    Record,
    copy_bytes,
    inlined,
    kernel,
    local,
    prepare,
    separate,
)
from mcts_rl.missions.accounts import UNPOWERED, itemise
from mcts_rl.missions.flight import FLIGHT, bytes_for, cost_of, kind_at, new_flight
from mcts_rl.missions.grid import Grid
from mcts_rl.missions.mission import FLYBY
from mcts_rl.missions.norms import Model, improve_step, rounded_slope, size_of
from mcts_rl.missions.orbits.vectors import store, vector
from mcts_rl.missions.problem import (
    STRICTNESS,
    UNIT,
    Problem,
    linearise,
    new_problem,
    pose,
    try_step,
)
from mcts_rl.missions.rules import missed_visits_cost
from mcts_rl.missions.timetable import keep_dates, list_spans

# The first and last smoothing in m/s, and the most steps.
ROUGHLY, EXACTLY = (50.0, 0.5, 60), (0.5, 5e-4, 400)
PAST_LIMIT = 1e9  # the least penalty of a flight that passes a limit
_TOLERANCE = 0.02  # m/s by which a limit may be passed, since some can only be met exactly
_ATTEMPTS = 10
_CORRECTIONS = 3
_new_flight = local(FLIGHT)


class Refiner:
    """Refines flights on one grid. Each Lambert solve is added to `solves`."""

    def __init__(self, grid: Grid, encounters: int, solves: Array) -> None:
        self._room = grid, *new_problem(encounters, solves)
        prepare(_refine, *self._room, new_flight(grid), *ROUGHLY, 0.0)

    def refine(
        self, flight: Record, effort: tuple[float, float, int] = ROUGHLY, cutoff: float = math.inf
    ) -> Record:
        """A copy of `flight` that is no worse. It gives up if it will not get below `cutoff`."""
        _refine(*self._room, better := flight.copy(), *effort, float(cutoff))
        return better


@kernel
def _refine(
    grid: Grid,
    problem: Problem,
    room: Model,
    flight: Record,
    smoothing: float,
    finest: float,
    steps: int,
    cutoff: float,
) -> None:
    moved = _new_flight()
    size = bytes_for(flight.last + 1)
    is_possible = _evaluate(grid, problem, flight)
    copy_bytes(moved, flight, size)
    model = pose(grid, moved, problem, room)
    cutoff = (cutoff - missed_visits_cost(grid, flight)) / UNIT
    _descend(grid, moved, problem, model, smoothing / UNIT, finest / UNIT, steps, cutoff)
    if _evaluate(grid, problem, moved) and not (is_possible and cost_of(flight) <= cost_of(moved)):
        copy_bytes(flight, moved, size)


@separate
def _evaluate(grid: Grid, problem: Problem, flight: Record) -> bool:
    """Bring the dates within their limits, and write the flight's true cost."""
    is_timely = keep_dates(grid, flight, problem.spans[: list_spans(grid, flight, problem.spans)])
    spent, passed = itemise(grid, flight, problem.accounts)
    problem.solves[0] += flight.last
    flight.spent = spent if is_timely and spent < math.inf else math.inf
    flight.penalty = missed_visits_cost(grid, flight) + (PAST_LIMIT + STRICTNESS * passed) * (
        passed > _TOLERANCE
    )
    for index in range(1, flight.last + 1):
        here, there = flight.encounters[index - 1], flight.encounters[index]
        if there.is_steered and kind_at(grid, here) == FLYBY and flight.spent < math.inf:
            flight.penalty += (UNPOWERED - 1) * problem.accounts[index].leaving
    return flight.spent < math.inf


@inlined
def _total(model: Model, smoothing: float) -> float:
    total = 0.0
    for term in model.terms:
        total += size_of(term, vector(term.tried), smoothing)
    return total


@separate
def _descend(
    grid: Grid,
    flight: Record,
    problem: Problem,
    model: Model,
    smoothing: float,
    finest: float,
    steps: int,
    cutoff: float,
) -> None:
    model.step[:] = 0.0
    if not try_step(grid, flight, problem, model):
        return
    for term in model.terms:
        store(term.dual, rounded_slope(vector(term.tried), smoothing))
    damping = 0.03
    for _ in range(steps):
        if not linearise(grid, flight, problem, model):
            return
        gain, damping = _take_step(grid, flight, problem, model, smoothing, damping)
        excess = _total(model, 0.0) - cutoff
        if gain < 0.01 * smoothing:
            if smoothing < 2 * finest or excess > 2 * smoothing:
                return
            smoothing /= 10
        elif excess > 2 * smoothing + 100 * gain:
            return


@separate
def _take_step(
    grid: Grid, flight: Record, problem: Problem, model: Model, smoothing: float, damping: float
) -> tuple[float, float]:
    """Return what it gained, and the next damping."""
    before = _total(model, smoothing)
    for term in model.terms:
        store(term.value, vector(term.tried))
    for _ in range(_ATTEMPTS):
        model.step[:] = 0.0
        for term in model.terms:
            store(term.linear, vector(term.value))
        promised = improve_step(model, smoothing, damping)
        gain = -math.inf
        for corrections in range(_CORRECTIONS + 1 if promised > 0 else 0):
            if not try_step(grid, flight, problem, model):
                break
            last = gain
            gain = before - _total(model, smoothing)
            is_last = corrections == _CORRECTIONS or gain < last + 0.1 * promised
            if gain > (0.0 if is_last else 0.4 * promised):
                for row in range(len(model.step)):
                    problem.point[row] += model.step[row]
                return gain, damping * (
                    0.25 if gain > 0.6 * promised else 1.0 if gain > 0.3 * promised else 2.0
                )
            for term in model.terms:
                store(term.linear, vector(term.tried))
            if is_last or not improve_step(model, smoothing, damping) >= 0:
                break
        if promised < 1e-3 * smoothing:
            break
        damping = 4 * damping + 1e-5
    model.step[:] = 0.0
    try_step(grid, flight, problem, model)
    return 0.0, min(damping, 1.0)

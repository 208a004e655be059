"""A flight as numbers from -1 to 1, for a learner. docs/missions.md lists them."""

import math

from mcts_rl.compile.jit import Array, Record, as_int64, inlined, kernel
from mcts_rl.games.orbits.planets import hohmann_days, longitude, state
from mcts_rl.games.orbits.vectors import cross, dot, length, scaled, vector
from mcts_rl.games.trajectory.grid import PLANETS, Grid, epoch_at
from mcts_rl.games.trajectory.mission import FLYBY
from mcts_rl.games.trajectory.rules import (
    ARRIVAL,
    COMPLETE,
    DEPARTURE,
    destination,
    kind_at,
    leg_start,
    open_slots,
)

_PHASE, _PROGRESS, _FUEL, _VELOCITY, _SLOTS, _HERE = 0, 3, 7, 9, 12, 15
_THERE, _ANGLES = _HERE + PLANETS, _HERE + 2 * PLANETS
OBSERVATION_SIZE = _ANGLES + 2 * PLANETS
_BRISK = 10_000.0  # m/s


@inlined
def _squashed(ratio: float) -> float:
    return ratio / (1 + abs(ratio))


@kernel
def observe(grid: Grid, flight: Record, out: Array) -> None:
    """Write to `out`, which arrives full of zeros."""
    here, now = as_int64(flight.bodies[flight.last]), flight.departures[flight.last]
    opening, span = grid.stops[0].stay[0], 0.0
    for stop in grid.stops:
        span += stop.days[1] + stop.stay[1]
    now = max(now, opening)
    out[_HERE + here] = 1
    out[_PROGRESS] = (flight.stop - 1) / (len(grid.stops) - 1)
    out[_PROGRESS + 1] = min((now - opening) / (span - opening), 1.0)
    out[_FUEL], out[_FUEL + 1] = _squashed(flight.spent / _BRISK), 1 - flight.spent / grid.budget
    for body in range(PLANETS):
        angle = 2 * math.pi * (longitude(body, now) - (body != here) * longitude(here, now))
        out[_ANGLES + 2 * body], out[_ANGLES + 2 * body + 1] = math.cos(angle), math.sin(angle)
    if flight.phase >= COMPLETE:
        return

    stop, there = grid.stops[flight.stop], destination(grid, flight)
    out[_PHASE + flight.phase] = out[_THERE + there] = 1
    out[_PROGRESS + 2] = (now - leg_start(flight)) / stop.days[1] if flight.flybys else 0.0
    out[_PROGRESS + 3] = (stop.max_flybys - flight.flybys) / max(stop.max_flybys, 1)
    if kind_at(grid, flight, flight.last) == FLYBY:
        position, velocity = state(here, now)
        outward, normal = scaled(1 / length(position), position), cross(position, velocity)
        normal = scaled(1 / length(normal), normal)
        for index, axis in enumerate((outward, cross(normal, outward), normal)):
            out[_VELOCITY + index] = _squashed(dot(vector(flight.arriving), axis) / _BRISK)
    if flight.phase in (DEPARTURE, ARRIVAL):
        slots, usual = open_slots(grid, flight), hohmann_days(here, there)
        out[_SLOTS] = _squashed((epoch_at(slots, 0) - now) / usual)
        out[_SLOTS + 1] = _squashed((epoch_at(slots, slots.size - 1) - now) / usual)
        out[_SLOTS + 2] = _squashed(slots.days / usual)

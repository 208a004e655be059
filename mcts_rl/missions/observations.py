"""What the trajectory environment shows of a flight. docs/missions.md lists the entries."""

import math

from mcts_rl.compile.jit import Array, Record, inlined, kernel
from mcts_rl.missions.flight import PLANET, TARGET, is_over, kind_at, latest
from mcts_rl.missions.grid import Grid, epoch_at
from mcts_rl.missions.mission import ANY, FLYBY
from mcts_rl.missions.orbits.bodies import hohmann_days, longitude, state
from mcts_rl.missions.orbits.kepler import local_axes
from mcts_rl.missions.orbits.planets import PLANETS
from mcts_rl.missions.orbits.vectors import components, vector
from mcts_rl.missions.windows import destination, leg_start, open_slots

# Where each group of entries starts.
_PHASE, _PROGRESS, _FUEL, _VELOCITY, _SLOTS, _HERE = 0, 3, 7, 9, 12, 15
_THERE, _ANGLES = _HERE + PLANETS, _HERE + 2 * PLANETS
OBSERVATION_SIZE = _ANGLES + 2 * PLANETS
_SPEED_UNIT = 10_000.0  # m/s


@inlined
def _squashed(ratio: float) -> float:
    return ratio / (1 + abs(ratio))


@kernel
def observe(grid: Grid, flight: Record, out: Array) -> None:
    """Write to `out`, which arrives full of zeros."""
    here = latest(flight).body
    now = latest(flight).departure
    opening = grid.stops[0].stay[0]
    span = 0.0
    body = grid.bodies[here]
    for stop in grid.stops:
        span += (stop.days[1] + stop.stay[1]) * stop.visits[1]
    now = max(now, opening)
    span = min(span, grid.stops[0].stay[1] + grid.settings.max_days)
    if here < PLANETS:
        out[_HERE + here] = 1
    out[_PROGRESS] = (flight.stop - 1) / (len(grid.stops) - 1)
    out[_PROGRESS + 1] = min((now - opening) / (span - opening), 1.0)
    out[_FUEL] = _squashed(flight.spent / _SPEED_UNIT)
    out[_FUEL + 1] = 1 - flight.spent / grid.settings.budget
    for planet in range(PLANETS):
        lead = longitude(grid.bodies[planet], now) - (planet != here) * longitude(body, now)
        out[_ANGLES + 2 * planet] = math.cos(2 * math.pi * lead)
        out[_ANGLES + 2 * planet + 1] = math.sin(2 * math.pi * lead)
    if is_over(flight):
        return

    stop = grid.stops[flight.stop]
    there = destination(grid, flight)
    out[_PHASE + (PLANET if flight.phase == TARGET else flight.phase)] = 1
    if 0 <= there < PLANETS:
        out[_THERE + there] = 1
    out[_PROGRESS + 2] = (now - leg_start(flight)) / stop.days[1] if flight.flybys else 0.0
    out[_PROGRESS + 3] = (stop.max_flybys - flight.flybys) / max(stop.max_flybys, 1)
    if kind_at(grid, latest(flight)) == FLYBY:
        normal, outward, onward = components(vector(flight.arriving), local_axes(state(body, now)))
        for index, speed in enumerate((outward, onward, normal)):
            out[_VELOCITY + index] = _squashed(speed / _SPEED_UNIT)
    if flight.phase != PLANET:
        slots = open_slots(grid, flight)
        usual = hohmann_days(body, grid.bodies[here if there == ANY else there])
        out[_SLOTS] = _squashed((epoch_at(slots, 0) - now) / usual)
        out[_SLOTS + 1] = _squashed((epoch_at(slots, slots.size - 1) - now) / usual)
        out[_SLOTS + 2] = _squashed(slots.days / usual)

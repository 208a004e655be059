"""The dates that are open to a flight at its next choice."""

import math

from mcts_rl.compile.jit import Record, inlined, separate
from mcts_rl.missions.flight import DEPARTURE, latest
from mcts_rl.missions.grid import ONWARD, Grid, Slots, slots_within
from mcts_rl.missions.mission import LONGEST_HOP, SHORTEST_HOP
from mcts_rl.missions.orbits.bodies import hohmann_days


@inlined
def destination(grid: Grid, flight: Record) -> int:
    return grid.stops[flight.stop].body if flight.heading == ONWARD else flight.heading


@inlined
def leg_start(flight: Record) -> float:
    return flight.encounters[flight.last - flight.flybys].departure


@inlined
def deadline(grid: Grid, flight: Record) -> float:
    """The latest arrival at the next stop that leaves time for the rest."""
    stop = grid.stops[flight.stop]
    owed = max(stop.visits[0] - flight.visits - 1, 0) * (stop.days[0] + stop.stay[0])
    return flight.encounters[0].departure + grid.settings.max_days - stop.days_after - owed


@inlined
def _leg_end(grid: Grid, flight: Record) -> float:
    return min(leg_start(flight) + grid.stops[flight.stop].days[1], deadline(grid, flight))


@separate
def flyby_window(grid: Grid, flight: Record, planet: int) -> tuple[float, float]:
    here = latest(flight)
    body = grid.bodies[planet]
    longest = LONGEST_HOP * hohmann_days(grid.bodies[here.body], body)
    # A quicker arc back to the same planet would be that planet's own orbit.
    shortest = body.period if planet == here.body else SHORTEST_HOP
    now = here.departure
    return now + shortest, min(now + longest, _leg_end(grid, flight) - SHORTEST_HOP)


@separate
def window(grid: Grid, flight: Record) -> tuple[float, float]:
    """The first and last moment of a departure or an arrival."""
    here = latest(flight)
    stop = grid.stops[flight.stop]
    if flight.phase == DEPARTURE:
        stay = grid.stops[here.stop].stay
        last = deadline(grid, flight) - stop.days[0] if flight.last else math.inf
        return here.arrival + stay[0], max(
            min(here.arrival + stay[1], last), here.arrival + stay[0]
        )
    if flight.heading != ONWARD:
        return flyby_window(grid, flight, flight.heading)
    earliest = leg_start(flight) + stop.days[0]
    if flight.flybys > 0:
        earliest = max(earliest, here.departure + SHORTEST_HOP)
    return earliest, _leg_end(grid, flight)


@separate
def open_slots(grid: Grid, flight: Record) -> Slots:
    if flight.phase == DEPARTURE:
        stop = grid.stops[latest(flight).stop]
        origin, days = stop.departures[0], stop.departures[1]
    else:
        stop = grid.stops[flight.stop]
        origin, days = stop.arrivals[flight.heading, 0], stop.arrivals[flight.heading, 1]
    earliest, last = window(grid, flight)
    return slots_within(origin, days, earliest, last)

"""A flight, one choice at a time: when to leave, where to go, and when to arrive.

An action is a slot, counted from the earliest that is open; with several branches, it is
slot * branches + branch. At a choice of planet it is the planet to fly by, or ONWARD.
"""

from typing import Any

import numpy as np

from mcts_rl.compile.jit import Array, Record, inlined, kernel, new_record, outlined
from mcts_rl.missions.arcs import Arcs, arc_key, arc_to
from mcts_rl.missions.grid import ONWARD, PLANETS, Grid, Slots, epoch_at, slots_within
from mcts_rl.missions.mission import FLYBY, LAUNCH, LONGEST_HOP, MAX_ENCOUNTERS, ORBIT, SHORTEST_HOP
from mcts_rl.missions.orbits.burns import burn, capture, flyby_parts
from mcts_rl.missions.orbits.lambert import revolutions_of
from mcts_rl.missions.orbits.planets import PERIODS, hohmann_days
from mcts_rl.missions.orbits.vectors import Vector, length, store, vector
from mcts_rl.search.hash_table import mixed, with_epoch

PHASES = ("departure", "planet", "arrival", "complete", "failed")
DEPARTURE, PLANET, ARRIVAL, COMPLETE, FAILED = range(5)
CHOSEN = -1  # in place of a stop's number, at a flyby that the planner chose
_SLOWEST_FLYBY = 100.0  # m/s

FLIGHT = np.dtype(
    [
        ("phase", np.int64),
        ("stop", np.int64),  # the next one
        ("heading", np.int64),  # the planet of the next flyby, or ONWARD
        ("flybys", np.int64),  # since the last stop
        ("last", np.int64),  # the latest encounter
        ("spent", np.float64),  # m/s
        ("arriving", np.float64, 3),  # the excess velocity there
        # One entry for each encounter:
        ("arrivals", np.float64, MAX_ENCOUNTERS),
        ("departures", np.float64, MAX_ENCOUNTERS),
        ("bodies", np.int8, MAX_ENCOUNTERS),
        ("stops", np.int8, MAX_ENCOUNTERS),
        ("branches", np.int8, MAX_ENCOUNTERS),  # of the arc that led there
    ],
    align=True,
)


def new_flight(grid: Grid) -> Record:
    flight = new_record(FLIGHT, stop=1, heading=ONWARD)
    flight["bodies"][0] = grid.stops[0]["body"]
    return flight


@inlined
def kind_at(grid: Grid, flight: Record, index: int) -> int:
    return FLYBY if flight.stops[index] == CHOSEN else grid.stops[flight.stops[index]].kind


@inlined
def destination(grid: Grid, flight: Record) -> int:
    return grid.stops[flight.stop].body if flight.heading == ONWARD else flight.heading


@inlined
def leg_start(flight: Record) -> float:
    return flight.departures[flight.last - flight.flybys]


@inlined
def _flyby_window(grid: Grid, flight: Record, body: int) -> tuple[float, float]:
    now, end = flight.departures[flight.last], leg_start(flight) + grid.stops[flight.stop].days[1]
    longest = LONGEST_HOP * hohmann_days(flight.bodies[flight.last], body)
    # A quicker arc back to the same planet would be that planet's own orbit.
    shortest = PERIODS[body] if body == flight.bodies[flight.last] else SHORTEST_HOP
    return now + shortest, min(now + longest, end - SHORTEST_HOP)


@outlined
def open_slots(grid: Grid, flight: Record) -> Slots:
    """The slots of a departure or an arrival."""
    if flight.phase == DEPARTURE:
        stop, now = grid.stops[flight.stop - 1], flight.arrivals[flight.last]
        origin, days = stop.departures[0], stop.departures[1]
        return slots_within(origin, days, now + stop.stay[0], now + stop.stay[1])
    stop = grid.stops[flight.stop]
    earliest, latest = leg_start(flight) + stop.days[0], leg_start(flight) + stop.days[1]
    if flight.heading != ONWARD:
        earliest, latest = _flyby_window(grid, flight, flight.heading)
    elif flight.flybys > 0:
        earliest = max(earliest, flight.departures[flight.last] + SHORTEST_HOP)
    origin, days = stop.arrivals[flight.heading, 0], stop.arrivals[flight.heading, 1]
    return slots_within(origin, days, earliest, latest)


@kernel
def legal(grid: Grid, flight: Record, actions: Array) -> int:
    """Write the legal actions in rising order, and return how many. There is always one."""
    count = 0
    if flight.phase == PLANET:
        for body in range(PLANETS):
            earliest, latest = _flyby_window(grid, flight, body)
            if grid.stops[flight.stop].via >> body & 1 and earliest <= latest:
                actions[count], count = body, count + 1
        actions[count] = ONWARD
        return count + 1
    slots, branches = open_slots(grid, flight), grid.branches if flight.phase == ARRIVAL else 1
    # No orbit that reaches a planet has a period under a quarter of the planet's.
    start, end = flight.bodies[flight.last], destination(grid, flight)
    shortest_year = max(PERIODS[start], PERIODS[end]) / 4
    for slot in range(slots.size):
        days = epoch_at(slots, slot) - flight.departures[flight.last]
        for branch in range(branches):
            if branch == 0 or days > revolutions_of(branch) * shortest_year:
                actions[count], count = slot * branches + branch, count + 1
    return count


@inlined
def fly_to(arcs: Arcs, flight: Record, index: int) -> tuple[bool, Vector, Vector]:
    """`arc_to`, but trailing a planet is no flyby: that would be a free wait past any window."""
    exists, leaving, arriving = arc_to(arcs, flight, index)
    trails = flight.stops[index] == CHOSEN and length(arriving) < _SLOWEST_FLYBY
    return exists and not trails, leaving, arriving


@inlined
def leaving_parts(
    grid: Grid, flight: Record, index: int, arriving: Vector, leaving: Vector
) -> tuple[float, float]:
    """The parts of the `burn` with which the spacecraft leaves an encounter."""
    kind = kind_at(grid, flight, index)
    if kind == FLYBY:
        return flyby_parts(flight.bodies[index], arriving, leaving)
    if kind == LAUNCH:
        return 0.0, length(leaving) - grid.stops[0].free_vinf
    return 0.0, stopping_cost(grid, flight, index, leaving)


@inlined
def stopping_cost(grid: Grid, flight: Record, index: int, velocity: Vector) -> float:
    """The burn between an excess velocity and a stay, which is the same in both directions."""
    kind = kind_at(grid, flight, index)
    if kind == ORBIT:
        stop = grid.stops[flight.stops[index]]
        return capture(stop.body, length(velocity), stop.periapsis, stop.eccentricity)
    return 0.0 if kind == FLYBY else length(velocity)


@kernel
def play(grid: Grid, arcs: Arcs, flight: Record, action: int) -> float:
    """Take a legal action. Return its reward: minus the km/s that it costs."""
    if flight.phase == PLANET:
        flight.heading, flight.phase = action, ARRIVAL
        return 0.0
    slots, last = open_slots(grid, flight), flight.last
    if flight.phase == DEPARTURE:
        flight.departures[last] = epoch_at(slots, action)
        _set_out(grid, flight)
        return 0.0

    index = last + 1
    flight.arrivals[index] = flight.departures[index] = epoch_at(slots, action // grid.branches)
    flight.bodies[index], flight.branches[index] = destination(grid, flight), action % grid.branches
    flight.stops[index] = flight.stop if flight.heading == ONWARD else CHOSEN
    exists, leaving, arriving = fly_to(arcs, flight, index)
    if not exists:
        return fail(grid, flight)
    signed, excess = leaving_parts(grid, flight, last, vector(flight.arriving), leaving)
    cost = burn(signed, excess) + stopping_cost(grid, flight, index, arriving)
    if flight.spent + cost > grid.budget:
        return fail(grid, flight)

    flight.last, flight.spent = index, flight.spent + cost
    store(flight.arriving, arriving)
    if flight.heading != ONWARD:
        flight.flybys += 1
    else:
        flight.stop, flight.flybys = flight.stop + 1, 0
    if flight.stop == len(grid.stops):
        flight.phase = COMPLETE
    elif flight.flybys == 0 and grid.stops[flight.stop - 1].stay[1] > 0:
        flight.phase = DEPARTURE
    else:
        _set_out(grid, flight)
    return -cost / 1000


@inlined
def _set_out(grid: Grid, flight: Record) -> None:
    may_choose = flight.flybys < grid.stops[flight.stop].max_flybys
    flight.phase, flight.heading = PLANET if may_choose else ARRIVAL, ONWARD


@kernel
def fail(grid: Grid, flight: Record) -> float:
    """End the flight. It forfeits what is left, and a whole budget for each stop missed."""
    flight.phase = FAILED
    return (flight.spent - grid.budget * (1 + len(grid.stops) - flight.stop)) / 1000


@inlined
def future_key(grid: Grid, flight: Record) -> Any:
    """Flights with equal keys have the same choices ahead, at the same costs."""
    key = mixed(1, flight.phase + 8 * (flight.heading + 16 * (flight.flybys + 32 * flight.stop)))
    key = with_epoch(key, leg_start(flight))
    if kind_at(grid, flight, flight.last) == FLYBY:
        return mixed(key, arc_key(flight, flight.last))
    return key

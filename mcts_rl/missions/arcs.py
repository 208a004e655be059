"""The arcs from one encounter to the next. An encounter's fields choose among four kinds:

- Lambert's, on a `branch`.
- A resonant return, after an even number of `halves` of the planet's year. It makes `branch` / 2
  turns, which fixes its speed, and may take any direction.
- A half-turn return, after an odd number. It lies on a `branch`, and may take any plane.
- One that `is_steered`: it coasts, and a manoeuvre puts it on Lambert's arc of under one turn.

What is free comes from the `aim`. That is the excess velocity on leaving, in `local_axes`, and then
an angle whose sine says when the manoeuvre comes.
"""

import math
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from mcts_rl.compile.jit import Array, Record, as_int64, inlined, separate
from mcts_rl.missions.orbits import lambert
from mcts_rl.missions.orbits.bodies import state
from mcts_rl.missions.orbits.kepler import DAY, SUN_MU, local_axes, nearest_to_sun, propagate
from mcts_rl.missions.orbits.vectors import (
    ZERO,
    State,
    Vector,
    assembled,
    components,
    cross,
    length,
    minus,
    plus,
    scaled,
    store,
)
from mcts_rl.search.hash_table import FULL, Table, enter, mixed, new_table, with_epoch

_Aim: TypeAlias = tuple[float, float, float, float]

ARC = np.dtype(
    [
        ("exists", np.int64),
        # Excess velocities:
        ("leaving", np.float64, 3),
        ("arriving", np.float64, 3),
        ("manoeuvre", np.float64, 3),
        ("offset", np.float64, 3),  # of its end from the planet, whose orbit drifts during a return
        ("nearest", np.float64),  # to the Sun
        ("lateness", np.float64),  # days since the planet passed the end of a return
    ],
    align=True,
)
_LEEWAY = 0.49  # a manoeuvre comes within this share of the arc's time from its middle


@inlined
def _aim_of(encounter: Record) -> _Aim:
    return encounter.aim[0], encounter.aim[1], encounter.aim[2], encounter.aim[3]


@inlined
def aim_size(encounter: Record) -> int:
    """How many numbers of the aim matter."""
    if encounter.is_steered:
        return 4
    return 0 if encounter.halves == 0 else 2 - encounter.halves % 2


@inlined
def coasting_share(angle: float) -> float:
    return 0.5 + _LEEWAY * math.sin(angle)


@inlined
def angle_for(share: float) -> float:
    return math.asin(min(max((share - 0.5) / _LEEWAY, -1.0), 1.0))


@separate
def fly(
    kind: Record, aim: _Aim, origin: State, offset: Vector, goal: State, days: float, arc: Record
) -> None:
    """Write the arc that leaves from `offset` beside the body at `origin`, for that at `goal`."""
    start, end = plus(origin[0], offset), goal[0]
    seconds = days * DAY
    branch = as_int64(kind.branch)
    manoeuvre = ZERO
    nearest = math.inf
    arc.lateness = 0.0
    if kind.is_steered:
        leaving = plus(origin[1], assembled((aim[0], aim[1], aim[2]), local_axes(origin)))
        coast = seconds * coasting_share(aim[3])
        there = propagate((start, leaving), coast)
        seconds -= coast
        nearest = nearest_to_sun((start, leaving), there, coast)
        start = there[0]
        exists, onward, arriving = lambert.solve(start, end, seconds, as_int64(0))
        manoeuvre = minus(onward, there[1])
    else:
        if kind.halves == 0:
            exists, leaving, arriving = lambert.solve(start, end, seconds, branch)
        elif kind.halves % 2 == 0:
            exists, leaving = _resonant((start, origin[1]), seconds / (branch // 2), aim)
            end, arriving = start, leaving
        else:
            end = scaled(-length(end) / length(start), start)
            exists, leaving, arriving = _half_turn((start, origin[1]), end, seconds, branch, aim[0])
        if kind.halves:
            arc.lateness = _lateness((start, origin[1]), goal, as_int64(kind.halves))
        onward = leaving
    arc.exists = exists
    arc.nearest = min(nearest, nearest_to_sun((start, onward), (end, arriving), seconds))
    store(arc.leaving, minus(leaving, origin[1]))
    store(arc.arriving, minus(arriving, goal[1]))
    store(arc.manoeuvre, manoeuvre)
    store(arc.offset, minus(end, goal[0]))


@inlined
def speed_for(position: Vector, period: float) -> float:
    """The speed at `position` on an orbit with this period in seconds, or NaN if there is none."""
    axis = (SUN_MU * (period / (2 * math.pi)) ** 2) ** (1 / 3)
    return np.sqrt(SUN_MU * (2 / length(position) - 1 / axis))


@inlined
def _resonant(origin: State, period: float, aim: _Aim) -> tuple[bool, Vector]:
    axes = local_axes(origin)
    outward = components(origin[1], axes)[1] + aim[1]
    onward = np.sqrt(speed_for(origin[0], period) ** 2 - aim[0] ** 2 - outward**2)
    return onward > 0, assembled((aim[0], outward, onward), axes)


@inlined
def _half_turn(
    origin: State, end: Vector, seconds: float, branch: int, upward: float
) -> tuple[bool, Vector, Vector]:
    """The arc in the planet's plane, tilted about the line through the Sun."""
    axes = local_axes(origin)
    exists, leaving, arriving = lambert.solve_in_plane(
        origin[0], end, seconds, branch, axes[0], 1.0
    )
    first, last = components(leaving, axes), components(arriving, axes)
    sin = upward / first[2]
    cos = np.sqrt(1 - sin * sin)
    return (
        exists and cos > 0,
        assembled((first[2] * sin, first[1], first[2] * cos), axes),
        assembled((last[2] * sin, last[1], last[2] * cos), axes),
    )


@inlined
def _lateness(origin: State, planet: State, halves: int) -> float:
    """The days since the planet was level with `origin` or, for odd `halves`, opposite it."""
    place = components(planet[0], local_axes(origin))
    side = 1 - 2 * (halves % 2)
    rate = length(cross(planet[0], planet[1])) / length(planet[0]) ** 2
    return math.atan2(side * place[2], side * place[1]) / (rate * DAY)


@separate
def return_epoch(body: Record, departure: float, halves: int) -> float:
    """When a planet has made this many half turns round the Sun since `departure`."""
    origin = state(body, departure)
    epoch = departure + halves * body.period / 2
    for _ in range(8):
        late = _lateness(origin, state(body, epoch), halves)
        epoch -= late
        if abs(late) < 1e-5:
            break
    return epoch


@separate
def fly_between(bodies: Array, here: Record, there: Record, offset: Vector, arc: Record) -> None:
    origin = state(bodies[here.body], here.departure)
    goal = state(bodies[there.body], there.arrival)
    fly(there, _aim_of(there), origin, offset, goal, there.arrival - here.departure, arc)


class Arcs(NamedTuple):
    """Lambert arcs, each solved once and counted."""

    table: Table
    known: Array  # ARC, for each entry, and then one to spare
    solves: Array  # int64 [1]


def new_arcs(capacity: int) -> Arcs:
    """Past `capacity`, an arc is solved each time it is asked for."""
    return Arcs(new_table(capacity), np.empty(capacity + 1, ARC), np.zeros(1, np.int64))


@inlined
def arc_key(here: Record, there: Record) -> Any:
    key = mixed(mixed(1, here.body + 2**32 * (there.branch + 64 * there.halves)), there.body)
    return with_epoch(with_epoch(key, here.departure), there.arrival)


@separate
def arc_to(bodies: Array, arcs: Arcs, here: Record, there: Record) -> Record:
    """The arc, from the cache if possible. The next call may overwrite it."""
    entry = len(arcs.known) - 1
    if there.halves == 0:
        found, is_new = enter(arcs.table, arc_key(here, there))
        if not is_new:
            return arcs.known[found]
        entry = entry if found == FULL else found
    arcs.solves[0] += 1
    fly_between(bodies, here, there, ZERO, arcs.known[entry])
    return arcs.known[entry]

"""Resonant and half-turn returns as choices in search.

A resonance fixes the angle between the excess velocity and the planet's, which is called the pump.
The crank, an angle about the planet's velocity, stays free. So a flight keeps its `freedom`: the
least and greatest excess speed, and the middle and half-width of the cranks that its flybys could
give. The next arc takes whichever suits it.
"""

import math

from mcts_rl.compile.jit import Array, Record, as_int64, inlined, separate
from mcts_rl.missions.arcs import Arcs, arc_to, return_epoch, speed_for
from mcts_rl.missions.flight import kind_at, latest
from mcts_rl.missions.grid import MOST_HALVES, Grid
from mcts_rl.missions.mission import FLYBY, LAUNCH, QUICKEST_TURN
from mcts_rl.missions.orbits.bodies import state
from mcts_rl.missions.orbits.burns import widest_turn
from mcts_rl.missions.orbits.kepler import DAY, local_axes
from mcts_rl.missions.orbits.lambert import revolutions_of
from mcts_rl.missions.orbits.vectors import (
    Axes,
    State,
    Vector,
    assembled,
    components,
    cross,
    dot,
    length,
    plus,
    store,
    unit,
    vector,
)

_SLOWEST, _FASTEST, _CRANK, _WIDTH = range(4)  # indices into `freedom`
_UNEVEN = 0.15  # of a year: how far a half-turn's time may be from half of one


@inlined
def decoded(grid: Grid, action: int) -> tuple[int, int, int]:
    """A return's halves and branch, and whether it tilts to the south."""
    halves, rest = divmod(action - grid.settings.first_return, 2 * grid.settings.branches)
    return halves + 1, rest // 2, rest % 2


@separate
def list_returns(
    grid: Grid, here: Record, earliest: float, last: float, actions: Array, count: int
) -> int:
    """Add the returns that end within the dates, and do not meet the planet on the way."""
    body = grid.bodies[here.body]
    settings = grid.settings
    for halves in range(1, MOST_HALVES + 1):
        epoch = here.departure + halves * body.period / 2
        margin = _UNEVEN * body.period
        if not earliest - margin < epoch < last + margin:
            continue
        is_near_end = not earliest + margin < epoch < last - margin
        if is_near_end and not earliest <= return_epoch(body, here.departure, halves) <= last:
            continue
        for branch in range(settings.branches):
            turns = revolutions_of(branch)
            if halves % 2:
                sides = 2 * (halves == 1 or turns != halves // 2)
            else:
                sides = int(branch > 0 and branch % 2 == 0 and math.gcd(turns, halves // 2) == 1)
            for side in range(sides * (halves >= QUICKEST_TURN * turns)):
                choice = 2 * ((halves - 1) * settings.branches + branch) + side
                actions[count] = settings.first_return + choice
                count += 1
    return count


@inlined
def _pump_axes(planet: State) -> Axes:
    along = unit(planet[1])
    normal = local_axes(planet)[0]
    return along, cross(along, normal), normal


@inlined
def _pump_cosine(planet: State, speed: float, excess: float) -> float:
    own = length(planet[1])
    return min(max((speed * speed - own * own - excess * excess) / (2 * own * excess), -1.0), 1.0)


@inlined
def _excess_velocity(planet: State, speed: float, excess: float, crank: float) -> Vector:
    cos = _pump_cosine(planet, speed, excess)
    sin = math.sqrt(1 - cos * cos)
    parts = excess * cos, excess * sin * math.cos(crank), excess * sin * math.sin(crank)
    return assembled(parts, _pump_axes(planet))


@inlined
def _crank_of(planet: State, velocity: Vector) -> float:
    parts = components(velocity, _pump_axes(planet))
    return math.atan2(parts[2], parts[1])


@inlined
def is_free(encounter: Record) -> bool:
    """Whether the arc to it is a resonant return, whose direction is free."""
    return encounter.halves > 0 and encounter.halves % 2 == 0


@separate
def arrive_facing(grid: Grid, flight: Record, leaving: Vector) -> None:
    """Spend the freedom of the latest arc, so that it arrives as near `leaving` as it can."""
    here = latest(flight)
    freedom = flight.freedom
    planet = state(grid.bodies[here.body], here.arrival)
    speed = length(plus(planet[1], vector(flight.arriving)))
    swing = (_crank_of(planet, leaving) - freedom[_CRANK] + math.pi) % (2 * math.pi) - math.pi
    crank = freedom[_CRANK] + min(max(swing, -freedom[_WIDTH]), freedom[_WIDTH])
    excess = min(max(length(leaving), freedom[_SLOWEST]), freedom[_FASTEST])
    store(flight.arriving, _excess_velocity(planet, speed, excess, crank))
    store(here.aim, components(vector(flight.arriving), local_axes(planet)))


@separate
def aim_return(grid: Grid, arcs: Arcs, flight: Record, there: Record, is_south: int) -> None:
    """Give a return the excess speed that costs least. A resonance also gets its freedom."""
    here = latest(flight)
    freedom = flight.freedom
    launch = grid.stops[0]
    body = grid.bodies[here.body]
    arriving = vector(flight.arriving)
    kind = kind_at(grid, here)
    planet = state(body, here.departure)
    slowest = fastest = length(arriving) if kind == FLYBY else 0.0
    if kind == LAUNCH:
        fastest = min(launch.free_vinf, launch.max_vinf)
    elif kind == FLYBY and is_free(here):
        slowest, fastest = freedom[_SLOWEST], freedom[_FASTEST]
    if not is_free(there):
        there.aim[0] = 0.0
        level = vector(arc_to(grid.bodies, arcs, here, there).leaving)
        there.aim[0] = (1 - 2 * is_south) * _upward_speed(planet, level, fastest)
        return

    days = (there.arrival - here.departure) / revolutions_of(as_int64(there.branch))
    speed = speed_for(planet[0], days * DAY)
    least = abs(speed - length(planet[1])) + 1
    excess = max(slowest, least)
    crank = _crank_of(planet, arriving)
    width = math.pi
    if kind == FLYBY:
        first = dot(arriving, unit(planet[1])) / length(arriving)
        second = _pump_cosine(planet, speed, excess)
        room = math.cos(widest_turn(body, excess)) - first * second
        cos = room / math.sqrt(max((1 - first * first) * (1 - second * second), 1e-12))
        width = math.acos(min(max(cos, -1.0), 1.0)) + (freedom[_WIDTH] if is_free(here) else 0.0)
    freedom[_SLOWEST], freedom[_FASTEST] = excess, max(fastest, least)
    freedom[_CRANK], freedom[_WIDTH] = crank, width
    store(there.aim, components(_excess_velocity(planet, speed, excess, crank), local_axes(planet)))


@inlined
def _upward_speed(planet: State, level: Vector, excess: float) -> float:
    """The speed out of the plane that gives a half-turn return this `excess` speed.

    `level` is its excess velocity when it is not tilted.
    """
    onward = local_axes(planet)[2]
    own = dot(planet[1], onward)
    speed = dot(plus(planet[1], level), onward)
    cos = 1 - (excess * excess - dot(level, level)) / (2 * own * speed)
    return speed * math.sqrt(1 - min(max(cos, 0.2), 1.0) ** 2)

"""What each arc of a flight costs, and which limits it passes, at any dates."""

import math

import numpy as np

from mcts_rl.compile.jit import Array, Record, inlined, separate
from mcts_rl.missions.arcs import ARC, fly_between
from mcts_rl.missions.flight import CHOSEN, kind_at
from mcts_rl.missions.grid import Grid
from mcts_rl.missions.mission import FLYBY, LAUNCH, ORBIT, RENDEZVOUS
from mcts_rl.missions.orbits.burns import burn, capture, declination, flyby_parts
from mcts_rl.missions.orbits.kepler import AU
from mcts_rl.missions.orbits.vectors import ZERO, Vector, length, minus, store, vector

# Indices into an account's `parts`, which are in m/s and are smooth in the arc's dates and aim.
# LEAVING, MANOEUVRE and STOPPING each start a vector whose length is a burn. A positive EXCESS is a
# fourth component of the first. From LAUNCH_SPEED on, each part is the amount past a limit.
LEAVING, EXCESS, MANOEUVRE, STOPPING, LATENESS = 0, 3, 4, 7, 10
LAUNCH_SPEED, NORTH, SOUTH, ARRIVAL_SPEED, SUN, TRAILING, PARTS = range(11, 18)
PER_DEGREE, PER_METRE, PER_DAY = 100.0, 10_000.0 / AU, 100.0  # the m/s that each counts as
# m/s. A slower flight only trails the planet, and could wait there for free past any window.
SLOWEST_FLYBY = 100.0
UNPOWERED = 4.0  # how much more a flyby's burn counts where a manoeuvre should take its place
_FAR_WITHIN = -1e5  # the part for a limit that does not apply

ACCOUNT = np.dtype(
    [
        ("arc", ARC),
        ("parts", np.float64, PARTS),
        *((name, np.float64) for name in ("leaving", "manoeuvre", "stopping")),
    ],
    align=True,
)


@separate
def price(
    grid: Grid, here: Record, there: Record, arriving: Vector, arc: Record, account: Record
) -> None:
    """Write the parts of an arc. `arriving` is the excess velocity on reaching `here`."""
    parts = account.parts
    for part in range(PARTS):
        parts[part] = 0.0 if part < LAUNCH_SPEED else _FAR_WITHIN
    leaving, ending = vector(arc.leaving), vector(arc.arriving)
    kind = kind_at(grid, here)
    parts[EXCESS] = _FAR_WITHIN
    parts[LATENESS] = PER_DAY * arc.lateness
    if kind == LAUNCH:
        launch = grid.stops[0]
        speed = length(leaving)
        parts[EXCESS] = speed - min(launch.free_vinf, launch.max_vinf)
        parts[LAUNCH_SPEED] = max(speed - launch.max_vinf, _FAR_WITHIN)
        if launch.max_declination < math.inf:
            angle = declination(leaving)
            parts[NORTH] = PER_DEGREE * (angle - launch.max_declination)
            parts[SOUTH] = PER_DEGREE * (-angle - launch.max_declination)
    elif kind != FLYBY:
        store(parts[LEAVING:], _stopping(grid, here, leaving))
    elif grid.bodies[here.body].mu == 0:
        store(parts[LEAVING:], minus(leaving, arriving))
    else:
        parts[LEAVING], parts[EXCESS] = flyby_parts(grid.bodies[here.body], arriving, leaving)

    store(parts[MANOEUVRE:], vector(arc.manoeuvre))
    store(parts[STOPPING:], _stopping(grid, there, ending))
    if there.stop == CHOSEN:
        parts[TRAILING] = SLOWEST_FLYBY - length(ending)
    else:
        parts[ARRIVAL_SPEED] = max(length(ending) - grid.stops[there.stop].max_vinf, _FAR_WITHIN)
    if grid.settings.min_sun_distance > 0:
        parts[SUN] = PER_METRE * (grid.settings.min_sun_distance - arc.nearest)


@inlined
def _stopping(grid: Grid, encounter: Record, velocity: Vector) -> Vector:
    """The burn between an excess velocity and a stay, which is the same in both directions."""
    kind = kind_at(grid, encounter)
    if kind == ORBIT:
        stop = grid.stops[encounter.stop]
        body = grid.bodies[encounter.body]
        return capture(body, length(velocity), stop.periapsis, stop.eccentricity), 0.0, 0.0
    return velocity if kind == RENDEZVOUS else ZERO


@separate
def add_up(grid: Grid, flight: Record, index: int, account: Record) -> tuple[float, float]:
    """Fill in the burns of the arc to an encounter. Return their sum, and the m/s past limits.

    On an arc whose manoeuvre is yet to be placed, the first burn is an estimate of that.
    """
    here, there = flight.encounters[index - 1], flight.encounters[index]
    parts = account.parts
    change, excess = length(vector(parts[LEAVING:])), parts[EXCESS]
    first = LAUNCH_SPEED
    if grid.stops[there.leg].manoeuvres and not there.is_steered:
        settings = grid.settings
        first = NORTH
        returns = here.body == there.body
        returns |= index > 1 and flight.encounters[index - 2].body == here.body
        share = settings.leveraging_share if returns else settings.transfer_share
        if kind_at(grid, here) == FLYBY and grid.bodies[here.body].mu > 0:
            change, excess = share * change, settings.transfer_share * excess
        elif returns:
            excess *= share
    account.leaving = burn(change, excess)
    account.manoeuvre = length(vector(parts[MANOEUVRE:]))
    account.stopping = length(vector(parts[STOPPING:]))
    passed = 0.0
    for part in range(first, TRAILING):
        passed += max(parts[part], 0.0)
    return account.leaving + account.manoeuvre + account.stopping, passed


def new_accounts(flight: Record) -> Array:
    """One for the arc to each encounter. The first stays empty."""
    return np.zeros(flight["last"] + 1, ACCOUNT)


@separate
def itemise(grid: Grid, flight: Record, accounts: Array) -> tuple[float, float]:
    """`add_up` for a whole flight. The sum is infinite if an arc is impossible."""
    total = passed = 0.0
    for index in range(1, flight.last + 1):
        here, there = flight.encounters[index - 1], flight.encounters[index]
        before = accounts[index - 1].arc
        account = accounts[index]
        fly_between(grid.bodies, here, there, vector(before.offset), account.arc)
        price(grid, here, there, vector(before.arriving), account.arc, account)
        if not account.arc.exists or account.parts[TRAILING] > 0:
            return math.inf, 0.0
        cost, past = add_up(grid, flight, index, account)
        total += cost
        passed += past
    return total, passed

"""First guesses at a flight's manoeuvres, and random changes from which to refine it again."""

import math

from mcts_rl.compile.jit import Array, Record, copy_bytes, inlined, kernel, local, separate
from mcts_rl.missions.accounts import ACCOUNT, add_up, price
from mcts_rl.missions.arcs import angle_for, fly_between
from mcts_rl.missions.flight import ENCOUNTER, kind_at
from mcts_rl.missions.grid import Grid
from mcts_rl.missions.mission import FLYBY, LAUNCH
from mcts_rl.missions.orbits.bodies import state
from mcts_rl.missions.orbits.burns import widest_turn
from mcts_rl.missions.orbits.kepler import DAY, local_axes, period
from mcts_rl.missions.orbits.vectors import (
    ZERO,
    State,
    Vector,
    assembled,
    combined,
    components,
    cross,
    length,
    plus,
    scaled,
    store,
    unit,
    vector,
)
from mcts_rl.missions.timetable import keep_dates, list_spans
from mcts_rl.rng import random_below, random_fraction

_GUESSES = 60  # of the excess velocity, for an arc whose dates have changed
_BYTES = ENCOUNTER.itemsize
_new_account = local(ACCOUNT)
_new_encounter = local(ENCOUNTER)


@kernel
def steer(grid: Grid, flight: Record, rng: Record) -> None:
    """Give each arc that may have one a manoeuvre of no size, at a random time."""
    account = _new_account()
    for index in range(1, flight.last + 1):
        here, there = flight.encounters[index - 1], flight.encounters[index]
        if grid.stops[there.leg].manoeuvres and not there.is_steered:
            fly_between(grid.bodies, here, there, ZERO, account.arc)
            _aim(
                state(grid.bodies[here.body], here.departure),
                here,
                there,
                vector(account.arc.leaving),
                rng,
            )


@separate
def _aim(origin: State, here: Record, there: Record, leaving: Vector, rng: Record) -> None:
    """Steer an arc to start with `leaving`, with a manoeuvre at a random time in its last turn."""
    turns = (there.arrival - here.departure) * DAY / period((origin[0], plus(origin[1], leaving)))
    there.is_steered = True
    there.branch = 0
    there.halves = 0
    store(there.aim, components(leaving, local_axes(origin)))
    there.aim[3] = angle_for(1 - (0.05 + 0.85 * random_fraction(rng)) / max(turns, 1.0))


@kernel
def perturb(grid: Grid, flight: Record, spans: Array, rng: Record) -> bool:
    """Change a few dates or one manoeuvre at random. Say whether the dates still fit."""
    index = random_below(rng, flight.last + 1)
    choice = random_fraction(rng)
    first = last = index
    if choice > 0.25:
        year = min(grid.bodies[flight.encounters[index].body].period, 3650.0)
        shift = year * (2 * random_fraction(rng) - 1) * 0.5 * 0.1 ** random_fraction(rng)
        if choice > 0.7:
            shift += year * (2 * random_below(rng, 2) - 1) * (1 + random_below(rng, 3) // 2)
        if random_below(rng, 3) == 0:
            last = flight.last
        elif random_below(rng, 2) == 0:
            first, last = (
                (0, index)
                if random_below(rng, 2)
                else (index, index + random_below(rng, flight.last + 1 - index))
            )
        for moved in range(first, last + 1):
            flight.encounters[moved].arrival += shift * (moved > 0)
            flight.encounters[moved].departure += shift
        if not keep_dates(grid, flight, spans[: list_spans(grid, flight, spans)]):
            return False
    account = _new_account()
    arriving = ZERO
    for number in range(1, flight.last + 1):
        here, there = flight.encounters[number - 1], flight.encounters[number]
        if number in (first, last + 1) or (first < number <= last and here.body != there.body):
            _guess_arc(grid, flight, number, arriving, rng)
        fly_between(grid.bodies, here, there, ZERO, account.arc)
        arriving = vector(account.arc.arriving)
    return True


@separate
def _guess_arc(grid: Grid, flight: Record, index: int, arriving: Vector, rng: Record) -> None:
    """Choose the best of Lambert's arcs, and of some that a flyby could give for nothing."""
    here, there = flight.encounters[index - 1], flight.encounters[index]
    best = _new_encounter()
    if there.halves:
        return
    body = grid.bodies[here.body]
    kind = kind_at(grid, here)
    account = _new_account()
    origin = state(body, here.departure)
    least = math.inf
    was = vector(there.aim)
    copy_bytes(best, there, _BYTES)
    guesses = _GUESSES * grid.stops[there.leg].manoeuvres
    for guess in range(grid.settings.branches + guesses):
        there.is_steered = False
        there.branch = guess
        if guess >= grid.settings.branches:
            if kind == FLYBY:
                leaving = _turned(arriving, widest_turn(body, length(arriving)), rng)
            else:
                speed = min(grid.stops[0].free_vinf, grid.stops[0].max_vinf) * (kind == LAUNCH)
                leaving = _turned(
                    scaled(max(speed, length(was), 1.0), (0.0, 0.0, 1.0)), math.pi, rng
                )
                leaving = assembled(leaving, local_axes(origin))
            _aim(origin, here, there, leaving, rng)
        fly_between(grid.bodies, here, there, ZERO, account.arc)
        if not account.arc.exists:
            continue
        price(grid, here, there, arriving, account.arc, account)
        cost = add_up(grid, flight, index, account)[0]
        if (
            index < flight.last
            and flight.encounters[index + 1].is_steered
            and kind_at(grid, there) == FLYBY
        ):
            onward = length(vector(flight.encounters[index + 1].aim))
            cost += grid.settings.leveraging_share * abs(
                length(vector(account.arc.arriving)) - onward
            )
        cost *= 1 + random_fraction(rng)
        if cost < least:
            least = cost
            copy_bytes(best, there, _BYTES)
    copy_bytes(there, best, _BYTES)


@inlined
def _turned(velocity: Vector, widest: float, rng: Record) -> Vector:
    turn = widest * math.sqrt(random_fraction(rng))
    roll = 2 * math.pi * random_fraction(rng)
    across = unit(cross(velocity, (1e-3, 0.0, 1.0)))
    aside = combined(math.cos(roll), across, math.sin(roll), cross(unit(velocity), across))
    return combined(math.cos(turn), velocity, math.sin(turn) * length(velocity), aside)

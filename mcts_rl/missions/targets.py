"""The bodies of a catalogue that are cheapest to reach next.

Solving every arc would take too long. So the motion is first made linear about the orbit on which
the spacecraft would coast, in cylindrical coordinates. That prices a body at a slot in a few
multiplications, and only the most promising get Lambert's arcs.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from mcts_rl.compile.jit import Array, Record, copy_bytes, inlined, local, outlined, separate
from mcts_rl.missions.accounts import ACCOUNT, add_up, price
from mcts_rl.missions.arcs import Arcs, arc_key, fly_between
from mcts_rl.missions.flight import kind_at, latest
from mcts_rl.missions.grid import TARGETS, Grid, Slots, epoch_at
from mcts_rl.missions.mission import ANY, FLYBY, LAUNCH, QUICKEST_TURN, Mission
from mcts_rl.missions.orbits.bodies import hohmann_days, state
from mcts_rl.missions.orbits.kepler import AU, DAY, propagate
from mcts_rl.missions.orbits.planets import PLANETS
from mcts_rl.missions.orbits.vectors import (
    ZERO,
    State,
    Vector,
    combined,
    cross,
    dot,
    length,
    minus,
    plus,
    scaled,
    vector,
)
from mcts_rl.missions.windows import open_slots, window
from mcts_rl.search.hash_table import FULL, Table, clear, enter, mixed, new_table, with_epoch

_TARGET = np.dtype(
    [
        *((name, np.float64) for name in ("arrival", "cost", "rank")),
        *((name, np.int32) for name in ("body", "branch")),
    ],
    align=True,
)
_BYTES = _TARGET.itemsize
_SOLVED, _FROM_PLANET = 48, 128  # bodies that get Lambert's arcs
_TABLE_BYTES = 2**28
_NUDGE = 10.0  # m/s
_new_account = local(ACCOUNT)


class Targets(NamedTuple):
    table: Table
    lists: Array  # _TARGET [entries, TARGETS], best first. An empty one has infinite cost
    places: Array  # float32 [slots, 6, bodies]: `_cylindrical`, in a row for each recent slot
    epochs: Array  # float64 [slots], of those rows
    estimates: Array  # float32 [bodies]
    best_slots: Array  # int32 [bodies]
    promising: Array  # _TARGET


def new_targets(mission: Mission, capacity: int) -> Targets:
    size = mission.catalogued * any(stop.body == ANY for stop in mission.stops)
    rows = min(_TABLE_BYTES // (24 * size), 4096) if size else 1
    capacity = capacity if size else 1
    return Targets(
        new_table(capacity),
        np.empty((capacity, TARGETS), _TARGET),
        np.empty((rows, 6, size), np.float32),
        np.full(rows, np.nan),
        np.empty(size, np.float32),
        np.empty(size, np.int32),
        np.empty(_FROM_PLANET, _TARGET),
    )


@inlined
def day_price(grid: Grid, flight: Record) -> float:
    """The m/s that a day is worth on a tour, where either may run out first."""
    stop = grid.stops[flight.stop]
    return grid.settings.budget / grid.settings.max_days * (stop.visits[0] < stop.visits[1])


@separate
def targets_from(grid: Grid, arcs: Arcs, targets: Targets, flight: Record) -> int:
    """Return the row of `lists` that holds the flight's next targets, filling it if it is new.

    Each body is there once, at the slot that is best by cost and `day_price`.
    """
    here = latest(flight)
    slots = open_slots(grid, flight)
    key = mixed(mixed(mixed(1, here.body), flight.stop + 64 * here.stop), slots.size)
    key = with_epoch(with_epoch(key, here.departure), epoch_at(slots, 0))
    if kind_at(grid, here) == FLYBY:
        key = with_epoch(
            mixed(key, arc_key(flight.encounters[flight.last - 1], here)), flight.arriving[0]
        )
    entry, is_new = enter(targets.table, key)
    if entry == FULL:
        clear(targets.table)
        entry, is_new = enter(targets.table, key)
    found = targets.lists[entry]
    if is_new:
        _empty(found)
        earliest, last = window(grid, flight)
        if earliest <= last:
            _estimate(grid, targets, flight, slots)
            _solve(grid, arcs, targets, flight, slots, key, found)
    return entry


@inlined
def _empty(found: Array) -> None:
    for target in found:
        target.cost = math.inf
        target.rank = math.inf
        target.body = ANY


@inlined
def _make_room(found: Array, rank: float) -> Record:
    """The entry for a target that ranks above the last."""
    place = len(found) - 1
    while place > 0 and found[place - 1].rank > rank:
        copy_bytes(found[place], found[place - 1], _BYTES)
        place -= 1
    found[place].rank = rank
    return found[place]


@outlined
def _cylindrical(at: State) -> State:
    """The radius's logarithm, the turns and the height over the radius; then the velocity."""
    (x, y, z), (u, v, w) = at
    radius = math.sqrt(x * x + y * y)
    place = math.log(radius / AU), math.atan2(y, x) / (2 * math.pi), z / radius
    return place, ((x * u + y * v) / radius, (x * v - y * u) / radius, w)


@inlined
def _row_of(grid: Grid, targets: Targets, slots: Slots, slot: int) -> int:
    epoch = epoch_at(slots, slot)
    row = (slots.first + slot) % len(targets.epochs)
    places = targets.places[row]
    if targets.epochs[row] != epoch:
        targets.epochs[row] = epoch
        for index in range(places.shape[1]):
            place, velocity = _cylindrical(
                state(grid.bodies[grid.settings.first_target + index], epoch)
            )
            for axis in range(3):
                places[axis, index], places[3 + axis, index] = place[axis], velocity[axis]
    return row


@inlined
def _response(start: State, nudge: Vector, seconds: float, end: State) -> State:
    """How the coast's `end` moves with each m/s along `nudge`."""
    moved = _cylindrical(propagate((start[0], combined(1.0, start[1], _NUDGE, nudge)), seconds))
    radius, turns, height = minus(moved[0], end[0])
    place = radius, turns - math.floor(turns + 0.5), height
    return scaled(1 / _NUDGE, place), scaled(1 / _NUDGE, minus(moved[1], end[1]))


@inlined
def _single(a: Vector) -> Any:
    return np.float32(a[0]), np.float32(a[1]), np.float32(a[2])


@separate
def _estimate(grid: Grid, targets: Targets, flight: Record, slots: Slots) -> None:
    """Write each body's least cost by the linear model, and the slot that gives it."""
    here = latest(flight)
    kind = kind_at(grid, latest(flight))
    start = state(grid.bodies[here.body], here.departure)
    slowest, fastest = 0.0, 0.0
    if kind == LAUNCH:
        fastest = min(grid.stops[0].free_vinf, grid.stops[0].max_vinf)
    elif kind == FLYBY and here.body < PLANETS:
        slowest = fastest = length(vector(flight.arriving))
    elif kind == FLYBY:
        start = start[0], plus(start[1], vector(flight.arriving))
    stop = grid.stops[flight.stop]
    estimates = targets.estimates
    best_slots = targets.best_slots
    low, high, free = _single((slowest, fastest, stop.max_vinf if stop.kind == FLYBY else 0.0))
    estimates[:] = np.inf
    best_slots[:] = 0
    for slot in range(slots.size):
        days = epoch_at(slots, slot) - here.departure
        places = targets.places[_row_of(grid, targets, slots, slot)]
        end = _cylindrical(propagate(start, days * DAY))
        a, p = _response(start, (1.0, 0.0, 0.0), days * DAY, end)
        b, q = _response(start, (0.0, 1.0, 0.0), days * DAY, end)
        c, r = _response(start, (0.0, 0.0, 1.0), days * DAY, end)
        volume = 1 / dot(a, cross(b, c))
        to_x = _single(scaled(volume, cross(b, c)))
        to_y = _single(scaled(volume, cross(c, a)))
        to_z = _single(scaled(volume, cross(a, b)))
        place = _single(end[0])
        velocity = _single(end[1])
        by_x, by_y, by_z = _single(p), _single(q), _single(r)
        wait, half, zero = _single((day_price(grid, flight) * days, 0.5, 0.0))
        for index in range(len(estimates)):
            turns = places[1, index] - place[1]
            gap = (
                places[0, index] - place[0],
                turns - np.floor(turns + half),
                places[2, index] - place[2],
            )
            x, y, z = dot(to_x, gap), dot(to_y, gap), dot(to_z, gap)
            u = places[3, index] - velocity[0] - x * by_x[0] - y * by_y[0] - z * by_z[0]
            v = places[4, index] - velocity[1] - x * by_x[1] - y * by_y[1] - z * by_z[1]
            w = places[5, index] - velocity[2] - x * by_x[2] - y * by_y[2] - z * by_z[2]
            leaving, arriving = np.sqrt(x * x + y * y + z * z), np.sqrt(u * u + v * v + w * w)
            cost = wait + max(low - leaving, leaving - high, zero) + max(arriving - free, zero)
            is_better = cost < estimates[index]
            best_slots[index] = np.int32(slot) if is_better else best_slots[index]
            estimates[index] = cost if is_better else estimates[index]


@separate
def _solve(
    grid: Grid, arcs: Arcs, targets: Targets, flight: Record, slots: Slots, key: Any, found: Array
) -> None:
    """Solve arcs to the bodies with the best estimates, and write the best of them to `found`.

    From a planet, the estimate fails for distant orbits, so some bodies are also drawn by chance.
    """
    here, there = latest(flight), flight.encounters[flight.last + 1]
    first = grid.settings.first_target
    is_planet = here.body < PLANETS
    size = len(targets.estimates)
    promising = targets.promising[: _FROM_PLANET if is_planet else _SOLVED]
    _empty(promising)
    for index in range(size):
        rank = 1.0 * targets.estimates[index]
        if is_planet and mixed(key, index) % np.uint64(size) < _FROM_PLANET // 2:
            rank = 0.0
        if rank < promising[len(promising) - 1].rank and first + index != here.body:
            _make_room(promising, rank).body = first + index

    there.stop = flight.stop
    there.leg = flight.stop
    there.halves = 0
    there.is_steered = False
    account = _new_account()
    worth = day_price(grid, flight)
    for candidate in promising:
        if candidate.body == ANY:
            break
        there.body = candidate.body
        candidate.rank = math.inf
        quickest = QUICKEST_TURN * hohmann_days(grid.bodies[here.body], grid.bodies[there.body])
        likely = targets.best_slots[there.body - first]
        reach = slots.size if is_planet else 1
        for slot in range(max(likely - reach, 0), min(likely + reach + 1, slots.size)):
            there.arrival = epoch_at(slots, slot)
            days = there.arrival - here.departure
            for branch in range(min(2 * int(days / quickest) + 1, grid.settings.branches)):
                there.branch = branch
                arcs.solves[0] += 1
                fly_between(grid.bodies, here, there, ZERO, account.arc)
                if not account.arc.exists:
                    continue
                price(grid, here, there, vector(flight.arriving), account.arc, account)
                cost, passed = add_up(grid, flight, flight.last + 1, account)
                cost += grid.settings.strictness * passed
                if cost + worth * days < candidate.rank:
                    candidate.rank = cost + worth * days
                    candidate.cost = cost
                    candidate.arrival = there.arrival
                    candidate.branch = branch
        if candidate.rank < found[TARGETS - 1].rank:
            copy_bytes(_make_room(found, candidate.rank), candidate, _BYTES)

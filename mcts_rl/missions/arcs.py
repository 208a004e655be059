"""Lambert arcs between planets, each solved once and counted."""

from typing import Any, NamedTuple

import numpy as np

from mcts_rl.compile.jit import Array, Record, as_int64, inlined, outlined
from mcts_rl.missions.orbits import lambert
from mcts_rl.missions.orbits.planets import DAY, state
from mcts_rl.missions.orbits.vectors import Vector, minus, store, vector
from mcts_rl.search.hash_table import FULL, Table, enter, mixed, new_table, with_epoch

_ARC = np.dtype([("leaving", "f8", 3), ("arriving", "f8", 3), ("exists", "i8")], align=True)


class Arcs(NamedTuple):
    table: Table
    known: Array  # _ARC, for each entry
    solves: Array  # int64 [1]


def new_arcs(capacity: int) -> Arcs:
    """Past `capacity`, an arc is solved each time it is asked for."""
    return Arcs(new_table(capacity), np.empty(capacity, _ARC), np.zeros(1, np.int64))


@inlined
def arc_key(flight: Record, index: int) -> Any:
    bodies, branch = flight.bodies, flight.branches[index]
    key = mixed(1, bodies[index - 1] + 8 * bodies[index] + 64 * branch)
    return with_epoch(with_epoch(key, flight.departures[index - 1]), flight.arrivals[index])


@outlined
def arc_to(arcs: Arcs, flight: Record, index: int) -> tuple[bool, Vector, Vector]:
    """Whether the arc to a flight's encounter exists, and its excess velocity at both ends."""
    entry, is_new = enter(arcs.table, arc_key(flight, index))
    if not is_new:
        known = arcs.known[entry]
        return known.exists != 0, vector(known.leaving), vector(known.arriving)
    arcs.solves[0] += 1
    departure, arrival = flight.departures[index - 1], flight.arrivals[index]
    start, start_velocity = state(as_int64(flight.bodies[index - 1]), departure)
    end, end_velocity = state(as_int64(flight.bodies[index]), arrival)
    seconds, branch = (arrival - departure) * DAY, as_int64(flight.branches[index])
    exists, leaving, arriving = lambert.solve(start, end, seconds, branch)
    leaving, arriving = minus(leaving, start_velocity), minus(arriving, end_velocity)
    if entry != FULL:
        known = arcs.known[entry]
        known.exists = exists
        store(known.leaving, leaving)
        store(known.arriving, arriving)
    return exists, leaving, arriving

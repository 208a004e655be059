"""The cheapest complete flights that a search has met, no two of them alike."""

import numpy as np

from mcts_rl.compile.jit import Array, Record, copy_bytes, separate
from mcts_rl.missions.flight import FLIGHT, bytes_for, cost_of

_ALIKE = 1 / 8  # of each body's period


def new_shortlist(size: int) -> Array:
    """An empty entry has an infinite `spent`."""
    flights = np.zeros(size, FLIGHT)
    flights["spent"] = np.inf
    return flights


def listed(flights: Array) -> Array:
    """A copy of the entries, cheapest first."""
    order = np.argsort(cost_of(flights), kind="stable")
    return flights[order[: np.isfinite(flights["spent"]).sum()]]


@separate
def _are_alike(bodies: Array, one: Record, other: Record) -> bool:
    """Whether they meet the same bodies on the same branches, at nearly the same places."""
    if one.last != other.last:
        return False
    for index in range(one.last + 1):
        a, b = one.encounters[index], other.encounters[index]
        apart = max(abs(a.arrival - b.arrival), abs(a.departure - b.departure))
        if a.body != b.body or apart > _ALIKE * bodies[a.body].period:
            return False
        # Lambert's arcs come as close as they like to a resonant return.
        if a.branch != b.branch and a.halves == b.halves:
            return False
    return True


@separate
def offer(bodies: Array, flights: Array, flight: Record) -> None:
    """Enter `flight` in place of the dearer ones like it, or of the dearest of all."""
    place = 0
    cost = cost_of(flight)
    for index in range(len(flights)):
        place = index if cost_of(flights[index]) > cost_of(flights[place]) else place
    if not cost < cost_of(flights[place]):
        return
    for other in flights:
        if cost_of(other) <= cost and _are_alike(bodies, other, flight):
            return
    for index in range(len(flights)):
        if flights[index].spent < np.inf and _are_alike(bodies, flights[index], flight):
            place = index
            flights[index].spent = np.inf
    copy_bytes(flights[place], flight, bytes_for(flight.last + 1))

"""The cheapest complete flights that a search has met, no two of them alike."""

import numpy as np

from mcts_rl.compile.jit import Array, Record, copy_bytes, kernel
from mcts_rl.missions.orbits.planets import PERIODS
from mcts_rl.missions.rules import FLIGHT

_ALIKE = 1 / 8  # of each planet's period
_BYTES = FLIGHT.itemsize


def new_shortlist(size: int) -> Array:
    """An entry that has spent infinitely much is empty."""
    flights = np.zeros(size, FLIGHT)
    flights["spent"] = np.inf
    return flights


def listed(flights: Array) -> Array:
    """A copy of the entries, cheapest first."""
    order = np.argsort(flights["spent"], kind="stable")
    return flights[order[: np.isfinite(flights["spent"]).sum()]]


@kernel
def are_alike(one: Record, other: Record) -> bool:
    """Whether they meet the same planets on the same branches, at nearly the same places."""
    if one.last != other.last:
        return False
    for index in range(one.last + 1):
        if one.bodies[index] != other.bodies[index] or one.branches[index] != other.branches[index]:
            return False
        early = abs(one.arrivals[index] - other.arrivals[index])
        late = abs(one.departures[index] - other.departures[index])
        if max(early, late) > _ALIKE * PERIODS[one.bodies[index]]:
            return False
    return True


@kernel
def offer(flights: Array, flight: Record) -> None:
    """Enter `flight` in place of the dearer ones like it, or of the dearest of all."""
    place = 0
    for index in range(len(flights)):
        place = index if flights[index].spent > flights[place].spent else place
    if flight.spent >= flights[place].spent:
        return
    for index in range(len(flights)):
        if flights[index].spent <= flight.spent and are_alike(flights[index], flight):
            return
    for index in range(len(flights)):
        if flights[index].spent < np.inf and are_alike(flights[index], flight):
            place, flights[index].spent = index, np.inf
    copy_bytes(flights[place], flight, _BYTES)

"""The excess speeds of a mission's first arc, over many dates."""

import numpy as np

from mcts_rl.compile.jit import Array, Record, as_int64, kernel, new_record
from mcts_rl.games.orbits.vectors import length
from mcts_rl.games.trajectory.arcs import Arcs, arc_to, new_arcs
from mcts_rl.games.trajectory.rules import FLIGHT


def excess_speeds(bodies: tuple[int, int], branch: int, epochs: Array, days: Array) -> Array:
    """float64 [2, days, epochs]: on leaving and on arrival, in m/s, or NaN if there is no arc."""
    flight, speeds = new_record(FLIGHT), np.full((2, len(days), len(epochs)), np.nan)
    flight["bodies"][:2], flight["branches"][1] = bodies, branch
    _fill(new_arcs(0), flight, epochs, days, speeds)
    return speeds


@kernel
def _fill(arcs: Arcs, flight: Record, epochs: Array, days: Array, speeds: Array) -> None:
    for row in range(len(days)):
        for column in range(len(epochs)):
            flight.departures[0], flight.arrivals[1] = epochs[column], epochs[column] + days[row]
            exists, leaving, arriving = arc_to(arcs, flight, as_int64(1))
            if exists:
                speeds[0, row, column], speeds[1, row, column] = length(leaving), length(arriving)

"""The record of a flight: what it has met, when, and by what kind of arc."""

import numpy as np

from mcts_rl.compile.jit import Record, inlined, new_record
from mcts_rl.missions.grid import ONWARD, Grid
from mcts_rl.missions.mission import FLYBY, MAX_ENCOUNTERS

DEPARTURE, PLANET, ARRIVAL, COMPLETE, FAILED, TARGET = range(6)
CHOSEN = -1  # in place of a stop's number, at a flyby that the planner chose

ENCOUNTER = np.dtype(
    [
        ("arrival", np.float64),
        ("departure", np.float64),
        ("body", np.int32),
        ("stop", np.int8),
        ("leg", np.int8),
        # The arc that led here. `arcs` says what the numbers mean.
        ("branch", np.int8),
        ("halves", np.int8),
        ("is_steered", np.int64),
        ("aim", np.float64, 4),
    ],
    align=True,
)

FLIGHT = np.dtype(
    [
        ("phase", np.int64),
        ("stop", np.int64),  # the next one
        ("heading", np.int64),  # the planet of the next flyby, or ONWARD
        ("flybys", np.int64),  # since the last stop
        ("visits", np.int64),  # made so far to the next stop, if that is a tour
        ("last", np.int64),  # the latest encounter
        ("spent", np.float64),  # m/s
        ("penalty", np.float64),  # m/s, for limits passed and visits left out
        ("arriving", np.float64, 3),  # the excess velocity there
        ("freedom", np.float64, 4),  # of that velocity, after a resonant return: see `returns`
        ("encounters", ENCOUNTER, MAX_ENCOUNTERS),
    ],
    align=True,
)
_HEAD_BYTES = FLIGHT.fields["encounters"][1]  # type: ignore[index]
_ENCOUNTER_BYTES = ENCOUNTER.itemsize


@inlined
def bytes_for(encounters: int) -> int:
    """The bytes of a FLIGHT that are in use with this many encounters."""
    return _HEAD_BYTES + _ENCOUNTER_BYTES * encounters


def new_flight(grid: Grid) -> Record:
    flight = new_record(FLIGHT, stop=1, heading=ONWARD)
    flight["encounters"]["body"][0] = grid.stops[0]["body"]
    return flight


@inlined
def is_over(flight: Record) -> bool:
    return flight["phase"] in (COMPLETE, FAILED)


@inlined
def cost_of(flight: Record) -> float:
    """What flights are ranked by."""
    return flight["spent"] + flight["penalty"]


@inlined
def latest(flight: Record) -> Record:
    return flight.encounters[flight.last]


@inlined
def kind_at(grid: Grid, encounter: Record) -> int:
    return FLYBY if encounter["stop"] == CHOSEN else grid.stops[encounter["stop"]]["kind"]

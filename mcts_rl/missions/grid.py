"""A mission's stops and time slots, laid out for compiled code.

A planet's slots are fixed in the calendar, whenever the spacecraft sets out, so that many paths
share each arc.
"""

import math
from typing import NamedTuple

import numpy as np

from mcts_rl.compile.jit import Array, inlined
from mcts_rl.missions.mission import Mission
from mcts_rl.missions.orbits.planets import NAMES

PLANETS = len(NAMES)
ONWARD = PLANETS  # the choice of no more flybys before the next stop
UNLIMITED = 1e6  # m/s: the budget of a mission that states none

STOP = np.dtype(
    [
        *((name, np.int64) for name in ("body", "kind", "via", "max_flybys")),  # via has a bit each
        *((name, np.float64) for name in ("free_vinf", "periapsis", "eccentricity")),
        ("days", np.float64, 2),
        ("stay", np.float64, 2),
        # An epoch that is a slot, and the days from one slot to the next:
        ("arrivals", np.float64, (PLANETS + 1, 2)),  # at each flyby, then at the stop itself
        ("departures", np.float64, 2),
    ],
    align=True,
)


class Grid(NamedTuple):
    stops: Array  # STOP
    branches: int
    budget: float


def lay_out(mission: Mission, shifts: Array | None = None) -> Grid:
    """Each planet has a slot as the launch window opens, or that share of a slot later."""
    stops, opening = np.zeros(len(mission.stops), STOP), mission.stops[0].stay[0]

    def slots(body: int, window: tuple[float, float]) -> tuple[float, float]:
        days = mission.slot_days(body, window)
        return opening + (0.0 if shifts is None else shifts[body] * days), days

    for record, stop in zip(stops, mission.stops, strict=True):
        for name, value in stop._asdict().items():
            record[name] = sum(1 << body for body in value) if name == "via" else value
        flybys = [slots(body, (0, stop.days[1])) for body in range(PLANETS)]
        record["arrivals"] = [*flybys, slots(stop.body, stop.days)]
        record["departures"] = slots(stop.body, stop.stay)
    budget = UNLIMITED if mission.budget is None else float(mission.budget)
    return Grid(stops, mission.branches, budget)


def action_count(mission: Mission) -> int:
    return max(ONWARD + 1, *(max(mission.most_slots(stop)) for stop in mission.stops))


class Slots(NamedTuple):
    """The epochs `origin` + (`first` + i) `days`, for i below `size`."""

    origin: float
    days: float
    first: int
    size: int


@inlined
def slots_within(origin: float, days: float, earliest: float, latest: float) -> Slots:
    """A window that lies between two slots offers its middle."""
    first = math.ceil((earliest - origin) / days)
    size = math.floor((latest - origin) / days) - first + 1
    if size < 1:
        return Slots((earliest + latest) / 2, days, 0, 1)
    return Slots(origin, days, first, size)


@inlined
def epoch_at(slots: Slots, index: int) -> float:
    return slots.origin + (slots.first + index) * slots.days

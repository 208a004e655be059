"""A mission's stops and time slots, laid out for compiled code.

A planet's slots are fixed in the calendar, whenever the spacecraft sets out, so that many paths
share each arc.
"""

import math
from typing import NamedTuple

import numpy as np

from mcts_rl.compile.jit import Array, Record, inlined, new_record
from mcts_rl.missions.mission import ANY, Mission
from mcts_rl.missions.orbits.kepler import AU
from mcts_rl.missions.orbits.planets import PLANETS

ONWARD = PLANETS  # the choice of no more flybys before the next stop
_UNLIMITED = 1e6  # m/s: the budget of a mission that states none
TARGETS = 32  # the bodies of a catalogue that are offered at each choice
MOST_HALVES = 16  # of a planet's year, in a resonant return

_STOP = np.dtype(
    [
        # via has a bit for each planet.
        *((name, np.int64) for name in ("body", "kind", "via", "max_flybys", "manoeuvres")),
        *((name, np.float64) for name in ("free_vinf", "periapsis", "eccentricity")),
        *((name, np.float64) for name in ("max_vinf", "max_declination")),
        ("visits", np.int64, 2),
        ("days", np.float64, 2),
        ("stay", np.float64, 2),
        ("days_after", np.float64),  # the fewest that the later legs take
        # An epoch that is a slot, and the days from one slot to the next:
        ("arrivals", np.float64, (PLANETS + 1, 2)),  # at each flyby, then at the stop itself
        ("departures", np.float64, 2),
    ],
    align=True,
)

_SETTINGS = np.dtype(
    [
        ("branches", np.int64),
        ("chooses_turns", np.int64),  # whether the mission leaves them to the planner
        ("first_return", np.int64),  # the first action that is a resonant return, or 0 for none
        ("first_target", np.int64),  # the first body of the catalogue
        *((name, np.float64) for name in ("budget", "max_days", "min_sun_distance")),
        ("strictness", np.float64),  # the cost of each m/s by which a flight passes a limit
        ("visit_worth", np.float64),  # the cost of each visit that a tour leaves out
        # The shares of a flyby's burn that a manoeuvre is taken to cost:
        ("transfer_share", np.float64),  # between different planets
        ("leveraging_share", np.float64),  # beside an arc that returns to its planet
    ],
    align=True,
)


class Grid(NamedTuple):
    stops: Array  # _STOP
    bodies: Array  # BODY
    settings: Record


def lay_out(mission: Mission, shifts: Array | None = None) -> Grid:
    """Make the grid. Each body has a slot at the moment that the launch window opens.

    `shifts` delays the slots by a share of one: a share for each planet, then one for small bodies.
    """
    stops = np.zeros(len(mission.stops), _STOP)
    opening = mission.stops[0].stay[0]

    def slots(body: int, window: tuple[float, float]) -> tuple[float, float]:
        days = mission.slot_days(body, window)
        shift = 0.0 if shifts is None else shifts[body if 0 <= body < PLANETS else PLANETS]
        return opening + shift * days, days

    for number, (record, stop) in enumerate(zip(stops, mission.stops, strict=True)):
        for name, value in stop._asdict().items():
            record[name] = sum(1 << body for body in value) if name == "via" else value
        flybys = [slots(body, (0, stop.days[1])) for body in range(PLANETS)]
        record["arrivals"] = [*flybys, slots(stop.body, stop.days)]
        record["departures"] = slots(stop.body, stop.stay)
        record["days_after"] = fewest_days(mission, number)
    budget = _UNLIMITED if mission.budget is None else float(mission.budget)
    settings = new_record(
        _SETTINGS,
        branches=mission.branches,
        chooses_turns=mission.revolutions is None,
        first_return=_slot_actions(mission) * mission.resonances,
        first_target=len(mission.bodies) - mission.catalogued,
        budget=budget,
        max_days=mission.max_days,
        min_sun_distance=AU * mission.min_sun_distance,
        strictness=1e15,
        visit_worth=2 * budget,
        transfer_share=0.6,
        leveraging_share=0.25,
    )
    return Grid(stops, mission.bodies, settings)


def fewest_days(mission: Mission, number: int) -> float:
    """The fewest days to the end from the last arrival at stop `number`, or for 0 from launch."""
    later = mission.stops[number + 1 :]
    if not later:
        return 0.0
    days = sum((stop.days[0] + stop.stay[0]) * stop.visits[0] for stop in later)
    return days - later[-1].stay[0] + (mission.stops[number].stay[0] if number else 0)


def _slot_actions(mission: Mission) -> int:
    counts = [mission.most_slots(stop) for stop in mission.stops]
    choices = TARGETS + 1 if any(stop.body == ANY for stop in mission.stops) else ONWARD + 1
    return max(choices, *(max(come * mission.branches, leave) for come, leave in counts))


def action_count(mission: Mission) -> int:
    return _slot_actions(mission) + mission.resonances * MOST_HALVES * 2 * mission.branches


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

"""Which of a mission's limits a flight reaches or passes, in the words of its file."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from mcts_rl.compile.jit import Record
from mcts_rl.missions import accounts
from mcts_rl.missions.flight import CHOSEN, kind_at
from mcts_rl.missions.grid import Grid
from mcts_rl.missions.itinerary import accounts_of
from mcts_rl.missions.mission import FLYBY, Mission
from mcts_rl.missions.orbits.kepler import AU
from mcts_rl.missions.orbits.planets import NAMES, PLANETS

# A flight this near a limit presses against it.
_CLOSE = 0.5  # in an account's m/s
_CLOSE_DAYS = 0.01


class _Limit(NamedTuple):
    key: str
    given: float
    past: float  # in an account's m/s
    unit: float  # the key's change for each of those
    digits: int


def _limits(mission: Mission, grid: Grid, flight: Record) -> Iterator[_Limit]:
    parts = accounts_of(grid, flight)["parts"][1:]
    launch = mission.stops[0]
    stops = flight["encounters"]["stop"][1 : len(parts) + 1]
    angle = parts[0, accounts.NORTH : accounts.SOUTH + 1].max()
    yield _Limit("launch: max_vinf", launch.max_vinf, parts[0, accounts.LAUNCH_SPEED], 1, 0)
    yield _Limit(
        "launch: max_declination", launch.max_declination, angle, 1 / accounts.PER_DEGREE, 1
    )
    for number, stop in enumerate(mission.stops[1:], 1):
        past = parts[stops == number, accounts.ARRIVAL_SPEED].max(initial=-np.inf)
        yield _Limit(f"leg {number}: max_vinf", stop.max_vinf, past, 1, 0)
    past = parts[:, accounts.SUN].max()
    yield _Limit(
        "min_sun_distance", mission.min_sun_distance, past, -1 / (accounts.PER_METRE * AU), 3
    )


def passed_limits(mission: Mission, grid: Grid, flight: Record) -> list[str]:
    """The limits that the flight passes, each with a value that would allow it."""

    def words(limit: _Limit) -> str:
        needed = limit.given + limit.past * limit.unit
        scale = 10**limit.digits
        needed = (math.ceil if limit.unit > 0 else math.floor)(needed * scale) / scale
        return f"{limit.key} = {needed:.{limit.digits}f} in place of {limit.given:g}"

    return [words(limit) for limit in _limits(mission, grid, flight) if limit.past > 0]


def binding_limits(mission: Mission, grid: Grid, flight: Record) -> tuple[str, ...]:
    """The keys that the flight presses against. A range of one value is left out."""
    keys = [limit.key for limit in _limits(mission, grid, flight) if limit.past > -_CLOSE]
    encounters = flight["encounters"][: flight["last"] + 1]
    parts = accounts_of(grid, flight)["parts"]
    for here, account in zip(encounters, parts[1:], strict=False):
        is_planet = kind_at(grid, here) == FLYBY and here["body"] < PLANETS
        if is_planet and account[accounts.EXCESS] > -_CLOSE:
            keys.append(f"min_altitude: {NAMES[here['body']]}")

    def note(key: str, days: float, ends: tuple[float, float]) -> None:
        if ends[0] < ends[1] and min(abs(days - end) for end in ends) < _CLOSE_DAYS:
            keys.append(key)

    stops = encounters[encounters["stop"] != CHOSEN]
    note("launch: window", stops[0]["departure"], mission.stops[0].stay)
    for index, there in enumerate(stops[1:], 1):
        stop = mission.stops[there["stop"]]
        leg = f"leg {there['stop']}"
        note(f"{leg}: days", there["arrival"] - stops[index - 1]["departure"], stop.days)
        if index < len(stops) - 1:
            note(f"{leg}: stay", there["departure"] - there["arrival"], stop.stay)
    note("max_days", stops[-1]["arrival"] - stops[0]["departure"], (-math.inf, mission.max_days))
    return tuple(dict.fromkeys(keys))

"""A mission: where to go, within which times and limits, and how finely time is cut."""

import datetime
import functools
import math
from dataclasses import dataclass
from typing import NamedTuple

from mcts_rl.compile.jit import Array
from mcts_rl.missions.orbits import planets
from mcts_rl.missions.orbits.bodies import SmallBody, body_table, hohmann_days, spacings
from mcts_rl.missions.orbits.kepler import DAY
from mcts_rl.missions.orbits.planets import EARTH, NAMES, PERIODS, PLANETS

KINDS = ("launch", "flyby", "rendezvous", "orbit")
LAUNCH, FLYBY, RENDEZVOUS, ORBIT = range(4)
ANY = -1  # in place of a body: one from the catalogue that the flight has not yet met

MAX_ENCOUNTERS = 64
MAX_SLOTS = 20_000  # in one choice
MAX_REVOLUTIONS = 10

# A flight to a flyby of the planner's choosing lasts from this many days to this many Hohmann
# times, which lets a spacecraft return to a planet after three of its years.
SHORTEST_HOP, LONGEST_HOP = 20.0, 6.4
QUICKEST_TURN = 1.2  # Hohmann times: the shortest period of an arc whose turns the planner chooses

_EPOCH_ZERO = datetime.datetime(2000, 1, 1)


def epoch_of(moment: datetime.datetime) -> float:
    return (moment - _EPOCH_ZERO) / datetime.timedelta(days=1)


def moment_of(epoch: float) -> datetime.datetime:
    return _EPOCH_ZERO + datetime.timedelta(days=epoch)


def date_of(epoch: float) -> str:
    """The ISO date. It rounds to a second first, or a midnight could fall on the day before."""
    return (_EPOCH_ZERO + datetime.timedelta(seconds=round(epoch * DAY))).date().isoformat()


class Stop(NamedTuple):
    """A body that the mission must reach, and the leg that leads to it.

    The launch is the first stop. Its `stay` holds the epochs of the launch window.
    """

    body: int
    kind: int
    days: tuple[float, float] = (0.0, 0.0)  # from the last stop, flybys included
    via: tuple[int, ...] = ()
    max_flybys: int = 0
    stay: tuple[float, float] = (0.0, 0.0)
    free_vinf: float = 0.0
    periapsis: float = 0.0
    eccentricity: float = 0.0
    manoeuvres: int = 0  # on each arc of the leg
    max_vinf: float = math.inf
    max_declination: float = math.inf
    visits: tuple[int, int] = (1, 1)  # the fewest and most times that the leg is flown


@dataclass(frozen=True)
class Mission:
    """Bodies are numbered with the planets first, and those of the catalogue last."""

    name: str
    stops: tuple[Stop, ...]
    budget: float | None = None
    resolution: float = 11.25  # the degrees that a planet moves in one slot
    revolutions: int | None = None  # the most whole ones in an arc, or else as many as fit
    resonances: bool = True  # whether returns after whole and half years are choices of their own
    max_days: float = math.inf
    min_sun_distance: float = 0.0  # au
    min_altitudes: tuple[tuple[int, float], ...] = ()
    small_bodies: tuple[SmallBody, ...] = ()
    catalogued: int = 0  # how many of the small bodies come from the catalogue
    isp: float | None = None
    mass: float | None = None
    long_ephemeris: bool = False

    @functools.cached_property
    def bodies(self) -> Array:
        table = body_table(self.small_bodies, self.long_ephemeris)
        for body, altitude in self.min_altitudes:
            table["safe_radius"][body] = planets.RADII[body] + altitude
        if self.catalogued:
            table["spacing"][-self.catalogued :] = spacings(table[-self.catalogued :])
        return table

    def name_of(self, body: int) -> str:
        return NAMES[body] if body < PLANETS else self.small_bodies[body - PLANETS].name

    @property
    def max_encounters(self) -> int:
        return sum((1 + stop.max_flybys) * stop.visits[1] for stop in self.stops)

    @property
    def has_manoeuvres(self) -> bool:
        return any(stop.manoeuvres for stop in self.stops)

    @property
    def has_open_tour(self) -> bool:
        """Whether a leg has visits = "most", so that the planner chooses their number."""
        return any(stop.visits[0] < stop.visits[1] for stop in self.stops)

    @property
    def last_epoch(self) -> float:
        """The latest epoch that a flight could reach."""
        days = sum((stop.days[1] + stop.stay[1]) * stop.visits[1] for stop in self.stops[1:])
        return self.stops[0].stay[1] + min(days, self.max_days)

    @functools.cached_property
    def branches(self) -> int:
        """How many Lambert arcs a slot offers: one, and two for each number of whole turns."""
        if self.revolutions is not None:
            return 2 * self.revolutions + 1
        turns = 0
        slots = 1
        for last, stop in zip(self.stops, self.stops[1:], strict=False):
            quickest = min(
                hohmann_days(self.typical(start), self.typical(end))
                for start in (last.body, stop.body if stop.visits[1] > 1 else last.body, *stop.via)
                for end in (stop.body, *stop.via)
            )
            turns = max(turns, int(stop.days[1] / (QUICKEST_TURN * quickest)))
            slots = max(slots, self.most_slots(stop)[0])
        return 2 * max(min(turns, MAX_REVOLUTIONS, (MAX_SLOTS // slots - 1) // 2), 0) + 1

    def typical(self, body: int) -> Array:
        """A body's record or, for ANY, that of one in the middle of the catalogue."""
        return self.bodies[self._middle if body == ANY else body]

    @functools.cached_property
    def _middle(self) -> int:
        first = len(self.bodies) - self.catalogued
        return first + int(self.bodies["axis"][first:].argsort()[self.catalogued // 2])

    def slot_days(self, body: int, window: tuple[float, float]) -> float:
        """A slot's length. A slow body's is shortened, so that `window` still holds several."""
        share = self.resolution / 360
        cut = max(2 * (window[1] - window[0]), PERIODS[EARTH])
        return float(share * min(self.typical(body)["period"], cut))

    def most_slots(self, stop: Stop) -> tuple[int, int]:
        """The most slots of an arrival on the way to `stop`, and of a departure from it."""

        def count(body: int, days: float, window: tuple[float, float]) -> int:
            return int(days / self.slot_days(body, window)) + 2

        arrivals = [count(stop.body, stop.days[1] - stop.days[0], stop.days)]
        starts = {*stop.via, *(other.body for other in self.stops)}
        for body in stop.via:
            # Any body of the catalogue may be the start, so only the leg's days limit that arc.
            longest = LONGEST_HOP * max(
                math.inf if start == ANY else hohmann_days(self.bodies[start], self.bodies[body])
                for start in starts
            )
            arrivals.append(count(body, min(longest, stop.days[1]), (0, stop.days[1])))
        return max(arrivals), count(stop.body, stop.stay[1] - stop.stay[0], stop.stay)

"""A mission: where to go, within which times, and how finely time is cut."""

import datetime
from dataclasses import dataclass
from typing import NamedTuple

from mcts_rl.missions.orbits.planets import DAY, EARTH, PERIODS, hohmann_days

KINDS = ("launch", "flyby", "rendezvous", "orbit")
LAUNCH, FLYBY, RENDEZVOUS, ORBIT = range(4)

MAX_ENCOUNTERS = 16
MAX_SLOTS = 20_000  # in one choice

# A flight to a flyby of the planner's choosing lasts from this many days to this many Hohmann
# times, which lets a spacecraft return to a planet after three of its years.
SHORTEST_HOP, LONGEST_HOP = 20.0, 6.4

_EPOCH_ZERO = datetime.datetime(2000, 1, 1)


def epoch_of(moment: datetime.datetime) -> float:
    return (moment - _EPOCH_ZERO) / datetime.timedelta(days=1)


def date_of(epoch: float) -> str:
    """To the nearest second first, so that rounding never moves a midnight to the day before."""
    return (_EPOCH_ZERO + datetime.timedelta(seconds=round(epoch * DAY))).date().isoformat()


class Stop(NamedTuple):
    """A checkpoint, and the leg that leads to it. The launch is a stay that began at epoch 0."""

    body: int
    kind: int
    days: tuple[float, float] = (0.0, 0.0)  # from the last stop, flybys included
    via: tuple[int, ...] = ()
    max_flybys: int = 0
    stay: tuple[float, float] = (0.0, 0.0)
    free_vinf: float = 0.0
    periapsis: float = 0.0
    eccentricity: float = 0.0


@dataclass(frozen=True)
class Mission:
    name: str
    stops: tuple[Stop, ...]
    budget: float | None = None
    resolution: float = 11.25  # the degrees that a planet moves in one slot
    revolutions: int = 0  # the most whole ones in an arc

    @property
    def branches(self) -> int:
        return 2 * self.revolutions + 1

    @property
    def max_encounters(self) -> int:
        return sum(1 + stop.max_flybys for stop in self.stops)

    def slot_days(self, body: int, window: tuple[float, float]) -> float:
        """A slot's length. Beyond Earth it is cut, so that a slow planet still offers a choice."""
        share = self.resolution / 360
        cut = max(2 * (window[1] - window[0]), PERIODS[EARTH])
        return float(share * min(PERIODS[body], cut))

    def most_slots(self, stop: Stop) -> tuple[int, int]:
        """The most choices of an arrival on the way to `stop`, and of a departure from it."""

        def count(body: int, days: float, window: tuple[float, float]) -> int:
            return int(days / self.slot_days(body, window)) + 2

        arrivals = [count(stop.body, stop.days[1] - stop.days[0], stop.days)]
        starts = {*stop.via, *(other.body for other in self.stops)}
        for body in stop.via:
            longest = LONGEST_HOP * max(hohmann_days(start, body) for start in starts)
            arrivals.append(count(body, min(longest, stop.days[1]), (0, stop.days[1])))
        departures = count(stop.body, stop.stay[1] - stop.stay[0], stop.stay)
        return max(arrivals) * self.branches, departures

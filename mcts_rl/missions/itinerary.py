"""A flight as a list of events, and as a printed table."""

import dataclasses
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from mcts_rl.compile.jit import Array, Record, compiled
from mcts_rl.missions import accounts
from mcts_rl.missions.accounts import SLOWEST_FLYBY
from mcts_rl.missions.arcs import coasting_share
from mcts_rl.missions.flight import DEPARTURE, kind_at
from mcts_rl.missions.grid import Grid
from mcts_rl.missions.mission import FLYBY, KINDS, LAUNCH, Mission, date_of
from mcts_rl.missions.orbits import burns, lambert, paths
from mcts_rl.missions.orbits.bodies import state
from mcts_rl.missions.orbits.kepler import DAY, period, propagate
from mcts_rl.missions.orbits.planets import EARTH, NAMES
from mcts_rl.missions.orbits.vectors import ZERO, State, Vector, length, plus

LEAVING, MANOEUVRE = "departure", "manoeuvre"
_STANDARD_GRAVITY = 9.80665
_PRIVATE = {"json": False}


@dataclass(frozen=True)
class Event:
    """An encounter, a manoeuvre, or the departure that ends a stop.

    Lengths are in m and speeds in m/s. Vectors are heliocentric, in the J2000 ecliptic frame. What
    does not apply is None.
    """

    kind: str  # launch, flyby, rendezvous, orbit, departure or manoeuvre
    body: str | None
    date: str
    epoch: float
    vinf: float | None  # the excess speed on arrival or, at a launch or a departure, on leaving
    delta_v: float
    revolutions: int  # whole ones, since the event before
    branch: int = field(repr=False, metadata=_PRIVATE)
    position: Vector = field(default=ZERO, repr=False)
    velocity_in: Vector = field(default=ZERO, repr=False)
    velocity_out: Vector = field(default=ZERO, repr=False)
    altitude: float | None = None  # of a flyby
    turn: float | None = None  # in degrees, that the planet gives
    c3: float | None = None  # of the launch, in km²/s²
    declination: float | None = None  # of a launch from Earth, in degrees
    mass: float | None = None  # in kg, after the burn
    _body: int | None = field(default=None, repr=False, metadata=_PRIVATE)


def accounts_of(grid: Grid, flight: Record) -> Array:
    compiled(accounts.itemise)(grid, flight, found := accounts.new_accounts(flight))
    return found


def events_of(mission: Mission, grid: Grid, flight: Record) -> tuple[Event, ...]:
    """The events of a flight, which need not be complete."""
    events = list(_events(mission, grid, flight))
    mass = mission.mass
    for index, event in enumerate(events):
        if mass is not None and mission.isp is not None:
            mass *= math.exp(-event.delta_v / (_STANDARD_GRAVITY * mission.isp))
            events[index] = dataclasses.replace(event, mass=mass)
    return tuple(events)


def _events(mission: Mission, grid: Grid, flight: Record) -> Iterator[Event]:
    found = accounts_of(grid, flight)
    for index, encounter in enumerate(flight["encounters"][: len(found)]):
        kind = kind_at(grid, encounter)
        goes_on = index < flight["last"]
        before = found[index]
        after = found[index + 1] if goes_on else accounts.new_accounts(flight)[0]
        arriving, leaving = _vector(before["arc"]["arriving"]), _vector(after["arc"]["leaving"])
        at = _Place(mission, int(encounter["body"]), _vector(before["arc"]["offset"]))
        came, left = encounter["arrival"], encounter["departure"]
        branch = int(encounter["branch"])
        if kind == FLYBY:
            event = at.event(
                kind, came, arriving, leaving if goes_on else arriving, after["leaving"], branch
            )
            if goes_on:
                event = _with_flyby(event, at.record, arriving, leaving)
            yield event
        elif kind != LAUNCH:
            yield at.event(kind, came, arriving, ZERO, before["stopping"], branch)
        if kind != FLYBY and (goes_on or (kind == LAUNCH and flight["phase"] != DEPARTURE)):
            event = at.event(LAUNCH, left, ZERO, leaving, after["leaving"], 0)
            if kind == LAUNCH:
                angle = burns.declination(leaving) if at.body == EARTH else None
                yield dataclasses.replace(
                    event, c3=(length(leaving) / 1000) ** 2, declination=angle
                )
            else:
                yield dataclasses.replace(event, kind=LEAVING)
        if goes_on and flight["encounters"][index + 1]["is_steered"]:
            yield _manoeuvre(event, flight["encounters"][index + 1], after)


def _vector(numbers: Any) -> Vector:
    return float(numbers[0]), float(numbers[1]), float(numbers[2])


class _Place:
    """Makes the events at one body. `offset` is the spacecraft's position from its centre."""

    def __init__(self, mission: Mission, body: int, offset: Vector) -> None:
        self.body = body
        self.record = mission.bodies[body]
        self._name = mission.name_of(body)
        self._offset = offset

    def event(
        self, kind: int, epoch: float, arriving: Vector, leaving: Vector, burn: float, branch: int
    ) -> Event:
        position, velocity = state(self.record, epoch)
        vectors = plus(position, self._offset), plus(velocity, arriving), plus(velocity, leaving)
        speed = length(leaving if kind == LAUNCH else arriving)
        turns = lambert.revolutions_of(branch)
        facts = date_of(epoch), float(epoch), speed, float(burn), turns, branch
        return Event(KINDS[kind], self._name, *facts, *map(_vector, vectors), _body=self.body)  # type: ignore[arg-type,misc]


def _with_flyby(event: Event, body: Record, arriving: Vector, leaving: Vector) -> Event:
    """Add the turn and the altitude, unless the body has no mass or the flight only trails it."""
    if body["mu"] == 0 or length(arriving) < SLOWEST_FLYBY:
        return event
    turn = min(burns.turn_between(arriving, leaving), burns.widest_turn(body, length(arriving)))
    nearest = body["mu"] / length(arriving) ** 2 * (1 / math.sin(max(turn, 1e-12) / 2) - 1)
    altitude = max(nearest, body["safe_radius"]) - body["radius"]
    return dataclasses.replace(event, turn=math.degrees(turn), altitude=float(altitude))


def _manoeuvre(start: Event, there: Record, account: Record) -> Event:
    days = float((there["arrival"] - start.epoch) * coasting_share(there["aim"][3]))
    position, velocity = propagate(leaving_state(start), days * DAY)
    epoch = start.epoch + days
    turns = int(days * DAY / period(leaving_state(start)))
    onward = plus(velocity, _vector(account["arc"]["manoeuvre"]))
    burn = float(account["manoeuvre"])
    return Event(
        MANOEUVRE, None, date_of(epoch), epoch, None, burn, turns, 0, position, velocity, onward
    )


def leaving_state(event: Event) -> State:
    return event.position, event.velocity_out


def encounters_in(events: Sequence[Event]) -> list[Event]:
    return [event for event in events if event.kind not in (LEAVING, MANOEUVRE)]


def path_between(start: Event, end: Event) -> Array:
    """float64 [points, 3], in au."""
    return paths.arc(leaving_state(start), end.position, (end.epoch - start.epoch) * DAY)


def title_of(event: Event) -> str:
    """A planet's name gets a capital. A small body's stays as it was given."""
    name = event.body or ""
    return name.title() if name in NAMES else name


def timetable(events: Sequence[Event]) -> list[str]:
    """The lines of a table. `days` counts from the line above."""
    has_planets = all(event.body in (None, *NAMES) for event in events)
    width = max([9, *(len(title_of(event)) + 1 for event in events)])
    head = f"{'':12}{'planet' if has_planets else 'body':{width}}{'date':10}{'days':>9}"
    has_mass = any(event.mass for event in events)
    lines = [f"{head}{'vinf m/s':>10}{'burn m/s':>10}{'        kg' * has_mass}"]
    for index, event in enumerate(events):
        days = f"{event.epoch - events[index - 1].epoch:,.1f}" if index else ""
        speed = "" if event.vinf is None else f"{event.vinf:,.0f}"
        mass = f" {event.mass:>9,.1f}" if has_mass else ""
        line = f"{event.kind:12}{title_of(event):{width}}{event.date}{days:>9} {speed:>9}"
        lines.append(f"{line} {event.delta_v:>9,.1f}{mass}  {_remarks(event)}".rstrip())
    span = events[-1].epoch - events[0].epoch if events else 0
    total = sum(event.delta_v for event in events)
    return [*lines, f"{'total':{22 + width}}{span:>9,.1f}{total:>20,.1f}"]


def _remarks(event: Event) -> str:
    remarks = {
        "after {} whole turn" + "s" * (event.revolutions > 1): event.revolutions or None,
        "C3 {:.2f} km²/s²": event.c3,
        "declination {:.1f}°": event.declination,
        "turned {:.1f}°": event.turn,
        "{:,.0f} km up": None if event.altitude is None else event.altitude / 1000,
    }
    return ", ".join(words.format(value) for words, value in remarks.items() if value is not None)

"""What planning a mission returns."""

import importlib
from dataclasses import dataclass, field
from typing import Any

from mcts_rl.compile.jit import Record
from mcts_rl.files import PathLike, write_csv
from mcts_rl.missions import exports
from mcts_rl.missions.grid import Grid
from mcts_rl.missions.itinerary import (
    LEAVING,
    MANOEUVRE,
    Event,
    encounters_in,
    events_of,
    timetable,
    title_of,
)
from mcts_rl.missions.limits import binding_limits
from mcts_rl.missions.mission import Mission
from mcts_rl.printing import counted

DAYS, LAUNCH_DATE = "days", "launch"


@dataclass(frozen=True)
class Flight:
    """One flight's dates and burns. docs/missions.md describes the fields."""

    delta_v: float  # m/s
    sequence: tuple[str, ...]  # the body of each encounter
    epochs: tuple[float, ...]  # MJD2000, of the launch and of each arrival
    events: tuple[Event, ...] = field(repr=False)
    within_budget: bool
    binding_limits: tuple[str, ...] = field(default=(), kw_only=True)  # limits that it reaches
    _mission: Any = field(default=None, repr=False, kw_only=True, metadata={"json": False})

    def __str__(self) -> str:
        return "\n".join(self._lines())

    def _lines(self) -> list[str]:
        return timetable(self.events)

    def _one_line(self) -> str:
        events = [event for event in self.events if event.kind != MANOEUVRE]
        steps = (f"{'leaves' if e.kind == LEAVING else title_of(e)} {e.date}" for e in events)
        return f"{self.delta_v:>9,.1f} m/s  {', '.join(steps)}"

    def write_csv(self, path: PathLike) -> None:
        """Write a row for each event."""
        exports.write_events(self.events, path)

    def write_oem(self, path: PathLike) -> None:
        """Write a CCSDS Orbit Ephemeris Message, with a state at least every day."""
        exports.write_ephemeris(self._mission, self.events, path)

    def plot(self, path: PathLike, porkchop: int | None = None) -> None:
        """Draw the orbits, and the porkchop plot of the nth arc, to .png, .svg or .pdf.

        By default that is the first arc between two different bodies.
        """
        _drawing().save_flight(self._mission, self.events, path, porkchop)


def describe(mission: Mission, grid: Grid, flight: Record) -> dict[str, Any]:
    """The fields of a `Flight`."""
    events = events_of(mission, grid, flight)
    cost = float(flight["spent"])
    return {
        "delta_v": cost,
        "sequence": tuple(event.body for event in encounters_in(events)),
        "epochs": tuple(event.epoch for event in encounters_in(events)),
        "events": events,
        "within_budget": mission.budget is None or cost <= mission.budget,
        "binding_limits": binding_limits(mission, grid, flight),
        "_mission": mission,
    }


@dataclass(frozen=True)
class MissionPlan(Flight):
    """The best flight found, whether or not it is within the budget."""

    name: str
    budget: float | None
    runners_up: tuple[Flight, ...] = field(repr=False)
    lambert_solves: int  # by search and by refinement
    seconds: float  # compiling aside
    ephemeris: str = "1800-2050"  # the years of JPL's table of the planets

    def _lines(self) -> list[str]:
        lines = [self.name, "", *timetable(self.events)]
        if self.budget is not None:
            lines += ["", self._verdict()]
        if self.binding_limits:
            lines += ["", f"At their limits: {'; '.join(self.binding_limits)}"]
        if self.ephemeris != MissionPlan.ephemeris:
            note = "The planets come from JPL's longer and less exact table, for 3000 BC to 3000."
            lines += ["", note]
        if self.runners_up:
            lines += ["", "Runners-up", *(flight._one_line() for flight in self.runners_up)]
        solves = counted(self.lambert_solves, "Lambert solve")
        return [*lines, "", f"{solves} in {self.seconds:.1f} s"]

    def _verdict(self) -> str:
        margin = (self.budget or 0) - self.delta_v
        budget = f"the budget of {self.budget:,.0f} m/s"
        if self.within_budget:
            return f"Within {budget}, with {margin:,.1f} to spare."
        return f"Nothing found fits {budget}. This is the cheapest flight, {-margin:,.1f} m/s over."


@dataclass(frozen=True)
class Front:
    """The best flights found for each flight time, or for each part of the launch window."""

    name: str
    against: str  # days or launch
    flights: tuple[Flight, ...]
    seconds: float

    def __str__(self) -> str:
        return "\n".join(self._lines())

    def _lines(self) -> list[str]:
        head = f"{'launch':12}{'arrival':10}{'days':>9}{'C3':>8}{'vinf m/s':>10}{'burns m/s':>11}"
        lines = [self.name, "", head]
        for row, flight in zip(self.rows(), self.flights, strict=True):
            route = ", ".join(map(title_of, encounters_in(flight.events)))
            over = "" if flight.within_budget else ", over the budget"
            lines.append(
                f"{row['launch']:12}{row['arrival']}{row['days']:>9,.1f} {row['c3']:>7.1f}"
                f" {row['arrival_vinf']:>9,.0f} {row['delta_v']:>10,.1f}  {route}{over}"
            )
        return lines

    def rows(self) -> list[dict[str, Any]]:
        """A row for each flight, as `write_csv` writes it."""
        return [
            {
                "launch": flight.events[0].date,
                "arrival": flight.events[-1].date,
                "days": flight.epochs[-1] - flight.epochs[0],
                "delta_v": flight.delta_v,
                "c3": flight.events[0].c3,
                "arrival_vinf": flight.events[-1].vinf,
                "sequence": " > ".join(flight.sequence),
            }
            for flight in self.flights
        ]

    def write_csv(self, path: PathLike) -> None:
        """Write a row for each flight."""
        write_csv(path, self.rows())

    def plot(self, path: PathLike) -> None:
        """Draw it to .png, .svg or .pdf."""
        flights = [flight.events for flight in self.flights]
        _drawing().save_front(self.flights[0]._mission, flights, self.against == DAYS, path)


def _drawing() -> Any:
    """The drawing module, loaded on first use because Matplotlib is slow to import."""
    return importlib.import_module("mcts_rl.missions.drawing")

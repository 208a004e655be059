"""What planning a mission returns."""

import importlib
from dataclasses import dataclass, field
from typing import Any

from mcts_rl.compile.jit import Record
from mcts_rl.files import PathLike, write_csv
from mcts_rl.missions import exports
from mcts_rl.missions.grid import Grid
from mcts_rl.missions.itinerary import Event, encounters_in, events_of
from mcts_rl.missions.limits import binding_limits
from mcts_rl.missions.mission import Mission

DAYS, LAUNCH_DATE = "days", "launch"


@dataclass(frozen=True)
class Flight:
    delta_v: float  # m/s
    sequence: tuple[str, ...]  # the body of each encounter
    epochs: tuple[float, ...]  # MJD2000, of the launch and of each arrival
    events: tuple[Event, ...] = field(repr=False)
    within_budget: bool
    binding_limits: tuple[str, ...] = field(default=(), kw_only=True)  # the keys that it presses
    _mission: Any = field(default=None, repr=False, kw_only=True, metadata={"json": False})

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
    events, cost = events_of(mission, grid, flight), float(flight["spent"])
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


@dataclass(frozen=True)
class Front:
    """The best flights found for each flight time, or for each part of the launch window."""

    name: str
    against: str  # days or launch
    flights: tuple[Flight, ...]
    seconds: float

    def rows(self) -> list[dict[str, Any]]:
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
    """Matplotlib is slow to import."""
    return importlib.import_module("mcts_rl.missions.drawing")

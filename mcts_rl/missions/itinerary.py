"""A flight as people read it."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from mcts_rl.compile.jit import Array, Record
from mcts_rl.missions import accounts
from mcts_rl.missions.arcs import new_arcs
from mcts_rl.missions.grid import Grid
from mcts_rl.missions.mission import FLYBY, KINDS, LAUNCH, date_of
from mcts_rl.missions.orbits import lambert, paths
from mcts_rl.missions.orbits.planets import NAMES
from mcts_rl.missions.rules import CHOSEN, DEPARTURE

LEAVING = "departure"


@dataclass(frozen=True)
class Event:
    """An encounter, or the departure that ends a stop. Speeds are in m/s."""

    kind: str  # launch, flyby, rendezvous, orbit or departure
    body: str
    date: str
    epoch: float
    vinf: float  # the excess speed on arrival or, at a launch or a departure, on leaving
    delta_v: float
    revolutions: int  # whole ones, on the arc that led here
    branch: int = field(repr=False, metadata={"json": False})


def events_of(grid: Grid, flight: Record) -> tuple[Event, ...]:
    """Those of a flight so far, which need not be complete."""
    account, events = accounts.new_account(flight), []
    accounts.itemise(grid, new_arcs(0), flight, account)
    for index, row in enumerate(account.tolist()):
        stop, branch = flight["stops"][index], int(flight["branches"][index])
        kind = FLYBY if stop == CHOSEN else grid.stops[stop]["kind"]
        body, goes_on = NAMES[flight["bodies"][index]], index < flight["last"]
        if kind != LAUNCH:
            cost = row[accounts.LEAVING_BURN if kind == FLYBY else accounts.STOPPING_BURN]
            facts = flight["arrivals"][index], row[accounts.ARRIVING_SPEED], cost
            events.append(_event(KINDS[kind], body, *facts, branch))
        if kind != FLYBY and (goes_on or (kind == LAUNCH and flight["phase"] != DEPARTURE)):
            facts = (
                flight["departures"][index],
                row[accounts.LEAVING_SPEED],
                row[accounts.LEAVING_BURN],
            )
            events.append(_event(KINDS[kind] if kind == LAUNCH else LEAVING, body, *facts, 0))
    return tuple(events)


def _event(kind: str, body: str, epoch: float, vinf: float, cost: float, branch: int) -> Event:
    turns = lambert.revolutions_of(branch)
    return Event(kind, body, date_of(epoch), float(epoch), vinf, cost, turns, branch)


def path_between(start: Event, end: Event) -> Array:
    """float64 [points, 3], in au."""
    bodies, epochs = (NAMES.index(start.body), NAMES.index(end.body)), (start.epoch, end.epoch)
    return (
        paths.stay(bodies[0], *epochs)
        if end.kind == LEAVING
        else paths.arc(bodies, epochs, end.branch)
    )


def timetable(events: Sequence[Event]) -> list[str]:
    """The lines of a table. `days` counts from the line above."""
    lines = [f"{'':12}{'planet':9}{'date':10}{'days':>9}{'vinf m/s':>10}{'burn m/s':>10}"]
    for index, event in enumerate(events):
        days = f"{event.epoch - events[index - 1].epoch:,.1f}" if index else ""
        turns = f"  after {event.revolutions} whole turn" if event.revolutions else ""
        lines.append(
            f"{event.kind:12}{event.body.title():9}{event.date}{days:>9} {event.vinf:>9,.0f}"
            f" {event.delta_v:>9,.1f}{turns}{'s' * (event.revolutions > 1)}"
        )
    span = events[-1].epoch - events[0].epoch if events else 0
    return [*lines, f"{'total':31}{span:>9,.1f}{sum(e.delta_v for e in events):>20,.1f}"]

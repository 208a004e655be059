"""From a mission file to dates and burns."""

import time
from dataclasses import dataclass, field
from typing import Any

from mcts_rl.agents.specs import parse
from mcts_rl.compile.jit import Record
from mcts_rl.drivers.config import SearchConfig
from mcts_rl.errors import SettingError, whole_number
from mcts_rl.files import PathLike
from mcts_rl.missions.grid import Grid
from mcts_rl.missions.itinerary import LEAVING, Event, events_of
from mcts_rl.missions.mission import Mission
from mcts_rl.missions.mission_file import read_mission
from mcts_rl.missions.rounds import DEFAULT_ROUNDS, Rounds
from mcts_rl.missions.shortlist import listed
from mcts_rl.rng import private_generator

_RUNNERS_UP = 4


@dataclass(frozen=True)
class Flight:
    delta_v: float  # m/s
    sequence: tuple[str, ...]  # the planet of each encounter
    epochs: tuple[float, ...]  # MJD2000, of the launch and of each arrival
    events: tuple[Event, ...] = field(repr=False)
    within_budget: bool


@dataclass(frozen=True)
class MissionPlan(Flight):
    """The cheapest flight found, whether or not it is within the budget."""

    name: str
    budget: float | None
    runners_up: tuple[Flight, ...] = field(repr=False)
    lambert_solves: int  # by search and by refinement
    seconds: float  # compiling aside
    _mission: Mission = field(repr=False, metadata={"json": False})


def plan_mission(
    mission: PathLike,
    *,
    agent: str | SearchConfig = "auto",
    rounds: int | None = None,
    seconds: float | None = None,
    resolution: float | None = None,
    seed: int | None = None,
) -> MissionPlan:
    """Find the dates, and any free flybys, that need the least delta-v, which is given in m/s.

    Args:
        mission: a TOML file or a shipped name.
        agent: searches a grid of time slots in each round. Its best flights are then refined.
        rounds, seconds: the budget. With both it stops at the first; with neither, at 10 rounds.
        resolution: the gap between slots, in degrees of a planet's orbit.
        seed: the same seed and number of rounds give the same result.

    Raises:
        Error: if the file or a setting is faulty, or no flight is completed within the budget.
    """
    seconds = parse(agent).settings.get("seconds", SearchConfig(seconds=seconds).seconds)
    if rounds is not None or seconds is None:
        rounds = whole_number("rounds", DEFAULT_ROUNDS if rounds is None else rounds, 1, 10**9)
    generator, read = private_generator(seed), read_mission(mission, resolution)
    search, started = Rounds(read, agent), time.perf_counter()
    for _ in search.run(generator, rounds, seconds):
        pass
    spent, grid = time.perf_counter() - started, search.world.simulator.grid
    found = [_describe(read, grid, flight) for flight in listed(search.refined)[: 1 + _RUNNERS_UP]]
    if not found:
        raise SettingError(
            f"no flight of {mission} was completed; give the search more time, or widen the legs' "
            "days, since no arc joins two points in line with the Sun"
        )
    return MissionPlan(
        **found[0],
        name=read.name,
        budget=read.budget,
        runners_up=tuple(Flight(**other) for other in found[1:]),
        lambert_solves=search.solves,
        seconds=spent,
        _mission=read,
    )


def _describe(mission: Mission, grid: Grid, flight: Record) -> dict[str, Any]:
    events, cost = events_of(grid, flight), float(flight["spent"])
    encounters = [event for event in events if event.kind != LEAVING]
    return {
        "delta_v": cost,
        "sequence": tuple(event.body for event in encounters),
        "epochs": tuple(event.epoch for event in encounters),
        "events": events,
        "within_budget": mission.budget is None or cost <= mission.budget,
    }

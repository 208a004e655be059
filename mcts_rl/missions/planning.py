"""From a mission file to dates and burns."""

import dataclasses
import itertools
import math
import time
import warnings
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mcts_rl.agents.specs import parse
from mcts_rl.compile.jit import Record
from mcts_rl.drivers.config import SearchConfig
from mcts_rl.errors import SettingError, argument, unknown, whole_number
from mcts_rl.files import PathLike
from mcts_rl.missions.accounts import SLOWEST_FLYBY
from mcts_rl.missions.flight import cost_of
from mcts_rl.missions.grid import fewest_days
from mcts_rl.missions.limits import passed_limits
from mcts_rl.missions.mission import Mission
from mcts_rl.missions.mission_file import read_mission
from mcts_rl.missions.orbits.planets import NAMES
from mcts_rl.missions.refining import PAST_LIMIT
from mcts_rl.missions.results import DAYS, LAUNCH_DATE, Flight, Front, MissionPlan, describe
from mcts_rl.missions.rounds import DEFAULT_ROUNDS, Rounds
from mcts_rl.missions.shortlist import listed
from mcts_rl.parallel.cluster import ClusterLike
from mcts_rl.parallel.jobs import HERE, Jobs, job_count, jobs_from, run_all
from mcts_rl.progress import listening, track
from mcts_rl.rng import draw_seed, private_generator

_RUNNERS_UP = 4
_FRONT_ROUNDS = 4


def plan_mission(
    mission: PathLike,
    *,
    agent: str | SearchConfig = "auto",
    rounds: int | None = None,
    seconds: float | None = None,
    resolution: float | None = None,
    seed: int | None = None,
    jobs: int = 1,
    cluster: ClusterLike | None = None,
) -> MissionPlan:
    """Find the dates, and any free flybys, that need the least delta-v, which is given in m/s.

    Args:
        mission: a TOML file or a shipped name.
        agent: searches a grid of time slots in each round. Its best flights are then refined.
        rounds, seconds: the budget. With both it stops at the first; with neither, at 10 rounds.
            A `seconds` in the agent's spec takes the place of this one.
        resolution: the gap between slots, in degrees of a planet's orbit.
        seed: the same seed and number of rounds give the same result, on any number of jobs.
        jobs, cluster: where rounds run at once. -1 jobs is one a core.

    Raises:
        Error: if the file or a setting is faulty, or no flight is found within the file's limits.
    """
    effort = _effort(agent, rounds, seconds, seed, DEFAULT_ROUNDS)
    read = read_mission(mission, resolution)
    with jobs_from(jobs, cluster) as place:
        search = Rounds(read, agent)
        started = time.perf_counter()
        flights, solves = _search(search, effort, place)
    spent = time.perf_counter() - started
    best = _within_limits(mission, search, flights)
    found = [describe(read, search.grid, flight) for flight in best[: 1 + _RUNNERS_UP]]
    for event in found[0]["events"][:-1]:
        if event.kind == "flyby" and event.body in NAMES and event.vinf < SLOWEST_FLYBY:
            warnings.warn(
                f"the flight only trails {event.body} until {event.date}, and gains no assist "
                "there; allow a faster launch, other days or a manoeuvre, or leave that leg out",
                stacklevel=2,
            )
    return MissionPlan(
        **found[0],
        name=read.name,
        budget=read.budget,
        runners_up=tuple(Flight(**other) for other in found[1:]),
        lambert_solves=solves,
        seconds=spent,
        ephemeris="3000 BC-3000" if read.long_ephemeris else MissionPlan.ephemeris,
    )


def mission_front(
    mission: PathLike,
    against: str = DAYS,
    *,
    points: int = 12,
    agent: str | SearchConfig = "auto",
    rounds: int | None = None,
    seconds: float | None = None,
    resolution: float | None = None,
    seed: int | None = None,
    jobs: int = 1,
    cluster: ClusterLike | None = None,
) -> Front:
    """Find what a shorter flight, or another launch date, costs in delta-v.

    Args:
        against: `days` plans the mission under several limits on its total days, and keeps each
            flight that no quicker one beats. `launch` plans it in several parts of its window.
        points: how many limits, or parts.
        rounds, seconds: the budget of each, which is 4 rounds if neither is given.
        mission, agent, resolution, seed, jobs, cluster: as in `plan_mission`.

    Raises:
        Error: as `plan_mission` does.
    """
    if against not in (DAYS, LAUNCH_DATE):
        raise unknown("front", against, (DAYS, LAUNCH_DATE))
    effort = _effort(agent, rounds, seconds, seed, _FRONT_ROUNDS)
    points = whole_number("points", points, 2, 1000)
    read = read_mission(mission, resolution)
    opening, closing = read.stops[0].stay
    if against == LAUNCH_DATE and opening == closing:
        raise SettingError(
            f"{mission} has one launch date, so there is no front against it; widen launch: window"
        )
    with jobs_from(jobs, cluster) as place:
        whole = Rounds(read, agent)
        started = time.perf_counter()
        flights = _search(whole, effort, place)[0]
        parts = _shorter(read, flights, points) if against == DAYS else _windows(read, points)
        each = track(
            run_all(_FrontPointJob(agent, effort, flights), parts, place), "Point", len(parts)
        )
        best = [found[0] for found in each if found]
    if against == DAYS:
        best = [*flights[:1], *best]
    best = _within_limits(mission, whole, sorted(best, key=cost_of) or flights)
    if against == DAYS:
        quickest = [math.inf, *itertools.accumulate(map(_days_of, best), min)]
        best = [
            flight
            for flight, days in zip(best, quickest, strict=False)
            if _days_of(flight) < days - 0.01
        ]
        best.sort(key=_days_of)
    else:
        best.sort(key=lambda flight: flight["encounters"][0]["departure"])
    described = tuple(Flight(**describe(read, whole.grid, flight)) for flight in best)
    return Front(read.name, against, described, time.perf_counter() - started)


class _Effort(NamedTuple):
    rounds: int | None
    seconds: float | None
    seed: int


def _effort(
    agent: str | SearchConfig,
    rounds: int | None,
    seconds: float | None,
    seed: int | None,
    usual: int,
) -> _Effort:
    seconds = parse(agent).settings.get("seconds", SearchConfig(seconds=seconds).seconds)
    if rounds is not None or seconds is None:
        rounds = whole_number("rounds", usual if rounds is None else rounds, 1, 10**9)
    return _Effort(rounds, seconds, draw_seed(private_generator(seed)))


@dataclasses.dataclass
class _RoundsJob:
    """One job's rounds: the `first` that it is called with, and each `step`th after it."""

    search: Rounds
    effort: _Effort
    step: int

    def __call__(self, first: int) -> tuple[list[tuple[int, list[Record]]], int]:
        rounds, seconds, seed = self.effort
        search = self.search
        found = []
        deadline = time.perf_counter() + (seconds or math.inf)
        before = search.solves
        numbers = range(first, rounds or 2**62, self.step)
        for number in track(numbers, "Round", len(numbers) if rounds else None):
            for _ in search.run(seed, number, deadline):
                pass
            found.append((number, list(listed(search.refined))))
            if time.perf_counter() >= deadline:
                break
        return found, search.solves - before


def _search(
    search: Rounds, effort: _Effort, jobs: Jobs, known: Sequence[Record] = ()
) -> tuple[list[Record], int]:
    """The best flights, and the Lambert solves that they took."""
    count = min(job_count(jobs), effort.rounds or math.inf)
    shares = list(run_all(_RoundsJob(search, effort, int(count)), range(int(count)), jobs))
    rounds = dict(itertools.chain(*(found for found, _ in shares)))
    before = search.solves
    best = search.polish(
        itertools.chain(*(rounds[number] for number in sorted(rounds)), map(search.adopt, known))
    )
    return best, sum(solves for _, solves in shares) + search.solves - before


@dataclasses.dataclass
class _FrontPointJob:
    """Plans a narrower mission, with the flights of the whole one as further starts."""

    agent: str | SearchConfig
    effort: _Effort
    known: list[Record]

    def __call__(self, mission: Mission) -> list[Record]:
        with listening(lambda *_: None):
            return _search(Rounds(mission, self.agent), self.effort, HERE, self.known)[0]


def _days_of(flight: Record) -> float:
    return flight["encounters"][flight["last"]]["arrival"] - flight["encounters"][0]["departure"]


def _shorter(mission: Mission, flights: list[Record], points: int) -> list[Mission]:
    """The mission under limits on its days, down to a third of the best flight's.

    Quicker flights are seldom worth their cost.
    """
    longest = _days_of(flights[0]) if flights else mission.last_epoch - mission.stops[0].stay[1]
    limits = np.linspace(max(fewest_days(mission, 0), longest / 3), longest, points)[:-1]
    return [dataclasses.replace(mission, max_days=float(days)) for days in np.unique(limits)]


def _windows(mission: Mission, points: int) -> list[Mission]:
    launch, *legs = mission.stops
    windows = itertools.pairwise(np.linspace(*launch.stay, points + 1).tolist())
    return [dataclasses.replace(mission, stops=(launch._replace(stay=w), *legs)) for w in windows]


def _within_limits(source: PathLike, search: Rounds, flights: list[Record]) -> list[Record]:
    if not flights:
        or_budget = ", raise its budget" if search.mission.has_open_tour else ""
        raise SettingError(
            f"no flight of {source} was completed; give more {argument('rounds')} or "
            f"{argument('seconds')}{or_budget}, or widen the legs' days, since no arc joins two "
            "points in line with the Sun"
        )
    if cost_of(flights[0]) >= PAST_LIMIT:
        needs = " and ".join(passed_limits(search.mission, search.grid, flights[0]))
        raise SettingError(
            f"no flight of {source} was found within its limits. The nearest costs "
            f"{flights[0]['spent']:,.0f} m/s and needs {needs}; allow that, or try wider dates, "
            "flybys or manoeuvres"
        )
    return [flight for flight in flights if cost_of(flight) < PAST_LIMIT]

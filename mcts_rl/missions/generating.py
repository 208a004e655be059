"""Random missions, for training a prior and for testing one."""

import dataclasses
import itertools

import numpy as np

from mcts_rl.missions.mission import ANY, FLYBY, LAUNCH, ORBIT, RENDEZVOUS, Mission, Stop
from mcts_rl.missions.orbits import bodies
from mcts_rl.missions.orbits.bodies import SmallBody
from mcts_rl.missions.orbits.planets import (
    AXES,
    EARTH,
    FIRST_EPOCH,
    LAST_EPOCH,
    NAMES,
    PERIODS,
    RADII,
)

_VENUS, _MARS, _JUPITER = (NAMES.index(name) for name in ("venus", "mars", "jupiter"))
_TARGETS = np.array([2, 1, 0, 2, 5, 4, 2, 1]) / 17  # how often each planet is the goal
_INNER_FLYBYS = {_VENUS: 0.45, EARTH: 0.4, _MARS: 0.15}  # how often each is flown by
_PLANETS = bodies.body_table()


def random_mission(generator: np.random.Generator, free: bool = False) -> Mission:
    """A tour from Earth, or a round trip. If `free`, the planner chooses the flybys."""
    target = int(generator.choice(len(NAMES), p=_TARGETS))
    if free:
        legs = [_free_leg(generator, target)]
    elif target <= _JUPITER and generator.random() < 0.15:
        visit = _arriving(generator, _leg(generator, EARTH, target), (RENDEZVOUS, ORBIT))
        stay = (30.0, float(generator.integers(100, 700)))
        legs = [visit._replace(stay=stay), _arriving(generator, _leg(generator, target, EARTH))]
    else:
        route = [EARTH, *_flybys(generator, target), target]
        legs = [_leg(generator, *pair) for pair in itertools.pairwise(route)]
        legs[-1] = _arriving(generator, legs[-1])

    window = float(
        np.exp(generator.uniform(np.log(10 if free else 300), np.log(200 if free else 3000)))
    )
    longest = window + sum(leg.days[1] + leg.stay[1] for leg in legs)
    opening = float(np.floor(generator.uniform(FIRST_EPOCH, LAST_EPOCH - longest)))
    free_vinf = float(generator.choice([0, 0, 2000, 3000, 4000]))
    launch = Stop(EARTH, LAUNCH, stay=(opening, opening + round(window)), free_vinf=free_vinf)
    revolutions = int(not free and generator.random() < 0.08)
    return Mission("generated", (launch, *legs), revolutions=revolutions, resonances=False)


def widened(generator: np.random.Generator, mission: Mission, manoeuvres: float = 0.35) -> Mission:
    """A copy that allows whole turns and returns. It may get manoeuvres, and a small body."""
    stops = list(mission.stops)
    small = tuple[SmallBody, ...]()
    if generator.random() < manoeuvres:
        stops[1:] = [stop._replace(manoeuvres=1) for stop in stops[1:]]
    if _MARS <= stops[-1].body <= _JUPITER and generator.random() < 0.25:
        nearest, e = generator.uniform(0.9, 2.6), generator.uniform(0.05, 0.65)
        small = (
            _small_body(generator, "target", nearest, e, generator.rayleigh(6), stops[0].stay[0]),
        )
        stops[-1] = stops[-1]._replace(body=len(NAMES), kind=min(stops[-1].kind, RENDEZVOUS))
    return dataclasses.replace(
        mission, stops=tuple(stops), revolutions=None, resonances=True, small_bodies=small
    )


def random_catalogue(generator: np.random.Generator, size: int, epoch: float) -> list[SmallBody]:
    """Near-Earth orbits: each perihelion is under 1.3 au."""
    found: list[SmallBody] = []
    while len(found) < size:
        axis, e = np.exp(generator.normal(0.4, 0.35)), generator.beta(2.5, 3.5)
        if 0.2 < axis * (1 - e) < 1.3:
            tilt = min(generator.gamma(1.6, 7), 80)
            found.append(
                _small_body(generator, f"NEA {len(found) + 1}", axis * (1 - e), e, tilt, epoch)
            )
    return found


def _small_body(
    generator: np.random.Generator, name: str, nearest: float, e: float, tilt: float, epoch: float
) -> SmallBody:
    node, argument, mean = generator.uniform(0, 360, 3).tolist()
    passage = bodies.perihelion_epoch(nearest / (1 - e), mean, epoch)
    return SmallBody(name, float(nearest), float(e), float(tilt), node, argument, float(passage))


def random_tour(generator: np.random.Generator, size: int) -> Mission:
    """As many flybys or rendezvous as possible, among `size` near-Earth orbits."""
    opening = float(generator.integers(9000, 12000))
    days = float(generator.integers(1200, 3600))
    if generator.random() < 0.5:
        stay = (20.0, float(generator.integers(20, 80)))
        leg = Stop(ANY, RENDEZVOUS, (60.0, float(generator.integers(300, 600))), stay=stay)
        budget = 8 * days
    else:
        leg = Stop(ANY, FLYBY, (20.0, float(generator.integers(150, 300))))
        budget = 2 * days
        days = days / 2
    launch = Stop(
        EARTH,
        LAUNCH,
        stay=(opening, opening + float(generator.integers(20, 300))),
        free_vinf=3000.0,
    )
    return Mission(
        "generated",
        (launch, leg._replace(visits=(1, 63))),
        budget=float(budget * generator.uniform(0.6, 1.4)),
        max_days=days,
        small_bodies=tuple(random_catalogue(generator, size, opening)),
        catalogued=size,
    )


def _flybys(generator: np.random.Generator, target: int) -> list[int]:
    count = generator.integers(3 if _VENUS <= target <= _MARS else 4)
    inner = generator.choice(list(_INNER_FLYBYS), count, p=list(_INNER_FLYBYS.values())).tolist()
    outer = [body for body in range(_JUPITER, target) if generator.random() < 0.7 ** (body - 3)]
    return [*inner, *outer]


def _leg(generator: np.random.Generator, start: int, end: int) -> Stop:
    usual = bodies.hohmann_days(_PLANETS[start], _PLANETS[end])
    if start == end:
        days = PERIODS[start] * generator.uniform((0.3, 1.2), (1.0, 3.2))
    elif max(start, end) <= _MARS:
        days = usual * generator.uniform((0.2, 1.8), (0.6, 4.0))
    else:
        days = min(usual, 6000) * generator.uniform((0.12, 0.5), (0.4, 2.0))
    return Stop(end, FLYBY, (float(round(days[0])), float(round(days[1]))))


def _free_leg(generator: np.random.Generator, target: int) -> Stop:
    via = (*_INNER_FLYBYS, *([_JUPITER] if target > _JUPITER else []))
    most = round(
        generator.uniform(1, 2) * (1000 + 1000 * min(AXES[target] / AXES[EARTH], 9) ** 0.6)
    )
    flybys = int(generator.integers(2, 5))
    return _arriving(generator, Stop(target, FLYBY, (100.0, float(most)), via, flybys))


def _arriving(
    generator: np.random.Generator, leg: Stop, kinds: tuple[int, ...] = (FLYBY, RENDEZVOUS, ORBIT)
) -> Stop:
    leg = leg._replace(kind=int(generator.choice(kinds)))
    if leg.kind != ORBIT:
        return leg
    periapsis = float(RADII[leg.body] * generator.uniform(1.1, 4))
    return leg._replace(periapsis=periapsis, eccentricity=float(generator.uniform(0.7, 0.99)))

"""Random missions, for training a prior and for testing one."""

import itertools

import numpy as np

from mcts_rl.missions.mission import FLYBY, LAUNCH, ORBIT, RENDEZVOUS, Mission, Stop
from mcts_rl.missions.orbits.planets import (
    AXES,
    EARTH,
    FIRST_EPOCH,
    LAST_EPOCH,
    NAMES,
    PERIODS,
    RADII,
    hohmann_days,
)

_VENUS, _MARS, _JUPITER = (NAMES.index(name) for name in ("venus", "mars", "jupiter"))
_TARGETS = np.array([2, 1, 0, 2, 5, 4, 2, 1]) / 17  # how often each planet is the goal
_HELPERS = {_VENUS: 0.45, EARTH: 0.4, _MARS: 0.15}  # and an inner flyby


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
        bodies = [EARTH, *_flybys(generator, target), target]
        legs = [_leg(generator, *pair) for pair in itertools.pairwise(bodies)]
        legs[-1] = _arriving(generator, legs[-1])

    window = float(
        np.exp(generator.uniform(np.log(10 if free else 300), np.log(200 if free else 3000)))
    )
    longest = window + sum(leg.days[1] + leg.stay[1] for leg in legs)
    opening = float(np.floor(generator.uniform(FIRST_EPOCH, LAST_EPOCH - longest)))
    free_vinf = float(generator.choice([0, 0, 2000, 3000, 4000]))
    launch = Stop(EARTH, LAUNCH, stay=(opening, opening + round(window)), free_vinf=free_vinf)
    revolutions = int(not free and generator.random() < 0.08)
    return Mission("generated", (launch, *legs), revolutions=revolutions)


def _flybys(generator: np.random.Generator, target: int) -> list[int]:
    count = generator.integers(3 if _VENUS <= target <= _MARS else 4)
    inner = generator.choice(list(_HELPERS), count, p=list(_HELPERS.values())).tolist()
    outer = [body for body in range(_JUPITER, target) if generator.random() < 0.7 ** (body - 3)]
    return [*inner, *outer]


def _leg(generator: np.random.Generator, start: int, end: int) -> Stop:
    usual = hohmann_days(start, end)
    if start == end:
        days = PERIODS[start] * generator.uniform((0.3, 1.2), (1.0, 3.2))
    elif max(start, end) <= _MARS:
        days = usual * generator.uniform((0.2, 1.8), (0.6, 4.0))
    else:
        days = min(usual, 6000) * generator.uniform((0.12, 0.5), (0.4, 2.0))
    return Stop(end, FLYBY, (float(round(days[0])), float(round(days[1]))))


def _free_leg(generator: np.random.Generator, target: int) -> Stop:
    via = (*_HELPERS, *([_JUPITER] if target > _JUPITER else []))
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

"""Where a planet or a small body is. A small body has no mass, and keeps to one conic."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from mcts_rl.compile.jit import Array, Record, inlined, separate
from mcts_rl.missions.orbits import planets
from mcts_rl.missions.orbits.kepler import AU, DAY, SUN_MU, propagate
from mcts_rl.missions.orbits.planets import PLANETS
from mcts_rl.missions.orbits.vectors import State, Vector, combined, scaled, vector

BODY = np.dtype(
    [
        # Its usual distance from the Sun, and the days of a circular orbit there.
        *((name, np.float64) for name in ("axis", "period")),
        # A planet's:
        *((name, np.float64) for name in ("mu", "radius", "safe_radius")),
        ("elements", np.float64, 6),
        ("per_century", np.float64, 6),
        ("terms", np.float64, 4),
        # A small body's, at perihelion:
        ("epoch", np.float64),
        ("position", np.float64, 3),
        ("velocity", np.float64, 3),
        ("spacing", np.float64),  # see `spacings`
    ],
    align=True,
)


class SmallBody(NamedTuple):
    name: str
    perihelion: float  # au
    eccentricity: float
    inclination: float  # degrees, like the next two
    node: float
    argument: float  # of perihelion
    epoch: float  # of perihelion


def perihelion_epoch(axis: float, mean_anomaly: float, epoch: float) -> float:
    """For a semi-major axis in au, and a mean anomaly in degrees."""
    return epoch - math.radians(mean_anomaly) * math.sqrt(abs(AU * axis) ** 3 / SUN_MU) / DAY


def body_table(small: Sequence[SmallBody] = (), is_long: bool = False) -> Array:
    """BODY: the planets, by either of JPL's tables, and then the `small` bodies."""
    table = np.zeros(PLANETS + len(small), BODY)
    own = table[:PLANETS]
    own["axis"] = planets.AXES
    own["mu"] = planets.MU
    own["radius"] = planets.RADII
    own["safe_radius"] = planets.SAFE_RADII
    own["elements"] = planets.LONG_ELEMENTS if is_long else planets.ELEMENTS
    own["per_century"] = planets.LONG_PER_CENTURY if is_long else planets.PER_CENTURY
    own["terms"] = planets.LONG_TERMS * is_long
    for index, body in enumerate(small, PLANETS):
        nearest = AU * body.perihelion
        e = body.eccentricity
        record = table[index]
        major, minor = _orbit_axes(body.inclination, body.node, body.argument)
        record["axis"] = nearest / max(1 - e, 0.5)  # a comet is met near its perihelion
        record["epoch"] = body.epoch
        record["position"] = scaled(nearest, major)
        record["velocity"] = scaled(math.sqrt(SUN_MU * (1 + e) / nearest), minor)
    table["period"] = 2 * np.pi * np.sqrt(table["axis"] ** 3 / SUN_MU) / DAY
    return table


def spacings(small: Array) -> Array:
    """For each of these BODY records, roughly the m/s to the orbit that is its tenth nearest."""
    position, velocity = small["position"], small["velocity"]
    momentum = np.cross(position, velocity)
    speed = np.sqrt(SUN_MU / small["axis"])[:, None]
    outward = position / np.linalg.norm(position, axis=1, keepdims=True)
    eccentricity = np.cross(velocity, momentum) / SUN_MU - outward
    normal = momentum / np.linalg.norm(momentum, axis=1, keepdims=True)
    usual = np.median(speed)
    points = np.hstack([speed, usual / 2 * eccentricity, usual * normal])
    return KDTree(points).query(points, [min(11, len(points))])[0][:, 0] + 1


@inlined
def _orbit_axes(inclination: float, node: float, argument: float) -> tuple[Vector, Vector]:
    """The directions of the perihelion, and of the motion there."""
    tilt, turn = math.radians(inclination), math.radians(argument)
    to_node = math.cos(math.radians(node)), math.sin(math.radians(node)), 0.0
    across = -to_node[1] * math.cos(tilt), to_node[0] * math.cos(tilt), math.sin(tilt)
    major = combined(math.cos(turn), to_node, math.sin(turn), across)
    return major, combined(-math.sin(turn), to_node, math.cos(turn), across)


@inlined
def _centuries(epoch: float) -> float:
    return (epoch - 0.5) / 36_525


@inlined
def _element(body: Record, index: int, epoch: float) -> float:
    return body["elements"][index] + body["per_century"][index] * _centuries(epoch)


@separate
def state(body: Record, epoch: float) -> State:
    """Position and velocity. A planet is on the two-body orbit that has this epoch's elements."""
    if body["mu"] == 0:
        start = vector(body["position"]), vector(body["velocity"])
        return propagate(start, (epoch - body["epoch"]) * DAY)
    a, e = AU * _element(body, 0, epoch), _element(body, 1, epoch)
    perihelion, node = _element(body, 4, epoch), _element(body, 5, epoch)
    mean = _element(body, 3, epoch) - perihelion
    terms = body["terms"]
    if terms[3] != 0:
        time = _centuries(epoch)
        swing = math.radians(terms[3] * time)
        mean += terms[0] * time * time + terms[1] * math.cos(swing) + terms[2] * math.sin(swing)
    mean = math.radians(mean % 360)
    anomaly = mean + e * math.sin(mean)
    for _ in range(4):  # Newton's method on Kepler's equation; enough for Mercury
        anomaly -= (anomaly - e * math.sin(anomaly) - mean) / (1 - e * math.cos(anomaly))

    major, minor = _orbit_axes(_element(body, 2, epoch), node, perihelion - node)
    cos, sin = math.cos(anomaly), math.sin(anomaly)
    squash = math.sqrt(1 - e * e)
    speed = math.sqrt(SUN_MU / a) / (1 - e * cos)
    position = combined(a * (cos - e), major, a * squash * sin, minor)
    return position, combined(-speed * sin, major, speed * squash * cos, minor)


@separate
def longitude(body: Record, epoch: float) -> float:
    """The angle round the Sun in turns. A planet's is to first order in its eccentricity."""
    if body["mu"] == 0:
        position = state(body, epoch)[0]
        return math.atan2(position[1], position[0]) / (2 * math.pi)
    mean = _element(body, 3, epoch)
    elements = body["elements"]
    swing = 2 * elements[1] * math.sin(math.radians(mean - elements[4]))
    return (mean + math.degrees(swing)) / 360


@inlined
def hohmann_days(start: Record, end: Record) -> float:
    """Half the period of the ellipse that touches both orbits."""
    return math.pi * math.sqrt(((start["axis"] + end["axis"]) / 2) ** 3 / SUN_MU) / DAY

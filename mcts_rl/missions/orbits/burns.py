"""What an encounter costs. Velocities are hyperbolic excess velocities, relative to the planet."""

import math

from mcts_rl.compile.jit import Record, inlined
from mcts_rl.missions.orbits.vectors import Vector, cross, dot, length

_OBLIQUITY = math.radians(84_381.448 / 3600)


@inlined
def burn(signed: float, excess: float) -> float:
    """A burn from its two smooth parts. `signed` always counts, and `excess` only if positive.

    Refinement needs the parts, since their sum has corners just where the best paths lie.
    """
    return math.sqrt(signed**2 + max(excess, 0.0) ** 2)


@inlined
def turn_between(arriving: Vector, leaving: Vector) -> float:
    """In radians, from 0 to π."""
    return math.atan2(length(cross(arriving, leaving)), dot(arriving, leaving))


@inlined
def widest_turn(body: Record, speed: float) -> float:
    """The turn, in radians, of a flyby at a planet's safe radius."""
    return 2 * math.asin(body["mu"] / (body["mu"] + body["safe_radius"] * speed * speed))


@inlined
def flyby_parts(body: Record, arriving: Vector, leaving: Vector) -> tuple[float, float]:
    """The change of speed, and the chord of the turn that the planet cannot give.

    For speeds a and b and a missing angle d, `burn` makes these sqrt(a² + b² - 2 a b cos d).
    """
    a, b = length(arriving), length(leaving)
    missing = turn_between(arriving, leaving) - widest_turn(body, a)
    return a - b, 2 * math.sqrt(a * b) * math.sin(missing / 2)


@inlined
def capture(body: Record, speed: float, periapsis: float, eccentricity: float) -> float:
    """The burn at periapsis between a hyperbola and an orbit, to enter it or to leave."""
    well = body["mu"] / periapsis
    return math.sqrt(speed * speed + 2 * well) - math.sqrt(well * (1 + eccentricity))


@inlined
def declination(velocity: Vector) -> float:
    """In degrees, from Earth's equator of J2000."""
    x, y, z = equatorial(velocity)
    return math.degrees(math.atan2(z, math.sqrt(x * x + y * y)))


@inlined
def equatorial(ecliptic: Vector) -> Vector:
    x, y, z = ecliptic
    cos, sin = math.cos(_OBLIQUITY), math.sin(_OBLIQUITY)
    return x, cos * y - sin * z, sin * y + cos * z

"""What an encounter costs. Velocities are hyperbolic excess velocities, relative to the planet."""

import math

from mcts_rl.compile.jit import inlined
from mcts_rl.missions.orbits.planets import MU, SAFE_RADII
from mcts_rl.missions.orbits.vectors import Vector, cross, dot, length


@inlined
def burn(signed: float, excess: float) -> float:
    """A cost from its two smooth parts. Either sign of the first costs, and only a positive second.

    Refinement needs the parts, since their sum has corners just where the best paths lie.
    """
    return math.sqrt(signed**2 + max(excess, 0.0) ** 2)


@inlined
def flyby_parts(body: int, arriving: Vector, leaving: Vector) -> tuple[float, float]:
    """The change of speed, and the chord of the turn that the planet cannot give.

    For speeds a and b and a missing angle d, `burn` makes these sqrt(a² + b² - 2 a b cos d).
    """
    a, b = length(arriving), length(leaving)
    turn = math.atan2(length(cross(arriving, leaving)), dot(arriving, leaving))  # 0 to 180°
    free_turn = 2 * math.asin(1 / (1 + SAFE_RADII[body] * a * a / MU[body]))
    return a - b, 2 * math.sqrt(a * b) * math.sin((turn - free_turn) / 2)


@inlined
def capture(body: int, speed: float, periapsis: float, eccentricity: float) -> float:
    """The burn at periapsis between a hyperbola and an orbit, to enter it or to leave."""
    well = MU[body] / periapsis
    return math.sqrt(speed * speed + 2 * well) - math.sqrt(well * (1 + eccentricity))

"""Two-body motion round the Sun."""

import math

from mcts_rl.compile.jit import inlined, outlined, separate
from mcts_rl.missions.orbits.vectors import Axes, State, combined, cross, dot, length, unit

AU = 149_597_870_700.0  # m
DAY = 86_400.0  # s
SUN_MU = 1.3271244004127942e20  # m³/s²


@separate
def propagate(start: State, seconds: float) -> State:
    """On any conic, by universal variables and Laguerre's method (Conway 1986).

    Lengths are in units of the starting radius, and the Sun's parameter is 1.
    """
    position, velocity = start
    radius = length(position)
    pace = math.sqrt(SUN_MU / radius**3)
    alpha = 2 - dot(velocity, velocity) * radius / SUN_MU
    sigma = dot(position, velocity) / (radius * radius * pace)
    time = seconds * pace
    if alpha > 0.05:
        turn = 2 * math.pi / (alpha * math.sqrt(alpha))
        time -= turn * math.floor(time / turn + 0.5)
        chi = alpha * time
    else:
        chi = min(abs(time), (6 * abs(time)) ** (1 / 3))
        if alpha < 0:
            chi = min(chi, math.log(2 + 2 * abs(time) * (-alpha) ** 1.5) / math.sqrt(-alpha))
        chi = math.copysign(chi, time)
    u1 = u2 = 0.0
    for _ in range(100):
        u1, u2, u3 = _universal(alpha, chi)
        u0 = 1 - alpha * u2
        miss = u1 + sigma * u2 + u3 - time
        slope, bend = u0 + sigma * u1 + u2, sigma * u0 + (1 - alpha) * u1
        step = -5 * miss / (slope + math.sqrt(abs(16 * slope * slope - 20 * miss * bend)))
        chi += step
        if not abs(step) > 1e-5:
            u1, u2 = u1 + step * (u0 - alpha * u1 * step / 2), u2 + step * (u1 + u0 * step / 2)
            break
    reach = 1 + sigma * u1 + (1 - alpha) * u2
    return (
        combined(1 - u2, position, (u1 + sigma * u2) / pace, velocity),
        combined(-pace * u1 / reach, position, 1 - u2 / reach, velocity),
    )


@inlined
def _universal(alpha: float, chi: float) -> tuple[float, float, float]:
    """Battin's U1, U2 and U3. A series keeps their digits near the parabola."""
    z = alpha * chi * chi
    if abs(z) < 0.1:
        c2 = c3 = 1.0
        for n in range(12, 0, -2):
            c2, c3 = 1 - z * c2 / ((n + 1) * (n + 2)), 1 - z * c3 / ((n + 2) * (n + 3))
        return chi * (1 - z * c3 / 6), chi * chi * c2 / 2, chi**3 * c3 / 6
    root = math.sqrt(abs(alpha))
    if alpha > 0:
        u0, u1 = math.cos(root * chi), math.sin(root * chi) / root
    else:
        u0, u1 = math.cosh(root * chi), math.sinh(root * chi) / root
    return u1, (1 - u0) / alpha, (chi - u1) / alpha


@inlined
def period(state: State) -> float:
    """In seconds. That of an open orbit is infinite."""
    alpha = 2 / length(state[0]) - dot(state[1], state[1]) / SUN_MU
    return 2 * math.pi / math.sqrt(SUN_MU * alpha**3) if alpha > 0 else math.inf


@outlined
def nearest_to_sun(start: State, end: State, seconds: float) -> float:
    """The least radius between two states of one orbit."""
    first, last = length(start[0]), length(end[0])
    rises, still_rises = dot(start[0], start[1]) > 0, dot(end[0], end[1]) > 0
    passes = still_rises if rises != still_rises else (last < first) == rises
    if not (passes or seconds > 0.999 * period(start)):
        return min(first, last)
    momentum = cross(start[0], start[1])
    latus = dot(momentum, momentum) / SUN_MU
    alpha = 2 / first - dot(start[1], start[1]) / SUN_MU
    return latus / (1 + math.sqrt(max(1 - latus * alpha, 0.0)))


@inlined
def local_axes(state: State) -> Axes:
    """Normal to the orbit, outward from the Sun, and onward."""
    normal = unit(cross(state[0], state[1]))
    outward = unit(state[0])
    return normal, outward, cross(normal, outward)

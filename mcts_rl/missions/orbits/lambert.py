"""Lambert's problem, by the method of Izzo, "Revisiting Lambert's problem" (2015).

The geometry reduces to one number, λ, and the flight time to T. An arc is then a value of x: an
ellipse below 1, and a hyperbola above. Householder steps solve T(x) = T.

A branch names one prograde arc. Branch 0 makes no whole revolution. Branches 2n - 1 and 2n make n,
with the smaller and the larger x.
"""

import math

from mcts_rl.compile.jit import inlined, outlined, separate
from mcts_rl.missions.orbits.kepler import SUN_MU
from mcts_rl.missions.orbits.vectors import (
    ZERO,
    Vector,
    combined,
    cross,
    length,
    minus,
    scaled,
    unit,
)

_IN_LINE = 1e-12  # the sine of a transfer angle that leaves the arc's plane undefined


@inlined
def revolutions_of(branch: int) -> int:
    return (branch + 1) // 2


@inlined
def solve(start: Vector, end: Vector, seconds: float, branch: int) -> tuple[bool, Vector, Vector]:
    """Whether the arc exists, and its velocities at both ends."""
    normal = cross(unit(start), unit(end))
    if not length(normal) > _IN_LINE:
        return False, ZERO, ZERO
    way = -1.0 if normal[2] < 0 else 1.0  # a prograde arc then goes the long way round
    return solve_in_plane(start, end, seconds, branch, scaled(way / length(normal), normal), way)


@separate
def solve_in_plane(
    start: Vector, end: Vector, seconds: float, branch: int, normal: Vector, way: float
) -> tuple[bool, Vector, Vector]:
    """`solve` about a unit `normal`. `way` is 1 for up to half a turn, and -1 for more."""
    if not seconds > 0:
        return False, ZERO, ZERO
    r1, r2, chord = length(start), length(end), length(minus(end, start))
    out1, out2 = scaled(1 / r1, start), scaled(1 / r2, end)
    half = (r1 + r2 + chord) / 2
    # Half-angle forms, which keep their digits near 180° and near 0°.
    lam = way * math.sqrt(r1 * r2) * length(combined(1.0, out1, 1.0, out2)) / (2 * half)
    rho = (r1 - r2) / chord
    sigma = math.sqrt(r1 * r2) * length(minus(out1, out2)) / chord

    x = _find_x(lam, seconds * math.sqrt(2 * SUN_MU / half**3), branch)
    if not math.isfinite(x):
        return False, ZERO, ZERO
    y = _y(lam, x)
    speed = math.sqrt(SUN_MU * half / 2)
    odd, even, along = speed * (lam * y - x), speed * (lam * y + x), speed * sigma * (y + lam * x)
    leaving = combined((odd - rho * even) / r1, out1, along / r1, cross(normal, out1))
    arriving = combined(-(odd + rho * even) / r2, out2, along / r2, cross(normal, out2))
    return True, leaving, arriving


@inlined
def _find_x(lam: float, target: float, branch: int) -> float:
    """NaN if there is no such arc. A step that leaves the bracket gives way to bisection."""
    turns = revolutions_of(branch)
    rising = branch > 0 and branch % 2 == 0
    low, high = -1.0, math.inf
    if turns > 0:
        quickest = _quickest_x(lam, turns)
        if _time(lam, quickest, turns) > target:
            return math.nan
        low, high = (quickest, 1.0) if rising else (-1.0, quickest)
    x = _first_guess(lam, target, turns, rising)
    for _ in range(100):
        if not low < x < high:
            x = (low + high) / 2 if high < math.inf else 2 * abs(low) + 1
        time = _time(lam, x, turns)
        miss = time - target
        if abs(miss) <= 1e-14 * target or high - low < 1e-15:
            return x
        low, high = (low, x) if (miss > 0) == rising else (x, high)
        d1, d2, d3 = _derivatives(lam, x, time)
        step = miss * (d1 * d1 - miss * d2 / 2) / (d1 * (d1 * d1 - miss * d2) + d3 * miss**2 / 6)
        x -= step
        if abs(miss) < 1e-6 * target and abs(step) < 1e-6 * min(1.0, abs(1 - x)):
            return x
    return math.nan


@inlined
def _first_guess(lam: float, target: float, turns: int, rising: bool) -> float:
    if turns > 0:
        ratio = 8 * target / (turns * math.pi) if rising else (turns + 1) * math.pi / (8 * target)
        return (ratio ** (2 / 3) - 1) / (ratio ** (2 / 3) + 1)
    at_zero = math.acos(lam) + lam * math.sqrt(1 - lam * lam)
    parabolic = 2 / 3 * (1 - lam**3)
    if target >= at_zero:
        return (at_zero / target) ** (2 / 3) - 1
    if target < parabolic:
        return 2.5 * parabolic * (parabolic - target) / (target * (1 - lam**5)) + 1
    return (target / at_zero) ** (math.log(2) / math.log(parabolic / at_zero)) - 1


@inlined
def _quickest_x(lam: float, turns: int) -> float:
    """Where T is least, by Halley's method on its derivative."""
    x = 0.0
    low, high = -1.0, 1.0
    for _ in range(60):
        d1, d2, d3 = _derivatives(lam, x, _time(lam, x, turns))
        low, high = (low, x) if d1 > 0 else (x, high)
        step = d1 * d2 / (d2 * d2 - d1 * d3 / 2)
        if abs(step) < 1e-10:
            break
        x = x - step if low < x - step < high else (low + high) / 2
    return x


@inlined
def _y(lam: float, x: float) -> float:
    return math.sqrt(1 - lam * lam * (1 - x * x))


@outlined
def _time(lam: float, x: float, turns: int) -> float:
    """Lancaster's T(x), or Battin's series near the parabola, where that loses its digits."""
    y = _y(lam, x)
    gap = 1 - x * x
    eta = y - lam * x
    if turns == 0 and abs(x - 1) < 0.05:
        z = (1 - lam - x * eta) / 2
        term = 1.0
        total = 1.0
        n = 0
        while abs(term) > 1e-16:
            term *= (3 + n) / (2.5 + n) * z
            total += term
            n += 1
        return 2 / 3 * eta**3 * total + 2 * lam * eta
    root = math.sqrt(abs(gap))
    psi = math.atan2(eta * root, x * y + lam * gap) if x < 1 else math.asinh(eta * root)
    return ((psi + turns * math.pi) / root - x + lam * y) / gap


@inlined
def _derivatives(lam: float, x: float, time: float) -> tuple[float, float, float]:
    y = _y(lam, x)
    gap = 1 - x * x
    flat = 1 - lam * lam
    d1 = (3 * time * x - 2 + 2 * lam**3 * x / y) / gap
    d2 = (3 * time + 5 * x * d1 + 2 * flat * (lam / y) ** 3) / gap
    return d1, d2, (7 * x * d2 + 8 * d1 - 6 * flat * x * (lam / y) ** 5) / gap

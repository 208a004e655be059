"""Where the planets are, by JPL's approximate Keplerian elements for 1800 to 2050.

Positions are heliocentric, in the J2000 ecliptic frame. Earth is the Earth-Moon barycentre.
Gravitational parameters and radii are those that pykep uses.
"""

import math

import numpy as np

from mcts_rl.compile.jit import inlined, outlined
from mcts_rl.missions.orbits.vectors import Vector, combined

NAMES = ("mercury", "venus", "earth", "mars", "jupiter", "saturn", "uranus", "neptune")
EARTH = NAMES.index("earth")

AU, DAY, SUN_MU = 149_597_870_700.0, 86_400.0, 1.3271244004127942e20
FIRST_EPOCH, LAST_EPOCH = -73_048.0, 18_263.0  # 1800-01-01 and 2050-01-01

MU = 1e9 * np.array([22032, 324859, 398600.4418, 42828, 126686534, 37931187, 5793939, 6836529])
RADII = 1e3 * np.array([2440, 6052, 6378, 3397, 71492, 60330, 25362, 24622])
SAFE_RADII = RADII * np.array([1.1, 1.1, 1.1, 1.1, 9, 1.1, 1.1, 1.1])  # Jupiter's for radiation

# Semi-major axis (au), eccentricity and, in degrees: inclination, mean longitude, and the
# longitudes of the perihelion and of the ascending node.
_ELEMENTS = np.array(
    [
        [0.38709927, 0.20563593, 7.00497902, 252.2503235, 77.45779628, 48.33076593],
        [0.72333566, 0.00677672, 3.39467605, 181.9790995, 131.60246718, 76.67984255],
        [1.00000261, 0.01671123, -0.00001531, 100.46457166, 102.93768193, 0.0],
        [1.52371034, 0.0933941, 1.84969142, -4.55343205, -23.94362959, 49.55953891],
        [5.202887, 0.04838624, 1.30439695, 34.39644051, 14.72847983, 100.47390909],
        [9.53667594, 0.05386179, 2.48599187, 49.95424423, 92.59887831, 113.66242448],
        [19.18916464, 0.04725744, 0.77263783, 313.23810451, 170.9542763, 74.01692503],
        [30.06992276, 0.00859048, 1.77004347, -55.12002969, 44.96476227, 131.78422574],
    ]
)
_PER_CENTURY = np.array(
    [
        [0.00000037, 0.00001906, -0.00594749, 149472.67411175, 0.16047689, -0.12534081],
        [0.0000039, -0.00004107, -0.0007889, 58517.81538729, 0.00268329, -0.27769418],
        [0.00000562, -0.00004392, -0.01294668, 35999.37244981, 0.32327364, 0.0],
        [0.00001847, 0.00007882, -0.00813131, 19140.30268499, 0.44441088, -0.29257343],
        [-0.00011607, -0.00013253, -0.00183714, 3034.74612775, 0.21252668, 0.20469106],
        [-0.0012506, -0.00050991, 0.00193609, 1222.49362201, -0.41897216, -0.28867794],
        [-0.00196176, -0.00004397, -0.00242939, 428.48202785, 0.40805281, 0.04240589],
        [0.00026291, 0.00005105, 0.00035372, 218.45945325, -0.32241464, -0.00508664],
    ]
)

AXES = AU * _ELEMENTS[:, 0]
PERIODS = 2 * np.pi * np.sqrt(AXES**3 / SUN_MU) / DAY


@inlined
def _element(body: int, index: int, epoch: float) -> float:
    return _ELEMENTS[body, index] + _PER_CENTURY[body, index] * ((epoch - 0.5) / 36_525)


@outlined
def state(body: int, epoch: float) -> tuple[Vector, Vector]:
    """Position and velocity on the two-body orbit that has the elements of this epoch."""
    a, e = AU * _element(body, 0, epoch), _element(body, 1, epoch)
    perihelion, node = _element(body, 4, epoch), _element(body, 5, epoch)
    mean = math.radians((_element(body, 3, epoch) - perihelion) % 360)
    anomaly = mean + e * math.sin(mean)
    for _ in range(4):  # Newton's method on Kepler's equation; enough for Mercury
        anomaly -= (anomaly - e * math.sin(anomaly) - mean) / (1 - e * math.cos(anomaly))

    tilt, turn = math.radians(_element(body, 2, epoch)), math.radians(perihelion - node)
    to_node = math.cos(math.radians(node)), math.sin(math.radians(node)), 0.0
    across = -to_node[1] * math.cos(tilt), to_node[0] * math.cos(tilt), math.sin(tilt)
    major = combined(math.cos(turn), to_node, math.sin(turn), across)
    minor = combined(-math.sin(turn), to_node, math.cos(turn), across)

    cos, sin, squash = math.cos(anomaly), math.sin(anomaly), math.sqrt(1 - e * e)
    speed = math.sqrt(SUN_MU / a) / (1 - e * cos)
    position = combined(a * (cos - e), major, a * squash * sin, minor)
    return position, combined(-speed * sin, major, speed * squash * cos, minor)


@inlined
def longitude(body: int, epoch: float) -> float:
    """The planet's angle round the Sun in turns, to first order in its eccentricity."""
    mean = _element(body, 3, epoch)
    swing = 2 * _ELEMENTS[body, 1] * math.sin(math.radians(mean - _ELEMENTS[body, 4]))
    return (mean + math.degrees(swing)) / 360


@inlined
def hohmann_days(start: int, end: int) -> float:
    """Half the period of the ellipse that touches both orbits."""
    return math.pi * math.sqrt(((AXES[start] + AXES[end]) / 2) ** 3 / SUN_MU) / DAY

"""Points along orbits and arcs, for pictures. Each result is float64 [points, 3], in au."""

import numpy as np

from mcts_rl.compile.jit import Array, Record
from mcts_rl.missions.orbits.bodies import state
from mcts_rl.missions.orbits.kepler import AU, SUN_MU, period
from mcts_rl.missions.orbits.vectors import State, Vector

_POINTS = 720
_FARTHEST = 200 * AU  # of an open orbit


def orbit(body: Record, epoch: float) -> Array:
    return _conic(state(body, epoch), 2 * np.pi)


def arc(start: State, end: Vector, seconds: float) -> Array:
    """The path from `start` to `end`. Of several whole turns, only one is drawn."""
    normal = np.cross(*start)
    sine = np.cross(start[0], end) @ normal / np.linalg.norm(normal)
    cosine = np.dot(start[0], end)
    turns = seconds / period(start)
    return _conic(start, np.arctan2(sine, cosine) % (2 * np.pi) + 2 * np.pi * (turns > 0.9999))


def _conic(start: State, sweep: float) -> Array:
    """The two-body path through `sweep` radians: r = p / (1 + e · direction)."""
    position, velocity = np.array(start)
    momentum = np.cross(position, velocity)
    outward = position / np.linalg.norm(position)
    eccentricity = np.cross(velocity, momentum) / SUN_MU - outward
    onward = np.cross(momentum / np.linalg.norm(momentum), outward)
    angles = np.linspace(0, sweep, _POINTS * (1 + int(sweep / (2 * np.pi))))[:, None]
    directions = np.cos(angles) * outward + np.sin(angles) * onward
    latus = momentum @ momentum / SUN_MU
    radii = latus / np.maximum(1 + directions @ eccentricity, latus / _FARTHEST)
    return directions * radii[:, None] / AU

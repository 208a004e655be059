"""Points along orbits and arcs, for pictures. Each result is float64 [points, 3], in au."""

import numpy as np

from mcts_rl.compile.jit import Array
from mcts_rl.missions.orbits import lambert
from mcts_rl.missions.orbits.planets import AU, DAY, PERIODS, SUN_MU, state

_POINTS = 720  # in each turn


def place(body: int, epoch: float) -> Array:
    return np.array(state(body, epoch)[0]) / AU


def orbit(body: int, epoch: float) -> Array:
    position, velocity = np.array(state(body, epoch))
    return _conic(position, velocity, 2 * np.pi)


def stay(body: int, arrival: float, departure: float) -> Array:
    last = min(departure, arrival + PERIODS[body])
    return np.array([place(body, epoch) for epoch in np.linspace(arrival, last, _POINTS // 4)])


def arc(bodies: tuple[int, int], epochs: tuple[float, float], branch: int) -> Array:
    start, end = (state(body, epoch)[0] for body, epoch in zip(bodies, epochs, strict=True))
    velocity = lambert.solve(start, end, (epochs[1] - epochs[0]) * DAY, branch)[1]
    normal = np.cross(start, velocity)
    sine, cosine = np.cross(start, end) @ normal / np.linalg.norm(normal), np.dot(start, end)
    sweep = np.arctan2(sine, cosine) % (2 * np.pi) + 2 * np.pi * lambert.revolutions_of(branch)
    return _conic(np.array(start), np.array(velocity), sweep)


def _conic(position: Array, velocity: Array, sweep: float) -> Array:
    """The two-body path through `sweep` radians: r = p / (1 + e · direction)."""
    momentum, outward = np.cross(position, velocity), position / np.linalg.norm(position)
    eccentricity = np.cross(velocity, momentum) / SUN_MU - outward
    onward = np.cross(momentum / np.linalg.norm(momentum), outward)
    angles = np.linspace(0, sweep, _POINTS * (1 + int(sweep / (2 * np.pi))))[:, None]
    directions = np.cos(angles) * outward + np.sin(angles) * onward
    radii = momentum @ momentum / SUN_MU / (1 + directions @ eccentricity)
    return directions * radii[:, None] / AU

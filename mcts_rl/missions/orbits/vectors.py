"""Vectors as tuples of three floats, which compiled code keeps in registers."""

import math
from typing import TypeAlias

from mcts_rl.compile.jit import Array, inlined

Vector: TypeAlias = tuple[float, float, float]
Axes: TypeAlias = tuple[Vector, Vector, Vector]
State: TypeAlias = tuple[Vector, Vector]  # a position and a velocity

ZERO = (0.0, 0.0, 0.0)


@inlined
def vector(numbers: Array) -> Vector:
    return numbers[0], numbers[1], numbers[2]


@inlined
def store(numbers: Array, a: Vector) -> None:
    numbers[0], numbers[1], numbers[2] = a


@inlined
def scaled(p: float, a: Vector) -> Vector:
    return p * a[0], p * a[1], p * a[2]


@inlined
def combined(p: float, a: Vector, q: float, b: Vector) -> Vector:
    """p a + q b."""
    return p * a[0] + q * b[0], p * a[1] + q * b[1], p * a[2] + q * b[2]


@inlined
def minus(a: Vector, b: Vector) -> Vector:
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


@inlined
def dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@inlined
def cross(a: Vector, b: Vector) -> Vector:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@inlined
def length(a: Vector) -> float:
    return math.sqrt(dot(a, a))


@inlined
def plus(a: Vector, b: Vector) -> Vector:
    return a[0] + b[0], a[1] + b[1], a[2] + b[2]


@inlined
def unit(a: Vector) -> Vector:
    return scaled(1 / length(a), a)


@inlined
def components(a: Vector, axes: Axes) -> Vector:
    return dot(a, axes[0]), dot(a, axes[1]), dot(a, axes[2])


@inlined
def assembled(parts: Vector, axes: Axes) -> Vector:
    """The vector that has these `components`."""
    return plus(combined(parts[0], axes[0], parts[1], axes[1]), scaled(parts[2], axes[2]))

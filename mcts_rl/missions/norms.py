"""One step in minimising a sum of lengths and of positive parts.

Good flights lie at the corners of such a sum, where burns vanish and limits bind. So each length
|r| is rounded to sqrt(r² + smoothing²). A step minimises the sum with each r made linear, plus a
quadratic for their curvature. It uses the primal-dual Newton method of Chan, Golub and Mulet
(1999), whose dual variables tell it of a corner that plain Newton steps would cross.
"""

import math
from typing import NamedTuple

import numpy as np

from mcts_rl.compile.jit import Array, Record, inlined, separate
from mcts_rl.missions.orbits.vectors import (
    ZERO,
    Vector,
    combined,
    dot,
    length,
    plus,
    scaled,
    store,
    vector,
)

_MOST_VARIABLES = 13  # in one term
_TERM = np.dtype(
    [
        ("is_one_sided", np.int64),  # it is then the positive part of its first component
        ("count", np.int64),
        ("variables", np.int64, _MOST_VARIABLES),
        ("slopes", np.float64, (_MOST_VARIABLES, 3)),
        ("value", np.float64, 3),  # before the step
        ("tried", np.float64, 3),  # where it was last worked out
        ("linear", np.float64, 3),  # after the step, by the model
        ("change", np.float64, 3),  # along the present direction
        ("dual", np.float64, 3),  # within the unit ball
    ],
    align=True,
)
_NEWTON_STEPS = 12


class Model(NamedTuple):
    terms: Array  # _TERM
    curvature: Array  # float64 [N, N], of which the lower triangle is used
    step: Array  # float64 [N]
    # Working space.
    matrix: Array
    direction: Array
    firsts: Array  # int64 [N]: each row's first entry that is not zero


def new_model(terms: int, size: int) -> Model:
    square = np.zeros((2, size, size))
    line = np.zeros((2, size))
    return Model(
        np.zeros(terms, _TERM), square[0], line[0], square[1], line[1], np.zeros(size, np.int64)
    )


@inlined
def size_of(term: Record, value: Vector, smoothing: float) -> float:
    rounded = math.sqrt(dot(value, value) + smoothing * smoothing)
    return (value[0] + rounded) / 2 if term.is_one_sided else rounded


@inlined
def multiplier(term: Record, dual: Vector) -> Vector:
    """The slope of a term's size, if that of the rounded length is `dual`."""
    return ((1 + dual[0]) / 2, 0.0, 0.0) if term.is_one_sided else dual


@inlined
def rounded_slope(value: Vector, smoothing: float) -> Vector:
    return scaled(1 / math.sqrt(dot(value, value) + smoothing * smoothing), value)


@separate
def improve_step(model: Model, smoothing: float, damping: float) -> float:
    """Move `step` and each `linear` to the model's minimum.

    Return how far the model fell, or NaN if it needs more `damping` to have a minimum.
    """
    gain = 0.0
    direction = model.direction
    for _ in range(_NEWTON_STEPS):
        _newton_system(model, smoothing, damping)
        if not _solve_system(model):
            return math.nan
        slope = bend = 0.0  # of the quadratic, along the direction
        for row in range(len(direction)):
            pull = _curved(model, direction, row) + damping * direction[row]
            slope += pull * model.step[row]
            bend += pull * direction[row]
        for term in model.terms:
            change = ZERO
            for index in range(term.count):
                move = direction[term.variables[index]]
                change = combined(1.0, change, move, vector(term.slopes[index]))
            store(term.change, change)

        share = _line_search(model.terms, smoothing, slope, bend)
        fall = -share * (slope + share * bend / 2)
        for row in range(len(direction)):
            model.step[row] += share * direction[row]
        for term in model.terms:
            fall += _advance(term, share, smoothing) if term.count else 0.0
        gain += fall
        if share == 1 and fall < max(0.02 * gain, 1e-3 * smoothing):
            break
    return gain


@inlined
def _curved(model: Model, move: Array, row: int) -> float:
    total = 0.0
    for column in range(model.firsts[row], row):
        total += model.curvature[row, column] * move[column]
    for column in range(row, min(row + 2 * _MOST_VARIABLES, len(move))):
        total += model.curvature[column, row] * move[column]
    return total


@separate
def _newton_system(model: Model, smoothing: float, damping: float) -> None:
    """Write the matrix, and minus the gradient to `direction`."""
    matrix = model.matrix
    downhill = model.direction
    for row in range(len(downhill)):
        for column in range(model.firsts[row], row + 1):
            matrix[row, column] = model.curvature[row, column]
        matrix[row, row] += damping
        downhill[row] = -_curved(model, model.step, row) - damping * model.step[row]
    for term in model.terms:
        if term.count == 0:
            continue
        value = vector(term.linear)
        dual = vector(term.dual)
        slope = rounded_slope(value, smoothing)
        stiffness = 1 / math.hypot(length(value), smoothing)
        pull = multiplier(term, slope)
        stiffness = stiffness / (1 + term.is_one_sided)
        for one in range(term.count):
            row = term.variables[one]
            a = vector(term.slopes[one])
            downhill[row] -= dot(pull, a)
            bent = plus(a, combined(-dot(slope, a) / 2, dual, -dot(dual, a) / 2, slope))
            for other in range(one + 1):
                matrix[row, term.variables[other]] += stiffness * dot(
                    bent, vector(term.slopes[other])
                )


@separate
def _solve_system(model: Model) -> bool:
    """Solve for `direction` by Cholesky's method. Return whether the matrix is positive definite.

    The factors are zero to the left of each row's first entry.
    """
    matrix = model.matrix
    x = model.direction
    firsts = model.firsts
    for row in range(len(x)):
        for column in range(firsts[row], row + 1):
            rest = matrix[row, column]
            for inner in range(max(firsts[row], firsts[column]), column):
                rest -= matrix[row, inner] * matrix[column, inner]
            if column < row:
                matrix[row, column] = rest * matrix[column, column]
                x[row] -= matrix[row, column] * x[column]
            elif rest > 0:
                matrix[row, row] = 1 / math.sqrt(rest)
                x[row] *= matrix[row, row]
            else:
                return False
    for row in range(len(x) - 1, -1, -1):
        x[row] *= matrix[row, row]
        for column in range(firsts[row], row):
            x[column] -= matrix[row, column] * x[row]
    return True


@separate
def _line_search(terms: Array, smoothing: float, slope: float, bend: float) -> float:
    """The whole step if that lowers the model, or else the share at which it turns upward."""
    rise = slope + bend / 2
    for term in terms:
        if term.count:
            value = vector(term.linear)
            rise += size_of(term, plus(value, vector(term.change)), smoothing)
            rise -= size_of(term, value, smoothing)
    low, high = 0.0, 1.0
    for _ in range(0 if rise <= 0 else 24):
        share = (low + high) / 2 if low else high / 4
        rate = slope + share * bend
        for term in terms:
            if term.count:
                value = combined(1.0, vector(term.linear), share, vector(term.change))
                rate += dot(multiplier(term, rounded_slope(value, smoothing)), vector(term.change))
        low, high = (share, high) if rate < 0 else (low, share)
        if high - low < 0.01 * high:
            break
    return high


@inlined
def _advance(term: Record, share: float, smoothing: float) -> float:
    """Move a term along the direction, and return by how much it shrank."""
    value = vector(term.linear)
    change = vector(term.change)
    dual = vector(term.dual)
    slope = rounded_slope(value, smoothing)
    rounded = math.hypot(length(value), smoothing)
    dual = plus(slope, combined(1 / rounded, change, -dot(slope, change) / rounded, dual))
    store(term.dual, scaled(1 / max(length(dual), 1.0), dual))
    store(term.linear, combined(1.0, value, share, change))
    return size_of(term, value, smoothing) - size_of(term, vector(term.linear), smoothing)

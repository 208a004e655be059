"""A flight's dates and aims as variables, and its burns and limits as the terms of a `Model`.

An arc has up to six variables, and its account depends on those and on the arc before. So a few
nudged copies of each arc give every slope and curvature, by finite differences.
"""

import math
from typing import NamedTuple

import numpy as np

from mcts_rl.compile.jit import Array, Record, as_int64, inlined, outlined, separate
from mcts_rl.missions import accounts as parts
from mcts_rl.missions.accounts import ACCOUNT, PARTS, PER_DAY, UNPOWERED, price
from mcts_rl.missions.arcs import ARC, aim_size, fly, fly_between
from mcts_rl.missions.flight import kind_at
from mcts_rl.missions.grid import Grid
from mcts_rl.missions.mission import FLYBY
from mcts_rl.missions.norms import Model, multiplier, new_model
from mcts_rl.missions.orbits.bodies import state
from mcts_rl.missions.orbits.vectors import vector
from mcts_rl.missions.timetable import date_at, list_spans, new_spans, stays

UNIT = 1000.0  # m/s, in the terms and in the aims
STRICTNESS = 20.0  # how much more than a burn a passed limit counts
_MARGIN = 0.01  # m/s that are kept from each limit
_DATE_UNIT = 0.01  # of the body's period, or of _LONGEST_YEAR if that is shorter
_LONGEST_YEAR = 3650.0  # days
_ANGLE_UNIT = 0.2  # radians
_NUDGE = 3e-4  # the step of the finite differences, in each variable's unit
_NONE = -1

# The first part of each of an arc's terms. A term of three parts is a length.
_FIRSTS = np.array(
    [
        parts.LEAVING,
        parts.EXCESS,
        parts.MANOEUVRE,
        parts.STOPPING,
        *range(parts.LATENESS, PARTS + 1),
    ]
)
_LEAVING, _EXCESS, _TERMS = 0, 1, len(_FIRSTS) - 1

_LEG = np.dtype(
    [
        ("count", np.int64),
        ("variables", np.int64, 6),  # departure, arrival and aim
        # A slack variable that stands for the positive part of EXCESS in a flyby's burn.
        ("slack", np.int64),
        ("weights", np.float64, PARTS),
    ],
    align=True,
)


class Problem(NamedTuple):
    point: Array  # float64 [N]
    units: Array  # float64 [N]
    dates: Array  # int64: the variable of each of the timetable's dates
    legs: Array  # _LEG, for the arc to each encounter
    spans: Array  # the limits on dates, from `list_spans`
    accounts: Array  # ACCOUNT
    nudged: Array  # ARC [E, 7, 7]. See `_nudges`
    priced: Array  # ACCOUNT [2]
    pulls: Array  # float64 [PARTS + 12]
    solves: Array  # int64 [1]


def new_problem(encounters: int, solves: Array) -> tuple[Problem, Model]:
    """Allocate room for any flight of up to this many encounters."""
    size = 6 * encounters
    spans = new_spans(encounters)
    problem = Problem(
        np.zeros(size),
        np.zeros(size),
        np.zeros(2 * encounters, np.int64),
        np.zeros(encounters, _LEG),
        spans,
        np.zeros(encounters, ACCOUNT),
        np.zeros((encounters, 7, 7), ARC),
        np.zeros(2, ACCOUNT),
        np.zeros(PARTS + 12),
        solves,
    )
    return problem, new_model(_TERMS * encounters + 2 * len(spans), size)


@inlined
def _declare(problem: Problem, size: int, value: float, unit: float) -> int:
    problem.point[size] = value / unit
    problem.units[size] = unit
    return size + 1


@separate
def pose(grid: Grid, flight: Record, problem: Problem, room: Model) -> Model:
    """Number the variables in the order of time. `accounts` must be those of the flight."""
    size = as_int64(0)
    problem.dates[0] = _NONE
    for index in range(flight.last + 1):
        there = flight.encounters[index]
        leg = problem.legs[index]
        unit = _DATE_UNIT * min(grid.bodies[there.body].period, _LONGEST_YEAR)
        leg.count = 2 + aim_size(there) if index else 0
        leg.slack = _NONE
        if index:
            here = flight.encounters[index - 1]
            for part in range(PARTS):
                leg.weights[part] = (1.0 if part < parts.LATENESS else STRICTNESS) / UNIT
            if kind_at(grid, here) == FLYBY:
                for part in range(0 if there.is_steered else parts.EXCESS, parts.MANOEUVRE):
                    leg.weights[part] = UNPOWERED / UNIT
                if not there.is_steered and grid.bodies[here.body].mu > 0:
                    excess = max(problem.accounts[index].parts[parts.EXCESS], 0.0)
                    leg.slack = size
                    size = _declare(problem, size, excess, UNIT)
            for axis in range(leg.count - 2):
                leg.variables[2 + axis] = size
                size = _declare(problem, size, there.aim[axis], UNIT if axis < 3 else _ANGLE_UNIT)
            leg.variables[0] = problem.dates[2 * index - 1]
            leg.variables[1] = size
            problem.dates[2 * index] = size
            size = _declare(problem, size, there.arrival, unit)
        if stays(grid, flight, index):
            size = _declare(problem, size, there.departure, unit)
        problem.dates[2 * index + 1] = size - 1

    first = _TERMS * flight.last
    spans = list_spans(grid, flight, problem.spans)
    terms = room.terms[: first + 2 * spans]
    for number, term in enumerate(terms):
        part = _FIRSTS[number % _TERMS]
        term.is_one_sided = number >= first or part == parts.EXCESS or part > parts.LATENESS
        term.count = 0
        term.tried[:] = 0
    return Model(
        terms, room.curvature, room.step[:size], room.matrix, room.direction[:size], room.firsts
    )


@separate
def try_step(grid: Grid, flight: Record, problem: Problem, model: Model) -> bool:
    """Move the flight to `point` + `step`, and write each term's `tried`, if every arc exists."""
    point, units, step = problem.point, problem.units, model.step
    for index in range(flight.last + 1):
        there = flight.encounters[index]
        leg = problem.legs[index]
        at = problem.dates[2 * index + 1]
        there.departure = (point[at] + step[at]) * units[at]
        if index == 0:
            continue
        at = problem.dates[2 * index]
        there.arrival = (point[at] + step[at]) * units[at]
        for axis in range(leg.count - 2):
            at = leg.variables[2 + axis]
            there.aim[axis] = (point[at] + step[at]) * units[at]

        here = flight.encounters[index - 1]
        before = problem.accounts[index - 1].arc
        account = problem.accounts[index]
        problem.solves[0] += 1
        fly_between(grid.bodies, here, there, vector(before.offset), account.arc)
        if not account.arc.exists:
            return False
        price(grid, here, there, vector(before.arriving), account.arc, account)
        terms = model.terms[_TERMS * (index - 1) :]
        for number in range(_TERMS):
            for part in range(_FIRSTS[number], _FIRSTS[number + 1]):
                value = account.parts[part] + _MARGIN * (part > parts.LATENESS)
                terms[number].tried[part - _FIRSTS[number]] = leg.weights[part] * value
        if leg.slack != _NONE:
            terms[_LEAVING].tried[1] = point[leg.slack] + step[leg.slack]
            terms[_EXCESS].tried[0] -= UNPOWERED * terms[_LEAVING].tried[1]

    terms = model.terms[_TERMS * flight.last :]
    weight = STRICTNESS * PER_DAY / UNIT
    for number, span in enumerate(problem.spans[: len(terms) // 2]):
        days = date_at(flight, span.later) - date_at(flight, span.earlier)
        terms[2 * number].tried[0] = (
            weight * (span.fewest - days) if span.fewest > -math.inf else -1
        )
        terms[2 * number + 1].tried[0] = weight * (days - span.most) if span.most < math.inf else -1
    return True


@outlined
def _add_slope(term: Record, variable: int, component: int, slope: float) -> None:
    """A term keeps its variables in rising order."""
    if slope == 0 or variable == _NONE:
        return
    place = term.count
    while place > 0 and term.variables[place - 1] >= variable:
        place -= 1
    if place == term.count or term.variables[place] != variable:
        for later in range(term.count, place, -1):
            term.variables[later] = term.variables[later - 1]
            for axis in range(3):
                term.slopes[later, axis] = term.slopes[later - 1, axis]
        term.variables[place] = variable
        term.count += 1
        term.slopes[place, 0] = term.slopes[place, 1] = term.slopes[place, 2] = 0.0
    term.slopes[place, component] += slope


@inlined
def _nudges(one: int, other: int, variable: int) -> int:
    """Copy [i, j] of an arc has its variables i - 1 and j - 1 raised, for i > j.

    Copy [0, j] has variable j - 1 lowered, and [0, 0] is not nudged.
    """
    return (one == variable + 1) + (other == variable + 1) * (1 if one else -1)


@separate
def _nudge_arc(grid: Grid, flight: Record, problem: Problem, index: int) -> bool:
    here, there = flight.encounters[index - 1], flight.encounters[index]
    leg = problem.legs[index]
    start, end = grid.bodies[here.body], grid.bodies[there.body]
    aim = there.aim
    early, late = _NUDGE * problem.units[leg.variables[0]], _NUDGE * problem.units[leg.variables[1]]
    left, came = here.departure, there.arrival
    offset = vector(problem.accounts[index - 1].arc.offset)
    origins = state(start, left - early), state(start, left), state(start, left + early)
    goals = state(end, came - late), state(end, came), state(end, came + late)
    problem.nudged[index, 0, 0] = problem.accounts[index].arc
    for i in range(leg.count + 1):
        for j in range(0 if i else 1, i if i else leg.count + 1):
            a, b = _nudges(i, j, 0), _nudges(i, j, 1)
            arc = problem.nudged[index, i, j]
            aimed = (
                aim[0] + _NUDGE * UNIT * _nudges(i, j, 2),
                aim[1] + _NUDGE * UNIT * _nudges(i, j, 3),
                aim[2] + _NUDGE * UNIT * _nudges(i, j, 4),
                aim[3] + _NUDGE * _ANGLE_UNIT * _nudges(i, j, 5),
            )
            fly(
                there,
                aimed,
                origins[a + 1],
                offset,
                goals[b + 1],
                came - left + b * late - a * early,
                arc,
            )
            problem.solves[0] += 1
            if not arc.exists:
                return False
    return True


@separate
def _price_nudged(
    grid: Grid, flight: Record, problem: Problem, index: int, one: int, other: int, row: int
) -> float:
    """Price an arc into a row of `priced`, and return the sum of its parts times their `pulls`.

    The nudges are numbered as in `_nudges`, through the earlier arc's variables and then its own.
    """
    count = problem.legs[index - 1].count
    i, j = one * (one <= count), other * (other <= count)
    k, m = max(one - count, 0), max(other - count, 0)
    before = problem.nudged[index - 1, j, 0] if one > count else problem.nudged[index - 1, i, j]
    here, there = flight.encounters[index - 1], flight.encounters[index]
    priced = problem.priced[row]
    price(grid, here, there, vector(before.arriving), problem.nudged[index, k, m], priced)
    total = 0.0
    for part in range(PARTS):
        total += problem.pulls[part] * (priced.parts[part] - problem.accounts[index].parts[part])
    return total


@inlined
def _variable(problem: Problem, index: int, nudge: int) -> int:
    before = problem.legs[index - 1]
    if nudge <= before.count:
        return before.variables[nudge - 1]
    return problem.legs[index].variables[nudge - 1 - before.count]


@separate
def _differentiate(grid: Grid, flight: Record, problem: Problem, model: Model, index: int) -> None:
    leg = problem.legs[index]
    terms = model.terms[_TERMS * (index - 1) :]
    priced = problem.priced
    for number in range(_TERMS):
        pull = multiplier(terms[number], vector(terms[number].dual))
        for part in range(_FIRSTS[number], _FIRSTS[number + 1]):
            problem.pulls[part] = leg.weights[part] * pull[part - _FIRSTS[number]]
    if leg.slack != _NONE:
        _add_slope(terms[_LEAVING], leg.slack, as_int64(1), 1.0)
        _add_slope(terms[_EXCESS], leg.slack, as_int64(0), -UNPOWERED)

    earlier = problem.legs[index - 1].count
    raised = problem.pulls[PARTS - 1 :]
    zero = as_int64(0)
    first = 1 if kind_at(grid, flight.encounters[index - 1]) == FLYBY else earlier + 1
    for one in range(first, earlier + leg.count + 1):
        row = _variable(problem, index, one)
        raised[one] = _price_nudged(grid, flight, problem, index, one, zero, zero)
        lowered = _price_nudged(grid, flight, problem, index, zero, one, zero + 1)
        model.curvature[row, row] += (raised[one] + lowered) / _NUDGE**2
        for number in range(_TERMS):
            for part in range(_FIRSTS[number], _FIRSTS[number + 1]):
                slope = (
                    leg.weights[part]
                    * (priced[0].parts[part] - priced[1].parts[part])
                    / (2 * _NUDGE)
                )
                _add_slope(terms[number], row, part - _FIRSTS[number], slope)
        for other in range(first, one):
            column = _variable(problem, index, other)
            both = _price_nudged(grid, flight, problem, index, one, other, zero)
            bend = (both - raised[one] - raised[other]) / _NUDGE**2
            model.curvature[max(row, column), min(row, column)] += bend * (1 + (row == column))


@separate
def linearise(grid: Grid, flight: Record, problem: Problem, model: Model) -> bool:
    """Fit the model where `try_step` last left the flight, if the arcs beside it exist."""
    for row in range(len(model.step)):
        model.curvature[row, : row + 1] = 0.0
        model.firsts[row] = row
    for term in model.terms:
        term.count = 0
    for index in range(1, flight.last + 1):
        if not _nudge_arc(grid, flight, problem, index):
            return False
        _differentiate(grid, flight, problem, model, index)

    terms = model.terms[_TERMS * flight.last :]
    weight = STRICTNESS * PER_DAY / UNIT
    for number, span in enumerate(problem.spans[: len(terms) // 2]):
        for date, sign in ((span.earlier, -weight), (span.later, weight)):
            at = problem.dates[date]
            slope = sign * problem.units[at] if at != _NONE else 0.0
            _add_slope(terms[2 * number], at, as_int64(0), -slope * (span.fewest > -math.inf))
            _add_slope(terms[2 * number + 1], at, as_int64(0), slope * (span.most < math.inf))
    for term in model.terms:
        for place in range(term.count):
            row = term.variables[place]
            model.firsts[row] = min(model.firsts[row], term.variables[0])
    return True

"""Pattern features that all actions share, made from a row of C numbers for each action.

A quantity is a column, a ratio of two, or a distance between rows. Each gives three groups: its
value, its rank among the legal actions, and its place in their range. The last two mean the same in
a larger instance.
"""

import itertools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from mcts_rl.compile.jit import Array, inlined, kernel, outlined
from mcts_rl.games.game import FeatureGroup, Pattern
from mcts_rl.priors.reading import Column

_COLUMN, _RATIO, _FROM_MEAN, _FROM_FIRST, _FROM_NEAREST = range(5)
_MOST_DIVIDED = 6  # columns that form ratios
_MOST_COMPARED = 200  # rows among which the nearest is sought
_LOW_RANKS, _HIGH_RANKS = 5, 3
_RANKS = (
    *(f"{x}lowest" for x in ("", "2nd ", "3rd ", "4th ", "5th ")),
    *(f"{x}highest" for x in ("", "2nd ", "3rd ")),
    "in the middle",
    "the same for all",
)
_NEAR_AN_END = np.array([1e-9, 0.03, 0.06, 0.1, 0.15, 0.22, 0.3, 0.4])
_PLACES = np.concatenate([_NEAR_AN_END, [0.5], 1 - _NEAR_AN_END[::-1]])
_STAGES = ("under a third", "about half", "most")  # of the actions are legal
_STAGE_COUNT = len(_STAGES)
_MIDDLE = _LOW_RANKS + _HIGH_RANKS


class Quantities(NamedTuple):
    """Q quantities, and the cuts between the bins of each."""

    kinds: Array  # int64 [Q, 3]: a kind, and two columns. For a distance, they span the row
    first_cut: Array  # int64 [Q + 1]
    cuts: Array  # float64


def quantities_for(columns: Sequence[Column], count: int, derives: bool) -> list[list[Any]]:
    """Each as [name, kind, column, column]. Unless it `derives` more, they are the columns."""
    names = [column.name for column in columns]
    found: list[list[Any]] = [[name, _COLUMN, index, 0] for index, name in enumerate(names)]
    if not derives:
        return found
    for one, other in itertools.combinations(range(min(len(names), _MOST_DIVIDED)), 2):
        found.append([f"{names[one]} / {names[other]}", _RATIO, one, other])
    for part, group in itertools.groupby(range(len(names)), lambda index: columns[index].part):
        if len(span := list(group)) > 1:
            words = {_FROM_MEAN: "the mean of the legal rows", _FROM_FIRST: "row 0"}
            words |= {_FROM_NEAREST: "the nearest legal row"} if count <= _MOST_COMPARED else {}
            for kind, other_end in words.items():
                found.append([f"{part}, distance to {other_end}", kind, span[0], span[-1]])
    return found


def laid_out(listed: Sequence[Sequence[Any]], cuts: Sequence[Sequence[float]]) -> Quantities:
    kinds = np.array([own[1:] for own in listed], np.int64).reshape(-1, 3)
    return Quantities(kinds, np.cumsum([0, *map(len, cuts)]), np.concatenate([[], *cuts]))


def span(name: str, cuts: Sequence[float], index: int) -> str:
    """A bin in words."""
    low, high = [-np.inf, *cuts, np.inf][index : index + 2]
    if high - low == 1 and low % 1 == 0.5:
        return f"{name} = {low + 0.5:.0f}"
    return f"{name} from {low:.4g} to {high:.4g}"


def groups_of(name: str, cuts: Sequence[float]) -> list[FeatureGroup]:
    def place(feature: int) -> Pattern:
        index, stage = divmod(feature, _STAGE_COUNT)
        low, high = [0, *_PLACES, 1][index : index + 2]
        where = f"{name} at {low:.0%} to {high:.0%} of its range"
        if high - low < 1e-6:
            where = f"{name} at its {'highest' if index else 'lowest'}"
        return Pattern(f"{where}, {_STAGES[stage]} of the actions legal")

    return [
        FeatureGroup(name, len(cuts) + 1, lambda feature: Pattern(span(name, cuts, feature))),
        FeatureGroup(f"rank of {name}", len(_RANKS), lambda x: Pattern(f"{name}: {_RANKS[x]}")),
        FeatureGroup(f"place of {name}", (len(_PLACES) + 1) * _STAGE_COUNT, place),
    ]


@inlined
def bin_of(cuts: Array, first: int, end: int, number: float) -> int:
    """How many of the rising cuts from `first` to `end` it has reached."""
    low, high = first, end
    while low < high:
        middle = (low + high) // 2
        if number < cuts[middle]:
            high = middle
        else:
            low = middle + 1
    return low - first


@outlined
def _measure(kind: Array, rows: Array, allowed: Array, count: int, out: Array) -> None:
    """One quantity, for the first `count` of the `allowed` actions."""
    one, other = kind[1], kind[2]
    for index in range(count):
        number = rows[allowed[index], one]
        if kind[0] == _RATIO:
            number /= rows[allowed[index], other] or 1e-12
        out[index] = number if kind[0] <= _RATIO else 0.0
    for column in range(one, other + 1 if kind[0] in (_FROM_MEAN, _FROM_FIRST) else 0):
        centre = rows[0, column] if kind[0] == _FROM_FIRST else 0.0
        for index in range(count if kind[0] == _FROM_MEAN else 0):
            centre += rows[allowed[index], column] / count
        for index in range(count):
            out[index] += (rows[allowed[index], column] - centre) ** 2
    for index in range(count if kind[0] == _FROM_NEAREST and count > 1 else 0):
        out[index] = np.inf
        for rival in range(count):
            square = np.inf if rival == index else 0.0
            for column in range(one, other + 1):
                square += (rows[allowed[index], column] - rows[allowed[rival], column]) ** 2
            out[index] = min(out[index], square)
    for index in range(count if kind[0] > _RATIO else 0):
        out[index] = math.sqrt(out[index])


@outlined
def write_teams(
    own: Quantities, rows: Array, allowed: Array, count: int, measured: Array, teams: Array
) -> None:
    """Fill the first `count` rows of `teams` (int32 [.., 3 Q]). `measured` is float64 [Q, A]."""
    stage = min(_STAGE_COUNT * count // len(rows), _STAGE_COUNT - 1)
    for quantity in range(len(own.kinds)):
        values, low, high = measured[quantity], np.inf, -np.inf
        _measure(own.kinds[quantity], rows, allowed, count, values)
        for index in range(count):
            low, high = min(low, values[index]), max(high, values[index])
        first, end = own.first_cut[quantity], own.first_cut[quantity + 1]
        for index in range(count):
            below, above, value = 0, 0, values[index]
            for rival in range(count):
                below += values[rival] < value
                above += values[rival] > value
            rank = below if below < _LOW_RANKS else _MIDDLE
            if above < min(_HIGH_RANKS, below):
                rank = _LOW_RANKS + above
            share = (value - low) / (high - low) if high > low else 0.5
            teams[index, 3 * quantity] = bin_of(own.cuts, first, end, value)
            teams[index, 3 * quantity + 1] = rank if below + above else _MIDDLE + 1
            place = bin_of(_PLACES, 0, len(_PLACES), share)
            teams[index, 3 * quantity + 2] = place * _STAGE_COUNT + stage


def teams_of(own: Quantities, rows: Array, legal: Array) -> tuple[Array, Array]:
    """The teams [T, 3 Q] and the quantities [T, Q] of the `legal` [N, A] ones of `rows`."""
    shape = int(legal.sum()), len(own.kinds)
    teams = np.empty((shape[0], 3 * shape[1]), np.int32)
    found = np.empty(shape)
    allowed = legal.nonzero()[1].astype(np.int32)
    measured = np.empty((shape[1], legal.shape[1]))
    if shape[1]:
        _all_teams(own, np.ascontiguousarray(rows), allowed, legal.sum(1), measured, teams, found)
    return teams, found


@kernel
def _all_teams(
    own: Quantities,
    rows: Array,
    allowed: Array,
    counts: Array,
    measured: Array,
    teams: Array,
    found: Array,
) -> None:
    done = 0
    for step, count in enumerate(counts):
        write_teams(own, rows[step], allowed[done:], count, measured, teams[done:])
        for index in range(count):
            for quantity in range(len(measured)):
                found[done + index, quantity] = measured[quantity, index]
        done += count

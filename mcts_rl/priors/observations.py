"""A pattern prior for any environment: its features, and the kernel that applies it.

An observation is read as D numbers, and each is cut into bins. A cell is where one number lies
among fine bins, or two among coarse ones. An action's features are itself together with each cell,
and those of `action_features`. A state's value is a sum over its cells.
"""

import itertools
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from mcts_rl.compile.jit import Array, inlined, kernel
from mcts_rl.compile.pinning import loader
from mcts_rl.errors import PriorError
from mcts_rl.games.game import FeatureGroup, Pattern
from mcts_rl.priors import action_features
from mcts_rl.priors.action_features import Quantities, bin_of, span, write_teams
from mcts_rl.priors.patterns import PatternPrior, check_fits, weights_of
from mcts_rl.priors.prior_file import damaged
from mcts_rl.priors.reading import Reading
from mcts_rl.priors.workspace import workspace_at
from mcts_rl.search.factored import LEVELS, number_of

MAX_NUMBERS = 2560
_MAX_PAIRED = 12
_MAX_CATEGORIES = 4096
_PAIRED_CATEGORIES = 32
_FINE = 12
_COARSE = 6


class _Bins(NamedTuple):
    """V ways to read one number, and G groups of two readings each."""

    numbers: Array  # int64 [V], which number is read
    first_cut: Array  # int64 [V + 1]
    cuts: Array  # float64, rising within each reading
    groups: Array  # int64 [G, 2]. A number that stands alone is paired with the uncut reading 0


class ObservationFeatures:
    """The counterpart of a game's features. `details` is what a prior file stores of it.

    A prior of feature version 1 has no `reading`, no quantities and no values.
    """

    def __init__(self, name: str, details: dict[str, Any], reading: Reading | None) -> None:
        self.name = name
        self.title = name
        self.details = details
        self.reading = reading
        self.options: dict[str, Any] = {}
        self.feature_version = 2 if reading else 1
        self.size = int(details["numbers"])
        self.action_count = int(details["actions"])
        numbers, self._cuts = zip(*details["readings"], strict=True)
        self.bins = bins = _Bins(
            np.array(numbers, np.int64),
            np.cumsum([0, *map(len, self._cuts)]),
            np.concatenate(self._cuts, dtype=np.float64),
            np.array(details["groups"], np.int64).reshape(-1, 2),
        )
        for indices, limit in ((bins.numbers, self.size), (bins.groups, len(numbers))):
            if not 0 <= indices.min(initial=0) <= indices.max(initial=0) < limit:
                raise ValueError("it reads a number that observations lack")
        self._names = reading.names() if reading else [f"x{x}" for x in range(self.size)]
        self.cell_counts = (np.diff(bins.first_cut) + 1)[bins.groups].prod(axis=1)
        self.has_cells = bool(details.get("has_cells", True))  # among an action's features
        listed = details.get("quantities", ())
        cuts = details.get("quantity_cuts", ())
        self.quantities = action_features.laid_out(listed, cuts)
        columns = len(reading.features or reading.columns(self.action_count)) if reading else 0
        if not all(0 <= x < columns for x in self.quantities.kinds[:, 1:].flat):
            raise ValueError("it reads a column that actions lack")
        groups = [self._group(*pair) for pair in bins.groups.tolist() * self.has_cells]
        for quantity, own in zip(listed, cuts, strict=True):
            groups += action_features.groups_of(quantity[0], own)
        self.feature_groups = tuple(groups)
        if sum(group.size for group in groups) > 2**27:
            raise PriorError(
                "these observations and actions make too many features for a pattern prior; wrap "
                "the environment to make them fewer, or train a network"
            )

    def _group(self, first: int, second: int) -> FeatureGroup:
        sizes = len(self._cuts[first]) + 1, len(self._cuts[second]) + 1, self.action_count
        names = {x: self._names[self.bins.numbers[x]] for x in (first, second) if x}

        def describe(feature: int) -> Pattern:
            *cells, output = map(int, np.unravel_index(feature, sizes))
            pairs = zip((first, second), cells, strict=True)
            spans = (span(names[x], self._cuts[x], cell) for x, cell in pairs if x)
            return Pattern(", ".join([self._output_name(output), *spans]))

        return FeatureGroup(" and ".join(names.values()), int(np.prod(sizes)), describe)

    def _output_name(self, output: int) -> str:
        space = self.reading.action_space if self.reading else {"sizes": [self.action_count]}
        if "low" in space:
            part, level = divmod(output, LEVELS)
            low, high = space["low"][part], space["high"][part]
            return f"action[{part}] near {low + (high - low) * (number_of(level, 0) + 1) / 2:.3g}"
        sizes = space["sizes"]
        start = np.zeros(len(space["sizes"]), int) + space.get("start", 0)
        if np.prod(sizes, dtype=float) == self.action_count:
            return f"action {(start + np.unravel_index(output, sizes)).squeeze().tolist()}"
        part = int(np.searchsorted(np.cumsum(sizes), output, "right"))
        return f"action[{part}] = {start[part] + output - sum(sizes[:part])}"

    def cells(self, observations: Array) -> Array:
        """int32 [N, G] for float64 [N, D]."""
        cells = np.empty((len(observations), len(self.bins.groups)), np.int32)
        _fill_cells(self.bins, np.ascontiguousarray(observations), cells)
        return cells


def bins_for(observations: Array) -> dict[str, Any]:
    """The `details` of bins that share `observations` (float64 [N, D]) about evenly."""
    size = observations.shape[1]
    readings: list[tuple[int, list[float]]] = [(0, [])]
    readings += [(i, cuts_for(observations[:, i], _FINE, _MAX_CATEGORIES)) for i in range(size)]
    groups = [(1 + i, 0) for i in range(size)]
    if 1 < size <= _MAX_PAIRED:
        coarse = _COARSE * 2 if size <= 4 and len(observations) > 10_000 else _COARSE
        readings += [
            (i, cuts_for(observations[:, i], coarse, _PAIRED_CATEGORIES)) for i in range(size)
        ]
        groups += itertools.combinations(range(1 + size, 1 + 2 * size), 2)
    return {"numbers": size, "readings": readings, "groups": groups}


def cuts_for(values: Array, bins: int, categories: int) -> list[float]:
    """Whole numbers of few values get a bin each."""
    distinct = np.unique(values := values[np.isfinite(values)])
    if len(distinct) <= categories and (distinct == distinct.round()).all():
        return np.unique([distinct - 0.5, distinct + 0.5]).tolist()
    return np.unique(np.quantile(values, np.arange(1, bins) / bins)).tolist()


def features_of(prior: PatternPrior) -> ObservationFeatures:
    try:
        reading = None if prior.reading is None else Reading(prior.reading)
        features = ObservationFeatures(prior.env, prior.observations or {}, reading)
        values = prior.tables.get("values")
        shape = reading and (reading.players, features.cell_counts.sum(), reading.players)
        if values is not None and values.shape != shape:
            raise ValueError("its values do not fit its bins")
    except (KeyError, TypeError, ValueError, OverflowError, IndexError) as error:
        raise damaged(prior.source, error) from error
    check_fits(prior, features)
    return features


class Patterns(NamedTuple):
    """A pattern prior as `ask_patterns` reads it."""

    bins: _Bins
    quantities: Quantities
    places: Array  # int64 [A, C], of the rows among the numbers; empty if they are the user's own
    logs: Array  # float64, of every strength
    offsets: Array  # int32, where each group starts: any with cells, then those of the quantities
    values: Array  # float32 [P, cells, P], by the mover; or empty
    first_cells: Array  # int64 [G]
    # Working space.
    measured: Array  # float64 [Q, A]
    teams: Array  # int32 [A, 3 Q]


def patterns_of(prior: PatternPrior | None, features: ObservationFeatures) -> Patterns:
    """Without its working space, or the places of its rows."""
    strengths, offsets = weights_of(prior, features.feature_groups)
    values = (prior.tables if prior else {}).get("values", np.zeros((0, 0, 0)))
    return Patterns(
        bins=features.bins,
        quantities=features.quantities,
        places=np.zeros((0, 0), np.int64),
        logs=np.log(strengths).astype(np.float64),
        offsets=offsets,
        values=np.array(values, np.float32),
        first_cells=np.cumsum([0, *features.cell_counts], dtype=np.int64),
        measured=np.zeros((0, 0)),
        teams=np.zeros((0, 0), np.int32),
    )


def with_space(patterns: Patterns, count: int, places: Sequence[Array]) -> Patterns:
    """For one search among `count` actions. `places` has an array for each column."""
    size = len(patterns.quantities.kinds)
    return patterns._replace(
        places=np.array(places, np.int64).reshape(-1, count).T.copy(),
        measured=np.zeros((size, count)),
        teams=np.zeros((count, 3 * size), np.int32),
    )


NO_BINS: dict[str, Any] = {"readings": [(0, [])], "groups": []}
_patterns_at = loader(
    patterns_of(None, ObservationFeatures("", NO_BINS | {"numbers": 1, "actions": 1}, None))
)


@inlined
def _cell(bins: _Bins, group: int, numbers: Array) -> int:
    cell = 0
    for reading in bins.groups[group]:
        first, end = bins.first_cut[reading], bins.first_cut[reading + 1]
        index = bin_of(bins.cuts, first, end, numbers[bins.numbers[reading]])
        cell = cell * (end - first + 1) + index
    return cell


@kernel
def _fill_cells(bins: _Bins, observations: Array, cells: Array) -> None:
    for row in range(len(observations)):
        for group in range(len(bins.groups)):
            cells[row, group] = _cell(bins, group, observations[row])


@kernel
def ask_patterns(model: int, workspace: int, player: int) -> None:
    own, space = _patterns_at(model), workspace_at(workspace)
    allowed = space.allowed
    logits = space.logits
    count = space.length[0]
    shared = own.teams.shape[1]
    with_cells = len(own.offsets) - shared
    for index in range(count):
        logits[allowed[index]] = 0.0
    for each in range(len(space.values)):
        space.values[each] = 0.0
    for group in range(len(own.bins.groups)):
        cell = _cell(own.bins, group, space.numbers)
        for index in range(count if with_cells else 0):
            output = allowed[index]
            logits[output] += own.logs[own.offsets[group] + len(logits) * cell + output]
        for each in range(len(own.values) if player < len(own.values) else 0):
            space.values[each] += own.values[player, own.first_cells[group] + cell, each]
    if shared:
        for action in range(len(own.places)):
            for column in range(own.places.shape[1]):
                space.rows[action, column] = space.numbers[own.places[action, column]]
        write_teams(own.quantities, space.rows, allowed, count, own.measured, own.teams)
        for index in range(count):
            for group in range(shared):
                feature = own.offsets[with_cells + group] + own.teams[index, group]
                logits[allowed[index]] += own.logs[feature]

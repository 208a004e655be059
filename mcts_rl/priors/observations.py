"""Move features for any one-player environment: an action together with where the observation lies.

An observation is read as D numbers, and each is cut into bins. A group of features looks at one
number through fine bins, or at two through coarse ones.
"""

import itertools
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from mcts_rl.compile.jit import Array, inlined, kernel, prepare
from mcts_rl.errors import PriorError
from mcts_rl.files import PathLike
from mcts_rl.games.game import FeatureGroup, Pattern
from mcts_rl.priors.patterns import PatternPrior, Weights, check_fits, load_patterns, weights_of
from mcts_rl.priors.prior_file import damaged

MAX_NUMBERS = 512
_MAX_PAIRED, _MAX_CATEGORIES, _PAIRED_CATEGORIES, _FINE, _COARSE = 12, 4096, 32, 12, 6


def env_name(env: Any) -> str:
    base = env.unwrapped
    is_compiled = any(kind.__name__ == "CompiledEnv" for kind in type(base).__mro__)
    return (
        type(base.rules).__name__
        if is_compiled
        else base.spec.id
        if base.spec
        else type(base).__name__
    )


def as_numbers(observation: Any) -> Array:
    """float64 [D]. A dictionary's masks and text are left out."""
    if isinstance(observation, Mapping):
        items = sorted(observation.items())
        observation = tuple(
            x for key, x in items if key != "action_mask" and not isinstance(x, str)
        )
    try:
        if isinstance(observation, tuple):
            return np.concatenate([as_numbers(part) for part in observation])
        return np.array(observation, np.float64).ravel()
    except (TypeError, ValueError) as error:
        raise PriorError(f"a prior needs observations made of numbers ({error})") from error


class Bins(NamedTuple):
    """V ways to read one number, and G groups of two readings each."""

    numbers: Array  # int64 [V], which number is read
    first_cut: Array  # int64 [V + 1]
    cuts: Array  # float64, rising within each reading
    groups: Array  # int64 [G, 2]. A number that stands alone is paired with the uncut reading 0


def no_bins() -> Bins:
    return Bins(
        np.zeros(0, np.int64), np.zeros(0, np.int64), np.zeros(0), np.zeros((0, 2), np.int64)
    )


class ObservationFeatures:
    """The counterpart of a game's features. `details` is what a prior file stores of it."""

    feature_version = 1

    def __init__(self, name: str, details: dict[str, Any]) -> None:
        self.name, self.title, self.details = name, name, details
        self.options: dict[str, Any] = {}
        self.size, self.action_count = int(details["numbers"]), int(details["actions"])
        numbers, self._cuts = zip(*details["readings"], strict=True)
        self.bins = bins = Bins(
            np.array(numbers, np.int64),
            np.cumsum([0, *map(len, self._cuts)]),
            np.concatenate(self._cuts, dtype=np.float64),
            np.array(details["groups"], np.int64).reshape(-1, 2),
        )
        for indices, limit in ((bins.numbers, self.size), (bins.groups, len(numbers))):
            if not 0 <= indices.min() <= indices.max() < limit:
                raise ValueError("it reads a number that observations lack")
        self.feature_groups = tuple(self._group(*pair) for pair in bins.groups.tolist())
        if not 0 < sum(group.size for group in self.feature_groups) <= 2**27:
            raise PriorError("these observations and actions make too many features; use fewer")

    def _group(self, first: int, second: int) -> FeatureGroup:
        sizes = len(self._cuts[first]) + 1, len(self._cuts[second]) + 1, self.action_count
        name = " and ".join(f"x{self.bins.numbers[r]}" for r in (first, second) if r)

        def describe(feature: int) -> Pattern:
            *cells, action = map(int, np.unravel_index(feature, sizes))
            spans = (self._span(r, b) for r, b in zip((first, second), cells, strict=True) if r)
            return Pattern(", ".join([f"action {action}", *spans]))

        return FeatureGroup(name, int(np.prod(sizes)), describe)

    def _span(self, reading: int, index: int) -> str:
        low, high = [-np.inf, *self._cuts[reading], np.inf][index : index + 2]
        return f"x{self.bins.numbers[reading]} from {low:.4g} to {high:.4g}"

    def teams(self, observations: Array, actions: Array) -> Array:
        """int32 [T, G] for T pairs of an observation (float64 [T, D]) and an action's index."""
        teams = np.empty((len(actions), len(self.feature_groups)), np.int32)
        _fill_cells(self.bins, np.ascontiguousarray(observations), teams)
        return teams * self.action_count + actions[:, None].astype(np.int32)


def features_for(name: str, observations: Array, action_count: int) -> ObservationFeatures:
    """Bins that share `observations` (float64 [N, D]) about evenly."""
    size = observations.shape[1]
    if not 0 < size <= MAX_NUMBERS:
        raise PriorError(
            f"an observation has {size:,} numbers, and a pattern prior reads up to {MAX_NUMBERS}; "
            "wrap the environment to make it smaller"
        )
    readings: list[tuple[int, list[float]]] = [(0, [])]
    readings += [(i, _cuts(observations[:, i], _FINE, _MAX_CATEGORIES)) for i in range(size)]
    groups = [(1 + i, 0) for i in range(size)]
    if 1 < size <= _MAX_PAIRED:
        readings += [
            (i, _cuts(observations[:, i], _COARSE, _PAIRED_CATEGORIES)) for i in range(size)
        ]
        groups += itertools.combinations(range(1 + size, 1 + 2 * size), 2)
    details = {"numbers": size, "actions": action_count, "readings": readings, "groups": groups}
    return ObservationFeatures(name, details)


def _cuts(values: Array, bins: int, categories: int) -> list[float]:
    """Whole numbers of few values get a bin each."""
    distinct = np.unique(values)
    if len(distinct) <= categories and (distinct == distinct.round()).all():
        return np.unique([distinct - 0.5, distinct + 0.5]).tolist()
    return np.unique(np.quantile(values, np.arange(1, bins) / bins)).tolist()


def features_of(prior: PatternPrior) -> ObservationFeatures:
    try:
        features = ObservationFeatures(prior.env, prior.observations or {})
    except (KeyError, TypeError, ValueError, OverflowError) as error:
        raise damaged(prior.source, error) from error
    check_fits(prior, features)
    return features


class ObservationPolicy:
    """A pattern prior over observations, as a function from one to each action's strength."""

    def __init__(self, prior: PatternPrior, name: str, action_count: int) -> None:
        if prior.observations is None or prior.env != name:
            raise PriorError(f"{prior.source} is for {prior.env}, not {name}; train one for it")
        self._source, self.features = prior.source, features_of(prior)
        if self.features.action_count != action_count:
            raise PriorError(
                f"{prior.source} is for {self.features.action_count} actions, not {action_count}; "
                "train one with the same options and wrappers"
            )
        self.weights = weights_of(prior, self.features.feature_groups)
        prepare(_weigh, self.features.bins, self.weights, np.zeros(1), np.zeros(1))

    def check_size(self, size: int) -> None:
        if size != self.features.size:
            raise PriorError(
                f"{self._source} is for observations of {self.features.size} numbers, not {size}; "
                "train one with the same options and wrappers"
            )

    def __call__(self, observation: Any) -> Array:
        numbers, strengths = as_numbers(observation), np.zeros(self.features.action_count)
        self.check_size(len(numbers))
        _weigh(self.features.bins, self.weights, numbers, strengths)
        return strengths

    def weights_among(self, observation: Any, legal: Sequence[int], power: float) -> list[float]:
        """The strengths of the `legal` actions to a power. None is quite 0, so one can be drawn."""
        strengths = self(observation).tolist()
        return [strengths[index] ** power + 1e-300 for index in legal]


def policy_for(prior: PathLike | PatternPrior, env: Any, action_count: int) -> ObservationPolicy:
    if isinstance(prior, str) and prior == "default":
        raise PriorError("no prior ships for this environment; make one with `mcts-rl train`")
    loaded = prior if isinstance(prior, PatternPrior) else load_patterns(prior)
    return ObservationPolicy(loaded, env_name(env), action_count)


@inlined
def _cell(bins: Bins, group: int, numbers: Array) -> int:
    cell = 0
    for reading in bins.groups[group]:
        first, end = bins.first_cut[reading], bins.first_cut[reading + 1]
        low, high = first, end
        while low < high:
            middle = (low + high) // 2
            if numbers[bins.numbers[reading]] < bins.cuts[middle]:
                high = middle
            else:
                low = middle + 1
        cell = cell * (end - first + 1) + low - first
    return cell


@kernel
def _fill_cells(bins: Bins, observations: Array, cells: Array) -> None:
    for row in range(len(observations)):
        for group in range(len(bins.groups)):
            cells[row, group] = _cell(bins, group, observations[row])


@inlined
def log_strengths(bins: Bins, weights: Weights, numbers: Array, logits: Array) -> None:
    count = len(logits)
    for action in range(count):
        logits[action] = 0.0
    for group in range(len(bins.groups)):
        first = weights.offsets[group] + count * _cell(bins, group, numbers)
        for action in range(count):
            logits[action] += np.log(weights.strengths[first + action])


@kernel
def _weigh(bins: Bins, weights: Weights, numbers: Array, strengths: Array) -> None:
    """Fill `strengths` so that the largest is 1."""
    log_strengths(bins, weights, numbers, strengths)
    count, top = len(strengths), -np.inf
    for action in range(count):
        top = max(top, strengths[action])
    for action in range(count):
        strengths[action] = np.exp(strengths[action] - top)

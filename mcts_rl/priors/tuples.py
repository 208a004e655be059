"""The values of afterstates as an n-tuple network (Szubert and Jaśkowski 2014).

An afterstate is what an action leads to before any random event. Each of its numbers falls in one
of K classes, each tuple of numbers picks a weight, and the value is the sum of those weights.
"""

import itertools
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from mcts_rl.compile.jit import Array, kernel, padded_zeros
from mcts_rl.compile.pinning import loader
from mcts_rl.errors import real_number, whole_number
from mcts_rl.priors.patterns import PatternPrior
from mcts_rl.priors.prior_file import damaged
from mcts_rl.priors.workspace import workspace_at

CLASSES = 16
_MOST_WEIGHTS = 2**26
_LONGEST = 6  # numbers in a tuple
_MOST_PAIRED = 24  # numbers in an observation whose every pair is a tuple


class Tuples(NamedTuple):
    """T tuples of at most L numbers, counting each image under a symmetry."""

    lows: Array  # float64 [D]. A number's class is its height above this, times its scale
    scales: Array
    classes: int
    members: Array  # int64 [T, L]. A short one is padded with D, whose class is 0
    offsets: Array  # int64 [T]
    weights: Array  # float32 [W, 1]. While it learns, two more columns hold the sums of errors
    temperature: float  # the loss of value at which an action is e times less likely
    # Working space.
    found: Array  # int64 [D + 1], the classes
    places: Array  # int32 [A, T], of each action's weights


def shapes_for(shape: Sequence[int], classes: int, images: Sequence[Array]) -> list[list[int]]:
    """Tuples for an observation of this shape. None is the image of another under a symmetry."""
    size = int(np.prod(shape))
    choices: list[Any] = [[list(range(size))]] * (size <= _LONGEST)
    if len(shape) == 2 and min(shape) > 1:
        grid = np.arange(size).reshape(shape)
        choices += [_hooks(grid) + _windows(grid, 2, 3), _windows(grid, 2, 3)]
        choices += [_windows(grid, 2, 2) + _windows(grid, 1, 4)]
    choices += [list(itertools.combinations(range(size), 2))] * (size <= _MOST_PAIRED)
    choices += [[[number] for number in range(size)]]
    for tuples in choices:
        keys = (min(tuple(sorted(image[list(own)])) for image in images) for own in tuples)
        kept = [list(map(int, own)) for own in dict(zip(keys, tuples, strict=True)).values()]
        if kept and sum(classes ** len(own) for own in kept) <= _MOST_WEIGHTS:
            break
    return kept


def _windows(grid: Array, height: int, width: int) -> list[Array]:
    fitting = (x for x in (grid, grid.T) if len(x) >= height and x.shape[1] >= width)
    views = (np.lib.stride_tricks.sliding_window_view(x, (height, width)) for x in fitting)
    return [window for view in views for window in view.reshape(-1, height * width)]


def _hooks(grid: Array) -> list[Array]:
    """Four in a line and two beside its start (Yeh and others 2017), in the grid's first half."""
    return [window[:6] for window in _windows(grid[: (len(grid) + 3) // 2], 2, 4)[:2]]


def weight_count(details: dict[str, Any]) -> int:
    return sum(details["classes"] ** len(own) for own in details["shapes"])


def laid_out(details: dict[str, Any], weights: Array, count: int) -> Tuples:
    """`details` is what a prior file stores of it, and there are `count` actions."""
    size = len(details["lows"])
    shapes = details["shapes"]
    images = np.array(details["symmetries"])
    longest = max(map(len, shapes))
    starts = np.cumsum([details["classes"] ** len(x) for x in shapes])
    members = [[*[size] * (longest - len(own)), *image[own]] for own in shapes for image in images]
    return Tuples(
        lows=np.array(details["lows"], np.float64),
        scales=np.array(details["scales"], np.float64),
        classes=details["classes"],
        members=np.array(members, np.int64),
        offsets=np.repeat([0, *starts[:-1]], len(images)).astype(np.int64),
        weights=weights,
        temperature=float(details["temperature"]),
        found=padded_zeros(size + 1, np.int64),
        places=padded_zeros(count * len(members), np.int32).reshape(count, -1),
    )


def weights_in(prior: PatternPrior, size: int) -> Array:
    """A file holds only those that are not 0. An observation is `size` numbers."""
    try:
        details = (prior.observations or {})["tuples"]
        whole_number("classes", details["classes"], 1, CLASSES)
        real_number("temperature", details["temperature"], 1e-300)
        real_number("gamma", details["gamma"], 0, 1)
        places = itertools.chain(*details["shapes"], *details["symmetries"])
        rows = details["lows"], details["scales"], *details["symmetries"]
        if any(len(row) != size for row in rows) or not all(0 <= x < size for x in places):
            raise ValueError("its tuples do not fit its observations")
        weights = np.zeros(
            (whole_number("weights", weight_count(details), 1, _MOST_WEIGHTS), 1), "f"
        )
        weights[prior.tables["places"], 0] = prior.tables["weights"]
        laid_out(details, weights, 1)
    except (LookupError, TypeError, ValueError) as error:
        raise damaged(prior.source, error) from error
    return weights


_EXAMPLE = {"lows": [0], "scales": [1], "classes": 1, "shapes": [[0]], "symmetries": [[0]]}
tuples_at = loader(laid_out(_EXAMPLE | {"temperature": 1}, np.zeros((1, 1), np.float32), 1))


@kernel
def ask_tuples(model: int, workspace: int, player: int) -> None:
    """The weights are read only once all their places are known, so the cache misses overlap."""
    own, space = tuples_at(model), workspace_at(workspace)
    size, best = len(own.lows), -np.inf
    for index in range(space.length[0]):
        action = space.allowed[index]
        for number in range(size):
            height = (space.rows[action, number] - own.lows[number]) * own.scales[number]
            own.found[number] = np.int64(min(height, own.classes - 1.0)) if height > 0 else 0
        for each in range(len(own.members)):
            place = 0
            for member in range(own.members.shape[1]):
                place = place * own.classes + own.found[own.members[each, member]]
            own.places[action, each] = own.offsets[each] + place
    for index in range(space.length[0]):
        action = space.allowed[index]
        value = space.rows[action, size]
        for each in range(len(own.members)):
            value += own.weights[own.places[action, each], 0]
        space.logits[action], best = value / own.temperature, max(best, value)
    space.values[0] = best

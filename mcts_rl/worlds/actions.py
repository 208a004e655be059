"""An environment's actions as the indices that search uses, and its action masks."""

import functools
import math
import random
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from gymnasium import ActionWrapper, spaces, wrappers

from mcts_rl.compile.jit import Array
from mcts_rl.errors import EnvError
from mcts_rl.search.factored import LEVELS, Parts
from mcts_rl.worlds.masks import Masks, allows_nothing, flattened, wrong_shape
from mcts_rl.worlds.snapshots.layers import all_layers

_MAX_DISCRETE = 1_000_000
_MAX_COMBINATIONS = 1024  # beyond this, actions are sampled and not listed
ROWS = np.ndarray, list  # the types of a row of parts, which may stand where an index does
_POINTS = 4096  # the fixed actions that stand for a sampled space
_CORNERS = 1024  # how many of those are corners
_CANDIDATES = 64  # how many of those each node gets


def actions_of(space: Any, env: Any = None) -> "Actions":
    if isinstance(space, spaces.Discrete):
        if space.n > _MAX_DISCRETE:
            raise EnvError(
                f"cannot search {space.n:,} actions; the limit is {_MAX_DISCRETE:,}, so split an "
                "action into the parts of a MultiDiscrete space"
            )
        return Actions(int(space.n), int(space.start))
    if isinstance(space, spaces.MultiDiscrete | spaces.MultiBinary):
        few = math.prod(_sizes(space)) <= _MAX_COMBINATIONS
        masks = Masks(space, _sizes(space), env)
        return _Combinations(space, masks) if few else _Sampled(space, masks)
    if isinstance(space, spaces.Box):
        return _Sampled(_effective(space, env))
    raise EnvError(
        f"cannot search the action space {space}; wrap the environment to make it Discrete, "
        "MultiDiscrete, MultiBinary or Box"
    )


def _effective(space: spaces.Box, env: Any) -> spaces.Box:
    """`ClipAction` takes any number, but only those within the bounds beneath it differ."""
    for layer in all_layers(env):
        if isinstance(layer, wrappers.ClipAction) and not space.is_bounded():
            inner: Any = layer.env.action_space
            return _effective(inner, layer.env)
        if isinstance(layer, ActionWrapper):
            break
    return space


def _sizes(space: Any) -> list[int]:
    return np.broadcast_to(getattr(space, "nvec", 2), space.shape).ravel().tolist()


def _from_parts(space: Any, parts: Any) -> Array:
    return (np.reshape(parts, space.shape) + getattr(space, "start", 0)).astype(space.dtype)


def _parts(sizes: list[int], start: Any, is_listed: bool) -> Parts:
    strides = [math.prod(sizes[part + 1 :]) if is_listed else 0 for part in range(len(sizes))]
    return Parts(
        sizes=np.array(sizes, np.int64),
        offsets=np.cumsum([0, *sizes[:-1]], dtype=np.int64),
        strides=np.array(strides, np.int64),
        centres=np.zeros(len(sizes)) + np.ravel(start),
        scales=np.ones(len(sizes)),
    )


class Actions:
    """A Discrete space."""

    sampled = False  # whether a node lists only some of the actions, for progressive widening

    def __init__(self, count: int, start: int = 0) -> None:
        self.count, self._start = count, start
        self.branching = count
        self.every = list(range(count))
        self.are_indices = type(self) is Actions and start == 0
        self._shape = (count,)

    def value(self, index: int, legal: Sequence[int]) -> Any:
        """The action as the environment takes it, in a state whose legal actions are `legal`."""
        return self._start + index

    def values(self, indices: Array) -> Array:
        """`value` for several indices, in a space where it does not depend on the mask."""
        return np.array([self.value(index, ()) for index in indices.tolist()])

    def legal(self, mask: Any) -> Sequence[int]:
        if mask is None:
            return self.every
        is_plain = self.are_indices and type(mask) is np.ndarray and mask.shape == self._shape
        flat = mask if is_plain and mask.dtype.kind != "f" else self._allowed(mask)
        if not (legal := flat.nonzero()[0].tolist()):
            raise allows_nothing()
        return legal

    def _allowed(self, mask: Any) -> Array:
        if (flat := flattened(mask)).size != self.count:
            raise wrong_shape(mask, self.count, "action")
        return flat

    def candidates(self, legal: Sequence[int], chooser: random.Random) -> Sequence[int]:
        """The actions that a new node gets."""
        return legal

    def for_random_play(self, legal: Sequence[int], chooser: random.Random) -> Sequence[int]:
        """Actions among which a uniform choice is a uniformly random action."""
        return legal

    @functools.cached_property
    def parts(self) -> Parts:
        return _parts([self.count], self._start, is_listed=True)

    def choice(self, row: Array, legal: Callable[[], Sequence[int]]) -> Any:
        """What `value` takes for a row of parts: an index, or if `sampled` the row itself."""
        return int(row[0])

    def write_mask(self, legal: Sequence[int], mask: Array) -> None:
        """Which values of each part occur among the `legal` actions."""
        mask.fill(legal is self.every)
        if legal is not self.every:
            mask.put(legal, 1)

    @property
    def head_sizes(self) -> Array:
        """A prior's outputs: one for each listed action, or else for each value of each part."""
        sizes = self.parts.sizes
        return np.where(sizes, sizes, LEVELS) if self.sampled else np.array([self.count])

    def outputs(self, legal: Sequence[int]) -> Any:
        """The indices of a prior's outputs that stand for the `legal` actions."""
        if not self.sampled:
            return legal
        self.write_mask(legal, mask := np.empty(self.head_sizes.sum(), bool))
        return mask.nonzero()[0]

    def rows_at(self, indices: Any) -> Array:
        """The rows of parts for the indices of listed actions."""
        return (np.asarray(indices)[..., None] // self.parts.strides % self.parts.sizes) * 1.0

    def rows_of(self, actions: Any) -> Array:
        """The rows of parts for actions as the environment takes them; NaN for a bad part."""
        sizes, _, _, centres, scales = self.parts
        numbers = np.asarray(actions, float).reshape(-1, len(sizes))
        rows = (numbers - centres) / (scales + (scales == 0))
        is_value = (rows >= 0) & (rows < sizes) & (np.floor(rows) == rows)
        return np.where(np.where(sizes, is_value, np.isfinite(rows)), rows, np.nan)

    def row_of(self, action: Any) -> Array | None:
        """The row of parts for one action, or None if it is not one action of this space."""
        try:
            (row,) = self.rows_of(action)
        except (TypeError, ValueError):
            return None
        return None if np.isnan(row).any() else row

    def shares(self, rows: Array) -> Array:
        """Each row as targets for a prior's outputs. In a Box, two levels share each number."""
        heads = self.head_sizes
        found = np.zeros((len(rows), self.head_sizes.sum()), np.float32)
        places = rows if self.sampled else (rows @ self.parts.strides)[:, None]
        if not self.parts.sizes.any():
            places = (rows.clip(-1, 1) + 1) * (LEVELS - 1) / 2
        lower, steps = places.astype(int), np.arange(len(rows))[:, None]
        firsts = np.cumsum(heads) - heads
        found[steps, firsts + np.minimum(lower + 1, heads - 1)] = places - lower
        found[steps, firsts + lower] = 1 - (places - lower)
        return found

    def varied(self, row: Array, legal: Sequence[int], chooser: random.Random) -> Array:
        """A legal row that differs from this one, more often by little."""
        if not self.sampled:
            others = self.rows_at(chooser.sample(legal, min(len(legal), chooser.choice((2, 12)))))
            gaps = abs(others - row).sum(axis=1)
            return others[np.where(gaps, gaps, np.inf).argmin()]
        row, part = row.copy(), chooser.randrange(len(row))
        if size := self.parts.sizes[part]:
            values = getattr(legal, "allowed", None) or [np.arange(size)] * len(row)
            weights = 1 / np.maximum(abs(values[part] - row[part]), 1) ** 2
            weights = weights * (values[part] != row[part]) + 1e-9
            row[part] = chooser.choices(values[part], weights)[0]
            return row
        spread = chooser.choice((0.1, 0.3, 1.0))
        for each in range(len(row)) if chooser.random() < 0.5 else [part]:
            row[each] = min(max(row[each] + chooser.gauss(0, spread), -1), 1)
        return row

    def table(self) -> Array:
        """For compiled code, a row for each index."""
        return np.array([np.ravel(self.value(index, ())) for index in self.every])

    def rows(self, indices: Array) -> Array:
        """The numbers in each of these actions."""
        return self.values(indices).reshape(len(indices), -1)

    def candidate_lists(self, count: int) -> Array:
        """For compiled code, `count` results of `candidates`."""
        chooser = random.Random(0)
        return np.array([self.candidates(self.every, chooser) for _ in range(count)])


class _Combinations(Actions):
    """Every combination of a MultiDiscrete or MultiBinary space; the last part counts fastest."""

    def __init__(self, space: Any, masks: Masks) -> None:
        self._masks = masks
        self._sizes = _sizes(space)
        super().__init__(math.prod(self._sizes))
        self._rows = np.array(list(np.ndindex(*self._sizes)))
        self._values = [_from_parts(space, row) for row in self._rows]
        self.parts = _parts(self._sizes, getattr(space, "start", 0), is_listed=True)

    def choice(self, row: Array, legal: Callable[[], Sequence[int]]) -> Any:
        """A mask may forbid a combination whose parts it allows. The nearest then stands in."""
        index = int(row @ self.parts.strides)
        allowed = legal()
        if allowed is not self.every and index not in allowed:
            index = allowed[abs(self._rows[allowed] - row).sum(axis=1).argmin()]
            row[:] = self._rows[index]
        return index

    def write_mask(self, legal: Sequence[int], mask: Array) -> None:
        mask.fill(legal is self.every)
        if legal is not self.every:
            mask.put(self._rows[legal] + self.parts.offsets, 1)

    def value(self, index: int, legal: Sequence[int]) -> Any:
        return self._values[index].copy()

    def _allowed(self, mask: Any) -> Array:
        if (parts := self._masks.by_part(mask)) is None:
            return super()._allowed(mask)
        return np.ravel(functools.reduce(np.logical_and.outer, parts))


class _MaskedPoints(list[int]):
    """Every index is legal, and stands for an action among the `allowed` values of each part."""

    allowed: list[Array]


class _Sampled(Actions):
    """A Box, or a space with too many combinations to list.

    An index names a fixed point of the unit cube: first corners, then the centre, then an evenly
    spread sequence. A node tries a few corners, as the best control is often at a bound, then the
    centre, then a random stretch of the sequence.
    """

    sampled = True

    def __init__(self, space: Any, masks: Masks | None = None) -> None:
        super().__init__(_POINTS)
        self._masks = masks
        self._space = space
        self.branching = _CANDIDATES
        size = math.prod(space.shape)
        corners = np.random.default_rng(0).integers(2, size=(_CORNERS, size))
        corners[:, :8] = np.arange(_CORNERS)[:, None] >> np.arange(min(size, 8)) & 1
        ratio = 2.0
        for _ in range(30):  # the golden ratio of this many dimensions (Roberts 2018)
            ratio = (1 + ratio) ** (1 / (size + 1))
        steps = np.arange(_POINTS - _CORNERS)[:, None] * ratio ** -np.arange(1.0, size + 1)
        self._points = np.vstack([corners, (0.5 + steps) % 1])
        self._corner_count = min(2**size, 8)
        if isinstance(space, spaces.Box):
            self._values = _in_box(space, self._points)
            low, high = _bounds(space)
            none = np.zeros(size, np.int64)
            self.parts = Parts(none, none, none, (low + high) / 2, (high - low) / 2)
        else:
            self.parts = _parts(_sizes(space), getattr(space, "start", 0), is_listed=False)

    def choice(self, row: Array, legal: Callable[[], Sequence[int]]) -> Any:
        return row

    def write_mask(self, legal: Sequence[int], mask: Array) -> None:
        mask.fill(not (allowed := getattr(legal, "allowed", ())))
        for offset, values in zip(self.parts.offsets, allowed, strict=False):
            mask[offset + values] = 1

    def value(self, index: Any, legal: Sequence[int]) -> Any:
        if type(index) in ROWS:
            space = self._space
            value = self.parts.centres + self.parts.scales * index
            value = value if space.dtype.kind == "f" else np.rint(value)
            return value.astype(space.dtype).reshape(space.shape)
        if isinstance(self._space, spaces.Box):
            return self._values[index, ...].copy()
        allowed = getattr(legal, "allowed", None) or map(np.arange, _sizes(self._space))
        picks = zip(allowed, self._points[index].tolist(), strict=True)
        return _from_parts(self._space, [x[min(int(u * len(x)), len(x) - 1)] for x, u in picks])

    def values(self, indices: Array) -> Array:
        return (
            self._values[indices]
            if isinstance(self._space, spaces.Box) and indices.ndim == 1
            else super().values(indices)
        )

    def legal(self, mask: Any) -> Sequence[int]:
        if mask is None or self._masks is None:
            return self.every
        sizes = _sizes(self._space)
        legal = _MaskedPoints(self.every)
        if (parts := self._masks.by_part(mask)) is None:
            raise wrong_shape(mask, sum(sizes), "value of each part of an action")
        legal.allowed = [np.flatnonzero(part) for part in parts]
        if not all(map(len, legal.allowed)):
            raise allows_nothing()
        return legal

    def candidates(self, legal: Sequence[int], chooser: random.Random) -> Sequence[int]:
        first = chooser.randrange(_CORNERS - self._corner_count)
        corners = chooser.sample(range(first, first + self._corner_count), self._corner_count)
        start = chooser.randrange(_CORNERS + 1, _POINTS - _CANDIDATES)
        return [*corners, _CORNERS, *range(start, start + _CANDIDATES - 1 - len(corners))]

    def for_random_play(self, legal: Sequence[int], chooser: random.Random) -> Sequence[int]:
        return [chooser.randrange(_CORNERS, _POINTS)]

    def table(self) -> Array:
        is_box = isinstance(self._space, spaces.Box)
        return self._values.reshape(self.count, -1) if is_box else self._points


def _bounds(space: spaces.Box) -> tuple[Array, Array]:
    """A side without a bound reaches 2 from the other bound, or 1 from zero."""
    low, high = space.low.ravel().astype(float), space.high.ravel().astype(float)
    low = np.where(np.isfinite(low), low, np.where(np.isfinite(high), high - 2, -1))
    return low, np.where(np.isfinite(high), high, low + 2)


def _in_box(space: spaces.Box, points: Array) -> Array:
    low, high = _bounds(space)
    whole = space.dtype.kind != "f"
    values = low * (1 - points) + (high + whole) * points
    values = np.clip(np.floor(values) if whole else values, low, high)
    return values.astype(space.dtype).reshape(-1, *space.shape)


def described(space: Any, env: Any) -> dict[str, Any]:
    """An action space as plain data."""
    about = {"kind": type(space).__name__, "shape": list(space.shape), "dtype": space.dtype.name}
    if isinstance(space, spaces.Box):
        low, high = _bounds(_effective(space, env))
        return about | {"low": low.tolist(), "high": high.tolist()}
    sizes = [int(space.n)] if isinstance(space, spaces.Discrete) else _sizes(space)
    return about | {"sizes": sizes, "start": np.ravel(getattr(space, "start", 0)).tolist()}


def space_from(about: dict[str, Any]) -> Any:
    shape, kind = tuple(about["shape"]), np.dtype(about["dtype"]).type
    if "low" in about:
        low, high = (np.array(about[end], kind).reshape(shape) for end in ("low", "high"))
        return spaces.Box(low, high, shape, kind)
    if about["kind"] == "MultiBinary":
        return spaces.MultiBinary(shape)
    sizes, start = (np.reshape(about[name], shape) for name in ("sizes", "start"))
    return (
        spaces.MultiDiscrete(sizes, kind, start=start)
        if shape
        else spaces.Discrete(int(sizes), start=int(start))
    )

"""Observations stored as rows of numbers, and the order in which priors read them.

A prior takes a dictionary's entries alphabetically, and leaves out its mask and any text.
"""

import math
import warnings
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from gymnasium import spaces

from mcts_rl.compile.jit import Array
from mcts_rl.errors import FileError

_STRAY_SHARE = 0.05  # of steps that may lie out of bounds without a warning
_Key = tuple[Any, ...]  # the path to a part, through dictionaries and tuples


def _parts(space: Any, key: _Key = ()) -> Iterator[tuple[_Key, Any]]:
    if isinstance(space, spaces.Dict | spaces.Tuple):
        inner = space.spaces
        for name, part in inner.items() if isinstance(inner, Mapping) else enumerate(inner):
            yield from _parts(part, (*key, name))
    else:
        yield key, space


def _bounds(space: Any) -> tuple[Any, Any]:
    if isinstance(space, spaces.Box):
        return space.low.ravel(), space.high.ravel()
    start = np.ravel(getattr(space, "start", 0))
    count = 2 if isinstance(space, spaces.MultiBinary) else getattr(space, "nvec", None)
    return start, start + np.ravel(getattr(space, "n", np.inf) if count is None else count) - 1


class Layout:
    """Where each part of an observation lies in a row of `size` numbers."""

    def __init__(self, space: Any) -> None:
        self._every = dict(_parts(space))
        self._sizes = {
            key: math.prod(part.shape)
            for key, part in self._every.items()
            if key[-1:] != ("action_mask",) and part.shape is not None
        }
        self.size = sum(self._sizes.values())

    def joined(self, arrays: Mapping[str, Array]) -> Array | None:
        """The rows, if each part has an array of its own, as `pos` or `observations/pos`."""
        columns = []
        for key in sorted(self._sizes):
            names = [start + "/".join(map(str, key)) for start in ("observations/", "obs/", "")]
            if not (name := next((name for name in names if name in arrays), None)):
                return None
            columns.append(arrays[name].reshape(-1, self._sizes[key]))
        return np.hstack(columns)

    def mask_in(self, rows: Array) -> Array | None:
        """The `action_mask` within rows that `spaces.flatten` made."""
        key = ("action_mask",)
        parts = self._flat_parts(rows)
        if not parts or key not in parts:
            return None
        return self._plain(key, parts[key], "the file")

    def _flat_parts(self, rows: Array) -> dict[_Key, Array] | None:
        if not all(part.is_np_flattenable for part in self._every.values()):
            return None
        widths = {key: spaces.flatdim(part) for key, part in self._every.items()}
        is_flat = rows.ndim > 1 and rows.shape[-1] == sum(widths.values()) != self.size
        return _split(rows.reshape(-1, rows.shape[-1]), widths) if is_flat else None

    def check_bounds(self, rows: Array, source: object) -> None:
        """Warn of values out of bounds. It is no error, as some environments exceed their own."""
        for key, part in _split(rows, dict(sorted(self._sizes.items()))).items():
            low, high = _bounds(self._every[key])
            name = "/".join(map(str, ("observations", *key)))
            warn_if_outside((part < low - 1e-4) | (part > high + 1e-4), name, source)

    def reordered(self, rows: Array, source: str) -> Array:
        """The rows as priors read them, from `spaces.flatten`'s or each part's plain numbers."""
        if parts := self._flat_parts(rows):
            if ("action_mask",) in parts and not np.isin(parts["action_mask",], (0, 1)).all():
                raise FileError(
                    f"the rows of {source} are not in the order of spaces.flatten; save an array "
                    "for each key of the observation"
                )
            return np.hstack([self._plain(x, parts[x], source) for x in sorted(self._sizes)])
        if rows.ndim > 1 and self.size not in np.cumprod((1, *rows.shape[::-1])):
            raise FileError(
                f"{source} has observations {rows.shape}, but here an observation is {self.size} "
                "numbers; give a row for each step, and check the environment"
            )
        if list(self._sizes) == sorted(self._sizes) or rows.size % self.size:
            return rows
        rows = rows.reshape(-1, self.size)
        alphabetical = dict(sorted(self._sizes.items()))
        declared, other = _split(rows, self._sizes), _split(rows, alphabetical)
        if self._fit(other) and not self._fit(declared):
            return rows
        if self._fit(other) == self._fit(declared):
            order = ", ".join("/".join(map(str, key)) for key in self._sizes)
            warnings.warn(
                f"the rows of {source} are taken to be in the space's order, as spaces.flatten "
                f"gives them: {order}. To leave no doubt, save each under its own name",
                stacklevel=1,
            )
        return np.hstack([declared[key] for key in alphabetical])

    def _fit(self, parts: dict[_Key, Array]) -> bool:
        bounds = {key: _bounds(self._every[key]) for key in parts}
        return all(((bounds[k][0] <= x) & (x <= bounds[k][1])).all() for k, x in parts.items())

    def _plain(self, key: _Key, flat: Array, source: str) -> Array:
        """A part's numbers, undoing the one-hot coding of `spaces.flatten`."""
        if not isinstance(part := self._every[key], spaces.Discrete | spaces.MultiDiscrete):
            return flat
        counts = np.ravel(part.nvec if isinstance(part, spaces.MultiDiscrete) else part.n)
        groups = np.split(flat, np.cumsum(counts)[:-1], axis=1)
        if any((np.count_nonzero(group, axis=1) != 1).any() for group in groups):
            raise FileError(
                f"the rows of {source} are as wide as spaces.flatten makes them, but a discrete "
                "part is not one-hot; make them with spaces.flatten, or save the plain numbers"
            )
        return np.stack([group.argmax(axis=1) for group in groups], axis=1) + np.ravel(part.start)


def warn_if_outside(is_outside: Array, name: str, source: object) -> None:
    """`is_outside` has a row for each step."""
    if (steps := is_outside.any(axis=1)).mean() > _STRAY_SHARE:
        warnings.warn(
            f"{source}: {steps.mean():.0%} of the {name} lie outside the environment's bounds, the "
            f"first at step {steps.argmax() + 1}; check their order and their scale",
            stacklevel=1,
        )


def _split(rows: Array, widths: dict[_Key, int]) -> dict[_Key, Array]:
    parts = np.split(rows, np.cumsum(list(widths.values()))[:-1], axis=1)
    return dict(zip(widths, parts, strict=True))

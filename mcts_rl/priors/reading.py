"""How a prior beyond the board games reads a world: its observations, actions and players."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from mcts_rl.compile.jit import Array
from mcts_rl.errors import PriorError, whole_number

_NUMERIC = {np.ndarray, int, float, bool, np.int64, np.float32, np.float64}
_LARGEST_IMAGE = 2048  # numbers, after averaging
_MOST_COLUMNS = 12  # from a whole observation
_WIDEST_ROW = 6  # numbers for each action, in one part


def as_numbers(observation: Any) -> Array:
    """float64 [D]. A dictionary's masks and text are left out."""
    try:
        if type(observation) is dict:  # as below, in a third of the time
            parts = [x for name, x in sorted(observation.items()) if name != "action_mask"]
            if parts and _NUMERIC.issuperset(map(type, parts)):
                return np.concatenate(parts, axis=None, dtype=float)
        if isinstance(observation, Mapping | tuple):
            return np.concatenate([x for _, x in leaves(observation)], axis=None, dtype=float)
        return np.array(observation, np.float64).ravel()
    except (TypeError, ValueError) as error:
        raise PriorError(
            f"a prior needs observations made of numbers ({error}); wrap the environment to "
            "turn them into arrays"
        ) from error


def leaves(observation: Any, name: str = "") -> Iterator[tuple[str, Array]]:
    """The arrays that `as_numbers` joins, with their names. It serves a batch too."""
    if isinstance(observation, Mapping | tuple):
        is_tuple = isinstance(observation, tuple)
        items: Any = enumerate(observation) if is_tuple else sorted(dict(observation).items())
        for key, part in items:
            if key != "action_mask":
                yield from leaves(part, f"{name or 'x'}[{key}]" if is_tuple or name else str(key))
    elif (array := np.asarray(observation)).dtype.kind not in "US":
        yield name or "x", array


def rebuilt(example: Any, numbers: Array, mask: Array) -> Any:
    """An observation like `example`, from what `as_numbers` made of one."""
    done = 0

    def part_of(like: Any) -> Any:
        nonlocal done
        if isinstance(like, Mapping):
            items = sorted(like.items())
            return {k: mask.astype(np.int8) if k == "action_mask" else part_of(x) for k, x in items}
        if isinstance(like, tuple | str):
            return like if isinstance(like, str) else tuple(map(part_of, like))
        array, done = np.asarray(like), done + np.size(like)
        return numbers[done - array.size : done].astype(array.dtype).reshape(array.shape)[()]

    return part_of(example)


class Hooks(NamedTuple):
    """A user's functions of an observation."""

    features: Callable[[Any], Any] | None = None
    afterstate: Callable[[Any, Any], Any] | None = None


class Facts(NamedTuple):
    """What a prior must know of an environment."""

    name: str
    kind: str  # its class, which other sizes of it share
    actions: Any  # `worlds.actions.Actions`
    hooks: Hooks


class Part(NamedTuple):
    name: str
    shape: tuple[int, ...]
    block: int  # the side of the squares over which an image is averaged, or 1

    @property
    def long_axes(self) -> list[int]:
        return np.argsort(self.shape, kind="stable")[-2:].tolist() if self.block > 1 else []

    @property
    def size(self) -> int:
        axes = self.long_axes
        return math.prod(-(-n // self.block) if i in axes else n for i, n in enumerate(self.shape))


class Column(NamedTuple):
    """A number that an observation has for each action."""

    name: str
    part: str
    places: Array  # int64 [A], among the observation's numbers


class Reading:
    """The parts of an observation, the actions and the players. A prior file stores `details`."""

    def __init__(self, details: Mapping[str, Any]) -> None:
        self.details = dict(details)
        self.players = whole_number("players", details["players"], 1)
        self.parts = [
            Part(
                str(name),
                tuple(whole_number("a side", side, 0, 2**24) for side in shape),
                whole_number("a block", block, 1, 2**12),
            )
            for name, shape, block in details["parts"]
        ]
        self.kind = str(details["kind"])
        self.action_space = dict(details["action_space"])
        self.features = [str(name) for name in details["features"]]  # of the user's own
        self.has_values = bool(details["has_values"])
        self.raw_size = sum(math.prod(part.shape) for part in self.parts)
        self.size = sum(part.size for part in self.parts)

    def changed(self, **details: Any) -> "Reading":
        return Reading(self.details | details)

    def resized(self, old: int, new: int) -> "Reading":
        """For another number of actions."""
        shapes = ([new if side == old else side for side in part.shape] for part in self.parts)
        return self.changed(
            parts=[[x.name, shape, x.block] for x, shape in zip(self.parts, shapes, strict=True)]
        )

    def shrunk(self, rows: Array) -> Array:
        """float64 [N, size] from [N, raw_size]."""
        if self.size == self.raw_size:
            return np.asarray(rows, np.float64)
        ends = np.cumsum([math.prod(part.shape) for part in self.parts])
        found = []
        for part, numbers in zip(self.parts, np.split(rows, ends[:-1], axis=1), strict=True):
            numbers = numbers.reshape(len(rows), *part.shape)
            for axis in part.long_axes:
                starts = np.arange(0, part.shape[axis], part.block)
                numbers = np.add.reduceat(numbers, starts, axis + 1, np.float64) / part.block
            found.append(numbers.reshape(len(rows), -1))
        return np.hstack(found, dtype=np.float64)

    def names(self) -> list[str]:
        """The name of each number."""
        if [part.name for part in self.parts] == ["x"]:
            return [f"x{index}" for index in range(self.size)]
        return [
            f"{part.name}[{index}]" if part.size > 1 else part.name
            for part in self.parts
            for index in range(part.size)
        ]

    def columns(self, count: int) -> list[Column]:
        """From the parts that have one entry or one row for each of `count` actions."""
        found = list[Column]()
        first = 0
        for part in self.parts:
            places, first = np.arange(first, first + part.size), first + part.size
            if part.block > 1 or count < 3 or not 0 < part.size <= _WIDEST_ROW * count:
                continue
            if count in np.cumprod(part.shape):
                table, form = places.reshape(count, -1).T, "{}[:, {}]"
            elif count in np.cumprod(part.shape[::-1]):
                table, form = places.reshape(-1, count), "{}[{}]"
            else:
                continue
            for index, column in enumerate(table):
                name = form.format(part.name, index) if len(table) > 1 else part.name
                found.append(Column(name, part.name, column))
        return found[:_MOST_COLUMNS]


def reading_of(
    observation: Any, facts: Facts, action_space: Any, players: int, shrinks: bool
) -> Reading:
    """Large images are averaged over squares if it `shrinks` them."""
    parts = []
    for name, array in leaves(observation):
        is_image = shrinks and array.dtype == np.uint8 and array.ndim > 1
        block = math.ceil(math.sqrt(array.size / _LARGEST_IMAGE)) if is_image else 1
        while is_image and Part(name, array.shape, block).size > _LARGEST_IMAGE >= block:
            block += 1
        parts.append([name, list(array.shape), max(1, block)])
    details = {"kind": facts.kind, "players": players, "parts": parts, "has_values": True}
    return Reading(details | {"action_space": action_space, "features": []})


def feature_rows(given: Any, count: int | None) -> tuple[Sequence[str], Array]:
    """The names and the rows (float64 [A, F]) in what a user's `features` returned."""
    try:
        if isinstance(given, Mapping):
            shapes = {name: np.shape(column) for name, column in given.items()}
            if len(set(shapes.values())) > 1:
                raise ValueError(f"the columns have the shapes {shapes}")
            names = list(map(str, given))
            rows = np.array(list(given.values()), np.float64).T
        else:
            if not (rows := np.asarray(given, np.float64)).ndim:
                raise ValueError(repr(given))
            rows = rows[:, None] if rows.ndim == 1 else rows
            names = [f"feature {index}" for index in range(rows.shape[-1])]
        if rows.ndim == 2 and rows.size and count in (None, len(rows)):
            return names, rows
        found = f"{len(rows)} rows" if rows.ndim == 2 else f"the shape {rows.shape}"
    except (TypeError, ValueError, IndexError) as error:
        found = f"no table of numbers ({error})"
    raise PriorError(
        f"features returned {found}; it must return a row for each of the {count or 'possible'} "
        "actions, legal or not, or a dictionary of such columns"
    )


def afterstate_rows(
    afterstate: Callable[[Any, Any], Any],
    observation: Any,
    legal: Sequence[int],
    facts: Facts,
    out: Array,
) -> None:
    """For each legal action, write the numbers of its afterstate and then its reward."""
    for index in legal:
        given = afterstate(observation, facts.actions.value(index, legal))
        try:
            after, out[index, -1] = given
            out[index, :-1] = as_numbers(after).reshape(out.shape[1] - 1)
        except (TypeError, ValueError):
            raise PriorError(
                f"afterstate returned {given!r}; it must return an observation and a reward"
            ) from None

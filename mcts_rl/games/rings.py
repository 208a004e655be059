"""Large shapes, harvested by frequency (Stern, Herbrich and Graepel 2006).

A shape is the contents of one ring of cells after another round a move. Of its symmetric images
the one that counts has the lowest first ring, then the lowest second, and so on. So the shapes
form a tree, and each is one exact number, its key: its parent's number * 2**32 + its last ring.
Shapes are numbered from 1 in the order of their keys' list, and 0 is the shape of no rings.

Kernels read a view: the board from the mover's side, with a wide border. Its cells are 0 for empty,
1 for the mover's, 2 for the opponent's and 3 for off the board.
"""

from collections.abc import Callable, Sequence
from typing import TypeAlias

import numpy as np

from mcts_rl.compile.bits import lowest_index
from mcts_rl.compile.jit import Array, Record, inlined, kernel, local
from mcts_rl.games.game import FeatureGroup, Pattern

Step: TypeAlias = tuple[int, int]  # down and across
Symmetry: TypeAlias = Callable[[int, int], Step]


def _symmetry(*matrix: int) -> Symmetry:
    a, b, c, d = matrix
    return lambda down, across: (a * down + b * across, c * down + d * across)


def _group(turn: list[list[int]], order: int) -> list[Symmetry]:
    turns = [np.linalg.matrix_power(turn, power) for power in range(order)]
    return [_symmetry(*m.ravel().tolist()) for one in turns for m in (one, one[::-1])]


SQUARE_SYMMETRIES = _group([[0, 1], [-1, 0]], 4)
HEXAGON_SYMMETRIES = _group([[1, 1], [-1, 0]], 6)

MARGIN = 6
WIDTH = 32
_MAX_SHAPES = 2**18
_SLOT_BITS = 19
_HARVEST = 130_000  # the most shapes to add at once
_RAREST = 6  # the fewest plays of a shape that is added
NO_SHAPES = np.zeros(0, np.int64)

FIELDS = [
    ("ring_count", np.int64),
    ("symmetry_count", np.int64),
    ("small_rings", np.int64),
    ("ring_ends", (np.int64, 16)),
    ("offsets", (np.int16, (12, 128))),  # of each cell in a view, under each symmetry
    ("slots", (np.int64, (2**_SLOT_BITS, 2))),  # a hash table of keys and their numbers
]

new_view = local(np.dtype([("cells", np.int8, WIDTH * WIDTH)]))


class Rings:
    """`corners` gives each ring by one cell of each symmetric set. The first `small` are small."""

    def __init__(
        self, symmetries: Sequence[Symmetry], corners: Sequence[Sequence[Step]], small: int
    ) -> None:
        self._symmetries = symmetries
        self._small = small
        self.cells = [sorted({f(*step) for step in ring for f in symmetries}) for ring in corners]

    def fill(self, tables: Record, keys: Array) -> None:
        tables["ring_count"] = len(self.cells)
        tables["symmetry_count"] = len(self._symmetries)
        tables["small_rings"] = self._small
        tables["ring_ends"][1 : len(self.cells) + 1] = np.cumsum(list(map(len, self.cells)))
        for row, turn in zip(tables["offsets"], self._symmetries, strict=False):
            images = np.array([turn(*step) for ring in self.cells for step in ring])
            row[: len(images)] = images @ (WIDTH, 1)
        _insert(tables["slots"], keys)

    def groups(self, keys: Array, names: Sequence[str]) -> list[FeatureGroup]:
        """The largest known shape within the small rings, and the largest beyond them."""
        return [FeatureGroup(n, len(keys) + 1, lambda f: self._pattern(keys, f)) for n in names]

    def _pattern(self, keys: Array, number: int) -> Pattern:
        codes: list[int] = []
        while number:
            number, code = divmod(int(keys[number - 1]), 2**32)
            codes.insert(0, code)
        if not codes:
            return Pattern("no known shape")
        reach = max(abs(n) for ring in self.cells[: len(codes)] for step in ring for n in step)
        rows = np.full((2 * reach + 1,) * 2, " ")
        rows[reach, reach] = "*"
        for ring, code in zip(self.cells, codes, strict=False):
            for place, (down, across) in enumerate(reversed(ring)):
                rows[reach + down, reach + across] = ".XO#"[code >> 2 * place & 3]
        return Pattern("", tuple(map("".join, rows)))


def is_tree(keys: Array) -> bool:
    """Whether `keys` could be a list of shapes, each after its parent."""
    if keys.dtype != np.int64 or keys.ndim != 1 or len(keys) >= _MAX_SHAPES:
        return False
    return bool(((keys >= 0) & (keys >> 32 <= np.arange(len(keys)))).all())


def harvest(played: Array, known: Array) -> Array:
    """Add to the `known` keys the commonest shapes among moves, each a row of its rings' codes."""
    rarest = _RAREST
    most = min(len(known) + _HARVEST, _MAX_SHAPES - 1)
    while len(keys := _frequent(played, known, rarest)) > most:
        rarest += 1 + rarest // 8
    return keys


def _frequent(played: Array, keys: Array, rarest: int) -> Array:
    rows = np.arange(len(played))
    parents = np.zeros(len(played), np.int64)
    for codes in played.view(np.uint32).T:
        found = parents << 32 | codes[rows]
        distinct, inverse, counts = np.unique(found, return_inverse=True, return_counts=True)
        is_known = np.isin(distinct, keys)
        keys = np.concatenate([keys, distinct[(counts >= rarest) & ~is_known]])
        goes_on = ((counts >= rarest) | is_known)[inverse]
        order = np.argsort(keys)
        rows = rows[goes_on]
        parents = order[np.searchsorted(keys[order], found[goes_on])] + 1
    return keys


@inlined
def _slot_of(slots: Array, key: int) -> int:
    """Where `key` is, or the empty slot where it would be."""
    slot = (key * 0x1E3779B97F4A7C15 >> 64 - _SLOT_BITS) & (2**_SLOT_BITS - 1)
    while slots[slot, 1] and slots[slot, 0] != key:
        slot = (slot + 1) & (2**_SLOT_BITS - 1)
    return slot


@kernel
def _insert(slots: Array, keys: Array) -> None:
    for index in range(len(keys)):
        slot = _slot_of(slots, keys[index])
        slots[slot, 0], slots[slot, 1] = keys[index], index + 1


@inlined
def centre_of(action: int, size: int) -> int:
    """The place in a view of a cell of the board."""
    return (action // size + MARGIN) * WIDTH + action % size + MARGIN


@inlined
def _read_ring(tables: Record, view: Record, centre: int, ring: int, tied: int) -> tuple[int, int]:
    """A ring's lowest code under the `tied` symmetries, and the bits of those that give it."""
    lowest, best = 2**32, 0
    while tied:
        symmetry, code = lowest_index(tied), 0
        for cell in range(tables.ring_ends[ring], tables.ring_ends[ring + 1]):
            code = code << 2 | view.cells[centre + tables.offsets[symmetry, cell]]
        if code == 0:
            return 0, tied
        best = (best if code >= lowest else 0) | (code <= lowest) << symmetry
        lowest, tied = min(lowest, code), tied & (tied - 1)
    return lowest, best


@inlined
def spell(tables: Record, view: Record, centre: int, codes: Array) -> None:
    """Write the code of every ring, for `harvest`."""
    tied = (1 << tables.symmetry_count) - 1
    for ring in range(tables.ring_count):
        codes[ring], tied = _read_ring(tables, view, centre, ring, tied)


@inlined
def largest_shapes(tables: Record, view: Record, centre: int) -> tuple[int, int]:
    """A move's features in the two `groups`."""
    tied, number, small = (1 << tables.symmetry_count) - 1, 0, 0
    for ring in range(tables.ring_count):
        code, tied = _read_ring(tables, view, centre, ring, tied)
        child = tables.slots[_slot_of(tables.slots, number << 32 | code), 1]
        if not child:
            break
        number, small = child, child if ring < tables.small_rings else small
    return small, number if number != small else 0

"""Tuples of a board's cells, whose contents a value network looks up."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from mcts_rl.compile.jit import Array

_SHORTEST, _LONGEST = 4, 8  # of a line


class CellTuples(NamedTuple):
    """For a board of C cells with D `observed_bits`."""

    cells: list[list[int]]  # of each tuple
    codes: Array  # int [C, D]: what each bit adds to the number that stands for a cell's contents
    radix: int  # all those numbers are smaller
    progress: Array  # int [D]: what each bit adds to a count that tells how far the game has come
    most_progress: int


def of_pieces(shape: tuple[int, int], cells: Iterable[Array]) -> CellTuples:
    """For a board whose cells are empty, or hold a piece of either player."""
    count = shape[0] * shape[1]
    codes = np.hstack([np.eye(count, dtype=int), 2 * np.eye(count, dtype=int)])
    return CellTuples(
        [x.ravel().tolist() for x in cells], codes, 3, codes.sum(axis=0).clip(max=1), count
    )


def _numbered(shape: tuple[int, int]) -> Array:
    return np.arange(shape[0] * shape[1]).reshape(shape)


def lines(shape: tuple[int, int]) -> list[Array]:
    """Rows, columns and diagonals. A long one gives two tuples, one at each end."""
    grid = _numbered(shape)
    offsets = range(-shape[0], shape[1])
    whole = [*grid, *grid.T, *(x.diagonal(k) for x in (grid, grid[::-1]) for k in offsets)]
    ends = [end for x in whole if len(x) > _LONGEST for end in (x[:_LONGEST], x[-_LONGEST:])]
    return [x for x in whole if min(_SHORTEST, *shape) <= len(x) <= _LONGEST] + ends


def windows(shape: tuple[int, int]) -> list[Array]:
    """Every 3x3 square."""
    grid = _numbered(shape)
    starts = np.ndindex(max(1, shape[0] - 2), max(1, shape[1] - 2))
    return [grid[row : row + 3, column : column + 3] for row, column in starts]


def corners(shape: tuple[int, int]) -> list[Array]:
    """At each corner, a 3x3 square and two 2x5 strips."""
    turned = [np.rot90(_numbered(shape), turns) for turns in range(4)]
    return [part for grid in turned for part in (grid[:3, :3], grid[:2, :5], grid[:5, :2])]

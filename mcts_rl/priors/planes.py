"""A board as a convolutional network reads it.

That is a row of int16. Each cell has an entry, in the order of the mover's view, whose bits are the
planes. One more entry is for an action beyond the cells, and the last is the game's threshold.
"""

import math
from typing import NamedTuple

import numba
import numpy as np

from mcts_rl.compile.jit import (
    Array,
    address_of,
    as_int64,
    inlined,
    outlined,
    padded_zeros,
    pointer_to,
)
from mcts_rl.errors import PriorError, in_callers_terms
from mcts_rl.games.game import (
    HEADER,
    LEGAL,
    ON_BOARD,
    OTHER,
    OWN,
    Game,
    call_legal,
    first_bit,
    kernel_address,
)
from mcts_rl.search.hash_table import mixed

PLANES = 16
_MOST_CELLS = 512
_SECOND_PLAYER = 16  # a plane, where a game has no `_planes`

_board_at = pointer_to(numba.from_dtype(HEADER))
_words_at = pointer_to(numba.types.CPointer(numba.uint64))


class PlaneReader(NamedTuple):
    planes_at: int  # the game's own kernel, or 0
    bits: Array  # int32 [2, 2 * cells]: its `observed_bits`
    views: Array  # int32 [2, cells + 1]: the action at each place of each mover's view
    key_places: Array  # int32: from each of these bytes on, eight may change the planes
    cells: Array  # int32 [cells + 1], working space


def check_readable(game: Game) -> None:
    cells = math.prod(game.shape)
    if game.action_count - cells not in (0, 1) or cells > _MOST_CELLS:
        others = in_callers_terms(
            'network="fast" or train_values', "--network fast or --model value"
        )
        raise PriorError(
            f"a convolutional network needs an action for each of up to {_MOST_CELLS} cells, and "
            f"at most one more, which {game.title} lacks; use {others}"
        )


def new_reader(game: Game, bits: Array) -> PlaneReader:
    cells = math.prod(game.shape)
    size = game.board.itemsize
    starts = [first_bit(game, name) // 8 for name in game._plane_fields]
    sizes = [game.board[name].itemsize for name in game._plane_fields]
    spans = [range(a, a + b, 8) for a, b in zip(starts, sizes, strict=True)] or [range(0, size, 8)]
    return PlaneReader(
        planes_at=kernel_address(game, "_planes"),
        bits=bits,
        views=np.hstack([game._views, [[cells]] * 2]).astype(np.int32),
        key_places=np.minimum(np.concatenate(spans), size - 8).astype(np.int32),
        cells=padded_zeros(cells + 1, np.int32),
    )


def no_reader() -> PlaneReader:
    table = np.zeros((2, 0), np.int32)
    row = np.zeros(0, np.int32)
    return PlaneReader(0, table, table, row, row)


@inlined
def key_of(reader: PlaneReader, memory: Array, legal: Array, count: int) -> int:
    """A hash of all that `read_planes` depends on. It is never 0."""
    key, listed = mixed(1, count), np.uint64(0)
    for place in reader.key_places:
        key = mixed(key, _words_at(address_of(memory) + place)[0])
    for index in range(count):
        listed += mixed(2, legal[index])
    return as_int64(mixed(key, listed)) | 1


@outlined
def read_planes(
    reader: PlaneReader, memory: Array, player: int, legal: Array, count: int, row: Array
) -> None:
    cells, bits, size = reader.cells, reader.bits[player], len(reader.cells) - 1
    row[size + 1] = cells[size] = 0
    if reader.planes_at:
        row[size + 1] = call_legal(reader.planes_at, (_board_at(address_of(memory)), cells))
    else:
        for cell in range(size):
            own, other = bits[cell], bits[size + cell]
            cells[cell] = _SECOND_PLAYER * player + OWN * (memory[own >> 3] >> (own & 7) & 1)
            cells[cell] += OTHER * (memory[other >> 3] >> (other & 7) & 1)
    for index in range(count):
        cells[legal[index]] |= LEGAL
    for place in range(size + 1):
        row[place] = cells[reader.views[player, place]] | ON_BOARD

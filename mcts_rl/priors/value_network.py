"""A value network for a board game: its file, and its tables for one game."""

import functools
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from mcts_rl.compile.jit import Array, aligned_zeros, padded_zeros
from mcts_rl.compile.pinning import pin
from mcts_rl.errors import PriorError, in_callers_terms
from mcts_rl.files import PathLike
from mcts_rl.games.game import Game
from mcts_rl.priors import prior_file
from mcts_rl.priors.networks import bits_of
from mcts_rl.priors.value_kernels import BLOCK, STAGE, WIDTH, ValueTables, forget_boards

STAGES = 12
_MOST_TUPLES, _MOST_CONTENTS = 255, 2**16  # so that a sum of rows, and a row's number, fit 16 bits


@dataclass(frozen=True, eq=False)
class ValueNetwork:
    """Tuples that a symmetry of the game exchanges share their rows."""

    env: str
    options: dict[str, Any]
    training: dict[str, Any]
    tuples: list[list[int]] = field(repr=False)
    rows: Array = field(repr=False)  # int8 [distinct rows, WIDTH]
    dense: Array = field(repr=False)  # float32 [STAGES, STAGE]
    source: str = "the value network"

    def save(self, path: PathLike) -> None:
        """Write one safetensors file, atomically."""
        header = {name: getattr(self, name) for name in ("env", "options", "training", "tuples")}
        tensors = {"rows": self.rows, "dense": self.dense}
        prior_file.write(path, {"model": "value", **header}, tensors)


def from_file(path: PathLike, header: dict[str, Any], tensors: dict[str, Array]) -> ValueNetwork:
    rows, dense = tensors["rows"], tensors["dense"]
    is_whole = rows.dtype == np.int8 and rows.shape[1:] == (WIDTH,) and dense.dtype == np.float32
    if not (is_whole and dense.shape == (STAGES, STAGE) and np.isfinite(dense).all()):
        raise ValueError("its weights have the wrong shapes, or are not finite")
    tuples = [[int(cell) for cell in cells] for cells in header["tuples"]]
    about = str(header["env"]), dict(header["options"]), dict(header["training"])
    return ValueNetwork(*about, tuples, rows, dense, str(path))


class Layout:
    """Where a network over these `tuples` finds its rows, in one game."""

    def __init__(self, game: Game, tuples: list[list[int]]) -> None:
        self._bits = bits_of(game)
        self._reading = game._cell_tuples
        radix = self._reading.radix
        cells = len(self._reading.codes)
        is_small = len(tuples) <= _MOST_TUPLES and all(len(own) <= 16 for own in tuples)
        if not is_small or any(radix ** len(own) > _MOST_CONTENTS for own in tuples):
            raise PriorError(
                f"a value network reads up to {_MOST_TUPLES} tuples of {_MOST_CONTENTS:,} contents "
                f"each, and {game.title} needs more; use "
                f"{in_callers_terms('train_network', '--model network')}"
            )
        if not tuples or not all(own and min(own) >= 0 and max(own) < cells for own in tuples):
            raise PriorError(f"the value network's tuples do not fit {game.title}; train it again")
        self._tuples, self._starts, self.row_of = self._share_rows(game, tuples)

    def _share_rows(
        self, game: Game, tuples: list[list[int]]
    ) -> tuple[list[list[int]], list[int], Array]:
        """Each tuple in the order of the one that it mirrors, its start, and each row's weights."""
        radix = self._reading.radix
        orders = [order for order, _ in game.symmetries]
        parts = [np.arange(self._reading.most_progress + 1)]
        known: dict[frozenset[int], tuple[list[int], int]] = {}
        for own in tuples:
            if frozenset(own) in known:
                continue
            start = sum(map(len, parts))
            images = [order[own].tolist() for order in orders]
            for image in (own, *images):
                known.setdefault(frozenset(image), (image, start))
            contents = np.arange(radix ** len(own)).reshape([radix] * len(own), order="F")
            mirrored = [
                contents.transpose([own.index(cell) for cell in image]).ravel(order="F")
                for image in (own, *images)
                if set(image) == set(own)
            ]
            ranks = np.unique(np.min(mirrored, axis=0), return_inverse=True)[1]
            parts.append(parts[-1].max() + 1 + ranks)
        ordered, starts = zip(*(known[frozenset(own)] for own in tuples), strict=True)
        return list(ordered), [0, *starts], np.concatenate(parts).astype(np.int32)

    @property
    def row_count(self) -> int:
        return int(self.row_of.max()) + 1

    def tables(self, rows: Array, dense: Array) -> ValueTables:
        reading = self._reading
        blocks = -(-len(self._starts) // BLOCK)
        by_bit = np.zeros((self._bits.shape[1], blocks * BLOCK), np.uint16)
        by_bit[:, 0] = reading.progress
        for column, own in enumerate(self._tuples, 1):
            by_bit[:, column] = reading.radix ** np.arange(len(own)) @ reading.codes[own]
        places = np.unique(self._bits >> 3)
        movers = 2 - np.array_equal(*self._bits)
        shares = aligned_zeros(movers * len(places) * 256 * by_bit.shape[1], np.uint16)
        by_byte = shares.reshape(movers, blocks, len(places), 256, BLOCK)
        for mover, entry in np.ndindex(movers, len(by_bit)):
            place, bit = divmod(int(self._bits[mover, entry]), 8)
            is_set = np.arange(256) >> bit & 1 == 1
            by_value = by_byte[mover, :, np.searchsorted(places, place)]
            by_value[:, is_set] += by_bit[entry].reshape(blocks, 1, BLOCK)
        stages = np.arange(reading.most_progress + 1) * STAGES // (reading.most_progress + 1)
        tables = ValueTables(
            places=places.astype(np.int32),
            shares=shares,
            second_mover=len(shares) // 2 * (movers - 1),
            starts=np.array(self._starts, np.int32),
            stages=(stages * STAGE).astype(np.int32),
            rows=aligned_zeros(len(self.row_of) * WIDTH, np.int8),
            dense=aligned_zeros(dense.size, np.float32),
            **_working_space(blocks * BLOCK, len(places)),
        )
        tables.rows[:], tables.dense[:] = rows[self.row_of].ravel(), dense.ravel()
        forget_boards(tables)
        return tables


def _working_space(tuples: int, places: int) -> dict[str, Any]:
    return {
        "contents": padded_zeros(tuples, np.uint16),
        "units": padded_zeros(WIDTH, np.float32),
        "last_bytes": padded_zeros(2 * places, np.uint8),
        "last_contents": padded_zeros(2 * tuples, np.uint16),
        "last_sums": padded_zeros(2 * WIDTH, np.int16),
    }


def check_fits(network: ValueNetwork, game: Game) -> ValueNetwork:
    if (network.env, network.options) != (game.name, game.options):
        raise prior_file.for_another_game(network, game.title)
    return network


def pinned_tables(network: ValueNetwork, game: Game) -> ValueTables:
    """With working space for one thread."""
    tables = _tables(network, _ByTitle(game))
    tables = tables._replace(**_working_space(len(tables.contents), len(tables.places)))
    forget_boards(tables)
    return pin(tables)


@dataclass(frozen=True)
class _ByTitle:
    """A game as a cache's key, where the network already fixes its name and options."""

    game: Game = field(compare=False)


@functools.lru_cache(4)
def _tables(network: ValueNetwork, key: _ByTitle) -> ValueTables:
    layout = Layout(key.game, network.tuples)
    if layout.row_count != len(network.rows):
        raise prior_file.damaged(network.source, "its rows do not match its tuples")
    return layout.tables(network.rows, network.dense)

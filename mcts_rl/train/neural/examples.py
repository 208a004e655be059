"""Positions, with a network's targets for them."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mcts_rl.compile.jit import Array, Record, as_int64, inlined, kernel
from mcts_rl.errors import SettingError
from mcts_rl.games.game import Game, call_legal, call_play, header_of, kernel_address
from mcts_rl.games.position import Position
from mcts_rl.priors.fast_network import list_inputs
from mcts_rl.priors.network_file import Architecture
from mcts_rl.priors.networks import bits_of
from mcts_rl.progress import track
from mcts_rl.records.record import GameRecord
from mcts_rl.train.choices import Choices

NO_MOVE = -1


class Examples(NamedTuple):
    """For a convolutional network the inputs and values differ: see `plane_examples`."""

    inputs: Array  # float32 [N, I] or, for a board, uint8 with eight inputs to a byte
    policy: Array  # float [N, A], or int32 [N]: the action taken, or NO_MOVE
    values: Array  # float32 [N] for the mover, or [N, P]; NaN where it is not known

    def take(self, rows: Array | slice) -> "Examples":
        return Examples(*(part[rows] for part in self))

    def dense(self, shape: Architecture) -> "Examples":
        """All as float32. A position without a move has a policy of zeros."""
        inputs, policy = self.inputs, self.policy
        if inputs.dtype == np.uint8:
            inputs = np.unpackbits(inputs, axis=1, count=shape.inputs, bitorder="little")
        if policy.ndim == 1:
            policy = policy[:, None] == np.arange(shape.actions)
        return Examples(inputs.astype(np.float32), policy.astype(np.float32), self.values)


def joined(parts: Sequence[Examples]) -> Examples:
    return Examples(*map(np.concatenate, zip(*parts, strict=True)))


def packed(inputs: Array) -> Array:
    return np.packbits(inputs != 0, axis=1, bitorder="little")


class Sampler:
    """Draws dense batches, each position of a board game under one of its symmetries."""

    def __init__(self, shape: Architecture, game: Game | None) -> None:
        self._shape = shape
        self._orders = []
        for cells, actions in game.symmetries[1:] if game else ():
            parts = cells, cells + len(cells), actions + 2 * len(cells), [shape.inputs - 1]
            self._orders.append((np.concatenate(parts), actions))

    def __call__(self, examples: Examples, size: int, generator: np.random.Generator) -> Examples:
        drawn = generator.integers(len(examples.values), size=size)
        batch = examples.take(drawn).dense(self._shape)
        for index, (inputs, actions) in enumerate(self._orders, 1):
            rows = slice(index, None, len(self._orders) + 1)
            batch.inputs[rows] = batch.inputs[rows][:, inputs]
            batch.policy[rows] = batch.policy[rows][:, actions]
        return batch


def of_choices(choices: Choices) -> Examples:
    inputs = np.hstack(
        [choices.observations, choices.legal, choices.players[:, None]], dtype=np.float32
    )
    values = choices.values[:, 0] if choices.values.shape[1] == 1 else choices.values
    return Examples(inputs, choices.policy, np.ascontiguousarray(values))


def of_games(game: Game, games: Sequence[GameRecord]) -> Examples:
    """Random opening moves teach no policy, and a game without a result no value."""
    position = Position(game)
    total = sum(len(record.moves) for record in games)
    size = bits_of(game).shape[1] + game.action_count + 1
    start = position.memory.copy()
    found = Examples(
        np.zeros((total, -(-size // 8)), np.uint8),
        np.zeros(total, np.int32),
        np.zeros(total, np.float32),
    )
    kernels = kernel_address(game, "legal"), kernel_address(game, "play")
    spaces = np.zeros((2, size + 1), np.int32)
    reader = _Reader(header_of(position.board), position.memory, bits_of(game), *kernels, *spaces)
    first = 0
    for record in track(games, "Reading positions, game", len(games)):
        position.memory[:] = Position(game, record.board).memory if record.board else start
        own = found.take(slice(first, first + len(record.moves)))
        first = first + len(record.moves)
        own.policy[:] = record.moves
        _read_game(reader, own, math.nan if record.result is None else float(record.result))
        own.policy[: record.opening] = NO_MOVE
    return found


class _Reader(NamedTuple):
    board: Record
    memory: Array
    bits: Array
    legal_at: int
    play_at: int
    legal: Array
    rows: Array


@inlined
def legal_with(legal_at: int, board: Record, legal: Array, move: int) -> int:
    """List the legal actions, of which a record's `move` must be one."""
    count, is_legal = 0 if board.over else call_legal(legal_at, (board, legal)), False
    for index in range(count):
        is_legal |= legal[index] == move
    if not is_legal:
        raise SettingError("a record holds an illegal move; use read_records or self_play")
    return count


@kernel
def _read_game(reader: _Reader, own: Examples, result: float) -> None:
    board, memory, bits, legal_at, play_at, legal, rows = reader
    for number, move in enumerate(own.policy):
        count, player = legal_with(legal_at, board, legal, move), as_int64(board.player)
        for index in range(list_inputs(bits, memory, player, legal, count, len(rows) - 1, rows)):
            own.inputs[number, rows[index] >> 3] |= 1 << (rows[index] & 7)
        own.values[number] = result * (1 - 2 * player)
        call_play(play_at, (board, as_int64(move)))

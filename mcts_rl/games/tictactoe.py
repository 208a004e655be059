"""Tic-tac-toe on bitboards. Bit 3 * row + column is a cell, and is also its action."""

import functools

import numpy as np

from mcts_rl.compile.bits import ONE, count_bits, lowest_index
from mcts_rl.compile.jit import Array, Record, kernel
from mcts_rl.games.game import FeatureGroup, Game, board_dtype, sided_bits, turnings
from mcts_rl.games.shapes import (
    Shape,
    ShapeFeatures,
    cells_of,
    read_shapes,
    square_symmetries,
    window,
)
from mcts_rl.rng import random_bit

_BIT_OF = np.arange(9).reshape(3, 3)
_AREA = np.uint64(0o777)
_LINES = (0o007, 0o070, 0o700, 0o111, 0o222, 0o444, 0o421, 0o124)
_HAS_LINE = np.array([any(marks & line == line for line in _LINES) for marks in range(512)])


@kernel
def legal(board: Record, actions: Array) -> int:
    empty = _AREA & ~(board.own | board.other)
    count = count_bits(empty)
    for index in range(count):
        actions[index] = lowest_index(empty)
        empty &= empty - ONE
    return count


@kernel
def play(board: Record, action: int) -> float:
    own = board.own | (ONE << action)
    board.over = _HAS_LINE[own] or (own | board.other) == _AREA
    board.own, board.other, board.player = board.other, own, 1 - board.player
    return 1.0 if _HAS_LINE[own] else 0.0


@kernel
def rollout(board: Record, rng: Record, moves: Array) -> tuple[float, int]:
    reward, count = 0.0, 0
    while not board.over:
        action = lowest_index(random_bit(_AREA & ~(board.own | board.other), rng))
        moves[count] = 2 * action + board.player
        reward = play(board, action)
        count += 1
    return reward if count % 2 else -reward, count


@kernel
def features(board: Record, tables: Record, actions: Array, count: int, teams: Array) -> None:
    for index in range(count):
        read_shapes(tables, 1, actions[index], board.own, board.other, teams[index])


@functools.cache
def _shape_features() -> ShapeFeatures:
    return ShapeFeatures([Shape("board", lambda *_: window(1, 1))], _BIT_OF, square_symmetries(3))


class TicTacToe(Game):
    name = "tictactoe"
    board = board_dtype(("own", np.uint64), ("other", np.uint64))
    legal, play, rollout = legal, play, rollout
    features = features
    feature_version = 1
    shape = (3, 3)
    action_count = 9
    max_moves = 9
    branching = 4
    opening_moves = 1

    @property
    def feature_groups(self) -> tuple[FeatureGroup, ...]:
        return _shape_features().groups

    @property
    def tables(self) -> Record:
        return _shape_features().tables

    @property
    def observed_bits(self) -> Array:
        return sided_bits(self, _BIT_OF)

    @property
    def symmetries(self) -> list[tuple[Array, Array]]:
        return turnings(self)

    def cells(self, board: Record) -> Array:
        return cells_of(board, _BIT_OF)

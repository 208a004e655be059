"""Othello on a board of 4, 6 or 8 cells a side. Black is player 0."""

import re
from typing import Any

from mcts_rl.compile.jit import Array, Record
from mcts_rl.errors import SettingError
from mcts_rl.games import cell_tuples
from mcts_rl.games.game import FeatureGroup, Game, sided_bits, turnings
from mcts_rl.games.othello import features as _features
from mcts_rl.games.othello import planes, rules
from mcts_rl.games.othello.features import heuristic, promise
from mcts_rl.games.shapes import cells_of


class Othello(Game):
    name = "othello"
    board = rules.BOARD
    legal, play, rollout = rules.legal, rules.play, rules.rollout
    heuristic, promise = heuristic, promise
    features, feature_version = _features.features, 1
    _margin = rules.margin
    _key_fields = ("own", "other")
    _planes, _plane_fields = planes.planes, planes.FIELDS

    def __init__(self, size: int = 8) -> None:
        if size not in (4, 6, 8):
            raise SettingError(f"Othello's size must be 4, 6 or 8, not {size!r}")
        self.size = size = int(size)
        self.shape = (size, size)
        self.pass_action = size**2
        self.action_count = size**2 + 1
        self.max_moves = 2 * size**2
        self.branching = size
        self.opening_moves = size - 2
        self._bit_of = rules.BIT_OF[size, : size**2].reshape(self.shape)

    @property
    def options(self) -> dict[str, Any]:
        return {"size": self.size}

    @property
    def feature_groups(self) -> tuple[FeatureGroup, ...]:
        return _features.feature_set(self.size).groups

    @property
    def tables(self) -> Record:
        return _features.feature_set(self.size).tables

    @property
    def observed_bits(self) -> Array:
        return sided_bits(self, self._bit_of)

    @property
    def symmetries(self) -> list[tuple[Array, Array]]:
        return turnings(self)

    @property
    def _cell_tuples(self) -> cell_tuples.CellTuples:
        shape = self.shape
        return cell_tuples.of_pieces(shape, cell_tuples.lines(shape) + cell_tuples.corners(shape))

    def cells(self, board: Record) -> Array:
        return cells_of(board, self._bit_of)

    def start(self, board: Record) -> None:
        margin = "-" * ((self.size + 1) * (self.size // 2 - 1))
        self.set_up(board, f"{margin}OX{'-' * (self.size - 2)}XO{margin} X")

    def set_up(self, board: Record, text: str) -> None:
        """Read the cells from a1, row by row, then the side to move, as in an .obf file."""
        marks = "".join(str(text).split(";")[0].upper().split())
        if not re.fullmatch(rf"[-.XO]{{{self.size**2}}}[XO]", marks):
            raise SettingError(
                f"an Othello board is {self.size**2} cells from a1, each X (Black), O (White) "
                f"or -, then X or O for the side to move; {text!r} is not"
            )
        cells = list(zip(self._bit_of.ravel().tolist(), marks, strict=False))
        black, white = (sum(1 << bit for bit, mark in cells if mark == side) for side in "XO")
        board["player"] = player = "XO".index(marks[-1])
        board["own"], board["other"] = (white, black) if player else (black, white)
        board["area"] = sum(1 << bit for bit, _ in cells)
        board["size"] = self.size
        rules.find_moves(board)

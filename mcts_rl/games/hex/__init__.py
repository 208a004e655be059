"""Hex, with the swap rule as an option. Black is player 0."""

import re
from typing import Any

import numpy as np

from mcts_rl.compile.jit import Array, Record
from mcts_rl.errors import SettingError, whole_number
from mcts_rl.games.game import FeatureGroup, coloured_bits, turnings
from mcts_rl.games.hex import connections, planes, replies, rules
from mcts_rl.games.hex import features as _features
from mcts_rl.games.shaped import ShapedGame


class Hex(ShapedGame):
    name = "hex"
    drawing = "hexagons"
    board = rules.BOARD
    legal, play, rollout = rules.legal, rules.play, rules.rollout
    features, surroundings = _features.features, _features.surroundings
    rollout_features, heavy_rollout = replies.features, replies.rollout
    move_pattern = re.compile(r"swap|[a-z]\d{1,2}")
    rings = _features.RINGS
    shipped_sizes = (11,)
    _candidates = connections.candidates
    _key_fields = ("rows",)
    _planes = planes.planes
    _plane_fields = planes.FIELDS

    def __init__(self, size: int = 11, swap: bool = False) -> None:
        self.size = size = whole_number("Hex's size", size, 2, rules.LARGEST)
        if swap not in (True, False):
            raise SettingError(f"swap must be true or false, not {swap!r}")
        self.swap = bool(swap)
        self.shape = (size, size)
        self.action_count = self.max_moves = size**2 + self.swap
        self.branching = size**2 * 7 // 8
        self.opening_moves = 2 if size > 3 else 1
        self._points: Array = np.array([rules.point_of(size, cell) for cell in range(size**2)])

    @property
    def options(self) -> dict[str, Any]:
        return {"size": self.size, "swap": self.swap}

    @property
    def feature_groups(self) -> tuple[FeatureGroup, ...]:
        return _features.tree_groups(self.shapes)

    @property
    def rollout_groups(self) -> tuple[FeatureGroup, ...]:
        return _features.ROLLOUT_GROUPS

    def make_tables(self) -> Record:
        return _features.tables_for(self.shapes)

    @property
    def observed_bits(self) -> Array:
        return coloured_bits(self, self._points)

    @property
    def symmetries(self) -> list[tuple[Array, Array]]:
        return turnings(self, (0, 2))

    @property
    def _views(self) -> Array:
        return np.array([order for order, _ in turnings(self, (0, 4))])

    def _turned(self, cells: Array) -> Array:
        return planes.turned(cells)

    def cells(self, board: Record) -> Array:
        signs = np.array([0, 1, -1], np.int8) * (1 - 2 * int(board["player"]))
        return signs[board["colours"][self._points]].reshape(self.shape)

    def start(self, board: Record) -> None:
        size = self.size
        points = self._points
        board["size"] = size
        board["may_swap"] = self.swap
        board["empty_count"] = size**2
        board["empties"][: size**2] = points
        colours = board["colours"].reshape(rules.STRIDE, rules.STRIDE)
        colours[:] = rules.CORNER
        colours[: size + 2, 1 : size + 1] = rules.BLACK
        colours[1 : size + 1, : size + 2] = rules.WHITE
        board["colours"][points] = rules.EMPTY
        neighbours = board["colours"][points[:, None] + rules.STEPS]
        board["rings"][points] = replies.encode(neighbours.astype(int))

    def set_up(self, board: Record, text: str) -> None:
        marks = self.read_board(text)
        self.start(board)
        board["player"] = marks[-1] - 1
        board["may_swap"] = False
        for cell in np.flatnonzero(marks[:-1]).tolist():
            rules.add_stone(board, int(self._points[cell]), int(marks[cell]) - 1)
        board["over"] = rules.connects(board, 0) or rules.connects(board, 1)

    def move_name(self, action: int) -> str:
        return "swap" if action == self.size**2 else super().move_name(action)

"""Go with area scoring, no suicide and positional superko. Black is player 0."""

import re
from typing import Any

import numpy as np

from mcts_rl.compile.jit import Array, Record, new_record
from mcts_rl.errors import SettingError, real_number, whole_number
from mcts_rl.games.game import FeatureGroup, coloured_bits, turnings
from mcts_rl.games.go import features as _features
from mcts_rl.games.go import heavy, planes, rules
from mcts_rl.games.go.board import (
    BLACK,
    EDGE,
    EMPTY,
    LARGE,
    MOVES_A_POINT,
    SMALL,
    WHITE,
    point_of,
)
from mcts_rl.games.shaped import ShapedGame

COLUMNS = "abcdefghjklmnopqrst"


class Go(ShapedGame):
    name = "go"
    drawing = "points"
    legal, play, rollout = rules.legal, rules.play, rules.rollout
    features, surroundings = _features.features, _features.surroundings
    rollout_features, heavy_rollout = heavy.features, heavy.rollout
    move_pattern = re.compile(r"[a-z]\d{1,2}")
    rings = _features.RINGS
    shipped_sizes = (9, 19)
    may_pass = True
    _planes, _plane_fields = planes.planes, planes.FIELDS

    def __init__(self, size: int = 9, komi: float = 7.5, handicap: int = 0) -> None:
        self.size = size = whole_number("Go's size", size, 2, 19)
        self.komi = real_number("komi", komi, -361, 361)
        self.handicap = whole_number("handicap", handicap, 0, 9)
        self.most_handicap = 0 if size < 7 else 9 if size % 2 and size > 7 else 4
        self._stones = self.handicap_stones(self.handicap) if self.handicap > 1 else []
        self.board = SMALL if size <= 9 else LARGE
        self.shape = (size, size)
        self.pass_action = size**2
        self.action_count = size**2 + 1
        self.max_moves = MOVES_A_POINT * size**2
        self.branching = size**2 * 3 // 4
        sample = new_record(self.board, size=size)
        self.points = np.array([point_of(sample, action) for action in range(size**2)])

    @property
    def options(self) -> dict[str, Any]:
        handicap = {"handicap": self.handicap} if self.handicap > 1 else {}
        return {"size": self.size, "komi": self.komi} | handicap

    @property
    def feature_groups(self) -> tuple[FeatureGroup, ...]:
        return _features.tree_groups(self.shapes)

    @property
    def rollout_groups(self) -> tuple[FeatureGroup, ...]:
        return _features.rollout_groups()

    def make_tables(self) -> Record:
        return _features.tables_for(self.shapes)

    @property
    def observed_bits(self) -> Array:
        return coloured_bits(self, self.points)

    @property
    def symmetries(self) -> list[tuple[Array, Array]]:
        return turnings(self)

    def cells(self, board: Record) -> Array:
        signs = np.array([0, 1, -1], np.int8) * (1 - 2 * int(board["player"]))
        return signs[board["colours"][self.points]].reshape(self.shape)

    def start(self, board: Record) -> None:
        self.set_up(board, self.board_text(self._stones, [], player=int(bool(self._stones))))

    def handicap_stones(self, count: int) -> list[int]:
        """The fixed places that the Go Text Protocol gives for two stones or more."""
        size = self.size
        if count > self.most_handicap:
            raise SettingError(
                f"a board of size {size} takes at most {self.most_handicap} handicap stones; give "
                "fewer, or use a larger board"
            )
        near = 2 if size < 12 else 3
        middle = size // 2
        far = size - 1 - near
        places = [(far, near), (near, far), (near, near), (far, far)]
        places += [(middle, near), (middle, far), (far, middle), (near, middle)]
        if count > 4 and count % 2:
            places.insert(count - 1, (middle, middle))
        return [row * size + column for row, column in places[:count]]

    def set_up(self, board: Record, text: str) -> None:
        marks = self.read_board(text)
        board["size"] = self.size
        board["komi"] = self.komi
        board["player"] = marks[-1] - 1
        board["heads"] = np.arange(len(board["heads"]))
        board["colours"] = EDGE
        board["colours"][self.points] = EMPTY
        for colour in (BLACK, WHITE):
            for point in self.points[marks[:-1] == colour].tolist():
                if not rules.add_stone(board, point, colour):
                    raise SettingError("the board has stones without a liberty; take them off")

    def move_name(self, action: int) -> str:
        """As Go programs write it: columns skip the letter i, and rows count from the bottom."""
        if action == self.pass_action:
            return "pass"
        row, column = divmod(action, self.size)
        return f"{COLUMNS[column]}{self.size - row}"

    def opening_actions(self, legal: Array) -> Array:
        """Stones on the third line or above, where the board has room for a choice."""
        places = np.array(divmod(legal, self.size))
        inner = legal[((places >= 2) & (places < self.size - 2)).all(axis=0)]
        return inner if self.size >= 7 and len(inner) else legal[: max(1, len(legal) - 1)]

"""What Go and Hex share: a square board of any size, two sets of features, and harvested shapes.

Beyond the kernels of every game, they have three:

    surroundings(board, tables, actions, count, codes)
        Write to codes[i] the rings round actions[i], from which training harvests shapes.
    rollout_features(board, tables, actions, count, teams)
        As `features`, for the cheap `rollout_groups`. Training gives these their own strengths.
    heavy_rollout(board, tables, strengths, offsets, rng, moves) -> (result, count)
        As `rollout`, drawing each move by those strengths. Group g's start at offsets[g].
"""

import copy
import re
from abc import abstractmethod
from collections.abc import Callable, Iterable
from typing import Any, ClassVar, Self

import numpy as np

from mcts_rl.compile.jit import Array, Record
from mcts_rl.errors import SettingError
from mcts_rl.games.game import FeatureGroup, Game
from mcts_rl.games.rings import NO_SHAPES, Rings

_latest_tables: dict[str, tuple[Array, Record]] = {}  # they take some milliseconds to make


class ShapedGame(Game):
    rings: ClassVar[Rings]
    shipped_sizes: ClassVar[tuple[int, ...]]  # a board takes the shipped prior of the nearest
    surroundings: ClassVar[Callable[..., None]]
    rollout_features: ClassVar[Callable[..., None]]
    heavy_rollout: ClassVar[Callable[..., tuple[float, int]]]

    size: int
    shapes: Array = NO_SHAPES  # the keys of the shapes that its features tell apart

    @property
    @abstractmethod
    def rollout_groups(self) -> tuple[FeatureGroup, ...]: ...

    @abstractmethod
    def make_tables(self) -> Record: ...

    @property
    def tables(self) -> Record:
        shapes, tables = _latest_tables.get(self.name, (None, None))
        if shapes is not self.shapes:
            tables = self.make_tables()
            _latest_tables[self.name] = self.shapes, tables
        return tables

    def with_shapes(self, shapes: Array) -> Self:
        other = copy.copy(self)
        other.shapes = shapes
        return other

    def board_text(self, black: Iterable[int], white: Iterable[int], player: int) -> str:
        """What `set_up` reads."""
        marks: Any = np.full(self.size**2, "-")
        marks[list(black)], marks[list(white)] = "X", "O"
        return f"{''.join(marks)} {'XO'[player]}"

    def read_board(self, text: str) -> Array:
        """For each cell and then for the side to move: 1 for Black, 2 for White, else 0."""
        marks = "".join(str(text).upper().split())
        if not re.fullmatch(rf"[-.+XO]{{{self.size**2}}}[XO]", marks):
            raise SettingError(
                f"a board of {self.title} is {self.size**2} cells from the top left, each X "
                f"(Black), O (White) or -, then X or O for the mover; {str(text)[:400]!r} is not"
            )
        return np.array(["XO".find(mark) + 1 for mark in marks])

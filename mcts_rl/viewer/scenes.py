"""A state as the pages take it: a board's cells, a picture, or text."""

import base64
import io
import math
from typing import Any

from PIL import Image

from mcts_rl.envs import pits, rendering
from mcts_rl.games.game import Game
from mcts_rl.games.position import Position
from mcts_rl.worlds.showing import Look

Scene = dict[str, Any]
_WIDEST = 480  # pixels


def layout_of(game: Game | None) -> dict[str, Any] | None:
    """`clicks` says what an action's number is: a cell, a column, a pit, or none of these."""
    if game is None:
        return None
    rows, columns = game.shape
    is_pits = game.drawing == "pits"
    by_cell, by_column = game.action_count >= rows * columns, game.action_count == columns
    clicks = "pit" if is_pits else "cell" if by_cell else "column" if by_column else ""
    letters, numbers = ([], []) if is_pits else rendering.labels(game)
    about = {"drawing": game.drawing, "rows": rows, "columns": columns, "clicks": clicks}
    names = [game.move_name(action) for action in range(game.action_count)]
    return about | {"letters": letters, "numbers": numbers, "names": names}


def board_scene(position: Position) -> Scene:
    about = {"mover": position.player, "last": next(reversed(position.moves), None)}
    if position.game.drawing == "pits":
        return about | {"pits": list(pits.hollows(position))}
    cells = rendering.first_players_view(position).ravel().tolist()
    return about | {"cells": "".join([".XO"[cell] for cell in cells])}


def scene_of(look: Look) -> Scene:
    if isinstance(look, str):
        return {"text": look}
    picture = Image.fromarray(look)
    file = io.BytesIO()
    picture.thumbnail((_WIDEST, _WIDEST))
    picture.save(file, "webp", quality=70, method=2)
    return {"image": f"data:image/webp;base64,{base64.b64encode(file.getvalue()).decode()}"}


class Scenes:
    """The scenes of one page, each kept once."""

    def __init__(self, most_bytes: float) -> None:
        self.listed: list[Scene] = []
        self._numbers: dict[str, int] = {}
        self._left = most_bytes

    @property
    def has_room(self) -> bool:
        return self._left > 0

    def add(self, scene: Scene) -> int:
        if (key := repr(scene)) not in self._numbers:
            self._numbers[key] = len(self.listed)
            self._left -= len(key)
            self.listed.append(scene)
        return self._numbers[key]


def short(number: Any) -> Any:
    """Round to five digits, to keep a page small. NaN and the infinities become None."""
    return float(f"{number:.5g}") if number is not None and math.isfinite(number) else None

"""A position as text and as a picture. The first player is X, drawn dark."""

import numpy as np

from mcts_rl.games.position import Position
from mcts_rl.jit import Array

_CELL = 48  # pixels
_GREEN, _LINE, _DARK, _LIGHT = (46, 125, 82), (24, 72, 46), (20, 20, 24), (244, 242, 234)


def _first_players_view(position: Position) -> Array:
    return position.game.cells(position.board) * (1 - 2 * position.player)


def text(position: Position) -> str:
    game, cells = position.game, _first_players_view(position)
    by_cell = game.action_count >= cells.size  # otherwise a move names only its column
    lines = ["   " + " ".join(game.move_name(column)[0] for column in range(game.shape[1]))]
    for number, row in enumerate(cells, 1):
        lines.append(f"{number if by_cell else '':>2} " + " ".join(".XO"[cell] for cell in row))
    lines.append("The game is over" if position.over else f"{'XO'[position.player]} to play")
    return "\n".join(lines) + "\n"


def picture(position: Position) -> Array:
    """uint8 [height, width, 3]."""
    offsets = np.arange(_CELL) - (_CELL - 1) / 2
    across, down = np.meshgrid(offsets, offsets)
    border = np.maximum(abs(across), abs(down))[..., None] > _CELL / 2 - 1
    empty = np.where(border, _LINE, _GREEN)
    cover = np.clip(0.41 * _CELL - np.hypot(across, down), 0, 1)[..., None]
    tiles = np.array([empty, *(empty + cover * (colour - empty) for colour in (_DARK, _LIGHT))])
    return np.vstack([np.hstack(tiles[row]) for row in _first_players_view(position)]).astype(
        np.uint8
    )

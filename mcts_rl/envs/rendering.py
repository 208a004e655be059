"""A position as text and as a picture. The first player is X, drawn dark."""

import numpy as np

from mcts_rl.compile.jit import Array
from mcts_rl.envs import pits
from mcts_rl.games.game import Game
from mcts_rl.games.position import Position

_CELL = 48  # pixels
_GREEN, _LINE, _DARK, _LIGHT = (46, 125, 82), (24, 72, 46), (20, 20, 24), (244, 242, 234)
_WOOD, _INK, _MARGIN = (222, 184, 110), (96, 74, 40), (150, 150, 150)


def first_players_view(position: Position) -> Array:
    return position.game.cells(position.board) * (1 - 2 * position.player)


def labels(game: Game) -> tuple[list[str], list[str]]:
    """The labels of the columns and rows. The rows' are empty if a move names only a column."""
    rows, columns = game.shape
    by_cell = game.action_count >= rows * columns
    numbers = [game.move_name(row * columns)[1:] if by_cell else "" for row in range(rows)]
    return [game.move_name(column)[0] for column in range(columns)], numbers


def text(position: Position, marks_last: bool = False) -> str:
    is_pits = position.game.drawing == "pits"
    lines = pits.lines(position) if is_pits else _lines(position, marks_last)
    lines.append("The game is over" if position.over else f"{'XO'[position.player]} to play")
    return "\n".join(lines) + "\n"


def _lines(position: Position, marks_last: bool) -> list[str]:
    letters, numbers = labels(position.game)
    lines = ["   " + " ".join(letters)]
    skew = " " * (position.game.drawing == "hexagons")
    for row, cells in enumerate(first_players_view(position)):
        lines.append(f"{skew * row}{numbers[row]:>2} " + " ".join(".XO"[cell] for cell in cells))
    last = position.moves[-1:]
    rows, columns = position.game.shape
    if marks_last and last and last[0] < rows * columns <= position.game.action_count:
        row, column = divmod(last[0], columns)
        line = f"{lines[row + 1]} "
        at = len(skew * row) + 3 + 2 * column
        lines[row + 1] = f"{line[: at - 1]}({line[at]}){line[at + 2 :]}".rstrip()
    return lines


def picture(position: Position) -> Array:
    """uint8 [height, width, 3]."""
    if position.game.drawing == "pits":
        return pits.picture(position)
    game, cells = position.game, first_players_view(position)
    row, column, distance, ground = (_hexagons if game.drawing == "hexagons" else _squares)(game)
    pieces = np.pad(cells, 1)[row.clip(-1, game.shape[0]) + 1, column.clip(-1, game.shape[1]) + 1]
    cover = (np.clip(0.41 * _CELL - distance, 0, 1) * abs(pieces))[..., None]
    colours = np.where(pieces[..., None] > 0, _DARK, _LIGHT)
    return (ground + cover * (colours - ground)).astype(np.uint8)


def _squares(game: Game) -> tuple[Array, ...]:
    """Each pixel's row and column, its distance from their centre, and its colour when empty."""
    places, offsets = np.divmod(np.indices([length * _CELL for length in game.shape]), _CELL)
    down, across = offsets - (_CELL - 1) / 2
    if game.drawing == "points":
        past = [
            (p == 0) & (o < -1) | (p == game.shape[0] - 1) & (o > 1)
            for p, o in zip(places, (down, across), strict=True)
        ]
        on_line = (np.minimum(abs(down), abs(across)) < 1) & ~past[0] & ~past[1]
        ground = np.where(on_line[..., None], _INK, _WOOD)
    else:
        on_border = np.maximum(abs(down), abs(across)) > _CELL / 2 - 1
        ground = np.where(on_border[..., None], _LINE, _GREEN)
    return places[0], places[1], np.hypot(down, across), ground


def _hexagons(game: Game) -> tuple[Array, ...]:
    size, rise = game.shape[0], np.sqrt(3) / 2
    y, x = np.indices((int((size + 1) * rise * _CELL), (3 * size + 3) * _CELL // 2)) / _CELL
    down = y / rise - 1
    across = x - down / 2 - 1.5
    corners = np.indices((2, 2)).reshape(2, 4, 1, 1) + np.floor([down, across]).astype(int)[:, None]
    distances = np.hypot((down - corners[0]) * rise, across - corners[1] + (down - corners[0]) / 2)
    row, column = np.take_along_axis(corners, distances.argmin(axis=0)[None, None], 1)[:, 0]
    nearest, second = np.sort(distances, axis=0)[:2] * _CELL
    ground = np.where((second**2 - nearest**2 < 2 * _CELL)[..., None], _INK, _WOOD)
    depth, side = abs(down - (size - 1) / 2), abs(across - (size - 1) / 2)
    outside = (np.minimum(row, column) < 0) | (np.maximum(row, column) >= size)
    ground[outside] = np.where((depth > side)[outside, None], _DARK, _LIGHT)
    ground[np.maximum(depth, side) > size / 2 + 0.35] = _MARGIN
    return row, column, nearest, ground

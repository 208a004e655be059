"""Drawing a board, or part of one, as cells, as stones on points or as hexagons."""

import math
from collections.abc import Sequence
from typing import Any

from matplotlib.axes import Axes
from matplotlib.patches import Circle, Rectangle, RegularPolygon

_BACKGROUNDS = {"cells": "#2e7d52", "points": "#e3bd74", "hexagons": "#e3bd74"}
_UNCOUNTED, _OUTSIDE, _PALE = "#e6e6e6", "#8a8a8a", "#d9e2e0"


def centre(drawing: str, row: float, column: float) -> tuple[float, float]:
    return (column + row / 2, row * math.sqrt(3) / 2) if drawing == "hexagons" else (column, row)


def fill_cell(axes: Axes, drawing: str, row: int, column: int, colour: Any, **style: Any) -> None:
    x, y = centre(drawing, row, column)
    style = {"fc": colour, "ec": "none" if drawing == "points" else "white", "lw": 0.5} | style
    if drawing == "hexagons":
        axes.add_patch(RegularPolygon((x, y), 6, radius=1 / math.sqrt(3), **style))
    else:
        axes.add_patch(Rectangle((x - 0.5, y - 0.5), 1, 1, **style))


def draw_marks(axes: Axes, drawing: str, rows: Sequence[str], whole: bool = False) -> None:
    """The marks are those of a Pattern's diagram, with X drawn black. A `whole` board is pale."""
    height, width = len(rows), len(rows[0])
    for row, marks in enumerate(rows):
        for column, mark in enumerate(marks):
            x, y = centre(drawing, row, column)
            if mark != " " or drawing != "hexagons":
                colour = {" ": _UNCOUNTED, "#": _OUTSIDE}.get(
                    mark, _PALE if whole else _BACKGROUNDS[drawing]
                )
                fill_cell(axes, drawing, row, column, colour)
            if drawing == "points" and mark not in " #":
                _draw_lines(axes, rows, row, column, whole)
            if mark in "XOxo@":
                colour = "black" if mark in "Xx" else "white"
                axes.add_patch(Circle((x, y), 0.42, fc=colour, ec="#333333", lw=0.5, zorder=4))
            if mark in "xo@*":
                symbol, colour = {"@": ("o", "#d62728"), "*": ("*", "gold")}.get(
                    mark, ("^", "#d62728")
                )
                size = (110 if mark == "*" else 40) / max(width, 3)
                axes.plot(x, y, symbol, color=colour, mec="#333333", mew=0.4, ms=size, zorder=5)
    right, bottom = centre(drawing, height - 1, width - 1)
    axes.set(xlim=(-0.6, right + 0.6), ylim=(bottom + 0.6, -0.6), aspect="equal")


def _draw_lines(axes: Axes, rows: Sequence[str], row: int, column: int, whole: bool) -> None:
    for down, across in ((-1, 0), (1, 0), (0, -1), (0, 1)):
        inside = 0 <= row + down < len(rows) and 0 <= column + across < len(rows[0])
        if rows[row + down][column + across] != "#" if inside else not whole:
            ends = [column, column + across / 2], [row, row + down / 2]
            axes.plot(*ends, color="#6b5a3a", lw=0.6, zorder=2)

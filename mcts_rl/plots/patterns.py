"""A picture of a prior's strongest and weakest patterns."""

import textwrap
from collections.abc import Sequence
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Circle, Rectangle

from mcts_rl.models.ranking import Ranked

_COLUMNS = 6
_KEY = "Gold star: the move.  Black: the mover's.  White: the opponent's.  Grey cells do not count."


def draw(title: str, strongest: Sequence[Ranked], weakest: Sequence[Ranked]) -> Figure:
    rows = max(1, -(-len(strongest) // _COLUMNS))
    figure = Figure(figsize=(2.1 * _COLUMNS, 5.6 * rows + 1), layout="constrained")
    figure.suptitle(title, fontsize=14, parse_math=False)
    if any(pattern.diagram for pattern in strongest):
        figure.supxlabel(_KEY, fontsize=10)
    panels: Any = figure.subfigures(2)
    halves = zip(panels, ("Strongest", "Weakest"), (strongest, weakest), strict=True)
    for half, heading, patterns in halves:
        half.suptitle(heading, x=0.005, ha="left", fontweight="bold")
        for index, axes in enumerate(half.subplots(rows, _COLUMNS, squeeze=False).flat):
            axes.set_axis_off()
            if index < len(patterns):
                _draw_pattern(axes, patterns[index])
    return figure


def _draw_pattern(axes: Axes, pattern: Ranked) -> None:
    counts = f"played {pattern.played:,} of {pattern.seen:,}"
    heading = f"{pattern.group}\nstrength {pattern.strength:.4g}\n{counts}"
    axes.set_title(heading, fontsize=9, parse_math=False)
    diagram = pattern.diagram
    width, height = (len(diagram[0]), len(diagram)) if diagram else (1, 1)
    axes.set(xlim=(0, width), ylim=(height, 0), aspect="equal")
    if not diagram:
        axes.add_patch(Rectangle((0, 0), 1, 1, color="#eeeeee"))
        words = "\n".join(textwrap.fill(part, 22) for part in pattern.caption.split(", "))
        axes.text(0.5, 0.5, words, ha="center", va="center", fontsize=9, parse_math=False)
    for row, marks in enumerate(diagram):
        for column, mark in enumerate(marks):
            colour, centre = "#dddddd" if mark == " " else "#2e7d52", (column + 0.5, row + 0.5)
            axes.add_patch(Rectangle((column, row), 1, 1, fc=colour, ec="white", lw=0.5))
            if mark in "XO":
                axes.add_patch(Circle(centre, 0.4, fc="black" if mark == "X" else "white"))
            elif mark == "*":
                axes.plot(*centre, "*", color="gold", markersize=100 / width)

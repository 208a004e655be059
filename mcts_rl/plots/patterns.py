"""A picture of a prior's strongest and weakest patterns."""

import textwrap
from collections.abc import Sequence
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from mcts_rl.plots.boards import draw_marks
from mcts_rl.priors.ranking import Ranked, legend

_COLUMNS = 6
_KEY = {
    "*": "Gold star: the move.  Black: the mover's.  White: the opponent's.",
    "@": "Red dot: the last move.",
    "xo": "Triangle: in atari.",
    "#": "Dark grey: off the board.",
    " ": "Pale cells do not count.",
}


def draw(
    title: str, drawing: str, strongest: Sequence[Ranked], weakest: Sequence[Ranked]
) -> Figure:
    rows = max(1, -(-len(strongest) // _COLUMNS))
    figure = Figure(figsize=(2.1 * _COLUMNS, 5.6 * rows + 1), layout="constrained")
    figure.suptitle(title, fontsize=14, parse_math=False)
    figure.supxlabel("  ".join(legend(_KEY, [*strongest, *weakest], drawing)), size=10)
    panels: Any = figure.subfigures(2)
    halves = zip(panels, ("Strongest", "Weakest"), (strongest, weakest), strict=True)
    for half, heading, patterns in halves:
        half.suptitle(heading, x=0.005, ha="left", fontweight="bold")
        for index, axes in enumerate(half.subplots(rows, _COLUMNS, squeeze=False).flat):
            axes.set_axis_off()
            if index < len(patterns):
                _draw_pattern(axes, drawing, patterns[index])
    return figure


def _draw_pattern(axes: Axes, drawing: str, pattern: Ranked) -> None:
    counts = f"played {pattern.played:,} of {pattern.seen:,}"
    heading = f"{pattern.group}\nstrength {pattern.strength:.4g}\n{counts}"
    axes.set_title(heading, fontsize=9, parse_math=False)
    if pattern.diagram:
        return draw_marks(axes, drawing, pattern.diagram)
    axes.set(xlim=(0, 1), ylim=(1, 0), aspect="equal")
    axes.add_patch(Rectangle((0, 0), 1, 1, color="#eeeeee"))
    words = "\n".join(textwrap.fill(part, 22) for part in pattern.caption.split(", "))
    axes.text(0.5, 0.5, words, ha="center", va="center", fontsize=9, parse_math=False)

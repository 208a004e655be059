"""The most visited part of a search tree, growing from left to right."""

import heapq
import itertools
import math
from collections.abc import Iterator
from typing import Any, NamedTuple

from matplotlib import colormaps
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.patches import PathPatch
from matplotlib.path import Path

from mcts_rl.charts import plain
from mcts_rl.drivers.plan import Plan

_COLUMN, _ROW = 1.45, 0.42  # inches
_BEST, _OTHER = "#1f5fd0", "0.65"
_MOST_BRANCHES = 48
_MOST_OUTCOMES = 3
_DEEPEST = 7


class Branch(NamedTuple):
    name: str
    visits: int
    value: float  # at zero sum for the player to move at the root, and otherwise for the mover
    player: int
    below: list["Branch"]
    is_outcome: bool = False  # of chance, and not a move


def branches_of(root: dict[str, Any]) -> list[Branch]:
    """The most visited branches of what `Planner.tree` returns.

    Where an action has several outcomes, the commonest are branches too.
    """
    top = list[Branch]()
    order = itertools.count()
    waiting: list[tuple[float, int, Any, int, int, list[Branch]]] = []

    def offer(entry: dict[str, Any], player: int, depth: int, siblings: list[Branch]) -> None:
        if entry["visits"] or not root["visits"]:
            # The root's moves matter more, so that one deep line does not fill the picture.
            rank = -entry["visits"] / depth**2, next(order)
            heapq.heappush(waiting, (*rank, entry, player, depth, siblings))

    for entry in root["actions"]:
        offer(entry, root["player"], 1, top)
    for _ in range(_MOST_BRANCHES):
        if not waiting:
            break
        *_, entry, player, depth, siblings = heapq.heappop(waiting)
        sign = -1 if root["zero_sum"] and player != root["player"] else 1
        value = math.nan if entry["value"] is None else sign * entry["value"] + 0.0
        is_outcome = "actions" in entry
        below = list[Branch]()
        siblings.append(Branch(entry["name"], entry["visits"], value, player, below, is_outcome))
        nodes = [entry] if is_outcome else entry["children"]
        for number, node in enumerate(nodes[:_MOST_OUTCOMES], 1):
            if len(nodes) > 1:
                offer(node | {"name": f"{number} of {len(nodes)}"}, node["player"], depth, below)
            for action in node["actions"] if len(nodes) == 1 else ():
                offer(action, node["player"], depth + 1, below)
    return top


class _Placed(NamedTuple):
    branch: Branch
    depth: int
    row: int
    parent_row: int
    is_best: bool


def draw(title: str, plan: Plan, planner: Any) -> Figure:
    root = planner.tree(_DEEPEST, int(plan.visits.sum()) // 2000)
    line = plan._line_names()
    placed = list(_place(branches_of(root), line, 1, 0, itertools.count(1)))
    rows, depth = (max(getattr(p, key) for p in placed) for key in ("row", "depth"))
    size = max(6.5, _COLUMN * depth + 2), max(2.5, _ROW * (rows + 1) + 1)
    figure = Figure(figsize=size, layout="constrained")
    axes = figure.subplots()
    has_two_sides = root["players"] == 2 and root["zero_sum"]
    values = [p.branch.value for p in placed]
    values = [value for value in values if math.isfinite(value)] or [0.0]
    reach = max(map(abs, values)) or 1.0
    span = Normalize(-reach, reach) if has_two_sides else Normalize(min(values), max(values))
    scale = ScalarMappable(span, colormaps["PiYG"])
    total = max(1, int(plan.visits.sum()))
    for branch, x, y, parent_y, is_best in placed:
        bends = [(x - 1, parent_y), (x - 0.5, parent_y), (x - 0.5, parent_y), (x - 0.5, y), (x, y)]
        width = 0.5 + 7 * math.sqrt(branch.visits / total)
        colour = _BEST if is_best else _OTHER
        axes.add_patch(PathPatch(Path(bends), fc="none", ec=colour, lw=width, zorder=1 + is_best))
        is_known = math.isfinite(branch.value)
        words = (
            ("" if root["zero_sum"] else f"P{branch.player}: ")
            + plain(branch.name, 14)
            + (f"  {branch.value:+{'.3f' if reach <= 1 else '.4g'}}" if is_known else "")
        )
        shade = scale.cmap(span(branch.value))[:3] if is_known else (1.0, 1.0, 1.0)
        box = {
            "boxstyle": "round" if branch.player == root["player"] else "square",
            "fc": shade,
            "lw": 0.7,
            "ls": "dashed" if branch.is_outcome else "solid",
        }
        style: Any = {"ha": "center", "va": "center", "size": 8, "zorder": 3}
        ink = "white" if shade[1] < 0.55 else "black"  # green carries most of the brightness
        axes.text(x, y, f"{words}\n{branch.visits:,}", color=ink, bbox=box, **style)
    axes.plot(0, 0, "o", color="0.2", markersize=12, zorder=3)
    axes.set(xlim=(-0.15, depth + 0.45), ylim=(rows + 0.6, -0.6))
    axes.set_axis_off()
    key = "Each box: move, value, visits." + " Square boxes are another player's." * (
        root["players"] > 1
    )
    if any(p.branch.is_outcome for p in placed):
        key += "\nDashed boxes are outcomes of chance, as the next player sees them."
    axes.set_title(f"{plain(title)}: {total:,} visits. The best line is blue.\n{key}", fontsize=10)
    label = (
        "Value for the player at the root"
        if has_two_sides
        else "The mover's return from that move on"
    )
    figure.colorbar(scale, ax=axes, label=label, shrink=min(1, 3 / size[1]), aspect=25)
    return figure


def _place(
    branches: list[Branch],
    line: list[str],
    depth: int,
    parent_row: int,
    free_rows: Iterator[int],
) -> Iterator[_Placed]:
    """The first branch shares its parent's row, and each other takes the next free one."""
    for rank, branch in enumerate(branches):
        row = next(free_rows) if rank else parent_row
        is_best = bool(line) and (rank == 0 if branch.is_outcome else line[0] == branch.name)
        rest = line[not branch.is_outcome :] * is_best
        yield _Placed(branch, depth, row, parent_row, is_best)
        yield from _place(branch.below, rest, depth + 1, row, free_rows)

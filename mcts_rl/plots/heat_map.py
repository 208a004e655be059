"""A plan's prior and visits, on the board."""

from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import PowerNorm
from matplotlib.figure import Figure
from matplotlib.patches import Circle, Polygon
from matplotlib.ticker import PercentFormatter

from mcts_rl.compile.jit import Array
from mcts_rl.drivers.plan import Plan
from mcts_rl.envs import pits
from mcts_rl.envs.rendering import first_players_view, labels
from mcts_rl.games.position import Position
from mcts_rl.plots.boards import centre, draw_marks, fill_cell

_LABELLED = 8  # the most moves whose share is written on the board
_FAINTEST = 0.002  # the least share that is shaded


def draw(position: Position, plan: Plan) -> Figure:
    game = position.game
    shares = {"Prior": plan.priors}
    if visits := plan.visits.sum():
        shares[f"Share of {visits:,} visits"] = plan.visits / visits
    width, height = centre(game.drawing, *game.shape)
    side = 4.6 + 0.1 * game.shape[1]
    figure = Figure(
        figsize=(side * len(shares) + 1, side * height / width + 1), layout="constrained"
    )
    mover = ("XO" if game.drawing == "pits" else ("Black", "White"))[position.player]
    best = plan._name(plan.action)
    figure.suptitle(f"{game.title}: {mover} to play. Best: {best}", parse_math=False)
    scale = ScalarMappable(PowerNorm(0.5, 0, 1), colormaps["YlOrRd"])
    panels: Any = figure.subplots(1, len(shares), squeeze=False)[0]
    for axes, (heading, share) in zip(panels, shares.items(), strict=True):
        draw_panel = _draw_pits if game.drawing == "pits" else _draw_heat
        elsewhere = draw_panel(axes, position, plan, share, scale)
        axes.set_title("; ".join([heading, *elsewhere]), fontsize=11, parse_math=False)
    figure.colorbar(scale, ax=panels, format=PercentFormatter(1), shrink=0.8)
    return figure


def _draw_pits(
    axes: Axes, position: Position, plan: Plan, shares: Array, scale: ScalarMappable
) -> list[str]:
    by_pit = dict(zip(plan.actions.tolist(), shares, strict=True))
    style: Any = {"ha": "center", "va": "center"}
    for player, pit, x, y, stones in pits.hollows(position):
        share = by_pit.get(pit) if player == position.player else None
        colour = "0.9" if share is None else scale.to_rgba(share)
        is_best = share is not None and pit == plan.action
        edge: Any = {"ec": "#1f5fd0", "lw": 2.5} if is_best else {"ec": "0.4"}
        axes.add_patch(Circle((x, y), 0.42, fc=colour, **edge))
        axes.text(x, y, str(stones), color="white" if (share or 0) > 0.4 else "black", **style)
        if share is not None:
            axes.text(x, 2.4 * y - 1.4, f"{pit + 1}: {share:.0%}", size=8, **style)
    axes.set(xlim=(0, position.game.action_count + 2), ylim=(2.4, -0.4), aspect="equal")
    axes.set_axis_off()
    return []


def _draw_board(axes: Axes, position: Position) -> None:
    game = position.game
    cells = first_players_view(position)
    rows = ["".join(".XO"[cell] for cell in row) for row in cells]
    columns, numbers = labels(game)
    draw_marks(axes, game.drawing, rows, whole=True)
    style: Any = {"ha": "center", "va": "center", "fontsize": 8, "parse_math": False}
    margin = -1.3 if game.drawing == "hexagons" else -0.9
    for column, letter in enumerate(columns):
        axes.text(*centre(game.drawing, margin, column), letter, **style)
    for row, number in enumerate(numbers):
        axes.text(*centre(game.drawing, row, margin), number, **style)
    if game.drawing == "hexagons":
        _draw_edges(axes, len(rows))
    axes.set(xlim=np.add(axes.get_xlim(), (-1, 0.6)), ylim=np.add(axes.get_ylim(), (0.3, -0.8)))
    axes.set_axis_off()


def _draw_edges(axes: Axes, size: int) -> None:
    """Black's two edges and White's, as bands behind the cells."""
    near, far = -0.72, size - 0.28
    middle = (size - 1) / 2
    corners = [(near, near), (near, far), (far, far), (far, near)]
    for side, colour in enumerate(("black", "white") * 2):
        places = [(middle, middle), corners[side], corners[(side + 1) % 4]]
        points = [centre("hexagons", *place) for place in places]
        axes.add_patch(Polygon(points, fc=colour, ec="black", lw=0.5, zorder=0))


def _draw_heat(
    axes: Axes, position: Position, plan: Plan, shares: Array, scale: ScalarMappable
) -> list[str]:
    """Return the shares of the moves that have no place on the board, in words."""
    game = position.game
    cells = first_players_view(position)
    elsewhere = []
    _draw_board(axes, position)
    for rank, index in enumerate(np.argsort(-shares, kind="stable").tolist()):
        action = int(plan.actions[index])
        share = shares[index]
        if action >= cells.size or action == game.pass_action:
            elsewhere.append(f"{game.move_name(action)} {share:.1%}")
            continue
        row, column = divmod(action, game.shape[1])
        if game.action_count < cells.size:  # a move names only its column
            row = int(np.flatnonzero(cells[:, column] == 0).max(initial=0))
        place = centre(game.drawing, row, column)
        if share >= _FAINTEST:
            fill_cell(axes, game.drawing, row, column, scale.to_rgba(share), zorder=3)
        if rank < _LABELLED and share >= 0.01:
            style: Any = {
                "color": "white" if share > 0.4 else "black",
                "ha": "center",
                "va": "center",
            }
            axes.text(*place, f"{100 * share:.0f}", size=min(10, 130 / game.shape[1]), **style)
        if action == plan.action:
            axes.add_patch(Circle(place, 0.45, fill=False, ec="#1f5fd0", lw=2, zorder=6))
    return elsewhere

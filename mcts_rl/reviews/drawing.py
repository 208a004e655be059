"""The value over a game, above the loss of each move."""

from typing import Any

from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from mcts_rl.charts import plain

_LABELLED = 3
_BACKING = {"fc": "white", "ec": "none", "alpha": 0.7, "pad": 0.5}


def draw(review: Any) -> Figure:
    figure = Figure(figsize=(7.5, 4.8), layout="constrained")
    values, losses = figure.subplots(2, sharex=True, height_ratios=(2, 1))
    names = [plain(name, 30) for name in review.players]
    for player, name in enumerate(names):
        own = [move for move in review.moves if move.player == player]
        losses.bar(
            [x.number for x in own], [x.loss for x in own], color=f"C{player}", label=f" {name}"
        )
        shown = own
        if review.zero_sum:  # one line, of the first player's value at every move
            shown = [] if player else review.moves
        if shown:
            values.plot(
                [x.number for x in shown], list(map(review._shown_value, shown)), f"C{player}"
            )
    values.margins(0.06, 0.14)
    for move in review.mistakes[:_LABELLED]:
        place = move.number, review._shown_value(move)
        label = plain(f"{move.number}. {move.move}", 16)
        values.plot(*place, "o", color="crimson", markersize=4)
        values.annotate(
            label, place, xytext=(3, 4), textcoords="offset points", fontsize=8, bbox=_BACKING
        )
    if review._source:
        values.set_ylim(-1.08, 1.15)
        values.axhline(0, color="0.5", linewidth=0.8)
    whose = f"for {names[0]}" if review.zero_sum and len(names) > 1 else "from there on"
    values.set_title(plain(review.title), fontsize=10)
    values.set_ylabel(f"Value {whose}")
    losses.set(xlabel="Move", ylabel="Loss", ylim=(0, None))
    losses.xaxis.set_major_locator(MaxNLocator(integer=True))
    if len(names) > 1:
        figure.legend(loc="outside lower center", ncols=len(names), fontsize=8, frameon=False)
    for axes in (values, losses):
        axes.grid(alpha=0.25)
    return figure

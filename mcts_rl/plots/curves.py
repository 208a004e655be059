"""A network's progress in training."""

from collections.abc import Sequence
from typing import Any

from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter


def draw(env: str, curve: Sequence[Any]) -> Figure:
    """`curve` holds what `train_network` says of each generation."""
    figure = Figure(figsize=(11, 4.2), layout="constrained")
    figure.suptitle(env, parse_math=False)
    strength, losses = figure.subplots(1, 2, sharex=True)
    for name in ("policy", "value"):
        found = [getattr(row, f"{name}_loss") for row in curve]
        losses.plot([row.generation for row in curve], found, ".-", label=name)
    losses.set(xlabel="generation", title="Training loss", ylim=(0, None))
    losses.xaxis.set_major_locator(MaxNLocator(integer=True))
    losses.legend()

    strength.set(xlabel="generation", title="Not measured")
    if measured := [row for row in curve if row.score is not None]:
        when, against = [row.generation for row in measured], measured[-1].against
        strength.plot(when, [row.score for row in measured], "o-")
        is_match, is_gain = against.startswith("uct"), "horizon" in against
        if is_match:
            lows, highs = zip(*((row.low, row.high) for row in measured), strict=True)
            strength.fill_between(when, lows, highs, alpha=0.2)
            strength.axhline(0 if is_gain else 0.5, color="0.5", linewidth=0.8)
        if not is_gain:
            strength.yaxis.set_major_formatter(PercentFormatter(1))
        what = "Mean return over" if is_gain else "Score against" if is_match else "Top-1 on"
        strength.set_title(f"{what} {against}" + " (95% band)" * is_match, fontsize=10)
    return figure

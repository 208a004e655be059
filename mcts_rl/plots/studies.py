"""Curves of sweeps, of traps and of a network's training."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, NullLocator, PercentFormatter

from mcts_rl.arena.sweeps import Sweep
from mcts_rl.arena.traps import Traps
from mcts_rl.charts import draw_band, new_chart, plain


def draw_sweep(env: str, agent: str, baseline: str, sweep: Sweep) -> Figure:
    """The first key runs across, and each combination of the others has a line."""
    first = sweep.points[0].result
    key, *others = sweep.points[0].settings
    is_score = first.difference is None
    title = f"{plain(agent)} against {plain(baseline)}\n{plain(env)}, {first.games:,} games a point"
    what = "Score" if is_score else "Difference in mean return"
    figure, axes = new_chart(title, plain(key), f"{what}, with 95% interval")
    values = list(dict.fromkeys(point.settings[key] for point in sweep.points))
    is_numeric = all(type(value) in (int, float) for value in values)
    places = dict(zip(values, values if is_numeric else range(len(values)), strict=True))
    lines = defaultdict(list)
    for point in sweep.points:
        label = ", ".join(f"{other}={point.settings[other]}" for other in others)
        centre = point.result.score if is_score else point.result.difference
        lines[label].append((places[point.settings[key]], centre, *point.result.interval))
    for label, line in lines.items():
        x, y, low, high = np.array(sorted(line)).T
        style = "o-" if is_numeric else "o"
        axes.errorbar(x, y, np.abs([y - low, high - y]), fmt=style, capsize=3, label=plain(label))
    if is_numeric and max(values) >= 16 * (least := min(filter(None, values), default=1)):
        if min(values) > 0:
            axes.set_xscale("log")
        else:
            axes.set_xscale("symlog", linthresh=least, linscale=0.4)
    if len(values) <= 12 or not is_numeric:
        axes.set_xticks(list(places.values()), [plain(value, 20) for value in values])
        axes.xaxis.set_minor_locator(NullLocator())
    axes.axhline(is_score / 2, color="0.4", linewidth=0.8)
    if is_score:
        axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    if others:
        axes.legend(fontsize=9)
    return figure


def draw_traps(env: str, found: Traps) -> Figure:
    title = f"{plain(env)}: traps within {found.plies} plies, in {found.games:,} games"
    figure, axes = new_chart(title, "Move", "Positions with a trap, with 95% band")
    rows = found.by_move
    draw_band(axes, [r.move for r in rows], [r.share for r in rows], [r.interval for r in rows])
    axes.set_ylim(0, None)
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    return figure


def draw_curve(env: str, curve: Sequence[Any]) -> Figure:
    """`curve` holds what `train_network` says of each generation."""
    figure = Figure(figsize=(11, 4.2), layout="constrained")
    figure.suptitle(env, parse_math=False)
    strength, losses = figure.subplots(1, 2, sharex=True)
    for name in ("policy", "value"):
        found = [getattr(row, f"{name}_loss") for row in curve]
        losses.plot([row.generation for row in curve], found, ".-", label=name)
    losses.set(xlabel="generation", title="Training loss", ylim=(0, None))
    losses.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    losses.legend()

    strength.set(xlabel="generation", title="Not measured")
    if measured := [row for row in curve if row.score is not None]:
        when = [row.generation for row in measured]
        against = measured[-1].against
        strength.plot(when, [row.score for row in measured], "o-")
        is_gain = against.startswith("auto")
        is_match = is_gain or against.startswith("uct")
        if is_match:
            lows, highs = zip(*((row.low, row.high) for row in measured), strict=True)
            strength.fill_between(when, lows, highs, alpha=0.2)
            strength.axhline(0 if is_gain else 0.5, color="0.5", linewidth=0.8)
        if not is_gain:
            strength.yaxis.set_major_formatter(PercentFormatter(1))
        what = "Mean return over" if is_gain else "Score against" if is_match else "Top-1 on"
        strength.set_title(f"{what} {against}" + " (95% band)" * is_match, fontsize=10)
    return figure

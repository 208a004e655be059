"""Curves with their intervals: sweeps, traps and regret; and an experiment's histogram."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator, PercentFormatter

from mcts_rl.arena.sweeps import Sweep
from mcts_rl.arena.traps import Traps
from mcts_rl.bandits.analysis import BanditAnalysis
from mcts_rl.bandits.regret import Regret

_LONGEST = 70


def plain(text: Any, longest: int = _LONGEST) -> str:
    """A user's text, which must not be read as mathematics."""
    shown = "".join(c if c.isprintable() else " " for c in str(text))
    return (shown if len(shown) <= longest else shown[: longest - 1] + "…").replace("$", r"\$")


def new_chart(title: str, across: str, up: str) -> tuple[Figure, Axes]:
    figure = Figure(figsize=(6.8, 4), layout="constrained")
    axes = figure.subplots()
    axes.set(xlabel=across, ylabel=up)
    axes.set_title(title, fontsize=10)
    axes.grid(alpha=0.25)
    return figure, axes


def draw_sweep(env: str, agent: str, baseline: str, sweep: Sweep) -> Figure:
    """The first key runs across, and each combination of the others has a line."""
    first, (key, *others) = sweep.points[0].result, sweep.points[0].settings
    is_duel = first.score is not None
    title = f"{plain(agent)} against {plain(baseline)}\n{plain(env)}, {first.games:,} games a point"
    what = "Score" if is_duel else "Difference in mean return"
    figure, axes = new_chart(title, plain(key), f"{what}, with 95% interval")
    values = list(dict.fromkeys(point.settings[key] for point in sweep.points))
    is_numeric = all(type(value) in (int, float) for value in values)
    places = dict(zip(values, values if is_numeric else range(len(values)), strict=True))
    lines = defaultdict(list)
    for point in sweep.points:
        label = ", ".join(f"{other}={point.settings[other]}" for other in others)
        centre = point.result.score if is_duel else point.result.difference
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
    axes.axhline(is_duel / 2, color="0.4", linewidth=0.8)
    if is_duel:
        axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    if others:
        axes.legend(fontsize=9)
    return figure


def _band(
    axes: Axes, x: Sequence[float], y: Sequence[float], intervals: Any, label: str = ""
) -> None:
    axes.plot(x, y, label=label)
    axes.fill_between(x, *np.reshape(intervals, (-1, 2)).T, alpha=0.2)


def draw_traps(env: str, found: Traps) -> Figure:
    title = f"{plain(env)}: traps within {found.plies} plies, in {found.games:,} games"
    figure, axes = new_chart(title, "Move", "Positions with a trap, with 95% band")
    rows = found.by_move
    _band(axes, [r.move for r in rows], [r.share for r in rows], [r.interval for r in rows])
    axes.set_ylim(0, None)
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    return figure


def draw_regret(regret: Regret) -> Figure:
    arms = plain(", ".join(f"{chance:g}" for chance in regret.probabilities))
    figure, axes = new_chart(
        f"Arms of {arms}\n{regret.runs:,} runs", "Pulls", "Mean regret, with 95% band"
    )
    for curve in regret.curves:
        _band(axes, regret.pulls, curve.regret, curve.intervals, curve.rule)
    axes.set(xscale="log", ylim=(0, None))
    axes.legend()
    return figure


def draw_remaining(analysis: BanditAnalysis) -> Figure:
    title = f"Value remaining: what another arm could add to {plain(analysis.best, 30)}"
    figure, axes = new_chart(title, "Gain", "Probability (log scale)")
    axes.stairs(analysis.histogram.shares, analysis.histogram.edges, fill=True)
    label = f"95% quantile, {analysis.value_remaining:.1%}"
    axes.axvline(analysis.value_remaining, color="C3", label=label)
    axes.set(yscale="log", ylim=(1e-4, 1.2))
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.yaxis.set_major_formatter(lambda share, _: f"{100 * share:g}%")
    axes.legend()
    return figure

"""Regret curves, and the histogram of an experiment's remaining value."""

from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from mcts_rl.bandits.analysis import BanditAnalysis
from mcts_rl.bandits.regret import Regret
from mcts_rl.charts import draw_band, new_chart, plain


def draw_regret(regret: Regret) -> Figure:
    arms = plain(", ".join(f"{chance:g}" for chance in regret.probabilities))
    figure, axes = new_chart(
        f"Arms of {arms}\n{regret.runs:,} runs", "Pulls", "Mean regret, with 95% band"
    )
    for curve in regret.curves:
        draw_band(axes, regret.pulls, curve.regret, curve.intervals, curve.rule)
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

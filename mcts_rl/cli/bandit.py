"""`mcts-rl bandit` and `mcts-rl regret`."""

from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from mcts_rl.cli import options as shared
from mcts_rl.cli.output import failing_last, say, say_json, working
from mcts_rl.printing import table

if TYPE_CHECKING:
    from mcts_rl.bandits.analysis import BanditAnalysis

_BARS = 8
_WIDTH = 40
_PAIRS_SHOWN = 15


def bandit(
    file: Annotated[
        str, Argument(metavar="FILE", help="CSV of name, trials, successes and optionally value.")
    ],
    plot: shared.Plot = None,
    seed: Annotated[int, Option(metavar="N", help="For the draws of the value remaining.")] = 0,
    json: shared.Json = False,
    name: Annotated[str | None, Option(metavar="COLUMN", help="The arms' names.")] = None,
    trials: Annotated[str | None, Option(metavar="COLUMN", help="The trials.")] = None,
    successes: Annotated[str | None, Option(metavar="COLUMN", help="The successes.")] = None,
    failures: Annotated[str | None, Option(metavar="COLUMN", help="In place of trials.")] = None,
    value: Annotated[str | None, Option(metavar="COLUMN", help="One success's worth.")] = None,
) -> None:
    """Analyse an experiment: which arm is best, and whether going on would pay.

    Common headers are recognised. Otherwise give a COLUMN by its header, or its number from 1.
    """
    from mcts_rl.bandits.analysis import analyse_bandit

    if plot is not None:
        from mcts_rl import charts
        from mcts_rl.bandits import drawing

        charts.claim_picture("plot", plot)
    named = dict(name=name, trials=trials, successes=successes, failures=failures, value=value)  # noqa: C408
    result = analyse_bandit(file, seed=seed, columns={k: x for k, x in named.items() if x})
    if plot is not None:
        with failing_last():
            charts.save(drawing.draw_remaining(result), plot)
    if json:
        return say_json(result)
    read = ", ".join(f'{key} from "{title}"' for key, title in result.columns.items())
    say(f"Read {read}" + "".join(f'; ignored "{title}"' for title in result.ignored), "")
    say(*_arms(result), "", *_remaining(result), "")
    pairs = [(f"{pair.better} over {pair.worse}", f"{pair.p:.4g}") for pair in result.pairs]
    say(*table([("Pair", "p, unadjusted"), *pairs[:_PAIRS_SHOWN]]))
    if len(pairs) > _PAIRS_SHOWN:
        say(f"--json lists all {len(pairs):,} pairs")


def _arms(result: "BanditAnalysis") -> list[str]:
    has_values = result.arms[0].value is not None
    counts = ["", "trials", "successes", "rate", *["value"] * has_values]
    rows = [[*counts, "probability best", "p against next"]]
    for arm in result.arms:
        rate = "no data" if arm.rate is None else f"{arm.rate:.2%}"
        row = [arm.name, f"{arm.trials:,}", f"{arm.successes:,}", rate]
        row += [f"{arm.value:,.10g}"] if has_values else []
        row += [f"{arm.probability_best:.3f}", "" if arm.p_next is None else f"{arm.p_next:.4g}"]
        rows.append(row)
    return [*table(rows), f"Most likely best, by rate{' times value' * has_values}: {result.best}"]


def _remaining(result: "BanditAnalysis") -> list[str]:
    edges, shares = result.histogram.edges, result.histogram.shares
    step = len(shares) // _BARS
    rows = []
    for start in range(0, len(shares), step):
        end = "or more" if start + step == len(shares) else f"to {edges[start + step]:.2%}"
        rows.append((f"  {edges[start]:.2%} {end}", sum(shares[start : start + step])))
    lines = table((span, f"{share:.1%}") for span, share in rows)
    bars = [
        f"{line} {'#' * round(_WIDTH * share)}".rstrip()
        for line, (_, share) in zip(lines, rows, strict=True)
    ]
    return [
        f"Value remaining: {result.value_remaining:.2%}, the 95% quantile of another arm's lead",
        *bars,
    ]


def regret(
    probabilities: Annotated[list[str], Argument(metavar="P...", help="Each arm's chance to pay.")],
    pulls: Annotated[int, Option(metavar="N", help="Pulls in a run.")] = 10_000,
    runs: Annotated[int, Option(metavar="N", help="Runs to average.")] = 200,
    plot: shared.Plot = None,
    seed: shared.Seed = None,
    json: shared.Json = False,
) -> None:
    """Compare UCB1, UCB1-Tuned and Thompson sampling on a bandit."""
    from mcts_rl import charts
    from mcts_rl.bandits import drawing
    from mcts_rl.bandits.regret import measure_regret

    if plot is not None:
        charts.claim_picture("plot", plot)
    with working():
        result = measure_regret(" ".join(probabilities), pulls, runs, seed)
    if plot is not None:
        with failing_last():
            charts.save(drawing.draw_regret(result), plot)
    if json:
        return say_json(result)
    rows = [
        (curve.rule, f"{curve.regret[-1]:,.1f}", "{:,.1f} to {:,.1f}".format(*curve.intervals[-1]))
        for curve in result.curves
    ]
    say(*table([("", f"regret after {pulls:,} pulls", "95% interval"), *rows]))

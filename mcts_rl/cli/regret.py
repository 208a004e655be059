"""`mcts-rl regret`."""

from typing import Annotated

from typer import Argument, Option

from mcts_rl.cli import options as shared
from mcts_rl.cli.output import say, say_json, working
from mcts_rl.printing import table


def regret(
    probabilities: Annotated[list[str], Argument(metavar="P...", help="Each arm's chance to pay.")],
    pulls: Annotated[int, Option(metavar="N", help="Pulls in a run.")] = 10_000,
    runs: Annotated[int, Option(metavar="N", help="Runs to average.")] = 200,
    plot: shared.Plot = None,
    seed: shared.Seed = None,
    json: shared.Json = False,
) -> None:
    """Compare UCB1, UCB1-Tuned and Thompson sampling on a bandit."""
    from mcts_rl.bandits.regret import measure_regret
    from mcts_rl.plots import saving, studies

    if plot is not None:
        saving.check_drawable(plot)
    with working():
        result = measure_regret(" ".join(probabilities), pulls, runs, seed)
    if plot is not None:
        saving.save(studies.draw_regret(result), plot)
    if json:
        return say_json(result)
    rows = [
        (curve.rule, f"{curve.regret[-1]:,.1f}", "{:,.1f} to {:,.1f}".format(*curve.intervals[-1]))
        for curve in result.curves
    ]
    say(*table([("", f"regret after {pulls:,} pulls", "95% interval"), *rows]))

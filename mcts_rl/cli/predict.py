"""`mcts-rl predict`."""

from typing import Annotated

from typer import Option

from mcts_rl.cli import options as shared
from mcts_rl.cli.output import say, say_json, warn_of_skipped, working
from mcts_rl.printing import counted


def predict(
    env: shared.Env,
    prior: Annotated[str, Option(metavar="FILE", help="A prior file, default or network.")],
    records: shared.Records,
    set_: shared.Set = None,
    json: shared.Json = False,
) -> None:
    """Measure how well a prior predicts recorded moves."""
    from mcts_rl.train import prediction

    with working():
        options = shared.env_options(set_)
        result = prediction.predict(env, prior=prior, records=records or [], options=options)
    warn_of_skipped(result.problems)
    if json:
        return say_json(result)
    say(
        f"{counted(result.games, 'game')} ({result.skipped:,} skipped), "
        f"{counted(result.positions, 'position')} ({result.forced:,} with one legal move)",
        f"Top-1: {result.top1:.2%}",
        f"Log-likelihood: {result.log_likelihood:.4f} a move",
    )

"""`mcts-rl train`."""

from typing import Annotated

from typer import Option

from mcts_rl.cli import options as shared
from mcts_rl.cli.output import counted, say, say_json, warn_of_skipped, working
from mcts_rl.errors import unknown


def train(
    env: shared.Env,
    out: Annotated[str, Option(metavar="FILE", help="The prior file to write.")],
    records: shared.Records = None,
    self_play: Annotated[
        int | None, Option(metavar="GAMES", help="Learn from this many games of self-play.")
    ] = None,
    model: Annotated[str, Option(metavar="NAME", help="The kind of prior.")] = "patterns",
    prior: Annotated[
        str | None, Option(metavar="FILE", help="Go on from this prior, or from default.")
    ] = None,
    generations: Annotated[
        int | None, Option(metavar="N", help="Rounds of playing and fitting.")
    ] = None,
    simulations: Annotated[
        int | None, Option(metavar="N", help="Self-play's budget of search.")
    ] = None,
    jobs: shared.Jobs = 1,
    set_: shared.Set = None,
    seed: shared.Seed = None,
    json: shared.Json = False,
) -> None:
    """Fit a prior to recorded games or to self-play."""
    from mcts_rl.train.patterns import train_patterns

    if model != "patterns":
        raise unknown("model", model, ["patterns"])
    with working():
        result = train_patterns(
            env,
            records=records or None,
            self_play=self_play,
            prior=prior,
            out=out,
            generations=generations,
            simulations=simulations,
            jobs=jobs,
            seed=seed,
            options=shared.env_options(set_),
        )
    warn_of_skipped(result.problems)
    if json:
        return say_json(result)
    say(
        f"Fitted {counted(result.positions, 'position')} of {counted(result.games, 'game')} "
        f"({result.skipped:,} skipped) in {result.seconds:.1f} s, and wrote {out}"
    )

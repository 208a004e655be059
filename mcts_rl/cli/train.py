"""`mcts-rl train` and `mcts-rl predict`."""

from typing import Annotated, Any

from typer import Option

from mcts_rl.cli import options as shared
from mcts_rl.cli.output import (
    failing_last,
    resumable,
    say,
    say_json,
    say_report,
    warn,
    warn_of_skipped,
    working,
)
from mcts_rl.errors import SettingError, unknown

_MODELS = ("patterns", "network", "value")
_FOR_VALUES = ("self_play", "minutes", "lookahead", "prior", "out", "seed", "options")
_Features = Annotated[
    str | None, Option(metavar="MODULE:FUNCTION", help="Gives a row of numbers for each action.")
]


def train(
    env: shared.Env,
    out: Annotated[str, Option(metavar="FILE", help="The prior file to write.")],
    records: shared.Records = None,
    self_play: Annotated[
        int | None, Option(metavar="GAMES", help="Learn from this many games of self-play.")
    ] = None,
    model: Annotated[str, Option(metavar="NAME", help="patterns, network or value.")] = "patterns",
    prior: Annotated[
        str | None, Option(metavar="FILE", help="Go on from this prior, or from default.")
    ] = None,
    generations: Annotated[
        int | None, Option(metavar="N", help="Rounds of playing and fitting.")
    ] = None,
    simulations: Annotated[
        int | None, Option(metavar="N", help="Self-play's budget of search.")
    ] = None,
    network: Annotated[
        str | None,
        Option(metavar="KIND", help="fast, convolutional or residual, as in fast:256x64."),
    ] = None,
    epochs: Annotated[
        float | None, Option(metavar="N", help="A network's passes over the records; 10.")
    ] = None,
    search: Annotated[
        str | None, Option(metavar="NAME", help="A network's self-play: gumbel or puct.")
    ] = None,
    minutes: Annotated[
        float | None,
        Option(
            metavar="M",
            help="Without --self-play, play for this long. With it, start no generation later.",
        ),
    ] = None,
    resume: Annotated[bool, Option("--resume", help="Go on from a network's checkpoint.")] = False,
    curve: Annotated[
        str | None,
        Option(metavar="FILE", help="Write a network's progress to this CSV, and a PNG."),
    ] = None,
    device: Annotated[
        str | None, Option(metavar="NAME", help="For a network: auto, cpu, cuda or mps.")
    ] = None,
    jobs: shared.Jobs = 1,
    cluster: shared.Cluster = None,
    set_: shared.Set = None,
    seed: shared.Seed = None,
    json: shared.Json = False,
    features: _Features = None,
    lookahead: Annotated[
        int | None, Option(metavar="N", help="The depth of a value network's self-play; 2.")
    ] = None,
) -> None:
    """Fit a prior to recorded games or to self-play."""
    if model not in _MODELS:
        raise unknown("model", model, _MODELS)
    neural = {"network": network, "epochs": epochs, "search": search}
    neural |= {"resume": resume or None, "curve": curve, "device": device}
    given: dict[str, Any] = {key: value for key, value in neural.items() if value is not None}
    if given and model != "network":
        raise SettingError(f"--{next(iter(given))} is for networks; add --model network")
    given |= {"records": records or None, "self_play": self_play, "prior": prior, "out": out}
    given |= {"generations": generations, "simulations": simulations, "jobs": jobs, "seed": seed}
    given |= {"cluster": cluster, "options": shared.env_options(set_), "minutes": minutes}
    if features is not None:
        if model != "patterns":
            raise SettingError("--features is for a pattern prior; leave out --model")
        given["features"] = _features_named(features)
    if model == "value":
        return _train_values(env, given | {"lookahead": lookahead}, json)
    if lookahead is not None:
        raise SettingError("--lookahead is for a value network; add --model value")
    with working():
        result = (_train_patterns if model == "patterns" else _train_network)(env, given)
    warn_of_skipped(result.problems)
    if json:
        return say_json(result)
    _say_written(result, out)


def _say_written(result: Any, out: str) -> None:
    first, *others = result._report().lines
    say(f"{first}, and wrote {out}", *others)


def _features_named(name: str) -> Any:
    from mcts_rl.agents.policies import imported

    return imported(name, "features")


def _train_patterns(env: str, given: dict[str, Any]) -> Any:
    from mcts_rl.train.patterns import train_patterns

    return train_patterns(env, **given)


def _train_values(env: str, given: dict[str, Any], json: bool) -> None:
    from mcts_rl.train.values import train_values

    given = {key: x for key, x in given.items() if x is not None and (key, x) != ("jobs", 1)}
    if others := [key for key in given if key not in _FOR_VALUES]:
        raise SettingError(
            f"a value network learns from its own self-play on one core; leave out --{others[0]}"
        )
    with working():
        result = train_values(env, **given)
    if json:
        return say_json(result)
    _say_written(result, given["out"])


def _train_network(env: str, given: dict[str, Any]) -> Any:
    from mcts_rl.train.networks import train_network

    if "curve" in given:
        from mcts_rl import charts
        from mcts_rl.plots import studies

        picture = charts.picture_beside(given["curve"])
    with resumable("The same command with --resume goes on from the checkpoint."):
        result = train_network(env, **given)
    if "curve" in given:
        with failing_last():
            charts.save(studies.draw_curve(env, result.curve), picture)
    if not result.finished:
        warn("The time ran out. The same command with --resume goes on from the checkpoint.")
    return result


def predict(
    env: shared.Env,
    prior: Annotated[str, Option(metavar="FILE", help="A prior file, default or network.")],
    records: shared.Records,
    set_: shared.Set = None,
    json: shared.Json = False,
    features: _Features = None,
) -> None:
    """Measure how well a prior predicts recorded moves."""
    from mcts_rl.agents.acting import load_prior
    from mcts_rl.train import prediction

    with working():
        options = shared.env_options(set_)
        given = prior if features is None else load_prior(prior, features=_features_named(features))
        result = prediction.predict(env, prior=given, records=records or [], options=options)
    warn_of_skipped(result.problems)
    say_report(result, json)

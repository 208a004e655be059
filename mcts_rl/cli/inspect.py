"""`mcts-rl inspect`."""

import itertools
import os
import textwrap
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from mcts_rl.cli import options as shared
from mcts_rl.cli.output import failing_last, say, say_json
from mcts_rl.envs.registry import GAMES, SHORT_NAMES
from mcts_rl.errors import PriorError, nearest
from mcts_rl.printing import counted

if TYPE_CHECKING:
    from mcts_rl.priors.ranking import Ranked

_ACROSS = 3  # patterns side by side
_WIDTH = 26  # characters for each
_GROUPS_LISTED = 12
_KEY = {
    "*": "* the move, X the mover's, O the opponent's, - empty",
    "@": "@ the last move",
    "xo": "x and o in atari",
    "#": "# off the board",
    " ": ". does not count",
}


def inspect(
    prior: Annotated[
        str, Argument(metavar="PRIOR", help="A prior file, or a game's name for its shipped prior.")
    ],
    top: Annotated[int, Option(metavar="N", help="Patterns to show at each end.")] = 6,
    group: Annotated[
        str | None, Option(metavar="NAME", help="Show this group, not the shapes.")
    ] = None,
    out: Annotated[
        str | None, Option(metavar="FILE", help="Also draw them to a .png, .svg or .pdf.")
    ] = None,
    env: Annotated[str | None, Option(metavar="ID", help="The id of a game of your own.")] = None,
    json: shared.Json = False,
) -> None:
    """Draw a prior's strongest and weakest patterns, or describe a network."""
    from mcts_rl.priors.observations import features_of
    from mcts_rl.priors.patterns import Featured, PatternPrior, check_fits
    from mcts_rl.priors.ranking import extremes, legend

    loaded = _load(prior)
    if not isinstance(loaded, PatternPrior):
        return _show_network(loaded, out, json)
    game: Featured
    if loaded.observations is not None:
        game = features_of(loaded)
        if tuples := loaded.observations.get("tuples"):
            return _show_tuples(loaded, tuples, out, json)
    elif env is not None or loaded.env in SHORT_NAMES:
        check_fits(loaded, game := _featured(env or loaded.env, loaded.options))
    else:
        raise PriorError(f"{prior} is for the game {loaded.env!r}; give its id with --env")
    strongest, weakest = extremes(loaded, game, top, group)
    title = f"Patterns for {game.title}"
    drawing = getattr(game, "drawing", "cells")
    if out is not None:
        from mcts_rl import charts
        from mcts_rl.plots import patterns

        charts.claim_picture("out", out)
        with failing_last():
            charts.save(patterns.draw(title, drawing, strongest, weakest), out)

    sizes = {name: len(learned.features) for name, learned in loaded.groups.items()}
    if json:
        about = {"env": loaded.env, "options": loaded.options, "training": loaded.training}
        return say_json(about | {"groups": sizes, "strongest": strongest, "weakest": weakest})
    say(title, *_training_lines(loaded.training))
    if loaded.observations is not None:
        is_tied = features_of(loaded).has_cells
        say("It fits only these actions" if is_tied else "It fits any number of actions")
    names = list(sizes)
    if len(names) > _GROUPS_LISTED and loaded.observations is not None:
        names[_GROUPS_LISTED:] = [f"and {len(names) - _GROUPS_LISTED} more, which --json lists"]
    say(*textwrap.wrap("Groups: " + ", ".join(names), _ACROSS * _WIDTH))
    if key := ", ".join(legend(_KEY, [*strongest, *weakest], drawing)):
        say(*textwrap.wrap(key, _ACROSS * _WIDTH))
    say("", "Strongest", *_side_by_side(strongest, drawing == "hexagons"))
    say("Weakest", *_side_by_side(weakest, drawing == "hexagons"))


def _featured(name: str, options: Any = None) -> Any:
    """The board game, or the missions' features, that a prior's patterns describe."""
    from mcts_rl.envs.lookup import game_of
    from mcts_rl.missions.features import SlotFeatures

    return SlotFeatures() if name == SlotFeatures.name else game_of(name, options)


def _load(prior: str) -> Any:
    """From a file, or the one that ships for a built-in environment."""
    from mcts_rl.priors.loading import read_prior, shipped
    from mcts_rl.priors.patterns import resolve

    if prior in GAMES or prior == "trajectory":
        return resolve("default", _featured(prior))
    if prior in SHORT_NAMES:
        if (found := shipped(prior)) is None:
            raise PriorError(f"no prior ships for {prior}; give a file that mcts-rl train wrote")
        return found
    if not os.path.lexists(os.path.expanduser(prior)) and (hint := nearest(prior, SHORT_NAMES)):
        raise PriorError(f"cannot read {prior}: there is no such file or game{hint}")
    return read_prior(prior)


def _show_network(prior: Any, out: str | None, json: bool) -> None:
    if out is not None:
        raise PriorError(f"{prior.source} is a network, with no patterns to draw; leave out --out")
    if shape := getattr(prior, "architecture", None):
        kind = f"{shape.kind}:{'x'.join(map(str, shape.sizes))}".rstrip(":")
        weights = sum(tensor.size for tensor in prior.tensors.values())
    else:
        kind, weights = "value", prior.rows.size + prior.dense.size
    about = {"env": prior.env, "options": prior.options, "training": prior.training}
    if json:
        return say_json(about | {"network": kind, "weights": weights})
    say(f"A network for {prior.env} {_in_words(prior.options)}".rstrip())
    say(f"{kind}, with {weights:,} weights", *_training_lines(prior.training))


def _show_tuples(prior: Any, tuples: dict[str, Any], out: str | None, json: bool) -> None:
    """Describe an n-tuple prior, whose weights are too many to show."""
    if out is not None:
        raise PriorError(
            f"{prior.source} holds values of afterstates, and no patterns to draw; leave out --out"
        )
    about = {"shapes": tuples["shapes"], "symmetries": len(tuples["symmetries"])}
    about["weights"] = len(prior.tables["weights"])
    if json:
        return say_json({"env": prior.env, "training": prior.training} | about)
    say(f"Values of afterstates for {prior.env}", *_training_lines(prior.training))
    say(f"{about['weights']:,} weights, shared among {counted(about['symmetries'], 'orientation')}")
    say("Tuples, by their places in the observation:", *(f"  {own}" for own in about["shapes"]))


def _training_lines(notes: dict[str, Any]) -> list[str]:
    from mcts_rl.priors.gain import gain_in

    gain = gain_in(notes)
    others = {key: own for key, own in notes.items() if key != "gain"}
    return [f"Training: {_in_words(others)}", *[str(gain)] * (gain is not None)]


def _in_words(notes: dict[str, Any]) -> str:
    words = (
        f"{k} ({_in_words(v)})" if isinstance(v, dict) else f"{k} {v}" for k, v in notes.items()
    )
    return ", ".join(words)


def _side_by_side(patterns: Sequence["Ranked"], skewed: bool) -> Iterator[str]:
    for start in range(0, len(patterns), _ACROSS):
        cards = [_card(pattern, skewed) for pattern in patterns[start : start + _ACROSS]]
        width = max(_WIDTH - 3, *(len(line) for card in cards for line in card))
        for parts in itertools.zip_longest(*cards, fillvalue=""):
            yield "".join(f"{part:<{width}}   " for part in parts).rstrip()
        yield ""


def _card(pattern: "Ranked", skewed: bool) -> list[str]:
    marks = (row.replace(".", "-").replace(" ", " " if skewed else ".") for row in pattern.diagram)
    rows = [(" " * skewed * down + " ".join(row)).rstrip() for down, row in enumerate(marks)]
    rows = textwrap.dedent("\n".join(rows)).splitlines()
    counts = f"played {pattern.played:,}/{pattern.seen:,}"
    words = textwrap.wrap(pattern.caption, _WIDTH - 2)
    return [f"{pattern.strength:.4g}  {pattern.group}", counts, *rows, *words]

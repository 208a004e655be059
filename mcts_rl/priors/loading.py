"""Either kind of prior, from whatever names it."""

import functools
from typing import Any, TypeAlias

from mcts_rl.errors import PriorError
from mcts_rl.files import PathLike, shipped_folder
from mcts_rl.games.game import Game
from mcts_rl.priors import network_file, networks, patterns, prior_file
from mcts_rl.priors.guide import Guide
from mcts_rl.priors.network_file import NetworkPrior
from mcts_rl.priors.networks import Network
from mcts_rl.priors.patterns import PatternPrior
from mcts_rl.priors.reading import Facts

Prior: TypeAlias = PatternPrior | NetworkPrior
WORDS = ("default", "network", "none")  # that stand in place of a prior's path


def read_prior(path: PathLike) -> Prior:
    return prior_file.load(
        path, {"patterns": patterns.from_file, "network": network_file.from_file}
    )


def shipped_network(game: Game) -> Any:
    """The fast network that comes with the package for this game, or None."""
    return shipped("-".join([game.name, *map(str, game.options.values()), "network"]))


@functools.cache
def shipped(stem: str) -> Prior | None:
    path = shipped_folder("models") / f"{stem}.safetensors"
    return read_prior(path) if path.is_file() else None


def _loaded(given: Any, game: Game | None) -> Any:
    """The word `default` stays as it is."""
    if isinstance(given, str) and given == "network":
        given = shipped_network(game) if game else None
        if given is None:
            raise PriorError("no network ships for this environment; make one with `mcts-rl train`")
    return given if isinstance(given, Prior) or given == "default" else read_prior(given)


def prior_for_game(given: Any, game: Game) -> PatternPrior | Network:
    if isinstance(given, Network):
        return given
    prior = _loaded(given, game)
    if isinstance(prior, NetworkPrior):
        return networks.for_game(prior, game)
    return patterns.resolve(prior, game)


def prior_for_env(given: Any, facts: Facts) -> Guide:
    if (prior := _loaded(given, None)) == "default":
        raise PriorError("no prior ships for this environment; make one with `mcts-rl train`")
    return Guide(prior, facts)

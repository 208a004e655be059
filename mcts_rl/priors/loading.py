"""Any kind of prior, from whatever names it."""

import functools
import os
from typing import Any, TypeAlias

from mcts_rl.errors import FileError, PriorError, nearest
from mcts_rl.files import PathLike, shipped_folder
from mcts_rl.games.game import Game
from mcts_rl.priors import network_file, networks, patterns, prior_file, value_network
from mcts_rl.priors.guide import Guide
from mcts_rl.priors.network_file import NetworkPrior
from mcts_rl.priors.networks import Network
from mcts_rl.priors.patterns import PatternPrior
from mcts_rl.priors.reading import Facts
from mcts_rl.priors.value_network import ValueNetwork

Prior: TypeAlias = PatternPrior | NetworkPrior | ValueNetwork
WORDS = ("default", "network", "value", "none")  # that stand in place of a prior's path


def read_prior(path: PathLike) -> Prior:
    modules = {"patterns": patterns, "network": network_file, "value": value_network}
    return prior_file.load(path, {name: own.from_file for name, own in modules.items()})


def shipped_network(game: Game, model: str = "network") -> Any:
    """The network, or the "value" network, that ships for this game; or None."""
    return shipped(f"{patterns.shipped_stem(game)}-{model}")


@functools.cache
def shipped(stem: str) -> Prior | None:
    path = shipped_folder("models") / f"{stem}.safetensors"
    return read_prior(path) if path.is_file() else None


def _loaded(given: Any, game: Game | None) -> Any:
    """The word `default` stays as it is."""
    if isinstance(given, str) and given in ("network", "value"):
        what = "value " * (given == "value") + "network"
        if (given := shipped_network(game, given) if game else None) is None:
            raise PriorError(f"no {what} ships for this environment; {prior_file.how_to_train()}")
    is_word = isinstance(given, str) and given.isalpha() and not os.path.exists(given)
    if is_word and given not in WORDS and (hint := nearest(given, WORDS)):
        raise FileError(f"cannot read the prior {given}: there is no such file{hint}")
    return given if isinstance(given, Prior) or given == "default" else read_prior(given)


def prior_for_game(given: Any, game: Game) -> PatternPrior | Network | ValueNetwork:
    if isinstance(given, Network):
        return given
    prior = _loaded(given, game)
    if isinstance(prior, NetworkPrior):
        return networks.for_game(prior, game)
    if isinstance(prior, ValueNetwork):
        return value_network.check_fits(prior, game)
    return patterns.resolve(prior, game)


def prior_for_env(given: Any, facts: Facts) -> Guide:
    if (prior := _loaded(given, None)) == "default":
        raise PriorError(f"no prior ships for this environment; {prior_file.how_to_train()}")
    if isinstance(prior, ValueNetwork):
        raise PriorError(f"{prior.source} is for the board game {prior.env}; train one for this")
    return Guide(prior, facts)

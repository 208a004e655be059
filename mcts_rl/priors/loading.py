"""Either kind of prior, from whatever names it."""

import dataclasses
import functools
from typing import Any, TypeAlias

from mcts_rl.errors import PriorError, SettingError
from mcts_rl.files import PathLike, shipped_folder
from mcts_rl.games.game import Game
from mcts_rl.priors import network_file, networks, patterns, prior_file
from mcts_rl.priors.network_file import CUSTOM, NetworkPrior
from mcts_rl.priors.networks import Network
from mcts_rl.priors.observations import ObservationPolicy, env_name, policy_for
from mcts_rl.priors.patterns import PatternPrior

Prior: TypeAlias = PatternPrior | NetworkPrior
WORDS = ("default", "network", "none")  # that stand in place of a prior's path


def load_prior(path: PathLike, *, module: Any = None) -> Prior:
    """Read a prior file, to give to a `Planner`, to `predict` or to further training.

    Args:
        path: a file that training wrote.
        module: for a prior trained from your own torch module, another like it.

    Raises:
        Error: if the file is missing, damaged or from a later release, or `module` does not fit.
    """
    prior: Prior = prior_file.load(
        path, {"patterns": patterns.from_file, "network": network_file.from_file}
    )
    if module is None:
        return prior
    if not isinstance(prior, NetworkPrior) or prior.architecture.kind != CUSTOM:
        raise SettingError(f"{path} was not trained from your own module; leave out module")
    networks.torch_modules().module_of(prior := dataclasses.replace(prior, module=module))
    return prior


def shipped_network(game: Game) -> Any:
    """The fast network that comes with the package for this game, or None."""
    return _shipped("-".join([game.name, *map(str, game.options.values()), "network"]))


@functools.cache
def _shipped(stem: str) -> Prior | None:
    path = shipped_folder("models") / f"{stem}.safetensors"
    return load_prior(path) if path.is_file() else None


def _loaded(given: Any, game: Game | None) -> Any:
    """The word `default` stays as it is."""
    if isinstance(given, str) and given == "network":
        given = shipped_network(game) if game else None
        if given is None:
            raise PriorError("no network ships for this environment; make one with `mcts-rl train`")
    return given if isinstance(given, Prior) or given == "default" else load_prior(given)


def prior_for_game(given: Any, game: Game) -> PatternPrior | Network:
    if isinstance(given, Network):
        return given
    prior = _loaded(given, game)
    if isinstance(prior, NetworkPrior):
        return networks.for_game(prior, game)
    return patterns.resolve(prior, game)


def prior_for_env(given: Any, env: Any, action_count: int) -> ObservationPolicy | Network:
    prior = _loaded(given, None)
    if isinstance(prior, NetworkPrior):
        return networks.for_env(prior, env_name(env), action_count)
    return policy_for(prior, env, action_count)

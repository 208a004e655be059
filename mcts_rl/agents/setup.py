"""From a spec and a Planner's arguments to complete settings."""

from typing import Any

from mcts_rl.agents.config import SearchConfig
from mcts_rl.agents.presets import preset, tuned_c
from mcts_rl.agents.specs import Spec
from mcts_rl.errors import PriorError, SettingError
from mcts_rl.games.game import Game
from mcts_rl.models.patterns import PatternPrior, load_prior, resolve, shipped_prior
from mcts_rl.simulators.world import Function, Guidance

DEFAULT_SIMULATIONS = 1000


def complete(
    spec: Spec, game: Game | None, arguments: dict[str, Any], value: Function | None
) -> tuple[SearchConfig, Guidance]:
    """Fill in what neither the spec nor the `arguments` give. `game` is None for a Python world."""
    if twice := sorted(spec.settings.keys() & arguments.keys()):
        raise SettingError(f"{twice[0]} is given both in the agent and as an argument; keep one")
    if value is not None and not callable(value):
        raise SettingError(f"value must be a function of an observation, not {value!r}")
    given, name = spec.settings | arguments, game.name if game else None
    prior = _prior(given.pop("prior", None), spec.name, game)

    settings = preset(spec.name, name, prior is not None)
    if given.get("selection", settings.get("selection")) != settings.get("selection"):
        settings.pop("c", None)
    if value is not None:
        settings["rollout"] = "none"
    elif not isinstance(prior, PatternPrior):  # a function is too slow to call at every move
        settings["rollout"] = "random"
    settings |= given
    settings.setdefault("rollout", "random")
    if not settings.keys() & {"simulations", "seconds"}:
        settings["simulations"] = DEFAULT_SIMULATIONS
    settings.setdefault("c", tuned_c(SearchConfig(**settings).selection, name))

    if prior is None and (spec.name == "prior" or settings["rollout"] == "prior"):
        user = "the agent prior" if spec.name == "prior" else "rollout=prior"
        raise PriorError(f"{user} needs a prior; give one with prior=FILE")
    config = SearchConfig(**settings)
    return config, Guidance(prior, value, settings["rollout"], config.sharpen, float(config.gamma))


def _prior(given: Any, agent: str, game: Game | None) -> PatternPrior | Function | None:
    if given is None:
        return shipped_prior(game) if game and agent in ("auto", "puct", "prior") else None
    if callable(given):
        return given
    if isinstance(given, str) and given == "none":
        return None
    if game:
        return resolve(given, game)
    if isinstance(given, str) and given == "default":
        raise PriorError("no prior ships for this environment; give a function as the prior")
    loaded = given if isinstance(given, PatternPrior) else load_prior(given)
    raise PriorError(f"{loaded.source} is for {loaded.env}, not for this environment")

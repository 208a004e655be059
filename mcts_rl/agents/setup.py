"""From a spec and a Planner's arguments to complete settings."""

from typing import Any

from mcts_rl.agents.presets import NETWORK_PAYS, SAMPLED_WIDENING, network_preset, preset, tuned_c
from mcts_rl.agents.specs import MINIMAX, Spec
from mcts_rl.agents.validation import check_request, check_settings
from mcts_rl.drivers.config import BUDGETS, SearchConfig
from mcts_rl.errors import PriorError, SettingError
from mcts_rl.priors.config import EvaluatorConfig, Function
from mcts_rl.priors.loading import prior_for_env, prior_for_game, shipped_network
from mcts_rl.priors.networks import Network
from mcts_rl.priors.observations import ObservationPolicy
from mcts_rl.priors.patterns import PatternPrior, resolve, shipped_prior
from mcts_rl.worlds.game import GameWorld
from mcts_rl.worlds.gymnasium import EnvWorld
from mcts_rl.worlds.mission_world import MissionWorld
from mcts_rl.worlds.world import Findings, World

DEFAULT_SIMULATIONS = 1000


class Setup:
    """What the user asked for, checked against the world."""

    def __init__(
        self, spec: Spec, world: World, arguments: dict[str, Any], value: Function | None
    ) -> None:
        if twice := sorted(spec.settings.keys() & arguments.keys()):
            raise SettingError(
                f"{twice[0]} is given both in the agent and as an argument; keep one"
            )
        if value is not None and not callable(value):
            raise SettingError(f"value must be a function of an observation, not {value!r}")
        self._name, self._world, self._value = spec.name, world, value
        self._given = spec.settings | arguments
        self._prior = _prior(self._given.pop("prior", None), spec.name, world)
        check_request(spec.name, self._given, world)

    def complete(self, findings: Findings | None) -> tuple[SearchConfig, EvaluatorConfig]:
        """Fill in what the user left open. `auto` goes by the `findings`, once there are any."""
        given, prior, world = self._given, self._prior, self._world
        game = world.game.name if isinstance(world, GameWorld | MissionWorld) else None
        if findings and "merge" in given:
            findings = findings._replace(repeats=given["merge"])
        settings = preset(self._name, game, prior is not None, findings)
        if is_network := isinstance(prior, Network):
            settings = network_preset(self._name, world.players)
            settings["gamma"] = prior.architecture.gamma
        is_quick = isinstance(prior, PatternPrior | ObservationPolicy)  # a function may be slow
        has_value = self._value is not None or is_network
        has_heuristic = isinstance(world, GameWorld) and type(world.game).heuristic is not None
        if has_value or (self._name == MINIMAX and not has_heuristic):
            settings["heuristic"] = False
        if has_value or given.get("merge") or (settings | given).get("heuristic"):
            settings["rollout"] = "random" if given.get("mix") else "none"
        elif settings.get("rollout") == "prior" and not is_quick:
            settings["rollout"] = "random"
        if world.sampled_actions:
            settings.setdefault("widen", SAMPLED_WIDENING)
        settings = {"rollout": "random"} | settings | given
        if settings["rollout"] != "none" and "expand_after" not in given and game != "trajectory":
            settings["expand_after"] = settings.get("expand_after") or 1
        if not settings.keys() & BUDGETS:
            settings["simulations"] = DEFAULT_SIMULATIONS
        settings.setdefault("c", tuned_c(SearchConfig(**settings).selection, game))

        if prior is None and (self._name == "prior" or settings["rollout"] == "prior"):
            user = "the agent prior" if self._name == "prior" else "rollout=prior"
            raise PriorError(f"{user} needs a prior; give one with prior=FILE")
        config = SearchConfig(**settings)
        guidance = EvaluatorConfig(
            prior=prior,
            value=self._value,
            rollout=settings["rollout"],
            sharpen=config.sharpen,
            gamma=float(config.gamma),
            has_horizon=config.horizon is not None and config.horizon < world.horizon,
            mix=float(config.mix),
            batch=config.batch,
            heuristic=config.heuristic,
            order=bool(config.order),
        )
        check_settings(self._name, config, guidance, world)
        return config, guidance


def _prior(given: Any, agent: str, world: World) -> PatternPrior | Network | Function | None:
    if isinstance(given, str) and given == "none":
        return None
    if callable(given):
        return given
    is_shipped = given is None and agent in ("auto", "puct", "gumbel", "prior")
    if isinstance(world, GameWorld) and given is not None:
        return prior_for_game(given, world.game)
    if isinstance(world, GameWorld) and is_shipped and agent == "auto":
        network = shipped_network(world.game) if world.game.name in NETWORK_PAYS else None
        return prior_for_game(network, world.game) if network else shipped_prior(world.game)
    if isinstance(world, GameWorld | MissionWorld) and is_shipped:
        return shipped_prior(world.game)
    if given is None:
        return None
    if isinstance(world, MissionWorld):
        return resolve(given, world.game)
    if not isinstance(world, EnvWorld) or world.players != 1:
        raise PriorError("prior files are for Gymnasium environments; give a function instead")
    return prior_for_env(given, world.cursor.real, world.action_count)

"""From a spec and a Planner's arguments to complete settings."""

from typing import Any

from mcts_rl.agents.config import SearchConfig
from mcts_rl.agents.presets import SAMPLED_WIDENING, preset, tuned_c
from mcts_rl.agents.specs import EXACT, Spec
from mcts_rl.errors import PriorError, SettingError
from mcts_rl.models.observations import ObservationPolicy, policy_for
from mcts_rl.models.patterns import PatternPrior, resolve, shipped_prior
from mcts_rl.simulators.env_world import EnvWorld
from mcts_rl.simulators.game_world import GameWorld
from mcts_rl.simulators.mission_world import MissionWorld
from mcts_rl.simulators.world import Findings, Function, Guidance, World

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
        if world.players == 2 and (self._given.get("merge") or self._given.get("backup") == "max"):
            raise SettingError("merge=true and backup=max are for one player; leave them out")
        if self._given.get("merge") and not isinstance(world, EnvWorld):
            raise SettingError("merge=true is for Gymnasium environments; leave it out")
        if not isinstance(world, MissionWorld) and (self._given.get("prune") or spec.name == EXACT):
            asked = "the agent exact" if spec.name == EXACT else "prune=true"
            raise SettingError(
                f"{asked} is for the trajectory environment, with no wrapper that changes its "
                "steps and no function as prior or value; try auto"
            )

    def complete(self, findings: Findings | None) -> tuple[SearchConfig, Guidance]:
        """Fill in what the user left open. `auto` goes by the `findings`, once there are any."""
        given, prior, world = self._given, self._prior, self._world
        game = world.game.name if isinstance(world, GameWorld | MissionWorld) else None
        if findings and "merge" in given:
            findings = findings._replace(repeats=given["merge"])
        settings = preset(self._name, game, prior is not None, findings)
        is_quick = isinstance(prior, PatternPrior | ObservationPolicy)  # a function may be slow
        if self._value is not None or given.get("merge"):
            settings["rollout"] = "none"
        elif settings.get("rollout") == "prior" and not is_quick:
            settings["rollout"] = "random"
        if world.sampled_actions:
            settings.setdefault("widen", SAMPLED_WIDENING)
        settings = {"rollout": "random"} | settings | given
        if not settings.keys() & {"simulations", "seconds"}:
            settings["simulations"] = DEFAULT_SIMULATIONS
        settings.setdefault("c", tuned_c(SearchConfig(**settings).selection, game))

        if prior is None and (self._name == "prior" or settings["rollout"] == "prior"):
            user = "the agent prior" if self._name == "prior" else "rollout=prior"
            raise PriorError(f"{user} needs a prior; give one with prior=FILE")
        config = SearchConfig(**settings)
        rollout, gamma = settings["rollout"], float(config.gamma)
        is_cut = config.horizon is not None and config.horizon < world.horizon
        return config, Guidance(prior, self._value, rollout, config.sharpen, gamma, is_cut)


def _prior(given: Any, agent: str, world: World) -> PatternPrior | Function | None:
    game = world.game if isinstance(world, GameWorld | MissionWorld) else None
    if given is None:
        return shipped_prior(game) if game and agent in ("auto", "puct", "prior") else None
    if callable(given):
        return given
    if isinstance(given, str) and given == "none":
        return None
    if game:
        return resolve(given, game)
    if not isinstance(world, EnvWorld) or world.players != 1:
        raise PriorError("prior files are for Gymnasium environments; give a function instead")
    return policy_for(given, world.cursor.real, world.action_count)

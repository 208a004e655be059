"""Settings that do not go together, or do not suit the world."""

from typing import Any

from mcts_rl.agents.specs import EXACT, MINIMAX
from mcts_rl.drivers.config import SearchConfig
from mcts_rl.errors import SettingError
from mcts_rl.priors.config import EvaluatorConfig
from mcts_rl.priors.networks import Network
from mcts_rl.worlds.game import GameWorld
from mcts_rl.worlds.gymnasium import EnvWorld
from mcts_rl.worlds.mission_world import MissionWorld
from mcts_rl.worlds.world import World

_LARGEST_ROUND = 10**6


def check_request(name: str, given: dict[str, Any], world: World) -> None:
    """Check the agent's `name`, and the settings that the user has `given`."""
    if world.players == 2 and (given.get("merge") or given.get("backup") == "max"):
        raise SettingError("merge=true and backup=max are for one player; leave them out")
    if given.get("merge") and not isinstance(world, EnvWorld):
        raise SettingError("merge=true is for Gymnasium environments; leave it out")
    if not isinstance(world, MissionWorld) and (given.get("prune") or name == EXACT):
        asked = "the agent exact" if name == EXACT else "prune=true"
        raise SettingError(
            f"{asked} is for the trajectory environment, with no wrapper that changes its "
            "steps and no function as prior or value; try auto"
        )


def check_settings(
    name: str, config: SearchConfig, guidance: EvaluatorConfig, world: World
) -> None:
    """Check the settings once they are complete."""
    _check_guidance(config, guidance)
    _check_compiled(config, name, world, guidance)
    _check_parallel(config, name)


def _check_guidance(config: SearchConfig, guidance: EvaluatorConfig) -> None:
    prior, has_value = guidance.prior, guidance.value is not None
    if config.selection == "gumbel" and config.simulations is None:
        raise SettingError("gumbel shares out a known budget; give simulations")
    if config.mix and not (has_value or config.heuristic or isinstance(prior, Network)):
        raise SettingError(
            "mix needs a heuristic, a network or a value function; give one, or leave it out"
        )
    if config.rollout == "prior" and isinstance(prior, Network) and prior.fast is None:
        raise SettingError("only a fast network can guide rollouts; try rollout=random")


def _check_compiled(
    config: SearchConfig, name: str, world: World, guidance: EvaluatorConfig
) -> None:
    """Some settings need a game that is searched wholly in compiled code."""
    game = world.game if isinstance(world, GameWorld) else None
    is_slow = not guidance.is_compiled
    asked = [f"the agent {name}"] if name in (MINIMAX, "hybrid") else []
    asked += [key for key in ("nodes", "depth", "traps", "workers") if getattr(config, key)]
    asked += ["threads"] * (config.threads > 1)
    if config.heuristic and (game is None or type(game).heuristic is None or is_slow):
        raise SettingError(
            "there is no heuristic here: it needs a board game that has one, such as mancala, "
            "othello or connect4, searched in compiled code; give a value function or a network"
        )
    if asked and (game is None or is_slow):
        raise SettingError(
            f"{asked[0]} is for board games, with no function or torch network as prior or value"
        )


def _check_parallel(config: SearchConfig, name: str) -> None:
    is_usual = config.spread == "trees" and config.exchanges == SearchConfig.exchanges
    if not config.workers and not is_usual:
        raise SettingError("spread and exchanges are for a search over workers; give workers=N")
    if not config.workers and config.threads == 1:
        return
    serial = [f"the agent {name}"] if name in (MINIMAX, "hybrid", "uctmax") else []
    serial += [key for key in ("nodes", "depth", "traps") if getattr(config, key)]
    serial += ["gumbel"] * (config.selection == "gumbel")
    serial += [f"backup={config.backup}"] * (config.backup != "mean")
    if serial:
        raise SettingError(f"{serial[0]} searches on one core; leave out threads and workers")
    if config.spread != "trees" and (config.rave or config.threads > 1):
        raise SettingError(
            f"spread={config.spread} works with neither rave nor threads; try uct, or spread=trees"
        )
    if config.spread != "trees" and config.batch * config.rollouts > _LARGEST_ROUND:
        raise SettingError(f"batch times rollouts is at most {_LARGEST_ROUND:,}; give fewer")

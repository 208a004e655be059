"""Monte Carlo tree search with learned priors. Importing registers the mcts_rl/* environments."""

import importlib
from typing import TYPE_CHECKING, Any

from mcts_rl.envs.registry import register as _register
from mcts_rl.errors import Error
from mcts_rl.errors import nearest as _nearest

if TYPE_CHECKING:
    from mcts_rl.agents.acting import load_prior
    from mcts_rl.agents.factory import Agent
    from mcts_rl.agents.planner import Planner
    from mcts_rl.arena.checking import check
    from mcts_rl.arena.evaluation import evaluate
    from mcts_rl.arena.self_play import self_play
    from mcts_rl.arena.sweeps import sweep
    from mcts_rl.arena.tournaments import tournament
    from mcts_rl.arena.tuning import tune
    from mcts_rl.bandits.analysis import analyse_bandit
    from mcts_rl.drivers.config import SearchConfig
    from mcts_rl.drivers.plan import Plan
    from mcts_rl.envs.compiled_env import CompiledEnv
    from mcts_rl.envs.game_env import GameEnv
    from mcts_rl.games.game import FeatureGroup, Game
    from mcts_rl.games.rules.base import Rules
    from mcts_rl.missions.planning import mission_front, plan_mission
    from mcts_rl.priors.batched import Batched
    from mcts_rl.reviews.reviewing import review
    from mcts_rl.search.protocols import ENDED
    from mcts_rl.train.data import read_records
    from mcts_rl.train.networks import train_network
    from mcts_rl.train.patterns import train_patterns
    from mcts_rl.train.prediction import predict
    from mcts_rl.train.values import train_values
    from mcts_rl.viewer.explorer import explore
    from mcts_rl.viewer.watching import watch
    from mcts_rl.worlds.snapshots.recording import Recorded
    from mcts_rl.worlds.twins.wrapper import Twinned

__all__ = [
    "ENDED",
    "Agent",
    "Batched",
    "CompiledEnv",
    "Error",
    "FeatureGroup",
    "Game",
    "GameEnv",
    "Plan",
    "Planner",
    "Recorded",
    "Rules",
    "SearchConfig",
    "Twinned",
    "analyse_bandit",
    "check",
    "evaluate",
    "explore",
    "load_prior",
    "mission_front",
    "plan_mission",
    "predict",
    "read_records",
    "review",
    "self_play",
    "sweep",
    "tournament",
    "train_network",
    "train_patterns",
    "train_values",
    "tune",
    "watch",
]

# Each name loads its module, and with it Numba, when it is first used.
_HOMES = {
    "Agent": "agents.factory",
    "Batched": "priors.batched",
    "CompiledEnv": "envs.compiled_env",
    "ENDED": "search.protocols",
    "FeatureGroup": "games.game",
    "Game": "games.game",
    "GameEnv": "envs.game_env",
    "Plan": "drivers.plan",
    "Planner": "agents.planner",
    "Recorded": "worlds.snapshots.recording",
    "Rules": "games.rules.base",
    "SearchConfig": "drivers.config",
    "Twinned": "worlds.twins.wrapper",
    "analyse_bandit": "bandits.analysis",
    "check": "arena.checking",
    "evaluate": "arena.evaluation",
    "explore": "viewer.explorer",
    "load_prior": "agents.acting",
    "mission_front": "missions.planning",
    "plan_mission": "missions.planning",
    "predict": "train.prediction",
    "read_records": "train.data",
    "review": "reviews.reviewing",
    "self_play": "arena.self_play",
    "sweep": "arena.sweeps",
    "tournament": "arena.tournaments",
    "train_network": "train.networks",
    "train_patterns": "train.patterns",
    "train_values": "train.values",
    "tune": "arena.tuning",
    "watch": "viewer.watching",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(
                f"module 'mcts_rl' has no attribute {name!r}{_nearest(name, __all__)}"
            )
        return getattr(importlib.import_module(f"mcts_rl.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return __all__


_register()

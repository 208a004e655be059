"""Monte Carlo tree search with learned priors. Importing registers the mcts_rl/* environments."""

import importlib
from typing import TYPE_CHECKING, Any

from mcts_rl.envs.registry import register as _register
from mcts_rl.errors import Error

if TYPE_CHECKING:
    from mcts_rl.agents.config import SearchConfig
    from mcts_rl.agents.plan import Plan
    from mcts_rl.agents.planner import Planner
    from mcts_rl.arena.evaluation import evaluate
    from mcts_rl.arena.self_play import self_play
    from mcts_rl.models.patterns import load_prior
    from mcts_rl.train.data import read_records
    from mcts_rl.train.patterns import train_patterns
    from mcts_rl.train.prediction import predict

__all__ = [
    "Error",
    "Plan",
    "Planner",
    "SearchConfig",
    "evaluate",
    "load_prior",
    "predict",
    "read_records",
    "self_play",
    "train_patterns",
]

# Each name loads its module, and with it Numba, when it is first used.
_HOMES = {
    "Plan": "agents.plan",
    "Planner": "agents.planner",
    "SearchConfig": "agents.config",
    "evaluate": "arena.evaluation",
    "load_prior": "models.patterns",
    "predict": "train.prediction",
    "read_records": "train.data",
    "self_play": "arena.self_play",
    "train_patterns": "train.patterns",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module 'mcts_rl' has no attribute {name!r}")
        return getattr(importlib.import_module(f"mcts_rl.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return __all__


_register()

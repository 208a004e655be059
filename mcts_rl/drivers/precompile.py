"""On an empty cache, a second process compiles the search while this one compiles its game.

The search's machine code is the same for every game, so that process uses the smallest.
"""

import contextlib
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from mcts_rl.compile.cache import is_cached
from mcts_rl.compile.jit import compiled, prepare
from mcts_rl.games.tictactoe import TicTacToe
from mcts_rl.parallel.processes import core_count, python_process
from mcts_rl.priors.config import EvaluatorConfig
from mcts_rl.priors.registry import evaluator_for
from mcts_rl.search.phases import simulate
from mcts_rl.search.protocols import Traits
from mcts_rl.search.tree import empty_tree
from mcts_rl.worlds.game import GameWorld


@contextlib.contextmanager
def precompile_search(traits: Traits) -> Iterator[None]:
    """It waits for that process on leaving. If it fails, this one compiles the search later."""
    with contextlib.ExitStack() as stack:
        helper = None
        if traits.rules is not None and _would_help():
            with contextlib.suppress(OSError):
                helper = stack.enter_context(python_process(__name__))
        yield
        if helper:
            helper.wait()


def _would_help() -> bool:
    search: Any = compiled(simulate)
    is_python = Path(sys.executable or "").name.lower().startswith("python")
    return is_python and not (search.signatures or is_cached(simulate)) and core_count() > 1


if __name__ == "__main__":
    _world = GameWorld(None, TicTacToe())
    _evaluator = evaluator_for(_world.traits, EvaluatorConfig())
    prepare(compiled(simulate), empty_tree(), _world.simulator, _evaluator, 0, 0)

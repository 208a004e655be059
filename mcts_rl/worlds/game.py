"""A compiled game as a `World`."""

import contextlib
import dataclasses
import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from mcts_rl.compile.jit import Array
from mcts_rl.errors import EnvError
from mcts_rl.games.game import Game
from mcts_rl.games.position import Position
from mcts_rl.games.simulator import CompiledSimulator, game_simulator
from mcts_rl.priors.loading import prior_for_game
from mcts_rl.rng import draw_seed
from mcts_rl.search.protocols import ENDED, PythonSimulator, Traits, set_zero_sum
from mcts_rl.worlds.game_wrappers import check_wrappers, is_game, observer, position_of
from mcts_rl.worlds.portable import PortableWorld
from mcts_rl.worlds.snapshots.layers import check_running
from mcts_rl.worlds.world import World


class GameWorld(PortableWorld):
    """Without an `env` it takes the `game`, and whoever uses it moves the `cursor`."""

    accepts = staticmethod(is_game)

    def __init__(self, env: Any, game: Game | None = None) -> None:
        super().__init__(env)
        if game is None:
            check_wrappers(env)
            game = position_of(env).game
        self.cursor = Position(game)
        self.traits = Traits(
            method="compiled",
            action_count=game.action_count,
            branching=game.branching,
            horizon=game.max_moves,
            max_return=1.0,
            players=2,
            compiled=True,
            portable=True,
            sendable=True,
            rules=game,
            move_name=game.move_name,
        )

    @functools.cached_property
    def compiled(self) -> CompiledSimulator:  # type: ignore[override]
        return game_simulator(self.cursor, 1)

    @property
    def player(self) -> int:  # type: ignore[override]
        return self.cursor.player

    @contextlib.contextmanager
    def visit(self, observation: Any, info: Any) -> Iterator[None]:
        check_running(self.env)
        if (present := position_of(self.env)).over:
            raise EnvError("the game is over, so there is nothing to plan; reset the environment")
        self.cursor.memory[:] = present.memory
        yield

    def in_python(self) -> World:
        return _ObservedGameWorld(self.env, self.cursor.game)

    def load_prior(self, given: Any) -> Any:
        return prior_for_game(given, self.cursor.game)

    def blueprint(self) -> Callable[[], World]:
        return functools.partial(GameWorld, None, self.cursor.game)


class _ObservedGameWorld(GameWorld):
    def __init__(self, env: Any, game: Game) -> None:
        super().__init__(env, game)
        self.traits = dataclasses.replace(
            self.traits, compiled=False, portable=False, sendable=False
        )
        self._stepper = _ObservedGame(self.cursor, self.compiled, observer(env))

    @property
    def simulator(self) -> Any:
        return self._stepper

    def in_python(self) -> World:
        return self

    def reset(self, generator: np.random.Generator) -> None:
        super().reset(generator)
        self._stepper.random.seed(draw_seed(generator))

    def allocate(self, slots: int) -> None:
        super().allocate(slots)
        self._stepper.compiled = self.compiled


class _ObservedGame(PythonSimulator):
    """A compiled game stepped from Python. It shares its cursor and its slots with `compiled`."""

    def __init__(self, cursor: Position, compiled: CompiledSimulator, wrap: Any) -> None:
        super().__init__()
        self.cursor, self.compiled, self._wrap = cursor, compiled, wrap

    @property
    def player(self) -> int:  # type: ignore[override]
        return ENDED if self.cursor.over else self.cursor.player

    def stored(self) -> Array:
        return self.cursor.memory.copy()

    def load(self, stored: Array) -> None:
        self.cursor.memory[:] = stored

    def save(self, slot: int) -> None:
        self.compiled.slots[slot] = self.cursor.memory

    def restore(self, slot: int) -> None:
        self.load(self.compiled.slots[slot])

    def advance(self, action: int) -> list[float]:
        cursor = self.cursor
        rewards = [0.0, 0.0]
        set_zero_sum(rewards, cursor.player, type(cursor.game).play(cursor.board, int(action)))
        return rewards

    def legal_actions(self) -> Sequence[int]:
        return self.cursor.legal_actions().tolist()

    def observation(self) -> Any:
        return self._wrap(self.cursor.observe(self.cursor.player))

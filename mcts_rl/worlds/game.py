"""A compiled game as a `World`."""

import contextlib
from collections.abc import Iterator, Sequence
from typing import Any

import gymnasium as gym
import numpy as np

from mcts_rl.compile.jit import Array, kernel, prepare
from mcts_rl.errors import EnvError
from mcts_rl.games.game import Game
from mcts_rl.games.position import Position
from mcts_rl.priors.config import EvaluatorConfig, Function
from mcts_rl.priors.game_evaluator import CompiledGame, compile_game
from mcts_rl.priors.networks import Network
from mcts_rl.rng import draw_seed
from mcts_rl.search.phases import expand, prepare_interpreted, simulate, simulate_compiled
from mcts_rl.search.simulator import ENDED
from mcts_rl.search.tree import NO_NODE, ROOT, Tree
from mcts_rl.worlds.batched import BatchedGame
from mcts_rl.worlds.costs import time_compiled
from mcts_rl.worlds.game_wrappers import check_wrappers, observer, position_of
from mcts_rl.worlds.python import Interpreted
from mcts_rl.worlds.snapshots.layers import check_running
from mcts_rl.worlds.world import Findings

_expand_compiled = kernel(expand)
_legal, _evaluate = kernel(CompiledGame.legal), kernel(CompiledGame.evaluate)


class GameWorld:
    deterministic, max_return, players = True, 1.0, 2
    information_sets = sampled_actions = False

    def __init__(self, env: gym.Env[Any, Any]) -> None:
        check_wrappers(env)
        self._env = env
        self._take_up(position_of(env).game)

    def _take_up(self, game: Game) -> None:
        self.game, self.action_count, self.branching = game, game.action_count, game.branching
        self.horizon, self._cursor = game.max_moves, Position(game)

    def guide(self, guidance: EvaluatorConfig) -> None:
        self._compiled, self._interpreted = compile_game(self._cursor, guidance), None
        self._batched, self.guidance, prior = None, guidance, guidance.prior
        if not guidance.is_compiled:
            wrap = observer(self._env)
            self._interpreted = _GuidedGame(self._compiled, self._cursor, guidance, wrap)
        if isinstance(prior, Network) and prior.fast is None and guidance.value is None:
            mix = 1.0 if guidance.rollout == "none" else guidance.mix
            self._batched = BatchedGame(prior, guidance.batch, mix)

    @property
    def present(self) -> Position:
        return position_of(self._env)

    @property
    def simulator(self) -> CompiledGame:
        return self._compiled

    def fork(self) -> CompiledGame:
        """A simulator for another thread, with the same stored states."""
        own = compile_game(Position(self.game), self.guidance)
        return own._replace(slots=self._compiled.slots)

    @property
    def nodes(self) -> int | None:
        """The moves that compiled search has played. Those played from Python go uncounted."""
        return None if self._interpreted and not self._batched else int(self._compiled.nodes[0])

    def compile(self, tree: Tree) -> None:
        game = self._compiled
        prepare(_find, tree, game.slots, self._cursor.memory)
        if self._batched:
            self._batched.compile(tree, game)
        elif self._interpreted:
            prepare_interpreted(tree)
            prepare(_legal, game, game.actions, game.strengths)
            prepare(_evaluate, game, 0, tree.moves)
        else:
            prepare(_expand_compiled, tree, game, 0, 0, 0)
            prepare(simulate_compiled, tree, game, 0, 0)

    def reset(self, generator: np.random.Generator) -> None:
        self._compiled.rng["state"] = draw_seed(generator)
        if self._interpreted:
            self._interpreted.random.seed(draw_seed(generator))

    def choices(self, observation: Any, info: Any) -> tuple[Array, Array]:
        with self.visit(observation, info):
            actions, priors = np.empty(self.action_count, np.int32), np.empty(self.action_count)
            if self._interpreted:
                count = self._interpreted.legal(actions, priors)
            else:
                count = _legal(self._compiled, actions, priors)
        return actions[:count], priors[:count]

    @contextlib.contextmanager
    def visit(self, observation: Any, info: Any) -> Iterator[None]:
        check_running(self._env)
        if self.present.over:
            raise EnvError("the game is over, so there is nothing to plan; reset the environment")
        self._cursor.memory[:] = self.present.memory
        yield

    def survey(self) -> Findings:
        return Findings("compiled", players=2, stochastic=False)

    def costs(self) -> tuple[float, float]:
        self.allocate(1)
        self._compiled.slots[ROOT] = self._cursor.memory
        return time_compiled(self._compiled, self.horizon)

    def check_not_over(self) -> None:
        pass

    def note_choice(self, index: int) -> None:
        pass

    def state_bytes(self) -> int:
        return len(self._cursor.memory)

    def allocate(self, node_limit: int) -> None:
        spare = 1 + (self._batched.size if self._batched else 0)
        slots = np.empty((node_limit + spare, self.state_bytes()), np.uint8)
        self._compiled = self._compiled._replace(slots=slots)
        if self._interpreted:
            self._interpreted.compiled = self._compiled

    def plant(self, tree: Tree) -> None:
        if self._batched:
            self._batched.plant(tree, self._compiled)
        elif self._interpreted:
            expand(tree, self._interpreted, 0, self._cursor.player, 0)
        else:
            _expand_compiled(tree, self._compiled, 0, self._cursor.player, 0)

    def find_present(self, tree: Tree) -> int:
        return _find(tree, self._compiled.slots, self._cursor.memory)

    def move_states(self, kept: Array) -> None:
        self._compiled.slots[: len(kept)] = self._compiled.slots[kept]

    def simulate(self, tree: Tree, count: int, budget_left: int) -> tuple[int, bool]:
        if self._batched:
            return self._batched.simulate(tree, self._compiled, count, budget_left)
        if self._interpreted:
            return simulate(tree, self._interpreted, count, budget_left)
        return simulate_compiled(tree, self._compiled, count, budget_left)

    def action(self, index: int) -> int:
        return index


class BareGame(GameWorld):
    """A game without an environment, for a worker that is told each position."""

    def __init__(self, game: Game) -> None:
        self._take_up(game)

    def place(self, board: bytes) -> None:
        self._cursor.memory[:] = np.frombuffer(board, np.uint8)


@kernel
def _find(tree: Tree, slots: Array, board: Array) -> int:
    """The most visited node that holds `board`. Several do if their moves transpose."""
    found, most = NO_NODE, -1
    for node in range(tree.used.nodes):
        if tree.nodes[node].visits > most:
            differs = 0
            for start in range(0, len(board), 128):
                for byte in range(start, min(start + 128, len(board))):
                    differs |= slots[node, byte] ^ board[byte]
                if differs:
                    break
            if not differs:
                found, most = node, tree.nodes[node].visits
    return found


class _GuidedGame(Interpreted):
    """A compiled game stepped from Python, so that a user's functions can see its positions."""

    def __init__(
        self, compiled: CompiledGame, cursor: Position, guidance: EvaluatorConfig, wrap: Function
    ) -> None:
        super().__init__(cursor.game.action_count)
        self.guidance = guidance
        self.compiled, self._cursor, self._wrap = compiled, cursor, wrap

    @property
    def player(self) -> int:  # type: ignore[override]
        return self._cursor.player

    def save(self, slot: int) -> None:
        self.compiled.slots[slot] = self._cursor.memory

    def restore(self, slot: int) -> None:
        self._cursor.memory[:] = self.compiled.slots[slot]

    def step(self, action: int) -> tuple[float, int, int]:
        reward = type(self._cursor.game).play(self._cursor.board, int(action))
        return reward, ENDED if self._cursor.over else self.player, 0

    def legal_actions(self) -> Sequence[int]:
        return self._cursor.legal_actions().tolist()

    def observation(self) -> Any:
        return self._wrap(self._cursor.observe(self.player))

    def plain_observation(self) -> Any:
        assert isinstance(self.guidance.prior, Network)
        return self._cursor.read_bits(self.guidance.prior.bits)

    def probabilities(self, legal: Sequence[int]) -> Array:
        if callable(prior := self.guidance.prior) or isinstance(prior, Network):
            return super().probabilities(legal)
        game = self.compiled
        return game.strengths[: _legal(game, game.actions, game.strengths)]

    def evaluate(self, steps_left: int, moves: Array) -> tuple[float, int]:
        if self.guidance.value is None and self.guidance.rollout == "random":
            return _evaluate(self.compiled, steps_left, moves)
        return super().evaluate(steps_left, moves)

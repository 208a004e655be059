"""Alpha-beta as a player, as a finder of traps, and beside tree search."""

import dataclasses
import math
from typing import Any

import numpy as np

from mcts_rl.compile.jit import prepare
from mcts_rl.drivers.driver import Driver, Request, needs_board
from mcts_rl.drivers.plan import Plan
from mcts_rl.drivers.serial import TreeSearch
from mcts_rl.games.game import Game
from mcts_rl.games.position import Position
from mcts_rl.games.simulator import game_simulator
from mcts_rl.priors.config import EvaluatorConfig
from mcts_rl.priors.game_evaluator import new_game_evaluator
from mcts_rl.rng import draw_seed
from mcts_rl.search.alpha_beta import MOST_PLIES, advance, begin, new_stack
from mcts_rl.search.budget import spend
from mcts_rl.search.protocols import Traits
from mcts_rl.worlds.game_wrappers import position_of
from mcts_rl.worlds.world import World

MINIMAX = "minimax"

_LOST = -1.5, -1.25  # a window that tells only whether a loss is forced


class AlphaBeta:
    def __init__(self, game: Game, config: EvaluatorConfig | None = None) -> None:
        self._stack = new_stack(game.action_count, game.max_moves)
        self.game = game_simulator(Position(game), MOST_PLIES + 1)
        evaluator = new_game_evaluator(game, config or EvaluatorConfig(rollout="none", order=True))
        self._parts = self._stack, self.game, evaluator
        prepare(begin, *self._parts, 0, 0, 0.0, 0.0)
        prepare(advance, *self._parts, 0)

    @property
    def nodes(self) -> int:
        """The nodes of all its searches so far."""
        return int(self.game.nodes[0])

    def search(
        self, position: Position, depth: int | None, nodes: int | None, deadline: float | None
    ) -> Plan:
        """With only a `depth`, search once. With any other limit, deepen a ply at a time."""
        stack = self._stack
        root = self._stack.frames[0]
        before = self.nodes
        stack.root_nodes[:] = 0
        most = depth or MOST_PLIES
        self._begin(position, most if nodes is None and deadline is None else 1)
        spend(self._advance, None, None)
        found = self._found(position)
        is_finished = True

        def deepen(count: int, _: int) -> tuple[int, bool]:
            nonlocal found, is_finished
            if is_finished:
                if found.proven is not None or stack.state["depth"] == most:
                    return 0, True
                self._begin(position, int(stack.state["depth"]) + 1)
                order = stack.actions[0, : root["count"]]
                order[:] = order[np.argsort(order != found.action, kind="stable")]
            ran, is_finished = self._advance(count, 0)
            found = self._found(position) if is_finished else found
            return ran, False

        left = None if nodes is None else nodes - (self.nodes - before)
        if left is None or left > 0:
            spend(deepen, left, deadline)
        if not is_finished and root["next"] > 0:  # the former choice has been weighed again
            found = dataclasses.replace(self._found(position), proven=None)
        spent = self.nodes - before
        visits = stack.root_nodes[found.actions]
        return dataclasses.replace(found, simulations=spent, nodes=spent, visits=visits)

    def traps(self, position: Position, plies: int) -> list[int]:
        """The moves after which the opponent can force a win within `plies`, unless all are."""
        legal = position.legal_actions().tolist()
        root = self._stack.frames[0]
        losing = []
        for action in legal if len(legal) > 1 else ():
            self._begin(position, plies + 1, *_LOST)
            self._stack.actions[0, 0] = action
            root["count"] = 1
            spend(self._advance, None, None)
            losing += [action] if root["best"] < -1 else []
        return losing if len(losing) < len(legal) else []

    def _begin(
        self, position: Position, depth: int, alpha: float = -math.inf, beta: float = math.inf
    ) -> None:
        self.game.slots[0] = position.memory
        begin(*self._parts, depth, position.player, alpha, beta)

    def _advance(self, count: int, _: int) -> tuple[int, bool]:
        before = self.nodes
        is_finished = advance(*self._parts, count)
        return self.nodes - before, is_finished

    def _found(self, position: Position) -> Plan:
        stack = self._stack
        actions = position.legal_actions().astype(np.int64)
        line = stack.lines[0, : stack.frames[0]["line_length"]]
        best = stack.frames[0]["best"]
        value = float(np.clip(best, -1, 1)) + 0.0
        is_best = actions == line[0]
        return Plan(
            action=int(line[0]),
            value=value,
            proven=value if abs(best) > 1 or not stack.state["estimates"] else None,
            simulations=0,
            line=tuple(line.tolist()),
            actions=actions,
            visits=actions,
            values=np.where(is_best, value, math.nan),
            priors=np.full(len(actions), 1 / len(actions)),
            policy=1.0 * is_best,
        )


class MinimaxSearch(Driver):
    """A simulation is a node."""

    def __init__(self, world: World, request: Request) -> None:
        super().__init__(world, request)
        self._search = AlphaBeta(self._traits.rules, request.evaluator)

    @staticmethod
    def supports(traits: Traits, request: Request) -> bool:
        if request.agent == MINIMAX:
            needs_board(traits, f"the agent {MINIMAX}")
        return request.agent == MINIMAX

    def plan(self, generator: np.random.Generator, deadline: float | None) -> Plan:
        config = self._config
        self._search.game.rng["state"] = draw_seed(generator)
        nodes = min(filter(None, (config.nodes, config.simulations)), default=None)
        return self._search.search(position_of(self._world.env), config.depth, nodes, deadline)


class HybridSearch(Driver):
    def __init__(self, world: World, request: Request) -> None:
        super().__init__(world, request)
        self._tree = TreeSearch(world, request)
        game = self._traits.rules
        has_heuristic = type(game).heuristic is not None
        orders = request.config.order is not False
        plain = EvaluatorConfig(rollout="none", heuristic=has_heuristic, order=orders)
        self._minimax = AlphaBeta(game, plain)
        self._used_tree = False

    @staticmethod
    def supports(traits: Traits, request: Request) -> bool:
        asked = [key for key in ("depth", "traps") if getattr(request.config, key)]
        if request.agent == "hybrid" or asked:
            needs_board(traits, "the agent hybrid" if request.agent == "hybrid" else asked[0])
        return bool(asked)

    def forget(self) -> None:
        self._tree.forget()

    def read(self, node: Any = None) -> dict[str, Any] | None:
        return self._tree.read(node) if self._used_tree else None

    def plan(self, generator: np.random.Generator, deadline: float | None) -> Plan:
        config = self._config
        position = position_of(self._world.env)
        minimax = self._minimax
        nodes = config.nodes
        before = minimax.nodes
        has_traps = bool(config.traps and minimax.traps(position, config.traps))
        looked = minimax.nodes - before
        self._used_tree = not has_traps
        if has_traps:
            most = min(filter(None, (nodes, config.simulations)), default=None)
            found = minimax.search(position, config.depth, most and max(1, most - looked), deadline)
        else:
            if config.depth:  # alpha-beta runs only to set the tree's budget of nodes
                nodes = minimax.search(position, config.depth, nodes, None).simulations
            found = self._tree.plan(generator, deadline, nodes and nodes - looked)
        return dataclasses.replace(found, nodes=(found.nodes or 0) + looked)

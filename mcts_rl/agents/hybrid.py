"""Tree search beside alpha-beta, which sets its budget or takes over where there are traps."""

import dataclasses

import numpy as np

from mcts_rl.agents.config import SearchConfig
from mcts_rl.agents.minimax import AlphaBeta
from mcts_rl.agents.plan import Plan
from mcts_rl.agents.tree_search import TreeSearch
from mcts_rl.simulators.game_world import GameWorld
from mcts_rl.simulators.world import Guidance


class HybridSearch:
    """Call it inside `world.visit`."""

    def __init__(self, world: GameWorld, config: SearchConfig) -> None:
        self._world, self._config, self._tree = world, config, TreeSearch(world, config)
        has_heuristic = type(world.game).heuristic is not None
        plain = Guidance(rollout="none", heuristic=has_heuristic, order=config.order is not False)
        self._minimax = AlphaBeta(world.game, plain)

    def forget(self) -> None:
        self._tree.forget()

    def plan(self, generator: np.random.Generator, deadline: float | None) -> Plan:
        config, position, minimax = self._config, self._world.present, self._minimax
        nodes, before = config.nodes, minimax.nodes
        has_traps = bool(config.traps and minimax.traps(position, config.traps))
        looked = minimax.nodes - before
        if has_traps:
            most = min(filter(None, (nodes, config.simulations)), default=None)
            found = minimax.search(position, config.depth, most and max(1, most - looked), deadline)
        else:
            if config.depth:  # only the count is kept, so that search is not charged
                nodes = minimax.search(position, config.depth, nodes, None).simulations
            found = self._tree.plan(generator, deadline, nodes and nodes - looked)
        return dataclasses.replace(found, nodes=(found.nodes or 0) + looked)

"""Planning with a mixed strategy: a tree under regret matching."""

import dataclasses
import math

import numpy as np

from mcts_rl.compile.jit import Array, prepare
from mcts_rl.drivers.driver import Request
from mcts_rl.drivers.plan import Plan
from mcts_rl.drivers.serial import TreeSearch
from mcts_rl.search import stage_game
from mcts_rl.search.protocols import Traits
from mcts_rl.search.stage_game import StageGame
from mcts_rl.search.tree import ROOT, Tree, edges_of
from mcts_rl.worlds.world import World

# The first round is solved as a table if it has few cells, and nearly all of them were visited.
_MOST_CELLS, _VISITS_A_CELL, _LEAST_COVER = 256, 8, 0.9
_WANTED_SHARE = 0.1  # of an edge's odds; with less, it was played mostly to explore


class MixedSearch(TreeSearch):
    """Its action is drawn from the root's mixture."""

    def __init__(self, world: World, request: Request) -> None:
        super().__init__(world, request)
        self.get_ready(request)

    @staticmethod
    def supports(traits: Traits, request: Request) -> bool:
        return request.config.selection == "regret" and TreeSearch.supports(traits, request)

    @staticmethod
    def get_ready(request: Request) -> None:
        TreeSearch.get_ready(request)
        table = np.zeros((1, 1))
        whole = np.zeros((1, 1), int)
        prepare(stage_game.solve, table, whole, table, table, table, whole[0])

    def begin(self, generator: np.random.Generator) -> None:
        super().begin(generator)
        self._game = None
        self._places = list[dict[int, int]]()
        if self._traits.simultaneous and not self._traits.sampled_actions:
            self._movers, listed = zip(*self._world.simulator.choosers(), strict=True)
            cells = math.prod(map(len, listed))
            budget = self._config.simulations or math.inf
            if len(listed) > 1 and cells <= min(_MOST_CELLS, budget / _VISITS_A_CELL):
                self._places = [{x: place for place, x in enumerate(own)} for own in listed]
                self._game = StageGame(list(map(len, listed)))
        self.tree.settings["first_round"] = len(self._places)

    def simulate(self, count: int, budget_left: int) -> tuple[int, bool]:
        if self._game is None:
            return super().simulate(count, budget_left)
        tree = self.tree
        levels = len(self._places)
        edges = tree.path["edge"][:levels]
        actions = tree.edges["action"]
        movers = list(self._movers)
        for _ in range(count):
            edges[:] = -1
            self._simulate_unchecked(1, budget_left)
            if edges[-1] >= 0:  # the first few leave the tree amid the round
                pairs = zip(self._places, actions[edges].tolist(), strict=True)
                joint = tuple(places.get(action, -1) for places, action in pairs)
                if -1 not in joint:  # the others' hidden cards may give them other actions
                    self._game.add(joint, tree.returns[movers])
        self._world.check_traits()
        return count, False

    def _mixture(self) -> tuple[Array, Array]:
        """The odds and the value of each of the root's edges."""
        edges = edges_of(self.tree, ROOT)
        if self._game is None or (self._game.counts > 0).mean() < _LEAST_COVER:
            return _mean_odds(self.tree), np.where(edges["visits"] > 0, edges["value"], math.nan)
        places = [self._places[0][x] for x in edges["action"].tolist()]
        odds, values = self._game.first_mixture()
        return odds[places], values[places]

    def _chosen_path(self, best: Array, generator: np.random.Generator) -> Array:
        self._odds, self._values = self._mixture()
        drawn = self.tree.nodes[ROOT]["first_edge"] + generator.choice(
            len(self._odds), p=self._odds
        )
        return best if best[0] == drawn else np.array([drawn])

    def _plan_of(self, path: Array, simulations: int, nodes: int | None) -> Plan:
        order = np.argsort(edges_of(self.tree, ROOT)["action"])
        plan = super()._plan_of(path, simulations, nodes)
        value = np.nansum(self._odds * self._values)
        return dataclasses.replace(
            plan, value=float(value), values=self._values[order], policy=self._odds[order]
        )


def _mean_odds(tree: Tree) -> Array:
    """The mean odds of its edges, less those that were played mostly to explore.

    It is these odds that the others replied to, so it is these that approach an equilibrium.
    """
    root = tree.nodes[ROOT]
    edges = edges_of(tree, ROOT)
    if root["visits"] <= 2 * len(edges):
        values = np.where(edges["visits"] > 0, edges["value"], -np.inf)
        weights = 1.0 * (values == values.max())
    else:
        own = tree.mixtures[root["first_edge"] : root["first_edge"] + len(edges)]
        weights = own["played"] * (own["wanted"] > _WANTED_SHARE * own["played"])
    return weights / weights.sum()

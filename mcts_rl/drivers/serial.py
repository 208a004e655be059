"""Planning with one tree, kept from move to move."""

import contextlib
import functools
from threading import Event

import numpy as np

from mcts_rl.compile.jit import new_record, prepare
from mcts_rl.drivers.config import FINALS, SELECTIONS, SearchConfig
from mcts_rl.drivers.plan import Plan, from_tree
from mcts_rl.drivers.precompile import precompile_search
from mcts_rl.priors.config import EvaluatorConfig
from mcts_rl.rng import draw_seed
from mcts_rl.search.budget import spend
from mcts_rl.search.choice import best_line, improve_root_policy
from mcts_rl.search.tree import (
    EDGE,
    NO_NODE,
    NODE,
    ROOT,
    SETTINGS,
    Tree,
    edges_of,
    keep_subtree,
    new_tree,
)
from mcts_rl.worlds.game import GameWorld
from mcts_rl.worlds.world import World

_CONCENTRATION = 10  # of the Dirichlet noise, over all of the root's actions
_SAMPLE, _SAFETY = 8, 4  # after 8 simulations, a batch allows for 4 times their mean nodes
_MINIMAX_SHARES = {"minimax": 1.0, "mixed": 0.5}


def compile_tree_search(world: World, config: SearchConfig, guidance: EvaluatorConfig) -> None:
    """Guide the world, and compile all that searching it calls."""
    sample = _new_tree(world, config, 1, 1)
    is_compiled = isinstance(world, GameWorld) and guidance.is_compiled
    with precompile_search() if is_compiled else contextlib.nullcontext():
        world.guide(guidance)
        prepare(keep_subtree, sample, 0, sample.moves)
        prepare(best_line, sample, 0, sample.moves)
        if config.selection == "gumbel":
            prepare(improve_root_policy, sample)
    world.compile(sample)


def _new_tree(world: World, config: SearchConfig, node_limit: int, edge_limit: int) -> Tree:
    settings = {key: getattr(config, key) for key in SETTINGS.names or () if hasattr(config, key)}
    settings["selection"] = SELECTIONS.index(config.selection)
    settings["horizon"] = config.horizon or world.horizon
    settings["budget"] = config.simulations or 0
    settings["information_sets"] = world.information_sets
    settings["ordered"] = world.sampled_actions
    settings["keeps_leaves"] = config.expand_after == 0 and config.rollout == "none"
    record = new_record(SETTINGS, max_return=world.max_return, **settings)
    return new_tree(record, node_limit, edge_limit, world.action_count)


class TreeSearch:
    """Make it, and call it, inside `world.visit`."""

    def __init__(self, world: World, config: SearchConfig, spare_slots: int = 1) -> None:
        self._world, self._config, self.halt = world, config, Event()
        node_bytes = NODE.itemsize + world.state_bytes() + world.branching * EDGE.itemsize
        nodes = max(
            1, int((config.memory * 2**20 - world.action_count * EDGE.itemsize) / node_bytes)
        )
        self.tree = _new_tree(world, config, nodes, nodes * world.branching + world.action_count)
        world.allocate(nodes + spare_slots - 1)

    def forget(self) -> None:
        self._clear()

    def _clear(self) -> None:
        self.tree.used["nodes"] = self.tree.used["edges"] = 0

    def plan(
        self, generator: np.random.Generator, deadline: float | None, nodes: int | None = None
    ) -> Plan:
        """`nodes` takes the place of the setting."""
        world, config, tree = self._world, self._config, self.tree
        nodes, before = config.nodes if nodes is None else nodes, self._nodes()
        self.begin(generator)
        if nodes is None:
            done = self.grow(config.simulations, deadline)
        else:
            done = self._spend_nodes(nodes, deadline)
        path = tree.moves[: best_line(tree, FINALS.index(config.final), tree.moves)]
        world.note_choice(int(tree.edges[path[0]]["action"]))
        spent = None if before is None else (self._nodes() or 0) - before
        return from_tree(tree, path, done, world.action, spent)

    def begin(self, generator: np.random.Generator) -> None:
        self.move_root(generator)
        if self._config.noise:
            self._add_noise(generator)

    def grow(self, simulations: int | None, deadline: float | None) -> int:
        """Spend a budget, unless another thread sets `halt`. Return the simulations run."""
        self.halt.clear()
        run = functools.partial(self._world.simulate, self.tree)
        return spend(run, simulations, deadline, self.halt)

    def _nodes(self) -> int | None:
        return self._world.nodes if isinstance(self._world, GameWorld) else None

    def _spend_nodes(self, nodes: int, deadline: float | None) -> int:
        """A batch overruns the budget only if its rollouts are far longer than those before it."""
        config, first, done = self._config, self._nodes() or 0, 0

        def run(count: int, budget_left: int) -> tuple[int, bool]:
            nonlocal done
            spent = (self._nodes() or 0) - first
            most = config.rollouts * self._world.horizon  # nodes that one simulation may take
            if config.rollout == "none":
                most = 2 if config.expand_after else 1
            elif done >= _SAMPLE:
                most = min(most, _SAFETY * spent // done + _SAMPLE)
            left = max(1, nodes - spent)
            count = max(1, min(count, left // most))
            ran, settled = self._world.simulate(self.tree, count, min(budget_left, left))
            done += ran
            return ran, settled or (self._nodes() or 0) - first >= nodes

        return spend(run, config.simulations, deadline)

    def _add_noise(self, generator: np.random.Generator) -> None:
        edges, share = edges_of(self.tree, ROOT), self._config.noise
        if self._config.selection == "gumbel":
            self.tree.noise[: len(edges)] = generator.gumbel(scale=share, size=len(edges))
        else:
            drawn = generator.dirichlet(np.full(len(edges), _CONCENTRATION / len(edges)))
            edges["prior"] += share * (drawn - edges["prior"])

    def move_root(self, generator: np.random.Generator) -> None:
        """Put the present state at the root, with whatever is known below it."""
        world, config, tree = self._world, self._config, self.tree
        # A horizon moves with the root, so returns from an earlier root would be too short.
        reusable = config.reuse and config.horizon is None and tree.used["nodes"] > 0
        reusable = reusable and config.selection != "gumbel"  # halving counts visits from 0
        root = world.find_present(tree) if reusable else NO_NODE
        if root == NO_NODE:
            world.check_not_over()
            self._clear()
            tree.rng["state"] = draw_seed(generator)
            tree.settings["deterministic"] = sure = world.deterministic
            solves = config.solver or config.prune
            tree.settings["solver"] = sure and solves and not world.sampled_actions
            tree.settings["max_backup"] = sure and config.backup == "max"
            tree.settings["minimax"] = sure * _MINIMAX_SHARES.get(config.backup, 0)
            world.plant(tree)
        elif root != ROOT:
            new_index = np.full(tree.used["nodes"], NO_NODE, np.int32)
            keep_subtree(tree, root, new_index)
            world.move_states(np.flatnonzero(new_index != NO_NODE))

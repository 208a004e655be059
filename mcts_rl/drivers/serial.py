"""Planning with one tree, kept from move to move."""

import contextlib
import time
from threading import Event
from typing import Any

import numpy as np

from mcts_rl.compile.jit import Array, Record, compiled, new_record, prepare
from mcts_rl.drivers.config import FINALS, SELECTIONS, SearchConfig
from mcts_rl.drivers.driver import Driver, MemoryMeter, Request, compile_tree_kernels
from mcts_rl.drivers.endgame import Endgame
from mcts_rl.drivers.guided_tree import unless_no_evidence, with_rows
from mcts_rl.drivers.plan import Plan, from_tree, most_visited_line, read_node
from mcts_rl.drivers.precompile import precompile_search
from mcts_rl.drivers.validation import check_tree_settings
from mcts_rl.games.game import kernel_address
from mcts_rl.priors.game_evaluator import forget_searches
from mcts_rl.priors.registry import evaluator_for
from mcts_rl.rng import draw_seed
from mcts_rl.search import phases
from mcts_rl.search.budget import Budget, spend
from mcts_rl.search.choice import best_line
from mcts_rl.search.grave import keep_root_table
from mcts_rl.search.hash_table import clear
from mcts_rl.search.ngrams import draw
from mcts_rl.search.protocols import Traits, player_bits
from mcts_rl.search.transpositions import renumber
from mcts_rl.search.tree import (
    EDGE,
    MIXTURE,
    NEVER,
    NO_NODE,
    NODE,
    ROOT,
    SEEN,
    SETTINGS,
    edges_of,
    empty_tree,
    keep_subtree,
    new_tree,
)
from mcts_rl.worlds.world import World

_CONCENTRATION = 10  # of the Dirichlet noise, over all of the root's actions
_SAMPLE, _SAFETY = 8, 4  # after 8 simulations, a batch allows for 4 times their mean nodes
_MOST_EDGES = 2**31 - 2**24  # their indices are 32 bits
_MINIMAX_SHARES = {"minimax": 1.0, "mixed": 0.5}


def _settings(traits: Traits, config: SearchConfig) -> Record:
    given = {key: getattr(config, key) for key in SETTINGS.names or () if hasattr(config, key)}
    is_sure = not traits.stochastic
    can_prove = is_sure and traits.zero_sum and not traits.sampled_actions
    can_prove &= config.selection != "regret"
    derived = {
        "selection": SELECTIONS.index(config.selection),
        "horizon": config.horizon or traits.horizon,
        "budget": config.simulations or 0,
        "keeps_leaves": config.expand_after == 0 and config.rollout == "none",
        "settle": config.settle and config.selection != "regret",
        "solver": can_prove and (config.solver or config.prune),
        "max_backup": is_sure and config.backup == "max",
        "minimax": is_sure * _MINIMAX_SHARES.get(config.backup, 0),
        "deterministic": is_sure,
        "zero_sum": traits.zero_sum,
        "hidden": traits.hidden,
        "information_sets": traits.hidden and traits.players > 1,
        "knowledge_at": config.knowledge and kernel_address(traits.rules, "_candidates"),
        "player_bits": player_bits(traits.players),
        "ordered": traits.sampled_actions,
        "max_return": traits.max_return,
    }
    return new_record(SETTINGS, **given | derived)


class TreeSearch(Driver):
    """Grows one tree. The simulator has a slot for each node's state, and some `spare_slots`."""

    _stops_midway = True
    restricts = True

    def __init__(self, world: World, request: Request, spare_slots: int = 1) -> None:
        super().__init__(world, request)
        traits = self._traits
        config = self._config
        self.halt = Event()
        self._policy = request.evaluator.policy
        self._proposes = traits.sampled_actions and request.evaluator.is_guided
        with precompile_search(traits) if traits.portable else contextlib.nullcontext():
            self.evaluator = evaluator_for(traits, request.evaluator)
            self._draw_roots = world.prepare_roots(self.evaluator)
            state_bytes = 0 if traits.hidden else world.state_bytes()
            if traits.compiled:
                prepare(
                    compiled(phases.expand), empty_tree(), world.simulator, self.evaluator, 0, 0
                )
            compile_tree_kernels(config.selection, not traits.compiled)
            self._endgame = Endgame(traits.rules, request.evaluator) if config.endgame else None
        node_bytes = NODE.itemsize + 8 * max(2, traits.players) + traits.stochastic * SEEN.itemsize
        edge_bytes = EDGE.itemsize + MIXTURE.itemsize * (config.selection == "regret")
        node_bytes += state_bytes + traits.branching * edge_bytes
        room = config.memory * 2**20 - traits.action_count * EDGE.itemsize
        nodes = max(1, int(min(room / node_bytes, _MOST_EDGES / traits.branching)))
        sizes = nodes, nodes * traits.branching + traits.action_count, traits.action_count
        self.tree = new_tree(_settings(traits, config), *sizes, traits.players)
        if config.transpositions:
            prepare(renumber, self.tree, np.zeros(0, np.int64))
            prepare(clear, self.tree.positions)
        if config.grave:
            prepare(keep_root_table, self.tree)
        if config.ngrams and not traits.compiled:
            prepare(draw, self.tree, 0, 0, 0, 0)
        world.allocate(nodes + spare_slots)
        self._meter = meter = MemoryMeter(world, room)
        if not traits.compiled:
            settings = self.tree.settings

            def count_state(slot: int) -> None:
                if slot < nodes and not meter.add():
                    settings["expand_after"] = NEVER

            world.simulator.on_save = count_state
            world.simulator.proposal = self.evaluator.proposal if self._proposes else None  # type: ignore[attr-defined]
        else:
            prepare(compiled(phases.simulate), self.tree, world.simulator, self.evaluator, 0, 0)

    @staticmethod
    def supports(traits: Traits, request: Request) -> bool:
        check_tree_settings(traits, request)
        return True

    def forget(self) -> None:
        self._clear()
        self.tree.ngrams[:] = self.tree.tables[:1] = 0
        forget_searches(self.evaluator)
        if self._endgame:
            self._endgame.forget()

    def _clear(self) -> None:
        self.tree.used["nodes"] = self.tree.used["edges"] = 0
        if self._config.transpositions:
            clear(self.tree.positions)
            self.tree.now["key"] = 0  # the root's

    def read(self, node: Any = None) -> dict[str, Any] | None:
        return None if self._proposes else read_node(self.tree, node or ROOT)

    def line_from(self, action: int) -> list[tuple[int, int]]:
        return most_visited_line(self.tree, action)

    def plan(
        self, generator: np.random.Generator, deadline: float | None, nodes: int | None = None
    ) -> Plan:
        """If `nodes` is given, it overrides the setting of that name."""
        config = self._config
        tree = self.tree
        nodes = config.nodes if nodes is None else nodes
        before = self._nodes()
        if self._draw_roots:
            self._draw_roots(Budget(config.simulations, deadline))
        self.begin(generator)
        solves = self._endgame and nodes is None and self.allowed is None
        if solves:
            done = self._grow_and_solve(Budget(config.simulations, deadline))
        elif nodes is None:
            done = self.grow(config.simulations, deadline)
        else:
            done = self._spend_nodes(nodes, deadline)
        path = tree.moves[: best_line(tree, FINALS.index(config.final), tree.moves)]
        nodes = None if before is None else (self._nodes() or 0) - before
        plan = self._plan_of(self._chosen_path(path, generator), done, nodes)
        plan = self._endgame.improved(plan) if self._endgame and solves else plan
        return with_rows(plan, self._world.simulator) if self._proposes else plan

    def _grow_and_solve(self, budget: Budget) -> int:
        """Grow the tree, try alpha-beta with the tree's best move first, then grow it further."""
        assert self._endgame
        tree = self.tree
        share = self._config.endgame
        before = self._nodes() or 0
        whole = budget.deadline and budget.deadline - time.perf_counter()
        done = self.grow(*budget.share(1 - share))
        nodes = (
            budget.simulations and int(((self._nodes() or 0) - before) * share / (1 - share)) + 1
        )
        best_line(tree, FINALS.index(self._config.final), tree.moves)
        state = self._world.simulator.slots[ROOT]
        favourite = tree.edges[tree.moves[0]]["action"]
        self._endgame.solve(state, favourite, nodes, whole and share * whole)
        is_settled = self._config.settle and self._endgame.is_solved
        if is_settled or budget.less(done).is_spent:
            return done
        return done + self.grow(*budget.less(done))

    def _chosen_path(self, best: Array, generator: np.random.Generator) -> Array:
        if not self._policy:
            return best
        edges = edges_of(self.tree, ROOT)
        favourite = edges["action"][0 if self._proposes else edges["prior"].argmax()]
        return unless_no_evidence(self.tree, best, favourite)

    def _plan_of(self, path: Array, simulations: int, nodes: int | None) -> Plan:
        return from_tree(self.tree, path, simulations, nodes)

    def begin(self, generator: np.random.Generator) -> None:
        self.move_root(generator)
        if self.allowed is not None:
            self._drop_other_actions()
        if self._config.noise:
            self._add_noise(generator)

    def _drop_other_actions(self) -> None:
        edges = edges_of(self.tree, ROOT)
        root = self.tree.nodes[ROOT]
        kept = edges[np.isin(edges["action"], self.allowed or ())]
        if 0 < len(kept) < len(edges):
            kept["prior"] = (kept["prior"] + 1e-9) / (kept["prior"] + 1e-9).sum()
            edges[: len(kept)] = kept
            root["edge_count"] = len(kept)
            root["visits"] = kept["visits"].sum()

    def grow(self, simulations: int | None, deadline: float | None) -> int:
        """Spend a budget, unless another thread sets `halt`. Return the simulations run."""
        self.halt.clear()
        before = int(self.tree.nodes[ROOT]["visits"])
        with self._timing(deadline if self._stops_midway else None):
            done = spend(self.simulate, simulations, deadline, self.halt)
        self._world.check_traits()
        is_exact = self._traits.compiled or deadline is None
        return done if is_exact else int(self.tree.nodes[ROOT]["visits"]) - before

    def simulate(self, count: int, budget_left: int) -> tuple[int, bool]:
        result = self._simulate_unchecked(count, budget_left)
        self._world.check_traits()
        return result

    def _simulate_unchecked(self, count: int, budget_left: int) -> tuple[int, bool]:
        run = self._callable(phases.simulate)
        result = run(self.tree, self._world.simulator, self.evaluator, count, budget_left)
        self._note_result()
        return result

    def _nodes(self) -> int | None:
        """The moves that a compiled game has played."""
        return int(self._world.simulator.nodes[0]) if self._traits.portable else None

    def _spend_nodes(self, nodes: int, deadline: float | None) -> int:
        """A batch overruns the budget only if its rollouts are far longer than those before it."""
        config = self._config
        first = self._nodes() or 0
        done = 0

        def run(count: int, budget_left: int) -> tuple[int, bool]:
            nonlocal done
            spent = (self._nodes() or 0) - first
            most = config.rollouts * self._traits.horizon  # nodes that one simulation may take
            if config.lookahead:
                most = nodes if done < _SAMPLE else _SAFETY * spent // done + _SAMPLE
            elif config.rollout == "none":
                most = 2 if config.expand_after else 1
            elif done >= _SAMPLE:
                most = min(most, _SAFETY * spent // done + _SAMPLE)
            left = max(1, nodes - spent)
            count = max(1, min(count, left // most))
            ran, settled = self.simulate(count, min(budget_left, left))
            done += ran
            return ran, settled or (self._nodes() or 0) - first >= nodes

        return spend(run, config.simulations, deadline)

    def _add_noise(self, generator: np.random.Generator) -> None:
        edges = edges_of(self.tree, ROOT)
        share = self._config.noise
        if self._config.selection == "gumbel":
            self.tree.noise[: len(edges)] = generator.gumbel(scale=share, size=len(edges))
        else:
            drawn = generator.dirichlet(np.full(len(edges), _CONCENTRATION / len(edges)))
            edges["prior"] += share * (drawn - edges["prior"])

    def move_root(self, generator: np.random.Generator) -> None:
        """Put the present state at the root, with whatever is known below it."""
        world = self._world
        config = self._config
        tree = self.tree
        # A horizon moves with the root, so returns from an earlier root would be too short.
        reusable = config.reuse and config.horizon is None and tree.used["nodes"] > 0
        reusable = reusable and config.selection not in ("gumbel", "regret")  # these count from 0
        reusable = reusable and not self._traits.hidden  # a match would tell what is hidden
        root = world.find_present(tree) if reusable else NO_NODE
        if root == NO_NODE:
            world.check_not_over()
            self._keep_only(0)
            self._clear()
            world.keep_states(tree.moves[:0])
            tree.rng["state"] = draw_seed(generator)
            self._expand_root()
        elif root != ROOT:
            new_index = np.full(tree.used["nodes"], NO_NODE, np.int32)
            keep_subtree(tree, root, new_index)
            kept = np.flatnonzero(new_index != NO_NODE)
            world.keep_states(kept)
            self._keep_only(len(kept))
            if config.transpositions:
                renumber(tree, kept)
        if config.grave:
            keep_root_table(tree)

    def _keep_only(self, states: int) -> None:
        if not self._traits.compiled and self._meter.keep(states):
            self.tree.settings["expand_after"] = self._config.expand_after

    def _expand_root(self) -> None:
        world = self._world
        expand = self._callable(phases.expand)
        expand(self.tree, world.simulator, self.evaluator, 0, world.player)

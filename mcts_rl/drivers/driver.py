"""What every way of spending a budget has in common."""

import contextlib
import dataclasses
import functools
import math
import time
import weakref
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from mcts_rl.compile.jit import Array, compiled, prepare
from mcts_rl.drivers.config import SearchConfig
from mcts_rl.drivers.plan import Plan
from mcts_rl.errors import SettingError, argument
from mcts_rl.parallel.cluster import Cluster
from mcts_rl.parallel.process_actors import Processes
from mcts_rl.priors.config import EvaluatorConfig
from mcts_rl.search.choice import best_line, improve_root_policy
from mcts_rl.search.phases import list_actions, prepare_for_python
from mcts_rl.search.protocols import Evaluator, Traits
from mcts_rl.search.tree import empty_tree, keep_subtree
from mcts_rl.worlds.world import World

_ALL_MEASURED, _MEASURED_EVERY = 4, 32  # the first states are all measured, and then one in 32
_FIRST_SECONDS = 0.02  # that a plan's first simulation always gets
_ALL_COMPILED = "with no policy, and no function or torch network as prior or value"


@functools.cache
def compile_tree_kernels(selection: str, in_python: bool) -> None:
    """Compile the tree's kernels that do not depend on the simulator."""
    tree = empty_tree()
    prepare(keep_subtree, tree, 0, tree.moves)
    prepare(best_line, tree, 0, tree.moves)
    if selection == "gumbel":
        prepare(improve_root_policy, tree)
    if in_python:
        prepare_for_python(tree)


_ONE_CORE_KEYS = ("nodes", "depth", "traps", "transpositions", "grave", "knowledge")


class Request(NamedTuple):
    """All that the user asked for."""

    agent: str
    config: SearchConfig
    evaluator: EvaluatorConfig
    cluster: Cluster | None = None
    processes: Processes | None = None  # which outlast a driver

    def for_worker(self, **settings: Any) -> "Request":
        return Request(self.agent, dataclasses.replace(self.config, **settings), self.evaluator)


class Driver(ABC):
    """One way to spend a budget on a plan.

    `plan` runs inside `world.visit`. Where traits are provisional, so does the constructor.
    """

    restricts = False  # whether it keeps to `allowed`
    allowed: Sequence[int] | None = None  # if given, the only actions to try at the root

    def __init__(self, world: World, request: Request) -> None:
        self._world = world
        self._traits = world.traits
        self._config = request.config

    @staticmethod
    @abstractmethod
    def supports(traits: Traits, request: Request) -> bool:
        """Whether the request is for this driver. If it is but cannot be met, raise the reason."""

    @staticmethod
    def get_ready(request: Request) -> None:
        """Where traits are provisional, do before the first plan whatever takes long."""
        compile_tree_kernels(request.config.selection, in_python=True)

    @abstractmethod
    def plan(self, generator: np.random.Generator, deadline: float | None) -> Plan:
        """Its actions are indices. `deadline` is a reading of `time.perf_counter`."""

    def forget(self) -> None:  # noqa: B027
        """Drop what was kept from earlier plans."""

    def read(self, node: Any = None) -> dict[str, Any] | None:
        """A node of the last search as in `Planner.tree`, or None if there is only the plan.

        Its actions are indices, and its children are whatever `read` takes. None is the root.
        """
        return None

    def line_from(self, action: int) -> list[tuple[int, int]]:
        """The most visited actions after one at the root, each with its visits."""
        return []

    @contextlib.contextmanager
    def _timing(self, deadline: float | None) -> Iterator[None]:
        """Let a Python simulator stop amid a simulation. A fast one finishes its first anyway."""
        if self._traits.compiled or deadline is None:
            yield
            return
        simulator = self._world.simulator
        simulator.deadline = max(deadline, time.perf_counter() + _FIRST_SECONDS)
        try:
            yield
        finally:
            simulator.deadline = math.inf
            simulator.has_result = False

    def _note_result(self) -> None:
        if not self._traits.compiled:
            self._world.simulator.has_result = self._world.simulator.deadline < math.inf

    def _callable(self, function: Any) -> Any:
        """A function of the simulator, compiled if the simulator is."""
        return compiled(function) if self._traits.compiled else function

    def _list_actions(self, evaluator: Evaluator) -> tuple[Array, Array]:
        """The legal actions at the cursor, and their priors."""
        size = self._traits.action_count
        listing = self._callable(list_actions)
        actions, priors = np.empty(size, np.int32), np.empty(size)
        count = listing(self._world.simulator, evaluator, actions, priors)
        return actions[:count].astype(np.int64), priors[:count]


class MemoryMeter:
    """Estimates the bytes of the stored states, which may grow as an episode goes on."""

    def __init__(self, world: World, room: float) -> None:
        self._world = weakref.proxy(world)
        self._room = room
        self._count = 0
        self._total = self._latest = self._largest = 0

    def add(self) -> bool:
        """Count the cursor's state, and return whether there is room for more."""
        if self._count < _ALL_MEASURED or self._count % _MEASURED_EVERY == 0 or self._is_large:
            self._latest = self._world.state_bytes()
            self._largest = max(self._largest, self._latest)
        self._count += 1
        self._total += self._latest
        return self.has_room

    @property
    def has_room(self) -> bool:
        return self._total < self._room

    @property
    def _is_large(self) -> bool:
        return self._largest * 10 * _MEASURED_EVERY > self._room

    def keep(self, count: int) -> bool:
        """Only so many states remain. Return whether there is room for more."""
        self._count = 0
        self._total = min(self._total, count * self._largest)
        return self.has_room


def _unsuited(asked: str, needed: str) -> SettingError:
    """`asked` is a setting, or "the agent NAME"."""
    remedy = "try the agent auto" if asked.startswith("the agent") else "leave it out"
    return SettingError(f"{asked} is for {needed}; {remedy}")


def needs_portable(traits: Traits, asked: str) -> None:
    if not traits.portable:
        raise _unsuited(asked, f"compiled rules, {_ALL_COMPILED}")


def needs_board(traits: Traits, asked: str) -> None:
    if not traits.portable or traits.rules is None:
        raise _unsuited(asked, f"board games, {_ALL_COMPILED}")


def needs_only_costs(traits: Traits, asked: str) -> None:
    if not traits.only_costs:
        raise _unsuited(
            asked,
            "the trajectory environment, with no wrapper that changes its steps and no function "
            "as prior or value",
        )


def can_share(traits: Traits, request: Request) -> bool:
    """Whether threads or workers can add to one tree: states are bytes, and values are means."""
    has_means = request.config.search == "tree" and request.config.backup != "max"
    return traits.portable and not traits.stochastic and has_means


def check_parallel(request: Request) -> None:
    """Refuse what threads and workers cannot do."""
    config = request.config
    agent = request.agent
    serial = [f"the agent {agent}"] if agent in ("hybrid", "uctmax", "mccfr") else []
    serial += [key for key in _ONE_CORE_KEYS if getattr(config, key)]
    serial += ["gumbel"] * (config.selection == "gumbel")
    serial += ["regret matching"] * (config.selection == "regret")
    serial += ["belief=true"] * config.belief
    serial += [f"backup={config.backup}"] * (config.backup not in ("mean", "max"))
    if serial:
        keys = "threads and workers"
        keys = f"{argument('cluster')}, {keys}" if request.cluster else keys
        raise SettingError(f"{serial[0]} searches on one core; leave out {keys}")

"""What a planner asks of an environment: its traits, a simulator, and the present state."""

import functools
import statistics
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from typing import Any, NamedTuple

import numpy as np

from mcts_rl.compile.jit import Array, kernel
from mcts_rl.errors import PriorError, whole_number
from mcts_rl.priors.config import EvaluatorConfig
from mcts_rl.priors.registry import evaluator_for
from mcts_rl.rng import draw_seed, private_generator
from mcts_rl.search.protocols import ENDED, Evaluator, Simulator, Traits
from mcts_rl.search.tree import NO_NODE, ROOT, Tree
from mcts_rl.worlds.actions import Actions
from mcts_rl.worlds.episode import Episode, GymEpisode

DEFAULT_HORIZON = 1000


class Restart(Exception):
    """One of the world's traits proved false. It has been corrected; search afresh."""

    def __init__(self, *, renews_time: bool = False, replaces_world: bool = False) -> None:
        self.renews_time = renews_time  # the time so far is not to count against the budget
        self.replaces_world = replaces_world  # the environment needs another kind of world


class Told(NamedTuple):
    """The keyword arguments of `Planner.plan`."""

    player: Any = None
    last_action: Any = None
    reward: float | None = None


class World(ABC):
    """A subclass writes the abstract methods. The others' defaults suit a `PythonSimulator`."""

    traits: Traits
    simulator: Any
    player: int  # to move in the present state
    seconds: float | None = None  # the budget of each plan, which includes any trials
    config: Any = None  # the `SearchConfig`, once it is settled
    needs_roots = True  # False if search starts only from new episodes, so no belief is kept
    told = Told()  # of the present plan
    path = "python"  # or "compiled" or "twin": how search takes its steps
    reason = "it is written in Python, and search steps a copy"

    def __init__(self, env: Any) -> None:
        self.env = env

    @staticmethod
    @abstractmethod
    def accepts(env: Any) -> bool: ...

    @staticmethod
    def start(env: Any, seed: int) -> Episode:
        """Begin a real episode."""
        return GymEpisode(env, seed)

    @abstractmethod
    def visit(self, observation: Any, info: Any) -> AbstractContextManager[None]:
        """Put the simulator's cursor on the present state. Search happens inside this context."""

    def look(self, observation: Any, info: Any) -> AbstractContextManager[None]:
        """`visit`, for an agent that takes no step in the simulator."""
        return self.visit(observation, info)

    def reset(self, generator: np.random.Generator) -> None:
        """Forget what was learned about the world, and take randomness from `generator`."""
        self.simulator.random.seed(draw_seed(generator))

    def begin_episode(self) -> None:  # noqa: B027
        """Forget what the players have seen."""

    def told_player(self) -> int | None:
        """The number of the player whom the plan is for, if the caller named one."""
        given = self.told.player
        last = self.traits.players - 1
        return None if given is None else whole_number("player", given, 0, last)

    def unlearn(self) -> None:  # noqa: B027
        """Take back the corrections of its traits, if `reset` does not."""

    def action(self, index: int) -> Any:
        """The action as the environment takes it."""
        return index

    @functools.cached_property
    def action_set(self) -> Actions:
        return Actions(self.traits.action_count)

    def actions(self, indices: Array) -> Array:
        return np.array([self.action(index) for index in indices.tolist()])

    def names_along(self, line: Sequence[int]) -> list[Callable[[Any], str] | None]:
        """How actions are named at the last root, and after each of these indices from there."""
        return [self.traits.move_name] * (len(line) + 1)

    # Evaluators.

    def in_python(self) -> "World":
        """The same world with a `PythonSimulator`, which can show observations to a function."""
        return self

    def for_merging(self) -> "World":
        """The same world with a `PythonSimulator`, for graph search."""
        return self

    def can_compile(self, config: EvaluatorConfig) -> bool:
        return config.is_compiled

    def load_prior(self, given: Any) -> Any:
        """The prior that a path, a word or a loaded file stands for here."""
        raise PriorError("this kind of world takes no prior file; give a function instead")

    @property
    def has_shipped_prior(self) -> bool:
        """Whether the package has a prior for it. Board games are not asked."""
        return False

    def prepare_roots(self, evaluator: Any) -> Callable[[Any], None] | None:
        """If the prior weighs the sampled roots, a function that does so within a `Budget`."""
        return None

    # The states of a tree.

    def state_bytes(self) -> int:
        """The memory that one stored state takes."""
        return 4096

    def allocate(self, slots: int) -> None:
        self.simulator.slots = {}

    def find_present(self, tree: Tree) -> int:
        """A node that holds the present state, or NO_NODE. Never asked with hidden state."""
        return NO_NODE

    def keep_states(self, kept: Array) -> None:
        """Move the states of the `kept` nodes to slots 0, 1, 2 and so on, and drop the others."""
        slots = self.simulator.slots
        self.simulator.slots = {slot: slots[node] for slot, node in enumerate(kept.tolist())}

    # For a world that is `sendable`.

    def blueprint(self) -> Callable[[], "World"]:
        """Makes an equal world, with no real environment, on another thread or machine."""
        raise NotImplementedError

    def root_state(self) -> Any:
        """Within `visit`, what such a world needs of the present state."""
        raise NotImplementedError

    def enter(self, present: Any) -> AbstractContextManager[None]:
        """`visit`, in a world made from `blueprint`. `present` comes from `root_state`."""
        raise NotImplementedError

    # For a world whose traits are provisional.

    def survey(self) -> Traits:
        """The traits, completed by some random steps."""
        return self.traits

    def deadline_after_trials(self, deadline: float | None) -> float | None:
        """The plan's deadline, put back if the trials have left too little time for search."""
        return deadline

    def note_choice(self, index: int) -> None:  # noqa: B027
        """Remember the action that the plan recommends."""

    def foresee(self) -> Any:
        """After a plan, a prediction of its action's step with a `check(episode)`, or None."""
        return None

    def check_not_over(self) -> None:  # noqa: B027
        """Refuse the present state, which search did not foresee, if it ends the episode."""

    def check_traits(self) -> None:  # noqa: B027
        """Raise `Restart` if the last simulations have shown the traits to be wrong."""

    def look_for_secrets(self) -> None:  # noqa: B027
        """Before any plan, warn or refuse if search would see what a player hides."""

    # For `check`.

    def look_for_faults(self) -> None:  # noqa: B027
        """Raise an error for any that random play shows."""

    def outcomes_vary(self) -> bool:
        return self.traits.stochastic

    def sees_hidden(self) -> bool | None:
        """Whether search knows more than the observations tell. None if that cannot be told."""
        return False

    def costs(self) -> tuple[float, float]:
        """The median seconds to save and restore a state, and to take a step, in random play.

        An episode's first step may be unlike the rest: in Atari it repeats the reset.
        """
        simulator = self.simulator
        snapshots = list[float]()
        steps = list[float]()
        start = simulator.stored()
        picks = private_generator(0)
        while len(steps) < 5 or (len(snapshots) < 100 and sum(snapshots) + sum(steps) < 0.3):
            started = time.perf_counter()
            simulator.resume(start)
            simulator.stored()
            snapshots.append(time.perf_counter() - started)
            for _ in range(10):
                legal = simulator.legal_actions()
                action = legal[picks.integers(len(legal))]
                started = time.perf_counter()
                simulator.advance(action)
                steps.append(time.perf_counter() - started)
                if simulator.player == ENDED:
                    break
        return statistics.median(snapshots), statistics.median(steps)


class CompiledWorld(World):
    """Its simulator is `compiled`: a NamedTuple with an `rng`, and an array of `slots`."""

    compiled: Any
    path, reason = "compiled", "its rules are compiled"

    @property
    def simulator(self) -> Any:
        return self.compiled

    def reset(self, generator: np.random.Generator) -> None:
        self.compiled.rng["state"] = draw_seed(generator)

    def state_bytes(self) -> int:
        return self.compiled.slots.strides[0]

    def allocate(self, slots: int) -> None:
        old = self.compiled.slots
        self.compiled = self.compiled._replace(slots=np.empty((slots, *old.shape[1:]), old.dtype))

    def keep_states(self, kept: Array) -> None:
        self.compiled.slots[: len(kept)] = self.compiled.slots[kept]

    def costs(self) -> tuple[float, float]:
        """Means over random episodes, timed in compiled code."""
        self.allocate(2)
        evaluator = evaluator_for(self.traits, EvaluatorConfig())
        space = np.empty(self.traits.horizon, np.int32), np.empty(self.traits.players)

        def seconds_each(plays: bool) -> float:
            for wanted in (0, 10, 100, 1000, 10_000, 100_000):  # the first call only compiles
                started = time.perf_counter()
                count = _exercise(self.compiled, evaluator, self.player, plays, wanted, *space)
                seconds = time.perf_counter() - started
                if count and seconds > 0.03:
                    break
            return seconds / count

        return seconds_each(False), seconds_each(True)


@kernel
def _exercise(
    simulator: Simulator,
    evaluator: Evaluator,
    player: int,
    plays: bool,
    wanted: int,
    moves: Array,
    out: Array,
) -> int:
    count = 0
    simulator.save(ROOT)
    while count < wanted:
        simulator.restore(ROOT)
        simulator.save(ROOT + 1)
        count += evaluator.evaluate(simulator, player, len(moves), moves, out) if plays else 1
    simulator.restore(ROOT)
    return count

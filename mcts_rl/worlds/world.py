"""What a planner asks of an environment, whether it is compiled or plain Python."""

from contextlib import AbstractContextManager
from typing import Any, NamedTuple, Protocol

import numpy as np

from mcts_rl.compile.jit import Array
from mcts_rl.priors.config import EvaluatorConfig
from mcts_rl.search.tree import Tree

DEFAULT_HORIZON = 1000


class Findings(NamedTuple):
    """What kind of world this is. The last three come from a few hundred random steps."""

    method: str  # of taking snapshots
    players: int
    stochastic: bool
    redraws_hidden: bool = False
    sampled_actions: bool = False
    has_time_limit: bool = True
    repeats: bool = False  # most steps lead to a state met before
    dense: bool = False  # episodes are long, and most steps pay differently from the one before
    ends: bool = True  # an episode ended


class Restart(Exception):
    """An assumption about the world proved false. It has been corrected; search afresh."""


class World(Protocol):
    """A user's environment together with a `Simulator` of it."""

    action_count: int
    branching: int  # a typical number of legal actions
    horizon: int  # no episode is longer, as far as is known
    max_return: float
    players: int
    information_sets: bool  # as in the tree's settings
    sampled_actions: bool  # a node lists only some actions, in the order in which to try them

    @property
    def deterministic(self) -> bool: ...

    def guide(self, guidance: EvaluatorConfig) -> None:
        """Say how to weigh moves and value leaves, before any search."""

    def compile(self, tree: Tree) -> None:
        """Compile the kernels that searching a tree like this one calls."""

    def reset(self, generator: np.random.Generator) -> None:
        """Forget what was learned about the world, and take randomness from `generator`."""

    def choices(self, observation: Any, info: Any) -> tuple[Array, Array]:
        """The indices of the actions that are legal now, and their prior probabilities."""

    def visit(self, observation: Any, info: Any) -> AbstractContextManager[None]:
        """Copy the present state to the simulator. Search happens only inside this context."""

    def survey(self) -> Findings: ...

    def costs(self) -> tuple[float, float]:
        """The seconds that one snapshot, saved and restored, and one step take."""

    def check_not_over(self) -> None:
        """Called where the present state was not foreseen, to refuse it if it ends the episode."""

    def note_choice(self, index: int) -> None:
        """The action that the plan recommends."""

    def state_bytes(self) -> int:
        """The memory that one stored state takes."""

    def allocate(self, node_limit: int) -> None:
        """Make room for the states of a tree."""

    def plant(self, tree: Tree) -> None:
        """Make the present state the root of an empty tree."""

    def find_present(self, tree: Tree) -> int:
        """A node that holds the present state, or NO_NODE."""

    def move_states(self, kept: Array) -> None:
        """Move the states of the `kept` nodes to slots 0, 1, 2 and so on."""

    def simulate(self, tree: Tree, count: int, budget_left: int) -> tuple[int, bool]:
        """`phases.simulate` with this world's simulator."""

    def action(self, index: int) -> Any:
        """The action as the environment takes it."""

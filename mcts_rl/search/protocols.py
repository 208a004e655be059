"""What search asks of a world and of an evaluator.

A world has A actions and P players, each numbered from 0. Search calls these methods from compiled
code if they are compiled, and from Python otherwise.
"""

import math
import random
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

from mcts_rl.compile.jit import Array, Record, inlined

ENDED = -1
"""The player to move once the episode is over."""

WON, LOST = -1, -2
"""In place of a number of moves, where the mover's result is certain."""


class Survey(NamedTuple):
    """What a few hundred random steps have shown. The defaults stand for a world not surveyed."""

    repeats: bool = False  # most steps lead to a state met before
    states: int = 0  # distinct ones met, where they can be told apart
    counters: tuple[int, ...] = ()  # states repeat once these of the `variables` are left out
    noisy_rollouts: bool = False  # episodes are long, and most steps pay unlike the one before
    sparse: bool = False  # while an action is held, the reward seldom changes
    usual_reward: float = 0.0
    masked: bool = False
    real_valued: bool = False  # the observation has fractions that change
    smooth: bool = False  # they change little in a step, and mostly as the action predicts
    pace: float = 0.0  # a step's change in the slower of them, as a share of their spread
    ends: bool = True  # an episode ended
    longest: int | None = None  # of the episodes, if they all ended
    lengths_vary: bool = False
    log_size: float = 0.0  # the logarithm of the number of ways to play, as far as is known
    step_seconds: float | None = None


class NoBelief(Exception):
    """No state was found that agrees with what the mover has seen."""

    def __init__(self, legal: Sequence[int], remedy: str) -> None:
        self.legal, self.remedy = legal, remedy


class OutOfTime(BaseException):
    """The budget ran out amid a simulation. An environment's own `except` must not swallow this."""


@dataclass(frozen=True, kw_only=True)
class Traits:
    """What a world is like. Drivers, evaluators and presets go by these, and not by its class."""

    method: str  # of taking snapshots
    action_count: int
    part_sizes: tuple[int, ...] = ()  # of an action, if it is `factored`; 0 for a part of a Box
    branching: int  # a typical number of legal actions
    horizon: int  # no episode is longer, as far as is known
    has_time_limit: bool = False  # that is the `horizon`
    max_return: float = math.inf
    players: int = 1
    zero_sum: bool = True  # there is one player, or two whose rewards cancel
    stochastic: bool = False  # it draws random numbers, or its hidden state is redrawn
    hidden: bool = False  # search must allow for state that a player is not shown
    redraws_hidden: bool = False  # `sample_root` does
    believes: bool = False  # its roots are particles, and it never reads the real state
    simultaneous: bool = False  # players choose at once, which search takes as secret turns
    sampled_actions: bool = False  # a node lists only some actions, in the order to try them
    only_costs: bool = False  # no reward is positive, and the simulator has a `state_key`
    mergeable: bool = False  # it has `start_merging` and a `state_key`, for graph search
    factored: bool = False  # it has `factored`, `store_root` and `has_masks`
    hidden_outcomes: bool = False  # merging has met states that look alike
    compiled: bool = False  # its simulator runs in compiled code
    portable: bool = False  # that is a `CompiledSimulator`, which threads can share a tree over
    sendable: bool = False  # other processes can search it, from its `blueprint`
    kernels: Any = None  # those of `Rules`
    rules: Any = None  # the compiled rules or features that a prior describes
    preset: dict[str, Any] = field(default_factory=dict)  # tuned settings, for `auto`
    move_name: Callable[[Any], str] | None = None
    provisional: bool = False  # stepping it may show these traits to be wrong
    survey: Survey = field(default_factory=Survey)

    @property
    def is_users(self) -> bool:
        """Whether it is a Gymnasium or PettingZoo world for which no preset was tuned."""
        return self.provisional or self.kernels is not None


class Simulator(Protocol):
    """A cursor over the states of a world."""

    def save(self, slot: int) -> None:
        """Store the cursor's state. A node's state is in the slot of the same number."""

    def restore(self, slot: int) -> None:
        """Move the cursor to a stored state. Chance events after it are drawn afresh."""

    def sample_root(self) -> None:
        """Restore the root's state, and redraw what its player cannot see."""

    def legal(self, actions: Array) -> int:
        """Write the legal actions (int32 [A]) and return how many there are."""

    def step(self, action: int, rewards: Any) -> int:
        """Act, and write every player's reward (float [P]). Return who moves next, or ENDED."""

    def key(self, seen: Record) -> None:
        """Write what the player to move is shown, as a `tree.SEEN`. Only chance calls for it."""

    def hash(self) -> Any:
        """A uint64 that is equal for equal states. Only transpositions call for it."""

    def foresee(self, at: int, actions: Array) -> int:
        """Call a game's `_candidates`, which lies at this address."""


class Evaluator(Protocol):
    """Priors and values for the state at a simulator's cursor."""

    def priors(self, simulator: Any, actions: Array, count: int, out: Array) -> None:
        """Write the probability of each of the first `count` actions."""

    def evaluate(
        self, simulator: Any, player: int, steps_left: int, moves: Array, returns: Array
    ) -> int:
        """Write every player's estimated return (float64 [P]). This may move the cursor.

        `player` is to move. A rollout takes at most `steps_left` steps, and writes them to `moves`
        as `roll_out` does. Return how many there are.
        """


class PythonSimulator(ABC):
    """A `Simulator` that is stepped from Python, and so can show observations to a function."""

    player: int  # to move at the cursor
    keeps_observations = False  # whether a restored state must still have its observation

    # If set, it is called with the slot after each `save`.
    on_save: Callable[[int], None] | None = None

    # If set, the row of parts that an index stands for at the cursor.
    proposal: Callable[["PythonSimulator", int], Any] | None = None

    deadline = math.inf  # a reading of `time.perf_counter`
    has_result = False  # whether a simulation of this plan has finished

    def __init__(self) -> None:
        self.random = random.Random()
        self.slots = dict[int, Any]()

    @abstractmethod
    def stored(self) -> Any:
        """A copy of the cursor's state."""

    @abstractmethod
    def load(self, stored: Any) -> None:
        """Move the cursor to a state from `stored`, which stays as it is."""

    def resume(self, stored: Any) -> None:
        self.load(stored)
        self.redraw()

    def redraw(self) -> None:  # noqa: B027
        """Draw afresh what the player to move cannot see."""

    @abstractmethod
    def advance(self, action: int) -> Sequence[float]:
        """Act, update `player`, and return every player's reward."""

    @abstractmethod
    def legal_actions(self) -> Sequence[int]: ...

    def candidates(self) -> Sequence[int]:
        """The actions that a new node gets."""
        return self.legal_actions()

    @abstractmethod
    def observation(self) -> Any:
        """What the player to move is shown."""

    def surveyed(self) -> Any:
        """What a survey reads: the observation, or without one the state."""
        return self.observation()

    def is_late(self) -> bool:
        """Whether the deadline has passed. Once there is a result, raise OutOfTime instead."""
        if time.perf_counter() < self.deadline:
            return False
        if self.has_result:
            raise OutOfTime
        return True

    def kept_observation(self) -> Any:
        """An observation that later steps do not change."""
        return self.observation()

    def key(self, seen: Record) -> None:
        raise NotImplementedError("a stochastic world's simulator needs a key")

    def hash(self) -> Any:
        raise NotImplementedError("transpositions are for compiled worlds")

    def foresee(self, at: int, actions: Array) -> int:
        raise NotImplementedError("knowledge is for compiled games")

    def restart(self) -> None:
        """Move the cursor to the start of a new episode."""
        raise NotImplementedError

    def choosers(self) -> list[tuple[int, Sequence[int]]]:
        """Those who now choose at once, in their order, and the legal actions of each."""
        return [(self.player, self.legal_actions())]

    def information(self) -> Hashable:
        """Equal for the states that their mover cannot tell apart."""
        raise NotImplementedError

    def roll_out_quickly(
        self, steps_left: int, gamma: float, moves: Array
    ) -> tuple[int, Sequence[float], float] | None:
        """`roll_out` with uniform moves: their number, the returns and the discount. Or None."""
        return None

    def save(self, slot: int) -> None:
        self.slots[slot] = self.stored()
        if self.on_save:
            self.on_save(slot)

    def restore(self, slot: int) -> None:
        self.load(self.slots[slot])

    def sample_root(self) -> None:
        self.restore(0)
        self.redraw()

    def legal(self, actions: Array) -> int:
        legal = self.candidates()
        actions[: len(legal)] = legal
        return len(legal)

    def step(self, action: int, rewards: Any) -> int:
        if self.has_result:
            self.is_late()
        if self.proposal:
            action = self.proposal(self, action)
        if len(paid := self.advance(action)) == 1:
            rewards[0] = paid[0]  # in a quarter of the time
        else:
            rewards[:] = paid
        return self.player


def player_bits(players: int) -> int:
    """How many low bits of a rollout's move hold its player. The action lies above them."""
    return max(1, (players - 1).bit_length())


@inlined
def roll_out(
    policy: Any, simulator: Simulator, player: int, steps_left: int, moves: Array, returns: Any
) -> tuple[int, int, float]:
    """Play `policy.draw(simulator)` to the end, or for `steps_left` steps, and write the returns.

    `policy` also has `gamma`, `player_bits`, and `rewards` as working space. Return the number of
    moves, who moves next, and the discount there.
    """
    rewards, players, count, discount = policy.rewards, range(len(returns)), 0, 1.0
    bits, gamma = policy.player_bits, policy.gamma
    for each in players:
        returns[each] = 0.0
    while count < steps_left and player != ENDED:
        action = policy.draw(simulator)
        moves[count] = action << bits | player
        player = simulator.step(action, rewards)
        for each in players:
            returns[each] += discount * rewards[each]
        count, discount = count + 1, discount * gamma
    return count, player, discount


@inlined
def set_zero_sum(returns: Any, player: int, value: float) -> None:
    """Give `value` to one of two players, and its negative to the other."""
    returns[player], returns[1 - player] = value, -value

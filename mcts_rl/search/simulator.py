"""A world as search sees it."""

from typing import Protocol

from mcts_rl.compile.jit import Array

ENDED = -1
"""The player to move once the episode is over."""


class Simulator(Protocol):
    """A cursor over the states of a one-player or two-player zero-sum world.

    Search calls these methods from compiled code if they are compiled, and from Python otherwise.
    Actions are indices from 0. Players are 0 and 1.
    """

    def save(self, slot: int) -> None:
        """Store the cursor's state. A node's state is in the slot of the same number."""

    def restore(self, slot: int) -> None:
        """Move the cursor to a stored state. Chance events after it are drawn afresh."""

    def legal(self, actions: Array, priors: Array) -> int:
        """Write the legal actions (int32) and their probabilities (float64); return how many."""

    def step(self, action: int) -> tuple[float, int, int]:
        """Act. Return the mover's reward, who moves next (or ENDED), and the outcome's key.

        The key tells the outcomes of one action apart. A deterministic world may leave it 0.
        In a world of information sets, it is the slot in which the set was saved, or -1.
        """

    def evaluate(self, steps_left: int, moves: Array) -> tuple[float, int]:
        """Estimate the return of the player to move. This may move the cursor.

        Write each move of a rollout to `moves` (int32) as 2 * action + player.
        Return the estimate and the number of moves.
        """


class CountingSimulator(Simulator, Protocol):
    @property
    def nodes(self) -> Array:
        """int64 [1]: the steps taken so far, in rollouts too."""

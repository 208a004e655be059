"""The part of a `Simulator` that every world stepped from Python shares."""

import math
import random
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np

from mcts_rl.compile.jit import Array
from mcts_rl.errors import PriorError
from mcts_rl.priors.config import EvaluatorConfig, Function
from mcts_rl.priors.networks import Network
from mcts_rl.priors.observations import ObservationPolicy
from mcts_rl.search.simulator import ENDED


class Interpreted(ABC):
    """Priors, rollouts and values, over a cursor that a subclass moves."""

    player: int  # to move at the cursor

    def __init__(self, action_count: int) -> None:
        self.guidance, self.action_count = EvaluatorConfig(), action_count
        self.random = random.Random()  # picks the actions of rollouts

    @abstractmethod
    def save(self, slot: int) -> None: ...

    @abstractmethod
    def restore(self, slot: int) -> None: ...

    @abstractmethod
    def step(self, action: int) -> tuple[float, int, int]: ...

    @abstractmethod
    def legal_actions(self) -> Sequence[int]: ...

    @abstractmethod
    def observation(self) -> Any: ...

    def plain_observation(self) -> Any:
        """The observation as a network was trained on it."""
        return self.observation()

    def advance(self, action: int) -> tuple[float, int]:
        """`step` for rollouts, which need no key."""
        return self.step(action)[:2]

    def candidates(self) -> Sequence[int]:
        """The actions that a new node gets."""
        return self.legal_actions()

    def probabilities(self, legal: Sequence[int]) -> Array:
        prior = self.guidance.prior
        if isinstance(prior, Network):
            return prior.opinion(self.plain_observation(), legal, self.player)[0]
        if callable(prior):
            return masked_prior(prior, self.observation(), legal, self.action_count)
        return np.full(len(legal), 1 / len(legal))

    def _rollout_weights(self, legal: Sequence[int]) -> list[float]:
        prior, power = self.guidance.prior, self.guidance.sharpen
        if isinstance(prior, ObservationPolicy):  # our own, so it needs no checking
            return prior.weights_among(self.observation(), legal, power)
        return (self.probabilities(legal) ** power).tolist()

    def legal(self, actions: Array, priors: Array) -> int:
        legal = self.candidates()
        actions[: len(legal)], priors[: len(legal)] = legal, self.probabilities(legal)
        return len(legal)

    def evaluate(self, steps_left: int, moves: Array) -> tuple[float, int]:
        if not (mix := self.guidance.mix) or self.guidance.rollout == "none":
            return self._roll_out(steps_left, moves)
        estimate, (rolled, count) = self._estimate(), self._roll_out(steps_left, moves)
        return mix * estimate + (1 - mix) * rolled, count

    def _estimate(self) -> float:
        if self.guidance.value is not None:
            return _checked_value(self.guidance.value(self.observation()))
        if isinstance(prior := self.guidance.prior, Network):
            return prior.opinion(self.plain_observation(), self.legal_actions(), self.player)[1]
        return 0.0

    def _roll_out(self, steps_left: int, moves: Array) -> tuple[float, int]:
        """If asked to. Where that stops short of the end, add the estimate there."""
        rollout, gamma, fraction = self.guidance.rollout, self.guidance.gamma, self.random.random
        owner = player = self.player
        total, discount, count = 0.0, 1.0, 0
        for count in range(1, 1 if rollout == "none" else steps_left + 1):
            legal = self.legal_actions()
            if rollout == "prior":
                action = self.random.choices(legal, self._rollout_weights(legal))[0]
            else:
                action = legal[int(fraction() * len(legal))]
            moves[count - 1] = 2 * action + player
            sign = discount if player == owner else -discount
            reward, player = self.advance(action)
            total += sign * reward
            if player == ENDED:
                return total, count
            discount *= gamma
        return total + (discount if player == owner else -discount) * self._estimate(), count


def masked_prior(prior: Function, observation: Any, legal: Sequence[int], size: int) -> Array:
    """What `prior` gives the `legal` actions, scaled to sum to 1; equal shares if all are 0."""
    given = prior(observation)
    weights = _numbers(given)
    if weights is None or weights.size != size:
        found = repr(given) if weights is None else f"{weights.size} numbers"
        raise PriorError(
            f"the prior returned {found}; it must return a probability for each of {size} actions"
        )
    if not (weights.min() >= 0 and weights.max() < math.inf):
        raise PriorError(
            "the prior returned a NaN, infinite or negative number; it must return "
            "probabilities, not logits"
        )
    weights = weights[legal]
    total = weights.sum()
    return weights / total if total > 0 else np.full(len(legal), 1 / len(legal))


def _checked_value(given: Any) -> float:
    numbers = _numbers(given)
    if numbers is None or numbers.size != 1 or not math.isfinite(numbers[0]):
        raise PriorError(f"the value function returned {given!r}; it must return one finite number")
    return float(numbers[0])


def _numbers(given: Any) -> Array | None:
    if hasattr(given, "detach"):  # a torch tensor
        given = given.detach().cpu()
    try:
        return None if given is None else np.asarray(given, np.float64).ravel()
    except (TypeError, ValueError):
        return None

"""What an evaluator is made from."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

from mcts_rl.priors.networks import Network
from mcts_rl.priors.patterns import PatternPrior

ROLLOUTS = ("random", "prior", "none")

Function: TypeAlias = Callable[[Any], Any]
"""A user's function of one observation."""


@dataclass(frozen=True)
class EvaluatorConfig:
    """How moves are weighed and leaves are valued."""

    prior: PatternPrior | Network | Function | None = None
    value: Function | None = None
    rollout: str = "random"
    sharpen: float = 1.0
    gamma: float = 1.0
    has_horizon: bool = False
    mix: float = 0.0
    heuristic: bool = False
    order: bool = False

    def has_values(self, zero_sum: bool) -> bool:
        """A network has only the mover's value. Except at zero sum, it gives only the priors."""
        return self.value is not None or (zero_sum and isinstance(self.prior, Network))

    @property
    def is_compiled(self) -> bool:
        """Whether compiled code can apply all of it, without Python or torch."""
        needs_torch = isinstance(self.prior, Network) and self.prior.fast is None
        return not (callable(self.prior) or self.value is not None or needs_torch)

"""Which `Evaluator` serves a world."""

from collections.abc import Callable

from mcts_rl.priors.config import EvaluatorConfig
from mcts_rl.priors.game_evaluator import game_evaluator
from mcts_rl.priors.pattern_evaluator import pattern_evaluator
from mcts_rl.priors.python_evaluator import python_evaluator
from mcts_rl.priors.rules_evaluator import rules_evaluator
from mcts_rl.search.protocols import Evaluator, Traits

EVALUATORS: list[Callable[[Traits, EvaluatorConfig], Evaluator | None]] = [
    rules_evaluator,
    game_evaluator,
    pattern_evaluator,
    python_evaluator,
]
"""Each makes an evaluator, or returns None where it does not apply. The first that does serves."""


def evaluator_for(traits: Traits, config: EvaluatorConfig) -> Evaluator:
    return next(made for make in EVALUATORS if (made := make(traits, config)) is not None)

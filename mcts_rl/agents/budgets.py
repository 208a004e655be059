"""How many steps and simulations a budget allows, and the warning when it is too small."""

import math
import warnings
from typing import Any

from mcts_rl.drivers.config import spec_budget_hint
from mcts_rl.drivers.driver import Request
from mcts_rl.drivers.plan import Plan
from mcts_rl.errors import argument
from mcts_rl.search.protocols import Traits

DEFAULT_SIMULATIONS = 1000
UNTRIED = "the budget ran out"  # how that warning begins


def affordable_steps(given: dict[str, Any], traits: Traits) -> float:
    """The steps that fit in one plan's `seconds`, or infinity without such a budget."""
    seconds = given.get("seconds")
    each = traits.survey.step_seconds
    return seconds / each if seconds and each else math.inf


def affordable_simulations(given: dict[str, Any], traits: Traits, length: int) -> float:
    default = math.inf if "seconds" in given else DEFAULT_SIMULATIONS
    return min(given.get("simulations", default), affordable_steps(given, traits) / length)


def warn_of_untried(plan: Plan, traits: Traits, request: Request) -> bool:
    """Warn if the budget left some action untried, and return whether it did.

    A prior, widening or a sequence carried over make a choice without trying everything.
    """
    config = request.config
    count = len(plan.actions)
    is_guided = request.evaluator.prior is not None or request.evaluator.is_guided
    is_guided = is_guided or config.widen > 0 or config.search != "tree"
    if is_guided or not traits.is_users or plan.simulations >= count or plan.proven is not None:
        return False
    if config.settle or config.nodes or not (untried := int((plan.visits == 0).sum())):
        return False
    remedy = f"give {argument('simulations', count)} or more{spec_budget_hint()}"
    if config.seconds and plan.simulations != config.simulations:
        step = traits.survey.step_seconds or config.seconds / max(1, plan.simulations)
        horizon = min(config.horizon or 5, 5)
        seconds = 2 * config.seconds + 3 * count * horizon * step
        remedy = f"give the agent horizon={horizon}, and seconds={seconds:.2g} or more"
    warnings.warn(f"{UNTRIED} with {untried} of {count} actions untried; {remedy}", stacklevel=1)
    return True

"""Agents that do not search: random play, a prior or a policy alone, and rules for a bandit."""

import math

import numpy as np

from mcts_rl.compile.jit import Array
from mcts_rl.drivers.driver import Driver, Request
from mcts_rl.drivers.plan import Plan, without_search
from mcts_rl.priors.registry import evaluator_for
from mcts_rl.search.protocols import Traits
from mcts_rl.search.selection import ucb1, ucb1_tuned
from mcts_rl.worlds.world import World

RULES = ("ucb1", "ucb1-tuned", "thompson")
POLICY = "policy"


class NoSearch(Driver):
    """It is called inside `world.look`."""

    def __init__(self, world: World, request: Request) -> None:
        super().__init__(world, request)
        self._agent = request.agent
        self._evaluator = evaluator_for(world.traits, request.evaluator)

    @staticmethod
    def supports(traits: Traits, request: Request) -> bool:
        return request.agent in ("random", "prior", POLICY, *RULES)

    def plan(self, generator: np.random.Generator, deadline: float | None) -> Plan:
        if self._traits.sampled_actions and self._agent != "random":
            row = self._evaluator.proposal(self._world.simulator, self._traits.action_count - 1)  # type: ignore[attr-defined]
            return without_search(row.tolist(), row[None], np.ones(1))
        actions, priors = self._list_actions(self._evaluator)
        if self._agent == POLICY:
            priors = 1.0 * (priors == priors.max())
        best = actions if self._agent == "random" else actions[priors == priors.max()]
        if self._agent in RULES:
            pulls, successes = self._world.env.unwrapped.arm_counts
            best = np.ravel(choose_arms(self._agent, pulls, successes, generator, self._config.c))
        return without_search(int(generator.choice(best)), actions, priors)


def choose_arms(
    rule: str,
    pulls: Array,
    successes: Array,
    generator: np.random.Generator,
    c: float | None = None,
) -> Array:
    """The next arm for each row of counts, where arms pay 0 or 1.

    `c` is by default that of Auer and others (2002).
    """
    if rule == "thompson":
        return generator.beta(1 + successes, 1 + pulls - successes).argmax(axis=-1)
    log_total = np.log(np.maximum(pulls.sum(axis=-1, keepdims=True), 1))
    tried = np.maximum(pulls, 1)
    means = successes / tried
    if rule == "ucb1":
        bonus = (math.sqrt(2) if c is None else c) * ucb1(log_total, tried)
    else:
        bonus = (1 if c is None else c) * ucb1_tuned(log_total, tried, means * (1 - means))
    scores = np.where(pulls == 0, np.inf, means + bonus)
    is_best = scores == scores.max(axis=-1, keepdims=True)
    return (is_best * (1 + generator.random(scores.shape))).argmax(axis=-1)

"""Planning with chance over a given policy or prior: the rollout algorithm (Tesauro and Galperin
1996). It plays the guide's action unless rollouts show another to be better.

Rivals meet the guide's action on common random numbers, and the worse half is dropped each round.
"""

import dataclasses
import math
import random

import numpy as np

from mcts_rl.compile.jit import Array
from mcts_rl.drivers.driver import Request
from mcts_rl.drivers.factored import FactoredSearch
from mcts_rl.drivers.plan import Plan
from mcts_rl.rng import draw_seed
from mcts_rl.search import guided_rollouts
from mcts_rl.search.budget import Budget, spend
from mcts_rl.search.guided_rollouts import Comparison
from mcts_rl.search.protocols import Traits
from mcts_rl.worlds.world import World

_FEWEST_PAIRS, _ROLLOUTS_A_RIVAL, _MOST_RIVALS = 4, 12, 32
_POLICY_EVIDENCE, _PRIOR_EVIDENCE = 2.2, 1.3  # standard errors by which a rival must lead
_POOLED_WEIGHT = 2  # the pairs of rollouts that all the rivals' variance counts as


class RolloutSearch(FactoredSearch):
    search = "policy"

    def __init__(self, world: World, request: Request) -> None:
        super().__init__(world, request, 1)
        self._is_prior = request.evaluator.policy is None
        self._row = np.zeros(len(self._parts.sizes))
        self._roll_out = self._callable(guided_rollouts.roll_out)
        self._suggest = self._callable(guided_rollouts.suggest_at_root)
        given = self._simulator, Comparison(1, 1.0, 0), self._row[None], self._row, 0, self._row
        self._compile(guided_rollouts.roll_out, *given)
        self._compile(guided_rollouts.suggest_at_root, self._simulator, self._row)
        self._chooser = random.Random()

    @classmethod
    def supports(cls, traits: Traits, request: Request) -> bool:
        return request.config.search == cls.search and request.evaluator.is_guided

    def forget(self) -> None:
        self._done = 0

    def plan(self, generator: np.random.Generator, deadline: float | None) -> Plan:
        self._store_root()
        self._chooser.seed(draw_seed(generator))
        affordable = (deadline and (self._done or 24)) or self._config.simulations or 0
        arms, priors = self._arms(min(max(2, affordable // _ROLLOUTS_A_RIVAL), _MOST_RIVALS))
        self._done = self._steps = 0
        visits = np.zeros(len(arms), np.int64)
        totals = np.zeros(len(arms))
        counts, sums, squares = np.zeros((3, len(arms)))  # of the gains over the first arm
        live = np.arange(len(arms))
        budget = Budget(self._config.simulations, deadline)
        with self._timing(deadline):
            for left in range(math.ceil(math.log2(max(len(arms) - 1, 1))) + 1, 0, -1):
                if (share := budget.less(self._done).share(1 / left)).is_spent and self._done:
                    break
                returns = self._play(arms[live], share if len(arms) > 1 else Budget(1, None))
                played = np.isfinite(returns)
                gains = (returns - returns[:, :1])[played.all(axis=1)]
                visits[live] += played.sum(axis=0)
                totals[live] += returns.sum(axis=0, where=played)
                counts[live] += len(gains)
                sums[live] += gains.sum(axis=0)
                squares[live] += (gains * gains).sum(axis=0)
                ranked = live[1:][np.argsort(-sums[live[1:]], kind="stable")]
                live = np.append(0, ranked[: (len(ranked) + 1) // 2])
        best = live[min(1, len(live) - 1)]
        means = sums / np.maximum(counts, 1)
        best *= self._is_shown_better(best, counts, means, squares - sums * means)
        values = np.where(
            counts > 0, totals[0] / max(1, visits[0]) + means, totals / np.maximum(visits, 1)
        )
        by_index = np.zeros((2, self._listed))
        at = (arms @ self._parts.strides).astype(int)
        by_index[:, at] = visits, values
        if self._traits.sampled_actions:
            by_index[0] = visits[best]
        plan = self._plan_of(arms[best][None], values[best], by_index[0].astype(int), by_index[1])
        return plan if priors is None else dataclasses.replace(plan, priors=priors)

    def _arms(self, rivals: int) -> tuple[Array, Array | None]:
        """The guide's action and then others, as rows; and a prior's odds, where it lists any."""
        favourite = self._row.copy()
        self._suggest(self._simulator, favourite)
        priors = (
            self._advisor.odds() if self._is_prior and not self._traits.sampled_actions else None
        )
        others = self._advisor.alternatives(favourite, self._legal, rivals, self._chooser)
        distinct = {(row + 0.0).tobytes(): row for row in (favourite, *others)}
        return np.array(list(distinct.values())[: rivals + 1]), priors

    def _play(self, arms: Array, budget: Budget) -> Array:
        """The returns [scenarios, arms], with NaN where the budget ran out."""
        horizon = min(self._horizon, self._steps_left or self._horizon)
        how = Comparison(horizon, float(self._config.gamma), self._chooser.getrandbits(48))
        found = list[Array]()
        before = self._done

        def run(count: int, _: int) -> tuple[int, bool]:
            returns = np.empty(count)
            given = how, arms, self._row, self._done - before, returns
            self._steps += self._roll_out(self._simulator, *given)
            found.append(returns)
            self._done += count
            self._note_result()
            return count, False

        spend(run, *budget, first_batch=1 + self._traits.compiled * (len(arms) - 1))
        found.append(np.full((before - self._done) % len(arms), math.nan))
        return np.concatenate(found).reshape(-1, len(arms))

    def _is_shown_better(self, arm: int, counts: Array, means: Array, deviations: Array) -> bool:
        """A few pairs may miss a rare loss, so the other rivals' spread counts too."""
        if means[arm] <= 0 or not self._traits.stochastic:
            return bool(means[arm] > 0)
        pooled = deviations[1:].sum() / max(1, (counts[1:] - 1).clip(0).sum())
        variance = (deviations[arm] + _POOLED_WEIGHT * pooled) / (counts[arm] - 1 + _POOLED_WEIGHT)
        needed = _PRIOR_EVIDENCE if self._is_prior else _POLICY_EVIDENCE
        is_clear = means[arm] ** 2 * counts[arm] > needed**2 * variance
        return bool(is_clear and counts[arm] >= _FEWEST_PAIRS)

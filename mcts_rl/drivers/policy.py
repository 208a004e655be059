"""Planning with chance: learn a rollout policy, and compare first actions under it.

The comparison is sequential halving (Karnin, Koren and Somekh 2013) on common random numbers, one
part of the action at a time. The policy's own estimate of each advantage serves as a prior.
"""

import math
import time

import numpy as np

from mcts_rl.compile.jit import Array
from mcts_rl.drivers.driver import Request
from mcts_rl.drivers.factored import FactoredSearch
from mcts_rl.drivers.plan import Plan
from mcts_rl.rng import draw_seed
from mcts_rl.search import advantages, policy_rollouts
from mcts_rl.search.budget import Budget, spend
from mcts_rl.search.factored import number_of
from mcts_rl.search.policy_rollouts import GROUP, MOST_NUMBERS, TALLY, new_rollouts
from mcts_rl.worlds.world import World

_BATCH_STEPS, _FIRST_BATCH = 3000, 32
_FEWEST = 32  # rollouts in a plan. A policy that is fitted to far fewer is worse than none
_FIRST_SHARE, _LAST_SHARE = 0.8, 0.3  # of a plan's budget, for learning


class PolicySearch(FactoredSearch):
    search = "policy"

    def __init__(self, world: World, request: Request) -> None:
        super().__init__(world, request, 1, observes=True)
        self._roll_out = self._callable(policy_rollouts.roll_out)
        self.forget()
        advantages.prepare_fit(self._own)
        self._compile(policy_rollouts.roll_out, self._own, self._simulator, True, 0, 0)

    def forget(self) -> None:
        numbers = min(self._world.observed_count(), MOST_NUMBERS)
        kept = max(1, _BATCH_STEPS // (GROUP * self._horizon)) * GROUP
        self._own = new_rollouts(self._parts, numbers, self._listed, kept, self._horizon)
        self._fit = advantages.PolicyFit(self._own)
        self._batch = min(kept, _FIRST_BATCH)
        self._plans = 0
        self._learning_seconds = 0.0
        self._most_done = 0
        self._done = 0
        self._agreement = np.zeros(4)  # sums of the prior's products with what rollouts found

    def plan(self, generator: np.random.Generator, deadline: float | None) -> Plan:
        self._store_root()
        if not self._config.reuse:
            self.forget()
        self._most_done = max(self._most_done, self._done)
        own = self._own
        self._generator = generator
        self._done = 0
        self._steps = 0
        own.now["horizon"] = min(self._horizon, self._steps_left or self._horizon)
        own.now["gamma"] = self._config.gamma
        own.visits[:] = 0
        own.totals[:] = 0
        budget = Budget(self._config.simulations, deadline)
        self._plans += 1
        with self._timing(deadline):
            if self._plans == 1 or self._fit.temperature or self._most_done >= _FEWEST:
                self._learn(budget.share(max(_LAST_SHARE, _FIRST_SHARE / math.sqrt(self._plans))))
            action, value, gains = self._compare(budget)
        row = np.array([number_of(*x) for x in zip(action, self._parts.sizes, strict=True)], float)
        self._world.make_legal(row)
        means = own.totals / np.maximum(own.visits, 1)
        if len(gains) == len(means):
            means = np.where(np.isnan(gains), means, value + gains)
        value = own.totals.sum() / self._done if math.isnan(value) else value
        return self._plan_of(row[None], value, own.visits, means)

    def _compare(self, budget: Budget) -> tuple[Array, float, Array]:
        """The value of each part, and what `_halve` says of the last part."""
        own = self._own
        self._world.read_root(own.numbers, own.mask)
        policy_rollouts.score_values(own)
        priors = np.split(own.scores * (self._fit.temperature or 1), np.cumsum(own.sizes)[:-1])
        favourites = [self._generator.choice(np.flatnonzero(x == x.max())) for x in priors]
        action = np.array(favourites)  # a short budget may not reach every part
        value = math.nan
        own.now["observes"] = self._fit.temperature > 0
        gains = np.full(len(own.visits), math.nan)
        for rank, part in enumerate(self._generator.permutation(len(action)).tolist()):
            share = budget.less(self._done).share(1 / (len(action) - rank))
            if not (share.is_spent and self._done):
                value, gains = self._halve(action, part, priors[part], share)
        return action, value, gains

    def _play(self, budget: Budget) -> int:
        """Rollouts in new scenarios."""
        self._own.now["scenario"] = draw_seed(self._generator) // 2
        before = self._done

        def run(count: int, _: int) -> tuple[int, bool]:
            given = self._world.has_masks, self._done - before, count
            self._steps += self._roll_out(self._own, self._simulator, *given)
            self._done += count
            self._note_result()
            return count, False

        return spend(run, *budget)

    def _learn(self, budget: Budget) -> None:
        own = self._own
        own.now["arm_count"] = 0
        own.now["observes"] = True
        while True:
            count = min(self._batch, budget.less(self._done).simulations or self._batch)
            deadline = budget.deadline and budget.deadline - self._learning_seconds
            if count < 2 * GROUP and count < self._batch:
                return
            if Budget(budget.less(self._done).simulations, deadline).is_spent:
                self._learning_seconds *= 0.9  # so that a short budget learns now and then
                return
            count = self._play(Budget(count // GROUP * GROUP, deadline)) // GROUP * GROUP
            if count >= (GROUP if self._fit.temperature else min(_FEWEST // 2, self._batch)):
                started = time.perf_counter()
                self._fit.learn(count)
                self._learning_seconds = time.perf_counter() - started
                is_quick = self._learning_seconds < (self._config.seconds or math.inf) / 8
                scaled = math.ceil(self._batch * (1.25 if is_quick else 0.5) / GROUP) * GROUP
                self._batch = min(scaled, len(own.lengths))

    def _halve(self, action: Array, part: int, prior: Array, budget: Budget) -> tuple[float, Array]:
        """Set one part of `action`. Return its mean return, and what other values gain on it."""
        own = self._own
        favourite = action[part]
        before = self._done
        live = self._generator.permutation(np.flatnonzero(np.isfinite(prior)))
        live = live[np.argsort(-prior[live], kind="stable")][: max(2, budget.simulations or 10**9)]
        favourite = favourite if self._fit.temperature else live[0]
        tallies = np.zeros(len(prior), TALLY)
        prior = prior - prior[favourite]
        stages = max(1, math.ceil(math.log2(len(live))))
        for stage in range(stages):
            share = budget.less(self._done - before).share(1 / (stages - stage))
            if share.is_spent and stage:
                break
            arms = np.array([favourite, *live[live != favourite]])  # the others are paired with it
            own.arms[: len(arms)] = action
            own.now["arm_count"] = len(arms)
            own.tallies[:] = 0
            own.arms[: len(arms), part] = arms
            self._play(share)
            tallies.view(float).reshape(-1, 4)[arms] += own.tallies[: len(arms), None].view(float)
            gains = self._gains(tallies, prior, favourite)
            live = live[np.argsort(-gains[live], kind="stable")][: max(2, (len(live) + 1) // 2)]
        if gains[live[0]] == -np.inf:  # time ran out amid its first rollout
            return math.nan, np.full(len(gains), math.nan)
        self._calibrate(tallies, prior)
        action[part] = live[0]
        first = tallies[favourite]
        relative = np.where(tallies["count"] > 0, gains - gains[live[0]], math.nan)
        mean = first["total"] / first["count"] if first["count"] else math.nan
        return mean + gains[live[0]], relative

    def _measured(self, tallies: Array) -> tuple[Array, Array]:
        """Each value's mean gain over the favourite, and the variance of that mean."""
        counts = tallies["count"]
        means = tallies["gain"] / np.maximum(counts, 1)
        squares = np.maximum(tallies["gain_squared"] - counts * means**2, 0)
        pooled = squares.sum() / max(1, (counts - 1).clip(0).sum() - counts.max() + 1)
        pooled = pooled or (means**2).mean()
        return means, (squares + 2 * pooled) / ((counts + 1) * np.maximum(counts, 1e-9)) + 1e-300

    def _prior_variance(self, prior: Array) -> Array:
        """The variance of the prior's error, up to a factor."""
        return self._fit.temperature**2 + np.nan_to_num(prior, neginf=0) ** 2

    def _slope(self) -> float:
        """The slope of the gains that rollouts measured against those that the policy predicted."""
        squares, products = self._agreement[:2]
        return min(max((products + 1) / (squares + 1), 0), 2)

    def _gains(self, tallies: Array, prior: Array, favourite: int) -> Array:
        means, variances = self._measured(tallies)
        errors, weight = self._agreement[2:]
        if not self._fit.temperature:
            return np.where(tallies["count"] > 0, means, -np.inf)
        prior_variance = self._prior_variance(prior) * max((errors + 1) / (weight + 1), 0.05)
        expected = self._slope() * np.nan_to_num(prior, neginf=0)
        gains = expected + (means - expected) * (prior_variance / (prior_variance + variances))
        gains[favourite] = 0
        return gains

    def _calibrate(self, tallies: Array, prior: Array) -> None:
        """Learn how far to trust the policy's advantages."""
        if self._fit.temperature and (tried := (tallies["count"] > 1) & (prior < 0)).any():
            means, variances = (x[tried] for x in self._measured(tallies))
            prior = prior[tried]
            prior_variance = self._prior_variance(prior)
            weights = prior_variance / (prior_variance + variances)
            errors = (means - self._slope() * prior) ** 2 - variances
            sums = (
                np.array([prior**2, prior * means, errors * weights, prior_variance * weights])
                / prior_variance
            )
            self._agreement = 0.9 * self._agreement + sums @ weights

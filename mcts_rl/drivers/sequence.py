"""Planning by improving one sequence of actions, which is carried from move to move."""

import math
import time
from typing import Any

import numpy as np

from mcts_rl.compile.jit import Array
from mcts_rl.drivers.driver import Request
from mcts_rl.drivers.factored import FactoredSearch
from mcts_rl.drivers.plan import Plan
from mcts_rl.rng import draw_seed
from mcts_rl.search import populations, sequences
from mcts_rl.search.budget import Budget, spend
from mcts_rl.search.sequence_state import FRESH, GIVEN, RESTART, UNDECIDED, new_sequences
from mcts_rl.worlds.world import World

_STORED_STATES = 24  # along the current sequence
_LONGEST_POPULATED = 150  # the longest horizon at which populations are used
_FAST_PACE = 0.7  # see `Survey.pace`
_SURVIVAL = 1.5  # the bonus for each step survived, in usual rewards
_RESTART_SIMULATIONS = 60  # after a restart, for each part of an action
_MARGIN = 0.1  # with chance, a smaller gain may be luck, or may leave a plan close to failing
_HOT, _COLD = 0.1, 0.01  # temperatures, as shares of the usual loss of a trial


class SequenceSearch(FactoredSearch):
    search = "sequence"

    def __init__(self, world: World, request: Request) -> None:
        super().__init__(world, request, _STORED_STATES + 1)
        # Where all changes within a few steps, polishing one sequence only fits it to the horizon.
        self._changes_fast = self._traits.survey.pace > _FAST_PACE and self._horizon <= 30
        self._improve = self._callable(sequences.improve)
        self.forget()
        self._compile(sequences.improve, self._own, self._simulator, 0)

    def forget(self) -> None:
        has_populations = not self._parts.sizes.any() and self._horizon <= _LONGEST_POPULATED
        self._population = (
            populations.Population(self._horizon, self._changes_fast) if has_populations else None
        )
        queued = populations.LARGEST * has_populations
        self._own = new_sequences(self._parts, self._horizon, self._listed, queued)
        self._kept: Array | None = None  # the best sequence of the last plan
        self._guided: tuple[Any, ...] | None = None  # the best, if a guide began it
        self._expected_rest = math.nan  # what it pays from its second step on, if it is whole

    def plan(self, generator: np.random.Generator, deadline: float | None) -> Plan:
        self._store_root()
        own = self._own
        config = self._config
        traits = self._traits
        now = self._own.now
        horizon = min(self._horizon, self._steps_left or self._horizon)
        now["horizon"] = horizon
        now["stride"] = max(2, -(-horizon // _STORED_STATES))
        now["has_chance"] = traits.stochastic
        now["is_masked"] = self._world.has_masks
        now["margin"] = _MARGIN * traits.stochastic
        now["is_guided"] = self._advisor is not None
        self._weigh_steps(horizon)
        for name in ("stored", "mirrors", "postpones", "heat", "life", "queued"):
            now[name] = 0
        own.rng["state"] = draw_seed(generator)
        own.visits[:] = 0
        self._done = self._steps = 0
        budget = Budget(config.simulations, deadline)
        self._started = time.perf_counter()
        with self._timing(deadline):
            self._play_first_sequences(budget)
            if self._population:
                self._search_populations(self._population, generator, budget.less(self._done))
            self._search_locally(budget.less(self._done))

        if self._guided and self._guided[0] >= now["best_value"] - 1e-9 * abs(now["best_value"]):
            now["best_value"], now["best_length"], now["best_ends"], *arrays = self._guided
            own.best[:], own.best_rewards[:] = arrays
        self._kept = own.best.copy()
        self._kept[horizon:] = self._kept[horizon - 1]
        paid = own.best_rewards[: now["best_length"]]
        value = float(paid @ config.gamma ** np.arange(len(paid)))
        is_whole = not (traits.stochastic or now["free"] < horizon) and (
            now["best_ends"] or horizon == self._steps_left
        )
        rest = (value - paid[0]) / config.gamma
        self._expected_rest = rest if is_whole else math.nan
        values = own.values + (value - now["best_value"])
        value += float(now["fresh_value"] - now["best_value"]) * traits.stochastic
        line = own.best[: 1 if traits.stochastic else now["best_length"]]
        line = line[: now["free"]] if self._advisor else line
        return self._plan_of(line, value, own.visits, values)

    def _weigh_steps(self, horizon: int) -> None:
        """Where it pays to stay alive, a plan must not end just before a failure.

        Its last steps are then idle, and count only by how many of them the episode survives. If
        there is a guide, it plays them instead.
        """
        own = self._own
        survey = self._traits.survey
        discounts = self._own.discounts
        discounts[:] = self._config.gamma ** np.arange(len(discounts))
        own.now["free"] = horizon
        own.now["survival"] = 0
        is_cut = self._config.horizon and horizon != self._steps_left and not len(own.mask)
        if is_cut and survey.lengths_vary and survey.usual_reward > 0 and horizon >= 10:
            own.now["free"] = free = horizon // 2
            if not self._advisor:
                discounts[free:] = 0
                own.now["survival"] = _SURVIVAL * survey.usual_reward
        may_fail = self._config.horizon and survey.lengths_vary and self._traits.stochastic
        own.now["drops"] = bool(may_fail) and (len(self._parts.sizes) == 1 or not len(own.mask))
        own.now["follows"] = own.now["free"] if self._advisor else horizon
        own.now["strays"] = own.now["wanders"] = 0

    def _run(self, count: int, _: int = 0) -> tuple[int, bool]:
        self._steps += self._improve(self._own, self._simulator, count)
        self._done += count
        self._note_result()
        self._world.check_traits()
        return count, False

    def _play_first_sequences(self, budget: Budget) -> None:
        """Play the last plan's sequence from its second step, and whole if its return changed.

        A guide plays a sequence too. It goes first, unless the last one's return is known.
        """
        own = self._own
        kept = self._kept if self._config.reuse else None
        self._guided = None
        knows_rest = kept is not None and not math.isnan(self._expected_rest)
        own.trial[:] = UNDECIDED if len(own.mask) else 0
        if self._advisor and not knows_rest:
            self._follow_guide(budget)
        if kept is not None:
            own.trial[:-1], own.trial[-1] = kept[1:], kept[-1]
        if own.now["survival"]:
            own.trial[own.now["free"] :] = own.best[own.now["free"] :] = 0
        if kept is not None or not self._done:
            self._try(budget)
        if kept is not None and abs(own.now["value"] - self._expected_rest) > 1e-6 * abs(
            self._expected_rest
        ):
            own.trial[:] = kept
            self._try(budget)
        if self._advisor and knows_rest:
            self._follow_guide(budget)

    def _try(self, budget: Budget) -> bool:
        """Play `trial` if it is the plan's first, or the budget allows. Return whether it did."""
        if self._done and budget.less(self._done).is_spent:
            return False
        self._own.now["kind"] = GIVEN if self._done else FRESH
        return spend(self._run, 1, None) > 0

    def _follow_guide(self, budget: Budget) -> None:
        """If its sequence is the best so far, note that, so that no equal one replaces it."""
        own = self._own
        now = self._own.now
        before = now["best_value"] if self._done else -math.inf
        now["follows"] = 0
        is_best = self._try(budget) and not self._traits.stochastic
        if is_best and (now["best_value"] > before or (own.best[0] == own.trial[0]).all()):
            scalars = now["best_value"], now["best_length"], now["best_ends"]
            self._guided = *scalars, own.best.copy(), own.best_rewards.copy()

    def _search_populations(
        self, population: populations.Population, generator: np.random.Generator, budget: Budget
    ) -> None:
        """Their share of the budget grows with how often they lately found the best sequence."""
        own = self._own
        now = self._own.now
        before = self._own.now["best_value"]
        budget = budget.share(1 if self._changes_fast else 0.05 + 0.85 * population.success)
        first = self._done
        population.begin(own.best)
        for rounds_left in range(populations.ROUNDS, 0, -1):
            share = budget.less(self._done - first).share(1 / rounds_left)
            size = math.inf
            if share.deadline:
                clock = time.perf_counter()
                size = 1.5 * (share.deadline - clock) * self._done / (clock - self._started)
            size = min(size, math.inf if share.simulations is None else share.simulations)
            size = min(size, populations.LARGEST)
            if size < populations.SMALLEST:
                break
            population.draw(generator, own.queue[: int(size)])
            now["next"] = 0
            now["queued"] = int(size)
            spend(self._run, int(size), share.deadline)
            count = int(now["next"])
            now["queued"] = 0
            if count >= populations.SMALLEST // 2:
                population.update(own.queue[:count], own.queue_values[:count])
        has_won = now["best_value"] > before if self._done > first else 0.3
        population.success += (has_won - population.success) / 8

    def _search_locally(self, budget: Budget) -> None:
        own = self._own
        first = self._done
        started = time.perf_counter()
        anneals = self._config.horizon is None and len(own.mask) > 0

        def run(count: int, _: int) -> tuple[int, bool]:
            if (done := self._done - first) and not self._traits.stochastic:
                spent = done / (budget.simulations or math.inf)
                if budget.deadline:
                    spent = max(
                        spent, (time.perf_counter() - started) / (budget.deadline - started)
                    )
                count = min(count, max(_RESTART_SIMULATIONS // 2, int(done / spent / 8)))
                (self._anneal if anneals else self._restart)(min(spent, 1), done)
            return self._run(count)

        if not budget.is_spent:
            spend(run, *budget)

    def _anneal(self, spent: float, done: int) -> None:
        self._own.now["heat"] = _HOT * (_COLD / _HOT) ** spent
        self._own.now["cooling"] = (_COLD / _HOT) ** (spent / done)

    def _restart(self, spent: float, done: int) -> None:
        """A large budget also climbs from random sequences, and then goes back to the best."""
        own = self._own
        life = _RESTART_SIMULATIONS * len(self._parts.sizes)
        restarts = 0.1 < spent < 0.7 and done > 3 * life * spent
        if own.now["life"] and not restarts:
            own.trial[:] = own.best
            own.now["kind"] = RESTART
        own.now["life"] = life * restarts

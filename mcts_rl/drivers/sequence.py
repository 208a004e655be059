"""Planning by improving one sequence of actions, which is carried from move to move."""

import math
import time

import numpy as np

from mcts_rl.compile.jit import Array, compiled, prepare
from mcts_rl.drivers.driver import Request
from mcts_rl.drivers.factored import FactoredSearch
from mcts_rl.drivers.plan import Plan
from mcts_rl.rng import draw_seed
from mcts_rl.search import sequences
from mcts_rl.search.budget import spend
from mcts_rl.search.sequence_state import FRESH, GIVEN, RESTART, UNDECIDED, new_sequences
from mcts_rl.worlds.world import World

_STORED_STATES = 24
_LIFE = 60  # simulations after a restart, for each part of an action
_HOT, _COLD = 0.1, 0.01  # temperatures, as shares of the usual loss of a trial


class SequenceSearch(FactoredSearch):
    search = "sequence"

    def __init__(self, world: World, request: Request) -> None:
        super().__init__(world, request, _STORED_STATES + 1)
        self._horizon = min(self._config.horizon or self._traits.horizon, self._traits.horizon)
        self._improve = self._callable(sequences.improve)
        self.forget()
        if self._traits.compiled:
            prepare(compiled(sequences.improve), self._own, self._simulator, 0)

    def forget(self) -> None:
        self._own = new_sequences(self._parts, self._horizon, self._listed)
        self._kept: Array | None = None  # the best sequence of the last plan
        self._promised = math.nan  # what it pays from its second step on, if it is whole

    def plan(self, generator: np.random.Generator, deadline: float | None) -> Plan:
        self._store_root()
        own, config, traits, now = self._own, self._config, self._traits, self._own.now
        horizon = min(self._horizon, self._steps_left or self._horizon)
        now["horizon"], now["stride"] = horizon, max(2, -(-horizon // _STORED_STATES))
        now["has_chance"], now["is_masked"] = traits.stochastic, self._world.has_masks
        now["gamma"], now["stored"], now["mirrors"], now["postpones"] = config.gamma, 0, 0, 0
        own.rng["state"], own.visits[:], self._steps = draw_seed(generator), 0, 0
        anneals = config.horizon is None and not traits.stochastic and len(own.mask) > 0
        starts, started, done = self._starts(), time.perf_counter(), 0

        def run(count: int, left: int) -> tuple[int, bool]:
            nonlocal done
            is_kept = done == 1 and math.isclose(now["value"], self._promised, rel_tol=1e-6)
            if done < len(starts) and not is_kept:
                own.trial[:], now["kind"], count = starts[done], GIVEN if done else FRESH, 1
            elif not traits.stochastic:
                spent = done / config.simulations if config.simulations else 0.0
                if deadline is not None:
                    spent = max(
                        spent, (time.perf_counter() - started) / max(deadline - started, 1e-9)
                    )
                count = min(count, max(_LIFE // 2, int(done / max(spent, 1e-9) / 8)))
                (self._anneal if anneals else self._restart)(min(spent, 1), done)
            self._steps += self._improve(own, self._simulator, count)
            self._note_result()
            self._world.check_traits()
            done += count
            return count, False

        now["heat"] = now["life"] = 0
        self._time(deadline)
        spend(run, config.simulations, deadline)
        self._time(None)
        self._world.check_traits()
        self._kept = own.best.copy()
        self._kept[horizon:] = self._kept[horizon - 1]
        is_whole = not traits.stochastic and (now["best_ends"] or horizon == self._steps_left)
        rest = (now["best_value"] - now["first_reward"]) / config.gamma
        self._promised = rest if is_whole else math.nan
        value = float(now["fresh_value" if traits.stochastic else "best_value"])
        line = own.best[: 1 if traits.stochastic else now["best_length"]]
        return self._plan_of(
            line, value, own.visits, own.values, simulations=done, nodes=self._steps
        )

    def _anneal(self, spent: float, done: int) -> None:
        self._own.now["heat"] = _HOT * (_COLD / _HOT) ** spent
        self._own.now["cooling"] = (_COLD / _HOT) ** (spent / done)

    def _restart(self, spent: float, done: int) -> None:
        """A large budget also climbs from random sequences, and then goes back to the best."""
        own, life = self._own, _LIFE * len(self._parts.sizes)
        restarts = 0.1 < spent < 0.7 and done > 3 * life * spent
        if own.now["life"] and not restarts:
            own.trial[:], own.now["kind"] = own.best, RESTART
        own.now["life"] = life * restarts

    def _starts(self) -> list[Array]:
        """The last sequence moved on by a step. If that fails its promise, also as it was."""
        kept, blank = (
            self._kept,
            np.full_like(self._own.best, UNDECIDED * bool(len(self._own.mask))),
        )
        if kept is None or not self._config.reuse:
            return [blank]
        moved = np.concatenate([kept[1:], kept[-1:]])
        return [moved] if math.isnan(self._promised) else [moved, kept]

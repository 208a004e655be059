"""Planning where hidden states are few: estimate a model from steps, and solve it for beliefs.

Rollouts must act blind, so they say little of what an observation is worth. A table of the odds
lets value iteration work that out. The table is kept from move to move.
"""

import collections
import itertools
import math
import time
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from mcts_rl.drivers.driver import Driver, Request
from mcts_rl.drivers.plan import Plan
from mcts_rl.errors import SettingError
from mcts_rl.search.budget import spend
from mcts_rl.search.point_based import Stage, action_values
from mcts_rl.search.protocols import ENDED, Traits
from mcts_rl.worlds.world import Restart, World

_MOST_STATES, _MOST_OBSERVATIONS = 64, 32  # at one step
_LONGEST = 100  # steps ahead
_FEWEST, _ENOUGH = 8, 5000  # samples of one action in one state


class _Samples:
    """What one action has done in one state."""

    def __init__(self) -> None:
        self.count = 0
        self.reward = 0.0
        self.outcomes = collections.Counter[tuple[Hashable, int]]()  # observation and next state
        self.observations = set[Hashable]()


class PointBasedSearch(Driver):
    _world: Any  # it `believes`

    def __init__(self, world: World, request: Request) -> None:
        super().__init__(world, request)
        if self._traits.hidden_outcomes:
            raise SettingError(
                "search=pbvi needs states that can be told apart, and at each step at most "
                f"{_MOST_STATES} of them and {_MOST_OBSERVATIONS} observations, which repeat; "
                "leave it out"
            )
        self._solving_seconds = 0.0
        self.forget()

    @staticmethod
    def supports(traits: Traits, request: Request) -> bool:
        return request.config.search == "pbvi"

    def forget(self) -> None:
        self._numbers: dict[Hashable, int] = {}
        self._states: list[tuple[Any, dict[int, _Samples]]] = []

    def plan(self, generator: np.random.Generator, deadline: float | None) -> Plan:
        simulator = self._world.simulator
        config = self._config
        legal = list(simulator.legal_actions())
        left = self._world.start_merging()[1]
        self._horizon = min(config.horizon or _LONGEST, left or math.inf)
        if not config.reuse:
            self.forget()
        roots = collections.Counter[int]()
        for stored, count in self._world.distinct_particles():
            simulator.load(stored)
            roots[self._number()] += count
        self._roots = list(roots)
        self._steps = 0

        def run(count: int, _: int) -> tuple[int, bool]:
            before = self._steps
            self._layers(count)
            return count, self._steps == before

        # The order of the samples depends on the batches, so without a deadline there is only one.
        end = deadline and deadline - self._solving_seconds
        batch = config.simulations or 1
        done = spend(run, config.simulations, end, first_batch=1 if deadline else batch)
        started = time.perf_counter()
        layers = self._layers(0)
        stages = {pair: self._stage(*pair) for pair in set(itertools.pairwise(layers))}
        ordered = [stages[pair] for pair in itertools.pairwise(layers)]
        belief = np.array([roots[state] for state in layers[0]]) / roots.total()
        values = action_values(ordered, belief, config.gamma)[legal]
        self._solving_seconds = time.perf_counter() - started
        visits = np.array([sum(self._states[x][1][a].count for x in roots) for a in legal])
        action = legal[values.argmax()]
        even = np.full(len(legal), 1 / len(legal))
        columns = np.array(legal), visits, values, even, 1.0 * np.equal(legal, action)
        return Plan(action, float(values.max()), None, done, (action,), *columns)

    def _number(self) -> int:
        """The number of the cursor's state, which is added if it is new."""
        simulator = self._world.simulator
        if (key := simulator.state_key()) not in self._numbers:
            self._numbers[key] = len(self._states)
            samples = {action: _Samples() for action in simulator.legal_actions()}
            self._states.append((simulator.stored(), samples))
        return self._numbers[key]

    def _layers(self, simulations: int) -> list[tuple[int, ...]]:
        """The states at each step ahead. A simulation is one more sample at each of those steps."""
        layers = [tuple(sorted(self._roots))]
        while layers[-1] and len(layers) <= self._horizon:
            if len(layers[-1]) > _MOST_STATES:
                self._give_up()
            pairs = [(x, a, own) for x in layers[-1] for a, own in self._states[x][1].items()]
            pairs.sort(key=lambda pair: pair[2].count)
            for rank, (state, action, own) in enumerate(pairs):
                share = (simulations + len(pairs) - 1 - rank) // len(pairs)
                for _ in range(min(max(share, _FEWEST * (not own.count)), _ENOUGH - own.count)):
                    self._sample(state, action, own)
            layers.append(tuple(sorted({x for *_, own in pairs for _, x in own.outcomes})))
        return layers

    def _sample(self, state: int, action: int, own: _Samples) -> None:
        simulator = self._world.simulator
        simulator.load(self._states[state][0])
        own.count += 1
        self._steps += 1
        own.reward += (simulator.advance(action)[0] - own.reward) / own.count
        if simulator.player != ENDED:
            own.outcomes[seen := simulator.information(), self._number()] += 1
            own.observations.add(seen)
            if len(own.observations) > _MOST_OBSERVATIONS:
                self._give_up()

    def _stage(self, states: Sequence[int], following: Sequence[int]) -> Stage:
        places = {state: place for place, state in enumerate(following)}
        rewards = np.full((self._traits.action_count, len(states)), math.nan)
        entries = []
        by_action = collections.defaultdict[int, dict[Any, int]](dict)
        for row, state in enumerate(states):
            for action, own in self._states[state][1].items():
                rewards[action, row] = own.reward
                shown = by_action[action]
                if len(own.observations) == own.count >= _FEWEST:  # no observation repeats
                    self._give_up()
                for (seen, after), count in own.outcomes.items():
                    place = action, shown.setdefault(seen, len(shown)), row, places[after]
                    entries.append((place, count / own.count))
        if (observations := max(1, *map(len, by_action.values()))) > _MOST_OBSERVATIONS:
            self._give_up()
        transitions = np.zeros((len(rewards), observations, len(states), len(following)))
        for place, odds in entries:
            transitions[place] = odds
        return Stage(transitions, rewards)

    def _give_up(self) -> None:
        self._world.hidden_outcomes = True
        raise Restart

"""Search in a one-player world whose states repeat.

A tree would meet each state anew along every path, and mean backups over a cycle average good play
with bad. So here equal states merge, a simulation restores any stored state and takes one step from
it, and values come from value iteration over the counted outcomes, for the steps that are left.
"""

import collections
import itertools
from collections.abc import Hashable, Sequence
from typing import Any, Protocol

import numpy as np

from mcts_rl.compile.jit import Array
from mcts_rl.search.value_iteration import Model, Solution, solve

_FRONTIER_TURNS = 4  # while edges are untried, only one simulation in this many samples again
_SMALLEST_ROUND, _LARGEST_ROUND = 32, 8192  # simulations between two solutions
_STEADY = 0.25  # the share of samples for an edge that has always done the same
_MOST_SEEN = 64  # observations that an edge remembers
EDGE_BYTES = 500  # as Python objects, with a few outcomes


class _Explorer(Protocol):
    """A cursor over a world's states, as in `Simulator`."""

    deterministic: bool

    def resume(self, stored: Any) -> None:
        """Move the cursor to a stored state. Chance events after it are drawn afresh."""

    def has_room(self) -> bool:
        """Whether there is memory for more states than have been described."""

    def forget(self) -> None:
        """All states have been dropped."""

    def move(self, action: int) -> tuple[float, Hashable, Hashable]:
        """Act. Return the reward, a key that equal states share, and one for the observation.

        The first key is None at the end of the episode, and the second if it is not to be checked.
        """

    def describe(self, steps_left: int) -> tuple[Any, Sequence[int], Array, float]:
        """Store the cursor. Return that, its actions, their priors, and its estimated value."""


class HiddenOutcome(Exception):
    """An action leads to states that the observation does not tell apart, so a graph would peek."""


class _Edge:
    __slots__ = ("action", "outcomes", "prior", "reward", "seen", "state", "varies", "visits")

    def __init__(self, state: "_State", action: int, prior: float) -> None:
        self.state, self.action, self.prior = state, action, prior
        self.visits = 0
        self.reward = 0.0
        self.varies = False
        self.outcomes: dict[_State, int] = {}  # how often each came; the rest ended the episode
        self.seen: dict[Hashable, _State] = {}  # the outcome behind each observation

    def note_seen(self, observation: Hashable, child: "_State") -> None:
        """Raise HiddenOutcome if an observation fits two states, or if only the states repeat."""
        if len(self.seen) < _MOST_SEEN or observation in self.seen:
            is_ambiguous = self.seen.setdefault(observation, child) is not child
            is_noisy = len(self.seen) == sum(self.outcomes.values()) >= 4 * len(self.outcomes) > 4
            if is_ambiguous or is_noisy:
                raise HiddenOutcome


class _State:
    __slots__ = ("depth", "edges", "estimate", "key", "stored")

    def __init__(self, key: Hashable, depth: int, stored: Any, estimate: float) -> None:
        self.key, self.depth, self.stored, self.estimate = key, depth, stored, estimate
        self.edges: list[_Edge] = []


class Graph:
    """At most `state_limit` states. After `update`, `edges` lines up with `solution.values`."""

    solution: Solution

    def __init__(
        self, explorer: _Explorer, gamma: float, state_limit: int, generator: np.random.Generator
    ) -> None:
        self._explorer = explorer
        self._gamma = gamma
        self._generator = generator
        self._most_states = self._state_limit = state_limit
        self._turns = itertools.count(1)
        self._states: dict[Hashable, _State] = {}
        self._untried: collections.deque[_Edge] = collections.deque()
        self._again: list[_Edge] = []
        self.edges: list[_Edge] = []
        self.complete = False  # whether every edge within reach has been tried

    def knows(self, key: Hashable) -> bool:
        return key in self._states

    def start(self, key: Hashable, steps_left: int, bootstraps: bool, keep: bool) -> None:
        """Make the cursor's state the root. What is known stays if `keep` and it is known."""
        self._steps_left = steps_left
        self._bootstraps = bootstraps
        if not keep or key not in self._states or len(self._states) >= self._state_limit:
            self._drop(list(self._states.values()))
            self._state_limit = self._most_states
            self._explorer.forget()
            self._add(key, 0)
        self.root = self._states[key]
        self._untried.clear()
        self._again = []

    def simulate(self, count: int, settle: bool) -> tuple[int, bool]:
        """Run up to `count` simulations. Return how many ran, and whether all is known."""
        for done in range(1, count + 1):
            explores = self._explorer.deterministic or next(self._turns) % _FRONTIER_TURNS
            if not self._again and not (self._untried and explores):
                self._plan_round()
            while self._untried and self._untried[0].visits:
                self._untried.popleft()
            self._sample(
                self._untried.popleft() if self._untried and explores else self._again.pop()
            )
            if settle and self._explorer.deterministic and not self._untried:
                return done, True
        return count, False

    def _sample(self, edge: _Edge) -> None:
        self._explorer.resume(edge.state.stored)
        reward, key, observation = self._explorer.move(edge.action)
        child = self._states.get(key)
        if key is not None and child is None:
            depth = edge.state.depth + 1
            if len(self._states) < self._state_limit:
                child = self._add(key, depth)
                if not self._explorer.has_room():
                    self._state_limit = len(self._states)
            else:
                reward += self._gamma * self._explorer.describe(self._steps_left - depth)[3]
        usual = edge.outcomes.get(child, 0) == edge.visits if child else not edge.outcomes
        edge.varies |= edge.visits > 0 and not (usual and reward == edge.reward)
        edge.visits += 1
        edge.reward += (reward - edge.reward) / edge.visits
        if child:
            edge.outcomes[child] = edge.outcomes.get(child, 0) + 1
            if observation is not None:
                edge.note_seen(observation, child)

    def _add(self, key: Hashable, depth: int) -> _State:
        stored, actions, priors, estimate = self._explorer.describe(self._steps_left - depth)
        state = self._states[key] = _State(key, depth, stored, estimate)
        order = np.lexsort((self._generator.random(len(actions)), -priors)).tolist()
        state.edges = [_Edge(state, actions[index], float(priors[index])) for index in order]
        if depth < self._steps_left:
            self._untried.extend(state.edges)
        return state

    def _drop(self, states: list[_State]) -> None:
        for state in states:
            del self._states[state.key]
            state.edges = []  # breaks the cycles, so that the memory is free at once

    def update(self) -> None:
        """Drop the states that the root cannot reach, and value the others."""
        index = {self.root: 0}
        order = [self.root]
        self.root.depth = 0
        children, counts = [], []
        for state in order:
            for edge in state.edges:
                for child, count in edge.outcomes.items():
                    if child not in index:
                        index[child] = len(order)
                        child.depth = state.depth + 1
                        order.append(child)
                    children.append(index[child])
                    counts.append(count)
        if len(order) < len(self._states):
            self._drop([state for state in self._states.values() if state not in index])
        self.index = index
        self.edges = [edge for state in order for edge in state.edges]
        visits = np.array([edge.visits for edge in self.edges])
        widths = [len(edge.outcomes) for edge in self.edges]
        self._model = Model(
            first_edge=np.cumsum([0, *(len(state.edges) for state in order)]),
            estimates=np.array([state.estimate for state in order]),
            visits=visits,
            rewards=np.array([edge.reward for edge in self.edges]),
            first_outcome=np.cumsum([0, *widths]),
            children=np.array(children, np.int64),
            chances=np.array(counts, float) / np.repeat(visits, widths),
        )
        self.solution = solve(self._model, self._steps_left, self._gamma, self._bootstraps)
        self._in_reach = np.array([edge.state.depth < self._steps_left for edge in self.edges])
        self.complete = bool(visits[self._in_reach].all()) and len(order) < self._state_limit

    def _plan_round(self) -> None:
        """Choose the next edges to sample: half evenly, half where good play will soon be."""
        self.update()
        visits = self._model.visits
        reach = self._in_reach
        self._untried = collections.deque(itertools.compress(self.edges, reach & (visits == 0)))
        soon = np.repeat(self.solution.occupancy, np.diff(self._model.first_edge))
        weights = soon / soon.sum() + reach / reach.sum()
        weights *= np.where([edge.varies or edge.visits < 4 for edge in self.edges], 1, _STEADY)
        size = min(max(_SMALLEST_ROUND, int(visits.sum()) // 4, len(visits)), _LARGEST_ROUND)
        # Bisect for the level at which bringing each edge up to its share takes `size` samples.
        low, high = 0.0, float((size + visits.max()) / weights.max())
        for _ in range(20):
            level = (low + high) / 2
            is_too_low = (level * weights - visits).clip(0).sum() < size
            low, high = (level, high) if is_too_low else (low, level)
        owed = np.cumsum((high * weights - visits).clip(0))
        picks = np.searchsorted(
            owed, (np.arange(size) + self._generator.random()) * owed[-1] / size
        )
        self._again = [self.edges[pick] for pick in self._generator.permutation(picks).tolist()]

    def best_line(self) -> list[_Edge]:
        """Best play through the likeliest outcomes, until it ends or meets itself."""
        line: dict[_State, _Edge] = {}
        state = self.root
        while state not in line and len(line) < self._steps_left:
            if (best := self.solution.best[self.index[state]]) < 0:
                break
            edge = line[state] = self.edges[best]
            if max(edge.outcomes.values(), default=0) <= edge.visits - sum(edge.outcomes.values()):
                break
            state = max(edge.outcomes, key=edge.outcomes.__getitem__)
        return list(line.values())

"""Deterministic problems as plain Python environments, each with its optimum or usual heuristic.

Each reset draws a new instance. `reference()` gives the return to compare with.
"""

import gymnasium as gym
import numba
import numpy as np
from gymnasium import spaces


class Choosing(gym.Env):
    """Each action takes one of the items that are still open. A prior needs it to show them."""

    def __init__(self, count, shows):
        self.count, self.action_space, self.shows = count, spaces.Discrete(count), shows
        parts = {
            k: spaces.Box(-np.inf, np.inf, np.shape(x), float) for k, x in self.reset()[0].items()
        }
        self.observation_space = spaces.Dict(parts | {"action_mask": spaces.MultiBinary(count)})

    def observe(self):
        return {"action_mask": self.open.copy()} | (self.shown() if self.shows else {})

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.open = np.ones(self.count, np.int8)
        self.draw(self.np_random)
        return self.observe(), {}

    def step(self, action):
        self.open[action] = 0
        reward = float(self.take(int(action)))
        return self.observe(), reward, not self.open.any(), False, {}


class Tour(Choosing):
    """The travelling salesman. The reference is the optimum (Held and Karp 1962)."""

    def __init__(self, shows=False, cities=20):
        super().__init__(cities, shows)

    def draw(self, rng):
        self.points = rng.random((self.count, 2))
        self.table = np.linalg.norm(self.points[:, None] - self.points, axis=-1)
        self.city = self.open[0] = 0

    def shown(self):
        return {"points": self.points.copy(), "distances": self.table[self.city].copy()}

    def take(self, city):
        length, self.city = self.table[self.city, city], city
        return -length - (not self.open.any()) * self.table[city, 0]

    def reference(self):
        return -_shortest_tour(self.table)


@numba.njit
def _shortest_tour(table):
    count = len(table) - 1
    shortest = np.full((1 << count, count), np.inf)
    for visited in range(1, 1 << count):
        for last in range(count):
            before = visited ^ 1 << last
            if before == 0:
                shortest[visited, last] = table[0, last + 1]
            for other in range(count * (before < visited)):
                length = shortest[before, other] + table[other + 1, last + 1]
                shortest[visited, last] = min(shortest[visited, last], length)
    return (shortest[-1] + table[1:, 0]).min()


class Knapsack(Choosing):
    """The reference is the optimum, by dynamic programming."""

    def __init__(self, shows=False):
        super().__init__(40, shows)

    def shown(self):
        return {
            "weights": 1.0 * self.weights,
            "values": 1.0 * self.values,
            "room": np.array(1.0 * self.room),
        }

    def draw(self, rng):
        self.weights, self.values = rng.integers(5, 50, (2, self.count))
        self.room = int(self.weights.sum()) // 3

    def take(self, item):
        self.room -= int(self.weights[item])
        self.open &= self.weights <= self.room
        return self.values[item]

    def reference(self):
        best = np.zeros(self.room + 1)
        for weight, value in zip(self.weights, self.values, strict=True):
            best[weight:] = np.maximum(best[weight:], best[:-weight] + value)
        return best[-1]


class Tardiness(Choosing):
    """Jobs on one machine. The reference is the rule of apparent tardiness cost, with k = 2."""

    def __init__(self, shows=False):
        super().__init__(20, shows)

    def shown(self):
        return {
            "lengths": 1.0 * self.lengths,
            "weights": 1.0 * self.weights,
            "due": self.due - self.time,
        }

    def draw(self, rng):
        self.lengths, self.weights = (
            rng.integers(1, 100, self.count),
            rng.integers(1, 10, self.count),
        )
        self.due, self.time = rng.uniform(0.1, 0.7, self.count) * self.lengths.sum(), 0

    def take(self, job):
        self.time += int(self.lengths[job])
        return -self.weights[job] * max(0, self.time - self.due[job])

    def reference(self):
        total = 0.0
        while self.open.any():
            slack = np.maximum(self.due - self.lengths - self.time, 0)
            urgency = np.exp(-slack / (2 * self.lengths[self.open > 0].mean()))
            total += self.step((self.open * urgency * self.weights / self.lengths).argmax())[1]
        return total


class FlowShop(Choosing):
    """15 jobs on 5 machines, paid only at the end. The reference is NEH (Nawaz and others 1983)."""

    def __init__(self, shows=False):
        super().__init__(15, shows)

    def shown(self):
        return {"lengths": np.array(self.lengths, float), "free": np.array(self.free, float)}

    def draw(self, rng):
        self.lengths, self.free = (
            tuple(map(tuple, rng.integers(1, 100, (15, 5)).tolist())),
            (0,) * 5,
        )

    def after(self, free, job):
        times = [0]
        for ready, length in zip(free, self.lengths[job], strict=True):
            times.append(max(times[-1], ready) + length)
        return tuple(times[1:])

    def take(self, job):
        self.free = self.after(self.free, job)
        return 0 if self.open.any() else -self.free[-1]

    def reference(self):
        def makespan(order, free=self.free):
            for job in order:
                free = self.after(free, job)
            return free[-1]

        order = []
        for job in sorted(range(self.count), key=lambda job: -sum(self.lengths[job])):
            tries = ([*order[:at], job, *order[at:]] for at in range(len(order) + 1))
            order = min(tries, key=makespan)
        return -makespan(order)

"""Problems with chance as plain Python environments, each solved exactly by backward induction.

`regret(action)` is the expected return that an action loses in the present state. An episode's
score is `optimum()` less its regrets, which has the mean of its return and far less noise.
"""

import functools

import gymnasium as gym
import numpy as np
from gymnasium import spaces
from scipy import stats


def poisson_odds(mean, count):
    """The last count stands for all from there on."""
    odds = stats.poisson.pmf(np.arange(count), mean)
    return np.append(odds[:-1], 1 - odds[:-1].sum())


class LostSales(gym.Env):
    """30 days. Orders take two, demand is Poisson(5), holding costs 1 and a lost sale 9."""

    def __init__(self, products=1):
        self.products, self.action_space = products, spaces.MultiDiscrete([11] * products)
        self.observation_space = spaces.Dict(
            stock=spaces.Box(0, 500, (products,), np.int64),
            pipeline=spaces.Box(0, 10, (2, products), np.int64),
            day=spaces.Discrete(31),
        )

    def observe(self):
        return {"stock": self.stock.copy(), "pipeline": self.pipeline.copy(), "day": self.day}

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.stock, self.pipeline = np.full(self.products, 5), np.full((2, self.products), 5)
        self.day = 0
        return self.observe(), {}

    def step(self, action):
        left = self.stock + self.pipeline[0] - self.np_random.poisson(5, self.products)
        self.stock, self.pipeline = np.maximum(left, 0), np.array([self.pipeline[1], action])
        self.day += 1
        return self.observe(), -float(np.maximum(left, -9 * left).sum()), self.day == 30, False, {}

    @staticmethod
    @functools.cache
    def tables(level=None):
        """Q[day][on hand with today's arrival, tomorrow's arrival, order], for the best play or
        for ordering up to `level`."""
        held, coming, order, demand = np.ogrid[:100, :11, :11, :30]
        left, value, tables = held - demand, np.zeros((100, 11)), []
        for _ in range(30):
            later = value[(left.clip(0) + coming).clip(0, 99), order]
            tables.append((later - np.maximum(left, -9 * left)) @ poisson_odds(5, 30))
            ordered = ((level or 0) - held - coming).clip(0, 10)[..., 0]
            value = (
                np.take_along_axis(tables[-1], ordered, 2)[..., 0] if level else tables[-1].max(2)
            )
        return tables[::-1]

    def optimum(self):
        return self.products * self.tables()[0][10, 5].max()

    def reference(self):
        """The expected return of the best order-up-to level."""
        return self.products * max(self.tables(x)[0][10, 5, x - 15] for x in range(16, 24))

    def regret(self, action):
        held = np.minimum(self.stock + self.pipeline[0], 99)
        values = self.tables()[self.day][held, self.pipeline[1]]
        return (values.max(1) - values[np.arange(self.products), action]).sum()


class Tabular(gym.Env):
    """A state is some whole numbers, shown as floats. `outcome` takes arrays too."""

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.state, self.day = self.start, 0
        return np.array([*self.state, 0], np.float32), {}

    def step(self, action):
        draw = int(self.cuts.searchsorted(self.np_random.random()))
        *state, reward = self.outcome(self.day, *self.state, int(action), draw)
        self.state, self.day = tuple(map(int, state)), self.day + 1
        seen = np.array([*self.state, self.day], np.float32)
        return seen, float(reward), self.day == self.days, False, {}

    def __init__(self):
        self.observation_space = spaces.Box(0, 100, (len(self.sizes) + 1,))
        self.cuts = np.cumsum(self.odds)[:-1]

    @classmethod
    @functools.cache
    def tables(cls):
        grid = np.ogrid[tuple(map(slice, (*cls.sizes, cls.action_space.n, len(cls.odds))))]
        value, tables = np.zeros(cls.sizes), []
        for day in reversed(range(cls.days)):
            *state, reward = cls.outcome(day, *grid)
            tables.append((reward + value[tuple(state)]) @ cls.odds)
            value = tables[-1].max(-1)
        return tables[::-1]

    def optimum(self):
        return self.tables()[0][self.start].max()

    reference = optimum

    def regret(self, action):
        values = self.tables()[self.day][self.state]
        return values.max() - values[action]


class Reservoir(Tabular):
    """Release water at a price that wanders. What overflows is lost."""

    sizes, start, days, action_space = (31, 7), (10, 3), 24, spaces.Discrete(8)
    odds = np.outer(poisson_odds(3, 9), [0.3, 0.4, 0.3]).ravel()

    @staticmethod
    def outcome(day, level, price, action, draw):
        released = np.minimum(level, action)
        after = np.minimum(level - released + draw // 3, 30)
        return (
            after,
            np.minimum(np.maximum(price + draw % 3 - 1, 0), 6),
            (1 + price) * released**0.7,
        )


class Pricing(Tabular):
    """Sell 30 seats in 20 days. Up to six buyers come each day, all with the same top price."""

    sizes, start, days, action_space = (31,), (30,), 20, spaces.Discrete(10)
    odds = np.outer(poisson_odds(3, 7), np.full(10, 0.1)).ravel()

    @staticmethod
    def outcome(day, seats, action, draw):
        sold = np.minimum(seats, draw // 10 * (draw % 10 + day // 7 >= action))
        return seats - sold, sold * (20 + 10 * action)


class Queues(Tabular):
    """One server picks among three queues. Each waiting job costs, and a full queue costs more."""

    sizes, start, days, action_space = (9, 9, 9), (3, 3, 3), 40, spaces.Discrete(3)
    odds = np.outer([0.25, 0.2, 0.15, 0.4], np.full(10, 0.1)).ravel()

    @staticmethod
    def outcome(day, first, second, third, action, draw):
        after, cost = [], 0
        for queue, (length, rate, price) in enumerate(
            [(first, 9, 1), (second, 5, 3), (third, 7, 1.5)]
        ):
            waiting = np.maximum(length - ((action == queue) & (draw % 10 < rate)), 0)
            waiting = waiting + (draw // 10 == queue)
            after.append(np.minimum(waiting, 8))
            cost = cost + price * waiting + 20 * (waiting > 8)
        return *after, -cost


class Maintenance(Tabular):
    """Run, service or replace two machines that wear. A worn one makes less."""

    sizes, start, days, action_space = (12, 12), (0, 4), 40, spaces.Discrete(5)
    odds = np.outer([0.4, 0.4, 0.2], [0.4, 0.4, 0.2]).ravel()

    @staticmethod
    def outcome(day, first, second, action, draw):
        after, paid = [], 0
        for machine, (wear, more) in enumerate([(first, draw // 3), (second, draw % 3)]):
            serviced, replaced = action == 1 + machine, action == 3 + machine
            paid = paid + 10 - wear**2 / 10 - 9 * serviced - 16 * replaced
            after.append(np.minimum(np.maximum(wear - 3 * serviced, 0) * (1 - replaced) + more, 11))
        return *after, paid


class Fishery(Tabular):
    """Catch some of a stock that grows back at a random rate."""

    sizes, start, days, action_space = (21,), (12,), 15, spaces.Discrete(7)
    odds = np.array([0.2, 0.3, 0.3, 0.2])

    @staticmethod
    def outcome(day, stock, action, draw):
        caught = np.minimum(stock, action)
        left = stock - caught
        return np.minimum(left + draw * left * (24 - left) // 80, 20), caught * (1 + stock / 10)


class Bidding(Tabular):
    """Spend a budget in 25 second-price auctions. Each lot's worth is shown before the bid."""

    sizes, start, days, action_space = (26, 3), (25, 1), 25, spaces.Discrete(7)
    odds = np.full(18, 1 / 18)

    @staticmethod
    def outcome(day, budget, worth, action, draw):
        rival = 1 + draw // 3
        wins = np.minimum(action, budget) >= rival
        return budget - wins * rival, draw % 3 + 0 * budget, wins * (1 + 2 * worth)

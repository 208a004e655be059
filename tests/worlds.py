"""Small environments whose right answers are known."""

import gymnasium as gym
import numpy as np

import mcts_rl


class Table(gym.Env):
    """`moves[state][action]` is (reward, next state), or a list of equally likely such pairs.

    The episode starts in state 0, and ends in a state that `moves` lacks.
    """

    def __init__(self, moves, start=0):
        self.moves, self.first = moves, start
        self.action_space = gym.spaces.Discrete(len(moves[0]), start=start)
        self.observation_space = gym.spaces.Discrete(1000)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.state = 0
        return self.state, self.info()

    def step(self, action):
        outcome = self.moves[self.state][action - self.first]
        if isinstance(outcome, list):
            outcome = outcome[self.draw(len(outcome))]
        reward, self.state = outcome
        return self.state, reward, self.state not in self.moves, False, self.info()

    def draw(self, count):
        return self.np_random.integers(count)

    def info(self):
        return {}


END = 999


def bandit(*rewards):
    return Table({0: [(reward, END) for reward in rewards]})


def gamble(kind=Table):
    """Action 0 pays nothing. Action 1 pays +1 with chance 0.4, and otherwise -1."""
    return kind({0: [(0, END), [(1, END)] * 2 + [(-1, END)] * 3]})


def first_plan(env, agent="auto", seed=0, **arguments):
    observation, info = env.reset(seed=seed)
    return mcts_rl.Planner(env, agent, seed=seed, **arguments).plan(observation, info)


def game(name, moves="", **options):
    """A two-sided board game after `moves`."""
    board = options.pop("board", None)
    env = gym.make(f"mcts_rl/{name}-v0", opponent=None, **options)
    env.reset(options={"moves": moves, "board": board})
    return env


class Nim(gym.Env):
    """Take 1 to 3 stones. Whoever takes the last one wins."""

    observation_space, action_space = gym.spaces.Discrete(30), gym.spaces.Discrete(3)

    def __init__(self, stones=9):
        self.start = stones

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.stones, self.player = self.start, 0
        return self.stones, {"to_play": 0}

    def step(self, action):
        self.stones, self.player = max(0, self.stones - action - 1), 1 - self.player
        won = self.stones == 0
        return self.stones, float(won), won, False, {"to_play": self.player}


class Tour(gym.Env):
    """The travelling salesman, with a row of the observation for each city."""

    def __init__(self, cities=10):
        self.cities, self.action_space = cities, gym.spaces.Discrete(cities)
        self.observation_space = gym.spaces.Dict(
            distances=gym.spaces.Box(0, 2, (cities,), float),
            action_mask=gym.spaces.MultiBinary(cities),
        )

    def observe(self):
        return {"distances": self.table[self.city].copy(), "action_mask": self.open.copy()}

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        points = self.np_random.random((self.cities, 2))
        self.table = np.linalg.norm(points[:, None] - points, axis=-1)
        self.city, self.open = 0, (np.arange(self.cities) > 0).astype(np.int8)
        return self.observe(), {}

    def step(self, action):
        assert self.open[action]
        length, self.city, self.open[action] = self.table[self.city, action], action, 0
        ended = not self.open.any()
        return self.observe(), -length - ended * self.table[action, 0], ended, False, {}


def nearest(observation):
    return int(np.where(observation["action_mask"], observation["distances"], 9).argmin())


class Aim(gym.Env):
    """For three steps, match each part of the action with a number that is shown."""

    def __init__(self, space, noise=0.0):
        self.action_space, self.noise = space, noise
        self.observation_space = gym.spaces.Box(0, 4, space.shape or (1,), np.int64)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.goal, self.left = self.np_random.integers(5, size=self.observation_space.shape), 3
        return self.goal, {}

    def step(self, action):
        reward = -np.abs(action - self.goal).sum()
        reward += self.noise and self.np_random.normal(0, self.noise)
        self.goal, self.left = (self.goal + 2) % 5, self.left - 1
        return self.goal, float(reward), not self.left, False, {}


class Tiger(gym.Env):
    """Listen, or open door 1 or 2. A growl tells the tiger's door, but 15% of them mislead."""

    observation_space = action_space = gym.spaces.Discrete(3)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.tiger = 1 + int(self.np_random.random() < 0.5)
        return 0, {}

    def step(self, action):
        if action == 0:
            return self.hear(), -1.0, False, False, {}
        reward = -100.0 if action == self.tiger else 10.0
        self.tiger = 1 + int(self.np_random.random() < 0.5)
        return 0, reward, False, False, {}

    def hear(self):
        return self.tiger if self.np_random.random() < 0.85 else 3 - self.tiger


class ThreePicks(gym.Env):
    """Each of three players picks a number, and is paid it."""

    action_space = gym.spaces.Discrete(2)
    observation_space = gym.spaces.Discrete(4)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.turn = 0
        return 0, {"to_play": 0}

    def step(self, action):
        rewards = [float(action * (player == self.turn)) for player in range(3)]
        self.turn += 1
        info = {"to_play": self.turn % 3, "rewards": rewards}
        return self.turn, float(action), self.turn == 3, False, info

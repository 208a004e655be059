"""What search adds to a Python step: `python benchmarks/python_path.py [PART...]`."""

import math
import random
import statistics
import time

import gymnasium as gym
import numpy as np
from timing import run_parts, seconds_of

import mcts_rl

RUNS, STEP_SECONDS = 9, 10e-6
clock = time.perf_counter


class Timed(gym.Env):
    """A walk whose step takes 10 µs. The class adds up the time inside its three methods."""

    action_space, observation_space = gym.spaces.Discrete(4), gym.spaces.Discrete(1001)
    spent = [0.0]

    def __init__(self, length, has_chance=False):
        self.length, self.has_chance = length, has_chance

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.place, self.steps = 0, 0
        return 0, {}

    def step(self, action):
        started = clock()
        slip = self.has_chance and self.np_random.random() < 0.2
        self.place, self.steps = (7 * self.place + action + slip) % 1001, self.steps + 1
        result = self.place, self.place % 10 / 10, self.steps == self.length, False, {}
        while (now := clock()) < started + STEP_SECONDS:
            pass
        self.spent[0] += now - started
        return result

    def get_state(self):
        started, state = clock(), (self.place, self.steps)
        self.spent[0] += clock() - started
        return state

    def set_state(self, state):
        started, (self.place, self.steps) = clock(), state
        self.spent[0] += clock() - started


def share():
    """The share of a plan of 1,000 simulations that is spent in the environment."""
    for length, has_chance in ((100, False), (30, False), (10, False), (30, True), (10, True)):
        env, shares = Timed(length, has_chance), []
        planner = mcts_rl.Planner(env, "uct:reuse=false", simulations=1000, seed=0)
        planner.plan(*(view := env.reset(seed=0)))
        for _ in range(RUNS):
            Timed.spent[0] = 0.0
            seconds = seconds_of(planner.plan, *view)
            shares.append(Timed.spent[0] / seconds)
        print(f"{length} steps{', with chance' * has_chance}: {statistics.median(shares):.1%}")


class Tour(gym.Env):
    """The travelling salesman, with a mask in the observation."""

    def __init__(self, cities):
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
        length, self.city, self.open[action] = self.table[self.city, action], action, 0
        ended = not self.open.any()
        return self.observe(), -float(length + ended * self.table[action, 0]), ended, False, {}


def clone_tour(env):
    other = object.__new__(Tour)
    vars(other).update(vars(env), open=env.open.copy())
    return other


def clone_plainly(env):
    """For an environment whose steps replace its attributes, and change none in place."""
    other = object.__new__(type(env))
    vars(other).update(vars(env))
    return other


def small_uct(root, clone, legal, weight, simulations):
    """The baseline: open-loop UCT, with a node as [visits, total, children]."""
    tree = [0, 0.0, {}]
    for _ in range(simulations):
        env, node, path, total, ended = clone(root), tree, [tree], 0.0, False
        while not ended and (node is tree or node[0]):
            children, log = node[2], math.log(node[0] + 1)
            untried = [action for action in legal(env) if action not in children]
            if untried:
                children[action := random.choice(untried)] = [0, 0.0, {}]
            else:
                action = max(
                    children,
                    key=lambda a, c=children, t=log: (
                        c[a][1] / c[a][0] + weight * math.sqrt(t / c[a][0])
                    ),
                )
            _, reward, ended, _, _ = env.step(action)
            path.append(node := children[action])
            total += reward
        while not ended:
            _, reward, ended, _, _ = env.step(random.choice(legal(env)))
            total += reward
        for node in path:
            node[0], node[1] = node[0] + 1, node[1] + total


def against_small_uct():
    """Simulations a second, at 1,000 a plan."""
    cases = {  # the weight of exploration is about the span of returns, as ours is
        "Tour of 20": (Tour(20), clone_tour, lambda env: env.open.nonzero()[0].tolist(), 6),
        "Tour of 8": (Tour(8), clone_tour, lambda env: env.open.nonzero()[0].tolist(), 3),
        "CartPole": (gym.make("CartPole-v1").unwrapped, clone_plainly, lambda _: (0, 1), 80),
        "FrozenLake": (
            gym.make("FrozenLake-v1").unwrapped,
            clone_plainly,
            lambda _: (0, 1, 2, 3),
            1,
        ),
        "10 µs steps": (Timed(30), clone_plainly, lambda _: (0, 1, 2, 3), 10),
    }
    for name, (env, clone, legal, weight) in cases.items():
        planner = mcts_rl.Planner(env, "uct:reuse=false,twin=false", simulations=1000, seed=0)
        planner.plan(*(view := env.reset(seed=0)))
        runs = [
            (
                seconds_of(planner.plan, *view),
                seconds_of(small_uct, env, clone, legal, weight, 1000),
            )
            for _ in range(RUNS)
        ]
        ours, theirs = (1000 / statistics.median(x) for x in zip(*runs, strict=True))
        print(f"{name}: {ours:,.0f} against {theirs:,.0f}, {ours / theirs:.2f}x")


def costs():
    """Microseconds, as `check` reports them."""
    grid, atari = "minigrid:MiniGrid-DoorKey-8x8-v0", "ale_py:ALE/MsPacman-v5"
    for name in ("CartPole-v1", "Taxi-v4", "Hopper-v5", grid, atari):
        found = mcts_rl.check(name, seed=0)
        snapshot, step = 1e6 * found.snapshot_seconds, 1e6 * found.step_seconds
        print(f"{name}: {snapshot:.0f} to save and restore, and {step:.0f} for a step")


if __name__ == "__main__":
    run_parts(share, against_small_uct, costs)

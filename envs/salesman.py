"""Compiled rules with parameters and a mask: the travelling salesman, on new cities at each reset.

mcts-rl plan envs.salesman:Salesman-v0 --set cities=30 --seconds 0.05
"""

import math

import gymnasium as gym
import numpy as np

import mcts_rl


class Salesman(mcts_rl.Rules):
    """The tour starts and ends at city 0. An action is the next city, and costs its distance."""

    def __init__(self, cities=20):
        self.state = [("city", np.int32), ("visits", np.int32), ("visited", bool, (cities,))]
        self.params = {"points": np.zeros((cities, 2)), "distances": np.zeros((cities, cities))}
        self.action_space = gym.spaces.Discrete(cities)
        self.observation_space = gym.spaces.Dict(
            distances=gym.spaces.Box(0, 2, (cities,)), visited=gym.spaces.MultiBinary(cities)
        )

    def start(state, params, rng):
        """Only `start` may write to `params`. Search never copies them with a state."""
        points = params.points
        for city in range(len(points)):
            points[city, 0], points[city, 1] = rng.random(), rng.random()
            for other in range(city):
                x, y = points[city] - points[other]
                params.distances[city, other] = params.distances[other, city] = math.hypot(x, y)
        state.visited[0], state.visits = True, 1

    def legal(state, params, mask):
        for city in range(len(mask)):
            mask[city] = not state.visited[city]

    def step(state, params, action, rng, rewards):
        rewards[0] = -params.distances[state.city, action]
        state.city, state.visited[action] = action, True
        state.visits += 1
        if state.visits < len(state.visited):
            return 0
        rewards[0] -= params.distances[action, 0]
        return mcts_rl.ENDED

    def observe(state, params, player, out):
        for city in range(len(state.visited)):
            out.distances[city] = params.distances[state.city, city]
            out.visited[city] = state.visited[city]

    def action_name(self, state, action):
        return f"{state.city}-{action}"


gym.register("Salesman-v0", lambda **options: mcts_rl.CompiledEnv(Salesman(**options)))

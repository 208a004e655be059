"""A plain Python environment: stock a shop for 30 days of random demand. It needs no hooks.

mcts-rl check envs.inventory:Inventory-v0
mcts-rl evaluate envs.inventory:Inventory-v0 --baseline random --games 10 --simulations 200
"""

import gymnasium as gym
import numpy as np

CAPACITY, MEAN_DEMAND = 10, 3
PRICE, UNIT_COST, DELIVERY_COST, STORAGE_COST = 5.0, 2.0, 4.0, 0.5


class Inventory(gym.Env):
    """The observation is the stock, and the action is how much to order."""

    def __init__(self):
        self.observation_space = gym.spaces.Discrete(CAPACITY + 1)
        self.action_space = gym.spaces.Discrete(CAPACITY + 1)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.stock = 0
        return self.stock, {}

    def step(self, action):
        order = int(action)
        sold = min(self.stock + order, int(self.np_random.poisson(MEAN_DEMAND)))
        self.stock += order - sold
        costs = UNIT_COST * order + DELIVERY_COST * (order > 0) + STORAGE_COST * self.stock
        return self.stock, PRICE * sold - costs, False, False, {}

    def action_masks(self):
        return np.arange(CAPACITY + 1) <= CAPACITY - self.stock


gym.register("Inventory-v0", Inventory, max_episode_steps=30)

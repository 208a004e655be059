"""Compiled rules with chance: stock a shop for 30 days, where an order takes a day to arrive.

mcts-rl check envs.compiled_inventory:CompiledInventory-v0
mcts-rl evaluate envs.compiled_inventory:CompiledInventory-v0 --baseline random --games 20
"""

import gymnasium as gym
import numpy as np

import mcts_rl

DAYS, MOST_ORDERED = 30, 10


class Inventory(mcts_rl.Rules):
    """The action is how much to order. Unsold goods and lost sales both cost money."""

    state = [("stock", np.int32), ("arriving", np.int32), ("day", np.int32)]
    action_space = gym.spaces.Discrete(MOST_ORDERED + 1)
    observation_space = gym.spaces.Box(0, 400, (3,))

    def __init__(self, demand=5.0, holding_cost=1.0, lost_sale_cost=9.0):
        self.params = {"demand": demand, "holding": holding_cost, "lost_sale": lost_sale_cost}

    def start(state, params, rng):
        state.stock = 5

    def step(state, params, action, rng, rewards):
        left = state.stock + state.arriving - rng.poisson(params.demand)
        rewards[0] = -params.holding * left if left > 0 else params.lost_sale * left
        state.stock, state.arriving = max(left, 0), action
        state.day += 1
        return 0 if state.day < DAYS else mcts_rl.ENDED

    def observe(state, params, player, out):
        out[0], out[1], out[2] = state.stock, state.arriving, state.day


gym.register("CompiledInventory-v0", lambda **options: mcts_rl.CompiledEnv(Inventory(**options)))

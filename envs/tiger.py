"""Hidden state with no hook: the Tiger problem (Kaelbling, Littman and Cassandra 1998).

PYTHONPATH=envs mcts-rl plan tiger:Tiger-v0 --agent auto:belief=true,gamma=0.95
"""

import gymnasium as gym
import numpy as np

import mcts_rl

LISTEN, OPEN_LEFT, OPEN_RIGHT = range(3)


class Tiger(mcts_rl.Rules):
    """A tiger is behind one door and a treasure behind the other. Opening either starts afresh.

    The observation is 0 for nothing heard, 1 for a growl on the left and 2 for one on the right.
    """

    state = [("tiger", np.int8), ("heard", np.int8)]
    action_space = observation_space = gym.spaces.Discrete(3)

    def start(state, params, rng):
        state.tiger = rng.integers(1, 3)

    def step(state, params, action, rng, rewards):
        if action == LISTEN:
            rewards[0] = -1
            state.heard = state.tiger if rng.random() < 0.85 else 3 - state.tiger
        else:
            rewards[0] = -100 if action == state.tiger else 10
            state.tiger, state.heard = rng.integers(1, 3), 0
        return 0

    def observe(state, params, player, out):
        out[0] = state.heard

    def action_name(self, state, action):
        return ("listen", "open left", "open right")[action]


gym.register(
    "Tiger-v0", lambda **options: mcts_rl.CompiledEnv(Tiger(), **options), max_episode_steps=100
)

"""Our environments under other people's tools."""

import gymnasium as gym
import numpy as np
import pytest
from sb3_contrib import MaskablePPO

from mcts_rl.envs.registry import SHORT_NAMES

IDS = [f"mcts_rl/{name}-v0" for name in SHORT_NAMES.values()]


class Lawful(gym.Wrapper):
    def step(self, action):
        *outcome, info = self.env.step(action)
        assert not info.get("illegal_action")
        return *outcome, info


@pytest.mark.parametrize("name", IDS)
def test_maskable_ppo_trains_without_an_illegal_action(name):
    env = Lawful(gym.make(name))
    policy = (
        "MultiInputPolicy" if isinstance(env.observation_space, gym.spaces.Dict) else "MlpPolicy"
    )
    model = MaskablePPO(policy, env, n_steps=64, n_epochs=1, device="cpu")
    assert model.learn(128).num_timesteps == 128


@pytest.mark.parametrize(("name", "mode"), [*((n, "sync") for n in IDS), (IDS[2], "async")])
def test_vector_environments(name, mode):
    envs, ended = gym.make_vec(name, 2, mode), 0
    _, info = envs.reset(seed=0)
    for _ in range(220):
        masks = np.where(info["action_mask"].any(1, keepdims=True), info["action_mask"], 1)
        actions = envs.action_space.sample(tuple(masks.astype(np.int8)))
        observations, _, terminated, _, info = envs.step(actions)
        assert observations in envs.observation_space
        assert not np.any(info.get("illegal_action"))
        ended += terminated.sum()
    envs.close()
    assert ended >= 2

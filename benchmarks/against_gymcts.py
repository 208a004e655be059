"""Simulations a second of `uct` and of gymcts, both stepping Gymnasium's own code.

Both roll out at random to the end of the episode, from the same start,
and the steps a simulation are printed to show that the work is the same.
"""

import statistics
import time

import gymnasium as gym
from gymcts.gymcts_agent import GymctsAgent
from gymcts.gymcts_deepcopy_wrapper import DeepCopyMCTSGymEnvWrapper

import mcts_rl

SIMULATIONS, RUNS = 1000, 5


class Counted(gym.Wrapper):
    steps = 0  # in the class, so that copies add to it

    def step(self, action):
        Counted.steps += 1
        return self.env.step(action)


def timed(search, *arguments, **keywords):
    Counted.steps, started = 0, time.perf_counter()
    search(*arguments, **keywords)
    return SIMULATIONS / (time.perf_counter() - started), Counted.steps / SIMULATIONS


def ours(name, seed):
    env = Counted(gym.make(name))
    planner = mcts_rl.Planner(env, "uct:twin=false", simulations=SIMULATIONS, seed=seed)
    return timed(planner.plan, *env.reset(seed=seed))


def theirs(name, seed):
    env = DeepCopyMCTSGymEnvWrapper(Counted(gym.make(name)))
    env.reset(seed=seed)
    agent = GymctsAgent(env)
    return timed(agent.vanilla_mcts_search, agent.search_root_node, num_simulations=SIMULATIONS)


def compare():
    for name in ("CartPole-v1", "FrozenLake-v1"):
        runs = [(*ours(name, seed), *theirs(name, seed)) for seed in range(RUNS)]
        fast, our_steps, slow, their_steps = map(statistics.median, zip(*runs, strict=True))
        print(
            f"{name}: {fast:,.0f} against {slow:,.0f} a second, {fast / slow:.1f}x, "
            f"at {our_steps:.1f} and {their_steps:.1f} steps a simulation"
        )

"""Priors beyond the board games: `python benchmarks/learning.py [PART...]`.

Each part trains for the minutes that it names, on all cores, and is then measured on seeds that
training never saw. SCALE=0.5 halves those minutes. For `held_out`, ONLY is as in suite.py.
"""

import functools
import os
import time
import warnings

import chance_problems as chance
import gymnasium as gym
import numpy as np
import ordering_problems as ordering
from suite import HELD_OUT, rows, with_interval
from timing import run_parts

import mcts_rl
from mcts_rl import Agent

SCALE = float(os.environ.get("SCALE", 1))
LANDER_MINUTES = 3


def trained(train, env, minutes, **arguments):
    found = train(env, minutes=minutes * SCALE, jobs=-1, seed=0, **arguments)
    print(f"{env}: {found.positions:,} positions in {found.seconds:.0f} s; {found.gain}")
    return found.prior


patterns = functools.partial(trained, mcts_rl.train_patterns)
network = functools.partial(trained, mcts_rl.train_network)


def compare(env, agent, baseline, games, **arguments):
    found = mcts_rl.evaluate(
        env, agent=agent, baseline=baseline, games=games, jobs=-1, seed=0, **arguments
    )
    for side in (found.agent, found.baseline):
        returns, spent = np.array(side.returns), 1000 * side.seconds_per_move
        print(
            f"  {side.spec}: {with_interval(returns)}, {sum(returns > 0)} above 0, {spent:.2f} ms"
        )
    low, high = found.interval
    print(f"  {games} games: {found.difference or found.score or 0:.4g} ({low:.4g} to {high:.4g})")


def nearest_neighbour(seen):
    return int(np.where(seen["action_mask"], seen["distances"], np.inf).argmin())


def order_up_to(seen):
    return np.clip(19 - seen["stock"] - seen["pipeline"].sum(axis=0), 0, 10)


def tour():
    prior = patterns(small := ordering.Tour(True), 2)
    for env in (small, ordering.Tour(True, 50)):
        compare(env, prior, nearest_neighbour, 500)
        compare(env, Agent(prior=prior), "auto", 20, seconds=0.02)
    compare(small, Agent(policy=nearest_neighbour), nearest_neighbour, 20, simulations=50)


def lost_sales():
    """A score is the optimum less the exact regret of the actions taken."""
    env = chance.LostSales()

    def score(act, seed):
        (seen, _), total = env.reset(seed=seed), env.optimum()
        for _ in range(30):
            total -= env.regret(action := act(seen))
            seen = env.step(action)[0]
        return total

    planner = mcts_rl.Planner(env, policy=order_up_to, simulations=50, seed=0)
    players = {"network": (network(env, 1), 200), "patterns": (patterns(env, 1), 200)}
    players["search over order-up-to"] = lambda seen: planner.plan(seen, {}).action, 40
    for name, (act, count) in players.items():
        scores = np.array([score(act, seed) for seed in range(count)])
        print(
            f"  {name}, {count} seeds: {with_interval(scores)}; order-up-to {env.reference():.5g}"
        )


def pendulum():
    compare("Pendulum-v1", network("Pendulum-v1", 1), "random", 100)


def lunar_lander():
    prior = network("LunarLander-v3", LANDER_MINUTES)
    compare("LunarLander-v3", prior, "random", 50)
    compare("LunarLander-v3", Agent(prior=prior), prior, 20, seconds=0.005)


def ppo():
    """Stable-Baselines3 for as long as `lunar_lander` trains, with RL Zoo's settings for it."""
    from stable_baselines3 import PPO
    from stable_baselines3.common.env_util import make_vec_env

    settings = {"n_steps": 1024, "batch_size": 64, "gae_lambda": 0.98, "gamma": 0.999}
    envs = make_vec_env("LunarLander-v3", 16, seed=2**30)
    model = PPO("MlpPolicy", envs, n_epochs=4, ent_coef=0.01, device="cpu", seed=2**30, **settings)
    deadline = time.perf_counter() + 60 * LANDER_MINUTES * SCALE
    model.learn(10**9, lambda *_: time.perf_counter() < deadline)
    print(f"PPO: {model.num_timesteps:,} steps")
    compare("LunarLander-v3", model, "random", 50)


def door_key():
    """Episodes are cut at 40 steps, as a planner's search goes on from move to move."""
    name = "minigrid:MiniGrid-DoorKey-8x8-v0"
    prior, options = patterns(name, 1), {"max_episode_steps": 40}
    guided = Agent("auto:settle=true,simulations=3", prior=prior)
    for other in ("auto:settle=true,simulations=30", prior):
        compare(name, guided, other, 20, options=options)


def game_2048():
    prior = patterns("2048", 3)
    compare("2048", Agent(prior=prior), prior, 20, seconds=0.001)


def breakthrough():
    name, options = "openspiel/breakthrough", {"rows": 6, "columns": 6}
    prior = network(name, 2, options=options)
    compare(name, Agent(prior=prior), "uct", 100, seconds=0.02, options=options)


def held_out():
    """`train_patterns` with its defaults. `auto` does not use a prior that shows no gain."""
    for name, row in rows(HELD_OUT):
        if isinstance(row.make, str):
            env = gym.make(row.make, **({"max_episode_steps": row.steps} if row.steps else {}))
        else:
            env = row.make(True) if issubclass(row.make, ordering.Choosing) else row.make()
        found = mcts_rl.train_patterns(env, minutes=0.2 * SCALE, jobs=-1, seed=0)
        print(f"{name}, {found.seconds:.0f} s: {found.gain}")
        if found.gain.is_shown:
            compare(env, Agent(prior=found.prior), "auto", 10, seconds=min(row.budget, 0.03))


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    run_parts(
        tour,
        lost_sales,
        pendulum,
        lunar_lander,
        ppo,
        door_key,
        game_2048,
        breakthrough,
        held_out,
    )

"""How well `auto` plays Gymnasium's environments.

Usage: python benchmarks/planning.py [NAME ...] [--agent SPEC] [--episodes N] [--first-seed N]

Where the optimum is known, an episode scores the optimum less the regret of each action taken,
from value iteration over the true model. That has the mean of the return and far less noise.
"""

import argparse
import functools
import time

import gymnasium as gym
import numpy as np

import mcts_rl
from mcts_rl.arena.statistics import mean_interval
from mcts_rl.parallel.jobs import jobs_from, run_all

TASKS = {  # simulations a move, and episodes
    "FrozenLake-v1": (1000, 40),
    "FrozenLake8x8-v1": (1000, 20),
    "Taxi-v4": (2000, 30),
    "CliffWalking-v1": (1000, 6),
    "Blackjack-v1": (2000, 300),
    "CartPole-v1": (50, 20),
    "Pendulum-v1": (100, 20),
}


def table_values(env):
    """The exact Q[steps left][state][action], and the optimum over the starting states."""
    model, limit = env.unwrapped, env.spec.max_episode_steps or 200
    value, tables = np.zeros(len(model.P)), [None]
    rows = [(s, a, *outcome) for s in model.P for a in model.P[s] for outcome in model.P[s][a]]
    state, action, chance, after, reward, ended = map(np.array, zip(*rows, strict=True))
    for _ in range(limit):
        tables.append(np.zeros((len(value), env.action_space.n)))
        np.add.at(tables[-1], (state, action), chance * (reward + value[after] * ~ended))
        value = tables[-1].max(axis=1)
    return (
        lambda seen, step: tables[max(1, limit - step)][seen]
    ), value @ model.initial_state_distrib


def blackjack_values():
    cards = [min(card, 10) for card in range(1, 14)]

    def total(hard, ace):
        return hard + 10 if ace and hard <= 11 else hard

    @functools.cache
    def stick(mine, hard, ace):
        if total(hard, ace) >= 17:
            return 1 if hard > 21 else np.sign(mine - total(hard, ace))
        return np.mean([stick(mine, hard + card, ace or card == 1) for card in cards])

    @functools.cache
    def both(hard, ace, shown):
        hits = [-1 if hard + c > 21 else max(both(hard + c, ace or c == 1, shown)) for c in cards]
        return stick(total(hard, ace), shown, shown == 1), np.mean(hits)

    def values(seen, step):
        stays, hits = both(seen[0] - 10 * seen[2], bool(seen[2]), seen[1])
        if step == 0 and seen[0] == 21:  # a natural wins, unless the dealer has one too
            stays = 1 - {1: 4 / 13, 10: 1 / 13}.get(seen[1], 0)
        return np.array([stays, hits])

    hands = [(total(a + b, 1 in (a, b)), 1 in (a, b)) for a in cards for b in cards]
    return values, np.mean(
        [values((t, shown, ace), 0).max() for t, ace in hands for shown in cards]
    )


def exact(name):
    env = gym.make(name)
    if hasattr(env.unwrapped, "P"):
        return table_values(env)
    return blackjack_values() if name == "Blackjack-v1" else (None, None)


def episode(name, agent, seed):
    env = gym.make(name)
    values, optimum = exact(name)
    planner = mcts_rl.Planner(env, agent, simulations=TASKS[name][0], seed=seed)
    (observation, info), total, regret, step, ended = env.reset(seed=seed), 0, 0, 0, False
    while not ended:
        action = planner.plan(observation, info).action
        if values:
            regret += values(observation, step).max() - values(observation, step)[action]
        observation, reward, terminated, truncated, info = env.step(action)
        total, step, ended = total + reward, step + 1, terminated or truncated
    return optimum - regret if values else total, total


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("names", nargs="*", default=TASKS)
    parser.add_argument("--agent", default="auto")
    parser.add_argument("--episodes", type=int)
    parser.add_argument("--first-seed", type=int, default=0)
    arguments = parser.parse_args()
    for name in arguments.names:
        first, started = arguments.first_seed, time.perf_counter()
        seeds = range(first, first + (arguments.episodes or TASKS[name][1]))
        with jobs_from(-1) as jobs:
            results = list(run_all(functools.partial(episode, name, arguments.agent), seeds, jobs))
        scores, returns = zip(*results, strict=True)
        (low, high), optimum = mean_interval(scores), exact(name)[1]
        print(
            f"{name}: {np.mean(scores):.4f} ({low:.4f} to {high:.4f}) over {len(seeds)} episodes; "
            + ("" if optimum is None else f"optimum {optimum:.4f}, return {np.mean(returns):.3f}; ")
            + f"{time.perf_counter() - started:.0f} s",
            flush=True,
        )

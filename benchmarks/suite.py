"""`auto`, untuned, on one-player problems: `python benchmarks/suite.py [PART...]`.

`equal_time` plays it against `uct` in every problem, and `targets` plays it at larger budgets.
Episodes run on all cores, one each. With JOURNAL=FILE, finished episodes are kept there, and a
stopped run goes on from them. ONLY=WORD,WORD keeps the rows whose names hold one of the words.
"""

import functools
import json
import os
import time
import warnings
from pathlib import Path
from typing import Any, NamedTuple

import chance_problems as chance
import gymnasium as gym
import numpy as np
import ordering_problems as ordering
from gymnasium.envs.box2d import lunar_lander
from icem import ICem
from timing import is_wanted, run_parts

import mcts_rl
from mcts_rl.arena.statistics import mean_interval
from mcts_rl.parallel.jobs import jobs_from, run_all
from mcts_rl.rng import private_generator
from mcts_rl.worlds.registry import world_of


class Row(NamedTuple):
    make: Any  # an id, or a function
    budget: float  # seconds a move, or if whole, simulations
    steps: int | None = None  # at which an episode is cut
    seeds: int = 20
    agent: str = "auto"


def grid(name):
    return f"minigrid:MiniGrid-{name}-v0"


TUNED_ON = {
    "Tour": Row(ordering.Tour, 0.02),
    "LostSales": Row(chance.LostSales, 0.03),
    "Reservoir": Row(chance.Reservoir, 0.03),
    "Pricing": Row(chance.Pricing, 0.03),
    "Fishery": Row(chance.Fishery, 0.03),
    "DoorKey-8x8": Row(grid("DoorKey-8x8"), 0.1, 40),
    "MountainCar": Row("MountainCar-v0", 0.002),
    "Pendulum": Row("Pendulum-v1", 0.002),
    "HalfCheetah": Row("HalfCheetah-v5", 0.03, 50),
    "Pusher": Row("Pusher-v5", 0.02),
}
HELD_OUT = {
    "Knapsack": Row(ordering.Knapsack, 0.02),
    "Tardiness": Row(ordering.Tardiness, 0.02),
    "FlowShop": Row(ordering.FlowShop, 0.02),
    "Bidding": Row(chance.Bidding, 0.03),
    "Queues": Row(chance.Queues, 0.03),
    "Maintenance": Row(chance.Maintenance, 0.03),
    "UnlockPickup": Row(grid("UnlockPickup"), 0.1, 40),
    "LavaCrossingS9N2": Row(grid("LavaCrossingS9N2"), 0.1, 30),
    "Reacher": Row("Reacher-v5", 0.02),
    "Swimmer": Row("Swimmer-v5", 0.02, 75),
}
TARGETS = {
    "Tour": Row(ordering.Tour, 1000),
    "LostSales": Row(chance.LostSales, 1000),
    "LostSales, three products": Row(functools.partial(chance.LostSales, 3), 1000, seeds=6),
    "Reservoir": Row(chance.Reservoir, 1000),
    **{
        name: Row(grid(name), 1000, agent="auto:settle=true")
        for name in ("DoorKey-8x8", "MultiRoom-N4-S5", "KeyCorridorS3R2")
    },
    "2048": Row("mcts_rl/2048-v0", 0.01),
    "Pusher": Row("Pusher-v5", 0.1),
    "LunarLander, discrete": Row("LunarLander-v3", 0.1, seeds=10),
    "LunarLander, continuous": Row("LunarLanderContinuous-v3", 0.1, seeds=10),
    "HalfCheetah": Row("HalfCheetah-v5", 0.1, seeds=5),
    "Hopper": Row("Hopper-v5", 0.1, seeds=5),
}
AGAINST_RANDOM = {
    "CartPole": Row("CartPole-v1", 8, seeds=10),
    "CartPole with puct": Row("CartPole-v1", 8, seeds=10, agent="puct"),
    "Acrobot": Row("Acrobot-v1", 50, seeds=10),
    "LunarLander": Row("LunarLander-v3", 12, 200, 6),
    "Hopper": Row("Hopper-v5", 20, 150, 6),
    "Empty-6x6": Row(grid("Empty-6x6"), 30, seeds=6),
    "MsPacman": Row("ale_py:ALE/MsPacman-v5", 12, 150, 6, "auto:search=tree,horizon=10"),
}
SELF_PLAY = {"CartPole-v1": 100, "Acrobot-v1": 200}  # episodes, for a prior
ICEM = {"HalfCheetah": (30, 0.25), "Hopper": (80, 2.0)}  # its horizon, and the colour of its noise


def heuristic(env):
    """What people would do without a planner, as a function of the observation."""
    name = env.spec.id if env.spec else ""
    if name.startswith("LunarLander"):
        return functools.partial(lunar_lander.heuristic, env.unwrapped)
    if name.startswith("MountainCar"):  # push the way that it moves
        return lambda seen: 2 * int(seen[1] > 0)
    if name.startswith("Pendulum"):  # pump energy in, then balance

        def swing(seen):
            angle, speed = np.arctan2(seen[1], seen[0]), seen[2]
            lack = 15 * (1 - seen[0]) - speed**2 / 2
            torque = -10 * angle - 2 * speed if seen[0] > 0.9 else lack * np.sign(speed or 1)
            return np.clip([torque], -2, 2)

        return swing
    if isinstance(env.action_space, gym.spaces.Box):  # do nothing
        return lambda _: np.zeros(env.action_space.shape)
    return lambda _: env.action_space.sample()


def episode(row, task):
    """A score, and a move's seconds and steps. `agent` may be "reference", or iCEM's settings."""
    warnings.simplefilter("ignore")
    agent, seed = task
    env = gym.make(row.make) if isinstance(row.make, str) else row.make()
    (seen, info), total, times, nodes = env.reset(seed=seed), 0.0, [], 0
    env.action_space.seed(seed)
    if agent == "reference" and hasattr(env, "reference"):
        return float(env.reference()), 0, 0
    if is_planner := isinstance(agent, str) and agent != "reference":
        budget = {"simulations" if isinstance(row.budget, int) else "seconds": row.budget}
        planner = mcts_rl.Planner(env, agent, seed=seed, **budget)
    else:
        act = heuristic(env) if agent == "reference" else ICem(env, *agent, seed).act
    while len(times) < (row.steps or 10**9):
        started = time.perf_counter()
        plan = planner.plan(seen, info) if is_planner else None
        action, nodes = (plan.action, nodes + (plan.nodes or 0)) if plan else (act(seen), 0)
        times.append(time.perf_counter() - started)
        regret = env.regret(action) if hasattr(env, "regret") else None
        seen, reward, terminated, truncated, info = env.step(action)
        total += reward if regret is None else -regret
        if "2048" in str(row.make):  # the score is whether it reaches that tile
            total = float(seen.max() >= 11)
            terminated = terminated or total
        if terminated or truncated:
            break
    total += env.optimum() if hasattr(env, "regret") else 0
    return float(total), float(np.mean(times)), nodes / len(times)


def results(jobs, name, row, agent):
    """An array with a row for each seed. SEEDS=N plays at most N."""
    path = Path(os.environ.get("JOURNAL", os.devnull))
    known = dict(map(json.loads, path.read_text().splitlines())) if path.exists() else {}
    seeds = range(min(row.seeds, int(os.environ.get("SEEDS", row.seeds))))
    keys = [f"{name} {row.budget} {agent} {seed}" for seed in seeds]
    missing = [seed for seed in seeds if keys[seed] not in known]
    found = run_all(functools.partial(episode, row), [(agent, seed) for seed in missing], jobs)
    for seed, result in zip(missing, found, strict=True):
        known[keys[seed]] = result
        with path.open("a") as journal:
            print(json.dumps([keys[seed], result]), file=journal)
    return np.array([known[key] for key in keys])


def rows(table):
    return [(name, row) for name, row in table.items() if is_wanted(name)]


def with_interval(scores):
    low, high = mean_interval(scores.tolist())
    return f"{scores.mean():.5g} ({low:.5g} to {high:.5g})"


def equal_time():
    with jobs_from(-1) as jobs:
        for name, row in rows(TUNED_ON | HELD_OUT):
            ours, uct, usual = (results(jobs, name, row, x) for x in ("auto", "uct", "reference"))
            print(
                f"{name}{' (held out)' * (name in HELD_OUT)}: auto {ours[:, 0].mean():.5g}, "
                f"uct {uct[:, 0].mean():.5g}, gain {with_interval(ours[:, 0] - uct[:, 0])}; "
                f"reference {usual[:, 0].mean():.5g}; "
                f"{1000 * ours[:, 1].mean():.1f} and {1000 * uct[:, 1].mean():.1f} ms a move"
            )


def targets():
    with jobs_from(-1) as jobs:
        for name, row in rows(TARGETS):
            ours, usual = (results(jobs, name, row, x) for x in (row.agent, "reference"))
            print(
                f"{name}: {with_interval(ours[:, 0])} over {len(ours)} seeds, "
                f"{(ours[:, 0] > 0).sum()} above 0; reference {usual[:, 0].mean():.5g}; "
                f"{1000 * ours[:, 1].mean():.0f} ms and {ours[:, 2].mean():,.0f} steps a move"
            )


@functools.cache
def prior_for(name):
    if name in SELF_PLAY:
        return mcts_rl.train_patterns(name, self_play=SELF_PLAY[name], seed=0).prior
    return None


def against_random():
    for name, row in rows(AGAINST_RANDOM):
        how = {"options": {"max_episode_steps": row.steps} if row.steps else {}, "seed": 0}
        how |= {"games": row.seeds, "simulations": row.budget, "jobs": -1}
        agent = mcts_rl.Agent(row.agent, prior=prior_for(row.make))
        found = mcts_rl.evaluate(row.make, agent=agent, baseline="random", **how)
        ours, random = (np.mean(side.returns) for side in (found.agent, found.baseline))
        print(
            f"{name}: {ours:.4g} against {random:.4g}; a gain of",
            "{:.4g} to {:.4g}".format(*found.interval),
        )


def icem():
    """It gets as many steps a move as `auto` took in `targets`, to two figures."""
    with jobs_from(-1) as jobs:
        for name, settings in rows(ICEM):
            steps = int(float(f"{results(jobs, name, TARGETS[name], 'auto')[:, 2].mean():.2g}"))
            scores = results(jobs, name, TARGETS[name], (steps, *settings))[:, 0]
            print(f"{name}, iCEM with {steps:,} steps a move: {with_interval(scores)}")


def box2d():
    """How far a restored copy's observation is from the real one, given the same chance."""
    for name, action in (("LunarLander-v3", 2), ("BipedalWalker-v3", 5)):
        errors, restores = {1: [], 10: [], 30: []}, []
        for seed, start in np.ndindex(10, 8):
            env = gym.make(name)
            view, act, world = env.reset(seed=seed), heuristic(env), world_of(env)
            for _ in range(start * (25 if "Lander" in name else 5)):
                view = env.step(act(view[0]))[::4]
            world.reset(private_generator(0))
            with world.visit(*view):
                restores.append(world.costs()[0])
                (cursor := world.simulator).load(world._present)
                cursor.chance.generator.bit_generator.state = env.np_random.bit_generator.state
                for step in range(1, 31):
                    index = action if step % 2 else 0
                    cursor.advance(index)
                    seen = env.step(world.action(index))[0]
                    errors.get(step, []).append(abs(seen - cursor.observation()).max())
        print(f"{name}: {1e6 * np.median(restores):.0f} µs to save and restore")
        for step, found in errors.items():
            median, high, most = np.quantile(found, [0.5, 0.9, 1])
            print(f"  after {step}: median {median:.2g}, 90% under {high:.2g}, most {most:.2g}")


if __name__ == "__main__":
    run_parts(equal_time, targets, against_random, icem, box2d)

"""Planning from observations: `python benchmarks/beliefs.py [PART...]`.

`speed` needs `pip install pomdp-py`. Returns are discounted by 0.95.
"""

import functools
import runpy
import statistics
from pathlib import Path

import gymnasium as gym
import numpy as np
from suite import with_interval
from timing import run_parts, seconds_of

import mcts_rl
from mcts_rl.parallel.jobs import jobs_from, run_all

ROOT, GAMMA, STEPS = Path(__file__).parents[1], 0.95, 100
ROCKS = "uct:gamma=0.95,heuristic=true,c=0.15"


@functools.cache
def names_in(file):
    return runpy.run_path(str(ROOT / file))


def tiger_regrets():
    """By the lead of growls at door 1, from -20, and by action. Also the optimal return."""
    odds = 1 / (1 + (0.15 / 0.85) ** np.arange(-20, 21))
    growl, values = 0.15 + 0.7 * odds, np.zeros(41)
    for _ in range(1000):
        padded = np.pad(values, 1, "edge")
        listen = -1 + GAMMA * (growl * padded[2:] + (1 - growl) * padded[:-2])
        opened = [10 - 110 * own + GAMMA * values[20] for own in (odds, 1 - odds)]
        values = (table := np.stack([listen, *opened], axis=1)).max(axis=1)
    return values[:, None] - table, values[20]


def tiger_episode(seed):
    env = gym.wrappers.TimeLimit(names_in("tests/worlds.py")["Tiger"](), 10**6)
    view, (regrets, score), lead, total = env.reset(seed=seed), tiger_regrets(), 0, 0.0
    planner = mcts_rl.Planner(env, "auto:belief=true,gamma=0.95", seed=seed)
    for step in range(STEPS):
        action = planner.plan(*view).action
        seen, reward, _, _, info = env.step(action)
        score, total = (
            score - GAMMA**step * regrets[20 + lead, action],
            total + GAMMA**step * reward,
        )
        view, lead = (seen, info), lead + 3 - 2 * seen if seen else 0
    return score, total


def tiger():
    """The optimum less the exact regret is the expected return with less noise."""
    with jobs_from(-1) as jobs:
        scores, returns = np.array(list(run_all(tiger_episode, range(20), jobs))).T
    print(f"Tiger: {with_interval(scores)} by regret; returns {with_interval(returns)}")


def rock_episode(size, agent, seconds, seed):
    """Each sampled rock counts by its odds, which leaves the mean as it is."""
    env = gym.wrappers.TimeLimit(rock_env(size), STEPS)
    view, state, total = env.reset(seed=seed), env.unwrapped.state, 0.0
    planner, rocks = mcts_rl.Planner(env, agent, seconds=seconds, seed=seed), state.is_good.sum()
    for step in range(STEPS):
        action, before = planner.plan(*view).action, state.odds.sum()
        seen, reward, terminated, _, info = env.step(action)
        reward = 20 * (before - state.odds.sum()) - 10 if action == 4 else reward
        view, total = (seen, info), total + GAMMA**step * reward
        if terminated:
            break
    return total, rocks - len(state.odds) / 2


@functools.cache
def rock_env(size):
    return mcts_rl.CompiledEnv(names_in("envs/rock_sample.py")["RockSample"](size))


def rock_sample(agent=ROCKS, seconds=0.1, seeds=range(50)):
    """The number of good rocks, whose mean is known, is a control variate."""
    with jobs_from(-1) as jobs:
        for size in (7, 11):
            play = functools.partial(rock_episode, size, agent, seconds)
            returns, luck = np.array(list(run_all(play, seeds, jobs))).T
            adjusted = returns - np.polyfit(luck, returns, 1)[0] * luck
            print(f"RockSample {size}, {agent}: {with_interval(adjusted)}; {returns.mean():.4g}")


def speed():
    """Both search 30 steps ahead from the start, with random rollouts."""
    import pomdp_py
    from pomdp_py.problems.rocksample import rocksample_problem as theirs

    for size in (7, 11):
        rates, places = [], names_in("envs/rock_sample.py")["LAYOUTS"][size]
        for seed in range(5):
            start = theirs.State((0, size // 2), ("good",) * len(places), False)
            belief = theirs.init_particles_belief(len(places), 200, start)
            rocks = {place: number for number, place in enumerate(places)}
            agent = theirs.RockSampleProblem(size, len(places), start, rocks, belief).agent
            search = pomdp_py.POMCP(30, -1, 1000, GAMMA, 20, rollout_policy=agent.policy_model)
            own = [1000 / seconds_of(search.plan, agent)]
            for keys in ("", ",belief=true"):
                spec = f"uct:gamma=0.95,horizon=30,seconds=0.1{keys}"
                planner = mcts_rl.Planner(env := rock_env(size), spec, seed=seed)
                own.append(planner.plan(*env.reset(seed=seed)).simulations / 0.1)
            rates.append(own)
        slow, *fast = map(statistics.median, zip(*rates, strict=True))
        print(
            f"RockSample {size}: pomdp-py {slow:,.0f}; with the hook and with particles "
            + " and ".join(f"{rate:,.0f} ({rate / slow:.0f}x)" for rate in fast)
        )


if __name__ == "__main__":
    run_parts(tiger, rock_sample, speed)

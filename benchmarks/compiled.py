"""Compiled rules and twins, on an idle machine: `python benchmarks/compiled.py [PART...]`.

Each figure is a median over runs in which the two sides take turns. It needs the `test` extra.
"""

import statistics
import sys
import time
import types
from pathlib import Path

import gymnasium as gym
import mujoco
import mujoco.rollout
import numba
import numpy as np
import pyspiel
from plain_connect_four import ConnectFour
from python_path import Timed, Tour
from timing import run_parts, seconds_of

import mcts_rl
from mcts_rl.arena.statistics import mean_interval
from mcts_rl.compile.jit import address_of
from mcts_rl.worlds.registry import world_of
from mcts_rl.worlds.twins import comparison

sys.path.append(str(Path(__file__).parents[1]))  # for the examples in envs/
RUNS, SECONDS = 15, 0.1
TWINS = ["CartPole-v1", "Acrobot-v1", "MountainCar-v0", "MountainCarContinuous-v0", "Pendulum-v1"]
TWINS += ["FrozenLake-v1", "FrozenLake8x8-v1", "CliffWalking-v1", "Taxi-v4", "Blackjack-v1"]
RULES = {
    "Connect Four": lambda: mcts_rl.CompiledEnv(ConnectFour(), opponent=None),
    "Inventory": lambda: gym.make("envs.compiled_inventory:CompiledInventory-v0"),
    "Salesman, 20 cities": lambda: gym.make("envs.salesman:Salesman-v0"),
    "Salesman, 50 cities": lambda: gym.make("envs.salesman:Salesman-v0", cities=50),
    "2048": lambda: gym.make("mcts_rl/2048-v0"),
}


def searcher(env, agent="uct", counted="simulations", **budget):
    """A function that plans from the start with a new tree, and returns a count per second."""
    agent += f"{',' if ':' in agent else ':'}reuse=false"
    planner, view = mcts_rl.Planner(env, agent, seed=0, **budget), env.reset(seed=0)

    def rate():
        started = time.perf_counter()
        plan = planner.plan(*view)
        return getattr(plan, counted) / (time.perf_counter() - started)

    rate()
    return rate


def report(name, ours, theirs, runs=RUNS):
    pairs = [(ours(), theirs()) for _ in range(runs)]
    first, second = map(statistics.median, zip(*pairs, strict=True))
    low, middle, high = statistics.quantiles([a / b for a, b in pairs])
    print(f"{name}: {first:,.0f} against {second:,.0f}, {middle:.2f}x ({low:.2f} to {high:.2f})")


def twins():
    """Simulations a second of `uct` in 0.1 s, on the twin and stepped in Python."""
    for name in TWINS:
        sides = (searcher(gym.make(name), x, seconds=SECONDS) for x in ("uct", "uct:twin=false"))
        report(name, *sides)


def in_numba(function):
    """The user's function and its helpers under plain `numba.njit`, which checks nothing."""
    scope = dict(function.__globals__)
    for name in function.__code__.co_names:
        if isinstance(scope.get(name), types.FunctionType):
            scope[name] = in_numba(scope[name])
    return numba.njit(types.FunctionType(function.__code__, scope), forceinline=True)


def plain_loop(world):
    """Random rollouts with no part of this library."""
    layout, (root, params) = world.layout, world.root_state()
    step, legal = in_numba(layout.functions["step"]), layout.functions.get("legal")
    legal = in_numba(legal) if legal else numba.njit(lambda state, params, mask: mask.fill(True))
    size, players = layout.actions.count, layout.players

    @numba.njit
    def loop(start, params, rng, count):
        state, rewards, steps, bits = start.copy(), np.zeros(players), 0, np.uint64(88172645463325)
        mask, listed = np.zeros(size, np.bool_), np.zeros(size, np.int64)
        for _ in range(count):
            state[0], player = start[0], 0
            while player != mcts_rl.ENDED:
                legal(state[0], params[0], mask)
                found = 0
                for action in range(size):
                    listed[found] = action
                    found += mask[action]
                bits = bits * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
                action = listed[np.int64(bits >> np.uint64(32)) * found >> 32]
                player, steps = step(state[0], params[0], action, rng, rewards), steps + 1
        return steps

    fields = layout.state["own"].descr  # plain Numba has no arrays of bool in a record
    fields = [(name, kind.replace("b", "u"), *shape) for name, kind, *shape in fields if name]
    start = np.frombuffer(root, layout.state)["own"].astype(np.dtype(fields, align=True))
    values = np.frombuffer(params, layout.params).copy() if params else np.zeros(1)
    return lambda count: loop(start, values, np.random.default_rng(0), count)


@numba.njit
def _roll_out(simulator, rollout_at, root, horizon, moves, count):
    steps = 0
    for _ in range(count):
        simulator.memory[:] = root
        steps += simulator.call(rollout_at, horizon, address_of(moves))
    return steps


def own_loop(world):
    """Random rollouts by the kernel that search calls, with no tree."""
    root, traits = np.frombuffer(world.root_state()[0], np.uint8), world.traits
    given = traits.kernels["rollout"], root, traits.horizon, np.zeros(traits.horizon, np.int32)
    return lambda count: _roll_out(world.simulator, *given, count)


def bare_rate(env, loops):
    """Steps a second of the fastest loop, and the length of a rollout."""
    world = world_of(env)
    world.reset(np.random.default_rng(0))
    with world.visit(*env.reset(seed=0)):
        loops = [make(world) for make in loops]
    length = [loop(500) / 500 for loop in loops][-1]
    count = int(500_000 / length)

    def rate(loop):
        started = time.perf_counter()
        return loop(count) / (time.perf_counter() - started)

    return lambda: max(map(rate, loops)), length


def share():
    """Steps a second of `uct`, against the faster of two bare rollout loops."""
    cases = [(name, make, (plain_loop, own_loop)) for name, make in RULES.items()]
    cases += [(x, lambda x=x: gym.make(x), (own_loop,)) for x in TWINS if "Black" not in x]
    for name, make, loops in cases:
        bare, length = bare_rate(make(), loops)
        for simulations in (1000, 20_000):
            ours = searcher(make(), counted="nodes", simulations=simulations)
            report(f"{name}, rollouts of {length:.0f}, {simulations:,} simulations", ours, bare)


def connect_four():
    """Simulations a second at 20,000 a plan, against OpenSpiel's C++ MCTSBot."""
    game = pyspiel.load_game("connect_four")

    def theirs():
        # Its values span 2 where ours are scaled to span 1, so it takes twice the constant.
        rollouts = pyspiel.RandomRolloutEvaluator(1, 0)
        bot = pyspiel.MCTSBot(game, rollouts, 2.0, 20_000, 4000, False, 0, False)
        return 20_000 / seconds_of(bot.step, game.new_initial_state())

    report("Connect Four", searcher(RULES["Connect Four"](), simulations=20_000), theirs, 41)


def half_cheetah():
    """Steps a second, in rollouts of 100 random actions."""
    env, generator = gym.make("HalfCheetah-v5"), np.random.default_rng(0)
    ours = searcher(env, "uct:horizon=100", "nodes", simulations=40)
    model, skip, full = env.unwrapped.model, env.unwrapped.frame_skip, "mjSTATE_FULLPHYSICS"
    start = np.empty(mujoco.mj_stateSize(model, full := getattr(mujoco.mjtState, full)))
    mujoco.mj_getState(model, env.unwrapped.data, start, full)
    data = mujoco.MjData(model)

    def theirs():
        controls = generator.uniform(-1, 1, (40, 100, model.nu)).repeat(skip, axis=1)
        return 40 * 100 / seconds_of(mujoco.rollout.rollout, model, data, start, controls)

    report("HalfCheetah-v5", ours, theirs)


def two_cores():
    """Simulations a second of `uct` in 0.1 s, with threads=2 and with one."""
    cases = {name: (make, "uct") for name, make in RULES.items()} | {
        "Pendulum-v1": (lambda: gym.make("Pendulum-v1"), "uct"),
        "HalfCheetah-v5": (lambda: gym.make("HalfCheetah-v5"), "uct:horizon=15"),
        "Python: a tour of 20": (lambda: Tour(20), "uct"),
        "Python: 10 µs steps": (lambda: Timed(30), "uct"),
        "Python: CartPole-v1": (lambda: gym.make("CartPole-v1"), "uct:twin=false"),
    }
    for name, (make, agent) in cases.items():
        report(name, *(searcher(make(), agent, seconds=SECONDS, threads=n) for n in (2, 1)), 41)


def returns():
    """Episodes of `auto` from seeds 0 to 19."""
    for name, seconds in (("CartPole-v1", 0.001), ("Pendulum-v1", 0.005)):
        env, totals, times = gym.make(name), [], []
        planner = mcts_rl.Planner(env, seconds=seconds)
        for seed in range(20):
            planner.reset(seed=seed)
            (observation, info), total, ended = env.reset(seed=seed), 0.0, False
            while not ended:
                started = time.perf_counter()
                action = planner.plan(observation, info).action
                times.append(1000 * (time.perf_counter() - started))
                observation, reward, terminated, truncated, info = env.step(action)
                total, ended = total + reward, terminated or truncated
            totals.append(total)
        low, high = mean_interval(totals)
        print(
            f"{name}: {np.mean(totals):.1f} ({low:.1f} to {high:.1f}), "
            f"the least {min(totals):.0f}, at {np.mean(times):.2f} ms a move"
        )


CHANGES = {  # arguments of `gym.make`, and then attributes
    "CartPole-v1": ({}, {"gravity": 3, "length": 0.9, "kinematics_integrator": "semi"}),
    "Acrobot-v1": ({}, {"LINK_MASS_2": 0.3, "torque_noise_max": 0.5, "book_or_nips": "nips"}),
    "MountainCar-v0": ({"goal_velocity": 0.01}, {"force": 0.01}),
    "MountainCarContinuous-v0": ({}, {"power": 0.02}),
    "Pendulum-v1": ({"g": 3.0}, {"l": 0.5, "max_torque": 1.0}),
    "FrozenLake-v1": ({"desc": ["SFFH", "FFFG"], "success_rate": 0.6}, {}),
    "FrozenLake8x8-v1": ({"is_slippery": False}, {}),
    "CliffWalking-v1": ({"is_slippery": True}, {}),
    "Taxi-v4": ({"is_rainy": True, "fickle_passenger": True}, {}),
    "Blackjack-v1": ({"sab": False, "natural": True}, {}),
    "HalfCheetah-v5": ({"ctrl_cost_weight": 1, "frame_skip": 3}, {}),
    "Hopper-v5": ({"healthy_z_range": (0.9, 2)}, {}),
}


def equality():
    """The check that comes before any use of a twin, run for 100,000 steps."""
    comparison._OUR_STEPS = comparison._RANKED_STEPS = 100_000
    for name, changed in CHANGES.items():
        for label, (options, attributes) in (("as made", ({}, {})), ("changed", changed)):
            env = gym.make(name, **options)
            vars(env.unwrapped).update(attributes)
            print(f"{name}, {label}: {world_of(env).reason}")


if __name__ == "__main__":
    run_parts(twins, share, connect_four, half_cheetah, two_cores, returns, equality)

"""Speed, memory and deadlines, on an idle machine: `python benchmarks/speed.py [PART...]`.

It needs `pip install open-spiel gymcts`. A rate is simulations a second, on one core.
"""

import multiprocessing
import resource
import statistics
import subprocess
import sys
import time

import against_gymcts
import gymnasium as gym
import pyspiel
from timing import run_parts, seconds_of

import mcts_rl
from mcts_rl.agents.presets import tuned_c
from mcts_rl.envs.registry import GAMES

SIMULATIONS, RUNS = 20_000, 5
# OpenSpiel takes a minute in the first, and under a second in the others.
OTHER_RUNS = {"go(board_size=19)": 1, "connect_four": 25, "mancala": 25, "tic_tac_toe": 25}
CASES = [
    ("othello", {}, "othello"),
    ("connect4", {}, "connect_four"),
    ("go", {"size": 9}, "go(board_size=9)"),
    ("go", {"size": 19}, "go(board_size=19)"),
    ("hex", {"size": 11}, "hex(board_size=11)"),
    ("mancala", {}, "mancala"),
    ("tictactoe", {}, "tic_tac_toe"),
]


def made(name, options):
    env = gym.make(f"mcts_rl/{GAMES[name]}-v0", opponent=None, **options)
    env.reset()
    return env


def ours(env, seed, simulations=SIMULATIONS):
    planner = mcts_rl.Planner(env, "uct", simulations=simulations, seed=seed)
    return simulations / seconds_of(planner.plan)


def theirs(name, c, seed):
    game, rollouts = pyspiel.load_game(name), pyspiel.RandomRolloutEvaluator(1, seed)
    # Its values span 2 where ours are scaled to span 1, so the same search has twice the constant.
    bot = pyspiel.MCTSBot(game, rollouts, 2 * c, SIMULATIONS, 4000, False, seed, False)
    return SIMULATIONS / seconds_of(bot.step, game.new_initial_state())


def openspiel():
    """Ours and OpenSpiel's C++ MCTSBot, from the opening."""
    for name, options, other in CASES:
        env, c = made(name, options), tuned_c("ucb1", name)
        seeds = range(OTHER_RUNS.get(other, RUNS))
        runs = [(ours(env, seed), theirs(other, c, seed)) for seed in seeds]
        fast, slow = map(statistics.median, zip(*runs, strict=True))
        ratios = [a / b for a, b in runs]
        print(
            f"{other}: {fast:,.0f} against {slow:,.0f}, {fast / slow:.1f}x "
            f"(single runs {min(ratios):.1f}x to {max(ratios):.1f}x)"
        )


def gymcts():
    against_gymcts.compare()


def megabytes(simulations):
    """What a new process grows by, in one search of Othello under the default cap."""
    planner = mcts_rl.Planner(made("othello", {}), "uct", simulations=simulations)
    before = resident_megabytes()
    planner.plan()
    return resident_megabytes() - before


def resident_megabytes():
    with open("/proc/self/statm") as file:
        return int(file.read().split()[1]) * resource.getpagesize() / 2**20


def growth():
    for name, options, other in CASES[:-1]:
        env, seeds = made(name, options), range(1 if options.get("size") == 19 else RUNS)
        shares = [ours(env, seed, 10 * SIMULATIONS) / ours(env, seed) for seed in seeds]
        print(f"{other}: ten times the simulations run at {statistics.median(shares):.0%}")
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        for count in (200_000, 600_000, 2_000_000, 4_000_000):
            print(f"{count:,} simulations of Othello: {pool.apply(megabytes, [count]):.0f} MB")


def deadlines():
    """Whole games of `auto`, with the tree kept from move to move."""
    for budget in (0.005, 0.05):
        for name, options, other in CASES:
            env, overruns = made(name, options), []
            planner = mcts_rl.Planner(env, seconds=budget, seed=0)
            while len(overruns) < 60:
                started = time.perf_counter()
                action = planner.plan().action
                overruns.append(1000 * (time.perf_counter() - started - budget))
                if env.step(action)[2]:
                    env.reset()
            median, most = statistics.median(overruns), max(overruns)
            print(f"{other}, {budget} s: over by {median:.2f} ms, and at most {most:.2f}")


def start_up():
    command = [sys.executable, "-m", "mcts_rl", "--help"]
    runs = [seconds_of(subprocess.check_output, command) for _ in range(RUNS)]
    print(f"--help: {statistics.median(runs):.2f} s")


if __name__ == "__main__":
    run_parts(openspiel, gymcts, growth, deadlines, start_up)

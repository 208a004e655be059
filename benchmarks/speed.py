"""Simulations a second of ours and of OpenSpiel's C++ MCTSBot, from the opening, on one core."""

import statistics
import time

import gymnasium as gym
import pyspiel

import mcts_rl
from mcts_rl.agents.presets import tuned_c

SIMULATIONS, RUNS = 20_000, 5
CASES = [
    ("Othello", {}, "uct", "othello"),
    ("ConnectFour", {}, "uct", "connect_four"),
    ("Go", {"size": 9}, "uct", "go(board_size=9)"),
    ("Go", {"size": 9}, "auto", "go(board_size=9)"),
    ("Go", {"size": 19}, "uct", "go(board_size=19)"),
    ("Hex", {"size": 11}, "uct", "hex(board_size=11)"),
]


def rate(search, *arguments):
    started = time.perf_counter()
    search(*arguments)
    return SIMULATIONS / (time.perf_counter() - started)


def ours(env, agent, seed):
    return rate(mcts_rl.Planner(env, agent, simulations=SIMULATIONS, seed=seed).plan, *env.reset())


def openspiel(name, c, seed):
    game, rollouts = pyspiel.load_game(name), pyspiel.RandomRolloutEvaluator(1, seed)
    # Its values span 2 where ours are scaled to span 1, so the same search has twice the constant.
    bot = pyspiel.MCTSBot(game, rollouts, 2 * c, SIMULATIONS, 4000, False, seed, False)
    return rate(bot.step, game.new_initial_state())


if __name__ == "__main__":
    for name, options, agent, theirs in CASES:
        env = gym.make(f"mcts_rl/{name}-v0", **options)
        game = env.unwrapped.position.game
        c = tuned_c("ucb1", game.name)
        seeds = range(3 if options.get("size") == 19 else RUNS)  # there OpenSpiel's take a minute
        runs = [(ours(env, agent, seed), openspiel(theirs, c, seed)) for seed in seeds]
        fast, slow = map(statistics.median, zip(*runs, strict=True))
        ratios = [a / b for a, b in runs]
        print(
            f"{game.title}, {agent}: {fast:,.0f} against {slow:,.0f} a second, {fast / slow:.1f}x "
            f"(single runs {min(ratios):.1f}x to {max(ratios):.1f}x)",
            flush=True,
        )

"""Simulations a second of `uct` and of OpenSpiel's C++ MCTSBot, from the opening, on one core."""

import statistics
import time

import gymnasium as gym
import pyspiel

import mcts_rl

SIMULATIONS, RUNS = 20_000, 5
GAMES = {"mcts_rl/Othello-v0": ("othello", 0.35), "mcts_rl/ConnectFour-v0": ("connect_four", 0.5)}


def rate(search, *arguments):
    started = time.perf_counter()
    search(*arguments)
    return SIMULATIONS / (time.perf_counter() - started)


def ours(name, c, seed):
    env = gym.make(name)
    planner = mcts_rl.Planner(env, f"uct:c={c}", simulations=SIMULATIONS, seed=seed)
    return rate(planner.plan, *env.reset())


def openspiel(name, c, seed):
    game, rollouts = pyspiel.load_game(name), pyspiel.RandomRolloutEvaluator(1, seed)
    # Its values span 2 where ours are scaled to span 1, so the same search has twice the constant.
    bot = pyspiel.MCTSBot(game, rollouts, 2 * c, SIMULATIONS, 4000, False, seed, False)
    return rate(bot.step, game.new_initial_state())


if __name__ == "__main__":
    for name, (their_name, c) in GAMES.items():
        runs = [(ours(name, c, seed), openspiel(their_name, c, seed)) for seed in range(RUNS)]
        fast, slow = map(statistics.median, zip(*runs, strict=True))
        ratios = [a / b for a, b in runs]
        print(
            f"{name}: {fast:,.0f} against {slow:,.0f} a second, {fast / slow:.0f}x "
            f"(single runs {min(ratios):.0f}x to {max(ratios):.0f}x)"
        )

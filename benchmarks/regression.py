"""This checkout beside another, on an idle machine: `OTHER=FOLDER python benchmarks/regression.py`.

`plans` compares seeded plans, and `speed` simulations a second. Each checkout runs in a process of
its own, and the two take turns.
"""

import ast
import contextlib
import hashlib
import os
import statistics
import subprocess
import sys
import time
from pathlib import Path

import gymnasium as gym
import numpy as np
from timing import run_parts

import mcts_rl

GAMES = ["TicTacToe", "ConnectFour", "Othello", "Go", "Hex", "Mancala"]
EVERY_GAME = ["auto", "uct", "rave", "puct", "gumbel:noise=1", "prior", "minimax", "random"]
EVERY_GAME += ["uct:memory=0.1", "rave:rollouts=3,gamma=0.9,horizon=7", "puct:noise=0.3,settle=on"]
EVERY_GAME += ["uct:workers=3", "uct:workers=2,spread=leaves", "uct:workers=2,spread=children"]
EVERY_GAME += ["uct:nodes=3000", "uct:selection=ucb1-tuned,solver=true", "value", "function"]
CASES = [(f"mcts_rl/{game}-v0", agent) for game in GAMES for agent in EVERY_GAME]
CASES += [
    (f"mcts_rl/{game}-v0", agent)
    for game in ("Mancala", "Othello", "ConnectFour")
    for agent in ("uctmax", "hybrid", "uctmax:backup=minimax,mix=0.5", "uct:depth=4")
]
CASES += [("mcts_rl/ConnectFour-v0", agent) for agent in ("puct:prior=network,mix=0.5", "torch")]
CASES += [("mcts_rl/Trajectory-v0", agent) for agent in ("auto", "uct", "rave", "exact")]
CASES += [(name, "auto") for name in ("CartPole-v1", "Pendulum-v1", "Taxi-v4")]
PAIRS, SECONDS = 40, 0.05


def made(name):
    is_game = name.removeprefix("mcts_rl/").removesuffix("-v0") in GAMES
    return gym.make(name, **({"opponent": None} if is_game else {}))


def digest(name, agent):
    """Of all that the first eight plans of an episode hold."""
    env, arguments = made(name), {"simulations": 30 if "/" not in name else 400}
    if agent == "value":
        agent, arguments["value"] = "puct:mix=0.5", lambda seen: np.tanh(seen[0, 0].sum() - 1)
    elif agent == "function":
        agent, arguments["prior"] = "puct", lambda _: np.arange(env.action_space.n) + 1.0
    elif agent == "torch":
        training = mcts_rl.train_network(
            name, self_play=2, simulations=4, network="residual:1x4", seed=0
        )
        agent, arguments["prior"] = "puct:noise=0.2,mix=0.5", training.prior
    try:
        planner = mcts_rl.Planner(env, agent, seed=1, **arguments)
    except mcts_rl.Error:
        return "refused"
    state, found = env.reset(seed=1), hashlib.blake2b()
    for _ in range(8):
        plan = planner.plan(*state)
        for part in (plan.line, plan.visits, plan.values + 0.0, plan.policy, plan.proven):
            found.update(repr(np.asarray(part).tolist()).encode())
        found.update(repr((plan.simulations, plan.nodes)).encode())
        observation, _, terminated, truncated, info = env.step(plan.action)
        if terminated or truncated:
            break
        state = observation, info
    return found.hexdigest()


def rate(name, agent, simulations):
    planner = mcts_rl.Planner(env := made(name), agent, simulations=simulations, seed=0)
    planner.plan(*(state := env.reset(seed=0)))  # the system provides the tree's memory
    planner.reset(seed=0)
    started = time.process_time()
    return planner.plan(*state).simulations / (time.process_time() - started)


@contextlib.contextmanager
def checkout(folder):
    """A function that calls one of this file's in a process that imports from `folder`."""
    variables = os.environ | {"PYTHONPATH": str(folder), "OMP_NUM_THREADS": "1"}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, __file__, "--serve"], env=variables, **pipes) as process:

        def call(*request):
            print(request, file=process.stdin, flush=True)
            return ast.literal_eval(process.stdout.readline())

        yield call


def both(compare):
    with checkout(Path(__file__).parents[1]) as ours, checkout(os.environ["OTHER"]) as theirs:
        compare(ours, theirs)


def plans():
    def compare(ours, theirs):
        found = {case: {ours("digest", *case), theirs("digest", *case)} for case in CASES}
        played = [case for case in CASES if found[case] != {"refused"}]
        differing = [case for case in played if len(found[case]) > 1]
        print(f"{len(played) - len(differing)} of {len(played)} seeded episodes are the same")
        for case in differing:
            print("differs:", *case)

    both(compare)


def speed():
    def compare(ours, theirs):
        names = [*(f"mcts_rl/{game}-v0" for game in (*GAMES, "Trajectory")), "CartPole-v1"]
        for case in [(name, agent) for name in names for agent in ("uct", "auto")]:
            count = int(SECONDS * theirs("rate", *case, 300))
            count = int(SECONDS * theirs("rate", *case, count))
            ratios = [
                ours("rate", *case, count) / theirs("rate", *case, count) for _ in range(PAIRS)
            ]
            low, middle, high = statistics.quantiles(ratios)
            print(*case, f"{middle:.1%} of the other's rate (quartiles {low:.1%} and {high:.1%})")

    both(compare)


if __name__ == "__main__" and sys.argv[1:] == ["--serve"]:
    for line in sys.stdin:
        function, *arguments = ast.literal_eval(line)
        print(repr({"digest": digest, "rate": rate}[function](*arguments)), flush=True)
elif __name__ == "__main__":
    run_parts(plans, speed)

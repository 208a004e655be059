"""How `auto` does on solved positions: `python benchmarks/endgames.py DATA_FOLDER`.

Late positions get up to a second each. Early ones of Connect Four get 0.1 s, and the exact solver
BitBully judges the moves (`pip install bitbully bitbully-databases`).
"""

import re
import sys
from pathlib import Path

import bitbully
import gymnasium as gym
import numpy as np

import mcts_rl


def analyse(name, starts):
    env = gym.make(name, opponent=None)
    for seed, options in enumerate(starts):
        planner = mcts_rl.Planner(env, "auto", seconds=0.05, seed=seed)
        state = env.reset(options=options)
        for _ in range(20):  # the tree is kept, so this is one search that stops at a proof
            if (plan := planner.plan(*state)).proven is not None:
                break
        yield plan


def report(title, plans, results):
    right = sum(np.sign(plan.value) == result for plan, result in zip(plans, results, strict=True))
    proven = sum(plan.proven is not None for plan in plans)
    print(f"{title}: the value has the solved sign in {right} of {len(plans)}; {proven} proven")


def connect_four(path):
    rows = [line.split() for line in path.read_text().splitlines()]
    plans = list(analyse("mcts_rl/ConnectFour-v0", ({"moves": moves} for moves, _ in rows)))
    report(path.name, plans, [np.sign(int(score)) for _, score in rows])


def early_connect_four(path):
    """A lost position has no result to keep, so it is left out."""
    rows = [line.split() for line in path.read_text().splitlines()]
    rows = [(moves, np.sign(int(score))) for moves, score in rows if int(score) >= 0]
    env, kept = gym.make("mcts_rl/ConnectFour-v0", opponent=None), 0
    planner = mcts_rl.Planner(env, seconds=0.1, seed=0)
    exact = bitbully.BitBully(opening_book="12-ply-dist")
    for moves, result in rows:
        planner.reset()
        action = planner.plan(*env.reset(options={"moves": moves})).action
        scores = exact.score_all_moves(bitbully.Board([int(column) - 1 for column in moves]))
        kept += np.sign(scores[action]) == result
    print(f"{path.name}: the move keeps the result in {kept} of {len(rows)} that are not lost")


def othello(path):
    lines = [line for line in path.read_text().splitlines() if line.strip()]
    plans = list(analyse("mcts_rl/Othello-v0", ({"board": line} for line in lines)))
    results = [
        {
            8 * (int(row) - 1) + ord(column) - ord("A"): np.sign(int(score))
            for column, row, score in re.findall(r"([A-H])(\d):([+-]\d+)", line)
        }
        for line in lines
    ]
    report(path.name, plans, [max(moves.values()) for moves in results])
    kept = sum(m[plan.action] == max(m.values()) for plan, m in zip(plans, results, strict=True))
    print(f"{path.name}: the move keeps the result in {kept} of {len(plans)}")


if __name__ == "__main__":
    connect_four(Path(sys.argv[1], "connect4", "Test_L3_R1"))
    othello(Path(sys.argv[1], "othello-ffo-1-19.obf"))
    early_connect_four(Path(sys.argv[1], "connect4", "Test_L1_R1"))

"""The seconds from starting Python to a first plan, with an empty cache and then with a warm one.

Run it with an installed copy of mcts-rl, outside the checkout. Each run is a new process, and the
clock stops when it has the plan. The warm figure is the median of five runs.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

PROGRAM = """
import sys, time, gymnasium as gym, mcts_rl
env = gym.make(sys.argv[1])
mcts_rl.Planner(env, simulations=1000, seed=0).plan(*env.reset(seed=0))
print(time.time())
"""
GAMES = ["TicTacToe", "ConnectFour", "Othello", "Go", "Hex", "Mancala", "Skat", "2048"]
OWN = ["compiled_inventory:CompiledInventory-v0", "inventory:Inventory-v0"]


def first_plan(name, cache):
    variables = {"NUMBA_CACHE_DIR": cache, "PYTHONPATH": str(Path(__file__).parents[1] / "envs")}
    words, started = [sys.executable, "-c", PROGRAM, name], time.time()
    return float(subprocess.check_output(words, cwd=cache, env=os.environ | variables)) - started


for name in ["FrozenLake-v1", *(f"mcts_rl/{game}-v0" for game in GAMES), *OWN]:
    with tempfile.TemporaryDirectory() as cache:
        cold, *warm = (first_plan(name, cache) for _ in range(6))
    print(f"{name}: {cold:.2f} s, then {statistics.median(warm):.2f}", flush=True)

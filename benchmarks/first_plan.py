"""The seconds from starting Python to a first plan, with an empty cache and then with a warm one.

Run it with an installed copy of mcts-rl, outside the checkout. Each figure is one new process.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

PROGRAM = """
import sys, gymnasium as gym, mcts_rl
env = gym.make(sys.argv[1])
mcts_rl.Planner(env, simulations=1000, seed=0).plan(*env.reset(seed=0))
"""
GAMES = ["TicTacToe", "ConnectFour", "Othello", "Go", "Hex", "Mancala", "Skat", "2048"]
OWN = ["compiled_inventory:CompiledInventory-v0", "inventory:Inventory-v0"]

for name in ["FrozenLake-v1", *(f"mcts_rl/{game}-v0" for game in GAMES), *OWN]:
    with tempfile.TemporaryDirectory() as cache:
        variables = {
            "NUMBA_CACHE_DIR": cache,
            "PYTHONPATH": str(Path(__file__).parents[1] / "envs"),
        }
        seconds = []
        for _ in range(2):
            started = time.perf_counter()
            words = [sys.executable, "-c", PROGRAM, name]
            subprocess.run(words, cwd=cache, env=os.environ | variables, check=True)
            seconds.append(time.perf_counter() - started)
    print(f"{name}: {seconds[0]:.1f} s, then {seconds[1]:.1f}", flush=True)

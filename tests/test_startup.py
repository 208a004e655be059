"""What a new process loads and compiles."""

import os
import subprocess
import sys

SEARCH = """
import logging, sys, gymnasium, mcts_rl
logging.basicConfig(stream=sys.stdout)
env = gymnasium.make("mcts_rl/Othello-v0")
plan = mcts_rl.Planner(env, "auto:prior=default", simulations=200, seed=0).plan(*env.reset())
print(plan.visits, plan.value)
"""


def python(program, **variables):
    command, environment = [sys.executable, "-c", program], os.environ | variables
    done = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return done.stdout.splitlines()


def test_help_loads_no_compiler():
    program = """
import atexit, sys
from mcts_rl.cli import main
atexit.register(lambda: print({"numba", "torch", "matplotlib"} & set(sys.modules)))
main(["evaluate", "--help"])
"""
    assert python(program)[-1] == "set()"


def test_importing_compiles_nothing(tmp_path):
    program = "import mcts_rl; print(len([getattr(mcts_rl, name) for name in mcts_rl.__all__]))"
    assert int(python(program, NUMBA_CACHE_DIR=str(tmp_path))[0]) > 5
    assert not list(tmp_path.rglob("*.code"))


def test_a_second_process_starts_from_the_cache_and_any_processor_agrees(tmp_path):
    portable = {"NUMBA_CACHE_DIR": str(tmp_path), "NUMBA_CPU_NAME": "generic"}
    first, second, native = python(SEARCH, **portable), python(SEARCH, **portable), python(SEARCH)
    assert "Compiling" in first[0]
    assert first[1:] == second == native[-1:]


def test_pruning_deletes_only_other_versions(tmp_path):
    program = "from mcts_rl.compile.cache import *; cache_folder().mkdir(); print(prune())"
    for name in ("0123456789abcdef", "notes"):
        (tmp_path / "mcts-rl" / name).mkdir(parents=True)
    assert python(program, NUMBA_CACHE_DIR=str(tmp_path)) == ["1"]
    assert len(list(tmp_path.glob("mcts-rl/*"))) == 2
    assert (tmp_path / "mcts-rl" / "notes").exists()


def test_compile_takes_any_environment(command):
    assert "The cache is" in command("compile", "tictactoe", "Taxi-v4", "--jobs", 1).out
    assert "name one" in command("compile", "--agent", "uct").err

"""Threads, forks, helper processes and the cap on memory."""

import contextlib
import multiprocessing
import os
import subprocess
import sys
import time
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import gymnasium as gym
import numpy as np
import psutil
import pytest
from worlds import first_plan, game

import mcts_rl
from mcts_rl.arena import evaluation


@pytest.mark.parametrize("make", [lambda: game("ConnectFour"), lambda: gym.make("CartPole-v1")])
def test_two_threads_take_turns_with_one_planner(make):
    view = (env := make()).reset(seed=0)
    planner = mcts_rl.Planner(env, "uct:reuse=false", simulations=100)
    with ThreadPoolExecutor(4) as threads:
        plans = list(threads.map(lambda _: planner.plan(*view), range(40)))
    assert {int(plan.visits.sum()) for plan in plans} == {100}


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("agent", ["uct:threads=2", "uct:workers=2"])
def test_a_planner_goes_on_after_a_fork(agent):
    (planner := mcts_rl.Planner(game("ConnectFour"), agent, simulations=500)).plan()
    child = multiprocessing.get_context("fork").Process(target=planner.plan, daemon=True)
    child.start()
    child.join(60)
    assert child.exitcode == 0


def test_helpers_end_with_a_killed_parent():
    script = """
import os, time
from mcts_rl.parallel.jobs import Pool, run_all
def work(_):
    print(os.getpid(), flush=True)
    time.sleep(600)
list(run_all(work, range(2), Pool(2)))
"""
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) as parent:
        (number,) = {int(parent.stdout.readline()) for _ in range(2)} - {parent.pid}
        helper, deadline = psutil.Process(number), time.monotonic() + 60
        parent.kill()
    with contextlib.suppress(psutil.NoSuchProcess):
        while helper.status() != psutil.STATUS_ZOMBIE and time.monotonic() < deadline:
            time.sleep(0.05)
        status = helper.status()
        helper.kill()
        assert status == psutil.STATUS_ZOMBIE


def test_an_exception_that_cannot_be_unpickled_keeps_its_text():
    class Picky(Exception):
        def __init__(self, code, text):
            super().__init__(f"{text} ({code})")

    class Failing(gym.Wrapper):
        parent = os.getpid()

        def step(self, action):
            if os.getpid() != self.parent:
                raise Picky(7, "the valve is stuck")
            return super().step(action)

    env = Failing(gym.make("CartPole-v1"))
    with pytest.raises(RuntimeError, match=r"Picky: the valve is stuck \(7\)"):
        mcts_rl.evaluate(env, agent="random", baseline="random", games=2, jobs=2)


class Growing(gym.Env):
    observation_space, action_space = gym.spaces.Discrete(9), gym.spaces.Discrete(4)

    def reset(self, *, seed=None, options=None):
        self.log = np.zeros(0)
        return 0, {}

    def step(self, action):
        self.log = np.append(self.log, np.full(5000, action))
        return 0, self.log.mean(), len(self.log) == 40_000, False, {}


@pytest.mark.parametrize("agent", ["uct:memory=5", "uct:memory=5,merge=true"])
def test_the_cap_on_memory_holds_as_the_state_grows(agent):
    first_plan(Growing(), agent, simulations=2)  # compiles
    tracemalloc.start()
    try:
        assert first_plan(Growing(), agent, simulations=400).simulations == 400
        assert tracemalloc.get_traced_memory()[1] < 30 * 2**20  # its trials take most of this
    finally:
        tracemalloc.stop()


def test_memory_that_cannot_be_allocated_is_named(monkeypatch):
    def refuse(*_):
        raise MemoryError

    monkeypatch.setattr("mcts_rl.drivers.serial.new_tree", refuse)
    with pytest.raises(mcts_rl.Error, match="memory=9000 MB for each of 3 workers"):
        mcts_rl.Planner(game("ConnectFour"), "uct:memory=9000,workers=3")


def test_a_vast_match_sets_up_only_the_games_that_it_may_soon_play(monkeypatch):
    matches, arrange = [], evaluation.arrange
    monkeypatch.setattr(evaluation, "arrange", lambda *x: matches.append(arrange(*x)) or matches[0])
    result = mcts_rl.evaluate(
        "connect4", baseline="random", games=10**7, until_clear=True, simulations=50, seed=0
    )
    assert result.games < 100
    assert next(matches[0].tasks).first == 0


def test_numbas_switch_leaves_our_kernels_compiled(tmp_path):
    script = "from mcts_rl.games import tictactoe as t, position as p"
    words = [sys.executable, "-c", f"{script}; print(p.Position(t.TicTacToe()).legal_actions())"]
    variables = os.environ | {"NUMBA_DISABLE_JIT": "1", "NUMBA_CACHE_DIR": str(tmp_path)}
    assert subprocess.check_output(words, env=variables, text=True) == f"{np.arange(9)}\n"

"""Dask, with real worker processes on 127.0.0.1."""

import contextlib
import os
import shutil
import signal
import socket
import subprocess
import sys
import threading
import time

import gymnasium as gym
import pytest

import mcts_rl
from mcts_rl import progress
from mcts_rl.files import shipped_folder
from mcts_rl.parallel import dask_local
from mcts_rl.parallel.cluster import Cluster
from mcts_rl.parallel.jobs import run_all
from mcts_rl.parallel.processes import PickledJob

MATCH = {"agent": "uct", "baseline": "uct:c=2", "simulations": 60, "seed": 1}


@pytest.fixture(scope="module")
def client():
    with dask_local.local_client(2) as started:
        yield started


@pytest.fixture
def doomed(client, tmp_path):
    """A third worker, for a test to kill."""
    with dask_local.worker(client.scheduler.address, str(tmp_path)) as process:
        client.wait_for_workers(3, timeout=60)
        yield process
    while len(client.nthreads()) > 2:
        time.sleep(0.05)


def connect_four():
    env = gym.make("mcts_rl/ConnectFour-v0", opponent=None)
    env.reset()
    return env


def test_results_equal_a_local_run(client):
    for env, more in (("connect4", {"games": 12}), ("FrozenLake-v1", {"games": 3})):
        near, far = (mcts_rl.evaluate(env, cluster=c, **MATCH, **more) for c in (None, client))
        assert (near.agent.returns, near.interval) == (far.agent.returns, far.interval)
    play = {"games": 5, "agent": "uct", "simulations": 50, "seed": 2}
    near, far = (mcts_rl.self_play("connect4", cluster=c, **play) for c in (None, client))
    assert [game.moves for game in near] == [game.moves for game in far]
    vary = {"vary": {"c": [0.1, 1]}, "games": 6} | MATCH
    near, far = (mcts_rl.sweep("connect4", cluster=c, **vary) for c in (None, client))
    assert [p.result.agent.returns for p in near.points] == [
        p.result.agent.returns for p in far.points
    ]


def test_training_equals_a_local_run(client):
    how = {"self_play": 6, "generations": 2, "simulations": 30, "seed": 3}
    near, far = (mcts_rl.train_patterns("connect4", cluster=c, **how) for c in (None, client))
    for name, group in near.prior.groups.items():
        assert (group.strengths == far.prior.groups[name].strengths).all()


def test_a_prior_travels_without_a_shared_disk(client, tmp_path, monkeypatch):
    shutil.copy(shipped_folder("models") / "connect4.safetensors", tmp_path / "mine.safetensors")
    monkeypatch.chdir(tmp_path)  # and the workers stay where they are
    match = MATCH | {"agent": "puct:prior=mine.safetensors", "games": 4}
    near, far = (mcts_rl.evaluate("connect4", cluster=c, **match) for c in (None, client))
    assert (near.agent.returns, near.agent.spec) == (far.agent.returns, far.agent.spec)


def test_work_is_unpacked_once_a_worker_and_then_removed(client):
    class Work:
        def __setstate__(self, _):
            self.copy = os.urandom(8)

        def __call__(self, _):
            time.sleep(0.01)
            return os.getpid(), self.copy

    (work := Work()).copy = None
    copies = set(run_all(work, range(40), Cluster(client)))
    assert len(copies) == len(dict(copies)) <= 2
    for names in client.run(lambda dask_worker: list(dask_worker.plugins)).values():
        assert not [name for name in names if name.startswith("mcts-rl")]


def test_a_killed_worker_loses_no_game_and_counts_none_twice(client, doomed):
    match = MATCH | {"games": 60, "simulations": 2000}
    with progress.listening(lambda _, done, __: done == 10 and doomed.kill()):
        far = mcts_rl.evaluate("connect4", cluster=client, **match)
    assert doomed.wait(5) < 0
    assert far.agent.returns == mcts_rl.evaluate("connect4", **match).agent.returns


@pytest.mark.parametrize(
    ("name", "agent"),
    [("mcts_rl/2048-v0", "uct"), ("CartPole-v1", "uct"), ("CartPole-v1", "uct:twin=false")],
)
def test_any_world_is_searched_on_a_cluster(client, name, agent):
    planner = mcts_rl.Planner(env := gym.make(name), agent, simulations=90, cluster=client)
    plan = planner.plan(*env.reset(seed=0))
    assert plan.simulations == plan.visits.sum() == 90


@pytest.mark.parametrize("spread", ["trees", "children", "leaves"])
def test_a_spread_search_equals_one_on_threads(client, spread):
    agent, env = f"uct:workers=3,spread={spread},rollouts=4", connect_four()
    planners = [
        mcts_rl.Planner(env, agent, simulations=300, seed=4, cluster=c) for c in (None, client)
    ]
    for _ in range(3):
        near, far = (planner.plan() for planner in planners)
        assert near.visits.tolist() == far.visits.tolist()
        env.step(near.action)


@pytest.mark.parametrize("spread", ["trees", "children"])
def test_a_search_outlives_a_worker(client, doomed, spread):
    agent = f"uct:spread={spread},rollouts=50"
    timed = mcts_rl.Planner(connect_four(), agent, seconds=0.6, cluster=client)
    counted = mcts_rl.Planner(connect_four(), agent, simulations=3000, cluster=client)
    threading.Timer(0.2, doomed.kill).start()
    assert timed.plan().simulations > 0
    doomed.wait(5)
    assert counted.plan().simulations == 3000
    assert len(counted._driver._lost) == 1
    counted.reset()
    assert not counted._driver._lost
    assert counted.plan().simulations == 3000


def test_a_search_does_not_wait_for_a_frozen_worker(client, doomed):
    planner = mcts_rl.Planner(connect_four(), "uct", seconds=0.3, cluster=client)
    doomed.send_signal(signal.SIGSTOP)
    assert all(planner.plan().simulations > 0 for _ in range(2))
    assert planner._driver._busy


def test_an_error_on_a_worker_reaches_the_caller(client):
    def work(_):
        raise FileNotFoundError("no such thing")

    with pytest.raises(FileNotFoundError, match="no such thing"):
        list(run_all(work, [1], Cluster(client)))
    with pytest.raises(mcts_rl.Error, match="install the same"):
        PickledJob("0.0.0", b"").open()


def test_an_unreachable_scheduler_is_a_clear_error(command, monkeypatch):
    monkeypatch.setattr("mcts_rl.parallel.cluster._CONNECT_SECONDS", 0.3)
    with contextlib.closing(socket.socket()) as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        outcome = command("evaluate", "connect4", "--cluster", address)
    assert outcome.status == 2
    assert f"no Dask scheduler answers at {address}" in outcome.err


@pytest.mark.parametrize(
    ("words", "error"),
    [
        (["evaluate", "connect4", "--cluster", "yes"], "cluster must be local"),
        (["evaluate", "connect4", "--cluster", "local:0"], "local workers must be"),
        (["evaluate", "connect4", "--cluster", "local", "--jobs", 2], "take the place of --jobs"),
        (["plan", "trajectory", "--cluster", "local"], "cannot be spread"),
    ],
)
def test_bad_requests_are_refused(command, words, error):
    assert error in command(*words).err


def test_a_local_cluster_stays_on_loopback(tmp_path):
    """Every process notes each address that it would use, and refuses any other than 127.0.0.1."""
    log = tmp_path / "addresses"
    (tmp_path / "sitecustomize.py").write_text(f"""
import os, sys
def note(event, arguments):
    if event in ("socket.bind", "socket.connect") and isinstance(arguments[1], tuple):
        with open({str(log)!r}, "a") as file:
            print(os.getpid(), arguments[1][0], file=file)
        if arguments[1][0] != "127.0.0.1":
            raise PermissionError(arguments[1])
sys.addaudithook(note)
""")
    words = "evaluate connect4 --agent uct:workers=2 --games 2 --simulations 20 --cluster local:1"
    done = subprocess.run(
        [sys.executable, "-m", "mcts_rl", *words.split()],
        env=os.environ | {"PYTHONPATH": str(tmp_path)},
        capture_output=True,
        text=True,
    )
    processes, hosts = zip(*map(str.split, log.read_text().splitlines()), strict=True)
    assert (done.returncode, len(set(processes))) == (0, 2)
    assert not [line for line in done.stderr.splitlines() if not line.startswith("Compiling")]
    assert set(hosts) == {"127.0.0.1"}

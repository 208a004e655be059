"""Tasks in this process and its helpers."""

import multiprocessing
import os
import signal
import time

import pytest

import mcts_rl
from mcts_rl.parallel.jobs import jobs_from, run_all

pytestmark = pytest.mark.filterwarnings("error")


def test_results_come_in_order_and_the_helpers_serve_every_run():
    with jobs_from(3) as jobs:
        runs = [
            list(run_all(lambda task, n=n: (task + n, os.getpid()), range(700), jobs))
            for n in range(3)
        ]
    for n, run in enumerate(runs):
        assert [result for result, _ in run] == list(range(n, 700 + n))
    processes = {process for run in runs for _, process in run}
    assert os.getpid() in processes
    assert 2 <= len(processes) <= 3
    assert not multiprocessing.active_children()


def test_a_helper_whose_memory_grows_is_kept():
    def work(size):
        globals()["tree"] = b"x" * size
        time.sleep(1.1 if size else 0)  # loky looks once a second
        return os.getpid()

    with jobs_from(2) as jobs:
        runs = [list(run_all(work, [size, 0], jobs)) for size in (0, 2**29, 0)]
    assert len({helper for helper, _ in runs}) == 1


@pytest.mark.parametrize("faulty", [0, 1], ids=["a helper's", "this one's"])
def test_an_error_in_one_process_ends_them_all(faulty):
    with jobs_from(2) as jobs:
        with pytest.raises(ZeroDivisionError):
            list(run_all(lambda task: time.sleep(0.1 / abs(task - faulty)), range(50), jobs))
        assert not multiprocessing.active_children()
        assert list(run_all(abs, [-1, -2], jobs)) == [1, 2]


def test_a_dead_helper_is_a_clear_error():
    def work(task):
        return task or os.kill(os.getpid(), signal.SIGKILL)  # the first task is a helper's

    with jobs_from(2) as jobs, pytest.raises(mcts_rl.Error, match="helper process died"):
        list(run_all(work, range(4), jobs))

"""Running independent tasks in several processes, here or on a cluster."""

import contextlib
import functools
import importlib
import signal
from collections.abc import Callable, Generator, Iterator, Sequence
from typing import Any, TypeAlias, TypeVar

import loky

from mcts_rl.errors import SettingError, whole_number
from mcts_rl.parallel.cluster import Cluster, ClusterLike
from mcts_rl.parallel.parcels import Parcel, pack

Task = TypeVar("Task")
Result = TypeVar("Result")
Jobs: TypeAlias = int | Cluster
"""Where tasks run: in so many local processes, or on a cluster."""

_CHUNKS = 100  # of tasks, for each process

_parcel: Parcel  # in a worker process, the function that it was started for


def core_count() -> int:
    """The cores this process may use, within any container's limit."""
    return int(loky.cpu_count())


def job_count(jobs: Jobs) -> int:
    """How many tasks run at once. -1 means one a core."""
    if isinstance(jobs, Cluster):
        return sum(jobs.workers().values())
    if whole_number("jobs", jobs, -1, 1024) == 0:
        raise SettingError("jobs must not be 0; give 1 or more, or -1 for every core")
    return core_count() if jobs == -1 else int(jobs)


@contextlib.contextmanager
def jobs_from(jobs: int, cluster: ClusterLike | None) -> Iterator[Jobs]:
    """What a user's two options ask for."""
    job_count(jobs)
    if cluster is None:
        yield jobs
        return
    if jobs != 1:
        raise SettingError("a cluster's workers take the place of jobs; leave out one of them")
    with contextlib.closing(Cluster(cluster)) as joined:
        yield joined


def run_all(
    work: Callable[[Task], Result], tasks: Sequence[Task], jobs: Jobs
) -> Generator[Result, None, None]:
    """Yield `work(task)` for each task, in order. Each process receives `work` once and keeps it.

    The caller's script needs no `__main__` guard.
    """
    count = max(1, min(job_count(jobs), len(tasks)))
    if count == 1 and not isinstance(jobs, Cluster):
        yield from map(work, tasks)
        return
    size = max(1, len(tasks) // (_CHUNKS * count))
    chunks = [tasks[start : start + size] for start in range(0, len(tasks), size)]
    if isinstance(jobs, Cluster):
        dask_tasks = importlib.import_module("mcts_rl.parallel.dask_tasks")
        yield from dask_tasks.run_chunks(jobs, pack(work), chunks)
        return
    pool = loky.ProcessPoolExecutor(count, initializer=_start_worker, initargs=(pack(work),))
    try:
        # Not `pool.map`: it cancels its futures on an error, and loky then fails to end them.
        for future in [pool.submit(_run_tasks, chunk) for chunk in chunks]:
            yield from future.result()
    except BaseException:
        pool.shutdown(kill_workers=True)
        raise
    pool.shutdown()


def _start_worker(parcel: Parcel) -> None:
    global _parcel
    _parcel = parcel
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # on Ctrl-C the parent ends its workers


@functools.cache
def _work() -> Any:
    return _parcel.open()


def _run_tasks(tasks: Sequence[Any]) -> list[Any]:
    return list(map(_work(), tasks))

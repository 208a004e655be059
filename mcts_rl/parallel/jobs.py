"""Independent tasks in several processes or on a cluster. A script needs no `__main__` guard."""

import contextlib
import gc
import importlib
import os
import signal
import threading
import time
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeAlias, TypeVar

import loky
from loky.process_executor import TerminatedWorkerError

from mcts_rl.errors import ClusterError, SettingError, argument, whole_number
from mcts_rl.parallel.cluster import Cluster, ClusterLike
from mcts_rl.parallel.processes import PickledJob, core_count, pack, sendable_errors

# loky would take a growing tree for a leak, and replace its process.
_VARIABLES = {"LOKY_MAX_MEMORY_LEAK_SIZE": "1e18"}

_opened: dict[int, Callable[[Any], Any]] = {}  # in a helper: the present run's work, by its number


class Pool:
    """`size` processes, counting this one. The others start when needed, and run until `close`."""

    def __init__(self, size: int) -> None:
        self.size = size
        self._runs = 0
        self._started = 0
        self._helpers: Any = None

    def close(self, at_once: bool = False) -> None:
        if self._helpers:
            self._helpers.shutdown(kill_workers=at_once)
        self._helpers = None
        self._started = 0

    def run_chunks(
        self, work: Callable[[Any], Any], chunks: Sequence[Sequence[Any]]
    ) -> Iterator[Any]:
        """Every chunk is queued for the helpers, and this process takes back any not yet begun."""
        if (count := min(self.size, len(chunks)) - 1) < 1:
            yield from (work(task) for chunk in chunks for task in chunk)
            return
        self._runs += 1
        job = pack(work)
        helpers = self._at_least(count)
        senders = ThreadPoolExecutor(count)
        try:
            queued = [senders.submit(_send, helpers, self._runs, job, chunk) for chunk in chunks]
            spare = (index for index in range(count, len(chunks)) if queued[index].cancel())
            for index in range(len(chunks)):
                while not queued[index].done() and (taken := next(spare, None)) is not None:
                    queued[taken] = Future()
                    queued[taken].set_result(list(map(work, chunks[taken])))
                yield from queued[index].result()
        except BaseException:
            senders.shutdown(wait=False, cancel_futures=True)
            self.close(at_once=True)
            raise
        senders.shutdown()

    def _at_least(self, count: int) -> Any:
        if count > self._started:
            self.close()
            self._helpers = loky.ProcessPoolExecutor(
                count, initializer=_start, initargs=(os.getpid(),), env=_VARIABLES
            )
            self._started = count
        return self._helpers


def _send(helpers: Any, run: int, job: PickledJob, tasks: Sequence[Any]) -> list[Any]:
    """Run `tasks` in a helper. `job` may be large, so it is sent only if the helper lacks it."""
    try:
        results = helpers.submit(_run, run, None, tasks).result()
        return helpers.submit(_run, run, job, tasks).result() if results is None else results
    except TerminatedWorkerError as error:
        raise ClusterError(
            f"a helper process died, perhaps for lack of memory; try fewer {argument('jobs')}"
        ) from error


@sendable_errors()
def _run(run: int, job: PickledJob | None, tasks: Sequence[Any]) -> list[Any] | None:
    if run in _opened:
        return list(map(_opened[run], tasks))
    if job is None:
        return None
    _opened.clear()
    gc.unfreeze()
    gc.collect()
    _opened[run] = job.open()
    results = list(map(_opened[run], tasks))
    gc.freeze()  # or loky would sweep all of Numba's objects every second, and again on leaving
    return results


def _start(parent: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # on Ctrl-C the parent ends its helpers
    threading.Thread(target=_end_with, args=(parent,), daemon=True).start()


def _end_with(parent: int) -> None:
    """Exit when the parent has gone, as a parent that is killed cannot end its helpers."""
    while os.getppid() == parent or os.name == "nt":
        time.sleep(0.25)
    os._exit(1)


_Task = TypeVar("_Task")
_Result = TypeVar("_Result")
Jobs: TypeAlias = Pool | Cluster
"""Where tasks run."""

HERE = Pool(1)
_CHUNKS = 100  # of tasks, for each process


def jobs_from(
    jobs: int, cluster: ClusterLike | None = None
) -> contextlib.AbstractContextManager[Jobs]:
    """The pool or cluster that these two arguments ask for. -1 means one job a core."""
    if whole_number("jobs", jobs, -1, 1024) == 0:
        raise SettingError(
            f"{argument('jobs')} must not be 0; give 1 or more, or -1 for every core"
        )
    if cluster is None:
        return contextlib.closing(Pool(core_count() if jobs == -1 else int(jobs)))
    if jobs != 1:
        raise SettingError(
            f"a cluster's workers take the place of {argument('jobs')}; leave out one of them"
        )
    return contextlib.closing(Cluster(cluster))


def job_count(jobs: Jobs) -> int:
    """How many tasks run at once."""
    return jobs.size if isinstance(jobs, Pool) else sum(jobs.workers().values())


def run_all(
    work: Callable[[_Task], _Result], tasks: Sequence[_Task], jobs: Jobs
) -> Generator[_Result, None, None]:
    """Yield `work(task)` for each task, in order. Each process receives `work` once."""
    size = max(1, len(tasks) // (_CHUNKS * job_count(jobs)))
    chunks = [tasks[start : start + size] for start in range(0, len(tasks), size)]
    if isinstance(jobs, Pool):
        yield from jobs.run_chunks(work, chunks)
    else:
        dask_tasks = importlib.import_module("mcts_rl.parallel.dask_tasks")
        yield from dask_tasks.run_chunks(jobs, pack(work), chunks)

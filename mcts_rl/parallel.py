"""Running independent tasks on several cores."""

import functools
import signal
from collections.abc import Callable, Generator, Sequence
from typing import Any, TypeVar

import cloudpickle
import loky

from mcts_rl.errors import SettingError, whole_number

Task = TypeVar("Task")
Result = TypeVar("Result")

_packed: bytes  # in a worker process, the function that it was started for


def core_count() -> int:
    """The cores this process may use, within any container's limit."""
    return int(loky.cpu_count())


def job_count(jobs: int) -> int:
    """The number of processes that the option `jobs` asks for: -1 means one a core."""
    if whole_number("jobs", jobs, -1, 1024) == 0:
        raise SettingError("jobs must not be 0; give 1 or more, or -1 for every core")
    return core_count() if jobs == -1 else int(jobs)


def run_all(
    work: Callable[[Task], Result], tasks: Sequence[Task], jobs: int
) -> Generator[Result, None, None]:
    """Yield `work(task)` for each task, in order. Each process receives `work` once and keeps it.

    The caller's script needs no `__main__` guard, and `work` may hold lambdas and local classes.
    """
    jobs = min(job_count(jobs), len(tasks))
    if jobs <= 1:
        yield from map(work, tasks)
        return
    try:
        packed = cloudpickle.dumps(work)
    except Exception as error:
        raise _cannot_send(error) from error
    pool = loky.ProcessPoolExecutor(jobs, initializer=_start_worker, initargs=(packed,))
    try:
        # Not `pool.map`: it cancels its futures on an error, and loky then fails to end them.
        size = max(1, len(tasks) // (200 * jobs))
        chunks = (tasks[start : start + size] for start in range(0, len(tasks), size))
        for future in [pool.submit(_run_tasks, chunk) for chunk in chunks]:
            yield from future.result()
    except BaseException:
        pool.shutdown(kill_workers=True)
        raise
    pool.shutdown()


def _cannot_send(error: Exception) -> SettingError:
    return SettingError(
        f"cannot send the work to another process ({error}); give the environment's id, or jobs=1"
    )


def _start_worker(packed: bytes) -> None:
    global _packed
    _packed = packed
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # on Ctrl-C the parent ends its workers


@functools.cache
def _work() -> Any:
    try:
        return cloudpickle.loads(_packed)
    except Exception as error:
        raise _cannot_send(error) from error


def _run_tasks(tasks: Sequence[Any]) -> list[Any]:
    return list(map(_work(), tasks))

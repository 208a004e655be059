"""Running independent tasks in several processes, here or on a cluster."""

import contextlib
import importlib
from collections.abc import Callable, Generator, Sequence
from typing import TypeAlias, TypeVar

from mcts_rl.errors import SettingError, whole_number
from mcts_rl.parallel.cluster import Cluster, ClusterLike
from mcts_rl.parallel.pool import Pool
from mcts_rl.parallel.processes import core_count, pack

Task = TypeVar("Task")
Result = TypeVar("Result")
Jobs: TypeAlias = Pool | Cluster
"""Where tasks run."""

HERE = Pool(1)
_CHUNKS = 100  # of tasks, for each process


def jobs_from(
    jobs: int, cluster: ClusterLike | None = None
) -> contextlib.AbstractContextManager[Jobs]:
    """What a user's two options ask for. -1 means one job a core."""
    if whole_number("jobs", jobs, -1, 1024) == 0:
        raise SettingError("jobs must not be 0; give 1 or more, or -1 for every core")
    if cluster is None:
        return contextlib.closing(Pool(core_count() if jobs == -1 else int(jobs)))
    if jobs != 1:
        raise SettingError("a cluster's workers take the place of jobs; leave out one of them")
    return contextlib.closing(Cluster(cluster))


def job_count(jobs: Jobs) -> int:
    """How many tasks run at once."""
    return jobs.size if isinstance(jobs, Pool) else sum(jobs.workers().values())


def run_all(
    work: Callable[[Task], Result], tasks: Sequence[Task], jobs: Jobs
) -> Generator[Result, None, None]:
    """Yield `work(task)` for each task, in order. Each process receives `work` once."""
    size = max(1, len(tasks) // (_CHUNKS * job_count(jobs)))
    chunks = [tasks[start : start + size] for start in range(0, len(tasks), size)]
    if isinstance(jobs, Pool):
        yield from jobs.run_chunks(work, chunks)
    else:
        dask_tasks = importlib.import_module("mcts_rl.parallel.dask_tasks")
        yield from dask_tasks.run_chunks(jobs, pack(work), chunks)

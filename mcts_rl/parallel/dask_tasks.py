"""Independent tasks on a Dask cluster, which runs again any that a lost worker held."""

import contextlib
import threading
import uuid
from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError
from typing import Any

from distributed import Future, KilledWorker, WorkerPlugin, get_worker

from mcts_rl.errors import ClusterError
from mcts_rl.parallel.cluster import Cluster, lost_scheduler, refused
from mcts_rl.parallel.processes import PickledJob, sendable_errors


class _JobPlugin(WorkerPlugin):
    """Dask hands a plugin once to each worker, and to any that joins later."""

    def __init__(self, job: PickledJob) -> None:
        self._job = job
        self._opened = dict[int, Any]()

    def work(self) -> Any:
        """Each of a worker's threads has its own copy."""
        if (thread := threading.get_ident()) not in self._opened:
            self._opened[thread] = self._job.open()
        return self._opened[thread]


def run_chunks(cluster: Cluster, job: PickledJob, chunks: Sequence[Sequence[Any]]) -> Iterator[Any]:
    client = cluster.client
    name = f"mcts-rl-{uuid.uuid4().hex}"
    futures: list[Future[list[Any]]] = []
    try:
        try:
            client.register_plugin(_JobPlugin(job), name)
        except Exception as error:
            raise refused(error) from error
        for index, chunk in enumerate(chunks):
            # Dask would search a bare list for keys and tasks of its own.
            task = _Chunk(name, chunk)
            futures.append(client.submit(task, key=(name, index), priority=-index))
        for future in futures:
            yield from _result(cluster, future)
    finally:
        if client.status == "running":
            with contextlib.suppress(Exception):  # it must not hide why the run ended
                client.cancel(futures)
                client.unregister_worker_plugin(name)


class _Chunk:
    def __init__(self, name: str, tasks: Sequence[Any]) -> None:
        self._name = name
        self._tasks = tasks

    @sendable_errors()
    def __call__(self) -> list[Any]:
        plugin: Any = get_worker().plugins[self._name]
        return list(map(plugin.work(), self._tasks))


def _result(cluster: Cluster, future: "Future[list[Any]]") -> list[Any]:
    while True:
        try:
            return future.result(timeout=2)
        except KilledWorker as error:
            raise ClusterError(
                "several workers died on the same game; see their logs, or give them more memory"
            ) from error
        except CancelledError as error:
            raise lost_scheduler(error) from error
        except OSError:  # a time-out is one
            if future.status == "error":
                future.result()
            cluster.workers()

"""Independent tasks in this process and its helpers. A script needs no `__main__` guard."""

import gc
import signal
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import loky
from loky.process_executor import TerminatedWorkerError

from mcts_rl.errors import ClusterError
from mcts_rl.parallel.processes import PickledJob, pack

# loky would take a growing tree for a leak, and replace its process.
_VARIABLES = {"LOKY_MAX_MEMORY_LEAK_SIZE": "1e18"}

_opened: dict[int, Callable[[Any], Any]] = {}  # in a helper: the present run's work, by its number


class Pool:
    """`size` processes, with this one. The others start when needed, and serve until `close`."""

    def __init__(self, size: int) -> None:
        self.size, self._runs, self._started = size, 0, 0
        self._helpers: Any = None

    def close(self, at_once: bool = False) -> None:
        if self._helpers:
            self._helpers.shutdown(kill_workers=at_once)
        self._helpers, self._started = None, 0

    def run_chunks(
        self, work: Callable[[Any], Any], chunks: Sequence[Sequence[Any]]
    ) -> Iterator[Any]:
        """Every chunk is queued for the helpers, and this process takes back any not yet begun."""
        if (count := min(self.size, len(chunks)) - 1) < 1:
            yield from (work(task) for chunk in chunks for task in chunk)
            return
        self._runs, job = self._runs + 1, pack(work)
        helpers, senders = self._at_least(count), ThreadPoolExecutor(count)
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
            self._helpers = loky.ProcessPoolExecutor(count, initializer=_start, env=_VARIABLES)
            self._started = count
        return self._helpers


def _send(helpers: Any, run: int, job: PickledJob, tasks: Sequence[Any]) -> list[Any]:
    """The work goes along only once a helper has said that it lacks it."""
    try:
        results = helpers.submit(_run, run, None, tasks).result()
        return helpers.submit(_run, run, job, tasks).result() if results is None else results
    except TerminatedWorkerError as error:
        raise ClusterError(
            "a helper process died, perhaps for lack of memory; try fewer jobs"
        ) from error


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


def _start() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # on Ctrl-C the parent ends its helpers

"""Joining or starting a Dask cluster."""

import contextlib
import importlib
import re
import time
from typing import Any, TypeAlias

from mcts_rl.errors import ClusterError, SettingError, argument, nearest, whole_number
from mcts_rl.parallel.processes import core_count

ClusterLike: TypeAlias = Any
""""local", "local:N", "tcp://HOST:PORT" or a `distributed.Client`."""

_CONNECT_SECONDS = 5
_WORKER_SECONDS = 30  # without any worker, before giving up


class Cluster:
    """A Dask client. `close` leaves alone a client or a cluster that the user started."""

    client: Any

    def __init__(self, given: ClusterLike) -> None:
        try:
            distributed = importlib.import_module("distributed")
        except ImportError as error:
            raise ClusterError(
                "a cluster needs Dask; run: pip install 'dask[distributed]'"
            ) from error
        given = given.client if isinstance(given, Cluster) else given
        words = given if isinstance(given, str) else ""
        self._started = contextlib.ExitStack()
        if isinstance(given, distributed.Client) and not given.asynchronous:
            self.client = given
        elif local := re.fullmatch(r"local(?::(\d{1,9}))?", words):
            count = whole_number("local workers", int(local[1] or core_count()), 1, 1024)
            start = importlib.import_module("mcts_rl.parallel.dask_local").local_client
            self.client = self._started.enter_context(start(count))
        elif re.fullmatch(r"(tcp|tls)://[\w.:\[\]-]+:\d{1,5}/?", words):
            try:
                self.client = distributed.Client(
                    words.rstrip("/"), timeout=_CONNECT_SECONDS, set_as_default=False
                )
            except Exception as error:
                raise ClusterError(
                    f"no Dask scheduler answers at {words} ({error}); check its address and port"
                ) from error
            self._started.callback(self.client.close)
        else:
            raise SettingError(
                f"{argument('cluster')} must be local, local:N, tcp://HOST:PORT or a synchronous "
                f"Dask Client, not {given!r}{nearest(words, ['local'])}"
            )

    def close(self) -> None:
        self._started.close()

    def workers(self) -> dict[str, int]:
        """Each worker's number of threads, by its address. If there is none, wait a while."""
        deadline = time.monotonic() + _WORKER_SECONDS
        while True:
            try:
                if self.client.status != "running":
                    raise ConnectionError(f"the client is {self.client.status}")
                threads = self.client.nthreads(callback_timeout=_CONNECT_SECONDS)
            except (OSError, RuntimeError) as error:
                raise lost_scheduler(error) from error
            if threads:
                return dict(sorted(threads.items()))
            if time.monotonic() > deadline:
                raise ClusterError(
                    f"the cluster has had no worker for {_WORKER_SECONDS} s; start one, and retry"
                )
            time.sleep(0.1)


def lost_scheduler(error: BaseException) -> ClusterError:
    return ClusterError(f"the Dask scheduler stopped answering ({error}); restart it, and retry")


def refused(error: BaseException) -> ClusterError:
    return ClusterError(
        f"the cluster cannot take the work ({type(error).__name__}: {error}); "
        "install this release of mcts-rl for its scheduler and workers"
    )

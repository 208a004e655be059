"""A pool of Dask actors. A call goes straight to its worker, and is not scheduled as a task."""

import asyncio
import contextlib
import functools
from collections.abc import Callable
from concurrent.futures import CancelledError, Future
from typing import Any

import distributed

from mcts_rl.errors import Error
from mcts_rl.parallel.cluster import Cluster, refused
from mcts_rl.parallel.processes import PickledJob, pack

_POLL_SECONDS = 0.1


class _Host:
    """The members that live on one worker."""

    def __init__(self, job: PickledJob, count: int) -> None:
        make = job.open()
        self._members = [make() for _ in range(count)]

    def answer(self, place: int, request: Any) -> Any:
        return self._members[place].answer(request)

    async def halt(self) -> None:
        """It is a coroutine so that Dask runs it even while `answer` is running."""
        for member in self._members:
            member.halt()


class DaskActors:
    def __init__(self, make: Callable[[], Any], size: int, cluster: Cluster, timed: bool) -> None:
        self._client = cluster.client
        addresses = list(cluster.workers())[:size]
        self.size = len(addresses) if timed else size
        host = functools.partial(_Host, pack(make), -(-self.size // len(addresses)))
        self._handles = [
            self._client.submit(host, actor=True, workers=[address], pure=False)
            for address in addresses
        ]
        self._hosts = [self._started(*pair) for pair in zip(self._handles, addresses, strict=True)]

    def _started(self, handle: "distributed.Future[Any]", address: str) -> Any:
        """Wait for the actor to start. Return None if its worker is lost meanwhile."""
        while True:
            try:
                with self._client.as_current():
                    return handle.result(timeout=1)
            except TimeoutError:
                if address not in self._client.nthreads():
                    return None
            except Error:
                raise
            except Exception as error:
                raise refused(error) from error

    def ask(self, member: int, request: Any) -> Future[Any]:
        place, host = divmod(member, len(self._hosts))
        return self._call(host, "answer", place, request)

    def halt(self) -> None:
        for host in range(len(self._hosts)):
            self._call(host, "halt")

    def _call(self, host: int, method: str, *arguments: Any) -> Future[Any]:
        if self._client.status != "running":
            lost = Future[Any]()
            lost.set_result(None)
            return lost
        call = self._reply(host, method, arguments)
        return asyncio.run_coroutine_threadsafe(call, self._client.loop.asyncio_loop)

    async def _reply(self, host: int, method: str, arguments: tuple[Any, ...]) -> Any:
        handle = self._handles[host]
        if self._hosts[host] is not None and handle.status == "finished":
            reply = asyncio.ensure_future(getattr(self._hosts[host], method)(*arguments))
            while not reply.done() and handle.status == "finished":
                await asyncio.wait([reply], timeout=_POLL_SECONDS)
            if not reply.cancel():
                with contextlib.suppress(OSError, CancelledError):
                    return reply.result()
        self._hosts[host] = None
        return None

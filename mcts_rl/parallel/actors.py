"""Objects that keep their state between calls, each on a thread or on a cluster's worker."""

import importlib
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, Protocol

from mcts_rl.parallel.cluster import Cluster
from mcts_rl.parallel.threads import Threads


class Actor(Protocol):
    def answer(self, request: Any) -> Any: ...

    def halt(self) -> None:
        """Cut the present answer short. It is called from another thread."""


class ActorPool(Protocol):
    size: int

    def ask(self, member: int, request: Any) -> Future[Any]:
        """Send a request to one member. If its worker has been lost, the answer is None."""

    def halt(self) -> None: ...


def new_actor_pool(
    make: Callable[[], Actor], size: int, cluster: Cluster | None, timed: bool
) -> ActorPool:
    """A `timed` pool's members must all work at once, so a cluster's worker holds only one."""
    if cluster is None:
        return _ThreadActors(make, size)
    dask_actors = importlib.import_module("mcts_rl.parallel.dask_actors")
    return dask_actors.DaskActors(make, size, cluster, timed)


class _ThreadActors:
    def __init__(self, make: Callable[[], Actor], size: int) -> None:
        self.size = size
        self._members = [make() for _ in range(size)]
        self._threads = Threads(size)

    def ask(self, member: int, request: Any) -> Future[Any]:
        return self._threads.submit(self._members[member].answer, request)

    def halt(self) -> None:
        for member in self._members:
            member.halt()

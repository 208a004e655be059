"""Actors in other processes of this machine, for work that holds the GIL."""

import os
import signal
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any

from loky.backend import get_context

from mcts_rl.errors import ClusterError
from mcts_rl.parallel.processes import PickledJob, pack, sendable_errors


class Processes:
    """An `ActorPool` whose processes start when first needed, and can take new actors.

    No thread passes the messages, as it would have to wait for the caller's own search.
    """

    def __init__(self) -> None:
        self.size = 0
        self._owner = os.getpid()
        self._members: list[tuple[Any, Any]] = []  # a process and its pipe
        self._asked: set[int] = set()

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return Processes, ()

    def serve(self, make: Callable[[], Any], size: int) -> "Processes":
        """Give each of `size` processes a new actor."""
        job = pack(make)
        context = get_context("loky")
        if self._asked or self._owner != os.getpid():
            self.close()
        while len(self._members) < size:
            ours, theirs = context.Pipe()
            process = context.Process(target=_serve, args=(theirs,), daemon=True)
            process.start()
            theirs.close()
            self._members.append((process, ours))
        self.size = size
        for answer in [self._send(member, job, True) for member in range(size)]:
            answer.result()
        return self

    def ask(self, member: int, request: Any) -> Future[Any]:
        return self._send(member, pack(request), False)

    def is_ready(self) -> bool:
        """Whether this process started the helpers, and no interrupted call left them work."""
        return bool(self._members) and not self._asked and self._owner == os.getpid()

    def _send(self, member: int, job: PickledJob, is_actor: bool) -> Future[Any]:
        pipe = self._members[member][1]
        self._asked.add(member)

        def receive() -> Any:
            try:
                failed, answer = pipe.recv().open()
            except (EOFError, OSError) as error:
                raise _died() from error
            self._asked.discard(member)
            if failed:
                raise answer
            return answer

        try:
            pipe.send((is_actor, job))
        except OSError as error:
            raise _died() from error
        return _Reply(receive)

    def halt(self) -> None:
        if self._asked:
            self.close()

    def close(self) -> None:
        for process, pipe in self._members:
            pipe.close()
            if self._owner == os.getpid():
                process.terminate()
                process.join()
        self.size = 0
        self._owner = os.getpid()
        self._members = []
        self._asked = set()


def _died() -> ClusterError:
    return ClusterError(
        "a helper process died, perhaps for lack of memory; try fewer threads or workers"
    )


class _Reply(Future[Any]):
    """A future that reads from the pipe when its result is asked for."""

    def __init__(self, receive: Callable[[], Any]) -> None:
        super().__init__()
        self._receive = receive

    def result(self, timeout: float | None = None) -> Any:
        return self._receive()


def _serve(pipe: Any) -> None:
    """A helper's loop. It ends when the pipe closes, as it does if the parent is killed."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # on Ctrl-C the parent ends its helpers
    actor: Any = None
    while True:
        try:
            is_actor, job = pipe.recv()
        except (EOFError, OSError):
            return
        try:
            with sendable_errors():
                if is_actor:
                    actor = None  # frees its tree before the next is made
                    actor = job.open()()
                reply = pack((False, None if is_actor else actor.answer(job.open())))
        except Exception as error:
            reply = pack((True, error))
        pipe.send(reply)

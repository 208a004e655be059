"""Threads and locks that go on working in a forked process, which inherits neither."""

import os
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

from mcts_rl.errors import SettingError


class Threads:
    def __init__(self, size: int) -> None:
        self._size = size
        self._process = os.getpid()
        self._pool = ThreadPoolExecutor(size)

    def submit(self, function: Callable[..., Any], *arguments: Any) -> Future[Any]:
        if self._process != os.getpid():
            self._process, self._pool = os.getpid(), ThreadPoolExecutor(self._size)
        try:
            return self._pool.submit(function, *arguments)
        except RuntimeError as error:
            raise SettingError(f"{error}; give fewer threads or workers") from error


class OneAtATime:
    """A lock. Entering returns whether this process was forked while the lock was held."""

    def __init__(self) -> None:
        self._process, self._lock = os.getpid(), threading.Lock()
        self._holder: int | None = None

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return OneAtATime, ()

    def __enter__(self) -> bool:
        was_cut = self._process != os.getpid() and self._lock.locked()
        if self._process != os.getpid():
            self._process = os.getpid()
            self._lock = threading.Lock()
            self._holder = None
        if self._holder == threading.get_ident():
            raise SettingError("a Planner was called from within its own search; use a second one")
        self._lock.acquire()
        self._holder = threading.get_ident()
        return was_cut

    def __exit__(self, *_: object) -> None:
        self._holder = None
        self._lock.release()

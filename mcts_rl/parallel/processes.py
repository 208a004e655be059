"""This machine's cores, other Python processes, and the work that is sent to them."""

import contextlib
import functools
import os
import subprocess
import sys
import traceback
from collections.abc import Iterator, Mapping
from importlib.metadata import version
from typing import Any, NamedTuple

import cloudpickle
import loky

from mcts_rl.errors import ClusterError, Error, SettingError, argument


def core_count() -> int:
    """The cores this process may use, within any container's limit."""
    return int(loky.cpu_count())


@contextlib.contextmanager
def python_process(
    module: str, *words: str, variables: Mapping[str, str] | None = None, own_session: bool = False
) -> Iterator[subprocess.Popen[bytes]]:
    """Run `module` silently, and kill it on leaving. With `own_session`, Ctrl-C misses it."""
    path = os.pathsep.join(map(os.path.abspath, sys.path))
    quiet = subprocess.DEVNULL
    process = subprocess.Popen(
        [sys.executable, "-P", "-m", module, *words],
        env={**os.environ, "PYTHONPATH": path, **(variables or {})},
        stdin=quiet,
        stdout=quiet,
        stderr=quiet,
        start_new_session=own_session,
    )
    try:
        yield process
    finally:
        process.kill()
        process.wait()


@functools.cache
def _release() -> str:
    return version("mcts-rl")


class PickledJob(NamedTuple):
    release: str
    contents: bytes

    def open(self) -> Any:
        if (here := _release()) != self.release:
            raise ClusterError(
                f"a worker has mcts-rl {here}, and this program has {self.release}; "
                "install the same release for both"
            )
        try:
            return cloudpickle.loads(self.contents)
        except Exception as error:
            raise _cannot_send(error) from error


def pack(work: Any) -> PickledJob:
    """`work` may hold lambdas and local classes."""
    try:
        return PickledJob(_release(), cloudpickle.dumps(work))
    except Exception as error:
        raise _cannot_send(error) from error


@contextlib.contextmanager
def sendable_errors() -> Iterator[None]:
    """Replace an exception that does not survive pickling with one that holds its text."""
    try:
        yield
    except Exception as error:
        is_whole = False
        with contextlib.suppress(Exception):
            is_whole = str(cloudpickle.loads(cloudpickle.dumps(error))) == str(error)
        if is_whole:
            raise
        kind = Error if isinstance(error, Error) else RuntimeError
        trace = traceback.format_exc()
        stand_in = kind(f"{type(error).__name__}: {error}")
        stand_in.add_note(trace)
        raise stand_in from None


def _cannot_send(error: Exception) -> SettingError:
    return SettingError(
        f"cannot send the work to another process ({error}); give the environment's id, or stay "
        f"in one process by leaving out {argument('jobs')}, {argument('cluster')}, threads and "
        "workers"
    )

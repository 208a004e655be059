"""This machine's cores, and other Python processes that import what this one would."""

import contextlib
import os
import subprocess
import sys
from collections.abc import Iterator, Mapping

import loky


def core_count() -> int:
    """The cores this process may use, within any container's limit."""
    return int(loky.cpu_count())


@contextlib.contextmanager
def python_process(
    module: str, *words: str, variables: Mapping[str, str] | None = None, own_session: bool = False
) -> Iterator[subprocess.Popen[bytes]]:
    """Run `module` silently, and kill it on leaving. Ctrl-C does not reach its `own_session`."""
    path, quiet = os.pathsep.join(map(os.path.abspath, sys.path)), subprocess.DEVNULL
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

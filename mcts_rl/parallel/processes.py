"""Running a module in another Python process, which imports what this one would."""

import contextlib
import os
import subprocess
import sys
from collections.abc import Iterator, Mapping


@contextlib.contextmanager
def python_process(
    module: str, *words: str, variables: Mapping[str, str] | None = None, own_session: bool = False
) -> Iterator[subprocess.Popen[bytes]]:
    """It is silent, and is killed on leaving. Ctrl-C does not reach one in its `own_session`."""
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

"""A Dask cluster on this machine, which listens on 127.0.0.1 alone."""

import contextlib
import logging
import subprocess
import tempfile
import time
from collections.abc import Iterator

from distributed import Client, LocalCluster

from mcts_rl.errors import ClusterError, argument
from mcts_rl.parallel.processes import python_process

_HOST = "127.0.0.1"
_START_SECONDS = 60


@contextlib.contextmanager
def local_client(count: int) -> Iterator[Client]:
    """The workers are plain subprocesses, as Dask's own would need a `__main__` guard."""
    with contextlib.ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True))
        scheduler = LocalCluster(
            n_workers=0,
            host=_HOST,
            protocol="tcp://",
            dashboard_address=f"{_HOST}:0",
            scheduler_kwargs={"dashboard": False},
            silence_logs=logging.CRITICAL,
        )
        stack.callback(scheduler.close)
        address = scheduler.scheduler_address
        client = Client(address, set_as_default=False, direct_to_workers=True)
        stack.callback(client.close)
        workers = [stack.enter_context(worker(address, folder)) for _ in range(count)]
        deadline = time.monotonic() + _START_SECONDS
        while len(client.nthreads()) < count:
            if time.monotonic() > deadline or any(w.poll() is not None for w in workers):
                raise ClusterError(
                    "the local workers did not start; ask for fewer with local:N, or leave out "
                    f"{argument('cluster')}"
                )
            time.sleep(0.05)
        yield client


def worker(
    scheduler: str, folder: str
) -> contextlib.AbstractContextManager[subprocess.Popen[bytes]]:
    """A worker with one thread, in its own process, which Ctrl-C does not reach."""
    words = [scheduler, "--host", _HOST, "--dashboard-address", f"{_HOST}:0", "--no-dashboard"]
    words += ["--nthreads", "1", "--no-nanny", "--memory-limit", "0"]
    words += ["--local-directory", folder, "--death-timeout", str(_START_SECONDS)]
    variables = {"OMP_NUM_THREADS": "1", "DASK_DISTRIBUTED__WORKER__PROFILE__ENABLED": "False"}
    return python_process(
        "distributed.cli.dask_worker", *words, variables=variables, own_session=True
    )

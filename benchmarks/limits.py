"""Oversized and deeply nested files under a memory cap, and how soon Ctrl-C stops each command.

Run it on Linux. Each file must be refused with status 2, and each interruption must give 130.
"""

import gzip
import io
import os
import resource
import signal
import subprocess
import sys
import tempfile
import time
import zipfile
from pathlib import Path

from timing import run_parts

CAP, MB = 3 * 2**30, 2**20
COMMAND = [sys.executable, "-m", "mcts_rl"]
RECORDS = "predict {} --prior default --records"
INTERRUPTED = [
    "plan go --seconds 60 --tree out.png",
    "plan go --seconds 60 --agent uct:threads=2",
    "plan go --simulations 100000000 --agent uct:workers=2",
    "plan go --simulations 100000000 --agent uct --cluster local:2",
    "plan mancala --agent minimax:depth=40",
    "plan CartPole-v1 --simulations 1000",
    "play othello --seat 1 --seconds 60",
    "evaluate othello --seconds 1 --jobs 2 --save out.txt",
    "evaluate othello --seconds 1 --cluster local:2",
    "sweep mancala --vary c=1,2 --games 100000 --out out.csv",
    "train othello --self-play 100000 --out out.safetensors",
    "train connect4 --model network --self-play 100000 --out out.safetensors",
    "mission saturn-free-sequence --seconds 60 --plot out.png",
    "traps othello --plies 14",
    "regret 0.4 0.5 --pulls 1000000",
]


def packed(piece, megabytes):
    return gzip.compress(piece * (MB // len(piece))) * megabytes


def zipped(contents, copies):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for number in range(copies):
            archive.writestr(f"{number}.zip", contents)
    return file.getvalue()


def oversized():
    othello, go = RECORDS.format("othello"), RECORDS.format("go")
    yield "10 GB of games", othello, packed(b"f5d6c3\n", 10_000)
    yield "250 MB of short lines", othello, packed(b"f5\n", 250)
    yield "4 million broken games", othello, packed(b"a1" * 30 + b"\n", 250)
    yield "one line of 250 MB", othello, packed(b"f5", 250)
    yield "250 MB of PGN tags", othello, packed(b'[Event "x"]\n', 250)
    yield "250 MB of SGF games", go, packed(b"(;B[zz])", 250)
    yield "SGF, nested 100 million deep", go, gzip.compress(b"(;SZ[9]") + packed(b"(;", 200)
    yield (
        "a zip of a million large files",
        othello,
        zipped(zipped(zipped(bytes(MB), 100), 100), 100),
    )
    nested = b"f5d6c3\n"
    for _ in range(100):
        nested = gzip.compress(nested)
    yield "100 layers of gzip", othello, nested
    yield "a prior with an endless header", "inspect", b"\xff" * 7 + b"\x7f{}"
    yield "a mission, nested 50,000 deep", "mission", b"name = " + b"[" * 50_000
    yield "a mission of 100 MB", "mission", b"#" * 100 * MB
    yield "a CSV of 4 million rows", "bandit", b"a,1\n" * 4_000_000
    yield "a CSV of 100 MB", "bandit", b"," * 100 * MB


def cap_memory():
    resource.setrlimit(resource.RLIMIT_AS, (CAP, CAP))


def try_file(name, words, contents, folder):
    (path := Path(folder, "file")).write_bytes(contents)
    started, command = time.perf_counter(), [*COMMAND, *words.split(), path]
    done = subprocess.run(
        command, capture_output=True, text=True, preexec_fn=cap_memory, timeout=120
    )
    said = (done.stderr.splitlines() or [""])[-1].replace(folder, "")[:120]
    print(f"{name}: status {done.returncode} in {time.perf_counter() - started:.1f} s; {said}")


def interrupt(words, folder):
    quiet, command = subprocess.DEVNULL, [*COMMAND, *words.split()]
    with subprocess.Popen(
        command,
        cwd=folder,
        stdin=subprocess.PIPE,
        stdout=quiet,
        stderr=subprocess.PIPE,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        time.sleep(7)
        started = time.perf_counter()
        os.killpg(process.pid, signal.SIGINT)
        said = process.communicate()[1].decode()
        seconds, left = time.perf_counter() - started, sorted(os.listdir(folder))
    print(
        f"{words}: status {process.returncode} in {seconds:.2f} s, leaving {left} {said[-200:]!r}"
    )


def files():
    with tempfile.TemporaryDirectory() as folder:
        for case in oversized():
            try_file(*case, folder)


def interrupts():
    for words in INTERRUPTED:
        with tempfile.TemporaryDirectory() as folder:
            interrupt(words, folder)


if __name__ == "__main__":
    run_parts(files, interrupts)

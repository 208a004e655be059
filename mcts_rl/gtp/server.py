"""Reading commands and writing replies."""

import inspect
import queue
import re
import threading
from collections.abc import Iterator
from typing import IO

from mcts_rl.errors import Error, SettingError
from mcts_rl.gtp.analysing import AnalysingCommands
from mcts_rl.gtp.commands import Commands

_LONGEST_LINE = 2**16
_LINES_AHEAD = 64


class _Input:
    """Lines are read on another thread, so that a search can tell when one is waiting."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._queue = queue.Queue[str](_LINES_AHEAD)
        self._next: list[str] = []
        threading.Thread(target=self._read, args=(stream,), daemon=True).start()

    def _read(self, stream: IO[bytes]) -> None:
        try:
            for line in _lines(stream):
                self._queue.put(line)
        finally:
            self._queue.put("")

    def is_waiting(self, seconds: float) -> bool:
        try:
            self._next = self._next or [self._queue.get(timeout=seconds)]
        except queue.Empty:
            return False
        return True

    def take(self) -> str:
        """Empty at the end of the input."""
        return self._next.pop() if self._next else self._queue.get()


class _Reply:
    def __init__(self, stream: IO[bytes], number: str) -> None:
        self._stream = stream
        self._number = number
        self._is_open = False

    def _write(self, text: str) -> None:
        self._stream.write(text.encode(errors="replace"))
        self._stream.flush()

    def send(self, line: str) -> None:
        self._write(f"={self._number}\n" * (not self._is_open) + (line and f"{line}\n"))
        self._is_open = True

    def close(self, mark: str, text: str) -> None:
        if self._is_open:
            self._write((text and f"{text}\n") + "\n")
        else:
            self._write(f"{mark}{self._number} {text}\n\n")


def serve(commands: AnalysingCommands, lines: IO[bytes], replies: IO[bytes]) -> None:
    """Answer until `quit` or the end of the input."""
    given = _Input(lines)
    commands.is_interrupted = given.is_waiting
    while line := given.take():
        words = re.sub(r"[\0-\x08\x0e-\x1f\x7f\ufeff]", "", line.partition("#")[0]).split()
        if not words:
            continue
        reply = _Reply(replies, words.pop(0) if re.fullmatch("[0-9]+", words[0]) else "")
        commands.send = reply.send
        try:
            reply.close("=", _answer(commands, words) or "")
        except Error as error:
            reply.close("?", " ".join(str(error).split()))
        if words == ["quit"]:
            return
        commands.ponder()


def _lines(stream: IO[bytes]) -> Iterator[str]:
    while line := stream.readline(_LONGEST_LINE):
        rest = line
        while len(rest) == _LONGEST_LINE and not rest.endswith(b"\n"):
            rest = stream.readline(_LONGEST_LINE)
        yield line.decode(errors="surrogateescape")


def _answer(commands: Commands, words: list[str]) -> str | None:
    if not words or words[0] not in commands.known:
        raise SettingError("unknown command")
    run = commands.known[words[0]]
    try:
        inspect.signature(run).bind(*words[1:])
    except TypeError as error:
        raise SettingError(f"syntax error: {error}") from error
    return run(*words[1:])

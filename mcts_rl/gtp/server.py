"""Reading commands and writing replies."""

import inspect
import re
from collections.abc import Iterator
from typing import IO

from mcts_rl.errors import Error, SettingError
from mcts_rl.gtp.commands import Commands

_LONGEST_LINE = 2**16


def serve(commands: Commands, lines: IO[bytes], replies: IO[bytes]) -> None:
    """Answer until `quit` or the end of the input."""
    for line in _lines(lines):
        words = re.sub(r"[\0-\x08\x0e-\x1f\x7f\ufeff]", "", line.partition("#")[0]).split()
        if not words:
            continue
        number = words.pop(0) if re.fullmatch("[0-9]+", words[0]) else ""
        try:
            reply = f"={number} {_answer(commands, words) or ''}"
        except Error as error:
            reply = f"?{number} {' '.join(str(error).split())}"
        replies.write(f"{reply}\n\n".encode(errors="replace"))
        replies.flush()
        if words == ["quit"]:
            return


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

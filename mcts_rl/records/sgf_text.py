"""The text of an SGF file, in which each game may declare an encoding of its own."""

import contextlib
import re

from sgfmill import sgf_grammar

from mcts_rl.records.text import encoding_of

_GAME = re.compile(rb"(?=\(\s*;[^;]{0,2000}?(?<![A-Z])(?:CA|FF|GM|PB|SZ)\s*\[)")
_DECLARED = re.compile(rb"(?<![A-Z])CA\s*\[\s*([\w-]{1,40})\s*\]")
_SYNTAX = "(;B[\\]]) +AGE- ~{"  # an encoding must leave these as they are in ASCII
# A byte above 127 and then "]" or "\\" is one character in the first three, and two in the last.
_READINGS = ("gb18030", "cp950", "cp932", "latin-1")
_IS_UNCLEAR = re.compile(rb"[\x80-\xff][\]\\]")


def to_utf8(data: bytes) -> bytes:
    if data.isascii() and b"\0" not in data:
        return data
    games = filter(None, _GAME.split(data))
    return "".join(decoded(game)[0] for game in games).encode(errors="replace")


def decoded(game: bytes) -> tuple[str, str]:
    """The text, and its encoding: the one that a valid CA names, or else the detected one.

    A wrong encoding can hide the "]" that ends a name, and so lose the next move. Where that could
    happen, the encoding that gives the most SGF tokens is used.
    """
    likeliest = _declared(game) or encoding_of(game)
    has_doubt = _IS_UNCLEAR.search(game) and not likeliest.lower().startswith(("utf-16", "utf-32"))
    readings = []
    for encoding in (likeliest, *(_READINGS if has_doubt else ())):
        with contextlib.suppress(UnicodeError):
            readings.append((game.decode(encoding, "surrogateescape"), encoding))
    if len(readings) > 1:
        return max(readings, key=lambda reading: _tokens(reading[0]))
    return readings[0] if readings else (game.decode(likeliest, "replace"), likeliest)


def _declared(game: bytes) -> str | None:
    with contextlib.suppress(LookupError, ValueError):
        if found := _DECLARED.search(game):
            if re.search("[\x80-\x9f]", game.decode(name := found[1].decode())):
                return None  # control codes, which no text holds
            return name if _SYNTAX.encode().decode(name) == _SYNTAX else None
    return None


def _tokens(text: str) -> int:
    return len(sgf_grammar.tokenise(text.encode(errors="surrogateescape"))[0])

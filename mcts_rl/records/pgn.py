"""Portable Game Notation as Othello uses it: `[Tag "value"]` lines, then numbered moves."""

import re
from collections.abc import Iterator

from mcts_rl.games.game import Game
from mcts_rl.records.record import RawRecord
from mcts_rl.records.transcripts import read_moves, score_in

_TAG = r'\[[ \t]*(?P<tag>\w+)[ \t]*"(?P<text>[^\r\n]*?)"[ \t]*\]'
_TOKEN = re.compile(
    rf"{_TAG}|(?P<aside>\{{[^{{}}]*\}}|[;%#][^\r\n]*|\$\d+|[!?\ufeff\x1a]+)"
    r"|(?P<broken_tag>\[[^\r\n]*)|(?P<word>[()]|[^\s()\[{;$!?\ufeff]+|\S)"
)
_RESULT = re.compile(r"\d+(/2)?-\d+(/2)?|\*")


def looks_like(text: str) -> bool:
    return re.search(rf"^\s*{_TAG}", text[:4096], re.MULTILINE) is not None


def read(game: Game, text: str) -> Iterator[RawRecord]:
    for number, (tags, words) in enumerate(_games(text), 1):
        if "fen" in tags:
            yield RawRecord(f"game {number}", fault="it starts from a set-up position")
        else:
            raw = read_moves(game, " ".join(words), f"game {number}")
            yield raw._replace(score=score_in(tags.get("result", "")))


def _games(text: str) -> Iterator[tuple[dict[str, str], list[str]]]:
    """Each game's tags, and the words of its main line."""
    tags: dict[str, str] = {}
    words: list[str] = []
    depth = 0  # how many variations are open
    ended = False  # whether the result has come
    for token in _TOKEN.finditer(text):
        tag = token["tag"] and token["tag"].lower()
        word = token["word"]
        is_header = tag or token["broken_tag"]
        if (is_header and (words or tag in tags)) or (ended and (is_header or word)):
            # With no tag and no move, the words are only a title above the first game.
            if tags or any(word[0].isdigit() or word[-1].isdigit() for word in words[:1]):
                yield tags, words
            tags, words, depth, ended = {}, [], 0, False
        if tag:
            tags[tag] = token["text"]
        elif word in ("(", ")"):
            depth = max(0, depth + (1 if word == "(" else -1))
        elif word and depth == 0:
            ended = _RESULT.fullmatch(word) is not None
            if not ended:
                words.append(word)
            elif words and word != "*":
                tags["result"] = word
    if tags or words:
        yield tags, words

"""Text files with one game a line. This is also the format in which games are saved.

Moves are written as `f5d6c3`, `F5 D6 C3` or `1. f5 d6 2. c3`.
"""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

from mcts_rl.errors import FileError
from mcts_rl.games.game import Game
from mcts_rl.records.record import GameRecord, RawRecord

_FORMAT_VERSION = 1
_HEADER = re.compile(r"\W*# mcts-rl games, format (\d{1,9}): ([^#]*?)[\s,;\"]*$", re.IGNORECASE)


def moves_on(line: str) -> str:
    return line.partition("#")[0].strip(" \t,;\ufeff")


def looks_like(game: Game, text: str) -> bool:
    """Whether we wrote it, or at least half of its first lines start as games do."""
    lines = text.splitlines()
    games = [moves for moves in map(moves_on, lines) if moves][:50]
    ours = any(map(_HEADER.match, lines[:5]))
    return ours or 0 < len(games) <= 2 * sum(_starts_with_moves(game, moves) for moves in games)


def read(game: Game, text: str, name: str) -> Iterator[RawRecord]:
    other_game = ""
    for number, line in enumerate(text.splitlines(), 1):
        if header := _HEADER.match(line[:200]):
            if int(header[1]) > _FORMAT_VERSION:
                raise FileError(
                    f"{name} has format version {header[1]}, and this release reads up to "
                    f"{_FORMAT_VERSION}; upgrade mcts-rl"
                )
            other_game = "" if header[2].lower().split() == game.title.split() else header[2]
        elif other_game and moves_on(line):
            yield RawRecord(f"line {number}", fault=f"it is {other_game!r}, not {game.title}")
        elif moves := moves_on(line):
            yield read_moves(game, moves, f"line {number}")._replace(**note_on(line))


def note_on(line: str) -> dict[str, Any]:
    """The players and result that `write` puts after the moves. Other comments are ignored."""
    try:
        note = json.loads(line.partition("#")[2])
        black, white = map(str, note["players"])
        result = note["result"]
    except (ValueError, TypeError, KeyError, RecursionError):
        return {}
    details = {"black": black, "white": white}
    return {"details": details, "result": float(result) if result in (-1, 0, 1) else None}


def write(game: Game, games: Iterable[GameRecord]) -> bytes:
    lines = [f"# mcts-rl games, format {_FORMAT_VERSION}: {game.title}"]
    for record in games:
        players = [record.details.get(side) for side in ("black", "white")]
        note = json.dumps({"players": players, "result": record.result})
        lines.append(f"{write_moves(game, record)}  # {note}")
    return "".join(f"{line}\n" for line in lines).encode()


_MOVE_NUMBER = re.compile(r"(?<![a-z\d])\d+\.+|(?<=[a-z]\d)\d+\.+")
_RESULT = re.compile(r"(?<![^\s,;])(\d+(/2)?[-:]\d+(/2)?|[+-]\d+|\*)[\s,;]*$")
_PASS = r"pass|pa|ps|--"
_SEPARATORS = re.compile(r"[\s,;\"\ufeff]+")
_OPENING_ENDS = "|"


def _bare(text: str) -> str:
    """The moves alone, without their numbers, the result or anything between them."""
    return _SEPARATORS.sub("", _MOVE_NUMBER.sub(" ", _RESULT.sub("", text.lower())))


def read_moves(game: Game, text: str, place: str = "") -> RawRecord:
    moves: list[int] = []
    opening = 0
    pattern = rf"(?P<pass>{_PASS})|{game.move_pattern.pattern}|."
    if len(text) > 1000 * game.max_moves:
        return RawRecord(place, fault=f"it is {len(text):,} characters long, more than any game")
    for token in re.finditer(pattern, bare := _bare(text)):
        action = game.actions_by_name.get("pass" if token["pass"] else token[0])
        if action is not None:
            moves.append(action)
        elif token[0] == _OPENING_ENDS:
            opening = len(moves)
        else:
            word = token[0] if len(token[0]) > 1 else bare[token.start() :][:8]
            fault = f"move {len(moves) + 1}, {word!r}, is not a move of {game.title}"
            return RawRecord(place, moves, opening, fault)
    return RawRecord(place, moves, opening, score=score_in(text))


def score_in(text: str) -> float | None:
    """The first player's result, if `text` ends in a score such as 33-31, 1-0 or 1/2-1/2."""
    found = _RESULT.search(text[-40:])
    if not found or len(points := re.split("[-:]", found[1])) != 2 or not points[0]:
        return None
    first, second = (int(part.removesuffix("/2")) for part in points)
    return float((first > second) - (first < second)) if first or second else None


def _starts_with_moves(game: Game, text: str) -> bool:
    pattern = rf"(?:(?:{game.move_pattern.pattern})\|?){{3}}|(?:{game.move_pattern.pattern})+$"
    return re.match(pattern, _bare(text[:200])) is not None


def write_moves(game: Game, record: GameRecord) -> str:
    words = [game.move_name(action) for action in record.moves]
    if record.opening:
        words.insert(record.opening, _OPENING_ENDS)
    return " ".join(word for word in words if word != "pass" or game.may_pass)

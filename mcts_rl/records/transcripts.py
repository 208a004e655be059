"""Text files with one game a line. This is also the format in which games are saved."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

from mcts_rl.errors import FileError
from mcts_rl.games.game import Game
from mcts_rl.records.notation import read_moves, starts_with_moves, write_moves
from mcts_rl.records.record import GameRecord, Written

FORMAT_VERSION = 1
_HEADER = re.compile(r"\W*# mcts-rl games, format (\d{1,9}): ([^#]*?)[\s,;\"]*$", re.IGNORECASE)


def _moves_on(line: str) -> str:
    return line.partition("#")[0].strip(" \t,;\ufeff")


def looks_like(game: Game, text: str) -> bool:
    """Whether we wrote it, or at least half of its first lines start as games do."""
    lines = text.splitlines()
    games = [moves for moves in map(_moves_on, lines) if moves][:50]
    ours = any(map(_HEADER.match, lines[:5]))
    return ours or 0 < len(games) <= 2 * sum(starts_with_moves(game, moves) for moves in games)


def read(game: Game, text: str, name: str) -> Iterator[Written]:
    other_game = ""
    for number, line in enumerate(text.splitlines(), 1):
        if header := _HEADER.match(line[:200]):
            if int(header[1]) > FORMAT_VERSION:
                raise FileError(
                    f"{name} has format version {header[1]}, and this release reads up to "
                    f"{FORMAT_VERSION}; upgrade mcts-rl"
                )
            other_game = "" if header[2].lower().split() == game.title.split() else header[2]
        elif other_game and _moves_on(line):
            yield Written(f"line {number}", fault=f"it is {other_game!r}, not {game.title}")
        elif moves := _moves_on(line):
            yield read_moves(game, moves, f"line {number}")._replace(**_note_on(line))


def _note_on(line: str) -> dict[str, Any]:
    """What `write` puts after the moves. Any other comment says nothing."""
    try:
        note = json.loads(line.partition("#")[2])
        (black, white), result = map(str, note["players"]), note["result"]
    except (ValueError, TypeError, KeyError, RecursionError):
        return {}
    details = {"black": black, "white": white}
    return {"details": details, "result": float(result) if result in (-1, 0, 1) else None}


def write(game: Game, games: Iterable[GameRecord]) -> bytes:
    lines = [f"# mcts-rl games, format {FORMAT_VERSION}: {game.title}"]
    for record in games:
        players = [record.details.get(side) for side in ("black", "white")]
        note = json.dumps({"players": players, "result": record.result})
        lines.append(f"{write_moves(game, record)}  # {note}")
    return "".join(f"{line}\n" for line in lines).encode()

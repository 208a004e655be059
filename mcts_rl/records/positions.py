"""One position of an SGF file."""

import contextlib
from typing import Any

from mcts_rl.errors import FileError, SettingError, whole_number
from mcts_rl.files import PathLike
from mcts_rl.games.go import Go
from mcts_rl.games.hex import Hex
from mcts_rl.records import sgf
from mcts_rl.records.record import GameRecord
from mcts_rl.records.replay import Referee
from mcts_rl.records.sgf_headers import details_of
from mcts_rl.records.sources import sources


def recorded_position(
    name: str, path: PathLike, at: int | None, exact: bool = True
) -> tuple[dict[str, Any], GameRecord]:
    """The options of the first game of `name` in a file, and its first `at` moves.

    By default these are all its moves before any passes that end it. Unless it must be `exact`,
    `at` may lie past the end.
    """
    if name not in sgf.GAME_NUMBERS:
        raise SettingError("SGF files are for go and hex; give the moves instead")
    with contextlib.closing(sources(path)) as files:
        source = next(files, None)
        line = next(sgf.main_lines(source.read() if source else b""))
    try:
        size = int(line.kind[1]) if line.kind[1].isdecimal() and len(line.kind[1]) < 9 else 0
        if line.fault or line.kind[0] != sgf.GAME_NUMBERS[name]:
            raise SettingError(line.fault or f"it is not a game of {name}")
        options: dict[str, Any] = {"size": size or line.kind[1]}
        if name == "hex":
            options["swap"] = any(b"swap" in node.get("W", [b""])[0] for node in line.nodes)
        elif (komi := details_of(line.header)["komi"]) is not None:
            options["komi"] = komi
        game = Go(**options) if name == "go" else Hex(**options)
        written = sgf.written(game, line, "")
        moves = list(written.moves)
        if at is not None and (whole_number("at", at, 0) <= len(moves)):
            moves, written = moves[:at], written._replace(fault="")
        elif at is not None and exact and not written.fault:
            raise SettingError(f"it has only {len(moves)} moves")
        while moves[-2:] == [game.pass_action] * 2:
            del moves[-2:]
        return options, Referee(game).check(written._replace(moves=moves, opening=0))
    except SettingError as error:
        raise FileError(f"cannot load {path}: {error}") from error

"""One position from an SGF file, to analyse or to play on from."""

import contextlib
from collections.abc import Iterator
from typing import Any, NamedTuple

from mcts_rl.errors import FileError, SettingError, argument, whole_number
from mcts_rl.files import PathLike
from mcts_rl.games.go import Go
from mcts_rl.games.hex import Hex
from mcts_rl.games.position import Position
from mcts_rl.games.shaped import ShapedGame
from mcts_rl.records.record import GameRecord
from mcts_rl.records.replay import Referee
from mcts_rl.records.sgf import GAME_NUMBERS, MainLine, Replay, main_lines, moves_in, raw_record
from mcts_rl.records.sgf_header import details_of
from mcts_rl.records.sources import sources


@contextlib.contextmanager
def _first_game(name: str, path: PathLike) -> Iterator[tuple[dict[str, Any], ShapedGame, MainLine]]:
    """A file's first game, with its options. A SettingError in the block becomes a FileError."""
    if name not in GAME_NUMBERS:
        raise SettingError("SGF files are for go and hex; give the moves instead")
    with contextlib.closing(sources(path)) as files:
        source = next(files, None)
        line = next(main_lines(source.read() if source else b""))
    try:
        yield *stated_game(name, line), line
    except SettingError as error:
        raise FileError(f"cannot load {path}: {error}") from error


def stated_game(name: str, line: MainLine) -> tuple[dict[str, Any], ShapedGame]:
    """The options that a game's record states, and the rules under them."""
    size = int(line.kind[1]) if line.kind[1].isdecimal() and len(line.kind[1]) < 9 else 0
    if line.fault or line.kind[0] != GAME_NUMBERS[name]:
        raise SettingError(line.fault or f"it is not a game of {name}")
    options: dict[str, Any] = {"size": size or line.kind[1]}
    if name == "hex":
        words = {word for node in line.nodes for _, word in moves_in(node)}
        options["swap"] = bool(words & {b"swap", b"swap-pieces"})
    elif (komi := details_of(line.header)["komi"]) is not None:
        options["komi"] = komi
    return options, Go(**options) if name == "go" else Hex(**options)


def recorded_position(
    name: str, path: PathLike, at: int | None
) -> tuple[dict[str, Any], GameRecord]:
    """The options of the first game of `name` in a file, and its first `at` moves.

    By default these are all its moves before any passes that end it.
    """
    with _first_game(name, path) as (options, game, line):
        raw = raw_record(game, line, "")
        moves = list(raw.moves)
        if at is not None and (whole_number("at", at, 0) <= len(moves)):
            moves = moves[:at]
            raw = raw._replace(fault="")
        elif at is not None and not raw.fault:
            raise SettingError(f"it has only {len(moves)} moves; give a lower {argument('at')}")
        while moves[-2:] == [game.pass_action] * 2:
            del moves[-2:]
        return options, Referee(game).check(raw._replace(moves=moves, opening=0))


class GoPosition(NamedTuple):
    options: dict[str, Any]
    board: str | None
    handicap: int
    moves: list[tuple[int, int]]  # each with its player; no rule has been checked
    to_play: int


def go_position_before(path: PathLike, number: float) -> GoPosition:
    """Before the move of this `number`, counting from 1 every move that the file writes."""
    with _first_game("go", path) as (options, game, line):
        replay = Replay(game, line.header)
        count = 0
        upcoming = None
        for node in line.nodes:
            if (count := count + len(moves := moves_in(node))) >= number and moves:
                replay.add({key: node[key] for key in node if key not in ("B", "W", "PL")})
                if (upcoming := moves[0][0]) and not replay.stated:
                    replay.place_missing_handicap()
                break
            replay.add(node)
        usual = 1 - replay.stated[-1][0] if replay.stated else Position(game, replay.board).player
        to_play = next(x for x in (replay.to_play, upcoming, usual) if x is not None)
        placed = (replay.board or "")[:-1].count("X")
        handicap = min(placed, details_of(line.header)["handicap"] or 0)
        return GoPosition(options, replay.board, handicap, replay.stated, to_play)

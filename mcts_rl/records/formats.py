"""Reading and writing games, whatever their formats."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from mcts_rl.errors import FileError, SettingError
from mcts_rl.files import PathLike, claim_output, listed_paths, write_atomically
from mcts_rl.games.game import Game, title
from mcts_rl.games.shaped import ShapedGame
from mcts_rl.progress import track
from mcts_rl.records import pgn, sgf, transcripts, wthor
from mcts_rl.records.record import GameRecord, RawRecord, Records
from mcts_rl.records.replay import Referee
from mcts_rl.records.sources import Source, sources
from mcts_rl.records.text import decode

_FORMATS = "SGF, WTHOR, PGN or one game a line"
_MOST_GAMES, _MOST_SKIPPED = 5_000_000, 100_000


def read(game: Game, paths: PathLike | Iterable[PathLike]) -> Records:
    listed = listed_paths(paths)
    referee = Referee(game)
    games = []
    skipped = []
    for source in track((source for path in listed for source in sources(path)), "Reading, file"):
        for raw in raw_records(game, source):
            try:
                if not (raw.moves or raw.fault or raw.details):
                    raise SettingError("it has no moves")
                games.append(referee.check(raw))
            except SettingError as fault:
                skipped.append(f"{source.name}, {raw.place}: {fault}")
            if len(skipped) > _MOST_SKIPPED:
                raise FileError(
                    f"over {_MOST_SKIPPED:,} games cannot be read, starting with {skipped[0]}; "
                    "check the game and its options"
                )
            if len(games) > _MOST_GAMES:
                raise FileError(f"the records hold over {_MOST_GAMES:,} games; give fewer")
    if not games:
        detail = f"expected {_FORMATS}"
        if skipped:
            detail = f"{len(skipped):,} skipped, starting with {skipped[0]}"
        raise FileError(
            f"no usable game of {game.title} in {', '.join(map(str, listed))}; {detail}"
        )
    return Records(game.name, game.options, tuple(games), tuple(skipped))


def as_records(game: Game, records: Records | PathLike | Iterable[PathLike]) -> Records:
    if not isinstance(records, Records):
        return read(game, records)
    if (found := title(records.env, records.options)) != game.title:
        raise SettingError(
            f"the records are games of {found}, not of {game.title}; "
            "use that game, with those options"
        )
    return records


def raw_records(game: Game, source: Source) -> Iterator[RawRecord]:
    """The games in one file. Its contents decide its format, or failing that its name."""
    name = source.name.lower()
    head = decode(source.head)
    is_text = "\0" not in head
    if wthor.looks_like(source.head) or (name.endswith(".wtb") and not is_text):
        yield from wthor.read(game, source.read())
    elif is_sgf(name, head):
        yield from sgf.read(game, source.read())
    elif is_text and (pgn.looks_like(head) or (name.endswith(".pgn") and "." in head)):
        yield from pgn.read(game, decode(source.read()))
    elif is_text and (source.named or transcripts.looks_like(game, head)):
        if (data := source.read()).count(b"\n") > _MOST_GAMES:
            raise FileError(f"{source.name} has over {_MOST_GAMES:,} lines; give fewer games")
        yield from transcripts.read(game, decode(data), source.name)
    elif source.named or name.endswith((".wtb", ".pgn", ".sgf")):
        yield RawRecord("start", fault=f"the file is not {_FORMATS}")


def is_sgf(name: str, head: str) -> bool:
    """Unless `name` ends in .sgf, SGF after a comment or a PGN tag counts as a quotation."""
    if name.endswith(".sgf"):
        return sgf.looks_like(head) or "[" in head
    may_be = sgf.looks_like(head) and "\0" not in head.rstrip("\0")
    return may_be and not re.search(r'^\s*(#|\[\w+ ")', head.partition("(")[0], re.M)


def claim(path: PathLike, game: Game, *, resumes: bool = False) -> None:
    """Refuse a file in which games cannot be saved, before they are played."""
    target = claim_output("save", path, resumes=resumes)
    if _is_named_sgf(target) and not isinstance(game, ShapedGame):
        raise FileError(f"cannot write {path}: SGF is for Go and Hex; end the name in .txt")


def save(path: PathLike, game: Game, games: Iterable[GameRecord]) -> None:
    write_atomically(path, contents_for(path, game, games))


def contents_for(path: PathLike, game: Game, games: Iterable[GameRecord]) -> bytes:
    if _is_named_sgf(path) and isinstance(game, ShapedGame):
        return sgf.write(game, games)
    return transcripts.write(game, games)


def _is_named_sgf(path: PathLike) -> bool:
    return Path(path).suffix.lower() == ".sgf"

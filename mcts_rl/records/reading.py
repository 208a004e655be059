"""From paths to checked games, whatever their formats."""

import codecs
from collections.abc import Iterable, Iterator

from mcts_rl.errors import FileError, SettingError
from mcts_rl.files import PathLike, listed_paths
from mcts_rl.games.game import Game
from mcts_rl.progress import track
from mcts_rl.records import pgn, transcripts, wthor
from mcts_rl.records.record import Records, Written
from mcts_rl.records.replay import Referee
from mcts_rl.records.sources import Source, sources

_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}


def read(game: Game, paths: PathLike | Iterable[PathLike]) -> Records:
    listed = listed_paths(paths)
    referee, games, skipped = Referee(game), [], []
    for source in track((source for path in listed for source in sources(path)), "Reading, file"):
        for written in _written_games(game, source):
            try:
                if not (written.moves or written.fault):
                    raise SettingError("it has no moves")
                games.append(referee.check(written))
            except SettingError as fault:
                skipped.append(f"{source.name}, {written.place}: {fault}")
    if not games:
        detail = "expected WTHOR, PGN or one game a line"
        if skipped:
            detail = f"{len(skipped):,} skipped, starting with {skipped[0]}"
        raise FileError(
            f"no usable game of {game.title} in {', '.join(map(str, listed))}; {detail}"
        )
    return Records(game.name, game.options, tuple(games), tuple(skipped))


def _written_games(game: Game, source: Source) -> Iterator[Written]:
    """The games in one file. Its contents decide its format, or failing that its name."""
    name, head = source.name.lower(), _decode(source.head)
    is_text = "\0" not in head
    if wthor.looks_like(source.head) or (name.endswith(".wtb") and not is_text):
        yield from wthor.read(game, source.read())
    elif (is_text and pgn.looks_like(head)) or (is_text and name.endswith(".pgn") and "." in head):
        yield from pgn.read(game, _decode(source.read()))
    elif is_text and (source.named or transcripts.looks_like(game, head)):
        yield from transcripts.read(game, _decode(source.read()), source.name)
    elif source.named or name.endswith((".wtb", ".pgn")):
        yield Written("start", fault="the file is not WTHOR, PGN or one game a line")


def _decode(data: bytes) -> str:
    """Moves are ASCII, so a name in an unknown encoding does no harm."""
    encoding = next((name for mark, name in _MARKS.items() if data.startswith(mark)), "utf-8-sig")
    if encoding == "utf-8-sig" and len(start := data[:16]) > 3:
        if not any(start[1::2]) and all(start[::2]):
            encoding = "utf-16-le"
        elif not any(start[::2]) and all(start[1::2]):
            encoding = "utf-16-be"
    return data.decode(encoding, "replace")

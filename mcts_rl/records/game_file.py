"""The file of a game in progress. Saving keeps whatever else its author wrote there."""

import os
from typing import Any

from sgfmill import sgf_grammar

from mcts_rl.errors import FileError, option
from mcts_rl.files import PathLike, read_limited, write_atomically
from mcts_rl.games.game import Game
from mcts_rl.games.position import Position
from mcts_rl.games.shaped import ShapedGame
from mcts_rl.records import formats, sgf, transcripts
from mcts_rl.records.record import GameRecord
from mcts_rl.records.replay import Referee
from mcts_rl.records.sgf_editing import Collection, branch
from mcts_rl.records.sgf_positions import recorded_position
from mcts_rl.records.text import decode

_MOST_BYTES = 2**24


def stated_options(path: PathLike, game: Game) -> dict[str, Any]:
    """The size and komi, if `path` is an SGF file that play can go on from."""
    exists = os.path.isfile(os.path.expanduser(path))
    if not (exists and isinstance(game, ShapedGame) and _is_sgf(read_limited(path, _MOST_BYTES))):
        return {}
    options = recorded_position(game.name, path, None)[0]
    return {key: value for key, value in options.items() if key != "swap" or value}


def _is_sgf(data: bytes) -> bool:
    return formats.is_sgf("", decode(data))


class GameFile:
    """If the file already exists, `record` is the unfinished game in it."""

    def __init__(self, path: PathLike, game: Game) -> None:
        formats.claim(path, game, resumes=True)
        self._path = os.path.expanduser(path)
        self._game = game
        self._data = b""  # the file as its author left it
        self._written = b""  # the file as it was last saved
        self.record: GameRecord | None = None
        for key, stated in stated_options(path, game).items():
            if game.options[key] != stated:
                raise FileError(f"{path} has {key} {stated}; leave out {option(key)}")
        if os.path.exists(self._path):
            found = formats.read(game, path)
            self.record, *others = found.games
            if others or found.skipped or self.record.result is not None:
                raise FileError(f"{path} is not one unfinished game; save to another file")
            self._data = self._written = self._contents()
            self._updated(self.record)  # fails now if saving would fail later

    def save(self, record: GameRecord) -> None:
        if (present := self._contents()) != self._written:  # its author has edited it meanwhile
            self._data = present
        self._write(record)
        self._written = self._contents()

    def _contents(self) -> bytes:
        return read_limited(self._path, _MOST_BYTES) if os.path.exists(self._path) else b""

    def _write(self, record: GameRecord) -> None:
        if self._data:
            write_atomically(self._path, self._updated(record))
        elif record.moves or record.board:
            formats.save(self._path, self._game, [record])
        elif os.path.exists(self._path):
            os.remove(self._path)  # a game without moves could not be read again

    def _updated(self, record: GameRecord) -> bytes:
        try:
            if isinstance(self._game, ShapedGame) and _is_sgf(self._data):
                return _updated_sgf(self._game, self._data, record)
            return _updated_transcript(self._game, self._data, record)
        except ValueError as error:
            raise FileError(
                f"cannot add moves to {self._path} and keep the rest of it ({error}); copy its "
                "moves to one line of a new .txt file, or save it as plain SGF"
            ) from error


def _updated_transcript(game: Game, data: bytes, record: GameRecord) -> bytes:
    """Only the line of moves changes. A comment of the author's moves to a line above it."""
    lines = decode(data).splitlines()
    places = [index for index, line in enumerate(lines) if transcripts.moves_on(line)]
    old = lines[places[0]] if len(places) == 1 else None
    if old is None or (before := transcripts.read_moves(game, transcripts.moves_on(old))).fault:
        raise ValueError("it is not text with one game on one line")
    note = transcripts.note_on(old)
    new = []
    played = Referee(game).check(before).moves
    if record.moves and record.moves[: len(played)] != played:
        new.append(f"# Before moves were taken back: {transcripts.moves_on(old)}")
    if "#" in old and not note:
        new.append(old[old.index("#") :])
    named = GameRecord(record.moves, record.result, 0, None, note.get("details") or record.details)
    if record.moves:
        new.append(transcripts.write(game, [named]).decode().splitlines()[1])
    lines[places[0] : places[0] + 1] = new or [old]
    return "".join(f"{line}\n" for line in lines).encode(errors="replace")


def _updated_sgf(game: ShapedGame, data: bytes, record: GameRecord) -> bytes:
    """The new moves become the main line. Those that they replace stay as a variation."""
    collection = Collection(data)
    (root,) = collection.trees
    nodes = list(sgf_grammar.main_sequence_iter(root))
    kept = len(nodes)
    while kept:  # drop nodes from the end until the rest agree with `record`
        moves = Referee(game).check(sgf.raw_record(game, sgf.MainLine(nodes[:kept]), "")).moves
        if record.moves[: (count := len(moves))] == moves:
            break
        kept -= 1
    if not kept:
        raise ValueError("its first node holds a move that was taken back")
    first = Position(game, record.board).player + count
    added = list(sgf.move_nodes(game, record.moves[count:], first))
    if record.result is not None:
        nodes[0]["RE"] = [sgf.result_text(record).encode()]
    if added or kept < len(nodes):
        branch(root, kept, added or [{}], is_main=True)
    return collection.to_bytes()

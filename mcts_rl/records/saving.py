"""Writing games in the format that their file's name asks for."""

from collections.abc import Iterable
from pathlib import Path

from mcts_rl.errors import FileError
from mcts_rl.files import PathLike, check_writable, write_atomically
from mcts_rl.games.game import Game
from mcts_rl.games.shaped import ShapedGame
from mcts_rl.records import sgf, transcripts
from mcts_rl.records.record import GameRecord


def check_saveable(path: PathLike, game: Game) -> None:
    if _is_sgf(check_writable(path)) and not isinstance(game, ShapedGame):
        raise FileError(f"cannot write {path}: SGF is for Go and Hex; end the name in .txt")


def save(path: PathLike, game: Game, games: Iterable[GameRecord]) -> None:
    check_saveable(path, game)
    if _is_sgf(path) and isinstance(game, ShapedGame):
        write_atomically(path, sgf.write(game, games))
    else:
        write_atomically(path, transcripts.write(game, games))


def _is_sgf(path: PathLike) -> bool:
    return Path(path).suffix.lower() == ".sgf"

"""One game out of a file, folder or archive, under the options that its record states."""

import contextlib
from collections.abc import Mapping
from typing import Any, NamedTuple

from mcts_rl.errors import FileError, SettingError
from mcts_rl.files import PathLike
from mcts_rl.games.game import Game
from mcts_rl.records import formats, sgf
from mcts_rl.records.record import GameRecord
from mcts_rl.records.replay import Referee
from mcts_rl.records.sgf_positions import stated_game
from mcts_rl.records.sources import sources
from mcts_rl.records.text import decode


class OneGame(NamedTuple):
    game: Game
    record: GameRecord
    sgf: bytes = b""  # the file that holds it, if that is SGF
    place: int = 0  # of the game in that file
    has_more: bool = False  # whether another follows it there


def nth_game(game: Game, path: PathLike, number: int, given: Mapping[str, Any]) -> OneGame:
    """Games count from 1, broken ones too. The `given` options overrule the record's."""
    passed = 0
    with contextlib.closing(sources(path)) as files:
        for source in files:
            is_sgf = game.name in sgf.GAME_NUMBERS and formats.is_sgf(
                source.name.lower(), decode(source.head)
            )
            data = source.read() if is_sgf else b""
            listed: Any = sgf.main_lines(data) if is_sgf else formats.raw_records(game, source)
            for index, found in enumerate(listed):
                if (passed := passed + 1) < number:
                    continue
                try:
                    if is_sgf:
                        stated, own = stated_game(game.name, found)
                        game = type(own)(**game.options | stated | dict(given))
                        found = sgf.raw_record(game, found, "")
                    record = Referee(game).check(found)
                except SettingError as fault:
                    raise FileError(
                        f"cannot read game {number} of {source.name}: {fault}"
                    ) from fault
                return OneGame(game, record, data, index, next(listed, None) is not None)
    held = f"only {passed:,}; give a lower number" if passed else "none; check the game's name"
    raise FileError(f"there is no game {number} of {game.title} in {path}, which has {held}")

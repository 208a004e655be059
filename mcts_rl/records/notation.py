"""A game's moves as text, such as `f5d6c3`, `F5 D6 C3` or `1. f5 d6 2. c3`."""

import re

from mcts_rl.games.game import Game
from mcts_rl.records.record import GameRecord, Written

_MOVE_NUMBER = re.compile(r"(?<![a-z\d])\d+\.+|(?<=[a-z]\d)\d+\.+")
_RESULT = re.compile(r"(?<![^\s,;])(\d+(/2)?[-:]\d+(/2)?|[+-]\d+|\*)[\s,;]*$")
_PASS = r"pass|pa|ps|--"
_SEPARATORS = re.compile(r"[\s,;\"\ufeff]+")
_OPENING_ENDS = "|"


def _bare(text: str) -> str:
    """The moves alone, without their numbers, the result or anything between them."""
    return _SEPARATORS.sub("", _MOVE_NUMBER.sub(" ", _RESULT.sub("", text.lower())))


def read_moves(game: Game, text: str, place: str = "") -> Written:
    moves: list[int] = []
    opening, pattern = 0, rf"(?P<pass>{_PASS})|{game.move_pattern.pattern}|."
    if len(text) > 1000 * game.max_moves:
        return Written(place, fault=f"it is {len(text):,} characters long, more than any game")
    for token in re.finditer(pattern, bare := _bare(text)):
        action = game.actions_by_name.get("pass" if token["pass"] else token[0])
        if action is not None:
            moves.append(action)
        elif token[0] == _OPENING_ENDS:
            opening = len(moves)
        else:
            word = token[0] if len(token[0]) > 1 else bare[token.start() :][:8]
            fault = f"move {len(moves) + 1}, {word!r}, is not a move of {game.title}"
            return Written(place, moves, opening, fault)
    return Written(place, moves, opening)


def starts_with_moves(game: Game, text: str) -> bool:
    pattern = rf"(?:(?:{game.move_pattern.pattern})\|?){{3}}|(?:{game.move_pattern.pattern})+$"
    return re.match(pattern, _bare(text[:200])) is not None


def write_moves(game: Game, record: GameRecord) -> str:
    words = [game.move_name(action) for action in record.moves]
    if record.opening:
        words.insert(record.opening, _OPENING_ENDS)
    return " ".join(word for word in words if word != "pass" or game.may_pass)

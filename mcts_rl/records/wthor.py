"""The French Othello Federation's WTHOR format (.wtb).

A 16-byte header holds the number of games at byte 4 and the board's size at byte 12. A game is 68
bytes: 8 about the players and the score, then 60 moves as 10 * row + column, counted from 1 and
padded with zeros.
"""

from collections.abc import Iterator

from mcts_rl.games.game import Game
from mcts_rl.records.record import RawRecord

_HEADER, _GAME = 16, 68  # their sizes
_BLACKS_DISCS, _BEFORE_MOVES = 6, 8  # offsets within a game
_NO_CELL = 255
_ACTIONS = bytes(
    8 * (row - 1) + column - 1 if 1 <= row <= 8 and 1 <= column <= 8 else _NO_CELL
    for row, column in (divmod(code, 10) for code in range(256))
)


def looks_like(head: bytes) -> bool:
    """Whether a date opens the header, and the first game opens on a legal cell."""
    first = head[_HEADER + _BEFORE_MOVES :][:1]
    return (
        first != b"" and first in bytes([56, 65, 43, 34]) and head[0] in (19, 20) and head[2] <= 12
    )


def read(game: Game, data: bytes) -> Iterator[RawRecord]:
    if len(data) < _HEADER or data[12] not in (0, 8):
        yield RawRecord("header", fault="it is not a WTHOR file of 8x8 games")
        return
    if game.title != "othello size=8":
        yield RawRecord("header", fault=f"WTHOR holds 8x8 Othello, not {game.title}")
        return
    promised = int.from_bytes(data[4:8], "little")
    whole = (len(data) - _HEADER) // _GAME
    for index in range(whole):
        start = _HEADER + index * _GAME
        codes = data[start + _BEFORE_MOVES : start + _GAME].rstrip(b"\0")
        moves, wrong, _ = codes.translate(_ACTIONS).partition(bytes([_NO_CELL]))
        fault = f"move {len(moves) + 1}, code {codes[len(moves)]}, is not a cell" if wrong else ""
        discs = data[start + _BLACKS_DISCS]
        score = float((discs > 32) - (discs < 32)) if discs <= 64 else None
        yield RawRecord(f"game {index + 1}", list(moves), fault=fault, score=score)
    if whole < promised:
        yield RawRecord(f"game {whole + 1}", fault=f"the file ends here, but promises {promised:,}")

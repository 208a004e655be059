"""What a review found."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from mcts_rl.errors import SettingError
from mcts_rl.files import PathLike, write_atomically
from mcts_rl.games.shaped import ShapedGame
from mcts_rl.printing import Printable, Report, counted
from mcts_rl.records import sgf
from mcts_rl.records.one_game import OneGame
from mcts_rl.records.sgf_editing import Remark, annotated

_WORST = 10
_LINE_SHOWN = 8
_SPARK_WIDTH = 60
_LEAST_LOSS = 0.05  # as a share of the range of values
_PRIVATE = {"json": False}


@dataclass(frozen=True)
class ReviewedMove:
    """Values are in the mover's reward units.

    Attributes:
        number, player: moves count from 1, and players from 0.
        move, best: the names of the move that was played, and of the best that search found.
        value: the mover's expected return from here on, with the best move.
        loss: how much less the played move is worth. It is NaN if that could not be told.
        proven: whether both numbers are exact.
        line: the names of the best line, starting with `best`.
    """

    number: int
    player: int
    move: str
    best: str
    value: float
    loss: float
    proven: bool
    line: tuple[str, ...]
    _actions: tuple[Any, ...] = field(default=(), repr=False, compare=False, metadata=_PRIVATE)


@dataclass(frozen=True)
class Review(Printable):
    """A verdict on each move of one game or episode.

    Attributes:
        title, players: the environment's name, and each player's.
        moves: a `ReviewedMove` for each move of the record.
        zero_sum: whether one player's value tells the other's. It is also true of one player.
        remarks: what limits the review.
    """

    title: str
    players: tuple[str, ...]
    moves: tuple[ReviewedMove, ...] = field(repr=False)
    zero_sum: bool
    remarks: tuple[str, ...] = ()
    _source: OneGame | None = field(default=None, repr=False, compare=False, metadata=_PRIVATE)

    @property
    def mistakes(self) -> list[ReviewedMove]:
        """The moves that lose a twentieth of the range of values or more, the worst first."""
        ends = [
            x for own in self.moves for x in (own.value, own.value - own.loss) if np.isfinite(x)
        ]
        span = 2.0 if self._source else float(np.ptp(ends or [0]))
        found = [own for own in self.moves if own.loss > 1e-9 and own.loss >= _LEAST_LOSS * span]
        return sorted(found, key=lambda own: -own.loss)

    def _shown_value(self, move: ReviewedMove) -> float:
        """The value to draw: the first player's at zero sum, and otherwise the mover's."""
        return -move.value if self.zero_sum and move.player else move.value

    def _report(self) -> Report:
        rows = [
            (
                f"{own.number}. {self.players[own.player] if len(self.players) > 1 else ''}",
                own.move,
                own.best,
                f"{own.value:+.3g}",
                f"{own.loss:.3g}{' (proven)' * own.proven}",
            )
            for own in self.mistakes[:_WORST]
        ]
        counts = counted(len(self.mistakes), "mistake"), counted(len(self.moves), "move")
        total = f"{self.title}: {counts[0]} in {counts[1]}"
        total += f"; these are the worst {_WORST}" * (len(self.mistakes) > _WORST)
        header = "mistake", "played", "best", "value", "loss"
        return Report([header, *rows], [total, *self.remarks])

    def _sparkline(self) -> str:
        values = [self._shown_value(own) for own in self.moves if self.zero_sum or not own.player]
        values = [value for value in values if np.isfinite(value)] or [0.0]
        low, high = (-1, 1) if self._source else (min(values), max(values))
        means = [part.mean() for part in np.array_split(values, min(len(values), _SPARK_WIDTH))]
        bars = "".join("▁▂▃▄▅▆▇█"[min(int(8 * (x - low) / (high - low or 1)), 7)] for x in means)
        return f"{bars}  {self.players[0]}'s value, from {low:+.3g} to {high:+.3g}"

    def plot(self, path: PathLike) -> None:
        """Draw the value and the losses over the game, to a .png, .svg or .pdf file."""
        from mcts_rl import charts
        from mcts_rl.reviews import drawing

        charts.save(drawing.draw(self), path)

    def write_sgf(self, path: PathLike) -> None:
        """Write the game of Go or Hex, with comments, and a variation for each mistake.

        All that an SGF record held is kept, its other games too.
        """
        source = self._source
        if source is None or not isinstance(source.game, ShapedGame):
            raise SettingError("SGF is for Go and Hex; use the review's moves instead")
        data = source.sgf or sgf.write(source.game, [source.record])
        mistakes = set(self.mistakes)
        remarks = {own.number - 1: _remark(own, own in mistakes) for own in self.moves}
        try:
            write_atomically(
                path, annotated(source.game, data, source.place * bool(source.sgf), remarks)
            )
        except (ValueError, IndexError) as error:
            raise SettingError(
                f"cannot add to broken SGF ({error}); copy the game to a file of its own"
            ) from error


def _remark(own: ReviewedMove, is_mistake: bool) -> Remark:
    side = ("Black", "White")[own.player]
    best = (own.value + 1) / 2
    played = (own.value - own.loss + 1) / 2
    if not is_mistake:
        return Remark(f"mcts-rl: {side} wins {played:.0%}.", own.player)
    text = f"mcts-rl: a mistake. {side} wins {played:.0%}, and {best:.0%} with {own.best}."
    return Remark(text, own.player, own._actions[:_LINE_SHOWN])

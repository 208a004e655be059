"""How long to think under a time control."""

from dataclasses import dataclass

_RESERVE = 0.1  # seconds a move, for the controller's delays
_FEWEST_MOVES = 15  # that the main time is always expected to cover


@dataclass
class Clock:
    """One player's: `main` seconds, and then `period` seconds for each `stones` moves."""

    main: float
    period: float
    stones: int

    def __post_init__(self) -> None:
        self.set(self.main, 0)

    def set(self, seconds: float, stones: int) -> None:
        """No `stones` means that the `seconds` are main time."""
        self._seconds, self._stones = seconds, stones
        if not stones and seconds <= 0 and self.stones:
            self._seconds, self._stones = self.period + seconds, self.stones

    def allowance(self, empty_points: int) -> float:
        if self._stones:
            seconds = self._seconds / self._stones
        else:
            seconds = self._seconds / max(empty_points / 2, _FEWEST_MOVES)
            seconds += self.period / self.stones if self.stones else 0
        return max(0.9 * seconds - _RESERVE, seconds / 2)

    def spend(self, seconds: float) -> None:
        self.set(self._seconds - seconds, self._stones)
        if self._stones == 1:
            self.set(self.period, self.stones)
        elif self._stones:
            self._stones -= 1

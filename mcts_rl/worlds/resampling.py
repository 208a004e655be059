"""Deals from OpenSpiel's own `resample_from_infostate`, which cannot be taken on trust.

In some games its draws depend on the real cards. In Hearts and Euchre some break the rules: a
player holds a suit that they failed to follow, or passes a card that they never had.
"""

import random
from typing import Any

_MOST_TRIES = 30  # to draw a first legal deal
_TRUSTED_AFTER = 100  # after this many legal deals and no illegal one, deals are not checked


def resamples_fairly(state: Any, player: int) -> bool:
    """Whether OpenSpiel can redraw this state, with draws that do not depend on what is hidden."""
    try:
        others = [state.resample_from_infostate(player, random.Random(x).random) for x in range(4)]
        again = (x.resample_from_infostate(player, random.Random(0).random) for x in others)
        return {str(x) for x in again} == {str(others[0])}
    except (RuntimeError, AttributeError):
        return False


def _is_legal(state: Any) -> bool:
    cursor = state.get_game().new_initial_state()
    for action in state.history():
        if action not in cursor.legal_actions():
            return False
        cursor.apply_action(action)
    return True


class Resampler:
    """Where a draw is illegal, one of the earlier legal ones stands in."""

    def __init__(self, state: Any, player: int, chooser: random.Random) -> None:
        self._state, self._player, self._chooser = state, player, chooser
        self.legal: list[Any] = []
        self.faulty: Any = None
        for _ in range(_MOST_TRIES):
            if self._try():
                break

    def _try(self) -> Any:
        drawn = self._state.resample_from_infostate(self._player, self._chooser.random)
        if len(self.legal) >= _TRUSTED_AFTER and not self.faulty:
            return drawn
        if not _is_legal(drawn):
            self.faulty = drawn
            return None
        self.legal[10 * _TRUSTED_AFTER :] = [drawn.clone()]
        return drawn

    def __call__(self) -> Any:
        return self._try() or self._chooser.choice(self.legal).clone()

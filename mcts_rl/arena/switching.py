"""Partial games, of which one agent plays the start or the end for both sides."""

import re
from typing import Any, NamedTuple

from mcts_rl.arena.players import Player, player_for
from mcts_rl.arena.traps import checked_plies
from mcts_rl.drivers.config import SearchConfig
from mcts_rl.errors import SettingError, whole_number

_TRAP_PLIES = 4


class Switch(NamedTuple):
    player: Player
    opens: bool  # whether it plays before the switch, or else after
    move: int  # the first to be played after the switch, or 0
    plies: int  # otherwise it comes with the first trap of this depth


def switch_from(
    when: int | str | None,
    before: str | SearchConfig | None,
    after: str | SearchConfig | None,
    *budget: Any,
) -> Switch | None:
    given = [agent for agent in (before, after) if agent is not None]
    if len(given) != (when is not None):
        raise SettingError("a partial game needs switch, and one of before and after; give both")
    if when is None:
        return None
    if not (words := re.fullmatch(r"([0-9]{1,9})|traps(?::([0-9]{1,9}))?", str(when))):
        raise SettingError(f"switch must be a move's number, traps or traps:PLIES, not {when!r}")
    move = whole_number("switch", int(words[1]), 1) if words[1] else 0
    plies = checked_plies(int(words[2] or _TRAP_PLIES))
    return Switch(player_for(given[0], *budget), before is not None, move, plies)

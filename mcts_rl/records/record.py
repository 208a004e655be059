"""Games as they are written, and as they are once checked."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from mcts_rl.compile.jit import Array


class RawRecord(NamedTuple):
    """A game that has not yet been checked against the rules. Forced passes may be left out."""

    place: str  # where in its file it is, such as "game 7"
    moves: Sequence[int] = ()
    opening: int = 0  # how many of the moves were not a player's choice
    fault: str = ""  # why no more of it can be read
    board: str | None = None
    result: float | None = None  # as stated: None leaves it to the rules, and NaN means unknown
    details: Mapping[str, Any] = {}
    score: float | None = None  # a stated result that counts only if the moves stop early


@dataclass(frozen=True, slots=True)
class GameRecord:
    moves: tuple[int, ...]  # every action from the start, passes included
    result: float | None = None  # for the first player; None if it is not known
    opening: int = 0  # how many of the moves were drawn at random, and so teach nothing
    board: str | None = None  # the position before the moves, if stones were set up
    details: Mapping[str, Any] = field(default_factory=dict, compare=False)  # such as the players
    # From `self_play`, a row for each move after the opening, as in an `EpisodeRecord`.
    policy: Array | None = field(default=None, compare=False, repr=False)
    values: Array | None = field(default=None, compare=False, repr=False)


@dataclass(frozen=True)
class Records:
    """Legal games of one environment. Iterating gives each `GameRecord`, or `EpisodeRecord`."""

    env: str
    options: dict[str, Any]
    games: tuple[GameRecord, ...] = field(repr=False)
    skipped: tuple[str, ...] = ()  # for each broken game: its file, its place and its fault

    def __len__(self) -> int:
        return len(self.games)

    def __iter__(self) -> Iterator[GameRecord]:
        return iter(self.games)


@dataclass(frozen=True, eq=False)
class EpisodeRecord:
    """An episode of any environment but a board game. Each field has a row for each step."""

    observations: Any  # what the mover saw: an array, or for a Dict or Tuple one of arrays
    actions: Array
    action_masks: Array | None  # bool [steps, A], where actions can be listed
    players: Array  # who moved
    rewards: Array  # [steps, players]
    policy: Array  # float32 [steps, M]: search's share for each action, or each value of each part
    values: Array  # search's estimate of the mover's return; NaN if there was no search
    terminated: bool  # or else a time limit cut it short
    seed: int | None = None  # that `reset` was given

"""Real episodes in progress, and how a Gymnasium environment tells whose turn it is."""

import functools
import math
import warnings
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np

from mcts_rl.errors import EnvError
from mcts_rl.search.protocols import ENDED
from mcts_rl.worlds.masks import find_mask, has_mask_method
from mcts_rl.worlds.snapshots.layers import time_limit

MOST_PLAYERS = 1000
TURN_KEYS = {"to_play", "rewards"}  # of `info`
PLAIN_NUMBERS = {float, int, np.float64, np.float32, np.int64}
_ONE_PLAYER = (
    'a step gave no info["to_play"], so this is searched as a world of one player; if several take '
    "turns, give it from reset and from every step"
)


class Episode(ABC):
    subject: Any  # what a Planner takes
    player: int  # to move, or ENDED
    players: int  # as many as have been seen so far
    returns: Sequence[float]
    view: tuple[Any, Any] = None, None  # the arguments of `Planner.plan`
    limit: int | None = None  # of its steps
    takes_turns = True  # False if it is known from the start to have only one player
    terminated = True  # once it is over: False if a time limit cut it short
    forgives = True  # whether an illegal action can be played without harm
    rewards: list[Any]  # of each step

    @abstractmethod
    def play(self, action: Any) -> None: ...

    def told(self) -> dict[str, Any]:
        """The keyword arguments of `Planner.plan`."""
        return {}

    def returns_of(self, players: int) -> Sequence[float]:
        """The undiscounted returns so far, where at least so many are known to play."""
        return self.returns

    def rewards_of(self, players: int) -> list[list[float]]:
        """The reward of each player at each step."""
        return self.rewards

    def shown(self) -> tuple[Any, Any]:
        """The mover's observation, and the action mask or None."""
        raise EnvError("episodes of this kind of world cannot be recorded")

    def mark(self) -> Any:
        """Episodes with the same actions and the same marks are the same episode."""
        return self.view[0]


class Turns:
    """Reads who moves and what each is paid, and learns from that how many play.

    A world has one player, whatever its number, until the turn passes or several are paid.
    """

    def __init__(self, players: int = 1, zero_sum: bool = True) -> None:
        self.players = players
        self.zero_sum = zero_sum and players <= 2

    @staticmethod
    def mover(info: Any) -> int | None:
        given = info.get("to_play") if isinstance(info, dict) else None
        if given is None or (number := _as_number(given)) == ENDED:
            return None
        if isinstance(given, str) or not (0 <= number < MOST_PLAYERS and number.is_integer()):
            raise EnvError(
                f'info["to_play"] is {given!r}; it must be the number of a player, from 0 to '
                f"{MOST_PLAYERS - 1}"
            )
        return int(number)

    def learn(self, mover: int | None, info: Any, ended: bool) -> tuple[int | None, Any]:
        """Take in the `info` of a step. Return who moves next, and any rewards that it lists."""
        after = self.mover(info)
        listed = None if mover is None and after is None else _listed(info.get("rewards"))
        if self.players == 1 and listed is None and (None in (mover, after) or mover == after):
            given = info.get("rewards") if isinstance(info, dict) else None
            pays_several = isinstance(given, list | tuple | np.ndarray) and np.size(given) > 1
            if after is None and not ended and (mover is not None or pays_several):
                warnings.warn(_ONE_PLAYER, stacklevel=1)
            return after, None
        if mover is None or (after is None and not ended):
            raise unknown_mover()
        self.players = max(
            self.players, 2, mover + 1, 0 if ended else (after or 0) + 1, len(listed or ())
        )
        self.zero_sum &= self.players == 2 and (listed is None or sum_to_zero(listed))
        return after, listed

    def rewards(self, mover: int | None, reward: Any, listed: list[float] | None) -> list[float]:
        if listed is not None:
            if len(listed) < self.players:
                raise EnvError(
                    f'info["rewards"] has {len(listed)} entries; it needs one for each of the '
                    f"{self.players} players, who are numbered from 0"
                )
            return listed
        reward = finite_reward(reward)
        if self.players == 1:
            return [reward]
        if self.players > 2 and reward:
            raise EnvError(
                f'info["to_play"] counts {self.players} players, from 0, so a step that pays must '
                'give info["rewards"], with a number for each of them; if only two play, '
                "number them 0 and 1"
            )
        return [reward if player == mover else 0.0 - reward for player in range(self.players)]


def unknown_mover() -> EnvError:
    return EnvError(
        'this environment takes turns, so reset and every step must give info["to_play"], and '
        "plan needs that info: call plan(observation, info)"
    )


def sum_to_zero(rewards: Sequence[float]) -> bool:
    return abs(sum(rewards)) <= 1e-9 * abs(rewards[0])


def finite_reward(given: Any) -> float:
    reward = float(given) if type(given) in PLAIN_NUMBERS else _as_number(given)
    if not math.isfinite(reward):
        raise EnvError(f"the environment paid a reward of {given!r}; it must be a finite number")
    return reward


def _as_number(given: Any) -> float:
    try:
        return float(given.item() if isinstance(given, np.ndarray) else given)
    except (TypeError, ValueError):
        return math.nan


def _listed(given: Any) -> list[float] | None:
    if given is None:
        return None
    try:
        entries = [given[player] for player in range(len(given))]
    except (TypeError, LookupError):
        raise EnvError(
            f'info["rewards"] is {given!r}; it must list a reward for each player, from player 0'
        ) from None
    return None if len(entries) == 1 else list(map(finite_reward, entries))


class GymEpisode(Episode):
    def __init__(self, env: Any, seed: int) -> None:
        self.subject = env
        self.view = env.reset(seed=seed)
        self.limit = time_limit(env)
        self._turns = Turns()
        self._mover = Turns.mover(self.view[1])
        self._steps: list[tuple[int | None, Any, Any]] = []
        self.player = self._mover or 0
        self.players = 1
        self.terminated = False
        self.takes_turns = self._mover is not None
        self._last: dict[int, tuple[Any, int]] = {}  # each player's last action, and its step

    def play(self, action: Any) -> None:
        self._last[self.player] = action, len(self._steps)
        observation, reward, self.terminated, truncated, info = self.subject.step(action)
        ended = self.terminated or truncated
        mover = self._mover
        self._mover, listed = self._turns.learn(mover, info, ended)
        self._steps.append((mover, finite_reward(reward) if listed is None else 0.0, listed))
        self.view = (observation, info)
        self.players = self._turns.players
        self.player = ENDED if ended else self._mover or 0

    def told(self) -> dict[str, Any]:
        if self.player not in self._last:
            return {}
        action, step = self._last[self.player]
        turns = Turns(self.players)
        seat = self.player if self.players > 1 else 0
        paid = sum(turns.rewards(*each)[seat] for each in self._steps[step:])
        return {"last_action": action, "reward": paid}

    def shown(self) -> tuple[Any, Any]:
        return self.view[0], find_mask(*self.view, self._masker)

    @functools.cached_property
    def _masker(self) -> Any:
        return self.subject if has_mask_method(self.subject) else None

    def last_rewards(self, players: int) -> list[float]:
        return Turns(max(players, self.players)).rewards(*self._steps[-1])

    def rewards_of(self, players: int) -> list[list[float]]:
        turns = Turns(max(players, self.players))
        return [turns.rewards(*step) for step in self._steps]

    def returns_of(self, players: int) -> list[float]:
        return [sum(paid) for paid in zip(*self.rewards_of(players), strict=True)]

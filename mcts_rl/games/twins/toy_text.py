"""The toy-text tasks: those that are a table of transitions, and Blackjack."""

import copy
from typing import Any

import numpy as np
from gymnasium import spaces

from mcts_rl.compile.jit import Array, Record
from mcts_rl.games.rules.base import Rules
from mcts_rl.games.twins.twin import Unmodelled
from mcts_rl.search.protocols import ENDED

_OUTCOME = np.dtype(
    [("odds", np.float64), ("reward", np.float64), ("place", np.int32), ("ends", bool)], align=True
)  # `odds` is the cumulative probability
_FEWEST_PLACES, _FEWEST_OUTCOMES = 64, 3
_IN_TAXI = 4


def _draw(params: Record, place: int, action: int, rng: Any) -> Record:
    outcomes = params.outcomes[place, action]
    index, mark = 0, rng.random() if params.has_chance else 0.0
    for earlier in range(len(outcomes) - 1):
        index += outcomes[earlier].odds <= mark
    return outcomes[index]


class Table(Rules):
    """FrozenLake and CliffWalking, from the live `P`. Rounded sizes let maps share their code."""

    state = [("place", np.int64)]

    def __init__(self, env: Any) -> None:
        self.action_space, self.observation_space = env.action_space, env.observation_space
        places = _FEWEST_PLACES
        widest = max(len(x) for row in env.P.values() for x in row.values())
        while places < len(env.P):
            places *= 8
        self._shape = places, int(env.action_space.n), max(widest, _FEWEST_OUTCOMES)
        self._source: Any = None
        self.params = self._tables(env)
        self._draws_random = bool(self.params["has_chance"])

    def _inputs(self, env: Any) -> Any:
        """All that the tables are made from."""
        return env.P

    def _tables(self, env: Any) -> dict[str, Any]:
        outcomes = np.zeros(self._shape, _OUTCOME)
        has_chance = False
        outcomes["odds"] = np.inf
        for place, row in env.P.items():
            for action, listed in row.items():
                total = 0.0
                for index, (odds, after, reward, ends) in enumerate(listed):
                    total += odds
                    has_chance = has_chance or 0 < odds < 1
                    last = index == len(listed) - 1
                    outcomes[place, action, index] = np.inf if last else total, reward, after, ends
                if abs(total - 1) > 1e-6:
                    raise Unmodelled(f"the odds in P[{place}][{action}] do not add up to 1")
        self._source = _copied(self._inputs(env))
        return {"outcomes": outcomes, "has_chance": has_chance}

    def read(self, env: Any, state: Any, params: Any) -> None:
        if self._inputs(env) != self._source:
            has_chance = self.params["has_chance"]
            self.params = self._tables(env)
            if self.params["has_chance"] != has_chance:
                raise Unmodelled("its chance was turned on or off")
        for name, table in self.params.items():
            params[name] = table
        state.place = env.s

    @staticmethod
    def step(state: Record, params: Record, action: int, rng: Any, rewards: Array) -> int:
        outcome = _draw(params, state.place, action, rng)
        state.place, rewards[0] = outcome.place, outcome.reward
        return ENDED if outcome.ends else 0

    @staticmethod
    def observe(state: Record, params: Record, player: int, out: Array) -> None:
        out[0] = state.place


def _copied(inputs: Any) -> Any:
    """A deep copy of a `P`, in a hundredth of the time."""
    if isinstance(inputs, dict):
        return {key: _copied(part) for key, part in inputs.items()}
    if isinstance(inputs, list):
        return [x if type(x) is tuple else copy.deepcopy(x) for x in inputs]
    return tuple(map(_copied, inputs)) if isinstance(inputs, tuple) else inputs


class Taxi(Table):
    """Dietterich (2000). A fickle passenger may change destination on the first move in the taxi.

    Gymnasium draws that at the reset, and hides it. Here that move draws it, at the same odds.
    """

    state = [("place", np.int64), ("may_change", bool)]

    def __init__(self, env: Any, is_undecided: Any) -> None:
        super().__init__(env)
        self._is_undecided = is_undecided

    def _inputs(self, env: Any) -> Any:
        return (
            env.P,
            env.desc.tobytes(),
            list(env.locs),
            env.fickle_passenger,
            env.fickle_probability,
        )

    def _tables(self, env: Any) -> dict[str, Any]:
        masks = np.zeros(self._shape[:2], bool)
        masks[: len(env.P)] = [env.action_mask(place) for place in range(len(env.P))]
        tables = super()._tables(env) | {
            "masks": masks,
            "fickleness": float(env.fickle_probability),
        }
        return tables | {"has_chance": bool(tables["has_chance"] or env.fickle_passenger)}

    def read(self, env: Any, state: Any, params: Any) -> None:
        super().read(env, state, params)
        state.may_change = env.fickle_passenger and self._is_undecided(env)

    @staticmethod
    def legal(state: Record, params: Record, mask: Array) -> None:
        for action in range(len(mask)):
            mask[action] = params.masks[state.place, action]

    @staticmethod
    def step(state: Record, params: Record, action: int, rng: Any, rewards: Array) -> int:
        """A place is 20 * cell + 4 * the passenger's stand + the destination."""
        changes = state.may_change and rng.random() < params.fickleness
        before, outcome = state.place, _draw(params, state.place, action, rng)
        state.place, rewards[0] = outcome.place, outcome.reward
        if state.may_change and before // 4 % 5 == _IN_TAXI and before // 20 != state.place // 20:
            state.may_change = False
            if changes:
                other, usual = rng.integers(3), before % 4
                state.place += other + (other >= usual) - usual
        return ENDED if outcome.ends else 0


def _card(rng: Any) -> int:
    return min(rng.integers(1, 14), 10)


def _points(low: int, has_ace: bool) -> int:
    return low + 10 if has_ace and low <= 11 else low


class Blackjack(Rules):
    """Sutton and Barto (2018), example 5.1.

    The deck is endless, so the dealer's second card can be drawn afresh, and nothing is hidden.
    """

    state = [("low", np.int32), ("shown", np.int32), ("has_ace", bool), ("is_natural", bool)]
    params = [("natural", bool), ("sab", bool)]
    observation_space = spaces.MultiDiscrete([32, 11, 2])

    def __init__(self, env: Any) -> None:
        self.action_space = env.action_space

    def read(self, env: Any, state: Any, params: Any) -> None:
        params.natural, params.sab = env.natural, env.sab
        state.low = sum(env.player)
        state.shown = env.dealer[0]
        state.has_ace = 1 in env.player
        state.has_ace &= state.low <= 11  # an ace that cannot count 11 is any other card
        state.is_natural = sorted(env.player) == [1, 10]

    @staticmethod
    def step(state: Record, params: Record, action: int, rng: Any, rewards: Array) -> int:
        second = _card(rng)
        if action == 1:
            card = _card(rng)
            state.low, state.is_natural = state.low + card, False
            state.has_ace = (state.has_ace or card == 1) and state.low <= 11
            rewards[0] = -1.0 if state.low > 21 else 0.0
            return ENDED if state.low > 21 else 0
        low, has_ace = state.shown + second, state.shown == 1 or second == 1
        has_natural = has_ace and low == 11
        while _points(low, has_ace) < 17:
            card = _card(rng)
            low, has_ace = low + card, has_ace or card == 1
        dealer = _points(low, has_ace) if low <= 21 else 0
        rewards[0] = np.sign(_points(state.low, state.has_ace) - dealer)
        if state.is_natural and params.sab:
            rewards[0] = 0.0 if has_natural else 1.0
        elif state.is_natural and params.natural and rewards[0] > 0:
            rewards[0] = 1.5
        return ENDED

    @staticmethod
    def observe(state: Record, params: Record, player: int, out: Array) -> None:
        out[0], out[1], out[2] = _points(state.low, state.has_ace), state.shown, state.has_ace

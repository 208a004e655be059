"""Playing the turn-based games of OpenSpiel and PettingZoo."""

import functools
import random
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from mcts_rl.arena.players import Clock, Player
from mcts_rl.errors import EnvError
from mcts_rl.search.simulator import ENDED
from mcts_rl.worlds import openspiel, pettingzoo

MAX_STEPS = 100_000


class OpenSpielTurns:
    """One game in progress. `subject` is what a Planner takes."""

    def __init__(self, game: Any, seed: int) -> None:
        openspiel.check_supported(game)
        self.subject, self.players = game.new_initial_state(), game.num_players()
        self._chance = random.Random(seed)
        self.history = list(openspiel.settle_chance(self.subject, self._chance))

    @property
    def player(self) -> int:
        return ENDED if self.subject.is_terminal() else self.subject.current_player()

    @property
    def first_return(self) -> float:
        return self.subject.returns()[0]

    def play(self, action: Any) -> None:
        self.subject.apply_action(action)
        self.history += [action, *openspiel.settle_chance(self.subject, self._chance)]


class PettingZooTurns:
    players = 2

    def __init__(self, env: Any, seed: int) -> None:
        pettingzoo.check_supported(env)
        env.reset(seed=seed)
        self.subject, self.first_return = env, 0.0
        self.history: list[Any] = []

    @property
    def player(self) -> int:
        return pettingzoo.player_to_move(self.subject)

    def play(self, action: Any) -> None:
        self.subject.step(action)
        self.first_return += float(self.subject.rewards.get(self.subject.possible_agents[0], 0))
        self.history.append(action)


def start(env: Any, seed: int) -> OpenSpielTurns | PettingZooTurns:
    return (OpenSpielTurns if openspiel.is_openspiel(env, "Game") else PettingZooTurns)(env, seed)


class Finished(NamedTuple):
    first_return: float
    clocks: list[Clock]  # by seat
    history: str


def play_game(env: Any, seats: Sequence[Player], seed: int) -> Finished:
    """The players take the seats in order. A one-player game needs only the first."""
    turns = start(env, seed)
    seats = seats[: turns.players]
    planners = [player.planner(turns.subject, seed + seat) for seat, player in enumerate(seats)]
    clocks = [Clock() for _ in planners]
    while (seat := turns.player) != ENDED:
        if len(turns.history) > MAX_STEPS:
            raise EnvError(f"a game has not ended after {MAX_STEPS:,} moves; give it a limit")
        turns.play(clocks[seat].ask(planners[seat]).action)
    return Finished(turns.first_return, clocks, repr(turns.history))


class Duel:
    """At each call it plays from one seed, once for each player that is to take the first seat."""

    def __init__(self, make_env: Callable[[], Any], players: Sequence[Player]) -> None:
        self._make_env, self._players = make_env, players

    @functools.cached_property
    def _env(self) -> Any:
        return self._make_env()

    def close(self) -> None:
        pass  # each game has its own planners

    def __call__(self, task: tuple[int, list[int]]) -> list[Finished]:
        seed, firsts = task
        return [play_game(self._env, self._players[:: 1 - 2 * first], seed) for first in firsts]

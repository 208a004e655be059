"""Playing whole games between two agents."""

import functools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mcts_rl.agents.planner import Planner
from mcts_rl.arena.players import Clock, Player
from mcts_rl.envs.game_env import GameEnv
from mcts_rl.games.game import Game
from mcts_rl.games.position import Position
from mcts_rl.records.record import GameRecord


class Pairing(NamedTuple):
    first: int  # which of the players moves first
    opening: tuple[int, ...]
    seed: int


class Played(NamedTuple):
    record: GameRecord
    clocks: list[Clock]  # in the order of the players, not of their seats


class Table:
    """Plays one pairing at each call. A single player takes both seats, with one tree."""

    def __init__(self, game: Game, players: Sequence[Player]) -> None:
        self._env, self._players = GameEnv(game, opponent=None), players

    @functools.cached_property
    def _planners(self) -> list[Planner]:
        return [player.planner(self._env) for player in self._players]

    def __call__(self, pairing: Pairing) -> Played:
        self._env.reset()
        position, planners = self._env.position, self._planners
        clocks = [Clock() for _ in planners]
        sides = [(pairing.first + seat) % len(planners) for seat in (0, 1)]
        for seat, side in enumerate(sides):
            planners[side].reset(seed=pairing.seed + seat)
        moves, result = list(pairing.opening), 0.0
        for action in moves:
            position.play(action)
        while not position.over:
            seat = position.player
            moves.append(clocks[sides[seat]].ask(planners[sides[seat]]))
            result += (1 - 2 * seat) * position.play(moves[-1])
        return Played(GameRecord(tuple(moves), result, len(pairing.opening)), clocks)


def openings(game: Game, count: int, generator: np.random.Generator) -> list[tuple[int, ...]]:
    """Random openings. None reaches the position of an earlier one while others can be found."""
    chosen: list[tuple[int, ...]] = []
    seen: set[bytes] = set()
    misses = 0
    while len(chosen) < count:
        position = Position(game)
        moves: list[int] = []
        while len(moves) < game.opening_moves and not position.over:
            legal = position.legal_actions()
            moves.append(int(legal[generator.integers(len(legal))]))
            position.play(moves[-1])
        if position.over or position.memory.tobytes() in seen:
            if (misses := misses + 1) == 100:
                seen, misses = set(), 0
            continue
        seen.add(position.memory.tobytes())
        chosen.append(tuple(moves))
        misses = 0
    return chosen

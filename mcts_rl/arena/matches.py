"""A match in any kind of environment: its games as tasks, each of which gives an `Outcome`."""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np

from mcts_rl.arena import turns
from mcts_rl.arena.board_games import Pairing, Table, openings
from mcts_rl.arena.episodes import Course
from mcts_rl.arena.players import Clock, Player
from mcts_rl.arena.switching import Switch
from mcts_rl.envs.registry import EnvLike, maker, opened
from mcts_rl.errors import SettingError, whole_number
from mcts_rl.games.game import Game
from mcts_rl.records.record import GameRecord
from mcts_rl.rng import draw_seed
from mcts_rl.worlds.game_wrappers import is_game, position_of


class Outcome(NamedTuple):
    """Of one game, or of both players' episodes from one seed. The agent's entries come first."""

    returns: Sequence[float]
    clocks: Sequence[Clock]
    fingerprint: str  # equal for equal games
    fault: str = ""  # of an engine, which leaves the game without a result
    record: GameRecord | None = None


@dataclass(frozen=True)
class Match:
    players: Sequence[Player]
    tasks: Sequence[Any]
    table: Any  # plays a task, and has a `close`
    read: Callable[[Any, Any], Outcome]  # a task, and what the table made of it
    is_duel: bool  # or else each player plays alone

    def __call__(self, task: Any) -> Outcome:
        return self.read(task, self.table(task))

    @property
    def work(self) -> "Match":
        """What another process needs, to play the tasks that it is sent."""
        return replace(self, tasks=())


def arrange(
    env: EnvLike,
    options: Mapping[str, Any] | None,
    players: Sequence[Player],
    games: int,
    generator: np.random.Generator,
    switch: Switch | None = None,
) -> Match:
    """It refuses bad settings, and compiles once for every process."""
    count = whole_number("games", games, 1, 10**7)
    with opened(env, options) as made:
        game = None if isinstance(made, gym.Env) else turns.start(made, 0)
        for player in (*players, *([switch.player] if switch else ())):
            player.planner(game.subject if game else made)
        if is_game(made):
            return board_match(position_of(made).game, players, count, generator, switch)
    if switch:
        raise SettingError("only board games can change players; leave out switch")
    make_env, seeds = maker(env, options), generator.integers(2**31, size=count).tolist()
    if game is None:
        return Match(players, seeds, Course(make_env, players), _read_episodes, False)
    if is_duel := game.players == 2:
        tasks = [(seeds[index // 2], [index % 2]) for index in range(count)]
    else:
        tasks = [(seed, [0, 1]) for seed in seeds]
    return Match(players, tasks, turns.Duel(make_env, players), _read_turns, is_duel)


def board_match(
    game: Game,
    players: Sequence[Player],
    count: int,
    generator: np.random.Generator,
    switch: Switch | None = None,
) -> Match:
    chosen = openings(game, (count + 1) // 2, generator)
    starts = [(moves, draw_seed(generator)) for moves in chosen]
    pairings = [Pairing(index % 2, *starts[index // 2]) for index in range(count)]
    return Match(players, pairings, Table(game, players, switch=switch), _read_board, True)


def _read_board(pairing: Pairing, played: Any) -> Outcome:
    returns = _zero_sum(played.record.result or 0.0, pairing.first)
    return Outcome(
        returns, played.clocks, _digest(played.record.moves), played.fault, played.record
    )


def _read_episodes(_: int, episodes: Any) -> Outcome:
    totals, clocks, fingerprints = zip(*episodes, strict=True)
    return Outcome(totals, clocks, _digest(fingerprints))


def _read_turns(task: tuple[int, list[int]], games: list[turns.Finished]) -> Outcome:
    returns, clocks, histories = zip(*games, strict=True)
    if len(games) == 2:
        return Outcome(returns, [own[0] for own in clocks], _digest(histories))
    first = task[1][0]
    return Outcome(_zero_sum(returns[0], first), clocks[0][:: 1 - 2 * first], _digest(histories))


def _zero_sum(first_return: float, first: int) -> tuple[float, float]:
    own = first_return * (1 - 2 * first)
    return own + 0.0, 0.0 - own


def _digest(history: Any) -> str:
    return hashlib.blake2b(repr(history).encode(), digest_size=8).hexdigest()

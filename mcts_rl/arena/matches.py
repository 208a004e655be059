"""A match in any kind of environment: its games as tasks, each of which gives an `Outcome`."""

import hashlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from mcts_rl.arena.board_games import ROUND, BoardRunner, Pairing, Switch, openings
from mcts_rl.arena.episodes import EpisodeRunner, Finished, seats_in
from mcts_rl.arena.hidden_state import sees_hidden
from mcts_rl.arena.players import Clock, Player
from mcts_rl.envs.registry import EnvLike, maker, opened
from mcts_rl.errors import SettingError, argument, whole_number
from mcts_rl.games.game import Game
from mcts_rl.records.record import GameRecord
from mcts_rl.rng import draw_seed
from mcts_rl.worlds.registry import rules_of, start_episode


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
    tasks: Iterable[Any]  # can be iterated only once
    count: int
    runner: Any  # plays a task, and has a `close`
    read: Callable[[Any, Any], Outcome]  # takes a task and the runner's result
    has_score: bool  # there are several seats
    has_difference: bool  # each player plays the same seat from the same seed
    sees_hidden: bool | None = False
    seeds: Sequence[int] = ()  # given to `reset` in each task
    seats: int = 2  # also the number of games in a row that share a seed

    def __call__(self, task: Any) -> Outcome:
        return self.read(task, self.runner(task))

    @property
    def work(self) -> "Match":
        """A copy without the tasks, to send to another process."""
        return replace(self, tasks=(), seeds=())


def arrange(
    env: EnvLike,
    options: Mapping[str, Any] | None,
    players: Sequence[Player],
    games: int,
    generator: np.random.Generator,
    switch: Switch | None = None,
) -> Match:
    """Set up a match. Bad settings are refused here, and code is compiled once for all processes.

    Two players whose returns have a constant sum play each other, from either seat. Otherwise one
    player's gain says little about another's. The agent then takes each seat in turn among
    baselines, and its return is compared with that of a baseline in the same seat.
    """
    count = whole_number("games", games, 1, 10**7)
    with opened(env, options) as made:
        subject = made if (game := rules_of(made)) else start_episode(made, 0).subject
        for player in (*players, *([switch.player] if switch else ())):
            player.planner(subject)
        if game:
            return board_match(game, players, count, generator, switch)
        seats, is_constant_sum = seats_in(made)
        sees = sees_hidden(made, players)
    if switch:
        given = f"{argument('switch')} and {argument('before' if switch.opens else 'after')}"
        raise SettingError(f"only board games can change players; leave out {given}")
    runner = EpisodeRunner(maker(env, options), players)
    seeds = generator.integers(2**31, size=count).tolist()
    is_duel = seats == 2 and is_constant_sum
    rotations = [[int(seat != own) for seat in range(seats)] for own in range(seats)]
    seatings = [[rotation] if is_duel else [rotation, [1] * seats] for rotation in rotations]
    seeds = np.repeat(seeds, seats)[:count].tolist()
    tasks = ((seed, seatings[index % seats]) for index, seed in enumerate(seeds))
    return Match(
        players, tasks, count, runner, _read_episodes, seats > 1, not is_duel, sees, seeds, seats
    )


def board_match(
    game: Game,
    players: Sequence[Player],
    count: int,
    generator: np.random.Generator,
    switch: Switch | None = None,
) -> Match:
    def pairings() -> Iterator[Pairing]:
        drawn = openings(game, generator)
        for done in range(0, count, ROUND):
            for moves in list(islice(drawn, (min(ROUND, count - done) + 1) // 2)):
                seed = draw_seed(generator)
                yield from (Pairing(first, moves, seed) for first in (0, 1))

    runner = BoardRunner(game, players, switch=switch)
    return Match(
        players,
        islice(pairings(), count),
        count,
        runner,
        _read_board,
        has_score=True,
        has_difference=False,
    )


def _read_board(pairing: Pairing, played: Any) -> Outcome:
    own = (played.record.result or 0.0) * (1 - 2 * pairing.first)
    moves = played.record.moves
    return Outcome(
        (own + 0.0, 0.0 - own), played.clocks, _digest(moves), played.fault, played.record
    )


def _read_episodes(task: tuple[int, list[list[int]]], episodes: list[Finished]) -> Outcome:
    seat = task[1][0].index(0)
    sides = (episodes[0], seat), (episodes[-1], seat if len(episodes) == 2 else 1 - seat)
    return Outcome(
        [episode.returns[own] for episode, own in sides],
        [episode.clocks[own] for episode, own in sides],
        _digest([episode.fingerprint for episode in episodes]),
    )


def _digest(history: Any) -> str:
    return hashlib.blake2b(repr(history).encode(), digest_size=8).hexdigest()

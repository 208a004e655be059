"""Games that one agent plays against itself."""

import contextlib
from collections.abc import Mapping
from itertools import islice
from typing import Any

from mcts_rl.arena.board_games import BoardRunner, Pairing, openings, play_all
from mcts_rl.arena.players import player_for, seated
from mcts_rl.drivers.config import SearchConfig
from mcts_rl.envs.lookup import game_of
from mcts_rl.envs.registry import EnvLike
from mcts_rl.errors import whole_number
from mcts_rl.files import PathLike, guarding_files
from mcts_rl.parallel.cluster import ClusterLike
from mcts_rl.parallel.jobs import Jobs
from mcts_rl.records import formats
from mcts_rl.records.record import GameRecord, Records
from mcts_rl.rng import draw_seed, private_generator


@guarding_files()
def self_play(
    env: EnvLike,
    *,
    games: int,
    agent: str | SearchConfig = "auto",
    simulations: int | None = None,
    seconds: float | None = None,
    jobs: int = 1,
    cluster: ClusterLike | None = None,
    seed: int | None = None,
    save: PathLike | None = None,
    options: Mapping[str, Any] | None = None,
) -> Records:
    """Have an agent play a board game against itself, from random openings. Return the records.

    Args:
        games: how many.
        save: a file for them, which `read_records` reads.
        env, options, agent, simulations, seconds, jobs, cluster, seed: as in `evaluate`.

    Raises:
        Error: if `env` is no board game, a setting is faulty, or `save` cannot be written.
    """
    game, player = game_of(env, options), player_for(agent, simulations, seconds)
    if save is not None:
        formats.claim(save, game)
    count = whole_number("games", games, 1, 10**8)
    with seated([player], jobs, cluster) as (players, place):
        played = play_itself(BoardRunner(game, players), count, seed, place)
    if save is not None:
        formats.save(save, game, played)
    return Records(game.name, game.options, played)


def play_itself(
    runner: BoardRunner, count: int, seed: int | None, jobs: Jobs, label: str = "Game"
) -> tuple[GameRecord, ...]:
    generator = private_generator(seed)
    pairings = [
        Pairing(0, moves, draw_seed(generator))
        for moves in list(islice(openings(runner.game, generator), count))
    ]
    with contextlib.closing(runner):
        return tuple(played.record for played in play_all(runner, pairings, count, jobs, label))

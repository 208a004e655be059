"""Games that one agent plays against itself."""

import contextlib
from collections.abc import Mapping
from itertools import islice
from typing import Any

from mcts_rl.agents.factory import AgentLike
from mcts_rl.arena.board_games import BoardRunner, Pairing, openings, play_all
from mcts_rl.arena.episodes import seats_in
from mcts_rl.arena.players import player_for, seated
from mcts_rl.arena.recording import Recorder
from mcts_rl.envs.registry import EnvLike, maker, opened
from mcts_rl.errors import whole_number
from mcts_rl.files import PathLike, claim_output, guarding_files, keeping
from mcts_rl.parallel.cluster import ClusterLike
from mcts_rl.parallel.jobs import Jobs, run_all
from mcts_rl.progress import track
from mcts_rl.records import episodes, formats
from mcts_rl.records.record import GameRecord, Records
from mcts_rl.rng import draw_seed, private_generator
from mcts_rl.worlds.facts import facts_of
from mcts_rl.worlds.registry import rules_of


@guarding_files()
def self_play(
    env: EnvLike,
    *,
    games: int,
    agent: AgentLike = "auto",
    simulations: int | None = None,
    seconds: float | None = None,
    jobs: int = 1,
    cluster: ClusterLike | None = None,
    seed: int | None = None,
    save: PathLike | None = None,
    options: Mapping[str, Any] | None = None,
) -> Records:
    """Have an agent take every seat, and return the records. Board games open at random.

    Each has the policy and the value that search found at each step.

    Args:
        games: how many.
        save: a file for them, which training reads. Except for a board game, it is a .npz file.
        env, options, agent, simulations, seconds, jobs, cluster, seed: as in `evaluate`.

    Raises:
        Error: if a setting is faulty, or `save` cannot be written.
    """
    player = player_for(agent, simulations, seconds)
    count = whole_number("games", games, 1, 10**8)
    with opened(env, options) as made:
        game = rules_of(made)
        name, seats = ("", 2) if game else (facts_of(made).name, seats_in(made)[0])
    if save is not None and game:
        formats.claim(save, game)
    elif save is not None:
        claim_output("save", save)
    with seated([player], jobs, cluster) as (players, place):
        if not game:
            seeds = private_generator(seed).integers(2**31, size=count).tolist()
            recorder = Recorder(maker(env, options), players[0], seats)
            recorded: Any = tuple(track(run_all(recorder, seeds, place), "Episode", count))
            records = Records(name, dict(options or {}), recorded)
        else:
            recorded = play_itself(BoardRunner(game, players, keeps_plans=True), count, seed, place)
            records = Records(game.name, game.options, recorded)
    with keeping(records):
        if save is not None and game:
            formats.save(save, game, recorded)
        elif save is not None:
            episodes.save(save, recorded)
    return records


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

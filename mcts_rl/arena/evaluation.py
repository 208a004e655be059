"""Measuring one agent against another."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import gymnasium as gym
import numpy as np

from mcts_rl.agents.config import SearchConfig
from mcts_rl.agents.engine import DEFAULT_TIMEOUT
from mcts_rl.agents.specs import GTP, budget_for, parse
from mcts_rl.arena import turns
from mcts_rl.arena.board_games import Pairing, Played, Table, openings, play_all
from mcts_rl.arena.episodes import Course, Episode
from mcts_rl.arena.players import Clock, Player
from mcts_rl.arena.statistics import elo, mean_interval, score_interval
from mcts_rl.envs.registry import EnvLike, maker, opened
from mcts_rl.errors import SettingError, whole_number
from mcts_rl.files import PathLike
from mcts_rl.games.game import Game
from mcts_rl.parallel import run_all
from mcts_rl.progress import track
from mcts_rl.records import saving
from mcts_rl.rng import draw_seed, private_generator
from mcts_rl.simulators.game_wrappers import is_game, position_of


@dataclass(frozen=True)
class Side:
    spec: str
    seconds_per_move: float
    simulations_per_move: float
    returns: tuple[float, ...]  # one a game, in order


@dataclass(frozen=True, kw_only=True)
class Evaluation:
    """A two-player game fills the fields from `score` on, and one player `difference`."""

    games: int
    distinct_games: int
    interval: tuple[float, float]  # 95%, for `score` or `difference`
    agent: Side
    baseline: Side
    difference: float | None = None  # the agent's mean return less the baseline's
    score: float | None = None  # the agent's share of the points, a draw counting half
    elo: float | None = None
    wins: int | None = None
    draws: int | None = None
    losses: int | None = None
    faults: tuple[str, ...] = ()  # why each game that an engine spoiled is left out


def evaluate(
    env: EnvLike,
    *,
    agent: str | SearchConfig = "auto",
    baseline: str | SearchConfig = "uct",
    games: int = 200,
    simulations: int | None = None,
    seconds: float | None = None,
    jobs: int = 1,
    seed: int | None = None,
    save: PathLike | None = None,
    timeout: float = DEFAULT_TIMEOUT,
    options: Mapping[str, Any] | None = None,
) -> Evaluation:
    """Play `agent` against `baseline`, or, with one player, both on the same `games` seeds.

    The budget is for each move of either side, unless its spec has its own. `jobs` processes play
    at once, -1 meaning one a core. `save` is a file for the games, which `read_records` reads.
    A `gtp:` engine has `timeout` seconds for each reply.
    """
    count, generator = whole_number("games", games, 1, 10**7), private_generator(seed)
    players = [Player(spec, budget_for(spec, simulations, seconds)) for spec in (agent, baseline)]
    for player in players:
        player.arguments.update({"timeout": timeout} if parse(player.agent).name == GTP else {})
    with opened(env, options) as made:
        game = None if isinstance(made, gym.Env) else turns.start(made, 0)
        for player in players:  # refuses bad settings, and compiles once for every process
            player.planner(game.subject if game else made)
        if is_game(made):
            return play_match(position_of(made).game, players, count, generator, jobs, save)
    if save is not None:
        raise SettingError("only board games can be saved as records; leave out save")
    make_env, seeds = maker(env, options), generator.integers(2**31, size=count)
    if game is None:
        episodes = run_all(Course(make_env, players), seeds.tolist(), jobs)
        return _compare(players, list(track(episodes, "Episode", count)))

    tasks = [(index % 2, int(seeds[index // 2])) for index in range(count * (3 - game.players))]
    played = list(track(run_all(turns.Duel(make_env, players), tasks, jobs), "Game", len(tasks)))
    if game.players == 2:
        clocks = [p.clocks[::-1] if index % 2 else p.clocks for index, p in enumerate(played)]
        returns = [p.first_return * (-1) ** index for index, p in enumerate(played)]
        return _score(players, returns, clocks, {p.history for p in played})
    solos = [Episode(p.first_return, p.clocks[0], p.history.encode()) for p in played]
    return _compare(players, [solos[index : index + 2] for index in range(0, len(solos), 2)])


def play_match(
    game: Game,
    players: list[Player],
    count: int,
    generator: np.random.Generator,
    jobs: int,
    save: PathLike | None,
) -> Evaluation:
    if save is not None:
        saving.check_saveable(save, game)
    starts = [
        (moves, draw_seed(generator)) for moves in openings(game, (count + 1) // 2, generator)
    ]
    pairings = [Pairing(index % 2, *starts[index // 2]) for index in range(count)]
    played: list[Played] = []
    try:
        played.extend(play_all(Table(game, players), pairings, jobs, "Game"))
    finally:  # an interrupted match keeps its finished games
        if save is not None and played:
            saving.save(save, game, (p.record for p in played))

    faults = {index: p.fault for index, p in enumerate(played) if p.fault}
    # The interval takes games two by two, so those whose partner is left out go last.
    scored = sorted((i for i in range(count) if i not in faults), key=lambda i: i ^ 1 in faults)
    returns = [(played[i].record.result or 0.0) * (-1) ** i for i in scored]
    moves = {played[i].record.moves for i in scored}
    result = _score(players, returns, [played[i].clocks for i in scored], moves)
    return replace(result, faults=tuple(f"game {i + 1}: {why}" for i, why in faults.items()))


def _score(
    players: list[Player], returns: list[float], clocks: list[list[Clock]], distinct: set[Any]
) -> Evaluation:
    """`returns` are the agent's."""
    returns = [result + 0.0 for result in returns]
    scores = [(float(np.sign(result)) + 1) / 2 for result in returns]
    return Evaluation(
        games=len(scores),
        distinct_games=len(distinct),
        interval=score_interval(scores),
        agent=_side(players[0], [own for own, _ in clocks], returns),
        baseline=_side(players[1], [own for _, own in clocks], [0.0 - r for r in returns]),
        score=sum(scores) / len(scores),
        elo=elo(sum(scores) / len(scores)),
        wins=scores.count(1),
        draws=scores.count(0.5),
        losses=scores.count(0),
    )


def _compare(players: list[Player], pairs: list[list[Episode]]) -> Evaluation:
    agent, baseline = (
        _side(player, [episode.clock for episode in own], [episode.total for episode in own])
        for player, own in zip(players, zip(*pairs, strict=True), strict=True)
    )
    differences = [ours.total - theirs.total for ours, theirs in pairs]
    return Evaluation(
        games=len(pairs),
        distinct_games=len({(ours.fingerprint, theirs.fingerprint) for ours, theirs in pairs}),
        interval=mean_interval(differences),
        agent=agent,
        baseline=baseline,
        difference=float(np.mean(differences)),
    )


def _side(player: Player, clocks: Sequence[Clock], returns: Sequence[float]) -> Side:
    moves = max(1, sum(clock.moves for clock in clocks))
    seconds, simulations = sum(c.seconds for c in clocks), sum(c.simulations for c in clocks)
    return Side(player.name, seconds / moves, simulations / moves, tuple(returns))

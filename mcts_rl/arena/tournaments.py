"""A round robin, and the ratings that follow from it."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from mcts_rl.agents.factory import AgentLike
from mcts_rl.arena.episodes import seats_in
from mcts_rl.arena.players import Player, player_for
from mcts_rl.arena.scoring import Evaluation
from mcts_rl.arena.series import played_series
from mcts_rl.arena.statistics import ratings
from mcts_rl.arena.sweeps import row_of
from mcts_rl.envs.registry import EnvLike, opened
from mcts_rl.errors import SettingError, in_callers_terms
from mcts_rl.files import PathLike, guarding_files, keeping, write_csv
from mcts_rl.parallel.cluster import ClusterLike
from mcts_rl.printing import Printable, Report
from mcts_rl.worlds.registry import rules_of

_MOST_AGENTS = 40


@dataclass(frozen=True)
class Rating:
    spec: str
    elo: float  # the mean of all is 0
    interval: tuple[float, float]  # 95%
    score: float  # over all of its games


@dataclass(frozen=True)
class Tournament(Printable):
    ratings: tuple[Rating, ...]  # the strongest first
    matches: tuple[Evaluation, ...]

    def _report(self) -> Report:
        rows = [
            (r.spec, f"{r.elo:+.0f}", "{:+.0f} to {:+.0f}".format(*r.interval), f"{r.score:.1%}")
            for r in self.ratings
        ]
        return Report([("", "Elo", "95% interval", "score"), *rows])


@guarding_files()
def tournament(
    env: EnvLike,
    *,
    agents: Sequence[AgentLike],
    games: int = 200,
    simulations: int | None = None,
    seconds: float | None = None,
    out: PathLike | None = None,
    jobs: int = 1,
    cluster: ClusterLike | None = None,
    seed: int | None = None,
    options: Mapping[str, Any] | None = None,
) -> Tournament:
    """Play a match between every two agents, and rate them on Elo's scale.

    Args:
        agents: 2 to 40 different agents, as `evaluate` takes them.
        out: a CSV file for the matches. With it, a repeated call resumes an interrupted one.
        env, options, games, simulations, seconds, jobs, cluster, seed: as in `evaluate`.

    Raises:
        Error: if `env` has one player, a setting is faulty, or `out` belongs to another run.
    """
    listed = agents if isinstance(agents, list | tuple) else ()
    players = [player_for(agent, simulations, seconds) for agent in listed]
    if not 2 <= len(players) <= _MOST_AGENTS:
        remedy = in_callers_terms("give them as a list", "give --agent once for each")
        raise SettingError(f"a tournament needs 2 to {_MOST_AGENTS} agents; {remedy}")
    names = [player.name for player in players]
    if repeated := [name for name in names if names.count(name) > 1]:
        remedy = in_callers_terms("leave one out, or rename its function", "leave one out")
        raise SettingError(
            f"a tournament's agents must be all different, and two are {repeated[0]}; {remedy}"
        )
    with opened(env, options) as made:
        if not rules_of(made) and seats_in(made)[0] < 2:
            raise SettingError(f"a tournament needs a game for two or more; for {env}, try sweep")
    pairs = list(itertools.combinations(players, 2))
    with played_series(env, options, pairs, games, seed, jobs, cluster, out) as matches:
        result = _rate(players, matches)
        if out is not None:
            with keeping(result):
                write_csv(out, [row_of(match) for match in matches])
    return result


def _rate(players: Sequence[Player], matches: Sequence[Evaluation]) -> Tournament:
    points = np.zeros((len(players), len(players)))
    for (i, j), match in zip(itertools.combinations(range(len(players)), 2), matches, strict=True):
        points[i, j] = (match.score or 0) * match.games
        points[j, i] = match.games - points[i, j]
    scores = (points.sum(axis=1) / (points + points.T).sum(axis=1)).tolist()
    rated = [
        Rating(player.name, elo, (elo - margin, elo + margin), score)
        for player, elo, margin, score in zip(players, *ratings(points), scores, strict=True)
    ]
    return Tournament(tuple(sorted(rated, key=lambda rating: -rating.elo)), tuple(matches))

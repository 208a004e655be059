"""Measuring one agent against another."""

import contextlib
from collections.abc import Mapping
from typing import Any

from mcts_rl.agents.engine import DEFAULT_TIMEOUT
from mcts_rl.arena.board_games import play_all, switch_from
from mcts_rl.arena.matches import Match, Outcome, arrange
from mcts_rl.arena.players import player_for, seated
from mcts_rl.arena.scoring import Evaluation, is_clear, summarise
from mcts_rl.drivers.config import SearchConfig
from mcts_rl.envs.registry import EnvLike, opened
from mcts_rl.errors import SettingError
from mcts_rl.files import PathLike
from mcts_rl.parallel.cluster import ClusterLike
from mcts_rl.parallel.jobs import HERE, Jobs
from mcts_rl.records import formats
from mcts_rl.rng import private_generator
from mcts_rl.worlds.registry import rules_of


def evaluate(
    env: EnvLike,
    *,
    agent: str | SearchConfig = "auto",
    baseline: str | SearchConfig = "uct",
    games: int = 200,
    simulations: int | None = None,
    seconds: float | None = None,
    until_clear: bool = False,
    switch: int | str | None = None,
    before: str | SearchConfig | None = None,
    after: str | SearchConfig | None = None,
    jobs: int = 1,
    cluster: ClusterLike | None = None,
    seed: int | None = None,
    save: PathLike | None = None,
    timeout: float = DEFAULT_TIMEOUT,
    options: Mapping[str, Any] | None = None,
) -> Evaluation:
    """Play `agent` against `baseline`, or, with one player, both on the same `games` seeds.

    The budget is for each move of either side, unless its spec has its own. `until_clear` stops
    once one side is shown to be better. In a partial game a third agent plays both sides `before`
    or `after` the `switch`: a move's number, "traps" or "traps:PLIES". `jobs` processes play at
    once, -1 meaning one a core, or else a `cluster` does. `save` is a file for the games, which
    `read_records` reads. A `gtp:` engine has `timeout` seconds for each reply.
    """
    if save is not None:
        with opened(env, options) as made:
            if not (game := rules_of(made)):
                raise SettingError("only board games can be saved as records; leave out save")
            formats.check_saveable(save, game)
    budget = simulations, seconds, timeout
    players = [player_for(spec, *budget) for spec in (agent, baseline)]
    change = switch_from(switch, before, after, *budget)
    with seated([*players, *([change.player] if change else ())], jobs, cluster) as (all_, place):
        change = change and change._replace(player=all_[2])
        match = arrange(env, options, all_[:2], games, private_generator(seed), change)
        return play_match(match, place, save, until_clear)


def play_match(
    match: Match, jobs: Jobs = HERE, save: PathLike | None = None, until_clear: bool = False
) -> Evaluation:
    outcomes: list[Outcome] = []
    played = play_all(match.work, match.tasks, jobs, "Game" if match.has_score else "Episode")
    try:
        with contextlib.closing(match.runner), contextlib.closing(played):
            for outcome in played:
                outcomes.append(outcome)
                if until_clear and is_clear(match, outcomes):
                    break
    finally:  # an interrupted match keeps its finished games
        if save is not None and outcomes:
            formats.save(save, match.runner.game, (o.record for o in outcomes if o.record))
    return summarise(match, outcomes, until_clear)

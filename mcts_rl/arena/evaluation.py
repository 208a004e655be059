"""Measuring one agent against another."""

import contextlib
from collections.abc import Mapping
from typing import Any

from mcts_rl.agents.engine import DEFAULT_TIMEOUT
from mcts_rl.agents.factory import AgentLike
from mcts_rl.arena.board_games import play_all, switch_from
from mcts_rl.arena.matches import Match, Outcome, arrange
from mcts_rl.arena.players import player_for, seated
from mcts_rl.arena.scoring import Evaluation, is_clear, summarise
from mcts_rl.drivers.config import SearchConfig
from mcts_rl.envs.registry import EnvLike, opened
from mcts_rl.errors import SettingError, argument
from mcts_rl.files import PathLike, guarding_files, keeping
from mcts_rl.parallel.cluster import ClusterLike
from mcts_rl.parallel.jobs import HERE, Jobs
from mcts_rl.records import formats
from mcts_rl.rng import private_generator
from mcts_rl.worlds.registry import rules_of


@guarding_files()
def evaluate(
    env: EnvLike,
    *,
    agent: AgentLike = "auto",
    baseline: AgentLike = "uct",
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
    """Measure one agent against another, and give a 95% interval.

    Two players at zero sum meet in pairs of games, with seats exchanged. Otherwise the agent takes
    each seat of a deal in turn, baselines take any others, and its return is compared with that of
    a baseline in the same seat of the same deal.

    Args:
        env, options: a name, an id or an environment, and the arguments to make it with.
        agent, baseline: specs such as "puct:c=2", SearchConfigs or `Agent`s. A function from an
            observation to an action plays with no search.
        games: how many. With `until_clear` it stops once one side is shown to be better.
        simulations, seconds: the budget for each move of either side, unless its spec has one.
        switch, before, after: a third agent plays both sides of a board game before or after the
            switch, which is a move's number, "traps" or "traps:PLIES".
        jobs, cluster: the processes that play at once, -1 being one a core; or a Dask cluster.
        seed: the same seed and number of simulations give the same games.
        save: a file for a board game's records, which `read_records` reads.
        timeout: the seconds that a `gtp:` engine has for each reply.

    Raises:
        Error: if a setting is faulty, or an agent cannot play in `env`.
    """
    if save is not None:
        with opened(env, options) as made:
            if not (game := rules_of(made)):
                raise SettingError(
                    f"only board games can be saved as records; leave out {argument('save')}"
                )
            formats.claim(save, game)
    budget = simulations, seconds, timeout
    players = [player_for(spec, *budget) for spec in (agent, baseline)]
    change = switch_from(switch, before, after, *budget)
    with seated([*players, *([change.player] if change else ())], jobs, cluster) as (ready, place):
        change = change and change._replace(player=ready[2])
        match = arrange(env, options, ready[:2], games, private_generator(seed), change)
        return play_match(match, place, save, until_clear)


def play_match(
    match: Match, jobs: Jobs = HERE, save: PathLike | None = None, until_clear: bool = False
) -> Evaluation:
    outcomes: list[Outcome] = []
    played = play_all(
        match.work, match.tasks, match.count, jobs, "Game" if match.has_score else "Episode"
    )
    result = None
    try:
        with contextlib.closing(match.runner), contextlib.closing(played):
            for outcome in played:
                outcomes.append(outcome)
                if until_clear and is_clear(match, outcomes):
                    break
        result = summarise(match, outcomes, until_clear)
    finally:  # an interrupted match keeps its finished games
        if save is not None and outcomes:
            with keeping(result):
                formats.save(save, match.runner.game, (o.record for o in outcomes if o.record))
    return result

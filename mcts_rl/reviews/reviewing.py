"""From a record to its review."""

import dataclasses
from collections.abc import Mapping
from typing import Any

from mcts_rl.agents.factory import AgentLike, as_agent
from mcts_rl.agents.specs import GTP, parse
from mcts_rl.arena.players import Player, player_for, seated
from mcts_rl.arena.replaying import find_script
from mcts_rl.envs.registry import EnvLike, maker, opened
from mcts_rl.errors import SettingError, argument, whole_number
from mcts_rl.files import PathLike
from mcts_rl.games.game import Game
from mcts_rl.parallel.cluster import ClusterLike
from mcts_rl.records.episode_sources import nth_episode
from mcts_rl.records.formats import as_records
from mcts_rl.records.one_game import OneGame, nth_game
from mcts_rl.records.record import Records
from mcts_rl.reviews.boards import review_game, search_count
from mcts_rl.reviews.episodes import review_episode
from mcts_rl.reviews.results import Review
from mcts_rl.rng import seed_or_any
from mcts_rl.worlds.facts import facts_of, spaces_of
from mcts_rl.worlds.registry import rules_of

# With no budget: the seconds for all searches, and the least and most for one.
_GAME_SECONDS = 100.0, 0.05, 2.0
_EPISODE_SECONDS = 30.0, 0.02, 0.5


def review(
    env: EnvLike,
    record: PathLike | Records,
    *,
    game: int = 1,
    agent: AgentLike = "auto",
    simulations: int | None = None,
    seconds: float | None = None,
    jobs: int = 1,
    cluster: ClusterLike | None = None,
    seed: int | None = None,
    options: Mapping[str, Any] | None = None,
) -> Review:
    """Find the best move, the value and the loss at each move of a recorded game or episode.

    Args:
        env, options: an environment or its name, and the arguments to make it with. An SGF record
            gives its own size and komi.
        record: a file, folder or archive in any format of docs/records.md, or what `read_records`
            or `self_play` returned.
        game: which of its games or episodes, from 1.
        agent: the spec of the search that judges.
        simulations, seconds: the budget of each search. With neither, a board game takes under
            two minutes on one core.
        jobs, cluster: where searches run at once. -1 jobs is one a core.
        seed: makes a review with `simulations` repeat.

    Raises:
        Error: if the record cannot be read, or `env` cannot be taken through its episode again.
    """
    number = whole_number("game", game, 1)
    budget = simulations, seconds
    with opened(env, options) as made:
        if rules := rules_of(made):
            given = {key: rules.options[key] for key in rules.options.keys() & (options or {})}
            source = _game_in(rules, record, number, given)
            player = _reviewer(agent, *budget, search_count(source), _GAME_SECONDS)
            has_more = source.has_more
            length = len(source.record.moves)
            if not length:
                raise SettingError(
                    f"game {number} has no moves to review; choose another with {argument('game')}"
                )
            with seated([player], jobs, cluster) as (players, place):
                found = review_game(source, players[0], seed_or_any(seed), place)
        else:
            recorded = nth_episode(facts_of(made).name, record, spaces_of(made), number)
            player = _reviewer(agent, *budget, len(recorded.actions), _EPISODE_SECONDS)
            script = find_script(made, recorded)
            has_more = recorded.has_more
            with seated([player], jobs, cluster) as (players, place):
                found = review_episode(
                    made, maker(env, options), script, players[0], seed_or_any(seed), place
                )
    if not has_more:
        return found
    more = f"This is game {number} of the record; {argument('game', number + 1)} reviews the next"
    return dataclasses.replace(found, remarks=(*found.remarks, more))


def _reviewer(
    agent: AgentLike,
    simulations: int | None,
    seconds: float | None,
    searches: int,
    usual: tuple[float, float, float],
) -> Player:
    if (spec := parse(as_agent(agent).spec)).name == GTP or not spec.searches:
        raise SettingError(f"the agent {spec.name} gives no values, so it cannot review; try auto")
    if (simulations, seconds) == (None, None):
        seconds = min(max(usual[0] / searches, usual[1]), usual[2])
    return player_for(agent, simulations, seconds)


def _game_in(game: Game, record: PathLike | Records, number: int, given: dict[str, Any]) -> OneGame:
    if not isinstance(record, Records):
        return nth_game(game, record, number, given)
    games = as_records(game, record).games
    whole_number("game", number, 1, len(games))
    return OneGame(game, games[number - 1], has_more=number < len(games))

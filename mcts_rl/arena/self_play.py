"""Games that one agent plays against itself."""

import contextlib
import copy
import functools
from collections.abc import Callable, Mapping
from itertools import islice
from typing import Any

import gymnasium as gym
import numpy as np

from mcts_rl.arena.board_games import BoardRunner, Pairing, openings, play_all
from mcts_rl.arena.episodes import play_episode
from mcts_rl.arena.players import Player, player_for, seated
from mcts_rl.drivers.config import SearchConfig
from mcts_rl.envs.registry import EnvLike, maker, opened
from mcts_rl.errors import EnvError, whole_number
from mcts_rl.files import PathLike, claim_output, guarding_files
from mcts_rl.parallel.cluster import ClusterLike
from mcts_rl.parallel.jobs import Jobs, run_all
from mcts_rl.priors.batched import stacked
from mcts_rl.priors.observations import env_name
from mcts_rl.progress import track
from mcts_rl.records import episodes, formats
from mcts_rl.records.record import EpisodeRecord, GameRecord, Records
from mcts_rl.rng import draw_seed, private_generator
from mcts_rl.worlds.actions import actions_of
from mcts_rl.worlds.episode import GymEpisode
from mcts_rl.worlds.masks import find_mask, has_mask_method
from mcts_rl.worlds.registry import known_players, rules_of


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
    """Have an agent take every seat, and return the records. Board games open at random.

    Args:
        games: how many.
        save: a file for them, which training reads. Except for a board game, it is a .npz file.
        env, options, agent, simulations, seconds, jobs, cluster, seed: as in `evaluate`.

    Raises:
        Error: if `env` is not from Gymnasium, a setting is faulty, or `save` cannot be written.
    """
    player, count = player_for(agent, simulations, seconds), whole_number("games", games, 1, 10**8)
    with opened(env, options) as made:
        if not isinstance(made, gym.Env):
            raise EnvError("self_play is for Gymnasium environments; try evaluate")
        game, name = rules_of(made), env_name(made)
    if save is not None and game:
        formats.claim(save, game)
    elif save is not None:
        claim_output("save", save)
    with seated([player], jobs, cluster) as (players, place):
        if not game:
            seeds = private_generator(seed).integers(2**31, size=count).tolist()
            recorder = _Recorder(maker(env, options), players[0])
            recorded: Any = tuple(track(run_all(recorder, seeds, place), "Episode", count))
            if save is not None:
                episodes.save(save, recorded)
            return Records(name, dict(options or {}), recorded)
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


class _Recorder:
    """Plays the episode of one seed at each call."""

    def __init__(self, make_env: Callable[[], Any], player: Player) -> None:
        self._make_env, self._player = make_env, player

    @functools.cached_property
    def _parts(self) -> tuple[Any, Any]:
        return (env := self._make_env()), self._player.planner(env)

    def __call__(self, seed: int) -> EpisodeRecord:
        (env, planner), steps = self._parts, list[Any]()
        episode, actions = GymEpisode(env, seed), actions_of(env.action_space, env)
        masker = env if has_mask_method(env) else None
        planner.reset(seed=seed)

        def choose(_: int) -> Any:
            action, mask = planner.plan(*episode.view).action, None
            if not actions.sampled:
                mask = np.isin(actions.every, actions.legal(find_mask(*episode.view, masker)))
            steps.append((copy.deepcopy(episode.view[0]), action, mask))
            return action

        play_episode(episode, choose)
        seen, taken, masks = zip(*steps, strict=True)
        rewards = np.array(episode.rewards_of(known_players(env)[0]))
        legal = None if actions.sampled else np.array(masks)
        return EpisodeRecord(
            stacked(seen), np.array(taken), legal, np.array(episode.movers()), rewards
        )

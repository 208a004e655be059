"""The choices made in any environment but a board game, as contests between its actions."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np

from mcts_rl.compile.jit import Array
from mcts_rl.errors import EnvError, FileError, SettingError
from mcts_rl.files import listed_paths
from mcts_rl.priors.bradley_terry import Batch
from mcts_rl.priors.observations import ObservationFeatures, env_name
from mcts_rl.records import episodes
from mcts_rl.records.observation_rows import Layout
from mcts_rl.records.record import Records
from mcts_rl.worlds.actions import Actions, actions_of
from mcts_rl.worlds.episode import GymEpisode
from mcts_rl.worlds.registry import known_players

_BATCH_TEAMS = 2**18


class Choices(NamedTuple):
    """N steps, in which an observation is D numbers and there are A actions."""

    lengths: Array  # of each episode
    observations: Array  # float64 [N, D]
    chosen: Array  # int64 [N], the index of the action taken
    legal: Array  # bool [N, A]


def joined(parts: Sequence[Choices]) -> Choices:
    return Choices(*map(np.concatenate, zip(*parts, strict=True)))


def listed_actions(env: Any) -> Actions:
    if not isinstance(env, gym.Env):
        raise EnvError("trained priors are for Gymnasium environments; give a function instead")
    if (actions := actions_of(env.action_space, env)).sampled:
        raise EnvError(
            f"a prior needs actions that can be listed, not {env.action_space}; "
            "wrap the environment in gymnasium.wrappers.DiscretizeAction"
        )
    return actions


def index_table(actions: Actions) -> dict[tuple[float, ...], int]:
    return {tuple(np.ravel(actions.value(i, ())).tolist()): i for i in range(actions.count)}


def read_choices(env: gym.Env[Any, Any], paths: Any) -> Choices:
    """The steps in .npz files and folders of them, or in what `self_play` returned."""
    actions, parts = listed_actions(env), []
    indices, layout = index_table(actions), Layout(env.observation_space)
    if not layout.size:
        raise EnvError(f"a prior needs observations made of numbers, not {env.observation_space}")
    for file, found in _arrays_in(env, paths, layout):
        steps = episodes.steps_in(found, file, layout, len(next(iter(indices))), actions.count)
        chosen = np.array([indices.get(tuple(action), -1) for action in steps.actions.tolist()])
        legal = np.ones((len(chosen), actions.count), bool) if steps.masks is None else steps.masks
        if not (allowed := (chosen >= 0) & legal[np.arange(len(chosen)), chosen]).all():
            step = int(allowed.argmin())
            action = steps.actions[step].squeeze().tolist()
            raise FileError(f"{file}, step {step + 1}: {action} is not a legal action there")
        parts.append(Choices(steps.lengths, steps.observations, chosen, legal))
    if not parts:
        raise FileError(f"no .npz file in {', '.join(map(str, listed_paths(paths)))}")
    return joined(parts)


def _arrays_in(env: Any, given: Any, layout: Layout) -> Iterator[tuple[object, dict[str, Array]]]:
    if not isinstance(given, Records):
        files = (file for path in listed_paths(given) for file in episodes.npz_files(path))
        yield from ((file, episodes.read(file, layout)) for file in files)
    elif given.env != env_name(env):
        raise SettingError(f"the records are games of {given.env}, not of {env_name(env)}")
    else:
        yield (
            "the records",
            episodes.by_role(episodes.columns_of(given.games), "the records", layout),
        )


def contests(features: ObservationFeatures, choices: Choices) -> Iterator[Batch]:
    """The steps at which more than one action was legal."""
    open_steps = np.flatnonzero(choices.legal.sum(axis=1) > 1)
    size = max(1, _BATCH_TEAMS // features.action_count)
    for steps in (open_steps[start : start + size] for start in range(0, len(open_steps), size)):
        rows, actions = choices.legal[steps].nonzero()
        teams = features.teams(choices.observations[steps[rows]], actions)
        yield Batch(
            teams, np.bincount(rows), np.flatnonzero(actions == choices.chosen[steps[rows]])
        )


def movers_rewards(episode: GymEpisode) -> tuple[list[int], list[float]]:
    """Who took each step of an episode of self-play, and what they were paid for it."""
    players = known_players(episode.subject)[0]
    if episode.players > players:
        raise EnvError(
            "this environment takes turns, and self-play is then for compiled rules with no "
            "opponent; train from records, or give the Planner functions as prior and value"
        )
    movers = episode.movers() if players > 1 else [0] * len(episode.movers())
    return movers, [
        paid[mover] for mover, paid in zip(movers, episode.rewards_of(players), strict=True)
    ]

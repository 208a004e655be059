"""The choices made in a one-player environment, as contests between its actions."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np

from mcts_rl.compile.jit import Array
from mcts_rl.errors import EnvError, FileError
from mcts_rl.files import listed_paths
from mcts_rl.priors.bradley_terry import Batch
from mcts_rl.priors.observations import ObservationFeatures
from mcts_rl.records import episodes
from mcts_rl.records.observation_rows import Layout
from mcts_rl.worlds.actions import Actions, actions_of
from mcts_rl.worlds.episode import GymEpisode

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
    """The steps in .npz files, and in folders of them."""
    actions, parts = listed_actions(env), []
    paths = listed_paths(paths)
    indices, layout = index_table(actions), Layout(env.observation_space)
    if not layout.size:
        raise EnvError(f"a prior needs observations made of numbers, not {env.observation_space}")
    for file in (file for path in paths for file in episodes.npz_files(path)):
        steps = episodes.read(file, layout, len(next(iter(indices))), actions.count)
        chosen = np.array([indices.get(tuple(action), -1) for action in steps.actions.tolist()])
        legal = np.ones((len(chosen), actions.count), bool) if steps.masks is None else steps.masks
        if not (allowed := (chosen >= 0) & legal[np.arange(len(chosen)), chosen]).all():
            step = int(allowed.argmin())
            action = steps.actions[step].squeeze().tolist()
            raise FileError(f"{file}, step {step + 1}: {action} is not a legal action there")
        parts.append(Choices(steps.lengths, steps.observations, chosen, legal))
    if not parts:
        raise FileError(f"no .npz file in {', '.join(map(str, paths))}")
    return joined(parts)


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


def solo_rewards(episode: GymEpisode) -> list[float]:
    """Of each step of an episode of self-play."""
    if episode.players > 1:
        raise EnvError(
            "this environment takes turns, and self-play is for one player or a board game; train "
            "from records, or give the Planner functions as prior and value"
        )
    return [reward for (reward,) in episode.rewards_of(1)]

"""The steps of any environment but a board game, with a prior's targets for each."""

import warnings
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from mcts_rl.compile.jit import Array
from mcts_rl.errors import FileError
from mcts_rl.priors.guide import GAMMA
from mcts_rl.records import episodes
from mcts_rl.records.episode_sources import arrays_in
from mcts_rl.records.episodes import Steps
from mcts_rl.records.observation_rows import Layout, warn_if_outside
from mcts_rl.train.subject import Subject
from mcts_rl.worlds.episode import MOST_PLAYERS

_TAIL = 20  # steps whose mean reward is taken to go on, where an episode was cut short


class Choices(NamedTuple):
    """N steps of P players, in which an observation is D numbers and a prior has M outputs."""

    lengths: Array  # of each episode
    observations: Array  # float64 [N, D]
    rows: Array  # float64 [N, A, F], from a user's `features`
    legal: Array  # bool [N, M]
    players: Array  # int64 [N], who moved
    taken: Array  # float32 [N, M], the action played
    policy: Array  # float32 [N, M], the target. Within each head it sums to 1
    values: Array  # float32 [N, P]: the mover's return, then those who follow. NaN if not known

    def take(self, steps: Any) -> "Choices":
        """Some steps, no longer divided into episodes."""
        return Choices(self.lengths[:0], *(column[steps] for column in self[1:]))


def joined(parts: Sequence[Choices]) -> Choices:
    return Choices(*map(np.concatenate, zip(*parts, strict=True)))


def returns_of(
    rewards: Array, terminated: bool, estimates: Array | None = None, share: float = 1.0
) -> Array:
    """Each step's λ-return (Sutton 1988) for each player, where `share` is λ.

    `rewards` and the `estimates` before each step are [N, P].
    """
    later = (
        np.zeros(rewards.shape[1]) if terminated else rewards[-_TAIL:].mean(axis=0) / (1 - GAMMA)
    )
    returns = np.empty(rewards.shape)
    for step in range(len(rewards) - 1, -1, -1):
        returns[step] = later = rewards[step] + GAMMA * later
        if estimates is not None:
            later = share * later + (1 - share) * estimates[step]
    return returns


def from_the_mover(returns: Array, players: Array) -> Array:
    """[N, P] by player, to the order of `Choices.values`."""
    count = returns.shape[1]
    return np.take_along_axis(returns, (players[:, None] + np.arange(count)) % count, 1).astype(
        np.float32
    )


def choices_in(subject: Subject, steps: Steps, source: object) -> Choices:
    actions = subject.actions
    count = len(steps.actions)
    rows = actions.rows_of(steps.actions)
    is_action = np.isfinite(rows).all(axis=1)
    taken = actions.shares(np.nan_to_num(rows))
    legal = np.ones(taken.shape, bool) if steps.masks is None else steps.masks
    if not (allowed := is_action & ~((taken > 0) & ~legal).any(axis=1)).all():
        step = int(allowed.argmin())
        action = steps.actions[step].squeeze().tolist()
        raise FileError(
            f"{source}, step {step + 1}: {action} is not a legal action there; check that the "
            "records are of this environment, with these options"
        )
    if not 0 <= steps.players.min() <= steps.players.max() < MOST_PLAYERS:
        raise FileError(f"{source} has players who are not numbered from 0; renumber them")
    policy = taken if steps.policy is None else (steps.policy * legal).astype(np.float32)
    is_whole = abs(policy.sum(axis=1) - len(actions.head_sizes)) < 0.01
    values = np.full((count, 1), np.nan, np.float32)
    if steps.rewards is not None and steps.players.max() < steps.rewards.shape[1]:
        parts = zip(
            np.split(steps.rewards, np.cumsum(steps.lengths)[:-1]), steps.terminated, strict=True
        )
        values = from_the_mover(np.vstack([returns_of(*part) for part in parts]), steps.players)
    numbers = subject.reading.shrunk(steps.observations)
    features = subject.feature_rows(steps.observations, legal)
    policy = np.where(is_whole[:, None], policy, taken)
    return Choices(steps.lengths, numbers, features, legal, steps.players, taken, policy, values)


def read_choices(subject: Subject, given: Any) -> Choices:
    """The steps in .npz files, folders, Minari datasets, or what `self_play` returned.

    The subject's reading learns from them how many play, and whether there are values.
    """
    actions = subject.actions
    layout = Layout(subject.observation_space)
    parts = []
    is_unmasked = False
    for source, found in arrays_in(subject.facts.name, given, layout):
        if "masks" in found and actions.parts.sizes.any():
            found["masks"] = _by_output(
                found["masks"], found["actions"].size // len(actions.parts.sizes), actions
            )
        steps = episodes.steps_in(
            found, source, layout, len(actions.parts.sizes), actions.head_sizes.sum()
        )
        if not actions.parts.sizes.any() and subject.has_bounded_actions:
            warn_if_outside(abs(actions.rows_of(steps.actions)) > 1.001, "actions", source)
        is_unmasked |= steps.masks is None
        parts.append(choices_in(subject, steps, source))
    if not parts:
        raise FileError(
            f"no .npz file and no episode of Minari in {given}; give a .npz file, a folder of "
            "them, or minari:ID"
        )
    if is_unmasked and subject.has_masks:
        message = "the environment has an action mask and the records have none, so the prior "
        warnings.warn(f"{message}learns less; save it as action_masks", stacklevel=1)
    players = max(max(x.values.shape[1], x.players.max() + 1) for x in parts)
    for index, part in enumerate(parts):
        if part.values.shape[1] != players:
            parts[index] = part._replace(
                values=np.full((len(part.legal), players), np.nan, np.float32)
            )
    choices = joined(parts)
    has_values = bool(np.isfinite(choices.values).any())
    subject.reading = subject.reading.changed(players=int(players), has_values=has_values)
    return choices


def _by_output(masks: Array, count: int, actions: Any) -> Array:
    """Turn masks for the parts of a MultiDiscrete action into masks for its combinations."""
    outputs = actions.head_sizes.sum()
    by_part = actions.parts.sizes.sum()
    if masks.size != count * by_part or outputs == by_part:
        return masks
    rows = actions.rows_at(np.arange(outputs)).astype(int) + actions.parts.offsets
    return (masks.reshape(count, -1) != 0)[:, rows].all(axis=2)

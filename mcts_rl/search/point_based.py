"""Point-based value iteration over a finite horizon (Pineau, Gordon and Thrun 2003)."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mcts_rl.compile.jit import Array

_MOST_POINTS = 48  # beliefs at each step
_ILLEGAL = -1e12  # the reward of an illegal action


class Stage(NamedTuple):
    """The model of one step, from S states to the next stage's N, with O observations."""

    transitions: Array  # [A, O, S, N], the odds of each observation and next state
    rewards: Array  # [A, S], NaN where the action is illegal


def action_values(stages: Sequence[Stage], belief: Array, gamma: float) -> Array:
    """The value of each first action. They are lower bounds, as far as the model is right."""
    points = [belief[None]]
    reaches = np.ones(1)
    for stage in stages[:-1]:
        following, reaches = _following(stage, points[-1], reaches)
        points.append(following)
    vectors = np.zeros((1, stages[-1].transitions.shape[-1]))
    for stage, beliefs in zip(reversed(stages), reversed(points), strict=True):
        later = stage.transitions @ vectors.T  # [A, O, S, vectors]
        best = (beliefs @ later).argmax(axis=-1)[:, :, None, :]  # [A, O, 1, beliefs]
        futures = np.take_along_axis(later, best, axis=-1).sum(axis=1)
        by_action = np.nan_to_num(stage.rewards, nan=_ILLEGAL)[..., None] + gamma * futures
        values = np.einsum("asb,bs->ab", by_action, beliefs)
        vectors = by_action[values.argmax(axis=0), :, np.arange(len(beliefs))]
    return values[:, 0]


def _following(stage: Stage, beliefs: Array, reaches: Array) -> tuple[Array, Array]:
    """The likeliest beliefs after a step, and the odds of reaching each by the right actions."""
    after = beliefs @ stage.transitions  # [A, O, beliefs, N]
    odds = after.sum(axis=-1)
    reached, after = (odds * reaches)[odds > 0], after[odds > 0] / odds[odds > 0, None]
    order = np.argsort(-reached, kind="stable")
    cells = np.round(np.sqrt(after[order]) * 40) @ np.sqrt(np.arange(after.shape[1]) + np.pi)
    kept = order[np.sort(np.unique(cells, return_index=True)[1])[:_MOST_POINTS]]
    return after[kept], reached[kept] / reached.max()

"""The policy that a search over sequences learns, to fill the steps that a trial leaves open.

It goes by the mean reward of each action after each other, as in the N-gram form of MAST (Tak,
Winands and Björnsson 2012). It also tells a reordering which actions to bring together.
"""

import math

import numpy as np

from mcts_rl.compile.jit import Array, Record, as_int64, inlined, kernel, outlined
from mcts_rl.rng import random_index
from mcts_rl.search.sequence_state import UNDECIDED, Sequences, rotate_rows

_LONGEST_MEMORY = 32  # rewards


@inlined
def _pair(own: Sequences, rows: Array, step: int, part: int, value: int) -> Record:
    before = np.int64(rows[step - 1, part]) + 1 if step else 0
    return own.pairs[(before * len(own.mask) + own.parts.offsets[part] + value) % len(own.pairs)]


@outlined
def draw_value(own: Sequences, step: int, part: int, greed: float) -> int:
    """Among those in `mask`. One that is untried here counts as better than most."""
    now, size, offset = own.now, own.parts.sizes[part], own.parts.offsets[part]
    spread, top, total = math.sqrt(now.reward_variance) + 1e-30, -np.inf, 0.0
    for value in range(size):
        score = 0.0
        if greed and own.mask[offset + value]:
            pair = _pair(own, own.trial, step, part, value)
            score = greed * ((pair.reward - now.reward_mean) / spread if pair.count else 1.0)
        own.weights[value] = score if own.mask[offset + value] else -np.inf
        top = max(top, own.weights[value])
    for value in range(size):
        gap = own.weights[value] - top
        own.weights[value] = 1.0 if gap == 0 else math.exp(gap) if gap > -20 else 0.0
        total += own.weights[value]
    return random_index(own.rng, own.weights, size, total)


@kernel
def make_legal(own: Sequences, step: int) -> None:
    """Settle the trial's action at this step."""
    trial, now = own.trial, own.now
    for part in range(trial.shape[1]):
        offset, wanted = own.parts.offsets[part], trial[step, part]
        if wanted != UNDECIDED and own.mask[offset + np.int64(wanted)]:
            continue
        for later in range(step + 1, now.length * (now.postpones and wanted != UNDECIDED)):
            if trial[later, 0] != UNDECIDED and own.mask[np.int64(trial[later, 0])]:
                rotate_rows(trial, step, later, later + 1)
                return
        trial[step, part] = draw_value(own, step, part, now.greed)


@inlined
def learn_rewards(own: Sequences, first: int, end: int) -> None:
    now = own.now
    for step in range(first, end * (len(own.pairs) > 0)):
        reward = own.trial_rewards[step]
        for part in range(own.trial.shape[1]):
            pair = _pair(own, own.trial, step, part, as_int64(own.trial[step, part]))
            if not pair.count:  # so the scale is that of all pairs, and not of the favourites
                now.reward_count, gap = now.reward_count + 1, reward - now.reward_mean
                now.reward_mean += gap / now.reward_count
                now.reward_variance += (
                    gap * (reward - now.reward_mean) - now.reward_variance
                ) / now.reward_count
            pair.count = min(pair.count + 1, _LONGEST_MEMORY)
            pair.reward += (reward - pair.reward) / pair.count

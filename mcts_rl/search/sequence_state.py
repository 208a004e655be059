"""The arrays of a search over sequences of H actions, each of D parts."""

from typing import NamedTuple

import numpy as np

from mcts_rl.compile.jit import Array, Record, inlined, new_record
from mcts_rl.compile.pinning import pin
from mcts_rl.rng import RNG
from mcts_rl.search.factored import Parts

# What a trial is. A GIVEN one replaces the current sequence if it is no worse. A RESTART always
# does, and a FRESH one replaces the best too.
MUTANT, GIVEN, RESTART, FRESH = range(4)
UNDECIDED = -1.0  # in a part with a size: the rollout policy chooses when the step comes
_ARMS = 64
_MOST_PAIRS = 2**18

_NOW = np.dtype(
    [
        *[(name, np.int64) for name in ("horizon", "stride", "kind", "age", "life")],
        ("stored", np.int64),  # the current sequence's states are stored up to this step
        ("changed", np.int64),  # the trial's first step that differs from the current sequence
        ("length", np.int64),  # of the current sequence, which may end the episode early
        ("extent", np.int64),  # the steps that a trial may change: those, and some more
        ("best_length", np.int64),
        ("next", np.int64),  # in the `queue`
        ("queued", np.int64),
        ("free", np.int64),  # the steps after these are left alone, or to the guide
        ("follows", np.int64),  # the step from which the guide plays this trial
        ("strays", np.float64),  # its temperature at that step, and afterwards
        ("wanders", np.float64),
        ("survival", np.float64),  # a bonus for each step that the episode lasts
        ("arm", np.int64),  # how the trial was made
        *[(name, np.float64) for name in ("value", "best_value")],
        ("fresh_value", np.float64),  # under random numbers that the sequence was not fitted to
        ("heat", np.float64),  # the temperature, as a share of `usual_loss`
        ("cooling", np.float64),
        ("margin", np.float64),  # the gain that a change must bring, as a share of `usual_loss`
        ("usual_loss", np.float64),
        ("usual_gain", np.float64),
        ("greed", np.float64),  # of the rollout policy in this trial
        *[(name, np.float64) for name in ("reward_count", "reward_mean", "reward_variance")],
        *[
            (name, np.bool_)
            for name in ("has_chance", "is_masked", "is_guided", "drops", "best_ends")
        ],
        ("postpones", np.bool_),  # in this trial an illegal action waits, and is not replaced
        ("mirrors", np.bool_),  # the next trial makes the opposite change
    ],
    align=True,
)
_PAIR = np.dtype([("count", np.float32), ("reward", np.float32)])


class Sequences(NamedTuple):
    parts: Parts
    now: Record
    rng: Record
    current: Array  # float64 [H, D]
    trial: Array
    best: Array
    idle: Array  # float64 [D], the first action or the centre of a Box
    queue: Array  # float64 [Q, H, D], given trials
    queue_values: Array  # float64 [Q]
    rewards: Array  # float64 [H], of the current sequence
    trial_rewards: Array
    best_rewards: Array
    discounts: Array  # float64 [H]
    keys: Array  # int64 [H], of each step's random numbers
    mask: Array  # uint8, at the cursor
    weights: Array  # float64, working space
    pairs: Array  # _PAIR, what each value of a part has paid after each other
    gains: Array  # float64 [_ARMS], what each way to make a trial has lately gained for a step
    visits: Array  # int64 [A], by the first action
    values: Array  # float64 [A], the best return


def new_sequences(parts: Parts, horizon: int, listed: int, queued: int) -> Sequences:
    size = int(parts.sizes.sum())
    widest = int(parts.sizes.max())
    shape = horizon, len(parts.sizes)
    own = Sequences(
        parts=parts,
        now=new_record(_NOW),
        rng=new_record(RNG),
        current=np.zeros(shape),
        trial=np.zeros(shape),
        best=np.zeros(shape),
        idle=np.zeros(shape[1]),
        queue=np.zeros((queued, *shape)),
        queue_values=np.zeros(queued),
        rewards=np.zeros(horizon),
        trial_rewards=np.zeros(horizon),
        best_rewards=np.zeros(horizon),
        discounts=np.zeros(horizon),
        keys=np.zeros(horizon, np.int64),
        mask=np.ones(size, np.uint8),
        weights=np.zeros(max(_ARMS, widest, len(parts.sizes))),
        pairs=np.zeros(min(size * (widest + 1), _MOST_PAIRS), _PAIR),
        gains=np.ones(_ARMS),
        visits=np.zeros(listed, np.int64),
        values=np.zeros(listed),
    )
    return pin(own)


@inlined
def copy_rows(target: Array, source: Array, first: int, end: int) -> None:
    for step in range(first, end):
        for part in range(target.shape[1]):
            target[step, part] = source[step, part]


@inlined
def swap_rows(rows: Array, one: int, other: int) -> None:
    for part in range(rows.shape[1]):
        rows[one, part], rows[other, part] = rows[other, part], rows[one, part]


@inlined
def reverse_rows(rows: Array, first: int, end: int) -> None:
    for step in range((end - first) // 2):
        swap_rows(rows, first + step, end - 1 - step)


@inlined
def rotate_rows(rows: Array, first: int, middle: int, end: int) -> None:
    """Bring the rows from `middle` to `end` in front of those from `first`."""
    reverse_rows(rows, first, middle)
    reverse_rows(rows, middle, end)
    reverse_rows(rows, first, end)

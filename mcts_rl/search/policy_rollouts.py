"""Rollouts of a linear policy on common random numbers, for one player in a world with chance.

The policy scores each of the M values of an action's parts from F features of the observation.
"""

import math
from typing import NamedTuple

import numpy as np

from mcts_rl.compile.jit import Array, Record, as_int64, inlined, kernel, new_record, prepare
from mcts_rl.compile.pinning import pin
from mcts_rl.rng import RNG, random_bits, random_fraction, random_index
from mcts_rl.search.factored import LEVELS, FactoredSimulator, Parts, index_of, number_of

MOST_NUMBERS = 48  # of an observation
GROUP = 4  # exploring rollouts that share their chance
_EXPLORATION = 0.4  # the share of an exploring rollout's odds that is not sharpened
_SHARPNESS = 8.0  # multiplies the scores, for nearly greedy play
_LIMIT = 6.0  # of a feature, in standard deviations

_NOW = np.dtype(
    [
        ("horizon", np.int64),
        ("gamma", np.float64),
        ("scenario", np.int64),  # the key of the first; the others count up from it
        ("arm_count", np.int64),  # first actions that are compared; 0 while exploring
        ("first_return", np.float64),  # of the first arm, in the present scenario
        ("observes", np.bool_),
    ],
    align=True,
)
TALLY = np.dtype([(name, np.float64) for name in ("count", "total", "gain", "gain_squared")])


class Rollouts(NamedTuple):
    parts: Parts
    sizes: Array  # int64 [D]. Unlike those of `parts`, they count a Box's levels
    now: Record
    rng: Record
    weights: Array  # float64 [M, F], in units of the temperature. The last feature is 1
    shifts: Array  # float64 [F], that standardise the observation
    scales: Array
    arms: Array  # int64 [M, D], the first actions to compare
    tallies: Array  # TALLY [M], their returns, and their gains over the first arm
    visits: Array  # int64 [A], by the first action
    totals: Array  # float64 [A]
    # Working space.
    numbers: Array  # float64 [F - 1]
    features: Array  # float64 [F]
    mask: Array  # uint8 [M]
    scores: Array  # float64 [M]
    row: Array  # float64 [D]
    # Of R exploring rollouts.
    seen: Array  # float64 [R, H, F - 1]
    odds: Array  # float64 [R, H, M]
    taken: Array  # int64 [R, H, D]
    paid: Array  # float64 [R, H]
    lengths: Array  # int64 [R]
    ended: Array  # bool [R]


def new_rollouts(parts: Parts, numbers: int, listed: int, kept: int, horizon: int) -> Rollouts:
    sizes = np.where(parts.sizes, parts.sizes, LEVELS)
    values = int(sizes.sum())
    count = len(sizes)
    own = Rollouts(
        parts=parts,
        sizes=sizes,
        now=new_record(_NOW),
        rng=new_record(RNG),
        weights=np.zeros((values, numbers + 1)),
        shifts=np.zeros(numbers),
        scales=np.zeros(numbers),
        arms=np.zeros((values, count), np.int64),
        tallies=np.zeros(values, TALLY),
        visits=np.zeros(listed, np.int64),
        totals=np.zeros(listed),
        numbers=np.zeros(numbers),
        features=np.ones(numbers + 1),
        mask=np.ones(values, np.uint8),
        scores=np.zeros(values),
        row=np.zeros(count),
        seen=np.zeros((kept, horizon, numbers)),
        odds=np.zeros((kept, horizon, values)),
        taken=np.zeros((kept, horizon, count), np.int64),
        paid=np.zeros((kept, horizon)),
        lengths=np.zeros(kept, np.int64),
        ended=np.zeros(kept, bool),
    )
    return pin(own)


def roll_out(
    own: Rollouts, simulator: FactoredSimulator, is_masked: bool, first: int, count: int
) -> int:
    """Play the rollouts numbered from `first`, compiled or as Python. Return their steps."""
    horizon, gamma, steps = int(own.now["horizon"]), float(own.now["gamma"]), 0
    explores, observes = own.now["arm_count"] == 0, bool(own.now["observes"])
    for number in range(first, first + count):
        simulator.restore(0)
        step, ended, total, discount, index = 0, False, 0.0, 1.0, 0
        while step < horizon and not ended:
            if observes:
                simulator.numbers(own.numbers)
            if is_masked:
                simulator.allowed(own.mask)
            simulator.seed(_decide(own, number, step))
            reward, ended = simulator.act(own.row)
            if explores:
                own.paid[number, step] = reward
            if step == 0:
                index = index_of(own.parts, own.row)
            step, total, discount = step + 1, total + discount * reward, discount * gamma
        _tally(own, number, index, step, ended, total)
        steps += step
    return steps


def prepare_for_python(own: Rollouts) -> None:
    """Compile the kernels that `roll_out` calls when it runs as Python."""
    prepare(_decide, own, 0, 0)
    prepare(_tally, own, 0, 0, 0, False, 0.0)


@kernel
def score_values(own: Rollouts) -> None:
    """From `numbers` to `scores`."""
    for index in range(len(own.numbers)):
        feature = (own.numbers[index] - own.shifts[index]) * own.scales[index]
        own.features[index] = min(max(feature, -_LIMIT), _LIMIT) if feature == feature else 0.0
    for value in range(len(own.scores)):
        score = 0.0
        for index in range(len(own.features) * own.mask[value]):
            score += own.weights[value, index] * own.features[index]
        own.scores[value] = score if own.mask[value] else -np.inf


@kernel
def _decide(own: Rollouts, number: int, step: int) -> int:
    """Write the action to `row`, and return the key of the step's chance."""
    now, arms, offset = own.now, own.now.arm_count, 0
    own.rng.state = (now.scenario + number // (arms or GROUP)) * 0x2545F4914F6CDD1D + step
    own.rng.state = random_bits(own.rng)
    key = as_int64(own.rng.state >> 1)
    if not arms:  # these share their chance, but not their choices
        own.rng.state ^= np.uint64(number + 1) * np.uint64(0xD1342543DE82EF95)
        for index in range(len(own.numbers)):
            own.seen[number, step, index] = own.numbers[index]
    score_values(own)
    for part in range(len(own.row)):
        size = own.sizes[part]
        scores = own.scores[offset : offset + size]
        if not arms:
            value = _explore(own, scores, own.odds[number, step, offset : offset + size])
            own.taken[number, step, part] = value
        elif step:
            value = random_index(own.rng, scores, size, _weigh(scores, _SHARPNESS, scores))
        else:
            value = own.arms[number % arms, part]
        own.row[part] = number_of(value, own.parts.sizes[part])
        offset += size
    return key


@inlined
def _weigh(scores: Array, sharpness: float, out: Array) -> float:
    top, total = -np.inf, 0.0
    for value in range(len(scores)):
        top = max(top, scores[value])
    for value in range(len(scores)):
        gap = sharpness * (scores[value] - top)
        out[value] = 1.0 if gap == 0 else math.exp(gap) if gap > -12 else 0.0
        total += out[value]
    return total


@inlined
def _explore(own: Rollouts, scores: Array, odds: Array) -> int:
    wide, sharp = _weigh(scores, 1.0, odds), _weigh(scores, _SHARPNESS, scores)
    for value in range(len(odds)):
        odds[value] = _EXPLORATION * odds[value] / wide + (1 - _EXPLORATION) * scores[value] / sharp
    mark, last = random_fraction(own.rng), 0
    for value in range(len(odds)):
        if odds[value] > 0 and mark >= 0:
            mark, last = mark - odds[value], value
    return last


@kernel
def _tally(own: Rollouts, number: int, index: int, length: int, ended: bool, total: float) -> None:
    own.visits[index] += 1
    own.totals[index] += total
    if not own.now.arm_count:
        own.lengths[number], own.ended[number] = length, ended
        return
    arm = number % own.now.arm_count
    if arm == 0:
        own.now.first_return = total
    tally, gain = own.tallies[arm], total - own.now.first_return
    tally.count += 1
    tally.total += total
    tally.gain += gain
    tally.gain_squared += gain * gain

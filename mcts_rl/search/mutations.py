"""The ways to change a sequence of actions, and the bandit that shares the trials among them.

An arm is a kind of change at one of four strengths. It is drawn in proportion to what it has lately
gained for each step played, so a tour comes to be reordered and a gait to be nudged.
"""

import math

import numpy as np

from mcts_rl.compile.jit import inlined, outlined
from mcts_rl.rng import random_below, random_fraction, random_index
from mcts_rl.search.rollout_policy import draw_value
from mcts_rl.search.sequence_state import (
    UNDECIDED,
    Sequences,
    copy_rows,
    reverse_rows,
    rotate_rows,
    swap_rows,
)

# The first six are for parts with sizes, and the last seven for a Box.
_REDRAW, _REVERSE, _MOVE, _SWAP, _FLIP, _STEP, _HOLD, _SHIFT, _RUNS, _REPEAT = range(10)
_BUMP, _NOISE, _SHRINK = range(10, 13)
_KINDS, _STRENGTHS = 13, 4
_FLOOR = 0.15  # added to each arm's weight, so that all are still tried
_MEMORY = 24  # the trials that an arm's gain averages over
_TRIES = 8  # to make a trial that differs from the current sequence


@outlined
def mutate(own: Sequences) -> int:
    """Write a trial, and return its first step that differs from the current sequence."""
    now, trial, current = own.now, own.trial, own.current
    if now.mirrors:
        for step in range(now.changed, now.extent):
            for part in range(trial.shape[1]):
                trial[step, part] = _clipped(2 * current[step, part] - trial[step, part])
        return now.changed
    for _ in range(_TRIES):
        copy_rows(trial, current, 0, now.extent)
        now.arm, now.postpones, now.greed = _draw_arm(own), False, 4.0 * random_below(own.rng, 2)
        kind, strength, first = now.arm // _STRENGTHS, now.arm % _STRENGTHS, _draw_step(own)
        if now.is_guided and kind == _RUNS and strength:
            now.follows, now.strays, now.wanders = first, 2.0, 0.5 * (strength - 1)
            return first
        if kind >= _BUMP:
            _nudge(own, kind, strength, first)
        elif kind >= _HOLD:
            _retime(own, kind, strength, first)
        else:
            _reorder(own, kind, strength, first)
        for step in range(now.length):
            for part in range(trial.shape[1]):
                if trial[step, part] != current[step, part]:
                    return step
    return 0


@inlined
def draw_afresh(own: Sequences) -> None:
    own.now.postpones = False
    _retime(own, _RUNS, 1 + random_below(own.rng, _STRENGTHS - 1), 0)


@inlined
def credit(own: Sequences, gain: float, steps: int) -> None:
    now, worth = own.now, 0.0
    if gain > 0:
        usual = now.usual_gain if now.usual_gain > 0 else gain
        now.usual_gain = usual * (1.1 if gain > usual else 0.9)
        worth = min(gain / usual, 4.0) * math.sqrt(now.length / steps)
    own.gains[now.arm] += (worth - own.gains[now.arm]) / _MEMORY
    now.mirrors = gain < 0 and now.arm // _STRENGTHS in (_BUMP, _NOISE) and not now.mirrors


@inlined
def _draw_arm(own: Sequences) -> int:
    first = 0 if len(own.mask) else _HOLD * _STRENGTHS
    count, mean = (_BUMP if len(own.mask) else _KINDS) * _STRENGTHS - first, 1e-30
    for arm in range(count):
        mean += own.gains[first + arm] / count
    for arm in range(count):
        own.weights[arm] = own.gains[first + arm] / mean + _FLOOR
    return first + random_index(own.rng, own.weights, count, count * (1 + _FLOOR))


@inlined
def _draw_step(own: Sequences) -> int:
    """The first action is about to be played, and the last ones may have caused a failure."""
    length, place = own.now.length, random_below(own.rng, 8)
    if place < 2:
        return _span(own, length) - 1
    return length - _span(own, length) if place == 2 else random_below(own.rng, length)


@inlined
def _span(own: Sequences, most: int) -> int:
    """From 1 to `most`, evenly on a logarithmic scale."""
    return min(most, int(math.exp(random_fraction(own.rng) * math.log(most + 1))))


@inlined
def _clipped(number: float) -> float:
    return min(max(number, -1.0), 1.0)


@inlined
def _normal(own: Sequences) -> float:
    """Near enough: the sum of three uniform numbers."""
    return 2 * (random_fraction(own.rng) + random_fraction(own.rng) + random_fraction(own.rng)) - 3


@inlined
def _any_value(own: Sequences, part: int) -> float:
    """In a Box, the best control is often at a bound."""
    if len(own.mask):
        return float(random_below(own.rng, own.parts.sizes[part]))
    return _clipped(3 * random_fraction(own.rng) - 1.5)


@inlined
def _some_parts(own: Sequences) -> tuple[int, int]:
    """The range of all parts, or of one."""
    count = own.trial.shape[1]
    part = random_below(own.rng, 2 * count)
    return (part, part + 1) if part < count else (0, count)


@inlined
def _partner(own: Sequences, first: int, is_guided: bool) -> int:
    """Another step. If guided, one whose action the policy would like to come at `first`."""
    length, rows = own.now.length, own.trial
    if is_guided and rows.shape[1] == 1:
        for value in range(len(own.mask)):
            own.mask[value] = not own.now.is_masked
        for step in range(length):
            own.mask[np.int64(rows[step, 0])] = True
        if len(own.mask) > 2 and own.now.is_masked and length > 2:
            own.mask[np.int64(rows[first, 0])] = False
            own.mask[np.int64(rows[max(first - 1, 0), 0])] = False
        wanted, start = draw_value(own, first, 0, 4.0), random_below(own.rng, length)
        for step in range(start, start + length):
            if rows[step % length, 0] == wanted:
                return step % length
    return random_below(own.rng, length)


@outlined
def _reorder(own: Sequences, kind: int, strength: int, first: int) -> None:
    now, trial, length = own.now, own.trial, own.now.length
    if kind == _REDRAW:
        now.greed = (0.0, 3.0, 8.0, 8.0)[strength]
        end = now.extent if strength < 3 else min(now.extent, first + 1 + _span(own, 8))
        for step in range(first, end):
            for part in range(trial.shape[1]):
                trial[step, part] = UNDECIDED
    elif kind == _FLIP:
        for flip in range(1 + strength):
            step = first + (random_below(own.rng, length - first) if flip else 0)
            part = random_below(own.rng, trial.shape[1])
            trial[step, part] = _any_value(own, part)
    elif kind == _STEP:  # a step up or down in one part, which another step may make up for
        part, change = random_below(own.rng, trial.shape[1]), 2 * random_below(own.rng, 2) - 1
        later = first + _span(own, 1 + 3 * strength)
        for step, sign in ((first, 1), (min(later, length - 1), -min(strength, 1))):
            moved = trial[step, part] + sign * change
            trial[step, part] = min(max(moved, 0), own.parts.sizes[part] - 1)
    else:
        other, now.postpones = _partner(own, first, strength >= 2), trial.shape[1] == 1
        if strength == 0:
            other = min(length - 1, first + _span(own, 4))
        low, high = min(first, other), max(first, other)
        if kind == _SWAP:
            swap_rows(trial, low, high)
        elif kind == _REVERSE and other >= first:
            reverse_rows(trial, first, other + 1)
        elif kind == _REVERSE:  # this too brings `other` beside the step before `first`
            reverse_rows(trial, other + 1, first)
        elif other >= first:
            rotate_rows(trial, first, other, min(length, other + _span(own, 3)))
        else:
            rotate_rows(trial, other, min(first, other + _span(own, 3)), first)


@outlined
def _retime(own: Sequences, kind: int, strength: int, first: int) -> None:
    trial, current, extent = own.trial, own.current, own.now.extent
    span, (low, high) = _span(own, min(extent, 2 * 3**strength)), _some_parts(own)
    if kind == _HOLD:
        for part in range(low, high):
            value = _any_value(own, part)
            for step in range(first, min(extent, first + span)):
                trial[step, part] = value
    elif kind == _SHIFT:  # the rest comes sooner or later
        lag = _span(own, 1 + 2 * strength) * (2 * random_below(own.rng, 2) - 1)
        for step in range(first, extent):
            for part in range(trial.shape[1]):
                trial[step, part] = current[min(max(step + lag, first), extent - 1), part]
    elif kind == _RUNS:  # the rest is new, in runs of one value
        for part in range(trial.shape[1]):
            value = _any_value(own, part)
            for step in range(first, extent):
                if random_fraction(own.rng) * 3**strength * 1.5 < 1:
                    value = _any_value(own, part)
                trial[step, part] = value
    elif first:  # the rest repeats what came before, as a gait does
        period = min(first, 1 + random_below(own.rng, 3 * 2**strength + strength**3))
        for step in range(first, extent):
            for part in range(trial.shape[1]):
                trial[step, part] = trial[step - period, part]


@outlined
def _nudge(own: Sequences, kind: int, strength: int, first: int) -> None:
    trial, extent, size = own.trial, own.now.extent, 0.04 * 3.0**strength
    span, (low, high) = 1 + _span(own, extent), _some_parts(own)
    first = first - span // 2 if kind != _NOISE else first
    memory = 1 - 1 / _span(own, 12)
    for part in range(low, high):
        noise = size * _normal(own)
        for step in range(max(first, 0), extent if kind == _NOISE else min(extent, first + span)):
            shape = math.sin(math.pi * (step - first + 0.5) / span)
            if kind == _SHRINK:
                trial[step, part] *= 1 - shape * (strength + 1) / _STRENGTHS
            elif kind == _BUMP:
                trial[step, part] = _clipped(trial[step, part] + shape * noise)
            else:  # smooth noise, as in iCEM (Pinneri and others 2020)
                trial[step, part] = _clipped(trial[step, part] + noise)
                noise = memory * noise + math.sqrt(1 - memory**2) * size * _normal(own)

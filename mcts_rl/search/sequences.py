"""Local search over whole sequences of actions, for one player.

A simulation changes the current sequence at some step, plays on from a state stored before that
step, and keeps the change if the return is no worse. Over a receding horizon this is predictive
sampling (Howell and others 2022). Over a whole episode it is simulated annealing, and the best
sequence ever played is kept apart.

With chance, sequences are compared on common random numbers, which are drawn afresh every few
simulations so that no sequence is fitted to one future. Where an episode can fail, some later
actions are also dropped for an idle one, so that a plan keeps something in reserve.

A policy or prior may guide it. Some trials then stray at one step, and follow the guide from there.
"""

import math

import numpy as np

from mcts_rl.compile.jit import as_int64, kernel, prepare
from mcts_rl.rng import random_bits, random_fraction
from mcts_rl.search.factored import FactoredSimulator, index_of
from mcts_rl.search.mutations import credit, draw_afresh, mutate
from mcts_rl.search.rollout_policy import learn_rewards, make_legal
from mcts_rl.search.sequence_state import FRESH, GIVEN, MUTANT, RESTART, Sequences, copy_rows
from mcts_rl.search.tree import copy_vector

_SCENARIO_LIFE = 12  # simulations that share their random numbers
_DROP = 7  # one action in so many is dropped


def improve(own: Sequences, simulator: FactoredSimulator, count: int) -> int:
    """Run `count` simulations, compiled or as Python. Return the steps that they took."""
    horizon, stride, steps = int(own.now["horizon"]), int(own.now["stride"]), 0
    has_chance, is_masked = bool(own.now["has_chance"]), bool(own.now["is_masked"])
    drops = bool(own.now["drops"])
    is_discrete, trial, paid, keys = len(own.mask) > 0, own.trial, own.trial_rewards, own.keys
    for _ in range(count):
        first, changed, follows, key = _begin(own)
        simulator.restore(first // stride)
        step, ended = first, False
        while step < horizon and not ended:
            if first < step <= changed and step % stride == 0:
                simulator.save(step // stride)
            if step >= follows:
                temperature = own.now["strays"] if step == follows else own.now["wanders"]
                simulator.suggest(trial[step], temperature, key + step)
            elif is_discrete and step >= changed:
                if is_masked:
                    simulator.allowed(own.mask)
                make_legal(own, step)
            elif is_masked and has_chance:  # some generators cannot be made to repeat
                simulator.allowed(own.mask)
                make_legal(own, step)
            if has_chance:
                simulator.seed(keys[step])
            is_lost = (
                drops and step > 0 and keys[step] % _DROP == 0 and (not is_discrete or own.mask[0])
            )
            paid[step], ended = simulator.act(own.idle if is_lost else trial[step])
            step += 1
        _judge(own, first, step, ended)
        steps += step - first
    return steps


def prepare_for_python(own: Sequences) -> None:
    """Compile the kernels that `improve` calls when it runs as Python."""
    prepare(_begin, own)
    prepare(make_legal, own, 0)
    prepare(_judge, own, 0, 0, False)


@kernel
def _begin(own: Sequences) -> tuple[int, int, int, int]:
    """Write the trial.

    Return the step to play it from, the first that differs, the first that the guide plays, and a
    key for the guide's draws.
    """
    now = own.now
    if now.next < now.queued:
        now.kind = GIVEN
        copy_rows(own.trial, own.queue[now.next], 0, now.free)
    elif now.kind == MUTANT and now.has_chance and now.age >= _SCENARIO_LIFE:
        now.kind = FRESH
        copy_rows(own.trial, own.current, 0, now.extent)
    elif now.kind == MUTANT and 0 < now.life <= now.age:
        now.kind = RESTART
        draw_afresh(own)
    if now.kind == FRESH:
        for step in range(now.horizon * now.has_chance):
            own.keys[step] = np.int64(random_bits(own.rng) >> 1)
    now.age = now.age + 1 if now.kind <= GIVEN else 0
    now.changed = mutate(own) if now.kind == MUTANT else 0
    first = min(now.changed, now.stored) // now.stride * now.stride
    now.stored = max(now.stored, now.changed)
    for step in range(first):
        own.trial_rewards[step] = own.rewards[step]
    key = as_int64(random_bits(own.rng) >> 2) if now.is_guided else 0
    return first, now.changed, now.follows, key


@kernel
def _judge(own: Sequences, first: int, length: int, ended: bool) -> None:
    now, value = own.now, own.now.survival * length
    for step in range(length):
        value += own.discounts[step] * own.trial_rewards[step]
    if now.next < now.queued:
        own.queue_values[now.next] = value
        now.next += 1
    learn_rewards(own, max(first, now.changed), length)
    gain, kind, now.kind = value - now.value, now.kind, MUTANT
    now.mirrors &= kind == MUTANT
    now.follows, now.strays, now.wanders = now.free if now.is_guided else now.horizon, 0.0, 0.0
    if kind == MUTANT:
        credit(own, gain, length - first)
        if gain < 0:
            usual = now.usual_loss if now.usual_loss > 0 else -gain
            now.usual_loss = usual * (1.05 if -gain > usual else 0.95)  # which tracks the median
    heat = now.heat * now.usual_loss if kind != GIVEN else 0.0
    now.heat *= now.cooling
    needed = heat * math.log(random_fraction(own.rng) + 1e-300)
    if kind >= RESTART or gain >= needed + now.margin * now.usual_loss * (kind == MUTANT):
        now.extent = min(now.free, 2 * length + 8)
        copy_rows(own.current, own.trial, 0, now.extent)
        for step in range(length):
            own.rewards[step] = own.trial_rewards[step]
        now.value = value
        now.length = min(length, now.free)
        now.stored = min(now.stored, now.changed)
        if kind == FRESH or value >= now.best_value:
            copy_rows(own.best, own.trial, 0, now.extent)
            now.best_value, now.best_length, now.best_ends = value, length, ended
            copy_vector(own.best_rewards, own.rewards[:length])
        if kind == FRESH:
            now.fresh_value = value
    now.stored = min(now.stored, length - 1)  # an inexact copy may end before the change
    index = index_of(own.parts, own.trial[0])
    own.values[index] = max(own.values[index], value) if own.visits[index] else value
    own.visits[index] += 1

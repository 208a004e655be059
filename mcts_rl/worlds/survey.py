"""Some random play, from which `auto` learns what kind of problem it has."""

import itertools
import math
import time
from collections.abc import Hashable, Iterator
from typing import Any, NamedTuple

import numpy as np

from mcts_rl.compile.jit import Array
from mcts_rl.search.novelty import without
from mcts_rl.search.protocols import ENDED, Survey
from mcts_rl.worlds.factored import observed_numbers

FEWEST_STEPS = 40
_OVERHEAD = 5e-6  # seconds that search adds to a Python step
_STEPS, _EPISODE_STEPS = 300, 120  # the most in all, and in one episode
_HOLD = 0.3  # the probability of repeating the last action, where there are many
_MOST_NUMBERS = 64  # that are read of an observation


class _Step(NamedTuple):
    action: int
    choices: int
    reward: float
    ended: bool
    seconds: float
    numbers: Array  # of the observation after it
    key: Hashable
    variables: tuple[Any, ...]


def survey(
    simulator: Any,
    start: Any,
    picker: np.random.Generator,
    actions: Any,
    keyed: bool,
    seconds: float,
) -> Survey:
    """`simulator` is a `PythonSimulator`. If `keyed`, it has a `state_key` and `variables`."""
    episodes = list[list[_Step]]()
    deadline = time.perf_counter() + seconds
    played = 0
    while played < _STEPS and (played < FEWEST_STEPS or time.perf_counter() < deadline):
        episodes.append(episode := [])
        for step in _play(simulator, start, picker, actions, keyed):
            episode.append(step)
            played += 1
            if played >= FEWEST_STEPS and time.perf_counter() > deadline:
                break
    if len(episodes) > 1 and not episodes[-1][-1].ended and len(episodes[-1]) < _EPISODE_STEPS:
        played -= len(episodes.pop())  # as it says nothing of how long they last
    going = [step for episode in episodes for step in episode if not step.ended]
    pairs = [x for episode in episodes for x in itertools.pairwise(episode) if not x[1].ended]
    held = [pair for pair in pairs if pair[0].action == pair[1].action]
    changes = [a.reward != b.reward for a, b in (held if len(held) >= 10 else pairs)]
    lengths = [len(episode) for episode in episodes if episode[-1].ended]
    counters = _counters(pairs) if keyed else ()
    uncounted = [without(step.variables, counters) for step in going]
    is_real, is_smooth, pace = _motion(pairs, actions)
    sizes = [sum(math.log(step.choices) for step in episode) for episode in episodes]
    rewards = [step.reward for episode in episodes for step in episode]
    return Survey(
        repeats=keyed and _repeat([step.key for step in going]),
        states=len({step.key for step in going}) * keyed,
        counters=counters if counters and _repeat(uncounted) else (),
        noisy_rollouts=2 * int(np.count_nonzero(np.diff(rewards))) > played > 50 * len(episodes),
        sparse=10 * sum(changes) <= len(changes),
        usual_reward=float(np.median([step.reward for step in going] or 0)),
        masked=any(step.choices < actions.count for step in going),
        real_valued=is_real,
        smooth=is_smooth,
        pace=pace,
        ends=bool(lengths),
        longest=max(lengths) if len(lengths) == len(episodes) else None,
        lengths_vary=len(set(map(len, episodes))) > 1,
        log_size=max(sizes) if len(lengths) == len(episodes) else math.inf,
        step_seconds=float(np.median([step.seconds for episode in episodes for step in episode])),
    )


def _play(
    simulator: Any, start: Any, picker: np.random.Generator, actions: Any, keyed: bool
) -> Iterator[_Step]:
    simulator.resume(start)
    steps = list[_Step]()
    while simulator.player != ENDED and len(steps) < _EPISODE_STEPS:
        legal = simulator.legal_actions()
        action = legal[int(picker.integers(len(legal)))]
        if steps and len(legal) > 16 and picker.random() < _HOLD and steps[-1].action in legal:
            action = steps[-1].action
        started = time.perf_counter()
        reward = simulator.advance(action)[0]
        ended = simulator.player == ENDED
        seconds = time.perf_counter() - started + _OVERHEAD
        numbers = observed_numbers(simulator.surveyed())[:_MOST_NUMBERS].astype(float)
        keys = (simulator.state_key(), simulator.variables()) if keyed and not ended else (None, ())
        steps.append(_Step(action, len(legal), reward, ended, seconds, numbers, *keys))
        yield steps[-1]


def _repeat(keys: list[Any]) -> bool:
    """Whether most of the later steps lead to a state met before."""
    half = len(keys) // 2
    return 2 * (len(set(keys)) - len(set(keys[:half]))) <= len(keys) - half


def _counters(pairs: list[tuple[_Step, _Step]]) -> tuple[int, ...]:
    """The variables that every step changes by the same amount."""
    sizes = {len(step.variables) for pair in pairs for step in pair}
    found = []
    for place in range(sizes.pop() if len(sizes) == 1 and len(pairs) >= 10 else 0):
        values = [(a.variables[place], b.variables[place]) for a, b in pairs]
        if all(isinstance(x, int | float | np.number) for pair in values for x in pair):
            changes = np.diff(np.array(values, float))
            found += [place] * bool(changes[0] and np.allclose(changes, changes[0]))
    return tuple(found)


def _motion(pairs: list[tuple[_Step, _Step]], actions: Any) -> tuple[bool, bool, float]:
    """Whether observed real numbers change, whether slowly and predictably, and their pace."""
    if len({len(step.numbers) for pair in pairs for step in pair}) != 1:
        return False, False, 0.0
    before, after = (np.array([pair[side].numbers for pair in pairs]) for side in (0, 1))
    before, after = (np.nan_to_num(x, posinf=0, neginf=0) for x in (before, after))
    moves = after - before
    moving = (after % 1 != 0).any(axis=0) & (moves.std(axis=0) > 1e-5 * abs(moves).max(axis=0))
    if moving.sum() < 2:
        return bool(moving.any()), False, 0.0
    taken = np.array([pair[1].action for pair in pairs])
    is_few = actions.count <= 16
    controls = taken[:, None] == range(actions.count) if is_few else actions.rows(taken)
    inputs = np.column_stack([before, controls, np.ones(len(pairs))])
    moves = moves[:, moving]
    errors = moves - inputs @ np.linalg.lstsq(inputs, moves, rcond=None)[0]
    paces = moves.std(axis=0) / (after[:, moving].std(axis=0) + 1e-300)
    is_smooth = np.median(paces) < 0.5 and np.median(errors.var(axis=0) / moves.var(axis=0)) < 0.5
    return True, bool(is_smooth), float(np.quantile(paces, 0.25))

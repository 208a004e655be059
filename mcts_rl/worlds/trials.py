"""Random play in a private copy: to check its snapshots, and to learn what kind of world it is."""

import functools
import itertools
import math
import statistics
import time
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from mcts_rl.search.protocols import ENDED
from mcts_rl.worlds.env_simulator import EnvSimulator, Stored
from mcts_rl.worlds.mismatches import Shown, are_close
from mcts_rl.worlds.snapshots.comparing import same
from mcts_rl.worlds.snapshots.engines import Unsuitable
from mcts_rl.worlds.world import Restart

_TRIAL_STEPS = 25
_INEXACT_STEPS = 3  # the length of a trial where snapshots are not exact
_PAIRS = 40  # of trials, that `outcomes_vary` compares


def until_settled(simulator: EnvSimulator, work: Callable[[], Any]) -> Any:
    """Run `work` again while it finds more players, or a table that is not constant."""
    while True:
        try:
            result = work()
            if simulator.replica.held():
                return result
        except Restart:
            simulator.replica.tables.held()
        except Exception:
            if simulator.replica.tables.held(after_error=True):
                raise
        finally:
            simulator.replica.finish()


def _random_play(
    simulator: EnvSimulator, start: Stored, picker: np.random.Generator
) -> Iterator[list[float]]:
    """Yield the rewards of each step of one episode."""
    simulator.resume(start)
    while simulator.player != ENDED:
        legal = simulator.legal_actions()
        action, started = legal[int(picker.integers(len(legal)))], time.perf_counter()
        rewards = simulator.advance(action)
        simulator.step_times.append(time.perf_counter() - started)
        yield rewards


def trial(
    simulator: EnvSimulator,
    start: Stored,
    chance: int,
    actions: int,
    shown: Shown | None = None,
    most: int = _TRIAL_STEPS,
    deadline: float = math.inf,
) -> list[Any]:
    """What some random steps show, given a seed for the world and one for the actions."""
    simulator.chance.seed(chance)
    mark = simulator.chance.mark()
    rewards = _random_play(simulator, start, np.random.default_rng([actions, 1]))
    steps = []
    for reward in itertools.islice(rewards, most):
        steps.append((simulator.kept_observation(), reward, simulator.player))
        if shown:
            shown.learn(simulator)
        if time.perf_counter() > deadline:
            break
    simulator.deterministic &= simulator.chance.mark() == mark
    return steps


class _Verified(NamedTuple):
    varying: set[tuple[int, str]]  # the attributes, by depth and name, that were seen to change
    length: int  # of the trials, as time allowed
    step_seconds: float


def verify(
    simulator: EnvSimulator, start: Stored, seed: int, shown: Shown, seconds: float
) -> _Verified:
    """Check that the same snapshot, chance and actions end alike, whatever was played in between.

    It takes about `seconds`, or three steps. `shown` learns from the same steps.
    """
    is_exact = simulator.replica.engine.is_exact
    started = time.perf_counter()
    varying = set()
    results = list[Any]()
    length = _TRIAL_STEPS if is_exact else _INEXACT_STEPS
    deadline = started + seconds / 5
    reached = _TRIAL_STEPS
    for own in (seed, seed + 1) * 2:
        learner = shown if len(results) < 2 else None
        with simulator.replica.watching_original():
            results.append(trial(simulator, start, own, own, learner, length, deadline))
        if not simulator.replica.tables.held():  # now, as its repeat might undo the change
            raise Restart
        if len(results) <= 2 and time.perf_counter() > deadline:
            length = reached = max(map(len, results))
            deadline = math.inf
        deadline = deadline + seconds / 5 if len(results) == 1 else math.inf
        for depth, before in enumerate(start.snapshot.fields):
            for name, value in vars(simulator.replica.layers[depth]).items():
                if name not in before or not same(value, before[name]):
                    varying.add((depth, name))
        if len(results) == 3 and reached < _INEXACT_STEPS:
            break
    alike = same if is_exact else functools.partial(are_close, tolerance=0.05)
    for first, again in zip(results, results[2:], strict=False):
        if not alike(first, again[: len(first)]):
            raise Unsuitable("the same state, random numbers and actions led to different results")
    simulator.deterministic &= is_exact
    return _Verified(varying, reached, statistics.median(simulator.step_times))


def outcomes_vary(simulator: EnvSimulator, start: Stored) -> bool:
    """Whether other random numbers ever change what the same actions lead to."""
    pairs = ([trial(simulator, start, 2 * n + k, n) for k in (0, 1)] for n in range(_PAIRS))
    return not all(same(first, second) for first, second in pairs)

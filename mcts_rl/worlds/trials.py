"""Random play in a private copy: to check its snapshots, and to learn what kind of world it is."""

import contextlib
import itertools
from collections.abc import Callable, Hashable, Iterator
from typing import Any

import numpy as np

from mcts_rl.search.protocols import ENDED
from mcts_rl.worlds.env_simulator import EnvSimulator, Stored
from mcts_rl.worlds.mismatches import Shown
from mcts_rl.worlds.snapshots.comparing import same
from mcts_rl.worlds.snapshots.engines import Unsuitable
from mcts_rl.worlds.snapshots.keys import Needed
from mcts_rl.worlds.world import Restart

_TRIAL_STEPS, _SURVEY_STEPS, _EPISODE_STEPS, _PAIRS = 25, 300, 100, 40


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
        yield simulator.advance(legal[int(picker.integers(len(legal)))])


def trial(
    simulator: EnvSimulator, start: Stored, chance: int, actions: int, shown: Shown | None = None
) -> list[Any]:
    """What some random steps show, given a seed for the world and one for the actions."""
    simulator.chance.seed(chance)
    mark = simulator.chance.mark()
    rewards = _random_play(simulator, start, np.random.default_rng([actions, 1]))
    steps = []
    for reward in itertools.islice(rewards, _TRIAL_STEPS):
        steps.append((simulator.kept_observation(), reward, simulator.player))
        if shown:
            shown.learn(simulator)
    simulator.deterministic &= simulator.chance.mark() == mark
    return steps


def verify(simulator: EnvSimulator, start: Stored, seed: int, shown: Shown) -> set[tuple[int, str]]:
    """Check that the same snapshot, chance and actions end alike, whatever was played in between.

    Return the attributes, by depth and name, that were seen to change. `shown` learns too.
    """
    varying, results = set(), list[Any]()
    for own in (seed, seed + 1) * 2:
        with simulator.replica.watching_original():
            results.append(trial(simulator, start, own, own, shown if len(results) < 2 else None))
        for depth, before in enumerate(start.snapshot.fields):
            for name, value in vars(simulator.replica.layers[depth]).items():
                if name not in before or not same(value, before[name]):
                    varying.add((depth, name))
    if not same(results[:2], results[2:]):
        raise Unsuitable("the same state, random numbers and actions led to different results")
    return varying


def outcomes_vary(simulator: EnvSimulator, start: Stored) -> bool:
    """Whether other random numbers ever change what the same actions lead to."""
    pairs = ([trial(simulator, start, 2 * n + k, n) for k in (0, 1)] for n in range(_PAIRS))
    return not all(same(first, second) for first, second in pairs)


def survey(
    simulator: EnvSimulator, start: Stored, seed: int, can_merge: bool
) -> tuple[bool, bool, bool]:
    """Whether states repeat, whether rewards are dense, and whether an episode ended."""
    while True:
        with contextlib.suppress(Needed):  # the keys have learned; count again
            return _survey(simulator, start, seed, can_merge)


def _survey(
    simulator: EnvSimulator, start: Stored, seed: int, can_merge: bool
) -> tuple[bool, bool, bool]:
    simulator.chance.seed(seed)
    mark = simulator.chance.mark()
    found = tally(simulator, start, np.random.default_rng([seed, 1]), can_merge)
    simulator.deterministic &= simulator.chance.mark() == mark
    return found


def tally(
    simulator: Any, start: Any, picker: np.random.Generator, can_merge: bool
) -> tuple[bool, bool, bool]:
    """`survey`, for any `PythonSimulator`. To merge, it needs a `state_key`."""
    seen: set[Hashable] = set()
    rewards: list[float] = []
    revisits, endings, episodes = [], 0, 0
    while len(rewards) < _SURVEY_STEPS:
        for reward in itertools.islice(_random_play(simulator, start, picker), _EPISODE_STEPS):
            rewards.append(reward[0])
            if can_merge and simulator.player != ENDED:
                key = simulator.state_key()
                revisits.append(key in seen)
                seen.add(key)
        episodes, endings = episodes + 1, endings + (simulator.player == ENDED)
    late = revisits[len(revisits) // 2 :]
    dense = 2 * int(np.count_nonzero(np.diff(rewards))) > len(rewards) > 50 * episodes
    return can_merge and 2 * sum(late) >= len(late), dense, endings > 0

"""Random play in a private copy: to check its snapshots, and to learn what kind of world it is."""

import contextlib
import itertools
from collections.abc import Hashable, Iterator
from typing import Any

import numpy as np

from mcts_rl.search.simulator import ENDED
from mcts_rl.worlds.env_simulator import EnvCursor, Stored
from mcts_rl.worlds.snapshots.comparing import same
from mcts_rl.worlds.snapshots.engines import Unsuitable
from mcts_rl.worlds.snapshots.keys import Needed
from mcts_rl.worlds.snapshots.layers import time_limit
from mcts_rl.worlds.world import Findings

_TRIAL_STEPS, _SURVEY_STEPS, _EPISODE_STEPS, _PAIRS = 25, 300, 100, 40


def _random_play(cursor: EnvCursor, start: Stored, picker: np.random.Generator) -> Iterator[float]:
    """Yield each reward of one episode."""
    cursor.resume(start)
    while cursor.player != ENDED:
        legal = cursor.legal_actions()
        yield cursor.advance(legal[int(picker.integers(len(legal)))])[0]


def _trial(cursor: EnvCursor, start: Stored, chance: int, actions: int) -> list[Any]:
    """What some random steps show, given a seed for the world and one for the actions."""
    cursor.chance.seed(chance)
    mark = cursor.chance.mark()
    rewards = _random_play(cursor, start, np.random.default_rng([actions, 1]))
    steps = [
        (cursor.kept_observation(), reward, cursor.player)
        for reward in itertools.islice(rewards, _TRIAL_STEPS)
    ]
    cursor.deterministic &= cursor.chance.mark() == mark
    return steps


def verify(cursor: EnvCursor, start: Stored, seed: int) -> set[tuple[int, str]]:
    """Check that the same snapshot, chance and actions end alike, whatever was played in between.

    Return the attributes, by depth and name, that were seen to change.
    """
    varying, results = set(), []
    for own in (seed, seed + 1) * 2:
        results.append(_trial(cursor, start, own, own))
        for depth, before in enumerate(start.snapshot.fields):
            for name, value in vars(cursor.replica.layers[depth]).items():
                if name not in before or not same(value, before[name]):
                    varying.add((depth, name))
    if not same(results[:2], results[2:]):
        raise Unsuitable("the same state, random numbers and actions led to different results")
    return varying


def outcomes_vary(cursor: EnvCursor, start: Stored) -> bool:
    """Whether other random numbers ever change what the same actions lead to."""
    pairs = ([_trial(cursor, start, 2 * n + k, n) for k in (0, 1)] for n in range(_PAIRS))
    return not all(same(first, second) for first, second in pairs)


def survey(cursor: EnvCursor, start: Stored, seed: int, can_merge: bool) -> Findings:
    while True:
        with contextlib.suppress(Needed):  # the keys have learned; count again
            return _survey(cursor, start, seed, can_merge)


def _survey(cursor: EnvCursor, start: Stored, seed: int, can_merge: bool) -> Findings:
    cursor.chance.seed(seed)
    mark, picker = cursor.chance.mark(), np.random.default_rng([seed, 1])
    seen: set[Hashable] = set()
    rewards: list[float] = []
    revisits, endings, episodes = [], 0, 0
    while len(rewards) < _SURVEY_STEPS:
        for reward in itertools.islice(_random_play(cursor, start, picker), _EPISODE_STEPS):
            rewards.append(reward)
            if can_merge and cursor.player != ENDED:
                key = cursor.state_key()
                revisits.append(key in seen)
                seen.add(key)
        episodes, endings = episodes + 1, endings + (cursor.player == ENDED)
    cursor.deterministic &= cursor.chance.mark() == mark
    late = revisits[len(revisits) // 2 :]
    return Findings(
        method=cursor.replica.engine.name,
        players=cursor.players,
        stochastic=not cursor.deterministic,
        redraws_hidden=cursor.hidden is not None,
        sampled_actions=cursor.actions.sampled,
        repeats=can_merge and 2 * sum(late) >= len(late),
        dense=2 * int(np.count_nonzero(np.diff(rewards))) > len(rewards) > 50 * episodes,
        ends=endings > 0,
        has_time_limit=time_limit(cursor.real) is not None,
    )

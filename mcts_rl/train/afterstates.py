"""Learning the values of afterstates by temporal differences, for one player.

Each step looks one action ahead, and moves the last afterstate's value towards the best that it
finds. Each weight sets its own rate, by how much its errors agree (Jaśkowski 2018).
"""

import copy
import dataclasses
import functools
import warnings
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from mcts_rl.arena.players import Player
from mcts_rl.arena.recording import Recorder
from mcts_rl.compile.jit import Array, kernel
from mcts_rl.priors import tuples
from mcts_rl.priors.guide import GAMMA, Advisor
from mcts_rl.priors.patterns import PatternPrior
from mcts_rl.priors.reading import afterstate_rows, leaves, rebuilt
from mcts_rl.priors.tuples import CLASSES, tuples_at
from mcts_rl.priors.workspace import workspace_at
from mcts_rl.search.factored import FactoredSimulator
from mcts_rl.train.exploring import Explorer
from mcts_rl.train.pattern_fit import blank_prior
from mcts_rl.train.subject import Subject

_SAMPLE_EPISODES, _SAMPLE_STEPS = 5, 200  # of the random play from which tuples are chosen
_TRIED_STATES = 40  # of those, whose afterstates are listed
_LONGEST = 10**6  # steps in an episode that has no time limit


def _learn(
    simulator: FactoredSimulator,
    addresses: tuple[int, int],
    gamma: float,
    most: int,
    row: Array,
    last: Array,
    sums: Array,
) -> int:
    """Play one episode, for at most `most` steps. Return how many it took."""
    model, workspace = addresses
    remainder = 0.0  # the part of the last reward that its afterstate did not include
    simulator.restore(0)
    for step in range(most):
        value = simulator.suggest(row, 0.0, 0)
        if step:
            _update(model, last, remainder + gamma * value, sums)
        expected = _remember(model, workspace, last)
        reward, ended = simulator.act(row)
        remainder = reward - expected
        if ended:
            if step + 1 < most:  # or else it was only cut short
                _update(model, last, remainder, sums)
            return step + 1
    return most


@kernel
def _remember(model: int, workspace: int, last: Array) -> float:
    """Keep the places of the chosen afterstate's weights, and return the reward expected."""
    own, space = tuples_at(model), workspace_at(workspace)
    for each in range(len(last)):
        last[each] = own.places[space.taken[0], each]
    return space.rows[space.taken[0], len(own.lows)]


@kernel
def _update(model: int, places: Array, target: float, sums: Array) -> None:
    weights, error = tuples_at(model).weights, target
    for place in places:
        error -= weights[place, 0]
    sums[0] += abs(error)
    for place in places:
        rate = abs(weights[place, 1]) / weights[place, 2] if weights[place, 2] else 1.0
        weights[place, 0] += rate * error / len(places)
        weights[place, 1] += error
        weights[place, 2] += abs(error)


class AfterstateLearner:
    """Compiled rules learn on several threads at once, which share the weights with no lock."""

    def __init__(self, subject: Subject, count: int, threads: int, limit: int | None) -> None:
        """It plays `count` episodes from each seed. `limit` is the environment's time limit."""
        self._subject = subject
        self._count = count
        self._most = limit or _LONGEST
        self._details = _design(subject) | {"gamma": GAMMA if limit else 1.0, "temperature": 1.0}
        self._weights = np.zeros((tuples.weight_count(self._details), 3), np.float32)
        self._error = 1.0  # the mean size of its last errors
        self._template = self.prior()
        env = subject.make_env()
        envs = [env, *(copy.deepcopy(env) for _ in range(threads - 1))]
        self._explorers = [Explorer(lambda own=own: own) for own in envs]  # type: ignore[misc]

    def prior(self) -> PatternPrior:
        blank = blank_prior(self._subject)
        places = np.flatnonzero(self._weights[:, 0])
        details = self._details | {"temperature": max(1e-9, self._error)}
        return dataclasses.replace(
            blank,
            observations=(blank.observations or {}) | {"tuples": details},
            tables={"places": places.astype(np.int32), "weights": self._weights[places, 0]},
        )

    def learn(self, seeds: Sequence[int], done: float) -> Array:
        """Return the lengths of the episodes."""
        shares = [seeds[index :: len(self._explorers)] for index in range(len(self._explorers))]
        with ThreadPoolExecutor(len(shares)) as threads:
            others = [
                threads.submit(self._play, *x)
                for x in list(zip(self._explorers, shares, strict=True))[1:]
            ]
            found = [self._play(self._explorers[0], shares[0]), *(x.result() for x in others)]
        lengths = np.array([length for own, _ in found for length in own])
        self._error = sum(error for _, error in found) / lengths.sum()
        return lengths

    def _play(self, explorer: Explorer, seeds: Sequence[int]) -> tuple[list[int], float]:
        model = tuples.laid_out(self._details, self._weights, self._subject.actions.count)
        spaces = (
            np.zeros(len(self._subject.actions.parts.sizes)),
            model.places[0].copy(),
            np.zeros(1),
        )

        def episodes(simulator: Any, advisor: Advisor, _: int | None) -> list[int]:
            given = (advisor.model_address, advisor.address), self._details["gamma"], self._most
            learn = functools.partial(explorer.callable(_learn), simulator, *given, *spaces)
            return [learn() for _ in range(self._count)]

        lengths = [x for seed in seeds for x in explorer.run(seed, self._template, episodes, model)]
        return lengths, float(spaces[-1][0])


def _design(subject: Subject) -> dict[str, Any]:
    """The classes of each number and the tuples, from some random play."""
    record = Recorder(subject.make_env, Player("random", {}), 1)
    reading = subject.reading
    played = [record(seed, _SAMPLE_STEPS) for seed in range(_SAMPLE_EPISODES)]
    seen = np.vstack(
        [
            np.hstack([y.reshape(len(x.actions), -1) for _, y in leaves(x.observations)])
            for x in played
        ]
    )
    legal = np.vstack([x.action_masks for x in played])  # type: ignore[misc]
    tried = np.linspace(0, len(seen) - 1, _TRIED_STATES).astype(int)

    def afterstates(numbers: Array, actions: Sequence[int]) -> Array:
        rows = np.zeros((subject.actions.count, reading.size + 1))
        mask = np.isin(subject.actions.every, actions)
        observation = rebuilt(subject.example, numbers, mask)
        afterstate_rows(subject.facts.hooks.afterstate, observation, actions, subject.facts, rows)  # type: ignore[arg-type]
        return rows[list(actions)]

    found = [afterstates(seen[x], legal[x].nonzero()[0].tolist()) for x in tried]
    if not np.ptp(np.vstack(found)[:, :-1], axis=0).any():
        warnings.warn(
            "`afterstate` gave the same observation for every state and action that was tried, so "
            "the prior can learn no values; put the state in the observation, and apply the action "
            "to it in `afterstate`",
            stacklevel=1,
        )
    sample = np.vstack([seen, *(rows[:, :-1] for rows in found)])
    lows, spans = sample.min(axis=0), np.ptp(sample, axis=0)
    is_counted = (sample % 1 == 0).all(axis=0) & (spans < CLASSES)
    lows = np.where(is_counted & (lows >= 0) & (lows + spans < CLASSES), 0, lows)
    scales = np.where(is_counted, 1, CLASSES / np.maximum(spans, 1e-9))
    is_binary = is_counted.all() and (lows + spans).max() <= 1
    shape = reading.parts[0].shape if len(reading.parts) == 1 else (reading.size,)

    def is_symmetry(image: Array) -> bool:
        """Whether the afterstates of the mirrored state include the mirrored afterstates."""
        for step, rows in zip(tried, found, strict=True):
            try:
                mirrored = afterstates(seen[step, image], subject.actions.every).tolist()
            except Exception:  # it may refuse an illegal action, or a state that cannot occur
                return False
            if not all(row in mirrored for row in rows[:, [*image, -1]].tolist()):
                return False
        return True

    images = [np.arange(reading.size)]
    if len(shape) == 2 and is_counted.all():
        grid = images[0].reshape(shape)
        turned = [np.rot90(x, turns) for x in (grid, grid[::-1]) for turns in range(4)]
        distinct = dict.fromkeys(tuple(x.ravel()) for x in turned if x.shape == grid.shape)
        images += filter(is_symmetry, map(np.array, list(distinct)[1:]))
    classes = 2 if is_binary else CLASSES
    return {
        "lows": lows.tolist(),
        "scales": scales.tolist(),
        "classes": classes,
        "shapes": tuples.shapes_for(shape, classes, images),
        "symmetries": np.array(images).tolist(),
    }

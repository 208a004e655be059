"""Taking an environment through a recorded episode again. Records hold observations, not states."""

import contextlib
import copy
import itertools
import time
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from mcts_rl.arena.episodes import play_episode
from mcts_rl.compile.jit import Array
from mcts_rl.errors import Error, FileError, in_callers_terms
from mcts_rl.priors.reading import as_numbers
from mcts_rl.records.episode_sources import OneEpisode
from mcts_rl.worlds.episode import Episode
from mcts_rl.worlds.registry import start_episode

_SEEDS = 10_000  # tried for the reset
_DRAWS = 3000  # seeds tried for each step
_SECONDS = 3.0  # for either of those searches
_TRIAL_STEPS = 10  # in which to find the attribute that holds the observation


class Script(NamedTuple):
    """How to repeat an episode."""

    recorded: OneEpisode
    seed: int
    draws: Mapping[int, int] = {}  # for each step, a seed that gives its recorded outcome
    attribute: str = ""  # the environment's attribute to set to each recorded observation

    def follow(self, env: Any, choose: Callable[[Episode, int], Any]) -> Episode:
        """`choose` is told each step's number, and returns an action, or None to stop."""
        episode = start_episode(env, self.seed)
        steps = itertools.count()

        def next_action(_: int) -> Any:
            if (step := next(steps)) < len(self.recorded.actions) and self.attribute:
                _write(episode, self.attribute, self.recorded.observations[step])
            action = choose(episode, step)
            if step in self.draws:
                reseed(episode.subject, self.draws[step])
            return action

        play_episode(episode, next_action)
        return episode

    def action_at(self, step: int) -> Any:
        return self.recorded.actions[step] if step < len(self.recorded.actions) else None


def reseed(env: Any, seed: int) -> None:
    env.unwrapped.np_random = np.random.default_rng(seed)


def _like(model: Any, row: Array) -> Any:
    """`row` with the type and shape of `model`."""
    if isinstance(model, np.ndarray | np.generic):
        return row.reshape(model.shape).astype(model.dtype)[()]
    return type(model)(row.tolist() if isinstance(model, tuple | list) else row[0])


def _write(episode: Episode, attribute: str, row: Array) -> None:
    base = episode.subject.unwrapped
    setattr(base, attribute, _like(getattr(base, attribute), row))
    episode.view = _like(episode.view[0], row), episode.view[1]


def _matches(observation: Any, row: Array) -> bool:
    numbers = as_numbers(observation)
    return numbers.shape == row.shape and np.allclose(numbers, row, 1e-4, 1e-5)


def steps_repeated(env: Any, script: Script) -> int:
    """How many of the recorded observations come again, each with a legal action."""
    count = 0
    rows = script.recorded.observations

    def choose(episode: Episode, step: int) -> Any:
        nonlocal count
        if step == len(rows) or not _matches((shown := episode.shown())[0], rows[step]):
            return None
        mask = shown[1]
        action = script.action_at(step)
        if not episode.forgives and mask is not None and not np.ravel(mask)[action]:
            return None
        count += 1
        return action

    script.follow(env, choose)
    return count


def find_script(env: Any, recorded: OneEpisode) -> Script:
    """Try one seed for the episode, then a seed for each step, then setting the state directly."""
    end = time.perf_counter() + _SECONDS
    best = 0, 0
    for seed in range(_SEEDS) if recorded.seed is None else [recorded.seed]:
        if (count := steps_repeated(env, Script(recorded, seed))) == len(recorded.actions):
            return Script(recorded, seed)
        best = max(best, (count, seed))
        if time.perf_counter() > end:
            break
    if hasattr(env, "observation_space") and not callable(env.observation_space):
        found = _by_drawing(env, Script(recorded, best[1])) if best[0] else None
        if found := found or _by_setting(env, Script(recorded, best[1])):
            return found
    remedy = f"give the {in_callers_terms('options', '--set options')} that it was played with"
    if recorded.seed is None:
        remedy += ", and save each reset's seed in an array named seeds"
    raise FileError(
        f"cannot repeat {recorded.place}: step {best[0] + 1} has another observation; {remedy}"
    )


def _draws_random(env: Any, action: Any) -> bool:
    before = (trial := copy.deepcopy(env)).unwrapped.np_random.bit_generator.state
    trial.step(action)
    return before != trial.unwrapped.np_random.bit_generator.state


def _by_drawing(env: Any, script: Script) -> Script | None:
    draws: dict[int, int] = {}
    rows = script.recorded.observations

    def gives(episode: Episode, step: int, seed: int) -> bool:
        reseed(trial := copy.deepcopy(episode.subject), seed)
        observation, _, *ended, _ = trial.step(script.action_at(step))
        return not any(ended) and _matches(observation, rows[step + 1])

    def choose(episode: Episode, step: int) -> Any:
        if step + 1 >= len(rows):
            return None
        end = time.perf_counter() + _SECONDS
        seeds = range(step * _DRAWS, (step + 1) * _DRAWS)
        tried = (seed for seed in seeds if time.perf_counter() < end)
        if (seed := next((x for x in tried if gives(episode, step, x)), None)) is None:
            return None
        draws[step] = seed
        return script.action_at(step)

    with contextlib.suppress(Exception):  # it may not be one that can be copied
        (script := script._replace(draws=draws)).follow(env, choose)
    return script if steps_repeated(env, script) == len(rows) else None


def _by_setting(env: Any, script: Script) -> Script | None:
    """Find the attribute that equals the observation, and set it from the record at each step.

    A step that draws no random numbers must still lead to the next observation.
    """
    rows = script.recorded.observations
    names = list(vars(env.unwrapped))
    seen: set[bytes] = set()
    faults: list[int] = []

    def compare(episode: Episode, step: int) -> Any:
        numbers = as_numbers(episode.view[0])
        held = vars(episode.subject.unwrapped)
        seen.add(numbers.tobytes())
        names[:] = [x for x in held if (x in names or not step) and _holds(held[x], numbers)]
        return script.action_at(step) if step < _TRIAL_STEPS else None

    def check(episode: Episode, step: int) -> Any:
        if (action := script.action_at(step)) is not None and step + 1 < len(rows):
            with contextlib.suppress(Exception):
                observation = copy.deepcopy(episode.subject).step(action)[0]
                is_near = np.allclose(as_numbers(observation), rows[step + 1], 1e-3, 1e-3)
                if is_near or _draws_random(episode.subject, action):
                    return action
            faults.append(step)
        return None

    script.follow(env, compare)
    if len(names) != 1 or len(seen) < 2:
        return None
    (script := script._replace(attribute=names[0])).follow(env, check)
    return script if not faults and steps_repeated(env, script) == len(rows) else None


def _holds(value: Any, numbers: Array) -> bool:
    if isinstance(value, np.ndarray | np.generic | tuple | list | int | float):
        with contextlib.suppress(Error):
            return _matches(value, numbers)
    return False

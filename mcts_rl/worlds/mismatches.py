"""Noticing that the private copy, or the observation given, is not true to the real environment."""

import warnings
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from mcts_rl.compile.jit import Array
from mcts_rl.search.protocols import ENDED
from mcts_rl.worlds.env_simulator import EnvSimulator, Stored
from mcts_rl.worlds.episode import GymEpisode

_MOST_NUMBERS = 64  # that are compared, in an attribute or an observation
_FEWEST_VALUES = 3  # that an observed number must take, before it is matched to an attribute

_Place = tuple[int, str, int]  # a layer's depth, an attribute, and an index within it


def warn_of_mismatch(name: str, what: str) -> None:
    warnings.warn(
        f"a copy of {name} did not predict the {what} of a real step, so plans may be wrong. Keep "
        "all of its state in plain attributes, and none in globals, files or views of other memory",
        stacklevel=1,
    )


def warn_of_other_observation(name: str) -> None:
    warnings.warn(
        f"the observation is not the present one of this {name}. A Planner searches the "
        "environment that it was made with, so step that one, or make another Planner",
        stacklevel=1,
    )


def are_close(first: Any, second: Any, tolerance: float = 0.0) -> bool:
    """Whether they differ by no more than rounding and `tolerance`."""
    if isinstance(first, Mapping) and isinstance(second, Mapping):
        if first.keys() != second.keys():
            return False
        first, second = list(first.values()), [second[name] for name in first]
    if isinstance(first, tuple | list) and isinstance(second, tuple | list):
        pairs = zip(first, second, strict=False)
        return len(first) == len(second) and all(are_close(*pair, tolerance) for pair in pairs)
    one, other = np.asarray(first), np.asarray(second)
    if one.dtype.kind not in "biuf" or other.dtype.kind not in "biuf":
        return not isinstance(first, str) or first == second
    bounds = 1e-4 + tolerance, 1e-6 + tolerance
    return one.shape == other.shape and np.allclose(one, other, *bounds, equal_nan=True)


class Prediction(NamedTuple):
    """Of one real step, made with the real generator's numbers once the action has been chosen."""

    name: str
    observation: Any
    rewards: list[float]
    ended: bool
    generator: Any  # its state afterwards

    def check(self, episode: GymEpisode) -> None:
        if _generator_state(episode.subject) != self.generator:
            return  # the two drew different random numbers
        predicted = self.rewards, self.observation, self.ended
        real = episode.last_rewards(len(self.rewards)), episode.view[0], episode.player == ENDED
        names = "reward", "observation", "ending"
        for what, ours, theirs in zip(names, predicted, real, strict=True):
            if not are_close(ours, theirs):
                return warn_of_mismatch(self.name, what)


def predict(simulator: EnvSimulator, present: Stored, action: int, name: str) -> Prediction | None:
    """None if the step draws random numbers that cannot be known."""
    bits = simulator.chance.generator.bit_generator
    state = _generator_state(simulator.real)
    simulator.load(present)
    if state is not None:
        bits.state = state
    others = simulator.chance.mark(with_own=False)
    before = bits.state
    rewards = simulator.advance(action)
    if simulator.chance.mark(with_own=False) != others or (state is None and bits.state != before):
        return None
    ended = simulator.player == ENDED
    return Prediction(name, simulator.kept_observation(), rewards, ended, state and bits.state)


def _generator_state(env: Any) -> Any:
    bits = getattr(env.unwrapped._np_random, "bit_generator", None)
    return bits.state if isinstance(bits, np.random.PCG64) else None


class Shown:
    """Which numbers of an observation simply repeat an attribute, as far as some steps show."""

    def __init__(self) -> None:
        self._observations: list[Array] = []
        self._attributes: list[dict[_Place, float]] = []
        self._places: dict[int, list[_Place]] | None = None
        self.last: Any = None  # what those attributes held at the last plan

    def learn(self, simulator: EnvSimulator) -> None:
        if simulator.player != ENDED and self._places is None:
            self._observations.append(simulator.shown()[1].astype(np.float32))
            self._attributes.append(_numbers_in(simulator.replica.layers))

    def _found(self) -> dict[int, list[_Place]]:
        if self._places is None:
            self._places = {}
            sizes = set(map(len, self._observations))
            self._size = sizes.pop() if len(sizes) == 1 else None
            places_by_values: dict[tuple[Any, ...], list[_Place]] = {}
            for place in self._attributes[0] if self._size else ():
                places_by_values.setdefault(
                    tuple(x.get(place) for x in self._attributes), []
                ).append(place)
            for index in range(min(self._size or 0, _MOST_NUMBERS)):
                values = tuple(float(each[index]) for each in self._observations)
                if len(set(values)) >= _FEWEST_VALUES and values in places_by_values:
                    self._places[index] = places_by_values[values]
            self._observations, self._attributes = [], []
        return self._places

    def held(self, simulator: EnvSimulator) -> dict[int, set[Any]]:
        """For each such number, what its attributes hold at the cursor."""
        names = {name for places in self._found().values() for _, name, _ in places}
        numbers = _numbers_in(simulator.replica.layers, names)
        return {index: set(map(numbers.get, places)) for index, places in self._found().items()}

    def contradicts_state(self, simulator: EnvSimulator) -> bool:
        """Whether the cursor's observation is not that of its state.

        Once the state has moved on, it may have left the range in which those numbers agreed.
        """
        given = simulator.shown()[1].astype(np.float32)
        held = self.held(simulator)
        last, self.last = self.last, held
        if last is not None and last != held:
            return False
        if self._size is not None and len(given) != self._size:
            return last is None
        return 2 * sum(float(given[index]) not in held[index] for index in held) > len(held)


def _numbers_in(layers: list[Any], names: set[str] | None = None) -> dict[_Place, float]:
    numbers: dict[_Place, float] = {}
    for depth, layer in enumerate(layers):
        fields = vars(layer) | {"qpos": getattr(vars(layer).get("data"), "qpos", None)}
        for name in fields if names is None else names & fields.keys():
            value = fields[name]
            is_short = isinstance(value, tuple | list) and len(value) <= _MOST_NUMBERS
            is_listed = is_short and all(isinstance(x, int | float | np.number) for x in value)
            if is_listed or isinstance(value, int | float | np.number | np.ndarray):
                array = np.asarray(value)
                if array.dtype.kind in "biuf" and array.size <= _MOST_NUMBERS:
                    flat = array.ravel().astype(float).clip(-1e38, 1e38).astype(np.float32).tolist()
                    numbers |= {(depth, name, index): x for index, x in enumerate(flat)}
    return numbers

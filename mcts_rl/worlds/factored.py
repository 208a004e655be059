"""The `FactoredSimulator` over compiled rules, and over a Python environment."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from mcts_rl.compile.generator import seed_bits
from mcts_rl.compile.jit import Array, Record, address_of, expose_methods
from mcts_rl.compile.pinning import pin
from mcts_rl.errors import PriorError
from mcts_rl.games.rules.layout import GIVEN
from mcts_rl.games.simulator import CompiledSimulator
from mcts_rl.priors.reading import as_numbers
from mcts_rl.priors.workspace import Calls, no_calls
from mcts_rl.search.factored import Parts
from mcts_rl.search.protocols import ENDED
from mcts_rl.worlds.actions import Actions

_WHOLE, _SINGLE, _DOUBLE = range(3)


class CompiledFactors(NamedTuple):
    """Its methods run only in compiled code."""

    rules: CompiledSimulator
    parts: Parts
    chance: Record
    guide: Calls
    mask_at: int
    numbers_at: int  # 0 if the rules show no observations
    precision: int  # of a Box
    whole: Array  # int64 [D], where the rules read an action; empty for a Box
    real: Array  # float64 [D], the same for a Box
    observed: Array  # float64, the observation
    reward: Array  # float64 [1]

    def save(self, slot: int) -> None:
        self.rules.save(slot)

    def restore(self, slot: int) -> None:
        self.rules.restore(slot)

    def seed(self, key: int) -> None:
        seed_bits(self.chance, key)

    def allowed(self, mask: Array) -> None:
        self.rules.call(self.mask_at, 0, address_of(mask))

    def numbers(self, out: Array) -> None:
        if self.numbers_at:
            self.rules.call(self.numbers_at, 0, address_of(self.observed))
            for index in range(min(len(out), len(self.observed))):
                out[index] = self.observed[index]

    def suggest(self, row: Array, temperature: float, key: int) -> float:
        self.guide.ask(self.rules, 0)
        self.guide.pick(temperature, key, row)
        return self.guide.values[0]

    def act(self, row: Array) -> tuple[float, bool]:
        for part in range(len(self.whole)):
            self.whole[part] = self.parts.centres[part] + row[part]
        for part in range(len(self.real)):
            value = self.parts.centres[part] + self.parts.scales[part] * row[part]
            if self.precision != _DOUBLE:
                value = np.rint(value) if self.precision == _WHOLE else np.float32(value)
            self.real[part] = value
        ended = self.rules.step(GIVEN, self.reward) == ENDED
        return self.reward[0], ended


expose_methods(CompiledFactors)


def compiled_factors(
    rules: CompiledSimulator,
    kernels: Any,
    space: Record,
    actions: Actions,
    observes: bool,
    advisor: Any,
) -> CompiledFactors:
    layout = kernels.layout
    action = space["action"].reshape(-1)
    kind = layout.action_space.dtype
    is_box = not len(layout.sizes)
    factors = CompiledFactors(
        rules=getattr(rules, "_value", rules),
        parts=actions.parts,
        chance=space["chance"],
        guide=advisor.calls if advisor else no_calls(),
        mask_at=kernels["mask"] if "legal" in layout.functions else 0,
        numbers_at=kernels["numbers"] if observes and "observe" in layout.functions else 0,
        precision=_WHOLE if kind.kind != "f" else _DOUBLE if kind.itemsize == 8 else _SINGLE,
        whole=np.zeros(0, np.int64) if is_box else action,
        real=action if is_box else np.zeros(0),
        observed=np.zeros(layout.observation_size),
        reward=np.zeros(1),
    )
    return pin(factors, keeps=advisor)


class PythonFactors:
    def __init__(
        self, simulator: Any, actions: Actions, seed: Callable[[int], Any], advisor: Any
    ) -> None:
        self.save, self.restore, self.seed = simulator.save, simulator.restore, seed
        self._simulator = simulator
        self._actions = actions
        self.parts = actions.parts
        self.suggest = advisor and functools.partial(advisor.suggest, simulator)

    def allowed(self, mask: Array) -> None:
        self._actions.write_mask(self._simulator.legal_actions(), mask)

    def numbers(self, out: Array) -> None:
        write_numbers(self._simulator.observation(), out)

    def act(self, row: Array) -> tuple[float, bool]:
        simulator = self._simulator
        rewards = simulator.advance(self._actions.choice(row, simulator.legal_actions))
        return rewards[0], bool(simulator.player == ENDED or simulator.is_late())


def write_numbers(observation: Any, out: Array) -> None:
    """Write as many of the observation's numbers as fit, and pad with NaN."""
    numbers = observed_numbers(observation)[: len(out)]
    out[: len(numbers)] = numbers
    if len(numbers) < len(out):
        out[len(numbers) :] = np.nan


def observed_numbers(observation: Any) -> Array:
    """The observation as a flat array, which is empty if it is not made of numbers."""
    if type(observation) is np.ndarray and observation.dtype.kind in "biuf":
        return observation.ravel()
    try:
        return np.zeros(0) if observation is None else as_numbers(observation)
    except PriorError:
        return np.zeros(0)

"""The random numbers that a simulated environment draws, in place of its own."""

import contextlib
import random
import sys
import types
from collections.abc import Iterator
from typing import Any

import numpy as np

GENERATORS = (np.random.Generator, np.random.RandomState, np.random.BitGenerator, random.Random)

# ruff: noqa: NPY002  (environments do use NumPy's global generator)


class Chance:
    """One generator of each kind. A copy of an environment gets these, never its original's."""

    def __init__(self) -> None:
        self._bits = np.random.PCG64(0)
        self.generator = np.random.Generator(self._bits)
        self._legacy = np.random.RandomState(self._bits)
        self._python, self._seed = random.Random(0), 0

    def stand_in(self, original: object) -> object:
        own = (self.generator, self._legacy, self._bits, self._python)
        return next(
            x for kind, x in zip(GENERATORS, own, strict=True) if isinstance(original, kind)
        )

    def lend_to(self, holder: object, depth: int = 4) -> list[tuple[Any, Any, object]]:
        """Put these generators in place of any within `holder`. Return (where, key, original)s."""
        inside = holder if isinstance(holder, dict | list) else getattr(holder, "__dict__", None)
        if not isinstance(inside, dict | list) or callable(holder) or depth == 0:
            return []
        replaced = []
        for key, held in list(inside.items() if isinstance(inside, dict) else enumerate(inside)):
            if not isinstance(held, GENERATORS):
                replaced += (
                    [] if isinstance(held, types.ModuleType) else self.lend_to(held, depth - 1)
                )
            elif held is not self.stand_in(held):
                inside[key] = self.stand_in(held)
                replaced.append((inside, key, held))
        return replaced

    def seed(self, seed: int) -> None:
        """Seed these generators and the process's global ones. Call it inside `borrowed`."""
        self._seed, self._bits.state = seed, np.random.PCG64(seed).state
        self._legacy.set_state({**self._bits.state, "has_gauss": 0, "gauss": 0.0})
        python, numpy, process, tensors = self.generator.integers(2**32, size=4).tolist()
        self._python.seed(python)
        np.random.seed(numpy)
        random.seed(process)
        if torch := sys.modules.get("torch"):
            torch.default_generator.manual_seed(tensors)

    def reseed(self) -> None:
        """Go back to where the last `seed` left every generator."""
        self.seed(self._seed)

    def mark(self) -> object:
        """A value that changes whenever a random number is drawn."""
        numpy: Any = np.random.get_state(legacy=True)
        torch = sys.modules.get("torch")
        tensors = torch.get_rng_state().numpy().tobytes() if torch else None
        pythons = self._python.getstate(), random.getstate()
        return self._bits.state, pythons, numpy[1].tobytes(), numpy[2:], tensors


@contextlib.contextmanager
def borrowed() -> Iterator[None]:
    """Put the process's global generators back as they were, afterwards."""
    torch = sys.modules.get("torch")
    numpy, python = np.random.get_state(), random.getstate()
    tensors = torch.get_rng_state() if torch else None
    try:
        yield
    finally:
        np.random.set_state(numpy)
        random.setstate(python)
        if torch:
            torch.set_rng_state(tensors)

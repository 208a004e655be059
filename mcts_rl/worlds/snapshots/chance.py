"""The random numbers that a simulated environment draws, in place of its own."""

import contextlib
import gc
import logging
import pickle
import random
import sys
import types
from collections.abc import Callable, Container, Iterable, Iterator
from typing import Any

import gymnasium as gym
import numpy as np

from mcts_rl.worlds.snapshots.functions import closure_of, methods_of

_GENERATORS = (np.random.Generator, np.random.RandomState, np.random.BitGenerator, random.Random)
_CALLS_BEFORE_LOOKING = 20  # of `follow`, before it finds which generators are in use
_SPREAD = 0x2360ED051FC65DA44385DF649FCCF645  # PCG64's multiplier; it spreads a key over 128 bits
_NO_PARTS = (type, types.ModuleType, logging.Logger, str, int, float, type(None))


def is_generator(kind: type) -> bool:
    torch = sys.modules.get("torch")
    return issubclass(kind, (*_GENERATORS, torch.Generator) if torch else _GENERATORS)


def parts_of(whole: Any, is_leaf: Callable[[Any], bool]) -> Iterator[Any]:
    """Every object that `whole` holds, at any depth. Classes, modules and globals are not held."""
    waiting, met = [whole], {id(whole)}
    while waiting:
        holder = waiting.pop()
        if issubclass(type(holder), np.ndarray):
            held = list(holder.flat) if holder.dtype.hasobject else []
        elif type(holder) is types.FunctionType:
            held = list(holder.__closure__ or ())
        else:
            held = gc.get_referents(holder)
        for part in held:
            if id(part) not in met and not issubclass(type(part), _NO_PARTS):
                met.add(id(part))
                yield part
                waiting += [] if is_leaf(part) else [part]


class Chance:
    """One generator of each kind. A copy of an environment gets these, never its original's.

    Generators that a copy reaches without holding them cannot be replaced: the process's global
    ones, and any in the `classes` or their modules. Those are borrowed, reseeded and put back.
    """

    def __init__(self, classes: Iterable[type] = (), bits: Any = np.random.PCG64) -> None:
        self._bits = bits(0)
        self.generator = np.random.Generator(self._bits)
        self._legacy = np.random.RandomState(self._bits)
        self._python = random.Random(0)
        self._seed = 0
        self._outside = [random, np.random, *_within_reach(list(classes))]
        self._followed = self._bits.state
        self._in_use = list[Any]()
        self._calls = 0

    def stand_in(self, original: object) -> object:
        own = (self.generator, self._legacy, self._bits, self._python)
        for kind, generator in zip(_GENERATORS, own, strict=True):
            if isinstance(original, kind):
                return generator
        return sys.modules["torch"].default_generator

    def lend_to(self, holder: object, depth: int = 4) -> list[tuple[Any, Any, object]]:
        """Put these generators in place of any within `holder`. Return (where, key, original)s."""
        inside = holder if isinstance(holder, dict | list) else getattr(holder, "__dict__", None)
        if not isinstance(inside, dict | list) or callable(holder) or depth == 0:
            return []
        replaced = []
        for key, held in list(inside.items() if isinstance(inside, dict) else enumerate(inside)):
            if not isinstance(held, (*_GENERATORS, types.ModuleType)):
                replaced += self.lend_to(held, depth - 1)
            elif isinstance(held, _GENERATORS) and held is not self.stand_in(held):
                inside[key] = self.stand_in(held)
                replaced.append((inside, key, held))
        return replaced

    def reseed_within(self, holder: object, real: Container[int] = ()) -> bool:
        """Give fresh states to the generators that could not be replaced. Return whether any were.

        `real` holds the ids of the original's own, which a copy must not hold.
        """
        parts = parts_of(holder, lambda x: is_generator(type(x)) or isinstance(x, gym.Space))
        others = [x for x in parts if is_generator(type(x)) and x is not self.stand_in(x)]
        for other in others:
            if id(other) in real:
                raise TypeError("a copy of it shares its random generator with the original")
            _seed(other, int(self.generator.integers(2**32)))
        return bool(others)

    @contextlib.contextmanager
    def borrowing(self) -> Iterator[None]:
        """Put the outside generators back as they were, afterwards."""
        torch = sys.modules.get("torch")
        tensors = torch.get_rng_state() if torch else None
        states = list(map(_state_of, self._outside))
        try:
            yield
        finally:
            for generator, state in zip(self._outside, states, strict=True):
                _set_state(generator, state)
            if torch:
                torch.set_rng_state(tensors)

    def seed(self, seed: int) -> None:
        """Seed every generator. Call it while `borrowing`."""
        self._seed = seed
        if type(self._bits) is np.random.MT19937:  # this is far quicker
            self._legacy.seed(seed % 2**32)
        else:  # `generator` shares these bits
            self._legacy.set_state({**type(self._bits)(seed).state, "has_gauss": 0, "gauss": 0.0})
        *seeds, tensors = self.generator.integers(2**32, size=len(self._outside) + 2).tolist()
        for generator, own in zip((self._python, *self._outside), seeds, strict=True):
            _seed(generator, own)
        if torch := sys.modules.get("torch"):
            torch.default_generator.manual_seed(tensors)

    def follow(self, key: int) -> None:
        """`seed` for a single step: far quicker, as it passes over unused generators."""
        if self._calls == _CALLS_BEFORE_LOOKING:
            others = self._python, *self._outside
            states = [pickle.dumps(_state_of(x)) for x in others]
            self.reseed()
            pairs = zip(others, states, strict=True)
            self._in_use = [x for x, state in pairs if pickle.dumps(_state_of(x)) != state]
        self._calls += 1
        key = int(key)
        self._followed["state"]["state"] = key * _SPREAD % 2**128
        self._bits.state = self._followed
        for number, generator in enumerate(self._in_use):
            _seed(generator, (key + number) % 2**32)

    def reseed(self) -> None:
        """Go back to where the last `seed` left every generator."""
        self.seed(self._seed)

    def mark(self, with_own: bool = True) -> object:
        """A value that changes whenever a random number is drawn; by `generator` if `with_own`."""
        torch = sys.modules.get("torch")
        tensors = torch.get_rng_state().numpy().tobytes() if torch else None
        states = map(_state_of, (*[self.generator] * with_own, self._python, *self._outside))
        return tensors, [pickle.dumps(x) if isinstance(x, dict) else x for x in states]


def _seed(generator: Any, seed: int) -> None:
    if isinstance(bits := getattr(generator, "bit_generator", generator), np.random.BitGenerator):
        bits.state = type(bits)(seed).state
    else:
        getattr(generator, "manual_seed", generator.seed)(seed)


def _state_of(generator: Any) -> Any:
    if isinstance(generator, np.random.Generator):
        return generator.bit_generator.state
    return generator.getstate() if hasattr(generator, "getstate") else generator.get_state(False)


def _set_state(generator: Any, state: Any) -> None:
    if isinstance(generator, np.random.Generator):
        generator.bit_generator.state = state
    else:
        (generator.setstate if hasattr(generator, "setstate") else generator.set_state)(state)


def _within_reach(classes: list[type]) -> list[Any]:
    """The generators that methods can name: in their class, their module or their closure."""
    members = [x for kind in classes for base in kind.__mro__ for x in vars(base).values()]
    methods = [method for kind in classes for method in methods_of(kind)]
    for names in {id(method.__globals__): method.__globals__ for method in methods}.values():
        members += names.values()
    members += [held for method in methods for held in closure_of(method).values()]
    kinds = (np.random.Generator, np.random.RandomState, random.Random)
    return list({id(member): member for member in members if type(member) in kinds}.values())

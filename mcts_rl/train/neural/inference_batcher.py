"""Many searches at once, which share each call of a torch network.

Each runs on a thread, and waits until all have asked. So the batches do not depend on timing.
"""

import copy
import functools
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import numpy as np

from mcts_rl.compile.jit import Array
from mcts_rl.priors.networks import Network

T = TypeVar("T")


class _Abandoned(Exception):
    """Ends a search because another one failed."""


class _Batcher:
    def __init__(self, network: Network, count: int) -> None:
        self._judge = network.judge
        self._present = count
        self.fault = False
        self._asked: dict[int, Array] = {}
        self._answers: dict[int, tuple[Array, Array]] = {}
        self._changed = threading.Condition()

    def ask(self, index: int, inputs: Array) -> tuple[Array, Array]:
        with self._changed:
            self._asked[index] = inputs
            self._answer_if_all_asked()
            self._changed.wait_for(lambda: index in self._answers or self.fault)
            if self.fault:
                raise _Abandoned
            return self._answers.pop(index)

    def leave(self, fault: bool) -> None:
        with self._changed:
            self._present = self._present - 1
            self.fault = self.fault or fault
            try:
                self._answer_if_all_asked()
            except BaseException:
                self.fault = True
                raise
            finally:
                self._changed.notify_all()

    def _answer_if_all_asked(self) -> None:
        if self._asked and len(self._asked) == self._present and not self.fault:
            asked, self._asked = dict(sorted(self._asked.items())), {}
            ends = np.cumsum([len(inputs) for inputs in asked.values()])[:-1]
            parts = (
                np.split(part, ends) for part in self._judge(np.concatenate([*asked.values()]))
            )
            self._answers |= zip(asked, zip(*parts, strict=True), strict=True)
            self._changed.notify_all()


def run_batched(network: Network, searches: Sequence[Callable[[Network], T]]) -> list[T]:
    batcher = _Batcher(network, len(searches))

    def run(index: int) -> T:
        own = copy.copy(network)
        fault = True
        own.judge = functools.partial(batcher.ask, index)
        try:
            result, fault = searches[index](own), False
            return result
        finally:
            batcher.leave(fault)

    with ThreadPoolExecutor(len(searches)) as threads:
        try:
            futures = [threads.submit(run, index) for index in range(len(searches))]
            faults = [future.exception() for future in futures]
        except BaseException:
            batcher.leave(True)
            raise
    if cause := next((f for f in faults if f and not isinstance(f, _Abandoned)), None):
        raise cause
    return [future.result() for future in futures]

"""Running `Rules` from Python, one call at a time: compiled, or uncompiled for a debugger."""

import math
from typing import Any

import numpy as np
from gymnasium import spaces

from mcts_rl.compile.generator import numpy_generator
from mcts_rl.compile.jit import Array, Record
from mcts_rl.errors import EnvError
from mcts_rl.games.game import HEADER
from mcts_rl.games.rules import faults
from mcts_rl.games.rules.fields import Fields, fields_of
from mcts_rl.games.rules.kernels import Kernels, run, seed_space
from mcts_rl.games.rules.layout import GIVEN, NO_LIMIT, Layout, new_bytes
from mcts_rl.search.protocols import ENDED


class Runner:
    """It takes `state` and `params` as bytes. It keeps neither, so copies can share it."""

    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        names = layout.space.names or ()
        self._space = np.dtype([(x, layout.space[x]) for x in names[:-2]], align=True)

    def __deepcopy__(self, _: Any) -> "Runner":
        return self

    def __reduce__(self) -> tuple[type, tuple[Layout]]:
        """Another process compiles its own, or finds it in the cache."""
        return type(self), (self.layout,)

    def _new_space(self, seed: int | None = None) -> tuple[Array, Record]:
        memory = np.zeros(self._space.itemsize, np.uint8)
        if seed is not None:
            seed_space(memory, seed)
        return memory, memory.view(self._space)[0]

    def new_state(self) -> Array:
        state = new_bytes(self.layout.state)
        state.view(self.layout.state)["steps_left"] = NO_LIMIT
        return state

    def own(self, state: Array) -> Fields:
        """The user's part."""
        return Fields(state.view(self.layout.state)[0]["own"])

    @staticmethod
    def header(state: Array) -> Record:
        return state[: HEADER.itemsize].view(HEADER)[0]


class CompiledRunner(Runner):
    def __init__(self, layout: Layout) -> None:
        super().__init__(layout)
        self.kernels = Kernels(layout)

    def _call(
        self, name: str, state: Array, params: Array, space: Array, number: int, out: Array
    ) -> int:
        return run(self.kernels[name], state, params, space, number, out.view(np.uint8))

    def start(self, params: Array, seed: int) -> Array:
        state = self.new_state()
        space = self._new_space(seed)[0]
        self._call("start", state, params, space, 0, space)
        return state

    def step(self, state: Array, params: Array, action: Any, seed: int | None) -> list[float]:
        memory, space = self._new_space(seed)
        rewards = np.empty(self.layout.players)
        space["action"] = action
        self._call("step", state, params, memory, GIVEN, rewards)
        return rewards.tolist()

    def observe(self, state: Array, params: Array, player: int) -> Any:
        memory, space = self._new_space()
        self._call("observe", state, params, memory, player, memory)
        return self.layout.observation_in(space["observation"])

    def mask(self, state: Array, params: Array) -> Array:
        mask = np.empty(self.layout.mask_size, np.int8)
        self._call("mask", state, params, self._new_space()[0], 0, mask)
        return mask

    def resample(self, state: Array, params: Array, seed: int) -> None:
        space = self._new_space(seed)[0]
        self._call("resample", state, params, space, 0, space)


class PythonRunner(Runner):
    def _call(self, name: str, state: Array, params: Array, *others: Any) -> Any:
        function = self.layout.functions[name]
        view = params.view()
        view.flags.writeable = name == "start"
        returned = function(self.own(state), fields_of(view, self.layout.params), *others)
        is_whole = isinstance(returned, int | np.integer) and not isinstance(returned, bool)
        if not (is_whole if name == "step" else returned is None or (is_whole and name == "start")):
            raise faults.wrong_return(function, name, repr(returned))
        if is_whole and not (ENDED if name == "step" else 0) <= returned < self.layout.players:
            raise EnvError(faults.NO_PLAYER)
        return returned

    def _rng(self, seed: int | None) -> np.random.Generator:
        return numpy_generator(self._new_space(seed)[1]["chance"])

    def start(self, params: Array, seed: int) -> Array:
        state = self.new_state()
        self.header(state)["player"] = self._call("start", state, params, self._rng(seed)) or 0
        return state

    def step(self, state: Array, params: Array, action: Any, seed: int | None) -> list[float]:
        layout = self.layout
        rewards = np.zeros(self.layout.players)
        given = int(action) if layout.is_discrete else np.array(action, layout.action.base)
        player = self._call("step", state, params, given, self._rng(seed), rewards)
        if not (np.isfinite(rewards).all() and abs(rewards).max() <= layout.max_return):
            raise EnvError(faults.BAD_REWARD)
        if layout.zero_sum and len(rewards) == 2 and not math.isclose(rewards[0], -rewards[1]):
            raise EnvError(faults.NOT_ZERO_SUM)
        if player == ENDED:
            self.header(state)["over"] = True
        else:
            self.header(state)["player"] = player
        return rewards.tolist()

    def observe(self, state: Array, params: Array, player: int) -> Any:
        record = self._new_space()[1]["observation"]
        is_dict = isinstance(self.layout.observation_space, spaces.Dict)
        self._call("observe", state, params, player, Fields(record) if is_dict else record["out"])
        return self.layout.observation_in(record)

    def mask(self, state: Array, params: Array) -> Array:
        mask = np.full(self.layout.mask_size, "legal" not in self.layout.functions)
        if "legal" in self.layout.functions:
            self._call("legal", state, params, mask)
        return mask.astype(np.int8)

    def resample(self, state: Array, params: Array, seed: int) -> None:
        player = int(self.header(state)["player"])
        self._call("resample_hidden", state, params, player, self._rng(seed))

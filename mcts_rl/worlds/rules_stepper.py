"""Compiled `Rules` stepped from Python, for graph search and for users' functions."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from mcts_rl.compile.jit import Array, Record, address_of, kernel, prepare
from mcts_rl.games.rules.fields import numbers_in
from mcts_rl.games.rules.kernels import Kernels
from mcts_rl.games.rules.layout import GIVEN, OWN_AT
from mcts_rl.games.simulator import CompiledSimulator
from mcts_rl.search.protocols import ENDED, PythonSimulator
from mcts_rl.search.tree import SEEN
from mcts_rl.worlds.actions import ROWS


@kernel
def _call(simulator: CompiledSimulator, at: int, number: int, out: int) -> int:
    return simulator.call(at, number, out)


@kernel
def _redraw(simulator: CompiledSimulator) -> None:
    simulator.redraw()


@kernel
def _key(simulator: CompiledSimulator, at: int, seen: Record) -> None:
    simulator.call(at, 0, address_of(seen))


class RulesStepper(PythonSimulator):
    """It shares its cursor, and the `space` of its kernels, with `compiled`."""

    def __init__(self, compiled: CompiledSimulator, kernels: Kernels, space: Record) -> None:
        super().__init__()
        self._compiled, self._kernels, self._layout = compiled, kernels, kernels.layout
        self._space = space
        self._bytes = compiled.memory.data
        self.record = compiled.memory.view(self._layout.state)[0]
        self._header = compiled.memory[:8].view(np.int32).data
        self._own = self._bytes[OWN_AT:]
        self._rewards = np.zeros(self._layout.players)
        self._actions = np.zeros(self._layout.actions.count, np.int32)
        self._seen = np.zeros(1, SEEN)
        self._places = [x.ctypes.data for x in (self._rewards, self._actions, self._seen)]
        self.version = 0  # of the parameters
        self.has_hidden_outcomes = False
        prepare(_call, compiled, 0, 0, 0)

    def follow(self, compiled: CompiledSimulator) -> None:
        """Take a simulator that has the same cursor, and other roots."""
        self._compiled = compiled

    @property
    def player(self) -> int:  # type: ignore[override]
        return ENDED if self._header[1] else self._header[0]

    def stored(self) -> bytes:
        return self._bytes.tobytes()

    def load(self, stored: bytes) -> None:
        self._bytes[:] = stored

    def redraw(self) -> None:
        if self._compiled.resample_at or self._compiled.root_count[0]:
            _redraw(self._compiled)

    def advance(self, action: Any) -> list[float]:
        if type(action) in ROWS:
            self._space["action"] = self._layout.actions.value(action, ())
            action = GIVEN
        _call(self._compiled, self._compiled.step_at, int(action), self._places[0])
        return self._rewards.tolist()

    def legal_actions(self) -> Sequence[int]:
        actions: Any = self._layout.actions
        if "legal" not in self._layout.functions:
            return actions.every
        if not actions.sampled:
            return self.candidates()
        mask = np.empty(self._layout.mask_size, np.int8)
        _call(self._compiled, self._kernels["mask"], 0, mask.ctypes.data)
        return actions.legal(mask)

    def candidates(self) -> Sequence[int]:
        count = _call(self._compiled, self._compiled.legal_at, 0, self._places[1])
        return self._actions[:count].tolist()

    def observation(self) -> Any:
        _call(self._compiled, self._kernels["observe"], self._header[0], 0)
        return self._layout.observation_in(self._space["observation"])

    def surveyed(self) -> Any:
        shows = "observe" in self._layout.functions
        return self.observation() if shows else numbers_in(self.record["own"])

    def variables(self) -> tuple[Hashable, ...]:
        fields = self.record["own"].item()
        return self.version, *(x if np.isscalar(x) else np.array(x).tobytes() for x in fields)

    def key(self, seen: Record) -> None:
        _key(self._compiled, self._compiled.key_at, seen)

    def shown(self) -> tuple[Hashable, None]:
        _call(self._compiled, self._compiled.key_at, 0, self._places[2])
        return self._seen.tobytes()[:8], None

    def observed_point(self) -> Array | None:
        self.shown()
        seen = self._seen.copy()[0]
        return seen["point"][: seen["size"]] if 0 < seen["size"] <= len(seen["point"]) else None

    def information(self) -> Hashable:
        _call(self._compiled, self._compiled.key_at, 0, self._places[2])
        return self._seen.tobytes()[:16]

    def state_key(self) -> Hashable:
        """Keys leave out the time; graph search counts it."""
        return self.version, self._own.tobytes()

    def roll_out_quickly(
        self, steps_left: int, gamma: float, moves: Array
    ) -> tuple[int, Sequence[float], float]:
        self._space["gamma"] = gamma
        count = _call(self._compiled, self._kernels["rollout"], int(steps_left), moves.ctypes.data)
        return count, self._space["returns"].tolist(), float(self._space["discount"])

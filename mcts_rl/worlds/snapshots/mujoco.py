"""Snapshots of MuJoCo environments."""

import copy
import re
from typing import Any

import numpy as np

from mcts_rl.worlds.snapshots.chance import Chance
from mcts_rl.worlds.snapshots.copying import Copier
from mcts_rl.worlds.snapshots.engines import Engine, buffers_of, is_foreign

# Results of the last step that Gymnasium's environments read before they take the next. They lag
# the positions by one substep, so computing them afresh would change Ant's and Humanoid's rewards.
_READ_BEFORE_STEPPING = ("xpos", "xipos")

_SCENERY = ("tex_", "mesh_", "bvh_", "skin_")  # large arrays that a step is taken not to change


class ModelValues:
    """The numbers of a model, which a step may change. Snapshots share them while it does not."""

    def __init__(self, model: Any) -> None:
        names = [name for name in dir(model) if not name.startswith(("_", *_SCENERY))]
        arrays = [x for name in names if isinstance(x := getattr(model, name), np.ndarray)]
        self._views: list[Any] = [
            x.reshape(-1).view(np.uint8) for x in arrays if x.size and x.flags.writeable
        ]
        self._options = model.opt
        self._latest = (b"", None)

    def capture(self) -> tuple[bytes, Any]:
        values = b"".join(self._views)
        if (values, self._options) != self._latest:
            self._latest = values, copy.copy(self._options)
        return self._latest

    def restore(self, saved: tuple[bytes, Any]) -> None:
        if self.capture() == saved:
            return
        ends = np.cumsum([len(view) for view in self._views])
        values, options = saved
        for view, end in zip(self._views, ends, strict=True):
            view[:] = np.frombuffer(values[end - len(view) : end], np.uint8)
        for name in (name for name in dir(options) if not name.startswith("_")):
            setattr(self._options, name, getattr(options, name))


class WholeMujoco(Engine):
    """Copies all of the simulation's data."""

    name, has_keys = "mujoco", False

    def __init__(self, env: Any, chance: Chance) -> None:
        import mujoco

        super().__init__(env, chance)
        self._mujoco = mujoco
        self._saved_model = np.zeros(0, np.uint8)

    def stand_ins(self) -> dict[int, Any]:
        """The model is copied again whenever it has changed, as a reset may randomise it."""
        saved = np.zeros(self._mujoco.mj_sizeModel(self._original.model), np.uint8)
        self._mujoco.mj_saveModel(self._original.model, None, saved)
        if not np.array_equal(saved, self._saved_model):
            self._saved_model, self._model = saved, copy.copy(self._original.model)
            self._data = self._mujoco.MjData(self._model)
            self._values = ModelValues(self._model)
            self._real_values = self._values.capture()
        return {id(self._original.model): self._model, id(self._original.data): self._data}

    def relocate(self, view: Any) -> Any:
        real, model = self._original, self._model
        if found := re.fullmatch(r"_Mj(Data|Model)(\w+)Views", type(view).__name__):
            return getattr(self._data if found[1] == "Data" else model, found[2].lower())(view.id)
        if view is real.model.opt:
            return model.opt
        if isinstance(view, np.ndarray) and is_foreign(view):
            for ours, theirs in (
                (self._data, real.data),
                (model, real.model),
                (model.opt, real.model.opt),
            ):
                for name, whole in buffers_of(theirs).items():
                    if 0 <= (offset := view.ctypes.data - whole.ctypes.data) < whole.nbytes:
                        memory = getattr(ours, name).reshape(-1)
                        return np.ndarray(view.shape, view.dtype, memory, offset, view.strides)
        return super().relocate(view)

    def read_original(self, copier: Copier) -> Any:
        self._values.restore(self._real_values)
        self._mujoco.mj_copyData(self._data, self._model, self._original.data)
        return self.capture()

    def capture(self) -> Any:
        return self._values.capture(), self._capture_data()

    def restore(self, state: Any) -> None:
        self._values.restore(state[0])
        self._restore_data(state[1])

    def _capture_data(self) -> Any:
        data = self._mujoco.MjData(self._model)
        self._mujoco.mj_copyData(data, self._model, self._data)
        return data

    def _restore_data(self, state: Any) -> None:
        self._mujoco.mj_copyData(self._data, self._model, state)

    def state_bytes(self) -> int:
        return self._data.nbuffer + 2**16


class Mujoco(WholeMujoco):
    """Saves only what the integrator needs, and what Gymnasium's own environments read."""

    def _capture_data(self) -> Any:
        mujoco = self._mujoco
        kind = self._mujoco.mjtState.mjSTATE_INTEGRATION
        physics = np.empty(mujoco.mj_stateSize(self._model, kind))
        mujoco.mj_getState(self._model, self._data, physics, kind)
        return physics, *(getattr(self._data, name).copy() for name in _READ_BEFORE_STEPPING)

    def _restore_data(self, state: Any) -> None:
        kind = self._mujoco.mjtState.mjSTATE_INTEGRATION
        self._mujoco.mj_setState(self._model, self._data, state[0], kind)
        for name, values in zip(_READ_BEFORE_STEPPING, state[1:], strict=True):
            getattr(self._data, name)[:] = values

    def state_bytes(self) -> int:
        return sum(part.nbytes for part in self._capture_data())

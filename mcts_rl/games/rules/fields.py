"""A record as Python code sees it: by attributes, and with the arithmetic of compiled code."""

import warnings
from typing import Any

import numpy as np

from mcts_rl.compile.jit import Array
from mcts_rl.errors import unknown


def _widened(value: Any) -> Any:
    """Compiled code adds two int8 as int64, where NumPy would overflow."""
    if isinstance(value, np.void):
        return Fields(value)
    if isinstance(value, np.ndarray):
        return value.view(_Array)
    if isinstance(value, np.integer) and value.itemsize < 8:
        return np.int64(value)
    return np.float64(value) if isinstance(value, np.floating) else value


def _exact(value: Any) -> Any:
    """NumPy refuses a Python integer that does not fit, where it may wrap one of its own."""
    return value.item() if isinstance(value, np.integer) else getattr(value, "_record", value)


class Inexact(UserWarning):
    """A number was changed to fit its field."""


def _note_changes(stored: Any, given: Any) -> None:
    is_whole = getattr(stored, "dtype", np.dtype(float)).kind in "iu"
    if is_whole and type(given) is not int and np.any(np.asarray(stored) != np.asarray(given)):
        message = f"{np.asarray(given)} became {np.asarray(stored)} in a field of {stored.dtype}"
        warnings.warn(message, Inexact, stacklevel=3)


def _in_place(operation: Any) -> Any:
    """An in-place operator that reports overflow, where NumPy's would silently wrap round."""

    def apply(array: Any, other: Any) -> Any:
        wide = array.astype(np.int64) if array.dtype.kind in "iu" else array
        array[...] = operation(wide, other)
        return array

    return apply


class _Array(np.ndarray[Any, Any]):
    def __getitem__(self, index: Any) -> Any:
        return _widened(super().__getitem__(index))

    def __setitem__(self, index: Any, value: Any) -> None:
        super().__setitem__(index, value := _exact(value))
        _note_changes(super().__getitem__(index), value)

    __iadd__, __isub__, __imul__ = map(_in_place, (np.add, np.subtract, np.multiply))

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        return _widened(array[()]) if return_scalar or not array.ndim else array.view(_Array)

    def __repr__(self) -> str:
        return repr(self.view(np.ndarray))


class Fields:
    """A view of a record. `np.record` would hide a field that is named like one of its methods."""

    __slots__ = ("_record",)
    _record: Any

    def __init__(self, record: Any) -> None:
        object.__setattr__(self, "_record", record)

    def __reduce__(self) -> tuple[Any, tuple[Array, Any]]:
        """A copy has its own memory. NumPy would ignore writes to an unpickled record."""
        memory = np.frombuffer(self._record.tobytes(), np.uint8).copy()
        return fields_of, (memory, self._record.dtype)

    def __getitem__(self, name: str) -> Any:
        return _widened(self._record[self._known(name)])

    def __setitem__(self, name: str, value: Any) -> None:
        self._record[self._known(name)] = value = _exact(value)
        if type(value) is not int:
            _note_changes(self._record[name], value)

    def __getattr__(self, name: str) -> Any:
        return self[name]

    __setattr__ = __setitem__

    def _known(self, name: str) -> str:
        if name not in self._record.dtype.fields:
            raise AttributeError(str(unknown("field", name, dir(self))))
        return name

    def __dir__(self) -> list[str]:
        return [name for name in self._record.dtype.names if name != "_"]

    def __repr__(self) -> str:
        return f"({', '.join(f'{name}={self._record[name].tolist()}' for name in self.__dir__())})"


def fields_of(memory: Array, dtype: np.dtype[Any]) -> Fields:
    return Fields(memory.view(dtype)[0])


def numbers_in(record: Any) -> Array:
    """All that a record holds, as float64."""
    if not record.dtype.names:
        return np.ravel(record).astype(np.float64)
    return np.concatenate([numbers_in(record[name]) for name in record.dtype.names])


def names_in(dtype: np.dtype[Any], name: str) -> list[str]:
    """What to call each of `numbers_in`."""
    if not dtype.base.names:
        return [f"{name}{list(index) if index else ''}" for index in np.ndindex(dtype.shape)]
    names = []
    for own in dtype.base.names:
        field = dtype.base[own]
        names += names_in(np.dtype((field.base, dtype.shape + field.shape)), f"{name}.{own}")
    return names

"""Sending the state of an environment's layers to a process with layers of the same classes."""

import io
import pickle
from typing import Any

import cloudpickle

from mcts_rl.errors import SettingError, argument, in_callers_terms


def cannot_send(name: str, cause: object) -> SettingError:
    return SettingError(
        f"cannot search {name} in several processes, as {cause}; leave out threads, workers and "
        f"{argument('cluster')}, and play several episodes at once with "
        f"{in_callers_terms('evaluate(jobs=...)', 'evaluate --jobs')} instead"
    )


def packed(layers: list[Any], extra: Any) -> bytes:
    """Wherever the attributes refer to a layer, they will refer to the receiver's."""
    depths = {id(layer): depth for depth, layer in enumerate(layers)}

    class Pickler(cloudpickle.Pickler):
        def persistent_id(self, thing: Any) -> int | None:
            return depths.get(id(thing))

    try:
        Pickler(stream := io.BytesIO()).dump((list(map(vars, layers)), extra))
    except Exception as error:
        name = type(layers[-1]).__name__
        raise cannot_send(name, f"its state cannot be pickled ({error})") from error
    return stream.getvalue()


def unpack_into(layers: list[Any], contents: bytes) -> Any:
    class Unpickler(pickle.Unpickler):
        def persistent_load(self, depth: int) -> Any:
            return layers[depth]

    fields, extra = Unpickler(io.BytesIO(contents)).load()
    for layer, attributes in zip(layers, fields, strict=True):
        layer.__dict__ = attributes
    return extra

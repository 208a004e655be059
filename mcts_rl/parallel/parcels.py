"""Sending a function, with all that it holds, to another process."""

from importlib.metadata import version
from typing import Any, NamedTuple

import cloudpickle

from mcts_rl.errors import ClusterError, SettingError


class Parcel(NamedTuple):
    release: str
    contents: bytes

    def open(self) -> Any:
        if (here := version("mcts-rl")) != self.release:
            raise ClusterError(
                f"a worker has mcts-rl {here}, and this program {self.release}; install the same"
            )
        try:
            return cloudpickle.loads(self.contents)
        except Exception as error:
            raise _cannot_send(error) from error


def pack(work: Any) -> Parcel:
    """`work` may hold lambdas and local classes."""
    try:
        return Parcel(version("mcts-rl"), cloudpickle.dumps(work))
    except Exception as error:
        raise _cannot_send(error) from error


def _cannot_send(error: Exception) -> SettingError:
    return SettingError(
        f"cannot send the work to another process ({error}); give the environment's id, or jobs=1"
    )

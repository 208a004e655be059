"""What the kernels of one set of rules close over.

Numba takes all of it as constants, so each kernel is compiled for the exact sizes of these rules.
"""

from collections.abc import Callable
from typing import Any

import numba
import numpy as np

from mcts_rl.compile.checked import record_type
from mcts_rl.compile.jit import pointer_to
from mcts_rl.compile.user_code import Program
from mcts_rl.games.rules.base import ARGUMENTS
from mcts_rl.games.rules.layout import Layout

ints_at, floats_at, words_at, flags_at = (
    pointer_to(numba.types.CPointer(kind))
    for kind in (numba.int32, numba.float64, numba.uint64, numba.uint8)
)


def record_at(fields: Any) -> Callable[[int], Any]:
    return pointer_to(record_type(np.dtype(fields)))


class Scope:
    def __init__(self, layout: Layout, program: Program) -> None:
        self.layout = layout
        self.inlined = program.inlined
        self.own: dict[str, Any] = dict.fromkeys(ARGUMENTS) | program.functions  # the user's
        self.state_at, self.space_at = record_at(layout.state), record_at(layout.space)
        self.params_at = pointer_to(record_type(layout.params, is_read_only=True))

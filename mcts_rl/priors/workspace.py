"""Where a prior beyond the board games writes its outputs, and how an action is picked from them.

A prior has M outputs, in one or more heads. Listed actions make one head, with an output for each.
Otherwise each part of an action is a head, and a part of a Box has `LEVELS` outputs, as in Sampled
MuZero (Hubert and others 2021). Kernels reach all this through addresses, so that a search is
compiled once for every kind of prior.
"""

import math
from typing import Any, NamedTuple

import numba
import numpy as np

from mcts_rl.compile.jit import (
    Array,
    Record,
    address_of,
    as_int64,
    caller,
    expose_methods,
    inlined,
    kernel,
    new_record,
    padded_zeros,
)
from mcts_rl.compile.pinning import loader
from mcts_rl.games.rules.kernels import call_rules
from mcts_rl.rng import RNG, random_fraction
from mcts_rl.search.factored import number_of

_LINKS = ("ask", "model", "legal", "mask", "numbers", "features", "afterstate")
_AT = np.dtype([(name, np.int64) for name in _LINKS])  # 0 where one is not used

ASK = numba.void(*[numba.int64] * 3)
"""`ask(model, workspace, player)` reads `numbers` and `rows`, and writes `logits` and `values`."""

ASK_RULES = numba.void(*[numba.int64] * 5)
PICK = numba.void(numba.int64, numba.float64, numba.int64, numba.float64[::1])
_call_ask, _call_ask_rules, _call_pick = map(caller, (ASK, ASK_RULES, PICK))


class _Workspace(NamedTuple):
    at: Record  # the addresses of the prior's model and kernel, and of the kernels of `Rules`
    rng: Record
    heads: Array  # int64, the outputs of each
    sizes: Array  # those of `Parts`
    strides: Array
    numbers: Array  # float64 [D], the observation
    rows: Array  # float64 [A, C], each action's features or afterstate
    mask: Array  # uint8 [M]
    length: Array  # int64 [1]
    allowed: Array  # int32 [M]. The first `length` are legal; with several heads, in rising order
    logits: Array  # float64 [M]
    values: Array  # float64, the returns of the mover and of those who follow in their order
    taken: Array  # int64, the output that `pick` took in each head


def new_workspace(
    heads: Any, parts: Any, numbers: int, row_shape: tuple[int, int], values: int
) -> _Workspace:
    outputs = int(np.sum(heads))
    return _Workspace(
        at=new_record(_AT),
        rng=new_record(RNG),
        heads=np.array(heads, np.int64),
        sizes=np.array(getattr(parts, "sizes", ()), np.int64),
        strides=np.array(getattr(parts, "strides", ()), np.int64),
        numbers=padded_zeros(numbers, np.float64),
        rows=padded_zeros(math.prod(row_shape), np.float64).reshape(row_shape),
        mask=padded_zeros(outputs, np.uint8) + 1,
        length=padded_zeros(1, np.int64),
        allowed=padded_zeros(outputs, np.int32),
        logits=padded_zeros(outputs, np.float64),
        values=padded_zeros(values, np.float64),
        taken=padded_zeros(len(heads), np.int64),
    )


workspace_at = loader(new_workspace([1], None, 0, (0, 0), 1))


@kernel
def ask_nothing(model: int, workspace: int, player: int) -> None:
    """For a prior that has learned nothing yet."""


@kernel
def ask_rules(workspace: int, state: int, params: int, space: int, player: int) -> None:
    """Read the state of compiled rules, and ask. With a `length` of 0 it lists the actions too."""
    own = workspace_at(workspace)
    at, count = own.at, own.length[0]
    if count == 0 and own.strides[0]:
        count = call_rules(at.legal, (state, params, space, as_int64(0), address_of(own.allowed)))
    elif count == 0:
        if at.mask:
            call_rules(at.mask, (state, params, space, as_int64(0), address_of(own.mask)))
        for output in range(len(own.mask)):
            own.allowed[count] = output
            count += own.mask[output]
    own.length[0] = count
    if at.numbers:
        call_rules(at.numbers, (state, params, space, as_int64(0), address_of(own.numbers)))
    if at.features:
        call_rules(at.features, (state, params, space, as_int64(0), address_of(own.rows)))
    for index in range(count if at.afterstate else 0):
        action = as_int64(own.allowed[index])
        call_rules(at.afterstate, (state, params, space, action, address_of(own.rows[action])))
    _call_ask(at.ask, (at.model, workspace, player))


@kernel
def pick(workspace: int, temperature: float, key: int, row: Array) -> None:
    """Write an action as a row of parts: at temperature 0 the favourite, and else a draw."""
    own, index, first = workspace_at(workspace), 0, 0
    own.rng.state = key
    for head in range(len(own.heads)):
        best, top = first, -np.inf
        while index < own.length[0] and own.allowed[index] < first + own.heads[head]:
            score = own.logits[own.allowed[index]]
            if temperature > 0:  # the Gumbel-max trick
                score -= temperature * math.log(-math.log(random_fraction(own.rng) + 1e-300))
            if score > top:
                best, top = own.allowed[index], score
            index += 1
        own.taken[head] = best
        if own.strides[0]:
            for part in range(len(row)):
                row[part] = best // own.strides[part] % own.sizes[part]
        elif own.sizes[head] or temperature > 0:
            row[head] = number_of(best - first, own.sizes[head])
        else:
            row[head] = number_of(_mean_near(own.logits, best, first, own.heads[head]), 0)
        first += own.heads[head]


@inlined
def _mean_near(logits: Array, best: int, first: int, size: int) -> float:
    """The mean level beside the favourite, which is finer than the levels are."""
    total, weight = 0.0, 0.0
    for output in range(max(first, best - 1), min(first + size, best + 2)):
        share = math.exp(logits[output] - logits[best])
        total, weight = total + share * (output - first), weight + share
    return total / weight


class Calls(NamedTuple):
    """How compiled search asks a prior. Without one, the addresses are 0."""

    ask_at: int
    pick_at: int
    workspace_at: int
    length: Array
    allowed: Array
    logits: Array
    values: Array

    def ask(self, simulator: Any, count: int) -> None:
        """About the first `count` of `allowed` or, if that is 0, about all that are legal."""
        self.length[0] = count
        board = simulator.board
        places = address_of(board), simulator.params_at, simulator.space_at
        _call_ask_rules(self.ask_at, (self.workspace_at, *places, as_int64(board.player)))

    def pick(self, temperature: float, key: int, row: Array) -> None:
        _call_pick(self.pick_at, (self.workspace_at, float(temperature), as_int64(key), row))


expose_methods(Calls)


def no_calls() -> Calls:
    return Calls(0, 0, 0, np.zeros(1, np.int64), np.zeros(0, np.int32), np.zeros(0), np.zeros(1))

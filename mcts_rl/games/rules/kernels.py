"""The kernels that are compiled round a user's functions. Search calls them by address.

Each is `kernel(state, params, space, number, out) -> int`, where all but `number` are addresses:

    start                 number: 0
    step                  number: an action's index, or GIVEN; out: float64 [P] -> the next player
    mask                  out: bool [the sum of the parts' sizes]
    legal                 out: int32 [A] -> how many
    observe               number: a player; the observation is left in `space`
    numbers               out: float64, the mover's observation as priors read it -> how many
    features              out: float64 [A, F]
    afterstate            number: an action's index; out: float64, its numbers and then the reward
    key                   out: a SEEN
    resample
    rewind                out: int32 [LONGEST_REWIND], the actions -> how many
    likelihood            out: float64 [1], of the observation in `space`
    heuristic             out: float64 [P]
    rollout               number: the most steps; out: int32, the moves -> how many

They check all that the user's functions return, as search trusts it.
"""

from typing import Any

import numba

from mcts_rl.compile.generator import SFC64, seed_bits
from mcts_rl.compile.jit import Array, address_of, caller, kernel
from mcts_rl.compile.user_code import Program
from mcts_rl.games.rules import faults
from mcts_rl.games.rules.action_kernels import action_kernels
from mcts_rl.games.rules.layout import Layout
from mcts_rl.games.rules.observation_kernels import observation_kernels
from mcts_rl.games.rules.scope import Scope, record_at
from mcts_rl.games.rules.step_kernels import play_kernels, state_kernels
from mcts_rl.rng import RNG

_SIGNATURE = numba.int64(*[numba.int64] * 5)
call_rules = caller(_SIGNATURE)

_addresses: dict[tuple[str, str], tuple[int, Any]] = {}  # with what keeps the code alive
_generators_at = record_at([("rng", RNG), ("chance", SFC64)])  # the first two fields of a space


@kernel
def run(at: int, state: Array, params: Array, space: Array, number: int, out: Array) -> int:
    """Call a kernel from Python. The arrays are bytes."""
    places = address_of(state), address_of(params), address_of(space)
    return call_rules(at, (*places, number, address_of(out)))


@kernel
def seed_space(space: Array, seed: int) -> None:
    record = _generators_at(address_of(space))
    seed_bits(record.chance, seed)
    record.rng.state = record.chance.a


class Kernels:
    """Kernels' addresses by name. Each is compiled when first used, and copies share it."""

    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        shapes = layout.space.descr, layout.state.descr, layout.params.descr, layout.actions.sampled
        limits = layout.zero_sum, layout.max_return, layout.first.tolist(), layout.sizes.tolist()
        kinds = (
            type(layout.observation_space).__name__,
            layout.is_discrete,
            len(layout.feature_names),
        )
        self._program = Program(layout.functions, (shapes, limits, kinds))
        self._made: dict[str, Any] = {}

    def __getitem__(self, name: str) -> int:
        if (key := (self._program.fingerprint, name)) not in _addresses:
            if not self._made:
                scope = Scope(self.layout, self._program)
                for make in (play_kernels, state_kernels, action_kernels, observation_kernels):
                    self._made |= make(scope)
            function = self._program.inlined(self._made[name])
            try:
                _addresses[key] = self._program.address(function, _SIGNATURE), function
            except numba.TypingError:
                self._check_returns()
                raise
        return _addresses[key][0]

    def _check_returns(self) -> None:
        for name, function in self._program.functions.items():
            for signature in function.nopython_signatures:
                kind = signature.return_type
                is_whole = isinstance(kind, numba.types.Integer)
                is_none = kind == numba.none
                is_number = isinstance(kind, numba.types.Number)
                is_right = {
                    "start": is_none or is_whole,
                    "step": is_whole,
                    "afterstate": is_number,
                    "likelihood": is_number,
                    "rewind": isinstance(kind, numba.types.BaseTuple) and len(kind) == 2,
                }
                if not is_right.get(name, is_none):
                    found = "nothing on some path" if "none" in str(kind).lower() else f"a {kind}"
                    raise faults.wrong_return(function.py_func, name, found) from None

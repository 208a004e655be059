"""The records that a set of `Rules` works on. Whatever is wrong with their form is refused here."""

import inspect
import math
from collections.abc import Mapping, Sequence
from typing import Any, Protocol

import numpy as np
from gymnasium import spaces

from mcts_rl.compile.generator import SFC64
from mcts_rl.compile.jit import Array, Record, padded_zeros
from mcts_rl.compile.user_code import plain, uses_argument
from mcts_rl.errors import EnvError, real_number, whole_number
from mcts_rl.games.game import HEADER
from mcts_rl.games.rules import faults
from mcts_rl.games.rules.base import ARGUMENTS, Rules
from mcts_rl.rng import RNG

NO_LIMIT = 2**62  # as `steps_left`
OWN_AT = HEADER.itemsize + 8  # in a state, where the user's record starts
GIVEN = -1  # in place of an index: the action is in `space.action`
CANDIDATE_LISTS = 128
LONGEST_REWIND = 1000
ROLLOUT_AT = RNG.itemsize + SFC64.itemsize  # in a space: `gamma`, `discount` and `returns`

_MOST_STATE = 2**17  # bytes; a rollout keeps the state on the stack
_MOST_OTHER = 2**30  # bytes of `params`, or of an observation
_ARRAYS = spaces.Box, spaces.Discrete, spaces.MultiDiscrete, spaces.MultiBinary


class _ActionList(Protocol):
    """The indices that search uses for an action space."""

    count: int
    branching: int
    sampled: bool

    def value(self, index: Any, legal: Sequence[int]) -> Any:
        """The action as the environment takes it."""

    def table(self) -> Array:
        """A row for each index: the action, or for many combinations a point of the unit cube."""

    def candidate_lists(self, count: int) -> Array:
        """int32 [count, branching], if `sampled`."""


class Layout:
    """`state` holds the user's record as `own`. `space` is one simulator's working space."""

    def __init__(self, rules: Rules, actions: _ActionList, needed: Sequence[str]) -> None:
        self.rules = rules
        self.actions = actions
        self.functions = self._functions(rules, needed)
        self.players = whole_number("players", rules.players, 1, 1000)
        self.zero_sum = self.players == 1 or (self.players == 2 and bool(rules.zero_sum))
        limit = rules.max_return
        self.max_return = limit if limit == math.inf else real_number("max_return", limit, 1e-9)
        draws = rules._draws_random
        self.draws_random = uses_argument(self.functions["step"], 3) if draws is None else draws

        own = self._record("state", rules.state, _MOST_STATE)
        self.state = _aligned([*HEADER.descr, ("steps_left", np.int64), ("own", own)])
        self.params = self._record("params", self._params_fields(rules.params), _MOST_OTHER)
        self.observation_space = rules.observation_space if "observe" in self.functions else None
        self.observation = shown = self._observation()
        parts = (shown[name] for name in shown.names or () if name != "action_mask")
        self.observation_size = sum(math.prod(part.shape) for part in parts)  # as priors read it

        self.action_space = space = rules.action_space
        self.is_discrete = isinstance(space, spaces.Discrete)
        self.first = np.ravel(getattr(space, "start", 0)).astype(np.int64)
        self.sizes = np.zeros(0, np.int64)  # of the parts of an action; a Box has none
        if isinstance(space, spaces.Box):
            if "legal" in self.functions or not space.shape:
                raise self.fault("a Box of actions needs a shape such as (1,), and no `legal`")
        else:
            counts = space.n if self.is_discrete else getattr(space, "nvec", 2)  # type: ignore[attr-defined]
            self.sizes = np.broadcast_to(counts, space.shape or 1).ravel().astype(np.int64)
            self.first = np.broadcast_to(self.first, self.sizes.shape).copy()
        self.mask_size = int(self.sizes.sum())
        self.action = np.dtype((np.int64 if len(self.sizes) else np.float64, space.shape or 1))
        self.space = self._space()
        self.feature_names = self._feature_names(rules)

    def fault(self, cause: str) -> EnvError:
        return EnvError(f"the rules {type(self.rules).__name__} are not valid: {cause}")

    def _functions(self, rules: Rules, needed: Sequence[str]) -> dict[str, Any]:
        found = {name: plain(inspect.getattr_static(rules, name)) for name in ARGUMENTS}
        spaces_needed = ["observation_space"] * (found["observe"] is not None)
        for name in ("state", *needed, *spaces_needed):
            if getattr(rules, name, None) is None:
                raise self.fault(f"they lack `{name}`; define it in the class")
        for name, function in found.items():
            code = function.__code__ if inspect.isfunction(function) else None
            taken = code.co_varnames[: code.co_argcount] if code else ()
            if function is not None and (len(taken) != len(ARGUMENTS[name]) or taken[0] == "self"):
                raise self.fault(
                    f"write `def {name}({', '.join(ARGUMENTS[name])})`, with no `self` and no "
                    "decorator. Numbers that it needs go in `params`"
                )
        found = {name: function for name, function in found.items() if function is not None}
        for name, function in found.items():
            faults.refuse_rebinding(function, ARGUMENTS[name])
        if misnamed := faults.misnamed(rules, ARGUMENTS.keys() - found):
            raise self.fault(misnamed)
        return found

    def _feature_names(self, rules: Rules) -> list[str]:
        """It also checks what `features`, `afterstate` and `rewind` need."""
        for name in self.functions.keys() & {"features", "afterstate"}:
            if not (self.is_discrete and "observe" in self.functions):
                raise self.fault(f"`{name}` needs `observe`, and a Discrete action_space")
        if "rewind" in self.functions and (
            self.draws_random or not (self.is_discrete and "resample_hidden" in self.functions)
        ):
            raise self.fault(
                "`rewind` needs `resample_hidden`, a Discrete action_space, and no chance in `step`"
            )
        names = rules.feature_names if "features" in self.functions else ["unused"]
        if isinstance(names, str) or not 0 < len(set(names)) == len(names):
            raise self.fault("`features` needs `feature_names`, a list of different names")
        return list(map(str, names))

    def _params_fields(self, given: Any) -> Any:
        if not isinstance(given, Mapping):
            return [] if given is None else getattr(given, "dtype", given)
        try:
            arrays = {name: np.asarray(value) for name, value in given.items()}
        except ValueError as error:
            raise self.fault("each of `params` must be a number or a rectangular array") from error
        return [(name, array.dtype, array.shape) for name, array in arrays.items()]

    def _record(self, name: str, given: Any, most_bytes: int) -> np.dtype[Any]:
        form = (
            f'`{name}` must list named fields, as in [("stock", np.int32), ("grid", bool, (4, 4))]'
        )
        try:
            dtype = np.dtype(given)
        except (TypeError, ValueError) as error:
            raise self.fault(f"{form} ({error})") from error
        if dtype.fields is None:
            raise self.fault(form)
        fields = []
        for field in dtype.names or ():
            base = dtype[field].base
            if base.fields:
                base = self._record(f"{name}.{field}", base, most_bytes)
            elif base.kind not in "biuf" or base.char in "eg":
                raise self.fault(f"`{name}.{field}` is a {base}; use bool, int, float32 or float64")
            fields.append((field, base.newbyteorder("="), dtype[field].shape))
        if (record := _aligned(fields or [("_", np.uint8)])).itemsize > most_bytes:
            remedy = (
                "put what no step changes in `params`" if name == "state" else "make it smaller"
            )
            raise self.fault(
                f"`{name}` takes {record.itemsize:,} bytes, over the limit of {most_bytes:,}; "
                f"{remedy}"
            )
        return record

    def _observation(self) -> np.dtype[Any]:
        """A field for each key of a Dict, in the order in which priors read them; or else `out`."""
        if (space := self.observation_space) is None:
            return _aligned([("out", np.uint8, 1)])
        parts = sorted(space.items()) if isinstance(space, spaces.Dict) else [("out", space)]
        if not parts or not all(isinstance(part, _ARRAYS) for _, part in parts):
            raise self.fault(
                f"observation_space is {space}; make it a Box, Discrete, MultiDiscrete or "
                "MultiBinary, or a Dict of those"
            )
        least = () if isinstance(space, spaces.Dict) else (1,)
        fields = [(name, part.dtype, part.shape or least) for name, part in parts]
        return self._record("observation_space", fields, _MOST_OTHER)

    def _space(self) -> np.dtype[Any]:
        """The record of working space. A `Runner` leaves out the last two fields."""
        actions = self.actions
        lists = CANDIDATE_LISTS if self.actions.sampled else 1
        rows = 1 if self.is_discrete else actions.count
        return _aligned(
            [
                ("rng", RNG),  # for search's own choices
                ("chance", SFC64),
                ("gamma", np.float64),
                ("discount", np.float64),  # where the last rollout stopped
                ("returns", np.float64, (self.players,)),
                ("mask", np.bool_, (self.mask_size + 1,)),
                ("observation", self.observation),
                ("action", self.action),
                ("listed", np.int32, (self.mask_size + 1,)),
                ("candidates", np.int32, (lists, actions.branching if actions.sampled else 1)),
                ("table", np.float64, (rows, math.prod(self.action.shape))),
            ]
        )

    def new_params(self, given: Any) -> Array:
        """The bytes of a params record, with the values of `Rules.params`."""
        record = (memory := new_bytes(self.params)).view(self.params)
        names = given if isinstance(given, Mapping) else getattr(given, "dtype", None)
        for name in getattr(names, "names", names) or ():
            record[name] = given[name]
        return memory

    def new_space(self) -> Record:
        space = new_bytes(self.space).view(self.space)[0]
        if not self.is_discrete:
            space["table"] = self.actions.table()
        if self.actions.sampled:
            space["candidates"] = self.actions.candidate_lists(CANDIDATE_LISTS)
        return space

    def write_observation(self, record: Record, observation: Any) -> None:
        is_dict = isinstance(self.observation_space, spaces.Dict)
        for name, part in observation.items() if is_dict else [("out", observation)]:
            record[name] = part

    def observation_in(self, record: Record) -> Any:
        """A copy, as Gymnasium has it."""
        space: Any = self.observation_space
        if isinstance(space, spaces.Dict):
            return {name: _as_member(record[name], part) for name, part in space.items()}
        return _as_member(record["out"], space)


def _as_member(written: Any, space: Any) -> Any:
    if isinstance(space, spaces.Discrete):
        return written.item()
    return np.array(written).reshape(space.shape)


def _aligned(fields: Any) -> np.dtype[Any]:
    return np.dtype(fields, align=True)


def new_bytes(dtype: np.dtype[Any]) -> Array:
    return padded_zeros(dtype.itemsize, np.uint8)

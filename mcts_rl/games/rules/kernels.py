"""The kernels that are compiled round a user's functions. Search calls them by address.

Each is `kernel(state, params, space, number, out) -> int`, where all but `number` are addresses:

    start                 number: 0
    step                  number: an action's index, or GIVEN; out: float64 [P] -> the next player
    mask                  out: bool [the sum of the parts' sizes]
    legal                 out: int32 [A] -> how many
    observe               number: a player; the observation is left in `space`
    numbers               out: float64, the mover's observation as priors read it -> how many
    key                   out: a SEEN
    resample
    heuristic             out: float64 [P]
    rollout               number: the most steps; out: int32, the moves -> how many

They check all that the user's functions return, as search trusts it.
"""

import math
from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from gymnasium import spaces

from mcts_rl.compile.checked import nothing, record_type, whole, whole_or_zero
from mcts_rl.compile.generator import SFC64, generator_over, seed_bits
from mcts_rl.compile.jit import (
    Array,
    address_of,
    caller,
    copy_bytes,
    inlined,
    kernel,
    local,
    pointer_to,
)
from mcts_rl.compile.user_code import Program
from mcts_rl.errors import EnvError
from mcts_rl.games.rules import faults
from mcts_rl.games.rules.layout import CANDIDATE_LISTS, Layout
from mcts_rl.rng import RNG, random_below
from mcts_rl.search.protocols import ENDED, player_bits
from mcts_rl.search.tree import SEEN

GIVEN = -1  # in place of an index: the action is in `space.action`

_SIGNATURE = numba.int64(*[numba.int64] * 5)
call_rules = caller(_SIGNATURE)

_ODD = np.uint64(0x9E3779B97F4A7C15)
_POINT = SEEN["point"].shape[0]
_addresses: dict[tuple[str, str], tuple[int, Any]] = {}  # with what keeps the code alive


def _at(dtype: Any) -> Callable[[int], Any]:
    return pointer_to(record_type(np.dtype(dtype)))


_seen_at, _chance_at = _at(SEEN), _at([("rng", RNG), ("chance", SFC64)])
_ints_at, _floats_at, _words_at, _flags_at = (
    pointer_to(numba.types.CPointer(kind))
    for kind in (numba.int32, numba.float64, numba.uint64, numba.uint8)
)


@kernel
def run(at: int, state: Array, params: Array, space: Array, number: int, out: Array) -> int:
    """Call a kernel from Python. The arrays are bytes."""
    places = address_of(state), address_of(params), address_of(space)
    return call_rules(at, (*places, number, address_of(out)))


@kernel
def seed_space(space: Array, seed: int) -> None:
    record = _chance_at(address_of(space))
    seed_bits(record.chance, seed)
    record.rng.state = record.chance.a


class Kernels:
    """Each is compiled when first asked for. A copy of an environment shares them."""

    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        shapes = layout.space.descr, layout.state.descr, layout.params.descr, layout.actions.sampled
        limits = layout.zero_sum, layout.max_return, layout.first.tolist(), layout.sizes.tolist()
        kinds = type(layout.observation_space).__name__, layout.is_discrete
        self._program = Program(layout.functions, (shapes, limits, kinds))
        self._made: dict[str, Any] = {}

    def __getitem__(self, name: str) -> int:
        if (key := (self._program.fingerprint, name)) not in _addresses:
            self._made = self._made or _Builder(self.layout, self._program).kernels()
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
                is_whole, is_none = isinstance(kind, numba.types.Integer), kind == numba.none
                if not (is_whole if name == "step" else is_none or (is_whole and name == "start")):
                    found = "nothing on some path" if "none" in str(kind).lower() else f"a {kind}"
                    raise faults.wrong_return(function.py_func, name, found) from None


@inlined
def _mixed(digest: np.uint64, word: Any) -> np.uint64:
    digest = (digest ^ np.uint64(word)) * _ODD
    return digest ^ (digest >> 29)


@inlined
def _list_allowed(mask: Array, first: int, size: int, listed: Any) -> int:
    count = 0
    for value in range(size):
        listed[count] = value
        count += mask[first + value]
    if count == 0:
        raise EnvError(faults.NO_ACTION)
    return count


class _Builder:
    """Numba takes whatever a kernel closes over as a constant, and drops the branches not taken."""

    def __init__(self, layout: Layout, program: Program) -> None:
        self._layout, self._own, self._inlined = layout, program.functions, program.inlined
        self._state_at, self._space_at = _at(layout.state), _at(layout.space)
        self._params_at = pointer_to(record_type(layout.params, is_read_only=True))
        self._fill_mask, self._write_observation = self._mask_filler(), self._observer()
        self._advance = self._stepper()

    def kernels(self) -> dict[str, Any]:
        return self._whole_state() | self._actions() | self._observations() | self._play()

    def _mask_filler(self) -> Any:
        legal, size = self._own.get("legal"), self._layout.mask_size

        def fill_mask(state, params, mask):
            for index in range(size):
                mask[index] = False
            nothing(legal(state.own, params, mask[:size]))

        def allow_all(state, params, mask):
            for index in range(size):
                mask[index] = True

        return self._inlined(fill_mask if legal else allow_all)

    def _observer(self) -> Any:
        observe, layout = self._own.get("observe"), self._layout
        size = layout.observation.itemsize

        def clear(space):
            for index in range(size):
                _flags_at(address_of(space.observation))[index] = 0

        clear = self._inlined(clear)

        def into_fields(state, params, space, player):
            clear(space)
            nothing(observe(state.own, params, player, space.observation))

        def into_array(state, params, space, player):
            clear(space)
            nothing(observe(state.own, params, player, space.observation.out))

        is_dict = isinstance(layout.observation_space, spaces.Dict)
        return self._inlined(into_fields if is_dict else into_array)

    def _decoder(self) -> Any:
        """From an index to the action that `step` takes. `room` is its working space."""
        layout, fill_mask = self._layout, self._fill_mask
        first, sizes, start = layout.first, layout.sizes, int(layout.first[0])
        width = math.prod(layout.action.shape)
        flat_at = pointer_to(numba.types.CPointer(numba.from_dtype(layout.action.base)))

        def whole_number(state, params, space, index, room):
            return space.action[0] if index == GIVEN else start + index

        def from_table(state, params, space, index, room):
            parts, given = flat_at(address_of(room)), flat_at(address_of(space.action))
            for part in range(width):
                parts[part] = given[part] if index == GIVEN else space.table[index, part]
            return room.action

        def from_point(state, params, space, index, room):
            parts, given = flat_at(address_of(room)), flat_at(address_of(space.action))
            fill_mask(state, params, space.mask)
            offset = 0
            for part in range(width):
                if index == GIVEN:
                    parts[part] = given[part]
                else:
                    count = _list_allowed(space.mask, offset, sizes[part], space.listed)
                    place = min(int(space.table[index, part] * count), count - 1)
                    parts[part], offset = first[part] + space.listed[place], offset + sizes[part]
            return room.action

        if layout.is_discrete:
            return self._inlined(whole_number)
        return self._inlined(from_point if layout.actions.sampled and len(sizes) else from_table)

    def _stepper(self) -> Any:
        layout, step, decode = self._layout, self._own["step"], self._decoder()
        players, most = layout.players, min(layout.max_return, np.finfo(float).max)
        cancels, new_room = (
            players == 2 and layout.zero_sum,
            local(np.dtype([("action", layout.action)])),
        )

        def advance(state, params, space, chance, index, rewards):
            for player in range(players):
                rewards[player] = 0.0
            action = decode(state, params, space, index, new_room())
            player = whole(step(state.own, params, action, generator_over(chance), rewards))
            if not ENDED <= player < players:
                raise EnvError(faults.NO_PLAYER)
            for each in range(players):
                if not abs(rewards[each]) <= most:
                    raise EnvError(faults.BAD_REWARD)
            if cancels and abs(rewards[0] + rewards[players - 1]) > 1e-9 * abs(rewards[0]):
                raise EnvError(faults.NOT_ZERO_SUM)
            state.steps_left -= 1
            if player == ENDED or state.steps_left == 0:
                state.over = True
                return ENDED
            state.player = player
            return player

        return self._inlined(advance)

    def _whole_state(self) -> dict[str, Any]:
        state_at, space_at, params_at = self._state_at, self._space_at, self._params_at
        players, writable_at = self._layout.players, _at(self._layout.params)
        values_at = _at([("values", np.float64, (players,))])
        begin, redraw, guess = map(self._own.get, ("start", "resample_hidden", "heuristic"))

        def start(state, params, space, number, out):
            rng = generator_over(space_at(space).chance)
            player = whole_or_zero(begin(state_at(state).own, writable_at(params), rng))
            if not 0 <= player < players:
                raise EnvError(faults.NO_PLAYER)
            state_at(state).player = player
            return player

        def resample(state, params, space, number, out):
            record, rng = state_at(state), generator_over(space_at(space).chance)
            nothing(redraw(record.own, params_at(params), np.int64(record.player), rng))
            return 0

        def heuristic(state, params, space, number, out):
            values = values_at(out).values
            for player in range(players):
                values[player] = 0.0
            nothing(guess(state_at(state).own, params_at(params), values))
            for player in range(players):
                if not math.isfinite(values[player]):
                    raise EnvError(faults.BAD_HEURISTIC)
            return 0

        return {"start": start, "resample": resample, "heuristic": heuristic}

    def _actions(self) -> dict[str, Any]:
        state_at, space_at, params_at = self._state_at, self._space_at, self._params_at
        layout, fill_mask = self._layout, self._fill_mask
        size, total, width = layout.mask_size, layout.actions.count, layout.actions.branching
        first, sizes = layout.first, layout.sizes

        def mask(state, params, space, number, out):
            own = space_at(space).mask
            fill_mask(state_at(state), params_at(params), own)
            for index in range(size):
                _flags_at(out)[index] = own[index]
            return size

        def listed(state, params, space, number, out):
            own = space_at(space)
            fill_mask(state_at(state), params_at(params), own.mask)
            count = _list_allowed(own.mask, 0, size, own.listed)
            for index in range(count):
                _ints_at(out)[index] = own.listed[index]
            return count

        def combinations(state, params, space, number, out):
            own, count = space_at(space), 0
            fill_mask(state_at(state), params_at(params), own.mask)
            for index in range(total):
                is_legal, offset = True, 0
                for part in range(len(sizes)):
                    is_legal &= own.mask[offset + int(own.table[index, part]) - first[part]]
                    offset += sizes[part]
                if is_legal:
                    _ints_at(out)[count], count = index, count + 1
            if count == 0:
                raise EnvError(faults.NO_ACTION)
            return count

        def candidates(state, params, space, number, out):
            own = space_at(space)
            row = random_below(own.rng, CANDIDATE_LISTS)
            for index in range(width):
                _ints_at(out)[index] = own.candidates[row, index]
            return width

        exact = listed if layout.is_discrete else combinations
        return {"mask": mask, "legal": candidates if layout.actions.sampled else exact}

    def _number_reader(self, fields: list[str]) -> Any:
        """A function that folds these fields of an observation into `size` sums, or copies them."""
        layout = self._layout
        if not fields:
            return self._inlined(lambda space, out, most, total: 0)
        (kind, offset), before = layout.observation.fields[fields[-1]][:2], fields[:-1]  # type: ignore[index]
        earlier, count = self._number_reader(before), math.prod(kind.shape)
        numbers_at = pointer_to(numba.types.CPointer(numba.from_dtype(kind.base)))

        def read(space, out, most, total):
            done = earlier(space, out, most, total)
            numbers = numbers_at(address_of(space.observation) + offset)
            for index in range(count):
                out[done + index if total <= most else (done + index) * most // total] += numbers[
                    index
                ]
            return done + count

        read.__name__ = f"read_{len(fields)}"
        return self._inlined(read)

    def _observations(self) -> dict[str, Any]:
        state_at, space_at, params_at = self._state_at, self._space_at, self._params_at
        layout, write, fill_mask = self._layout, self._write_observation, self._fill_mask
        fields = [name for name in layout.observation.names or () if name != "action_mask"]
        read, total = self._number_reader(fields), layout.observation_size
        size = layout.mask_size if "legal" in self._own and not layout.actions.sampled else 0
        shown_bytes, own_bytes = layout.observation.itemsize, layout.state["own"].itemsize

        def digest_of(start, count):
            digest = _ODD
            for index in range(count // 8):
                digest = _mixed(digest, _words_at(start)[index])
            for index in range(count // 8 * 8, count):
                digest = _mixed(digest, _flags_at(start)[index])
            return np.int64(digest)

        def choices(state, params, space):
            if size:
                fill_mask(state, params, space.mask)
            return digest_of(address_of(space.mask), size) + state.player

        digest_of, choices = self._inlined(digest_of), self._inlined(choices)

        def observe(state, params, space, number, out):
            write(state_at(state), params_at(params), space_at(space), number)
            return 0

        def numbers(state, params, space, number, out):
            record = state_at(state)
            write(record, params_at(params), space_at(space), np.int64(record.player))
            for index in range(total):
                _floats_at(out)[index] = 0.0
            return read(space_at(space), _floats_at(out), total, total)

        def key(state, params, space, number, out):
            record, own, seen = state_at(state), space_at(space), _seen_at(out)
            write(record, params_at(params), own, np.int64(record.player))
            seen.key = digest_of(address_of(own.observation), shown_bytes)
            seen.choices = choices(record, params_at(params), own)
            for index in range(min(total, _POINT)):
                seen.point[index] = 0.0
            seen.size = read(own, seen.point, _POINT, total)
            return 0

        def key_of_state(state, params, space, number, out):
            record, seen = state_at(state), _seen_at(out)
            seen.key, seen.size = digest_of(address_of(record.own), own_bytes), 0
            seen.choices = choices(record, params_at(params), space_at(space))
            return 0

        keyed = key if "observe" in self._own else key_of_state
        return {"observe": observe, "numbers": numbers, "key": keyed}

    def _drawer(self) -> Any:
        layout, fill_mask = self._layout, self._fill_mask
        total, sizes, size = layout.actions.count, layout.sizes, layout.mask_size

        def any_index(state, params, space, rng):
            return random_below(rng, total)

        def listed(state, params, space, rng):
            fill_mask(state, params, space.mask)
            count = _list_allowed(space.mask, 0, size, space.listed)
            return np.int64(space.listed[np.uint64(random_below(rng, count))])

        def by_part(state, params, space, rng):
            fill_mask(state, params, space.mask)
            index, offset = 0, 0
            for values in sizes:
                count = _list_allowed(space.mask, offset, values, space.listed)
                index = index * values + space.listed[random_below(rng, count)]
                offset += values
            return index

        if "legal" not in self._own or layout.actions.sampled:
            return self._inlined(any_index)
        return self._inlined(listed if layout.is_discrete else by_part)

    def _play(self) -> dict[str, Any]:
        state_at, space_at, params_at = self._state_at, self._space_at, self._params_at
        layout, advance, draw = self._layout, self._advance, self._drawer()
        players, bits, size = layout.players, player_bits(layout.players), layout.state.itemsize
        paid = np.dtype([("values", np.float64, (players,))])
        rewards_at, new_rewards, new_state = (
            _at(paid),
            local(paid),
            local(record_type(layout.state)),
        )
        generators = np.dtype([(name, layout.space[name]) for name in ("rng", "chance")])
        new_generators, generator_bytes = local(record_type(generators)), generators.itemsize
        most = layout.max_return * (1 + 1e-9)

        def step(state, params, space, number, out):
            own, rewards = space_at(space), rewards_at(out).values
            return advance(state_at(state), params_at(params), own, own.chance, number, rewards)

        def rollout(state, params, space, number, out):
            """It works on copies on the stack, which the compiler can keep in registers."""
            own, record, drawn = space_at(space), new_state(), new_generators()
            copy_bytes(record, state_at(state), size)
            copy_bytes(drawn, own, generator_bytes)
            rewards, returns = new_rewards().values, new_rewards().values
            for each in range(players):
                returns[each] = 0.0
            count, discount, gamma, player = 0, 1.0, own.gamma, np.int64(record.player)
            while count < number and player != ENDED:
                index = draw(record, params_at(params), own, drawn.rng)
                _ints_at(out)[count] = index << bits | player
                player = advance(record, params_at(params), own, drawn.chance, index, rewards)
                for each in range(players):
                    returns[each] += discount * rewards[each]
                count, discount = count + 1, discount * gamma
            for each in range(players):
                if not abs(returns[each]) <= most:
                    raise EnvError(faults.BAD_REWARD)
                own.returns[each] = returns[each]
            own.discount = discount
            copy_bytes(state_at(state), record, size)
            copy_bytes(own, drawn, generator_bytes)
            return count

        return {"step": step, "rollout": rollout}

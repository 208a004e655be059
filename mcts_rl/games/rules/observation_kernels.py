"""Compiled code for observations: as the environment gives them, as numbers, and as a key."""

import math
from typing import Any

import numba
import numpy as np
from gymnasium import spaces

from mcts_rl.compile.checked import nothing, record_type
from mcts_rl.compile.jit import Record, address_of, copy_bytes, inlined, local, pointer_to
from mcts_rl.games.rules.action_kernels import mask_filler
from mcts_rl.games.rules.scope import Scope, flags_at, floats_at, record_at, words_at
from mcts_rl.search.tree import SEEN

_ODD = np.uint64(0x9E3779B97F4A7C15)
_POINT = SEEN["point"].shape[0]
_seen_at = record_at(SEEN)


@inlined
def _mixed(digest: np.uint64, word: Any) -> np.uint64:
    digest = (digest ^ np.uint64(word)) * _ODD
    return digest ^ (digest >> 29)


def _observer(scope: Scope) -> Any:
    observe = scope.own["observe"]
    layout = scope.layout
    size = layout.observation.itemsize

    def clear(space: Record) -> None:
        for index in range(size):
            flags_at(address_of(space.observation))[index] = 0

    clear = scope.inlined(clear)

    def into_fields(state: Record, params: Record, space: Record, player: int) -> None:
        clear(space)
        nothing(observe(state.own, params, player, space.observation))

    def into_array(state: Record, params: Record, space: Record, player: int) -> None:
        clear(space)
        nothing(observe(state.own, params, player, space.observation.out))

    is_dict = isinstance(layout.observation_space, spaces.Dict)
    return scope.inlined(into_fields if is_dict else into_array)


def _shown(scope: Scope) -> Any:
    """From an observation's record to what a user's function takes."""

    def whole(record: Record) -> Record:
        return record

    def array(record: Record) -> Any:
        return record.out

    return scope.inlined(
        whole if isinstance(scope.layout.observation_space, spaces.Dict) else array
    )


def _number_reader(scope: Scope, fields: list[str]) -> Any:
    """A function that adds these fields' numbers to `out`, merged into at most `most` sums."""
    layout = scope.layout
    if not fields:
        return scope.inlined(lambda space, out, most, total: 0)
    kind, offset = layout.observation.fields[fields[-1]][:2]  # type: ignore[index]
    earlier = _number_reader(scope, fields[:-1])
    count = math.prod(kind.shape)
    numbers_at = pointer_to(numba.types.CPointer(numba.from_dtype(kind.base)))

    def read(space: Record, out: Any, most: int, total: int) -> int:
        done = earlier(space, out, most, total)
        numbers = numbers_at(address_of(space.observation) + offset)
        for index in range(count):
            out[done + index if total <= most else (done + index) * most // total] += numbers[index]
        return done + count

    read.__name__ = f"read_{len(fields)}"
    return scope.inlined(read)


def observation_kernels(scope: Scope) -> dict[str, Any]:
    state_at, space_at, params_at = scope.state_at, scope.space_at, scope.params_at
    layout = scope.layout
    write = _observer(scope)
    fill_mask = mask_filler(scope)
    fields = [name for name in layout.observation.names or () if name != "action_mask"]
    read = _number_reader(scope, fields)
    total = layout.observation_size
    size = layout.mask_size if scope.own["legal"] and not layout.actions.sampled else 0
    shown_bytes = layout.observation.itemsize
    own_bytes = layout.state["own"].itemsize

    def digest_of(start: int, count: int) -> np.int64:
        digest = _ODD
        for index in range(count // 8):
            digest = _mixed(digest, words_at(start)[index])
        for index in range(count // 8 * 8, count):
            digest = _mixed(digest, flags_at(start)[index])
        return np.int64(digest)

    def choices(state: Record, params: Record, space: Record) -> int:
        if size:
            fill_mask(state, params, space.mask)
        return digest_of(address_of(space.mask), size) + state.player

    digest_of, choices = scope.inlined(digest_of), scope.inlined(choices)

    def observe(state: int, params: int, space: int, number: int, out: int) -> int:
        write(state_at(state), params_at(params), space_at(space), number)
        return 0

    def numbers(state: int, params: int, space: int, number: int, out: int) -> int:
        record = state_at(state)
        write(record, params_at(params), space_at(space), np.int64(record.player))
        for index in range(total):
            floats_at(out)[index] = 0.0
        return read(space_at(space), floats_at(out), total, total)

    own_features = scope.own["features"]
    own_afterstate = scope.own["afterstate"]
    start = int(layout.first[0])
    rows_shape = layout.actions.count, len(layout.feature_names)
    rows_at = record_at([("rows", np.float64, rows_shape)])
    cells = math.prod(rows_shape)
    new_observation = local(record_type(layout.observation))
    shown = _shown(scope)

    def features(state: int, params: int, space: int, number: int, out: int) -> int:
        record, own = state_at(state), space_at(space)
        write(record, params_at(params), own, np.int64(record.player))
        for index in range(cells):
            floats_at(out)[index] = 0.0
        return nothing(own_features(shown(own.observation), rows_at(out).rows))

    def afterstate(state: int, params: int, space: int, number: int, out: int) -> int:
        record, own, before = state_at(state), space_at(space), new_observation()
        write(record, params_at(params), own, np.int64(record.player))
        copy_bytes(before, own.observation, shown_bytes)
        reward = own_afterstate(shown(before), start + number, shown(own.observation))
        for index in range(total):
            floats_at(out)[index] = 0.0
        floats_at(out)[total] = reward
        return read(own, floats_at(out), total, total)

    density = scope.own["likelihood"]

    def likelihood(state: int, params: int, space: int, number: int, out: int) -> int:
        given = shown(space_at(space).observation)
        floats_at(out)[0] = density(state_at(state).own, params_at(params), given)
        return 0

    def key(state: int, params: int, space: int, number: int, out: int) -> int:
        record, own, seen = state_at(state), space_at(space), _seen_at(out)
        write(record, params_at(params), own, np.int64(record.player))
        seen.key = digest_of(address_of(own.observation), shown_bytes)
        seen.choices = choices(record, params_at(params), own)
        for index in range(min(total, _POINT)):
            seen.point[index] = 0.0
        seen.size = read(own, seen.point, _POINT, total)
        return 0

    def key_of_state(state: int, params: int, space: int, number: int, out: int) -> int:
        record, seen = state_at(state), _seen_at(out)
        seen.key, seen.size = digest_of(address_of(record.own), own_bytes), 0
        seen.choices = choices(record, params_at(params), space_at(space))
        return 0

    keyed = key if scope.own["observe"] else key_of_state
    for_priors = {"numbers": numbers, "features": features, "afterstate": afterstate}
    return for_priors | {"observe": observe, "key": keyed, "likelihood": likelihood}

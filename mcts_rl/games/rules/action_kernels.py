"""Compiled code for actions: which are legal, a random one, and the action for an index."""

import math
from typing import Any

import numba
import numpy as np

from mcts_rl.compile.bits import lowest_index
from mcts_rl.compile.checked import nothing, record_type
from mcts_rl.compile.jit import Array, Record, address_of, as_int64, inlined, local, pointer_to
from mcts_rl.errors import EnvError
from mcts_rl.games.rules import faults
from mcts_rl.games.rules.layout import CANDIDATE_LISTS, GIVEN
from mcts_rl.games.rules.scope import Scope, flags_at, ints_at
from mcts_rl.rng import random_below, random_bit


@inlined
def _list_allowed(mask: Array, first: int, size: int, listed: Any) -> int:
    count = 0
    for value in range(size):
        listed[count] = value
        count += mask[first + value]
    if count == 0:
        raise EnvError(faults.NO_ACTION)
    return count


def mask_filler(scope: Scope) -> Any:
    legal = scope.own["legal"]
    size = scope.layout.mask_size

    def fill_mask(state: Record, params: Record, mask: Array) -> None:
        for index in range(size):
            mask[index] = False
        nothing(legal(state.own, params, mask[:size]))

    def allow_all(state: Record, params: Record, mask: Array) -> None:
        for index in range(size):
            mask[index] = True

    return scope.inlined(fill_mask if legal else allow_all)


def action_decoder(scope: Scope) -> Any:
    """From an index to the action that `step` takes. `room` is its working space."""
    layout = scope.layout
    fill_mask = mask_filler(scope)
    first = layout.first
    sizes = layout.sizes
    start = int(layout.first[0])
    width = math.prod(layout.action.shape)
    flat_at = pointer_to(numba.types.CPointer(numba.from_dtype(layout.action.base)))

    def whole_number(state: Record, params: Record, space: Record, index: int, room: Record) -> int:
        return space.action[0] if index == GIVEN else start + index

    def from_table(state: Record, params: Record, space: Record, index: int, room: Record) -> Array:
        parts, given = flat_at(address_of(room)), flat_at(address_of(space.action))
        for part in range(width):
            parts[part] = given[part] if index == GIVEN else space.table[index, part]
        return room.action

    def from_point(state: Record, params: Record, space: Record, index: int, room: Record) -> Array:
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
        return scope.inlined(whole_number)
    return scope.inlined(from_point if layout.actions.sampled and len(sizes) else from_table)


def action_sampler(scope: Scope) -> Any:
    layout = scope.layout
    fill_mask = mask_filler(scope)
    total = layout.actions.count
    size = layout.mask_size
    sizes: Any = layout.sizes
    new_mask = local(record_type(np.dtype([("mask", layout.space["mask"])])))

    def any_index(state: Record, params: Record, space: Record, rng: Any) -> int:
        return random_below(rng, total)

    def listed(state: Record, params: Record, space: Record, rng: Any) -> int:
        fill_mask(state, params, space.mask)
        count = _list_allowed(space.mask, 0, size, space.listed)
        return as_int64(space.listed[random_below(rng, count)])

    def few(state: Record, params: Record, space: Record, rng: Any) -> int:
        mask, bits = new_mask().mask, np.uint64(0)
        fill_mask(state, params, mask)
        for index in range(size):
            bits |= np.uint64(mask[index]) << np.uint64(index)
        if not bits:
            raise EnvError(faults.NO_ACTION)
        return lowest_index(random_bit(bits, rng))

    def by_part(state: Record, params: Record, space: Record, rng: Any) -> int:
        fill_mask(state, params, space.mask)
        index, offset = 0, 0
        for values in sizes:
            count = _list_allowed(space.mask, offset, values, space.listed)
            index = index * values + space.listed[random_below(rng, count)]
            offset += values
        return index

    if not scope.own["legal"] or layout.actions.sampled:
        return scope.inlined(any_index)
    return scope.inlined(by_part if not layout.is_discrete else few if size <= 64 else listed)


def action_kernels(scope: Scope) -> dict[str, Any]:
    state_at, space_at, params_at = scope.state_at, scope.space_at, scope.params_at
    layout = scope.layout
    fill_mask = mask_filler(scope)
    size = layout.mask_size
    total = layout.actions.count
    width = layout.actions.branching
    first, sizes = layout.first, layout.sizes

    def mask(state: int, params: int, space: int, number: int, out: int) -> int:
        own = space_at(space).mask
        fill_mask(state_at(state), params_at(params), own)
        for index in range(size):
            flags_at(out)[index] = own[index]
        return size

    def listed(state: int, params: int, space: int, number: int, out: int) -> int:
        own = space_at(space)
        fill_mask(state_at(state), params_at(params), own.mask)
        count = _list_allowed(own.mask, 0, size, own.listed)
        for index in range(count):
            ints_at(out)[index] = own.listed[index]
        return count

    def combinations(state: int, params: int, space: int, number: int, out: int) -> int:
        own, count = space_at(space), 0
        fill_mask(state_at(state), params_at(params), own.mask)
        for index in range(total):
            is_legal, offset = True, 0
            for part in range(len(sizes)):
                is_legal &= own.mask[offset + int(own.table[index, part]) - first[part]]
                offset += sizes[part]
            if is_legal:
                ints_at(out)[count], count = index, count + 1
        if count == 0:
            raise EnvError(faults.NO_ACTION)
        return count

    def candidates(state: int, params: int, space: int, number: int, out: int) -> int:
        own = space_at(space)
        row = random_below(own.rng, CANDIDATE_LISTS)
        for index in range(width):
            ints_at(out)[index] = own.candidates[row, index]
        return width

    exact = listed if layout.is_discrete else combinations
    return {"mask": mask, "legal": candidates if layout.actions.sampled else exact}

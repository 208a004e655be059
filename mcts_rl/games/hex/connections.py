"""Virtual connections between a player's edges, by a form of H-search (Anshelevich 2002).

A node is an empty cell or a group of the player's stones, and each edge is a group. A full
connection holds even if the opponent moves first, and a semi-connection if the player does. Its
carrier is the set of empty cells that it needs. Only connections that start at an edge are sought,
each a link longer than another; a link joins two nodes that touch or share two empty neighbours.
That finds bridges, the small edge templates and ladders, in a small part of the full search's time.
"""

from typing import Any

import numpy as np

from mcts_rl.compile.jit import (
    Array,
    Record,
    as_int64,
    inlined,
    kernel,
    local,
    local_like,
    outlined,
)
from mcts_rl.compile.vectors import is_zero, store, vector_loader
from mcts_rl.games.hex.inferior import fill_in
from mcts_rl.games.hex.rules import EMPTY, POINTS, STEPS, STRIDE, action_of, legal
from mcts_rl.search.protocols import LOST, WON

LARGEST = 16  # a set of cells is 256 bits
_NODES = LARGEST**2 + 2
_FULL, _SEMI = 3, 6  # the most connections of each kind that a node keeps
_LINKS = 6000  # the most in all
_NONE = -1


def _single_cells() -> Array:
    """The set of each point alone. That of point 0, which is off the board, is empty."""
    sets = np.zeros((POINTS, 4), np.uint64)
    for row, column in np.ndindex(LARGEST, LARGEST):
        word, bit = divmod(row * LARGEST + column, 64)
        sets[(row + 1) * STRIDE + column + 1, word] = 1 << bit
    return sets.ravel()


_SINGLE = _single_cells()
_load = vector_loader(4)
new_space = local(
    np.dtype(
        [
            ("full", np.uint64, 2 * _NODES * _FULL * 4),  # by edge and node
            ("semi", np.uint64, _NODES * _SEMI * 4),
            ("must_play", np.uint64, 4),
            ("count", np.int64),  # of nodes. The first two are the edges
            ("queued", np.int64),
            ("fulls", np.int16, 2 * _NODES),
            ("semis", np.int16, _NODES),
            ("queue", np.int16, _NODES * _FULL),
            ("node_of", np.int16, POINTS),
            ("points", np.int16, POINTS),  # in the order of their nodes
            ("first_point", np.int16, _NODES + 1),
            ("cell", np.int16, _NODES),  # an empty node's point, or 0
            ("first_link", np.int16, _NODES + 1),
            ("links", np.int16, (_LINKS, 3)),  # a node, and two points that carry the link
            ("met_by", np.int16, _NODES),
            ("met_at", np.int16, _NODES),
        ]
    )
)


@kernel
def candidates(board: Record, actions: Array) -> int:
    """Only a cell in all of the opponent's semi-connections can stop them."""
    count = legal(board, actions)
    if board.size > LARGEST or board.may_swap:
        return count
    space, mover, filled = new_space(), as_int64(board.player), local_like(board)
    fill_in(filled, board)
    key = connect(filled, mover, space)
    if key:
        actions[0] = action_of(board.size, key)
        return WON
    if not connect(filled, 1 - mover, space):
        return count
    kept = needed = 0
    for index in range(count):
        row, column = divmod(as_int64(actions[index]), board.size)
        point = (row + 1) * STRIDE + column + 1
        needed += is_needed(space, point)
        # A move into the opponent's captured cells must be answered, so it loses nothing.
        if is_needed(space, point) or filled.colours[point] == 2 - mover:
            actions[kept], kept = actions[index], kept + 1
    return kept if needed else LOST


@inlined
def is_needed(space: Record, point: int) -> bool:
    """After `connect` has found a win: whether every way to it needs this point."""
    return not is_zero(_single(point) & _load(space.must_play, 0))


@inlined
def edges_reached(space: Record, point: int) -> tuple[int, int]:
    """After `connect`: a bit for each edge that the point is part of, and each that it holds."""
    node = as_int64(space.node_of[point])
    if node == _NONE:
        return 0, 0
    return (node + 1) * (node < 2), (space.fulls[node] > 0) + 2 * (space.fulls[_NODES + node] > 0)


@inlined
def _single(point: int) -> Any:
    return _load(_SINGLE, 4 * as_int64(point))


@inlined
def _is_within(cells: Any, others: Any) -> bool:
    return is_zero(cells - (cells & others))


@outlined
def connect(board: Record, player: int, space: Record) -> int:
    """A point that wins for `player`, or 0. It sets `must_play` to the cells every win needs."""
    _find_nodes(board, player, space)
    _find_links(space)
    for edge in range(2):
        _spread(space, edge)
    key, nothing = 0, _single(as_int64(0))
    shared = nothing - np.uint64(1)
    for node in range(space.count):
        for one in range(space.fulls[node]):
            for two in range(space.fulls[_NODES + node]):
                upper, lower = _full(space, 0, node, one), _full(space, 1, node, two)
                if is_zero(upper & lower):
                    carrier, own = upper | lower, as_int64(space.cell[node])
                    shared = shared & (carrier | _single(own) if own else nothing)
                    key = key or own or _point_in(carrier)
    store(space.must_play, 0, shared)
    return key


@inlined
def _point_in(cells: Any) -> int:
    for point in range(POINTS):
        if not is_zero(cells & _single(point)):
            return point
    return 0


@inlined
def _find_nodes(board: Record, player: int, space: Record) -> None:
    """The cells beyond an edge hold their owner's stones, so an edge is a group like any other."""
    for point in range(POINTS):
        space.node_of[point] = _NONE
    space.count, listed, across = 0, as_int64(0), 1 if player else STRIDE
    for turn in range(-2, (board.size + 1) * STRIDE):
        point = turn if turn >= 0 else STRIDE + 1 - across + (turn + 2) * (board.size + 1) * across
        colour, node = board.colours[point], space.count
        if space.node_of[point] != _NONE or (colour != EMPTY and colour != player + 1):
            continue
        space.first_point[node], space.cell[node] = listed, point * (colour == EMPTY)
        space.node_of[point], space.points[listed], space.count = node, point, node + 1
        done, listed = listed, listed + 1
        while done < listed and colour != EMPTY:
            for step in STEPS:
                near = space.points[done] + step
                is_own = 0 <= near < POINTS and board.colours[near] == colour
                if is_own and space.node_of[near] == _NONE:
                    space.node_of[near], space.points[listed], listed = node, near, listed + 1
            done += 1
    space.first_point[space.count] = listed


@inlined
def _find_links(space: Record) -> None:
    for node in range(space.count):
        space.met_by[node] = _NONE
    used = as_int64(0)
    for node in range(space.count):
        space.first_link[node], space.met_by[node], space.met_at[node] = used, node, 0
        for index in range(space.first_point[node], space.first_point[node + 1]):
            for step in STEPS:
                near = space.points[index] + step
                other = space.node_of[near] if 0 <= near < POINTS else _NONE
                if other != _NONE and space.met_by[other] != node:
                    space.met_by[other], space.met_at[other] = node, 0
                    used = _add_link(space, used, other, 0, 0)
        for link in range(space.first_link[node], used):
            middle = space.cell[space.links[link, 0]]
            for step in STEPS:
                other = space.node_of[middle + step] if middle else _NONE
                if other == _NONE:
                    continue
                if space.met_by[other] != node:
                    space.met_by[other], space.met_at[other] = node, middle
                elif space.met_at[other] and space.met_at[other] != middle:
                    used = _add_link(space, used, other, space.met_at[other], middle)
                    space.met_at[other] = middle
    space.first_link[space.count] = used


@inlined
def _add_link(space: Record, used: int, node: int, one: int, two: int) -> int:
    space.links[used, 0], space.links[used, 1], space.links[used, 2] = node, one, two
    return min(used + 1, _LINKS - 1)


@inlined
def _full(space: Record, edge: int, node: int, index: int) -> Any:
    return _load(space.full, 4 * ((edge * _NODES + node) * _FULL + index))


@inlined
def _spread(space: Record, edge: int) -> None:
    """Breadth first, so that the few connections that are kept have small carriers."""
    for node in range(space.count):
        space.fulls[edge * _NODES + node] = space.semis[node] = 0
    space.queued = done = 0
    _add_full(space, edge, edge, _single(0))
    while done < space.queued:
        node, index = divmod(as_int64(space.queue[done]), _FULL)
        carrier, key, done = _full(space, edge, node, index), space.cell[node], done + 1
        for link in range(space.first_link[node], space.first_link[node + 1]):
            other = as_int64(space.links[link, 0])
            cells = _single(space.links[link, 1]) | _single(space.links[link, 2])
            is_apart = is_zero(carrier & (cells | _single(space.cell[other])))
            if is_apart and _is_new(space, edge, other, carrier | cells | _single(key)):
                if key:
                    _add_semi(space, edge, other, carrier | cells | _single(key))
                else:
                    _add_full(space, edge, other, carrier | cells)


@inlined
def _is_new(space: Record, edge: int, node: int, carrier: Any) -> bool:
    """Whether there is room, and no full connection needs only a part of these cells."""
    count = space.fulls[edge * _NODES + node]
    is_new = count < _FULL
    for index in range(count):
        is_new &= not _is_within(_full(space, edge, node, index), carrier)
    return is_new


@inlined
def _add_full(space: Record, edge: int, node: int, carrier: Any) -> None:
    index = space.fulls[edge * _NODES + node]
    store(space.full, 4 * ((edge * _NODES + node) * _FULL + index), carrier)
    space.fulls[edge * _NODES + node] += 1
    space.queue[space.queued] = node * _FULL + index
    space.queued += 1


@inlined
def _add_semi(space: Record, edge: int, node: int, carrier: Any) -> None:
    """Semi-connections that no one move can all cut make a full one."""
    shared, union, count = carrier, carrier, min(space.semis[node], _SEMI)
    for index in range(count):
        other = _load(space.semi, 4 * (node * _SEMI + index))
        if _is_within(other, carrier):
            return
        if is_zero(other & carrier):
            shared, union = other & carrier, other | carrier
            break
        if not _is_within(shared, other):
            shared, union = shared & other, union | other
    if is_zero(shared) and _is_new(space, edge, node, union):
        _add_full(space, edge, node, union)
    store(space.semi, 4 * (node * _SEMI + space.semis[node] % _SEMI), carrier)
    space.semis[node] += 1

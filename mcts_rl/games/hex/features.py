"""The rich features that guide the tree: those of rollouts, shapes, places and paths."""

import dataclasses

import numpy as np

from mcts_rl.compile.jit import (
    Array,
    Record,
    as_int64,
    inlined,
    kernel,
    local,
    new_record,
    outlined,
)
from mcts_rl.games import rings
from mcts_rl.games.game import FeatureGroup, product_group
from mcts_rl.games.hex import replies
from mcts_rl.games.hex.rules import (
    CORNER,
    EMPTY,
    LARGEST,
    NO_POINT,
    POINTS,
    STEPS,
    STRIDE,
    place_of,
    point_of,
)

_BLOCKED = LARGEST**2
_PAIRS = tuple(zip(STEPS, STEPS[1:] + STEPS[:1], strict=True))

_search = local(np.dtype([("queue", np.int16, 2 * POINTS), ("far", np.int16, POINTS)]))


@outlined
def _path_lengths(board: Record, player: int, leaps: bool, lengths: Array) -> int:
    """Write the empty cells on the shortest path through each empty cell; return the fewest.

    With `leaps`, a path may jump between two cells that share two empty neighbours.
    """
    far = _search().far
    _spread(board, player, leaps, 0, lengths)
    _spread(board, player, leaps, board.size + 1, far)
    shortest = _BLOCKED
    for point in range(POINTS):
        lengths[point] += far[point] - 1
        shortest = min(shortest, lengths[point] if board.colours[point] == EMPTY else _BLOCKED)
    return shortest


@outlined
def _spread(board: Record, player: int, leaps: bool, edge: int, costs: Array) -> None:
    """Breadth first from one edge. The player's stones are free, so they jump the queue."""
    queue, ends = _search().queue, (POINTS, POINTS)
    for point in range(POINTS):
        row, column = place_of(point)
        is_inside = (0 < row <= board.size) & (0 < column <= board.size)
        costs[point] = _BLOCKED + (not is_inside)  # only a cost of _BLOCKED is still to be found
    forward, along = (1, STRIDE) if player else (STRIDE, 1)
    inward = 1 if edge == 0 else -1
    for place in range(1, board.size + 1):
        point = (edge + inward) * forward + place * along
        ends = _visit(board, player, point, 0, costs, queue, ends)
        beside = point + inward * along
        if leaps and board.colours[point] == EMPTY and board.colours[beside] == EMPTY:
            ends = _visit(board, player, point + inward * forward, 0, costs, queue, ends)
    while ends[0] < ends[1]:
        point, ends = as_int64(queue[ends[0]]), (ends[0] + 1, ends[1])
        for step, next_step in _PAIRS:
            ends = _visit(board, player, point + step, as_int64(costs[point]), costs, queue, ends)
            if leaps and board.colours[point + step] | board.colours[point + next_step] == EMPTY:
                target = point + step + next_step
                ends = _visit(board, player, target, as_int64(costs[point]), costs, queue, ends)


@inlined
def _visit(
    board: Record,
    player: int,
    point: int,
    cost: int,
    costs: Array,
    queue: Array,
    ends: tuple[int, int],
) -> tuple[int, int]:
    if costs[point] != _BLOCKED:
        return ends
    if board.colours[point] == EMPTY:
        costs[point], queue[ends[1]] = cost + 1, point
        return ends[0], ends[1] + 1
    if board.colours[point] == player + 1:
        costs[point], queue[ends[0] - 1] = cost, point
        return ends[0] - 1, ends[1]
    return ends


_CORNERS = [[(0, 1)], [(1, 1)], [(0, 2)], [(1, 2)], [(0, 3), (2, 2)]]
RINGS = rings.Rings(rings.HEXAGON_SYMMETRIES, _CORNERS, small=2)
_FACING = ("facing", (np.int16, (2, replies.RINGS)))  # by player and ring
_TABLES = np.dtype([*rings.FIELDS, *replies.FIELDS, _FACING], align=True)

_SQUARES = (1, 3, 4, 7, 9, 12, 13, 16, 21, 28, 39)  # of distances
_DISTANCES = ["none", *(f"at most √{square}" for square in _SQUARES), "far"]
_BANDS = np.searchsorted(_SQUARES, np.arange(41)) + 1
_DETOURS = ("0", "1", "2", "3 or more")
_NEEDS = ("1", "2", "3", "4 or more")
_PATH = "a detour of {} for the mover, who needs {}; of {} for the opponent, who needs {}"
_GROUPS = (
    FeatureGroup(
        "upright ring",  # turned so that the mover joins the top and the bottom
        replies.RINGS,
        lambda feature: replies.draw_ring("*", replies.marks_of(feature, 6)),
    ),
    product_group(
        "place",
        "line {} from the mover's edge and {} from the other, towards an {} corner",
        range(1, 7),
        range(1, 7),
        ("obtuse", "acute"),
    ),
    product_group("last move", "distance {}", _DISTANCES),
    product_group("move before last", "distance {}", _DISTANCES),
    product_group("path", _PATH, _DETOURS, _NEEDS, _DETOURS, _NEEDS),
    product_group("leaping path", _PATH, _DETOURS, _NEEDS, _DETOURS, _NEEDS),
)
_RING, _PLACE, _LAST, _BEFORE_LAST, _PATHS, _, _SMALL_SHAPE, _LARGE_SHAPE = range(2, 10)

_new_paths = local(np.dtype([("lengths", np.int16, (4, POINTS)), ("shortest", np.int64, 4)]))

ROLLOUT_GROUPS = tuple(dataclasses.replace(g, name=f"rollout {g.name}") for g in replies.GROUPS)


def tree_groups(shapes: Array) -> tuple[FeatureGroup, ...]:
    return *replies.GROUPS, *_GROUPS, *RINGS.groups(shapes, ("small shape", "large shape"))


def tables_for(shapes: Array) -> Record:
    tables = new_record(_TABLES, turned=replies.turned_rings())
    for player in (0, 1):
        cells = replies.cells_of_rings(player)[:, :: -1 if player else 1]  # White's is transposed
        tables["facing"][player] = np.minimum(
            *(replies.encode(np.roll(cells, k, 1)) for k in (0, 3))
        )
    RINGS.fill(tables, shapes)
    return tables


@kernel
def features(board: Record, tables: Record, actions: Array, count: int, teams: Array) -> None:
    view, paths = rings.new_view(), _new_paths()
    _fill_view(board, view)
    for kind in range(4):
        player, leaps = board.player ^ kind & 1, kind > 1
        paths.shortest[kind] = _path_lengths(board, player, leaps, paths.lengths[kind])
    for index in range(count):
        action, team = _stone_of(board, as_int64(actions[index])), teams[index]
        point = point_of(board.size, action)
        replies.describe(board, tables, point, team)
        team[_RING] = tables.facing[board.player, board.rings[point]]
        team[_PLACE] = _place(board, point)
        team[_LAST] = _distance(point, board.last)
        team[_BEFORE_LAST] = _distance(point, board.before_last)
        team[_PATHS] = team[_PATHS + 1] = 0
        for kind in range(4):
            detour = max(0, min(paths.lengths[kind, point] - paths.shortest[kind], 3))
            needs = min(paths.shortest[kind], 4) - 1
            team[_PATHS + kind // 2] = (team[_PATHS + kind // 2] * 4 + detour) * 4 + needs
        shapes = rings.largest_shapes(tables, view, rings.centre_of(action, board.size))
        team[_SMALL_SHAPE], team[_LARGE_SHAPE] = shapes


@kernel
def surroundings(board: Record, tables: Record, actions: Array, count: int, codes: Array) -> None:
    view = rings.new_view()
    _fill_view(board, view)
    for index in range(count):
        centre = rings.centre_of(_stone_of(board, as_int64(actions[index])), board.size)
        rings.spell(tables, view, centre, codes[index])


@inlined
def _stone_of(board: Record, action: int) -> int:
    """A swap is described as the stone that it makes."""
    if action < board.size**2:
        return action
    row, column = place_of(board.last)
    return (column - 1) * board.size + row - 1


@inlined
def _fill_view(board: Record, view: Record) -> None:
    for cell in range(len(view.cells)):
        view.cells[cell] = CORNER
    for row in range(board.size + 2):
        for column in range(board.size + 2):
            colour = board.colours[row * STRIDE + column]
            seen = (colour >> 1 | colour << 1) & 3 if board.player else colour
            view.cells[(row + rings.MARGIN - 1) * rings.WIDTH + column + rings.MARGIN - 1] = seen


@inlined
def _place(board: Record, point: int) -> int:
    row, column = place_of(point)
    down, across = 2 * row - board.size - 1, 2 * column - board.size - 1  # from the centre
    own, other = (across, down) if board.player else (down, across)
    lines = min((board.size - abs(own)) // 2, 5) * 6 + min((board.size - abs(other)) // 2, 5)
    return 2 * lines + (down * across > 0)


@inlined
def _distance(point: int, other: int) -> int:
    if other == NO_POINT:
        return 0
    down, across = point // STRIDE - other // STRIDE, point % STRIDE - other % STRIDE
    return _BANDS[min(down * down + down * across + across * across, len(_BANDS) - 1)]

"""The rich features that guide the tree: those of rollouts and ten more. After Coulom (2007)."""

import dataclasses

import numpy as np

from mcts_rl.compile.jit import Array, Record, as_int64, inlined, kernel, local, new_record
from mcts_rl.games import rings
from mcts_rl.games.game import FeatureGroup, product_group
from mcts_rl.games.go import heavy, neighbourhood
from mcts_rl.games.go.board import (
    BLACK,
    EDGE,
    EMPTY,
    MAX_POINTS,
    NO_POINT,
    WHITE,
    head_of,
    opposite,
    point_of,
    span,
    steps,
    stride,
)
from mcts_rl.games.go.liberties import is_caught, liberties, liberties_after
from mcts_rl.games.go.tactics import (
    REPLY,
    SELF_ATARI,
    SIZES,
    clear,
    find_replies,
    new_replies,
    size_class,
)

_CORNERS = [[(0, 1), (1, 1)], [(0, 2)], [(1, 2)], [(2, 2)], [(0, 3), (1, 3)], [(2, 3), (0, 4)]]
_CORNERS += [[(3, 3), (1, 4)], [(2, 4), (0, 5)], [(3, 4), (1, 5)], [(4, 4), (2, 5), (0, 6)]]
RINGS = rings.Rings(rings.SQUARE_SYMMETRIES, _CORNERS, small=4)
_TABLES = np.dtype([*rings.FIELDS, *neighbourhood.FIELDS], align=True)

_FAR = 15
_REACH = 7
_STAGES = ("in the opening", "early", "in the middle game", "late")
_DISTANCES = ["none", "0", *map(str, range(2, _FAR)), f"{_FAR} or more"]
_COUNTS = ("none", "1", "2", "3", "4 or more")
_AFTER = ("1 liberty", "2 liberties in a ladder", "2 liberties", "3 liberties", "4 or more")
_STEPS = [*map(str, range(1, _REACH + 1)), "many"]
_GROUPS = (
    product_group(
        "capture",
        "captures {}{}{}",
        SIZES,
        ("", " that could run"),
        ("", ", ending an atari"),
        absent="no capture",
    ),
    product_group(
        "escape", "{} in {} atari extend to {}", SIZES, ("an old", "a new"), _AFTER, absent="none"
    ),
    product_group(
        "atari",
        "ataris {}{}{}{}",
        SIZES,
        ("", " in a ladder"),
        ("", " and another chain"),
        ("", " during a ko"),
        absent="no atari",
    ),
    product_group(
        "liberties",
        "fewest of a friend: {}, of an enemy: {}, then has {}",
        _COUNTS,
        _COUNTS,
        _AFTER,
    ),
    product_group("edge", "lines {} and {}, {}", range(1, 7), range(1, 11), _STAGES),
    product_group("last move", "distance {}, {}", _DISTANCES, _STAGES),
    product_group("last two moves", "distances {} and {}", _DISTANCES, _DISTANCES),
    product_group("reach", "{} steps from a friend, {} from an enemy", _STEPS, _STEPS),
)
_CAPTURE, _ESCAPE, _ATARI, _LIBERTIES, _EDGE, _LAST, _LAST_TWO, _NEAREST = range(4, 12)
_SMALL_SHAPE, _LARGE_SHAPE = 12, 13

_new_survey = local(
    np.dtype(
        [
            ("reached", np.int8, (2, MAX_POINTS)),
            ("steps", np.int8, (WHITE + 1, MAX_POINTS)),  # over empty points, from each colour
        ]
    )
)


def _cheap_groups() -> tuple[FeatureGroup, ...]:
    return *neighbourhood.neighbourhoods()[:2], REPLY, SELF_ATARI


def rollout_groups() -> tuple[FeatureGroup, ...]:
    return tuple(dataclasses.replace(g, name=f"rollout {g.name}") for g in _cheap_groups())


def tree_groups(shapes: Array) -> tuple[FeatureGroup, ...]:
    return *_cheap_groups(), *_GROUPS, *RINGS.groups(shapes, ("5x5", "large shape"))


def tables_for(shapes: Array) -> Record:
    tables = new_record(_TABLES, **neighbourhood.neighbourhoods().tables)
    RINGS.fill(tables, shapes)
    return tables


@kernel
def features(board: Record, tables: Record, actions: Array, count: int, teams: Array) -> None:
    view, replies, survey = rings.new_view(), new_replies(), _new_survey()
    _look(board, view)
    clear(replies)
    find_replies(board, replies)
    stage = _survey(board, survey)
    for index in range(count):
        action, team = as_int64(actions[index]), teams[index]
        if action == board.size**2:
            _describe_pass(team, stage)
            continue
        point = point_of(board, action)
        heavy.describe(board, tables, replies, point, team)
        _describe_fight(board, point, team)
        row, column = divmod(action, board.size)
        row, column = min(row, board.size - 1 - row), min(column, board.size - 1 - column)
        team[_EDGE] = (min(row, column, 5) * 10 + max(row, column)) * 4 + stage
        distance = _distance(board, point, board.last)
        team[_LAST] = distance * 4 + stage
        team[_LAST_TWO] = distance * (_FAR + 1) + _distance(board, point, board.before_last)
        own, other = survey.steps[board.player + 1, point], survey.steps[2 - board.player, point]
        team[_NEAREST] = own * (_REACH + 1) + other
        shapes = rings.largest_shapes(tables, view, rings.centre_of(action, board.size))
        team[_SMALL_SHAPE], team[_LARGE_SHAPE] = shapes


@kernel
def surroundings(board: Record, tables: Record, actions: Array, count: int, codes: Array) -> None:
    view = rings.new_view()
    _look(board, view)
    for index in range(count):
        rings.spell(
            tables, view, rings.centre_of(as_int64(actions[index]), board.size), codes[index]
        )


@inlined
def _look(board: Record, view: Record) -> None:
    for cell in range(len(view.cells)):
        view.cells[cell] = EDGE
    for row in range(board.size):
        for column in range(board.size):
            colour = board.colours[(row + 1) * stride(board) + column + 1]
            seen = opposite(as_int64(colour)) if board.player and colour else colour
            view.cells[(row + rings.MARGIN) * rings.WIDTH + column + rings.MARGIN] = seen


@inlined
def _survey(board: Record, survey: Record) -> int:
    """Fill the survey, and return the stage of the game."""
    stones = 0
    for point in range(len(board.colours)):
        colour = board.colours[point] * (board.colours[point] != EDGE)
        survey.reached[0, point] = survey.reached[1, point] = colour
        survey.steps[BLACK, point] = survey.steps[WHITE, point] = 0
        stones += colour != EMPTY
    for turn in range(_REACH):
        before, after = survey.reached[turn & 1], survey.reached[~turn & 1]
        for point in span(board):
            reach = before[point]
            for step in steps(board):
                reach |= before[point + step] * (board.colours[point] == EMPTY)
            after[point] = reach
            survey.steps[BLACK, point] += not reach & BLACK
            survey.steps[WHITE, point] += not reach & WHITE
    share = stones / board.size**2
    return as_int64(share > 0.07) + (share > 0.2) + (share > 0.45)


@inlined
def _describe_pass(team: Array, stage: int) -> None:
    """Records seldom hold passes, so a pass counts as a plain move in the very corner."""
    for group in range(len(team)):
        team[group] = 0
    team[_EDGE], team[_LAST], team[_LAST_TWO] = stage, _FAR * 4 + stage, (_FAR + 1) ** 2 - 1


@inlined
def _describe_fight(board: Record, point: int, team: Array) -> None:
    colour, capture, atari, first_target = board.player + 1, -1, -1, NO_POINT
    friend, enemy, saved, is_new, is_double = 5, 5, -1, False, False
    for step in steps(board):
        stone = head_of(board, point + step)
        if board.colours[stone] == EMPTY or board.colours[stone] == EDGE:
            continue
        count, size = min(liberties(board, stone), 4), size_class(board, stone)
        if board.colours[stone] == colour:
            friend = min(friend, count)
            if count == 1:
                saved = max(saved, size)
                for side in steps(board):
                    is_new |= board.last != NO_POINT and board.heads[board.last + side] == stone
            continue
        enemy = min(enemy, count)
        if count == 1:
            runs = liberties_after(board, point, opposite(colour)) > 1
            runs = runs and not is_caught(board, point, point, opposite(colour))
            capture = max(capture, size * 4 + runs * 2 + _threatens(board, stone))
        elif count == 2:
            atari = max(atari, size * 8 + is_caught(board, stone, point, colour) * 4)
            first_target = first_target or stone
            is_double |= stone != first_target
    after = min(liberties_after(board, point, colour), 4)
    after -= after == 1 or (after == 2 and is_caught(board, point, point, colour))
    team[_CAPTURE] = capture + 1
    team[_ESCAPE] = 1 + (saved * 2 + is_new) * 5 + after if saved >= 0 else 0
    team[_ATARI] = 1 + atari + is_double * 2 + (board.ko != NO_POINT) if atari >= 0 else 0
    team[_LIBERTIES] = (friend % 5 * 5 + enemy % 5) * 5 + after


@inlined
def _threatens(board: Record, stone: int) -> bool:
    """Whether a chain touches one of the mover's that is in atari."""
    found = False
    for _ in range(board.sizes[stone]):
        for step in steps(board):
            near = board.heads[stone + step]
            found |= (
                board.colours[near] == board.player + 1 and liberties(board, as_int64(near)) == 1
            )
        stone = board.next[stone]
    return found


@inlined
def _distance(board: Record, point: int, other: int) -> int:
    """|down| + |across| + the greater of them, whose contours are nearly circles."""
    if other == NO_POINT:
        return 0
    down = abs(point // stride(board) - other // stride(board))
    across = abs(point % stride(board) - other % stride(board))
    return min(max(down + across + max(down, across), 1), _FAR)

"""What a game provides, and how compiled code calls it without knowing which game it is.

A game has two players and pays only at its end: +1, 0 or -1. Its state is one NumPy record, the
board, and its rules are these kernels:

    legal(board, actions) -> count
        Write the legal actions. A board that is not over has at least one.
    play(board, action) -> reward
        Make a legal move, update `player` and `over`, and return the mover's reward.
    rollout(board, rng, moves) -> (result, count)
        Optional, for speed. Play uniformly to the end, writing each move as 2 * action + player.
        The result is for the player who was to move. It may stop once that is certain, and
        leave the board in any state.
    features(board, tables, actions, count, teams)
        Write to teams[i, g] which feature of group g describes actions[i].
    heuristic(board) -> value
        Optional. A guess at the mover's result, from -1 to 1.
    promise(board, actions, count, weights)
        Optional. Write a positive weight for each action. Alpha-beta tries the heaviest first.

Some built-in games have more, for `priors/lookahead`, `search/knowledge` and `priors/planes`:

    _candidates(board, actions) -> count
        As `legal`, but the most promising first, and without those that are sure to lose. Where
        the mover's result is certain, write one best move and return WON or LOST.
    _margin(board) -> lead
        At the end, by how much `player` has won, on a scale where 1 is a safe lead.
    _planes(board, cells) -> threshold
        Write for each cell the bits that a convolutional network is shown, from OWN up to
        2 ** 15. Return twice the lead in points that `player` must pass to win, or else 0.
"""

import functools
import math
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numba
import numpy as np

from mcts_rl.compile.jit import Array, Record, address, caller, inlined
from mcts_rl.errors import SettingError
from mcts_rl.games import cell_tuples
from mcts_rl.rng import RNG

NO_ACTION = -1
ON_BOARD, LEGAL, OWN, OTHER = 1, 2, 4, 8  # the first planes of every game, as bits

HEADER = np.dtype([("player", np.int32), ("over", np.int32)])
"""The fields with which every board starts: all that other code knows of it."""


_NO_TABLES = np.zeros(1, HEADER)[0]


def board_dtype(*fields: tuple[str, Any]) -> np.dtype[Any]:
    return np.dtype([*HEADER.descr, *fields], align=True)


def header_of(record: Record) -> Record:
    """The same memory under the one record type that game-independent kernels are compiled for."""
    return np.frombuffer(record.data, np.uint8)[: HEADER.itemsize].view(HEADER)[0]


class Pattern(NamedTuple):
    """A feature as people see it."""

    caption: str
    # Rows of * the move, X the mover, O the opponent, . empty, and a space for what does not count.
    # Go and Hex add # off the board, @ the opponent's last move, and x and o in atari.
    diagram: tuple[str, ...] = ()


@dataclass(frozen=True)
class FeatureGroup:
    """A set of features of which each move has exactly one. A pattern prior learns their weights.

    Args:
        name: unique within its game, and stored in the prior file.
        size: how many features there are. They are numbered from 0.
        describe: from a feature's number to the text or picture that `inspect` shows.
    """

    name: str
    size: int
    describe: Callable[[int], Pattern | str] = str

    def pattern(self, feature: int) -> Pattern:
        described = self.describe(feature)
        return Pattern(described) if isinstance(described, str) else described


def product_group(name: str, words: str, *choices: Sequence[Any], absent: str = "") -> FeatureGroup:
    """A feature for each way to fill `words` from the `choices`, after any `absent` one."""
    shape = [len(choice) for choice in choices]
    first = int(bool(absent))

    def describe(feature: int) -> str:
        if feature < first:
            return absent
        picks = np.unravel_index(feature - first, shape)
        return words.format(*(choice[int(i)] for choice, i in zip(choices, picks, strict=True)))

    return FeatureGroup(name, first + math.prod(shape), describe)


class Game(ABC):
    """The compiled rules of a zero-sum game for two, under one choice of options.

    It holds no position. A subclass gives `name`, `board` (a NumPy record type), `shape`,
    `action_count`, `max_moves`, `cells` and the kernels `legal` and `play`; see
    docs/adding-a-game.md. `GameEnv` raises an `Error` that names whatever is missing.
    """

    name: ClassVar[str]
    board: np.dtype[Any]
    legal: ClassVar[Callable[..., int]]
    play: ClassVar[Callable[..., float]]
    rollout: ClassVar[Callable[..., tuple[float, int]] | None] = None
    features: ClassVar[Callable[..., None] | None] = None
    heuristic: ClassVar[Callable[..., float] | None] = None
    promise: ClassVar[Callable[..., None] | None] = None
    feature_version: ClassVar[int] = 1  # raise it when a feature changes its meaning or number
    move_pattern: ClassVar[re.Pattern[str]] = re.compile(r"[a-z]\d")  # one move, in lower case
    may_pass: ClassVar[bool] = False  # by choice; otherwise a pass is forced, and goes unwritten
    drawing: ClassVar[str] = "cells"  # or stones on "points", "hexagons" or "pits"
    # Fields of the board. In both, () means all of them.
    _key_fields: ClassVar[tuple[str, ...]] = ()  # adjacent ones that, with `player`, fix a position
    _plane_fields: ClassVar[tuple[str, ...]] = ()  # those that `_planes` depends on

    shape: tuple[int, int]  # rows and columns
    action_count: int
    pass_action: int = NO_ACTION
    max_moves: int
    most_observed: int = 1  # the largest number in an observation
    branching: int = 8  # a typical number of legal moves, to divide the tree's memory
    opening_moves: int = 2  # random moves that vary a match's games without deciding them

    @property
    def options(self) -> dict[str, Any]:
        return {}

    @property
    def title(self) -> str:
        return title(self.name, self.options)

    @property
    def feature_groups(self) -> tuple[FeatureGroup, ...]:
        return ()

    @property
    def tables(self) -> Record:
        """Read-only data for the `features` kernel."""
        return _NO_TABLES

    @property
    def observed_bits(self) -> Array | None:
        """int [mover, side, rows, columns]: the bit of the board that each observed entry is."""
        return None

    @property
    def symmetries(self) -> list[tuple[Array, Array]]:
        """Orders of the cells, each with one of the actions, in which the game stays the same."""
        return [(np.arange(math.prod(self.shape)), np.arange(self.action_count))]

    @property
    def _cell_tuples(self) -> cell_tuples.CellTuples:
        """What a new value network reads."""
        shape = self.shape
        return cell_tuples.of_pieces(shape, cell_tuples.lines(shape) + cell_tuples.windows(shape))

    @property
    def _views(self) -> Array:
        """int [mover, cells]: the order of the cells in which each player's task looks the same."""
        return np.tile(np.arange(math.prod(self.shape)), (2, 1))

    def _turned(self, planes: Array) -> Array:
        """The bits of `_planes` under any of the `symmetries` but the first."""
        return planes

    @abstractmethod
    def cells(self, board: Record) -> Array:
        """int8 [rows, columns]: 1 for the mover's pieces, -1 for the opponent's, else 0."""

    def planes(self, board: Record, is_mover: bool) -> Array:
        """float32 [2, rows, columns]: one player's pieces, then the other's."""
        cells = self.cells(board) * (1 if is_mover else -1)
        return np.array([cells == 1, cells == -1], np.float32)

    def start(self, board: Record) -> None:  # noqa: B027
        """Turn a zeroed board into the opening position."""

    def set_up(self, board: Record, text: str) -> None:
        """Turn a zeroed board into the position that `text` describes."""
        raise SettingError(f"{self.name} cannot start from a board; give the moves instead")

    def move_name(self, action: int) -> str:
        """By default the column's letter and the row's number, from the top left."""
        if action == self.pass_action:
            return "pass"
        row, column = divmod(action, self.shape[1])
        return f"{chr(ord('a') + column)}{row + 1}"

    def opening_actions(self, legal: Array) -> Array:
        """Those of the legal actions from which a random opening draws."""
        return legal

    @functools.cached_property
    def actions_by_name(self) -> dict[str, int]:
        return {self.move_name(action): action for action in range(self.action_count)}


def first_bit(game: Game, field: str) -> int:
    fields: Any = game.board.fields
    return 8 * fields[field][1]


@inlined
def insert_by_rank(actions: Array, count: int, action: int, rank: int) -> None:
    """Insert an action below 8, as 8 * rank + action, into a list sorted by falling rank."""
    place = count
    while place > 0 and actions[place - 1] >> 3 < rank:
        actions[place] = actions[place - 1]
        place -= 1
    actions[place] = 8 * rank + action


def key_span(game: Game) -> tuple[int, int]:
    """The bytes of the board that, with `player`, tell one position from another."""
    if not (names := game._key_fields):
        return 0, game.board.itemsize
    first, last = (first_bit(game, name) // 8 for name in (names[0], names[-1]))
    return first, last + game.board[names[-1]].itemsize


def sided_bits(game: Game, bit_of: Array) -> Array:
    """`observed_bits` for a board with the bitboards `own` and `other`."""
    return np.array([[first_bit(game, side) + bit_of for side in ("own", "other")]] * 2)


def coloured_bits(game: Game, points: Array) -> Array:
    """`observed_bits` for a board whose `colours` are bytes: 1 + the owner, or 0."""
    black = first_bit(game, "colours") + 8 * points.reshape(game.shape)
    return np.array([[black, black + 1], [black + 1, black]])


def turnings(game: Game, which: Sequence[int] = range(8)) -> list[tuple[Array, Array]]:
    """`symmetries` of a square board: 0 to 3 quarter turns, then those of its mirror image."""
    cells = np.arange(math.prod(game.shape)).reshape(game.shape)
    orders = (np.rot90(cells.T if turns > 3 else cells, turns).ravel() for turns in which)
    return [(order, np.array([*order, *range(cells.size, game.action_count)])) for order in orders]


def title(name: str, options: dict[str, Any]) -> str:
    """A game and its options in a few words, such as `othello size=8`."""
    return " ".join([name, *(f"{key}={value}".lower() for key, value in sorted(options.items()))])


def _signatures(board: np.dtype[Any], tables: np.dtype[Any]) -> dict[str, Any]:
    record = numba.from_dtype
    list_ = numba.int32[::1]
    integer = numba.int64
    result = numba.types.Tuple((numba.float64, integer))
    return {
        "legal": integer(record(board), list_),
        "play": numba.float64(record(board), integer),
        "rollout": result(record(board), record(RNG), list_),
        "heuristic": numba.float64(record(board)),
        "promise": numba.void(record(board), list_, integer, numba.float64[::1]),
        "features": numba.void(record(board), record(tables), list_, integer, numba.int32[:, ::1]),
        "heavy_rollout": result(
            record(board), record(tables), numba.float32[::1], list_, record(RNG), list_
        ),
    }


# A record travels as a pointer, so one signature calls the kernels of every game.
_calls = map(caller, _signatures(HEADER, HEADER).values())
call_legal, call_play, call_rollout, call_heuristic, call_promise, *_guided = _calls
call_features, call_heavy_rollout = _guided
_SAME_SIGNATURE = {
    "rollout_features": "features",
    "surroundings": "features",
    "_candidates": "legal",
    "_margin": "heuristic",
    "_planes": "legal",
}


def kernel_address(game: Game, name: str) -> int:
    """Compile one of the game's kernels, for the `call_` function of the same name. 0 if absent."""
    if (function := getattr(type(game), name, None)) is None:
        return 0
    kind = _SAME_SIGNATURE.get(name, name)
    is_plain = kind in ("legal", "play", "rollout", "heuristic", "promise")
    tables = HEADER if is_plain else game.tables.dtype
    return _kernel_address(function, kind, game.board, tables)


@functools.cache
def _kernel_address(function: Any, name: str, board: np.dtype[Any], tables: np.dtype[Any]) -> int:
    return address(function, _signatures(board, tables)[name])

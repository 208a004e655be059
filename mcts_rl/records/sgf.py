"""Smart Game Format for Go and Hex. sgfmill parses and writes it; only main lines are read."""

import collections
import itertools
import math
import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
from sgfmill import sgf_grammar

from mcts_rl.errors import SettingError, option
from mcts_rl.games.game import Game
from mcts_rl.games.go import Go
from mcts_rl.games.position import Position
from mcts_rl.games.shaped import ShapedGame
from mcts_rl.records.record import GameRecord, RawRecord
from mcts_rl.records.sgf_header import Node, blacks_result, details_of, is_from_fox, text_of
from mcts_rl.records.sgf_text import to_utf8

GAME_NUMBERS = {"go": "1", "hex": "11"}
_USUAL_SIZES = {"1": "19", "11": "11"}
_OPENING = "OPENING"  # our own property: how many moves were drawn at random
# Limits for one file, which is parsed whole.
_MOST_PARTS = 6_000_000  # nodes and values
_MOST_TREES = 500_000  # games and variations

_START = re.compile(r"\(\s*(?:;\s*(?:[A-Za-z]{1,64}\s*\[|[;()])|[A-Z]{2}\[)")
_ROOT = re.compile(rb"(?=\(\s*;\s*(?:GM|FF|SZ|CA|AP|EV|TE|GN|PB|PW|DT|KM)\[)")
_ROOT_WITHOUT_NODE = re.compile(rb"(^|^\xef\xbb\xbf|\))(\s*\()(?=\s*[A-Z]{2}\[)")
_CUT_MOVE = re.compile(rb";[BW]\[\w{0,2}\s*\(;")  # a move left open, and then the next game


class MainLine(NamedTuple):
    """One game of a file."""

    nodes: list[Node]
    fault: str = ""

    @property
    def header(self) -> Node:
        """The properties of the root, and of any more nodes before the first move."""
        more = itertools.takewhile(lambda node: not node.keys() & {"B", "W"}, self.nodes[1:3])
        return dict(collections.ChainMap(*self.nodes[:1], *more))

    @property
    def kind(self) -> tuple[str, str]:
        """The game's number, and the board's size."""
        number = text_of(self.header, "GM") or "1"
        size = text_of(self.header, "SZ") or _USUAL_SIZES.get(number, "")
        return number, re.sub(r"^0*(\d+)\s*:\s*\1$|^0+(?=\d)", r"\1", size)


def looks_like(text: str) -> bool:
    return _START.search(text) is not None


def main_lines(data: bytes) -> Iterator[MainLine]:
    if data.count(b";") + data.count(b"[") > _MOST_PARTS or data.count(b"(") > _MOST_TREES:
        limits = f"{_MOST_PARTS:,} nodes and values, or {_MOST_TREES:,} games and variations"
        yield MainLine([], f"the file has over {limits}; split it")
        return
    data = _ROOT_WITHOUT_NODE.sub(rb"\1\2;", to_utf8(data))
    lines = _parsed(data)
    if lines[0].fault or _CUT_MOVE.search(data):  # parse each game alone, to keep the good ones
        pieces = [piece for piece in _ROOT.split(data) if re.search(rb"\(\s*;", piece)]
        lines = [line for piece in pieces for line in _parsed(piece)] or lines
    yield from lines


def _parsed(data: bytes) -> list[MainLine]:
    try:
        trees = sgf_grammar.parse_sgf_collection(data)
    except ValueError as error:
        return [MainLine([], f"it is not whole SGF ({str(error).rpartition(': ')[2]})")]
    return [MainLine(list(sgf_grammar.main_sequence_iter(tree))) for tree in trees]


def read(game: Game, data: bytes) -> Iterator[RawRecord]:
    for number, line in enumerate(main_lines(data), 1):
        yield raw_record(game, line, f"game {number}")


def raw_record(game: Game, line: MainLine, place: str) -> RawRecord:
    if line.fault:
        return RawRecord(place, fault=line.fault)
    number, size = line.kind
    if not isinstance(game, ShapedGame) or number != GAME_NUMBERS[game.name]:
        return RawRecord(place, fault=f"it is SGF's game {number[:9]}, not {game.name}")
    if size != str(game.size):
        fault = f"its board has size {size[:9]}, not {game.size}; set it with {option('size')}"
        return RawRecord(place, fault=fault)
    details = details_of(line.header)
    replay = Replay(game, line.header)
    try:
        for node in line.nodes:
            replay.add(node)
        fault = ""
    except SettingError as error:
        fault = str(error)
    result = blacks_result(details["result"])
    opening = text_of(line.header, _OPENING) or ""
    result = replay.result if result is None else result
    if result is None and game.may_pass:
        result = math.nan  # dead stones may remain, so counting the board would not tell
    opened = int(opening) if re.fullmatch(r"[0-9]{1,4}", opening) else 0
    if replay.moves and replay.to_play == (replay.stated[-1][0] if game.may_pass else -1):
        replay.moves.append(game.pass_action)  # the last mover is to play again
    return RawRecord(place, replay.moves, opened, fault, replay.board, result, details)


def moves_in(node: Node) -> list[tuple[int, bytes]]:
    """Each move in the node: its player, and its point as written."""
    return [("BW".index(x), node[x][0].strip().lower()) for x in node if x in ("B", "W")]


class Replay:
    """Turns nodes into a set-up board and moves by alternate players."""

    def __init__(self, game: ShapedGame, header: Node) -> None:
        details = details_of(header)
        self._game = game
        self._handicap = details["handicap"] or 0
        self._date = text_of(header, "DT")
        self._is_fox = is_from_fox(header)
        self._cells = np.zeros(game.shape, np.int8)
        self._first = 0
        self._first_is_given = False
        self.moves: list[int] = []
        self.stated: list[tuple[int, int]] = []  # each written move's player and action
        self.to_play: int | None = None  # if it is stated after the last move
        self.result: float | None = None  # for Black, if a player resigned

    @property
    def board(self) -> str | None:
        black, white = (np.flatnonzero(self._cells == colour) for colour in (1, 2))
        first = self._first if self._first_is_given else int(len(black) > 1 and not len(white))
        is_usual = not (self._cells.any() or first or self._game.options.get("handicap"))
        return None if is_usual else self._game.board_text(black, white, first)

    def add(self, node: Node) -> None:
        for colour, name in enumerate(("AE", "AB", "AW")):
            for value in filter(bytes.strip, node.get(name, ())):
                if self.moves:
                    raise SettingError(f"it sets up stones after move {len(self.moves)}")
                corners = [divmod(self._stone(v), self._game.size) for v in value.split(b":")]
                (top, left), (bottom, right) = np.sort([corners[0], corners[-1]], axis=0)
                self._cells[top : bottom + 1, left : right + 1] = colour
        for player, word in moves_in(node):
            if word in (b"resign", b"forfeit"):
                self.result = 2.0 * player - 1
            elif word != b"swap-sides" or self._game.name != "hex":  # the board stays as it is
                self.to_play = None
                self._play(player, self._action(word))
        if "PL" in node:
            self.to_play = int((text_of(node, "PL") or "").lower() in ("w", "white", "2"))
            if not self.moves:
                self._first, self._first_is_given = self.to_play, True

    def place_missing_handicap(self) -> None:
        """Put Black's handicap stones on the usual points, if the file gives only their number."""
        game = self._game
        if (
            isinstance(game, Go)
            and 2 <= self._handicap <= game.most_handicap
            and not self._cells.any()
        ):
            self._cells.flat[game.handicap_stones(self._handicap)] = 1
            if self._is_fox and self._handicap in (6, 7) and (self._date or "2018") < "2018":
                self._cells = self._cells.T.copy()  # as KataGo reads Fox's games of that time

    def _play(self, player: int, action: int) -> None:
        game = self._game
        moves = self.moves
        if not moves:
            placing = self._handicap > max(1, int(np.count_nonzero(self._cells)))
            if placing and action == game.pass_action:
                return
            if placing and player == 0 and not self._cells.flat[action]:
                self._cells.flat[action] = 1
                self._first = 1
                self._first_is_given = True
                return
            if player == 1:
                self.place_missing_handicap()
            self._first, self._first_is_given = player, True
        self.stated.append((player, action))
        if player != (self._first + len(moves)) % 2:
            if not game.may_pass:
                raise SettingError(f"move {len(moves) + 1} is out of turn")
            moves.append(game.pass_action)
        while action != game.pass_action and moves[-2:] == [game.pass_action] * 2:
            del moves[-2:]  # the players passed, and then went on
        moves.append(action)

    def _stone(self, value: bytes) -> int:
        if (action := self._action(value)) == self._game.size**2:
            raise SettingError(f"it sets up a stone at {value.decode()!r}, off the board")
        return action

    def _action(self, value: bytes) -> int:
        game = self._game
        word = value.decode().strip().lower()
        if game.name == "hex":
            action = game.actions_by_name.get(word.removesuffix("-pieces"))
        elif word in ("", "tt", "pass"):
            action = game.pass_action
        else:
            place = [ord(letter) - ord("a") for letter in word]
            fits = len(place) == 2 and 0 <= min(place) <= max(place) < game.size
            action = place[1] * game.size + place[0] if fits else None
        if action is None:
            raise SettingError(f"move {len(self.moves) + 1}, {word[:12]!r}, is not on the board")
        return action


def write(game: ShapedGame, games: Iterable[GameRecord]) -> bytes:
    """A collection in UTF-8."""
    return b"".join(_serialised(game, record) for record in games)


def _serialised(game: ShapedGame, record: GameRecord) -> bytes:
    start = Position(game, record.board)
    details = game.options | dict(record.details)
    root: dict[str, Any] = {"FF": 4, "GM": GAME_NUMBERS[game.name], "SZ": game.size, "CA": "UTF-8"}
    root |= {"PB": details.get("black"), "PW": details.get("white"), "KM": details.get("komi")}
    root |= {"HA": details.get("handicap"), "RE": result_text(record) or None}
    root |= {"RU": "Chinese" if game.name == "go" else None, _OPENING: record.opening or None}
    root["PL"] = "W" if start.player else None
    nodes = [{k: [sgf_grammar.escape_text(_encoded(v))] for k, v in root.items() if v is not None}]
    cells = game.cells(start.board) * (1 - 2 * start.player)
    for name, sign in (("AB", 1), ("AW", -1)):
        if stones := np.flatnonzero(cells == sign).tolist():
            nodes[0][name] = [_point(game, stone) for stone in stones]
    nodes += move_nodes(game, record.moves, start.player)
    tree = sgf_grammar.Coarse_game_tree()
    tree.sequence = nodes
    return sgf_grammar.serialise_game_tree(tree)


def result_text(record: GameRecord) -> str:
    outcome = "" if record.result is None else ("0", "B+", "W+")[int(record.result)]
    return record.details.get("result") or outcome


def move_nodes(game: ShapedGame, moves: Iterable[int], first: int) -> list[Node]:
    return [{"BW"[turn % 2]: [_point(game, action)]} for turn, action in enumerate(moves, first)]


def _encoded(value: object) -> bytes:
    return str(value).encode("utf-8", "replace")


def _point(game: ShapedGame, action: int) -> bytes:
    if game.name == "hex":
        return game.move_name(action).replace("swap", "swap-pieces").encode()
    row, column = divmod(action, game.size)
    return b"" if action == game.pass_action else bytes([ord("a") + column, ord("a") + row])

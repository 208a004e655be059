"""What each command does. The method `do_x_y` answers `x_y`, with its words as arguments."""

import importlib.metadata
import math
import re
import time
from collections.abc import Callable

import numpy as np

from mcts_rl.agents.engine import RESIGN
from mcts_rl.agents.go_scoring import count_area
from mcts_rl.drivers.plan import Plan
from mcts_rl.envs import rendering
from mcts_rl.errors import Error, SettingError
from mcts_rl.gtp import words
from mcts_rl.gtp.goban import Goban
from mcts_rl.gtp.player import Clock, GoPlayer
from mcts_rl.records.sgf_positions import go_position_before

_NO_LIMIT = 0.0, 0.0, 0


class Commands:
    def __init__(self, player: GoPlayer, may_resign: bool, name: str = "mcts-rl") -> None:
        self._name = name
        self._player = player
        self._may_resign = may_resign
        self._goban = Goban(19, 7.5)
        self._settings: tuple[float, float, int] | None = None  # a `Clock`'s arguments, once given
        self._clocks: dict[int, Clock] = {}
        self.known = {
            re.sub("^(kgs|lz|kata|gogui|mcts)_", r"\1-", method[3:]): getattr(self, method)
            for method in dir(self)
            if method.startswith("do_")
        }

    def do_protocol_version(self) -> str:
        return "2"

    def do_name(self) -> str:
        return self._name

    def do_version(self) -> str:
        return importlib.metadata.version("mcts-rl")

    def do_known_command(self, name: str) -> str:
        return str(name in self.known).lower()

    def do_list_commands(self) -> str:
        return "\n".join(self.known)

    def do_quit(self) -> None:
        pass

    def do_boardsize(self, size: str) -> None:
        if not 2 <= words.whole(size) <= 19:
            raise SettingError("unacceptable size")
        if int(size) != self._goban.game.size:
            self._goban = Goban(int(size), self._goban.komi)
        self.do_clear_board()

    def do_clear_board(self) -> None:
        self._goban.set_up(None)
        self._player.prepare(self._goban)
        self._start_clocks()

    def _start_clocks(self) -> None:
        settings = self._settings
        self._clocks = {x: Clock(*settings) for x in (0, 1)} if settings and any(settings) else {}

    def do_komi(self, komi: str) -> None:
        self._goban.komi = words.number(komi, -361, 361)

    def do_fixed_handicap(self, stones: str) -> str:
        number = words.whole(stones)
        try:
            actions = self._goban.game.handicap_stones(number)
        except Error:
            actions = []
        return self._place_handicap(actions)

    def do_place_free_handicap(self, stones: str) -> str:
        """The fixed places, and then the free inner points that lie furthest from any stone."""
        game = self._goban.game
        number = words.whole(stones)
        if number >= game.size**2:
            raise SettingError("invalid number of stones")
        actions = game.handicap_stones(min(number, game.most_handicap))
        places = np.array(divmod(np.arange(game.size**2), game.size)).T
        room = np.minimum(places, game.size - 1 - places).min(axis=1).clip(0, 2) * 1.5 + 0.5
        while len(actions) < number:
            gaps = np.linalg.norm(places[:, None] - places[actions], axis=2).min(axis=1, initial=99)
            actions.append(int(np.argmax(gaps * room)))
        return self._place_handicap(actions)

    def do_set_free_handicap(self, *vertices: str) -> None:
        actions = list(map(self._vertex, vertices))
        game = self._goban.game
        if game.pass_action in actions or not 2 <= len(set(actions)) == len(actions) < game.size**2:
            raise SettingError("bad vertex list")
        self._place_handicap(actions)

    def do_play(self, colour: str, vertex: str) -> None:
        player = words.colour(colour)
        if vertex.lower() != "resign":
            self._goban.play(player, self._vertex(vertex))

    def do_undo(self) -> None:
        self._goban.undo()

    def do_genmove(self, colour: str) -> str:
        return self._generate(words.colour(colour), cleans=False)

    def do_kgs_genmove_cleanup(self, colour: str) -> str:
        return self._generate(words.colour(colour), cleans=True)

    def do_reg_genmove(self, colour: str) -> str:
        if (move := self.do_genmove(colour)) != "resign":
            self._goban.undo()
        return move

    def do_time_settings(self, main: str, period: str, stones: str) -> None:
        seconds = [words.number(word, 0, 1e9) for word in (main, period)]
        moves = words.whole(stones)
        is_unlimited = not moves if seconds[1] else not seconds[0]
        self._settings = (
            _NO_LIMIT if is_unlimited else (seconds[0], seconds[1], moves * (seconds[1] > 0))
        )
        self._start_clocks()

    def do_kgs_time_settings(
        self, kind: str, main: str = "0", period: str = "0", stones: str = "0"
    ) -> None:
        """In byo-yomi the last number counts periods, and each is for one move."""
        if (kind := kind.lower()) not in ("none", "absolute", "byoyomi", "canadian"):
            raise SettingError("syntax error: expected none, absolute, byoyomi or canadian")
        if kind in ("none", "absolute") or not words.whole(stones):
            return self.do_time_settings("0" if kind == "none" else main, "0", "0")
        self.do_time_settings(main, period, "1" if kind == "byoyomi" else stones)

    def do_time_left(self, colour: str, seconds: str, stones: str) -> None:
        player = words.colour(colour)
        left = words.number(seconds, -1e9, 1e9)
        moves = words.whole(stones)
        if self._settings == _NO_LIMIT:
            return
        if self._settings is None:  # all that is known is this report, and 0 0 reports nothing
            self._clocks.pop(player, None)
            if (left, moves) == (0, 0):
                return
            self._clocks[player] = Clock(0, left, moves) if moves else Clock(left, 0, 0)
        clock = self._clocks[player]
        clock.set(left, min(moves, clock.stones or moves))  # in byo-yomi, KGS sends the periods

    def do_final_score(self) -> str:
        return count_area(self._goban.position).score

    def do_final_status_list(self, status: str) -> str:
        position = self._goban.position
        counted = count_area(position)
        stones = np.flatnonzero(position.game.cells(position.board))
        alive = np.setdiff1d(stones, [*counted.dead, *counted.in_seki])
        lists = {"alive": alive, "dead": counted.dead, "seki": counted.in_seki}
        if status.lower() not in lists:
            raise SettingError("syntax error: a status is alive, dead or seki")
        return self._names(lists[status.lower()].tolist())

    def do_showboard(self) -> str:
        return "\n" + rendering.text(self._goban.position).rstrip()

    def do_loadsgf(self, path: str, before_move: str | None = None) -> str:
        """As the protocol has it, the position is the one before the numbered move."""
        found = go_position_before(
            path, math.inf if before_move is None else words.whole(before_move)
        )
        goban = Goban(found.options["size"], found.options.get("komi", self._goban.komi))
        goban.set_up(found.board, found.handicap)
        for number, (player, action) in enumerate(found.moves, 1):
            try:
                goban.play(player, action)
            except SettingError:
                raise SettingError(f"cannot load {path}: move {number} is not legal") from None
        self._goban = goban
        return ("black", "white")[found.to_play]

    def _generate(
        self, player: int, cleans: bool, search: Callable[[float], Plan] | None = None
    ) -> str:
        goban = self._goban
        clock = self._clocks.get(player)
        self._player.prepare(goban)
        started = time.perf_counter()
        with goban.turn_of(player):
            action = self._player.choose(goban, clock, self._may_resign, cleans, search)
        if clock:
            clock.spend(time.perf_counter() - started)
        if action == RESIGN:
            return "resign"
        goban.play(player, action)
        return self._names([action])

    def _place_handicap(self, actions: list[int]) -> str:
        if self._goban.stone_count:
            raise SettingError("board not empty")
        if len(actions) < 2:
            raise SettingError("invalid number of stones")
        self._goban.set_up(self._goban.game.board_text(actions, [], player=1), len(actions))
        return self._names(actions)

    def _vertex(self, word: str) -> int:
        if (action := self._goban.game.actions_by_name.get(word.lower())) is None:
            raise SettingError("illegal move: no such vertex on this board")
        return action

    def _names(self, actions: list[int]) -> str:
        return " ".join(map(self._goban.game.move_name, actions)).upper().replace("PASS", "pass")

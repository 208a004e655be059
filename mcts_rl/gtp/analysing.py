"""The commands that show what search finds, and thinking on the opponent's time."""

import contextlib
import math
from collections.abc import Callable, Iterator

import numpy as np

from mcts_rl.drivers.plan import Plan
from mcts_rl.errors import SettingError
from mcts_rl.gtp.analysis import Analysis
from mcts_rl.gtp.commands import Commands
from mcts_rl.gtp.player import GoPlayer
from mcts_rl.gtp.reports import Request, info_line, read_request

_GOGUI_SECONDS = 1.0
_GOGUI_MOVES = 12
_PONDER_SECONDS = 600.0
_FOR_GOGUI = (
    "gfx/Best Moves/mcts-best_moves",
    "var/Best Line/mcts-best_line",
    "dboard/Ownership/mcts-ownership",
    "string/Score Estimate/mcts-score",
    "plist/Dead Stones/final_status_list dead",
)


class AnalysingCommands(Commands):
    """The server sets `send` and `is_interrupted`."""

    send: Callable[[str], None]  # one line of a reply that is still open; "" only opens it
    is_interrupted: Callable[[float], bool]  # whether input comes within so many seconds

    def __init__(
        self, player: GoPlayer, may_resign: bool, name: str = "mcts-rl", ponders: bool = False
    ) -> None:
        super().__init__(player, may_resign, name)
        self._ponders = ponders
        self._after_own_move = b""  # the board as this engine last left it

    def _generate(
        self, player: int, cleans: bool, search: Callable[[float], Plan] | None = None
    ) -> str:
        move = super()._generate(player, cleans, search)
        self._after_own_move = b"" if move == "resign" else self._goban.position.memory.tobytes()
        return move

    def ponder(self) -> None:
        """Search until input comes, if the opponent is to answer this engine's move."""
        position = self._goban.position
        is_due = self._ponders and position.memory.tobytes() == self._after_own_move
        if is_due and not position.over and not self.is_interrupted(0):
            with self._analysing(Request(False, position.player)) as analysis:
                analysis.run(_PONDER_SECONDS, math.inf, self.is_interrupted)

    @contextlib.contextmanager
    def _analysing(self, request: Request) -> Iterator[Analysis]:
        goban = self._goban
        self._player.prepare(goban)
        with goban.turn_of(request.player):
            allowed = sorted(set(goban.position.legal_actions().tolist()) - request.avoided)
            if not allowed:
                raise SettingError("no legal move is allowed")
            planner = self._player.planner
            only = allowed if request.avoided else None
            try:
                yield Analysis(planner, goban.position, request.is_katago, only)
            finally:
                planner._restrict(None)

    def _request(self, given: tuple[str, ...], is_katago: bool) -> Request:
        position = self._goban.position
        return read_request(
            given, is_katago, position.player, self._vertex, position.game.action_count
        )

    def _reporter(self, analysis: Analysis, request: Request) -> Callable[[], None]:
        return lambda: self.send(info_line(analysis, request, lambda move: self._names([move])))

    def _analyse(self, request: Request) -> None:
        with self._analysing(request) as analysis:
            self.send("")
            report = self._reporter(analysis, request)
            analysis.run(math.inf, math.inf, self.is_interrupted, request.interval, report)

    def _generate_with_reports(self, request: Request) -> str:
        def search(seconds: float) -> Plan:
            with self._analysing(request) as analysis:
                self.send("")
                config = self._player.planner._request.config
                report = self._reporter(analysis, request)
                budget = min(seconds, config.seconds or math.inf), config.simulations or math.inf
                plan = analysis.run(*budget, lambda _: False, request.interval, report)
                report()
            return plan

        move = self._generate(request.player, False, search)
        self.send("")
        return f"play {move}"

    def do_lz_analyze(self, *given: str) -> None:
        self._analyse(self._request(given, is_katago=False))

    def do_kata_analyze(self, *given: str) -> None:
        self._analyse(self._request(given, is_katago=True))

    def do_lz_genmove_analyze(self, *given: str) -> str:
        return self._generate_with_reports(self._request(given, is_katago=False))

    def do_kata_genmove_analyze(self, *given: str) -> str:
        return self._generate_with_reports(self._request(given, is_katago=True))

    # GoGui's analysis window.

    def do_gogui_analyze_commands(self) -> str:
        return "\n".join(_FOR_GOGUI)

    def _analyse_briefly(self) -> Analysis:
        with self._analysing(Request(True, self._goban.position.player)) as analysis:
            analysis.run(_GOGUI_SECONDS, math.inf, lambda _: False)
        return analysis

    def do_mcts_best_moves(self) -> str:
        found = self._analyse_briefly().candidates(0, _GOGUI_MOVES)
        named = [(self._names([own.line[0][0]]), own.winrate) for own in found]
        labels = " ".join(f"{name} {100 * rate:.0f}" for name, rate in named if name != "pass")
        best, rate = named[0]
        lines = [f"LABEL {labels}"] * bool(labels) + [f"COLOR green {best}"] * (best != "pass")
        return "\n".join([*lines, f"TEXT {best} wins {rate:.0%}"])

    def do_mcts_best_line(self) -> str:
        return self._names(
            [action for action, _ in self._analyse_briefly().candidates(0, 1)[0].line]
        )

    def _forecast_for_black(self) -> np.ndarray:
        return self._analyse_briefly().forecasts([])[-1].mean * (
            1 - 2 * self._goban.position.player
        )

    def do_mcts_ownership(self) -> str:
        rows = self._forecast_for_black()[1:].reshape(self._goban.game.shape)
        return "\n".join(" ".join(f"{share:.2f}" for share in row) for row in rows)

    def do_mcts_score(self) -> str:
        lead = self._forecast_for_black()[0]
        return f"{'B' if lead > 0 else 'W'}+{abs(lead):.1f}"

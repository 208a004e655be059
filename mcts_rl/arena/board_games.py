"""Playing whole games between two agents."""

import contextlib
import dataclasses
import functools
import itertools
import math
import re
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from mcts_rl.agents.engine import RESIGN, Engine, resignation
from mcts_rl.agents.factory import AnyPlanner
from mcts_rl.agents.go_scoring import count_area
from mcts_rl.agents.planner import Planner
from mcts_rl.arena.episodes import play_episode
from mcts_rl.arena.players import Clock, Player, player_for
from mcts_rl.arena.traps import checked_plies
from mcts_rl.drivers.config import SearchConfig
from mcts_rl.drivers.minimax import AlphaBeta
from mcts_rl.envs.game_env import GameEnv
from mcts_rl.errors import EngineError, SettingError, argument, whole_number
from mcts_rl.games.game import Game
from mcts_rl.games.position import Position
from mcts_rl.parallel.jobs import Jobs, run_all
from mcts_rl.progress import track
from mcts_rl.records.record import GameRecord
from mcts_rl.search.protocols import ENDED
from mcts_rl.worlds.episode import Episode

_TRAP_PLIES = 4
_RESIGN_BELOW = -0.85  # a search's value
_MOST_FAULTS = 3  # games in a row that an engine may spoil
ROUND = 2000  # games that are set up before the first is played


class Switch(NamedTuple):
    """A third player, who plays both sides of one part of each game."""

    player: Player
    opens: bool  # whether it plays before the switch, or else after
    move: int  # the number of the first move after the switch, or 0 to switch at a trap
    plies: int  # the depth of that trap


def switch_from(
    when: int | str | None,
    before: str | SearchConfig | None,
    after: str | SearchConfig | None,
    *budget: Any,
) -> Switch | None:
    given = [agent for agent in (before, after) if agent is not None]
    if len(given) != (when is not None):
        raise SettingError(
            f"a partial game needs {argument('switch')} together with "
            f"exactly one of {argument('before')} and {argument('after')}"
        )
    if when is None:
        return None
    if not (words := re.fullmatch(r"([0-9]{1,9})|traps(?::([0-9]{1,9}))?", str(when))):
        raise SettingError(
            f"{argument('switch')} must be a move's number, traps or traps:PLIES, not {when!r}"
        )
    move = whole_number("switch", int(words[1]), 1) if words[1] else 0
    plies = checked_plies(int(words[2] or _TRAP_PLIES), "PLIES in traps:PLIES")
    return Switch(player_for(given[0], *budget), before is not None, move, plies)


class Pairing(NamedTuple):
    first: int  # which of the players moves first
    opening: tuple[int, ...]
    seed: int


class _Played(NamedTuple):
    record: GameRecord
    clocks: list[Clock]  # in the order of the players, not of their seats
    fault: str = ""  # of an engine, which leaves the game without a result


class BoardEpisode(Episode):
    """A game in which a player may resign. With `counts_area`, Go is scored without dead stones."""

    players = 2

    def __init__(self, env: GameEnv, counts_area: bool = False) -> None:
        self.subject = env
        self._counts_area = counts_area
        self.result: float | None = None  # for the first player, once the game is over
        self.score = ""  # in SGF's notation, after a resignation or a count
        self.rewards: list[float] = []  # each mover's

    @property
    def position(self) -> Position:
        return self.subject.position

    @property
    def player(self) -> int:  # type: ignore[override]
        return self.position.player if self.result is None else ENDED

    def returns_of(self, players: int) -> list[float]:
        return [self.result or 0.0, 0.0 - (self.result or 0.0)]

    def play(self, action: int) -> None:
        position = self.position
        sign = 1.0 - 2 * self.position.player
        if action == RESIGN:
            self.result, self.score = resignation(position.player)
            return
        self.rewards.append(position.play(int(action)))
        if position.over and self._counts_area:
            counted = count_area(position)
            self.result, self.score = counted.result, counted.score
        elif position.over:
            self.result = sign * self.rewards[-1] + 0.0


class BoardRunner:
    """Plays one pairing at each call. A single player takes both seats, with one tree.

    With `resigns`, a player gives up once its search finds the game almost lost. With
    `keeps_plans`, a record has each search's policy and value.
    """

    def __init__(
        self,
        game: Game,
        players: Sequence[Player],
        resigns: bool = False,
        switch: Switch | None = None,
        keeps_plans: bool = False,
    ) -> None:
        self._keeps_plans = keeps_plans
        self._plans: list[Any] = []
        self.game = game
        self._env = GameEnv(game, opponent=None)
        self._switch = switch
        self._players = players
        self._resign_below = _RESIGN_BELOW if resigns else -math.inf

    @functools.cached_property
    def _planners(self) -> list[AnyPlanner]:
        return [player.planner(self._env) for player in self._players]

    @functools.cached_property
    def _third_player(self) -> tuple[AnyPlanner, AlphaBeta] | None:
        """The third player of a partial game, and the search that looks for traps."""
        return self._switch and (self._switch.player.planner(self._env), AlphaBeta(self.game))

    def close(self) -> None:
        for name in ("_planners", "_third_player"):
            vars(self).pop(name, None)  # which ends any engine's process

    def __call__(self, pairing: Pairing) -> _Played:
        self._env.reset()
        self._plans.clear()
        position = self._env.position
        planners = self._planners
        clocks = [Clock() for _ in planners]
        fault = ""
        sides = [(pairing.first + seat) % len(planners) for seat in (0, 1)]
        for seat, side in enumerate(sides):
            planners[side].reset(seed=pairing.seed + seat)
        if self._third_player:
            self._third_player[0].reset(seed=pairing.seed + 2)
        for action in pairing.opening:
            position.play(action)
        details = {"black": self._players[sides[0]].name, "white": self._players[sides[1]].name}
        try:
            result, words = self._play([(planners[side], clocks[side]) for side in sides])
        except EngineError as error:
            result, words, fault = None, "Void", str(error)
        if words:
            details["result"] = words
        record = GameRecord(tuple(position.moves), result, len(pairing.opening), None, details)
        if self._plans:
            count = self.game.action_count
            values = np.array([plan.value for plan in self._plans])
            policy = [np.bincount(plan.actions, plan.policy, count) for plan in self._plans]
            record = dataclasses.replace(record, policy=np.array(policy, np.float32), values=values)
        return _Played(record, clocks, fault)

    def _play(self, seats: list[tuple[AnyPlanner, Clock]]) -> tuple[float, str]:
        """The first player's result, and the `score` of the episode."""
        position = self._env.position
        has_switched = False
        # An engine leaves dead stones on the board.
        has_engine = any(isinstance(agent, Engine) for agent, _ in seats)
        episode = BoardEpisode(self._env, has_engine and self.game.may_pass)

        def choose(seat: int) -> int:
            nonlocal has_switched
            planner, clock = seats[seat]
            if (switch := self._switch) and self._third_player:
                if switch.move:
                    has_switched = len(position.moves) + 1 >= switch.move
                elif not has_switched:
                    has_switched = bool(self._third_player[1].traps(position, switch.plies))
                if has_switched != switch.opens:
                    planner, clock = self._third_player[0], Clock()
            plan = clock.ask(planner)
            if self._keeps_plans and isinstance(planner, Planner):
                self._plans.append(plan)
            return RESIGN if plan.value < self._resign_below else plan.action

        play_episode(episode, choose)
        return episode.result or 0.0, episode.score


def play_all(
    play: Callable[[Any], Any], tasks: Iterable[Any], count: int, jobs: Jobs, label: str
) -> Generator[Any, None, None]:
    """An engine that fails in the first game, or in several in a row, ends the match."""
    faults = 0
    with contextlib.closing(_in_rounds(play, iter(tasks), jobs)) as games:
        for number, played in enumerate(track(games, label, count), 1):
            yield played
            faults = faults + 1 if played.fault else 0
            if faults in (number, _MOST_FAULTS):
                raise EngineError(f"in game {number}, {played.fault}")


def _in_rounds(
    play: Callable[[Any], Any], tasks: Iterator[Any], jobs: Jobs
) -> Generator[Any, None, None]:
    """Each round is four times the last, so a long match starts at once and seldom pauses."""
    size = ROUND
    while some := list(itertools.islice(tasks, size)):
        yield from run_all(play, some, jobs)
        size *= 4


def openings(game: Game, generator: np.random.Generator) -> Iterator[tuple[int, ...]]:
    """Random openings. None reaches the position of an earlier one while others can be found."""
    seen: set[bytes] = set()
    misses = 0
    while True:
        position = Position(game)
        moves: list[int] = []
        while len(moves) < game.opening_moves and not position.over:
            legal = game.opening_actions(position.legal_actions())
            moves.append(int(legal[generator.integers(len(legal))]))
            position.play(moves[-1])
        if position.over or position.memory.tobytes() in seen:
            if (misses := misses + 1) == 100:
                seen, misses = set(), 0
            continue
        seen.add(position.memory.tobytes())
        misses = 0
        yield tuple(moves)

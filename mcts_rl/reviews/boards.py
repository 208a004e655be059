"""Reviewing a board game. A move is worth what search finds in the position that it leads to."""

import functools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mcts_rl.agents.planner import Planner
from mcts_rl.arena.players import Player
from mcts_rl.drivers.plan import LINE_SHOWN
from mcts_rl.envs.game_env import GameEnv
from mcts_rl.games.game import Game
from mcts_rl.games.position import Position
from mcts_rl.parallel.jobs import Jobs, run_all
from mcts_rl.progress import track
from mcts_rl.records.one_game import OneGame
from mcts_rl.reviews.results import Review, ReviewedMove

_Moves = tuple[int, ...]
_DOUBTFUL = 0.1  # a loss from which the better move is searched as deeply as the played one


class _Verdict(NamedTuple):
    mover: int
    value: float  # the first player's
    proven: bool
    line: _Moves
    runner_up: int | None = None

    def value_for(self, player: int) -> float:
        return self.value * (1 - 2 * player) + 0.0


class _Searcher:
    """Called with some moves, it searches the position after them."""

    def __init__(self, game: Game, board: str | None, player: Player, seed: int) -> None:
        self._game = game
        self._board = board
        self._player = player
        self._seed = seed

    @functools.cached_property
    def _parts(self) -> tuple[GameEnv, Planner]:
        env = GameEnv(self._game, opponent=None)
        return env, Planner(env, self._player.agent, **self._player.arguments)

    def __getstate__(self) -> dict[str, object]:
        return {name: own for name, own in vars(self).items() if name != "_parts"}

    def __call__(self, moves: _Moves) -> _Verdict:
        env, planner = self._parts
        result = 0.0
        env.position = position = Position(self._game, self._board)
        for action in moves:
            result = (1 - 2 * position.player) * position.play(action)
        if position.over:
            return _Verdict(position.player, result, True, ())
        planner.reset(seed=self._seed + len(moves))
        plan = planner.plan()
        ranked = plan.actions[np.argsort(-plan.visits, kind="stable")].tolist()
        others = [action for action in ranked if action != plan.action]
        value = plan.value * (1 - 2 * position.player)
        is_proven = plan.proven is not None
        return _Verdict(position.player, value, is_proven, plan.line, next(iter(others), None))


def search_count(source: OneGame) -> int:
    """The most searches that `review_game` runs."""
    return 3 * (len(source.record.moves) + 1) // 2


def review_game(source: OneGame, player: Player, seed: int, jobs: Jobs) -> Review:
    game = source.game
    moves = source.record.moves
    length = len(moves)
    while game.may_pass and length and moves[length - 1] == game.pass_action:
        length -= 1  # search after the final passes would count dead stones as alive
    searcher = _Searcher(game, source.record.board, player, seed)
    known: dict[_Moves, _Verdict] = {}

    def search(positions: Sequence[_Moves], label: str) -> None:
        found = track(run_all(searcher, positions, jobs), label, len(positions))
        known.update(zip(positions, found, strict=True))

    search([moves[:count] for count in range(length + 1)], "Reviewing position")
    rivals = sorted(filter(None, (_rival(known, moves[:n], moves[n]) for n in range(length))))
    search([position for _, position in rivals[: (length + 1) // 2]], "Checking mistake")
    judged = list[ReviewedMove]()
    for number in reversed(range(length)):
        judged.insert(0, _judged(game, known, moves[:number], moves[number]))
    last = known[moves[:length]]
    for number in range(length, len(moves)):
        mover = (last.mover + number - length) % 2
        judged.append(
            ReviewedMove(
                number + 1, mover, "pass", "pass", last.value_for(mover), 0.0, False, ("pass",)
            )
        )
    sides = ("Black", "White") if game.drawing in ("points", "hexagons") else ("X", "O")
    stated = [source.record.details.get(key) for key in ("black", "white")]
    names = tuple(
        f"{side} ({name})" if name else side for name, side in zip(stated, sides, strict=True)
    )
    return Review(game.title, names, tuple(judged), True, (), source)


def _rival(
    known: dict[_Moves, _Verdict], before: _Moves, played: int
) -> tuple[float, _Moves] | None:
    """If the value fell, by how much, and the position after the likeliest better move."""
    here = known[before]
    change = known[*before, played].value_for(here.mover) - here.value_for(here.mover)
    rival = here.runner_up if here.line[0] == played else here.line[0]
    if here.proven or rival is None or change > -_DOUBTFUL:
        return None
    return change, (*before, rival)


def _judged(game: Game, known: dict[_Moves, _Verdict], before: _Moves, played: int) -> ReviewedMove:
    """Judge one move, and correct `known[before]`, on which earlier moves are judged."""
    here, after = known[before], known[*before, played]
    best = here
    if here.line[0] == played and not here.proven:
        best = after._replace(value=-math.inf if here.mover == 0 else math.inf)
    for rival in {here.line[0], here.runner_up} - {played, None}:
        if rival is not None and (deeper := known.get((*before, rival))):
            best = deeper._replace(line=(rival, *deeper.line))
    if after.value_for(here.mover) >= best.value_for(here.mover) or (
        here.proven and here.line[0] == played
    ):
        best = (here if here.proven else after)._replace(line=(played, *after.line))
    value = best.value_for(here.mover)
    is_best = best.line[0] == played
    is_exact = here.proven or (best.proven and value == 1)
    known[before] = here._replace(value=best.value, proven=is_exact, line=best.line[:LINE_SHOWN])
    names = tuple(map(game.move_name, line := known[before].line))
    loss = 0.0 if is_best else value - after.value_for(here.mover)
    proven = is_exact and (is_best or after.proven)
    return ReviewedMove(
        len(before) + 1,
        here.mover,
        game.move_name(played),
        names[0],
        value,
        loss,
        proven,
        names,
        line,
    )

"""From the outcomes of a match to its result."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from mcts_rl.arena.hidden_state import hidden_state_remark
from mcts_rl.arena.matches import Match, Outcome
from mcts_rl.arena.statistics import (
    anytime_mean_interval,
    anytime_score_interval,
    elo,
    mean_interval,
    score_interval,
)
from mcts_rl.printing import Printable, Report, counted


@dataclass(frozen=True)
class Side:
    spec: str
    seconds_per_move: float
    simulations_per_move: float
    nodes_per_move: float | None  # in compiled games
    returns: tuple[float, ...] = field(repr=False)  # one a game, in order


@dataclass(frozen=True, kw_only=True)
class Evaluation(Printable):
    """The result of a match.

    A game for two fills the fields from `score` to `losses`, and a task for one fills `difference`.
    A game for more, or whose returns have no constant sum, fills both. There the agent wins when it
    gets more than the baseline does in its seat, from the same seed.
    """

    games: int
    distinct_games: int
    interval: tuple[float, float]  # 95%, for `difference` or, without one, for `score`
    agent: Side
    baseline: Side
    difference: float | None = None  # the agent's mean return less the baseline's
    score: float | None = None  # the agent's share of the points, a draw counting half
    elo: float | None = None
    wins: int | None = None
    draws: int | None = None
    losses: int | None = None
    faults: tuple[str, ...] = ()  # why each game that an engine spoiled is left out
    sees_hidden: bool | None = None  # as in `check`
    # Given to `reset` in each game, as `returns` lists them. A board game is reset with none.
    seeds: tuple[int | None, ...] = field(default=(), repr=False)

    def _report(self, names: Sequence[str] = ()) -> Report:
        sides = self.agent, self.baseline
        low, high = self.interval
        has_nodes = any(side.nodes_per_move for side in sides)
        rows = [
            ["", "mean return", "ms a move", "simulations a move", *["nodes a move"] * has_nodes]
        ]
        for name, side in zip(names or [side.spec for side in sides], sides, strict=True):
            row = [name, f"{np.mean(side.returns):.4g}", f"{1000 * side.seconds_per_move:,.2f}"]
            counts = [side.simulations_per_move, *[side.nodes_per_move or 0] * has_nodes]
            rows.append([*row, *(f"{count:,.0f}" for count in counts)])
        games = f"{counted(self.games, 'game')}, {self.distinct_games:,} distinct"
        if self.faults:
            games += f", and {len(self.faults):,} left out for an engine's faults"
        remarks = [games]
        if self.score is not None:
            remarks = [f"{games}: {self.wins:,} won, {self.draws:,} drawn, {self.losses:,} lost"]
        if self.difference is None:
            remarks += [
                f"Score: {self.score:.1%} (95% interval {low:.1%} to {high:.1%})",
                f"Elo: {self.elo:+.0f} ({elo(low):+.0f} to {elo(high):+.0f})",
            ]
        if self.score is not None and self.difference is not None:
            remarks.insert(0, "Each game is set against one with the baseline in the agent's seat")
        if self.difference is not None:
            span = f"95% interval {low:+.4g} to {high:+.4g}"
            remarks.append(f"Difference: {self.difference:+.4g} ({span})")
        if 2 * self.distinct_games < self.games:
            remarks.append("Most games repeat another. Without chance, the interval is too narrow")
        if self.sees_hidden is not False or self.score is None:
            remarks.append(hidden_state_remark(self.sees_hidden, [x.spec for x in sides]))
        return Report(rows, remarks)


def summarise(match: Match, outcomes: Sequence[Outcome], is_sequential: bool = False) -> Evaluation:
    """A match that may have stopped because of its results gets an interval that allows for it."""
    kept = _kept(outcomes)
    samples = _scores(kept)
    gains = _gains(kept).tolist()
    usual = mean_interval(gains, match.seats) if match.has_difference else score_interval(samples)
    result = Evaluation(
        games=len(kept),
        distinct_games=len({outcome.fingerprint for outcome in kept}),
        interval=_anytime(match, outcomes) if is_sequential else usual,
        agent=_side(match, kept, 0),
        baseline=_side(match, kept, 1),
        faults=tuple(f"game {i}: {o.fault}" for i, o in enumerate(outcomes, 1) if o.fault),
        sees_hidden=match.sees_hidden,
        seeds=tuple(match.seeds[: len(kept)] or [None] * len(kept)),
    )
    if match.has_difference:
        result = replace(result, difference=float(np.mean(gains)))
    if not match.has_score:
        return result
    mean = float(np.mean(samples))
    wins, draws, losses = map(samples.count, (1, 0.5, 0))
    return replace(result, score=mean, elo=elo(mean), wins=wins, draws=draws, losses=losses)


def is_clear(match: Match, outcomes: Sequence[Outcome]) -> bool:
    """Whether one side is shown to be better. It looks after each pair, and later less often."""
    if len(outcomes) % (max(2, match.seats) * (1 + len(outcomes) // 200)):
        return False
    low, high = _anytime(match, outcomes)
    return not low <= (0 if match.has_difference else 0.5) <= high


def _kept(outcomes: Sequence[Outcome]) -> list[Outcome]:
    """The games without a fault. Intervals take pairs, so any that lost its partner goes last."""
    spoiled = {index for index, outcome in enumerate(outcomes) if outcome.fault}
    order = sorted(range(len(outcomes)), key=lambda index: index ^ 1 in spoiled)
    return [outcomes[index] for index in order if index not in spoiled]


def _gains(outcomes: Sequence[Outcome]) -> Any:
    return np.array([ours - theirs for (ours, theirs), *_ in outcomes])


def _scores(outcomes: Sequence[Outcome]) -> list[float]:
    return ((np.sign(_gains(outcomes)) + 1) / 2).tolist()


def _anytime(match: Match, outcomes: Sequence[Outcome]) -> tuple[float, float]:
    if not match.has_difference:
        return anytime_score_interval(_scores(_kept(outcomes)))
    gains = _gains(outcomes)[: len(outcomes) // match.seats * match.seats]
    return anytime_mean_interval(gains.reshape(-1, match.seats).mean(axis=1).tolist())


def _side(match: Match, outcomes: Sequence[Outcome], side: int) -> Side:
    clocks = [outcome.clocks[side] for outcome in outcomes]
    moves = max(1, sum(clock.moves for clock in clocks))
    return Side(
        spec=match.players[side].name,
        seconds_per_move=sum(clock.seconds for clock in clocks) / moves,
        simulations_per_move=sum(clock.simulations for clock in clocks) / moves,
        nodes_per_move=sum(clock.nodes for clock in clocks) / moves or None,
        returns=tuple(outcome.returns[side] for outcome in outcomes),
    )

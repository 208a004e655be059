"""The generalised Bradley-Terry model, fitted by minorisation-maximisation (Coulom 2007).

In a contest several teams compete and one wins. A team has one feature from each group, and its
strength is the product of theirs. It wins with its share of the contest's total strength.

One update sets every feature i of a group to

    (wins of i + 1) / (sum over contests of (strength of i's teammates) / (total) + 2 / (s_i + 1))

where s_i is its present strength. The 1 and the 2 are the prior: each feature has won once and lost
once against a feature of strength 1. No update lowers the posterior. Nothing here knows a game.
"""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mcts_rl.compile.jit import Array, kernel
from mcts_rl.parallel.processes import core_count
from mcts_rl.progress import track

_EARLIER_WINS = 4


class Batch(NamedTuple):
    """The arguments of `Contests`, for moves at which there was a choice."""

    teams: Array
    counts: Array
    winners: Array
    shares: Array | None = None


class Contests:
    """A batch of contests, stored by group in the smallest integers that serve.

    teams: [T, G], each team's feature in each group. A contest's teams lie side by side.
    counts: [C], the number of teams in each contest.
    winners: [C], the row of `teams` that won each.
    shares: [T] or None. If given, each team has won this share of its contest instead.
    """

    def __init__(
        self,
        teams: Array,
        counts: Array,
        winners: Array,
        sizes: Sequence[int],
        shares: Array | None = None,
    ) -> None:
        self.columns = [
            teams[:, group].astype(np.min_scalar_type(size - 1)) for group, size in enumerate(sizes)
        ]
        self.counts, self.winners = counts.astype(np.int32), winners.astype(np.int32)
        self.team_strengths = np.ones(len(teams), np.float32)
        self.shares = shares


@dataclass(frozen=True)
class GroupFit:
    """Arrays with an entry for each feature of one group."""

    strengths: Array
    seen: Array  # how many teams held it
    wins: Array


def fit(
    batches: Sequence[Contests],
    sizes: Sequence[int],
    tolerance: float = 2e-4,
    sweeps: int = 200,
    earlier: Sequence[Array] = (),
) -> list[GroupFit]:
    """Sweep over the groups until the mean log-likelihood changes by less than `tolerance`.

    With each group's `earlier` strengths, the prior is instead that a feature has won and lost
    `_EARLIER_WINS` times against its earlier strength.
    """
    groups = [_tally(batches, group, size) for group, size in enumerate(sizes)]
    rivals, draws = (earlier, _EARLIER_WINS) if earlier else ([1.0] * len(sizes), 1)
    for batch in batches:
        batch.team_strengths[:] = 1
    for index, strengths in enumerate(earlier):
        groups[index].strengths[:] = strengths
        for batch in batches:
            batch.team_strengths *= strengths[batch.columns[index]]
    contest_count = sum(len(batch.counts) for batch in batches)
    changed = 0
    ratios = np.ones(sizes[0], np.float32)
    likelihood = -np.inf

    def expect(batch: Contests) -> Array:
        expected = np.zeros(sizes[index])
        columns = batch.columns
        strengths = batch.team_strengths
        _expect(batch.counts, strengths, columns[changed], ratios, columns[index], expected)
        return expected

    def score(batch: Contests) -> float:
        total = _log_likelihood(batch.counts, batch.winners, batch.team_strengths)
        if batch.shares is not None:
            logs = np.log(batch.team_strengths + 1e-37, dtype=np.float64)
            total += logs @ batch.shares - logs[batch.winners].sum()
        return total

    with ThreadPoolExecutor(core_count()) as pool:
        for _ in track(range(sweeps), "Fitting, sweep"):
            for index, group in enumerate(groups):
                expected = sum(pool.map(expect, batches))
                old = group.strengths
                exact = (group.wins + draws) / (expected + 2 * draws * old / (old + rivals[index]))
                changed, ratios = index, exact.astype(np.float32)
                old *= ratios
            before, likelihood = likelihood, sum(pool.map(score, batches)) / contest_count
            if abs(likelihood - before) < tolerance:
                break
    return groups


def _tally(batches: Sequence[Contests], group: int, size: int) -> GroupFit:
    seen, wins = np.zeros(size, np.int64), np.zeros(size, np.int64)
    for batch in batches:
        seen += np.bincount(batch.columns[group], minlength=size)
        winners = batch.columns[group][batch.winners if batch.shares is None else ...]
        wins = wins + np.bincount(winners, batch.shares, minlength=size)
    return GroupFit(np.ones(size), seen, wins.clip(0, seen))


@kernel
def _expect(
    counts: Array, strengths: Array, changed: Array, ratios: Array, column: Array, expected: Array
) -> None:
    """Apply the last group's update to the teams, and add up the next group's expected wins."""
    start = np.uint64(0)
    for count in counts:
        end, total = start + np.uint64(count), np.float32(0)
        for team in range(start, end):
            strengths[team] *= ratios[changed[team]]
            total += strengths[team]
        share = np.float32(1) / total
        for team in range(start, end):
            expected[column[team]] += strengths[team] * share
        start = end


@kernel
def _log_likelihood(counts: Array, winners: Array, strengths: Array) -> float:
    start, result = 0, 0.0
    for contest in range(len(counts)):
        total = 0.0
        for team in range(start, start + counts[contest]):
            total += strengths[team]
        result += np.log(strengths[winners[contest]] / total)
        start += counts[contest]
    return result

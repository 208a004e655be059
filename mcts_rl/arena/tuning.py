"""Tuning several settings of an agent together, by SPSA (Spall 1992).

Each round moves every setting up or down at random, and the opposite way, and plays both agents on
the same games. All settings then take a step towards the one that did better.
"""

import contextlib
import math
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any, NamedTuple

import numpy as np

from mcts_rl.agents.factory import AgentLike
from mcts_rl.agents.specs import parse, with_settings
from mcts_rl.arena.matches import Match, Outcome, arrange
from mcts_rl.arena.players import Player, player_for, seated
from mcts_rl.arena.scoring import Evaluation, summarise
from mcts_rl.arena.series import Journal, play_series
from mcts_rl.arena.sweeps import row_of
from mcts_rl.compile.jit import Array
from mcts_rl.drivers.config import AMOUNTS, BUDGETS, COUNTS, SearchConfig
from mcts_rl.envs.registry import EnvLike
from mcts_rl.errors import SettingError, argument, in_callers_terms, unknown, whole_number
from mcts_rl.files import PathLike, guarding_files, keeping, write_csv
from mcts_rl.parallel.cluster import ClusterLike
from mcts_rl.parallel.jobs import Jobs
from mcts_rl.printing import Printable, Report
from mcts_rl.rng import private_generator

_MOST_ROUNDS = 60
_LEAST_GAMES = 4  # in a round
# As shares of a setting's range. Both shrink from round to round.
_PROBE = 0.25  # how far each variant lies from the present value
_STEP = 0.15  # how far that value then moves


class _Range(NamedTuple):
    """A setting's range, mapped to shares from 0 to 1. The scale is logarithmic if `low` > 0."""

    key: str
    low: float
    high: float

    def value(self, share: float) -> float:
        low, high = self.low, self.high
        value = low * (high / low) ** share if low > 0 else low + share * (high - low)
        value = min(max(round(value) if self.key in COUNTS else float(f"{value:.3g}"), low), high)
        return int(value) if value == int(value) else value

    def share(self, value: float) -> float:
        scale = math.log if self.low > 0 else float
        value = min(max(value, self.low), self.high)
        return (scale(value) - scale(self.low)) / (scale(self.high) - scale(self.low))


@dataclass(frozen=True)
class Tuning(Printable):
    agent: str  # its spec, with the tuned settings
    settings: dict[str, float]
    result: Evaluation  # of that agent against the baseline, on games that tuning never saw
    is_better: bool  # whether the whole interval of that result is in its favour

    def _report(self) -> Report:
        found = self.result
        is_duel = found.difference is None
        form, what = (".1%", "score") if is_duel else ("+.4g", "difference")
        low, high = found.interval
        verdict = "It is better." if self.is_better else "That does not show it to be better."
        lines = [
            f"Tuned agent: {self.agent}",
            f"Against {found.baseline.spec}, on {found.games:,} new games: a {what} of "
            f"{getattr(found, what):{form}} (95% interval {low:{form}} to {high:{form}})",
            verdict,
        ]
        return Report([["key", "value"], *([k, str(x)] for k, x in self.settings.items())], lines)


@guarding_files()
def tune(
    env: EnvLike,
    *,
    vary: Mapping[str, Sequence[float]],
    agent: AgentLike = "auto",
    baseline: AgentLike | None = None,
    games: int = 1000,
    confirm: int = 200,
    simulations: int | None = None,
    seconds: float | None = None,
    out: PathLike | None = None,
    jobs: int = 1,
    cluster: ClusterLike | None = None,
    seed: int | None = None,
    options: Mapping[str, Any] | None = None,
) -> Tuning:
    """Search for good values of some keys together, and then test them on new games.

    Args:
        vary: the lowest and the highest value of each key, as in {"c": (0.1, 3)}. A key starts at
            the value in the agent's spec, or else in the middle.
        baseline: the opponent in tuning and in the test. Without one, two variants play each other
            in tuning, and the test is against `agent` as it was given.
        games, confirm: about how many games the tuning takes, and how many the test.
        out: a CSV file for the result. With it, a repeated call resumes an interrupted one.
        env, options, agent, simulations, seconds, jobs, cluster, seed: as in `evaluate`.

    Raises:
        Error: if a key or a range is faulty, or `out` belongs to another unfinished run.
    """
    ranges = _ranges(vary)
    whole_number("games", games, 2 * _LEAST_GAMES, 10**7)
    whole_number("confirm", confirm, 1, 10**7)
    given = [player_for(x, simulations, seconds) for x in (agent, baseline or agent)]
    settings = {
        "env": env if isinstance(env, str) else str(env),
        "options": dict(options or {}),
        "games": [games, confirm],
        "agents": [[player.name, player.budget] for player in given[: 1 + bool(baseline)]],
        "vary": ranges,
    }
    journal = Journal(out, settings, seed)
    with seated(given, jobs, cluster) as (players, place):

        def match(pair: Sequence[Player], count: int, number: int) -> Match:
            return arrange(env, options, pair, count, private_generator(journal.seed, number))

        run = _Run(ranges, players, match, journal, place)
        for share in (0, 1):  # so that a value that does not suit is refused at once
            match([run.variant(np.full(len(ranges), share)), players[1]], 1, 0)
        journal.check_inputs()
        with contextlib.closing(run.outcomes(games, confirm, bool(baseline))) as outcomes:
            journal.keep(outcomes)
    found = summarise(run.test, journal.outcomes[-confirm:])
    tuned = run.values(run.best)
    is_better = bool(found.interval[0] > (0.5 if found.difference is None else 0))
    result = Tuning(with_settings(given[0].agent, tuned), tuned, found, is_better)
    if out is not None:
        with keeping(result):
            write_csv(out, [tuned | row_of(found)])
    journal.discard()
    return result


def _ranges(vary: Any) -> list[_Range]:
    if not isinstance(vary, Mapping) or not vary:
        example = in_callers_terms('{"c": (0.1, 3)}', "c=0.1,3")
        raise SettingError(
            f"{argument('vary')} must give a range for a key, as in {example}; {vary!r} does not"
        )
    known = [field.name for field in fields(SearchConfig)]
    ranges = []
    for key, ends in vary.items():
        if key not in known:
            raise unknown("key", key, known)
        if key in BUDGETS or key not in COUNTS | AMOUNTS:
            raise SettingError(f"{key} is a budget, or not a number; compare its values with sweep")
        if isinstance(ends, str) or not isinstance(ends, Sequence) or len(ends) != 2:
            raise SettingError(f"{key} needs two numbers, its lowest and highest; not {ends!r}")
        for end in ends:
            SearchConfig(**{key: end, "belief": True})  # checks the value; some keys need belief
        if None in ends or not ends[0] < ends[1]:
            raise SettingError(f"{key} needs its lowest value first, and then a higher one")
        ranges.append(_Range(key, *ends))
    return ranges


class _Run:
    """One tuning run. Its state follows from the games' outcomes, so a journal can resume it."""

    test: Match

    def __init__(
        self,
        ranges: list[_Range],
        players: Sequence[Player],
        match: Callable[[Sequence[Player], int, int], Match],
        journal: Journal,
        place: Jobs,
    ) -> None:
        self._ranges = ranges
        self._match = match
        self._journal = journal
        self._place = place
        self._agent, self._baseline = players
        given = parse(self._agent.agent).settings
        self.best = np.array([x.share(given[x.key]) if x.key in given else 0.5 for x in ranges])
        self._read = 0  # how many of the journal's outcomes have been used

    def values(self, shares: Array) -> dict[str, float]:
        own = np.clip(shares, 0, 1).tolist()
        return {x.key: x.value(share) for x, share in zip(self._ranges, own, strict=True)}

    def variant(self, shares: Array) -> Player:
        agent = self._agent
        values = self.values(shares)
        spec = with_settings(agent.agent, values)
        return agent._replace(agent=spec, label=agent.label and f"{agent.label}, tuned")

    def outcomes(
        self, games: int, confirm: int, against_baseline: bool
    ) -> Generator[Outcome, None, None]:
        """Play the games that the journal lacks. `best` is the mean of `path`'s later half."""
        sides = 1 + against_baseline
        generator = private_generator(self._journal.seed)
        rounds = min(_MOST_ROUNDS, games // (sides * _LEAST_GAMES))
        count = games // (2 * rounds * sides) * 2
        path = [self.best]
        squares = 0.0
        for number in range(1, rounds + 1):
            signs = generator.choice([-1, 1], len(self._ranges))
            pair = [self.variant(path[-1] + x * signs * _PROBE / number**0.1) for x in (1, -1)]
            pairs = [[own, self._baseline] for own in pair] if against_baseline else [pair]
            yield from self._play([self._match(own, count, number) for own in pairs])
            played = self._journal.outcomes[self._read - sides * count : self._read]
            leads = np.reshape([x.returns[0] - x.returns[1] for x in played], (sides, -1)).mean(1)
            gain = leads[0] - leads[1:].sum()
            squares += gain**2
            step = gain / math.sqrt(squares / number) if squares else 0.0  # has no units
            path.append(np.clip(path[-1] + _STEP * step * signs / (1 + number / 5) ** 0.6, 0, 1))
        self.best = np.mean(path[len(path) // 2 :], axis=0)
        self.test = self._match([self.variant(self.best), self._baseline], confirm, 0)
        yield from self._play([self.test])

    def _play(self, matches: list[Match]) -> Iterator[Outcome]:
        count = sum(match.count for match in matches)
        known = min(count, len(self._journal.outcomes) - self._read)
        self._read += count
        if known < count:
            yield from play_series(matches, known, self._place)

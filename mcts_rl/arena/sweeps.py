"""A match for each value of a setting."""

import itertools
import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from mcts_rl.agents.factory import AgentLike, as_agent
from mcts_rl.agents.specs import with_settings
from mcts_rl.arena.players import player_for
from mcts_rl.arena.scoring import Evaluation
from mcts_rl.arena.series import played_series
from mcts_rl.envs.registry import EnvLike
from mcts_rl.errors import SettingError, argument, in_callers_terms, unknown
from mcts_rl.files import PathLike, guarding_files, keeping, write_csv
from mcts_rl.parallel.cluster import ClusterLike
from mcts_rl.printing import Printable, Report

_SIDES = {"agent": (0,), "baseline": (1,), "both": (0, 1)}
_MOST_POINTS = 1000


@dataclass(frozen=True)
class Point:
    settings: dict[str, Any]  # a value for each key of `vary`
    result: Evaluation


@dataclass(frozen=True)
class Sweep(Printable):
    points: tuple[Point, ...]

    def _report(self) -> Report:
        is_duel = self.points[0].result.difference is None
        form, what = (".1%", "score") if is_duel else ("+.4g", "difference")
        rows = [
            [*self.points[0].settings, what, "95% interval", "distinct", "ms a move", "baseline"]
        ]
        for point in self.points:
            found = point.result
            low, high = found.interval
            figures = [f"{getattr(found, what):{form}}", f"{low:{form}} to {high:{form}}"]
            times = [
                f"{1000 * side.seconds_per_move:,.2f}" for side in (found.agent, found.baseline)
            ]
            rows += [
                [*map(str, point.settings.values()), *figures, f"{found.distinct_games:,}", *times]
            ]
        return Report(rows)


@guarding_files()
def sweep(
    env: EnvLike,
    *,
    vary: Mapping[str, Iterable[Any]],
    agent: AgentLike = "auto",
    baseline: AgentLike = "uct",
    games: int = 200,
    simulations: int | None = None,
    seconds: float | None = None,
    out: PathLike | None = None,
    jobs: int = 1,
    cluster: ClusterLike | None = None,
    seed: int | None = None,
    options: Mapping[str, Any] | None = None,
) -> Sweep:
    """`evaluate` every combination of some settings, up to 1,000.

    Args:
        vary: the values for each key, as in {"c": [0.3, 1]}. A key is the agent's, unless it
            starts with "baseline." or "both.".
        out: a CSV file for the results. With it, a repeated call resumes an interrupted one.
        env, options, agent, baseline, games, simulations, seconds, jobs, cluster, seed: as in
            `evaluate`.

    Raises:
        Error: if a key or a value is faulty, or `out` belongs to another unfinished run.
    """
    grid = _grid(vary)
    pairs = [
        [
            player_for(
                replace(own, spec=with_settings(own.spec, _changes(point, side))),
                simulations,
                seconds,
            )
            for side, own in enumerate(map(as_agent, (agent, baseline)))
        ]
        for point in grid
    ]
    with played_series(env, options, pairs, games, seed, jobs, cluster, out) as results:
        result = Sweep(tuple(map(Point, grid, results)))
        if out is not None:
            with keeping(result):
                write_csv(out, [point.settings | row_of(point.result) for point in result.points])
    return result


def _grid(vary: Any) -> list[dict[str, Any]]:
    lists = list(vary.values()) if isinstance(vary, Mapping) else []
    is_listed = all(isinstance(v, Iterable) and not isinstance(v, str) for v in lists)
    values = [list(itertools.islice(v, _MOST_POINTS + 1)) for v in lists] if is_listed else []
    if not values or not all(values):
        example = in_callers_terms('{"c": [0.3, 1]}', "c=0.3,1")
        raise SettingError(
            f"{argument('vary')} must give values for each key, as in {example}; {vary!r} does not"
        )
    if math.prod(map(len, values)) > _MOST_POINTS:
        raise SettingError(f"a sweep has at most {_MOST_POINTS:,} combinations; give fewer values")
    return [dict(zip(vary, chosen, strict=True)) for chosen in itertools.product(*values)]


def _changes(point: dict[str, Any], side: int) -> dict[str, Any]:
    changes = {}
    for name, value in point.items():
        whose, _, key = str(name).rpartition(".")
        if (whose := whose or "agent") not in _SIDES:
            raise unknown("side", whose, _SIDES)
        if side in _SIDES[whose]:
            if key in changes:
                raise SettingError(f"{key} is varied twice; keep one")
            changes[key] = value
    return changes


def row_of(result: Evaluation) -> dict[str, Any]:
    """For a CSV file. `low` and `high` bound the difference if there is one, or else the score."""
    names = "games", "distinct_games", "score", "wins", "draws", "losses", "difference"
    row = {name: value for name in names if (value := getattr(result, name)) is not None}
    row["low"], row["high"] = result.interval
    for whose, side in (("agent", result.agent), ("baseline", result.baseline)):
        row[whose] = side.spec
        for spent in ("seconds", "simulations", "nodes"):
            row[f"{whose}_{spent}_per_move"] = getattr(side, f"{spent}_per_move")
    return row

"""Training a pattern prior, from records or from generations of self-play."""

import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from mcts_rl.arena.players import Player
from mcts_rl.arena.self_play import play_itself
from mcts_rl.envs.lookup import game_of
from mcts_rl.envs.registry import EnvLike
from mcts_rl.errors import FileError, SettingError, whole_number
from mcts_rl.files import PathLike, check_writable
from mcts_rl.games.game import Game
from mcts_rl.models.bradley_terry import Contests, fit
from mcts_rl.models.patterns import PatternPrior, from_fit
from mcts_rl.records.record import GameRecord
from mcts_rl.rng import draw_seed, private_generator
from mcts_rl.train.data import RecordsLike, as_records, batches, count_positions

_TEACHER, _GENERATIONS, _SIMULATIONS = "auto:settle=true", 4, 200


@dataclass(frozen=True)
class Training:
    games: int
    skipped: int
    positions: int  # every move that a player made, passes aside
    seconds: float
    problems: tuple[str, ...] = field(repr=False)  # why each game was skipped
    prior: PatternPrior = field(repr=False, metadata={"json": False})


def train_patterns(
    env: EnvLike,
    *,
    records: RecordsLike | None = None,
    self_play: int | None = None,
    out: PathLike | None = None,
    generations: int | None = None,
    simulations: int | None = None,
    jobs: int = 1,
    seed: int | None = None,
    options: Mapping[str, Any] | None = None,
) -> Training:
    """Fit a pattern prior to `records`, or to `self_play` games, and save it to `out` if given.

    Self-play shares its games among `generations` (4), at `simulations` (200) a move. The first
    knows only the rules, and each later one searches with the prior fitted to the games so far.
    `out` is written after every generation.
    """
    started, game = time.perf_counter(), game_of(env, options)
    if (records is None) == (self_play is None):
        raise SettingError("give either records to learn from or a number of self-play games")
    if records is not None and (generations, simulations) != (None, None):
        raise SettingError("generations and simulations are for self-play; leave them out")
    if out is not None:
        check_writable(out)

    problems: tuple[str, ...] = ()
    if records is not None:
        data = as_records(game, records)
        games, problems = data.games, data.skipped
        prior = _fit(game, games, {"source": "records"}, out)
    else:
        simulations = _SIMULATIONS if simulations is None else simulations
        generator, games = private_generator(seed), ()
        player = Player(_TEACHER, {"simulations": simulations, "prior": "none"})
        for number, count in enumerate(_shares(self_play, generations), 1):
            label = f"Generation {number}, game"
            games += play_itself(game, player, count, draw_seed(generator), jobs, label)
            notes = {"source": "self-play", "generations": number, "simulations": simulations}
            prior = player.arguments["prior"] = _fit(game, games, notes, out)
    seconds = time.perf_counter() - started
    return Training(
        len(games), len(problems), count_positions(game, games), seconds, problems, prior
    )


def _shares(games: int | None, generations: int | None) -> list[int]:
    """How many games each generation plays."""
    total = whole_number("self_play", games, 1, 10**8)
    count = min(_GENERATIONS, total) if generations is None else generations
    whole_number("generations", count, 1, total)
    return [(total + index) // count for index in range(count)]


def _fit(
    game: Game, games: tuple[GameRecord, ...], notes: dict[str, Any], out: PathLike | None
) -> PatternPrior:
    sizes = [group.size for group in game.feature_groups]
    contests = [Contests(*batch, sizes) for batch in batches(game, games)]
    if not contests:
        raise FileError("no player chose a move in these games; give longer ones")
    counts = {"games": len(games), "positions": count_positions(game, games)}
    prior = from_fit(game, fit(contests, sizes), notes | counts)
    if out is not None:
        prior.save(out)
    return prior

"""Training a pattern prior, from records or from generations of self-play."""

import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from mcts_rl.envs.registry import EnvLike, opened
from mcts_rl.errors import SettingError, whole_number
from mcts_rl.files import PathLike, claim_output, guarding_files, is_same_file
from mcts_rl.parallel.cluster import ClusterLike
from mcts_rl.parallel.jobs import Jobs, jobs_from
from mcts_rl.priors.patterns import PatternPrior, resolve
from mcts_rl.rng import private_generator
from mcts_rl.train.data import RecordsLike
from mcts_rl.train.pattern_trainers import EpisodeTrainer, GameTrainer
from mcts_rl.worlds.registry import own_training, rules_of


@dataclass(frozen=True)
class Training:
    games: int
    skipped: int
    positions: int  # every move that a player made, passes aside
    seconds: float
    problems: tuple[str, ...] = field(repr=False)  # why each game was skipped
    prior: PatternPrior = field(repr=False, metadata={"json": False})


@guarding_files()
def train_patterns(
    env: EnvLike,
    *,
    records: RecordsLike | None = None,
    self_play: int | None = None,
    prior: PathLike | PatternPrior | None = None,
    out: PathLike | None = None,
    generations: int | None = None,
    simulations: int | None = None,
    jobs: int = 1,
    cluster: ClusterLike | None = None,
    seed: int | None = None,
    options: Mapping[str, Any] | None = None,
) -> Training:
    """Fit a pattern prior to records or to self-play.

    Args:
        records: paths, or what `read_records` or `self_play` returned.
        self_play, generations: or else the games to play, and the rounds that share them. The
            first round knows only the rules, and each later one uses the prior fitted so far.
        simulations: the budget for each move of self-play.
        prior: in a board game, one to go on from. It changes only as far as the games give cause.
        out: a file for the prior, written after every generation.
        env, options, jobs, cluster, seed: as in `evaluate`.

    Raises:
        Error: if the settings conflict, the records do not suit `env`, or a file cannot be used.
    """
    started = time.perf_counter()
    if (records is None) == (self_play is None):
        raise SettingError("give either records to learn from or a number of self-play games")
    if records is not None and (generations, simulations, cluster) != (None, None, None):
        raise SettingError("generations, simulations and cluster are for self-play; leave them out")
    if out is not None:
        claim_output("out", out, resumes=is_same_file(prior, out))

    with opened(env, options) as made, jobs_from(jobs, cluster) as place:
        if fit := own_training(made):
            others = records, prior, generations, simulations, options or None
            if any(given is not None for given in others):
                raise SettingError(
                    "the slot prior learns from generated missions, each solved exactly; give "
                    "only their number, as self-play"
                )
            fitted = fit(whole_number("self_play", self_play, 1, 10**6), seed, place)
            if out is not None:
                fitted.save(out)
            return _summary(fitted, (), started)
        game = rules_of(made)
        if prior is not None and game is None:
            raise SettingError("only a board game's training can go on from a prior; leave it out")
        earlier = resolve(prior, game) if prior is not None and game else None
        trainer = GameTrainer(game, earlier) if game else EpisodeTrainer(made, env, options)
        if records is not None:
            trainer.read(records)
            priors = iter([trainer.fit({"source": "records"})])
        else:
            games = whole_number("self_play", self_play, 1, 10**8)
            priors = _generations(trainer, earlier, games, generations, simulations, place, seed)
        for fitted in priors:
            if earlier is not None:
                fitted.training["after"] = earlier.training
            if out is not None:
                fitted.save(out)
    return _summary(fitted, trainer.problems, started)


def _summary(prior: PatternPrior, problems: tuple[str, ...], started: float) -> Training:
    games, positions = prior.training["games"], prior.training["positions"]
    return Training(games, len(problems), positions, time.perf_counter() - started, problems, prior)


def _generations(
    trainer: GameTrainer | EpisodeTrainer,
    prior: PatternPrior | None,
    games: int,
    generations: int | None,
    simulations: int | None,
    jobs: Jobs,
    seed: int | None,
) -> Iterator[PatternPrior]:
    generator = private_generator(seed)
    usual = trainer.defaults(games, generator)
    count = whole_number("generations", usual[0] if generations is None else generations, 1, games)
    budget = whole_number("simulations", usual[1] if simulations is None else simulations, 1)
    for number in range(1, count + 1):
        share, label = (games + number - 1) // count, f"Generation {number} of {count}, game"
        trainer.play(prior, share, budget, generator, jobs, label)
        prior = trainer.fit({"source": "self-play", "generations": number, "simulations": budget})
        yield prior

"""Training a pattern prior, from records or from generations of self-play."""

import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from mcts_rl.agents.acting import acting
from mcts_rl.envs.registry import EnvLike, opened
from mcts_rl.errors import SettingError, argument, whole_number
from mcts_rl.files import PathLike, claim_output, guarding_files, is_same_file
from mcts_rl.parallel.cluster import ClusterLike
from mcts_rl.parallel.jobs import Jobs, jobs_from
from mcts_rl.printing import Printable, Report
from mcts_rl.priors.gain import Gain, gain_in
from mcts_rl.priors.patterns import PatternPrior, resolve
from mcts_rl.priors.reading import Hooks
from mcts_rl.rng import private_generator
from mcts_rl.train.choices import read_choices
from mcts_rl.train.data import RecordsLike
from mcts_rl.train.expert_iteration import ExpertIteration, Schedule, schedule_from
from mcts_rl.train.messages import fit_report, nothing_to_learn, refuse_given
from mcts_rl.train.pattern_fit import InputCheck, fit_choices
from mcts_rl.train.pattern_trainers import GameTrainer, PatternStudent
from mcts_rl.train.subject import Subject
from mcts_rl.worlds.facts import hook_from
from mcts_rl.worlds.registry import own_training, rules_of


@dataclass(frozen=True)
class Training(Printable):
    games: int
    skipped: int
    positions: int  # every move that a player made, passes aside
    seconds: float
    problems: tuple[str, ...] = field(repr=False)  # why each game was skipped
    prior: PatternPrior = field(repr=False, metadata={"json": False})
    gain: Gain | None = None  # from self-play, beyond the board games

    def _report(self) -> Report:
        return fit_report(self)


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
    minutes: float | None = None,
    features: Any = None,
    afterstate: Any = None,
) -> Training:
    """Fit a pattern prior to records or to self-play.

    Beyond the board games, self-play keeps its best generation, and measures its `gain`.

    Args:
        records: paths, or what `read_records` or `self_play` returned.
        self_play, generations: or else the games to play, and the rounds that share them. The
            first round knows only the rules, and each later one uses the prior fitted so far.
        minutes: beyond the board games, play for about so long instead of a number of games.
        features: a function from an observation to a row of numbers for each action, or to a
            dictionary of such columns. All actions share what is learned about them.
        afterstate: a function from an observation and an action to the observation and the reward
            before any random event. Self-play then learns the values of those.
        simulations: the budget for each move of self-play.
        prior: in a board game, one to go on from. Its strengths change only as far as the new
            games support.
        out: a file for the prior, written after every generation.
        env, options, jobs, cluster, seed: as in `evaluate`.

    Raises:
        Error: if the settings conflict, the records do not suit `env`, or a file cannot be used.
    """
    started = time.perf_counter()
    if (records is None) == (self_play is None and minutes is None):
        raise nothing_to_learn()
    if records is not None:
        refuse_given(
            "is for self-play", generations=generations, simulations=simulations, cluster=cluster
        )
    if out is not None:
        claim_output("out", out, resumes=is_same_file(prior, out))
    hooks = Hooks(hook_from(features, "features"), hook_from(afterstate, "afterstate"))

    with opened(env, options) as made, jobs_from(jobs, cluster) as place:
        game = rules_of(made)
        fit = own_training(made)
        problems = tuple[str, ...]()
        if game or fit:
            kind = "a board game" if game else "a mission"
            refuse_given(f"is not for {kind}", features=features, afterstate=afterstate)
            if minutes is not None:
                raise SettingError(
                    f"{argument('minutes')} is not for the patterns of {kind}; give a number of "
                    f"games as {argument('self_play')} instead"
                )
        if fit:
            others = records, prior, generations, simulations, options or None
            if any(given is not None for given in others):
                raise SettingError(
                    "the slot prior learns from generated missions, each solved exactly; give "
                    f"only their number, as {argument('self_play')}"
                )
            priors = iter([fit(whole_number("self_play", self_play, 1, 10**6), seed, place)])
        elif game:
            earlier = None if prior is None else resolve(prior, game)
            trainer = GameTrainer(game, earlier)
            if records is not None:
                trainer.read(records)
                priors = iter([trainer.fit({"source": "records"})])
                problems = trainer.problems
            else:
                games = whole_number("self_play", self_play, 1, 10**8)
                priors = _generations(
                    trainer, earlier, games, generations, simulations, place, seed
                )
        elif prior is not None:
            raise SettingError(
                "only a board game's patterns can go on from a prior; leave out "
                f"{argument('prior')}"
            )
        else:
            subject = Subject(made, env, options, played=records is None, hooks=hooks)
            if records is not None:
                refuse_given("is for self-play", afterstate=afterstate)
                priors = iter([_from_records(subject, records)])
            else:
                schedule = schedule_from(self_play, minutes, generations)
                student = PatternStudent(subject)
                run = ExpertIteration(subject, student, schedule, simulations, None, place)
                priors = _best_so_far(run, student, schedule, private_generator(seed), started)
        for fitted in priors:
            if game and earlier is not None:
                fitted.training["after"] = earlier.training
            if out is not None:
                fitted.save(out)
    counts = fitted.training
    seconds = time.perf_counter() - started
    figures = counts["games"], len(problems), counts["positions"], seconds
    return Training(*figures, problems, acting(fitted), gain_in(counts))


def _from_records(subject: Subject, records: RecordsLike) -> PatternPrior:
    subject.facts = subject.facts._replace(hooks=Hooks(subject.facts.hooks.features))
    choices = read_choices(subject, records)
    notes = {"source": "records", "games": len(choices.lengths), "positions": len(choices.legal)}
    prior = fit_choices(subject, choices)
    check = InputCheck(subject)
    check.add(choices)
    check.warn_if_uninformative()
    return replace(prior, training=notes)


def _best_so_far(
    run: ExpertIteration,
    student: PatternStudent,
    schedule: Schedule,
    generator: np.random.Generator,
    started: float,
) -> Iterator[PatternPrior]:
    for number in range(schedule.generations):
        run.generation(number, generator, time.perf_counter() - started)
        if number == 0:
            student.inputs.warn_if_uninformative()
        yield run.best
        if schedule.games and time.perf_counter() - started >= schedule.seconds:
            return


def _generations(
    trainer: GameTrainer,
    prior: PatternPrior | None,
    games: int,
    generations: int | None,
    simulations: int | None,
    jobs: Jobs,
    seed: int | None,
) -> Iterator[PatternPrior]:
    generator = private_generator(seed)
    usual = trainer.defaults(games)
    count = whole_number("generations", usual[0] if generations is None else generations, 1, games)
    budget = whole_number("simulations", usual[1] if simulations is None else simulations, 1)
    for number in range(1, count + 1):
        share = (games + number - 1) // count
        label = f"Generation {number} of {count}, game"
        trainer.play(prior, share, budget, generator, jobs, label)
        prior = trainer.fit({"source": "self-play", "generations": number, "simulations": budget})
        yield prior

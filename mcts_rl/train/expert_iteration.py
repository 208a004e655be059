"""Self-play beyond the board games (Anthony, Tian and Barber 2017).

In each round a teacher improves on the prior so far, and a student fits a new one to that. A
generation is some rounds, and then a trial on held-out seeds.
"""

import dataclasses
import math
import time
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np

from mcts_rl.agents.setup import Setup
from mcts_rl.agents.specs import parse
from mcts_rl.arena.episodes import MAX_STEPS
from mcts_rl.arena.hidden_state import at_start
from mcts_rl.compile.jit import Array
from mcts_rl.errors import SettingError, real_number, unknown, whole_number
from mcts_rl.parallel.jobs import Jobs, job_count, run_all
from mcts_rl.progress import track
from mcts_rl.search.protocols import Traits
from mcts_rl.train.afterstates import AfterstateLearner
from mcts_rl.train.choices import Choices, joined
from mcts_rl.train.exploring import ExploringTeacher, improved
from mcts_rl.train.held_out import TRAINING_SEEDS, HeldOutTrials
from mcts_rl.train.subject import Subject
from mcts_rl.train.teachers import PlanningTeacher
from mcts_rl.worlds.world import DEFAULT_HORIZON, World

NOISE = {"gumbel": 1.0, "puct": 0.25}
_GENERATIONS = 4  # in a run
_ROUNDS, _NOISY_ROUNDS = 3, 25  # the fewest in a generation
_ROUND_STEPS, _AFTERSTATE_STEPS = 8000, 500_000
_TRIAL_LENGTH = 3  # times the longest recent episode, after which a trial's episode is cut
_TRIAL_SHARE = 0.16  # of a generation's time, for each side at equal time


class Student(Protocol):
    prefers_values: bool  # whether its values replace rollouts, so that fewer simulations do

    def learn(self, fresh: Choices, is_noisy: bool, done: float) -> None:
        """Noisy targets hold only near the prior that played. `done` is the share of the run."""

    def prior(self) -> Any:
        """None until it has learned anything."""


class Schedule(NamedTuple):
    games: int | None  # without a number, it plays for all of the `seconds`
    seconds: float
    generations: int


def schedule_from(games: int | None, minutes: float | None, generations: int | None) -> Schedule:
    seconds = math.inf if minutes is None else 60 * real_number("minutes", minutes, 0)
    count = None if games is None else whole_number("self_play", games, 1, 10**8)
    usual = min(_GENERATIONS, -(-count // 20) if count else math.ceil(seconds / 30 + 1e-9))
    wanted = usual if generations is None else generations
    return Schedule(count, seconds, whole_number("generations", wanted, 1, count or 1000))


class _TeacherAndStudent:
    """In each round the teacher plays some episodes, and the student learns from them."""

    def __init__(self, teacher: Any, student: Student, jobs: Jobs) -> None:
        self._teacher = teacher
        self._student = student
        self._jobs = jobs
        self.prior = student.prior

    def learn(self, seeds: Sequence[int], done: float) -> Array:
        teacher = self._teacher.with_prior(self.prior())
        played = list(run_all(teacher, seeds, self._jobs))
        if teacher.is_noisy:
            parts, advantages = zip(*played, strict=True)
            played = [improved(joined(parts), np.concatenate(advantages))]
        self._student.learn(fresh := joined(played), teacher.is_noisy, done)
        return fresh.lengths


class ExpertIteration:
    """Runs the generations of self-play, and keeps the `best` prior so far."""

    def __init__(
        self,
        subject: Subject,
        student: Student,
        schedule: Schedule,
        simulations: int | None,
        search: str | None,
        jobs: Jobs,
    ) -> None:
        if search is not None and search not in NOISE:
            raise unknown("search", search, NOISE)
        self._subject = subject
        self._schedule = schedule
        self._jobs = jobs
        traits, chosen = at_start(subject.make_env(), 0, _surveyed)
        self._limit = traits.horizon if traits.has_time_limit else None
        self._trials = HeldOutTrials(subject, jobs, traits.survey.step_seconds or 1e-5)
        self.best: Any = None  # with its gain
        self.games = self.positions = 0
        self._trial_seconds = 0.0
        self.recipe: dict[str, Any] = {"source": "self-play"}
        teacher, usual = _teacher_for(subject, traits, chosen, student.prefers_values, search)
        count = whole_number("simulations", usual if simulations is None else simulations, 1)
        self.recipe |= {"search": teacher, "simulations": count}
        most_steps = self._limit or DEFAULT_HORIZON
        self._round_steps = {
            "afterstates": _AFTERSTATE_STEPS if traits.compiled else _ROUND_STEPS,
            "rollouts": _ROUND_STEPS,
        }.get(teacher)
        self._learner: Any
        if teacher == "afterstates":
            threads = job_count(jobs) if traits.compiled else 1
            self._learner = AfterstateLearner(subject, count, threads, self._limit)
        elif teacher == "rollouts":
            self._learner = _TeacherAndStudent(
                ExploringTeacher(subject, count, most_steps), student, jobs
            )
        else:
            keys = {"merge": "auto:merge=true,", "novelty": "auto:search=novelty,settle=true,"}
            keys |= {name: f"{name}:noise={noise},memory=64," for name, noise in NOISE.items()}
            agent = f"{keys.get(teacher, 'auto:')}simulations={count}"
            self._learner = _TeacherAndStudent(
                PlanningTeacher(subject, agent, most_steps), student, jobs
            )

    def generation(self, number: int, generator: np.random.Generator, spent: float) -> None:
        """Play, learn and try the result. `spent` is the run's seconds so far."""
        started = time.perf_counter()
        schedule = self._schedule
        before = self.games
        if schedule.games:
            lengths = self._play_games(number, generator)
            slot = time.perf_counter() - started
        else:
            slot = schedule.seconds / schedule.generations
            left = max((number + 1) * slot - spent, slot / 2)
            playing = max(left - (self._trial_seconds or 2 * _TRIAL_SHARE * slot), left / 2)
            lengths = self._play_for(playing, number, generator)
        trying = time.perf_counter()
        prior = self._learner.prior()
        notes = {"generations": number + 1, "games": self.games, "positions": self.positions}
        prior = dataclasses.replace(prior, training=prior.training | self.recipe | notes)
        most_steps = min(self._limit or MAX_STEPS, _TRIAL_LENGTH * int(lengths.max()) + 20)
        played = self.games - before
        if self.best is None or self._trials.is_no_worse(
            prior, self.best, played // 10, most_steps
        ):
            seconds = _TRIAL_SHARE * slot * job_count(self._jobs)
            self.best = self._trials.with_gain(prior, seconds, float(lengths.mean()), most_steps)
            self._trial_seconds = (time.perf_counter() - trying) / (1 + 0.5 * (number == 0))

    def _round(self, count: int, generator: np.random.Generator, done: float) -> Array:
        lengths = self._learner.learn(
            generator.integers(*TRAINING_SEEDS, size=count).tolist(), done
        )
        self.games, self.positions = self.games + count, self.positions + int(lengths.sum())
        self._steps_a_game = lengths.sum() / count
        return lengths

    def _usual_round(self, done: float) -> float:
        """The games in a round. Noisy targets need more steps as the prior improves."""
        if not (self._round_steps and self.positions):
            return 2 if self._round_steps else math.inf
        return max(2, self._round_steps * (1 + 2 * done) / self._steps_a_game)

    def _play_games(self, number: int, generator: np.random.Generator) -> Array:
        total = self._schedule.games or 0
        generations = self._schedule.generations
        end = total * (number + 1) // generations
        self._steps_a_game = self.positions / max(1, self.games)
        most = -(-total // (generations * (_NOISY_ROUNDS if self._round_steps else _ROUNDS)))
        for _ in _rounds(number, generations, lambda: self.games < end):
            count = int(min(self._usual_round(self.games / total), max(most, 2), end - self.games))
            lengths = self._round(count, generator, self.games / total)
        return lengths

    def _play_for(self, seconds: float, number: int, generator: np.random.Generator) -> Array:
        started = time.perf_counter()
        generations = self._schedule.generations
        jobs = job_count(self._jobs)
        self._steps_a_game = self.positions / max(1, self.games)
        count = 2 * jobs
        share = 0.0
        for _ in _rounds(number, generations, lambda: share < 1):  # noqa: B023
            before = time.perf_counter()
            done = (number + share) / generations
            lengths = self._round(count, generator, done)
            share = (time.perf_counter() - started) / max(seconds, 1e-9)
            next_share = min(1.03 - share, 1 / (2 * _ROUNDS))
            affordable = count * seconds * next_share / (time.perf_counter() - before)
            count = int(max(jobs, min(self._usual_round(done) * jobs**0.5, affordable, 8 * count)))
        return lengths


def _rounds(number: int, generations: int, goes_on: Callable[[], bool]) -> Any:
    return track(iter(goes_on, False), f"Generation {number + 1} of {generations}, round")


def _surveyed(world: World) -> tuple[Traits, dict[str, Any]]:
    """The traits, and what `auto` would choose."""
    traits = world.survey()
    return traits, Setup(parse("auto"), world, {}).choice(traits).settings


def _teacher_for(
    subject: Subject,
    traits: Traits,
    chosen: dict[str, Any],
    prefers_values: bool,
    search: str | None,
) -> tuple[str, int]:
    """The name of the teacher, and its default number of simulations."""
    is_alone = subject.players == 1 and traits.factored
    if subject.facts.hooks.afterstate:
        if not is_alone:
            raise SettingError(
                "afterstate is for one player with no hidden state; train without that function"
            )
        return "afterstates", 8
    if search or not is_alone:
        return search or "gumbel", 32 if prefers_values else 200 if traits.compiled else 64
    if chosen.get("merge") or chosen.get("search") == "novelty":
        return chosen.get("search", "merge"), 1000
    survey = traits.survey
    is_rare = survey.sparse and survey.usual_reward <= 0
    is_surviving = survey.sparse and survey.usual_reward > 0 and survey.lengths_vary
    return ("auto", 100) if is_rare or not (traits.stochastic or is_surviving) else ("rollouts", 8)

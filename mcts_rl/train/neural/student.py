"""A network's self-play beyond the board games."""

import dataclasses
from typing import TYPE_CHECKING, Any

import numpy as np

from mcts_rl.parallel.jobs import Jobs
from mcts_rl.priors.gain import gain_in
from mcts_rl.priors.network_file import NetworkPrior
from mcts_rl.train.choices import Choices
from mcts_rl.train.expert_iteration import ExpertIteration, Schedule
from mcts_rl.train.neural.examples import Examples, Sampler, joined, of_choices
from mcts_rl.train.subject import Subject

if TYPE_CHECKING:
    from mcts_rl.train.neural.learner import Learner

_BATCH = 256
_FEWEST_STEPS = 30
_REUSE, _NOISY_REUSE = 24, 6  # draws for each new position
_NOISY_PACE = 0.5  # scales the learning rate
_KEPT_ROUNDS, _MOST_NUMBERS = 8, 2**26  # in the replay buffer
_NO_PRIOR = "auto with no prior"


class NetworkStudent:
    """The `Student` of an `ExpertIteration`, and the trainer of a run."""

    prefers_values = True
    problems = ()

    def __init__(
        self,
        subject: Subject,
        start: NetworkPrior,
        schedule: Schedule,
        simulations: int | None,
        search: str | None,
        jobs: Jobs,
    ) -> None:
        self._start = start
        self._sample = Sampler(start.architecture, None)
        self._prior = start if start.tensors else None
        self.run = ExpertIteration(subject, self, schedule, simulations, search, jobs)
        self.generations = schedule.generations
        self.spent = 0.0
        length = (
            {"self_play": schedule.games} if schedule.games else {"minutes": schedule.seconds / 60}
        )
        self.recipe = self.run.recipe | length | {"generations": self.generations}
        self.buffer: Examples | None = None

    def prior(self) -> NetworkPrior | None:
        return self._prior

    def teach(self, learner: "Learner", prior: NetworkPrior, number: int) -> dict[str, Any]:
        self._learner = learner
        run = self.run
        if number:
            self._prior = dataclasses.replace(self._start, tensors=prior.tensors)
            run.games, run.positions = prior.training["games"], prior.training["positions"]
        before = run.best
        run.generation(number, learner.generator, self.spent)
        row: dict[str, Any] = {"games": run.games, "positions": run.positions} | self._losses
        if run.best is not before and (gain := gain_in(run.best.training)):
            low, high = gain.interval
            row |= {"score": gain.difference, "low": low, "high": high, "against": _NO_PRIOR}
        return row

    def learn(self, fresh: Choices, is_noisy: bool, done: float) -> None:
        learner = self._learner
        examples = of_choices(fresh)
        if self._prior is None:
            learner.calibrate(examples.inputs, examples.values)
        count = len(examples.values)
        if not is_noisy:
            room = max(_KEPT_ROUNDS * count, 0 if self.buffer is None else len(self.buffer.values))
            room = max(count, min(room, _MOST_NUMBERS // examples.inputs.shape[1]))
            examples = joined([self.buffer or examples.take(slice(0)), examples])
            self.buffer = examples = examples.take(slice(-room, None))
        steps = max(_FEWEST_STEPS, (_NOISY_REUSE if is_noisy else _REUSE) * count // _BATCH)
        batches = (
            (self._sample(examples, _BATCH, learner.generator), max(done, 0.02))
            for _ in range(steps)
        )
        losses = learner.learn(batches, _NOISY_PACE if is_noisy else 1.0)
        self._losses = dict(zip(("policy_loss", "value_loss"), losses, strict=True))
        self._prior = dataclasses.replace(self._start, tensors=learner.tensors())

    def measure(self, prior: NetworkPrior, generator: np.random.Generator) -> dict[str, Any]:
        """Nothing more: `teach` has already measured the gain."""
        return {}

"""Training a network, from records or by self-play, in generations that survive interruption."""

import dataclasses
import importlib
import math
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, TypeAlias

from mcts_rl.agents.acting import acting
from mcts_rl.envs.registry import EnvLike, opened
from mcts_rl.errors import (
    PriorError,
    SettingError,
    argument,
    in_callers_terms,
    real_number,
    whole_number,
)
from mcts_rl.files import PathLike, claim_output, guarding_files, is_same_file, write_csv
from mcts_rl.games.game import Game
from mcts_rl.parallel.cluster import ClusterLike
from mcts_rl.parallel.jobs import jobs_from
from mcts_rl.printing import Printable, Report
from mcts_rl.priors.gain import Gain, gain_in
from mcts_rl.priors.loading import prior_for_env, prior_for_game, read_prior
from mcts_rl.priors.network_file import CUSTOM, FAST, NetworkPrior
from mcts_rl.priors.networks import torch_modules
from mcts_rl.progress import track
from mcts_rl.rng import private_generator
from mcts_rl.train.choices import read_choices
from mcts_rl.train.data import RecordsLike
from mcts_rl.train.expert_iteration import NOISE, schedule_from
from mcts_rl.train.messages import fit_report, nothing_to_learn, refuse_given
from mcts_rl.train.neural.checkpoints import Checkpoint
from mcts_rl.train.neural.design import architecture_for, is_module
from mcts_rl.train.neural.imitation import Imitation
from mcts_rl.train.neural.reinforcement import Reinforcement
from mcts_rl.train.neural.student import NetworkStudent
from mcts_rl.train.subject import Subject
from mcts_rl.worlds.facts import facts_of
from mcts_rl.worlds.registry import own_training, rules_of

if TYPE_CHECKING:
    from mcts_rl.train.neural.learner import Learner

_Trainer: TypeAlias = Imitation | Reinforcement | NetworkStudent

_MEASUREMENTS = 10  # in a run


@dataclass(frozen=True)
class Generation:
    generation: int
    games: int
    positions: int
    seconds: float  # since training began, over every resumption
    policy_loss: float
    value_loss: float
    score: float | None = None
    low: float | None = None
    high: float | None = None
    against: str | None = None
    value_error: float | None = None


@dataclass(frozen=True)
class NetworkTraining(Printable):
    games: int
    skipped: int
    positions: int
    seconds: float
    finished: bool  # or else the time ran out, and the run can be resumed
    curve: tuple[Generation, ...] = field(repr=False)
    problems: tuple[str, ...] = field(repr=False)  # why each game was skipped
    prior: NetworkPrior = field(repr=False, metadata={"json": False})
    gain: Gain | None = None  # from self-play, beyond the board games

    def _report(self) -> Report:
        return fit_report(self)


@guarding_files()
def train_network(
    env: EnvLike,
    *,
    records: RecordsLike | None = None,
    self_play: int | None = None,
    network: Any = None,
    prior: PathLike | NetworkPrior | None = None,
    out: PathLike | None = None,
    epochs: float | None = None,
    generations: int | None = None,
    simulations: int | None = None,
    search: str | None = None,
    minutes: float | None = None,
    resume: bool = False,
    curve: PathLike | None = None,
    device: str = "auto",
    jobs: int = 1,
    cluster: ClusterLike | None = None,
    seed: int | None = None,
    options: Mapping[str, Any] | None = None,
) -> NetworkTraining:
    """Train a policy and value network; docs/networks.md gives the defaults. It needs torch.

    Args:
        records, epochs: games or episodes to imitate, and the passes over them.
        self_play, generations: or else the games to play, and the rounds that share them.
        simulations, search: the budget for each move of self-play, and "gumbel" or "puct".
        network: "fast", "convolutional", "residual" or a torch module.
        prior: or else a network to go on from.
        out, curve: files for the network and for its learning curve, written each generation.
        minutes: no generation starts after so many. Beyond the board games they may also take the
            place of `self_play`, and it then plays for about so long.
        resume: go on from the checkpoint beside `out`.
        device: where torch runs: "auto", "cpu", "cuda" and so on.
        env, options, jobs, cluster, seed: as in `evaluate`.

    Raises:
        Error: if the settings conflict, the records do not suit `env`, or a file cannot be used.
    """
    started = time.perf_counter()
    if (records is None) == (self_play is None) and (records is not None or minutes is None):
        raise nothing_to_learn()
    if records is None:
        refuse_given("is for records", epochs=epochs)
    else:
        refuse_given(
            "is for self-play",
            generations=generations,
            simulations=simulations,
            search=search,
            cluster=cluster,
        )
    if network is not None and prior is not None:
        raise SettingError(
            f"a prior brings its own network; leave out {argument('network')} or "
            f"{argument('prior')}"
        )
    if out is None and resume:
        raise SettingError(
            f"{argument('resume')} needs {argument('out')}, beside which the checkpoint lies"
        )
    limit = math.inf if minutes is None else 60 * real_number("minutes", minutes, 0)
    checkpoint = None if out is None else Checkpoint(out, resume, is_same_file(prior, out))
    if curve is not None:
        claim_output("curve", curve)
    torch_modules().device_named(device)

    with opened(env, options) as made, jobs_from(jobs, cluster) as place:
        if own_training(made):
            raise SettingError(
                "a mission's prior is a pattern prior; use "
                + in_callers_terms("train_patterns", "--model patterns")
            )
        game = rules_of(made)
        subject: Any = None
        data: Any = records
        trainer: _Trainer
        earlier: Any = (
            None
            if prior is None
            else (prior_for_game(prior, game) if game else prior_for_env(prior, facts_of(made)))
        )
        if earlier and not isinstance(earlier := getattr(earlier, "prior", None), NetworkPrior):
            raise SettingError(
                f"{argument('prior')} is a pattern prior or a value network, and a network can go "
                "on only from another network; give one, or leave it out"
            )
        if not game:
            shrinks = not is_module(earlier.module if earlier else network)
            shrinks = shrinks and not (earlier and earlier.reading is None)
            subject = Subject(made, env, options, played=records is None, shrinks=shrinks)
            data = None if records is None else read_choices(subject, records)
        start = _start(subject, game, FAST if network is None else network, earlier)
        shape = start.architecture
        if records is not None:
            passes = real_number("epochs", 10 if epochs is None else epochs, 1e-3, 1e6)
            trainer = Imitation(game, subject, shape, data, passes)
        elif game:
            if self_play is None:
                raise SettingError(
                    f"in a board game, {argument('minutes')} only stops a run early; also give a "
                    f"number of games as {argument('self_play')}"
                )
            games = whole_number("self_play", self_play, 1, 10**8)
            trainer = Reinforcement(
                game, shape, games, generations, simulations, search, place, device
            )
        else:
            stored = checkpoint.stored_recipe() if checkpoint else {}
            if stored.get("search") in NOISE:
                generations = stored["generations"] if generations is None else generations
                simulations = stored["simulations"] if simulations is None else simulations
                search = search or stored["search"]
            schedule = schedule_from(self_play, minutes, generations)
            trainer = NetworkStudent(subject, start, schedule, simulations, search, place)
        learner = importlib.import_module("mcts_rl.train.neural.learner").Learner(
            shape, start.module, start if start.tensors else None, device, private_generator(seed)
        )
        run = _Run(start, trainer, learner, checkpoint, curve)
        if checkpoint:
            recipe = {"env": start.env, "network": shape.described()} | trainer.recipe
            noted = {"seed": seed, "options": start.options or dict(options or {})}
            trainer.buffer, run.rows = checkpoint.begin(learner, recipe, noted)
        if isinstance(trainer, NetworkStudent):
            if checkpoint and run.rows and checkpoint.out.exists():
                best = read_prior(checkpoint.out)
                trainer.run.best = dataclasses.replace(
                    start, training=best.training, tensors=getattr(best, "tensors", {})
                )
            limit = math.inf if self_play is None else limit
        run.go(started + limit, time.perf_counter() - started)
    last = run.rows[-1]
    seconds = time.perf_counter() - started
    return NetworkTraining(
        games=last["games"],
        skipped=len(trainer.problems),
        positions=last["positions"],
        seconds=seconds,
        finished=len(run.rows) == trainer.generations,
        curve=tuple(Generation(**row) for row in run.rows),
        problems=trainer.problems,
        prior=acting(run.best()),
        gain=gain_in(run.best().training),
    )


def _start(subject: Any, game: Game | None, network: Any, earlier: Any) -> NetworkPrior:
    """The network to go on from. A new one has no tensors yet."""
    reading = None if game else subject.reading.details
    if earlier is not None:
        if not game and (subject.reading.size, subject.reading.players) != (
            math.prod(earlier.architecture.observation),
            earlier.architecture.values,
        ):
            raise PriorError(
                f"{earlier.source} is for other observations or players; leave out "
                f"{argument('prior')} to train a new network"
            )
        notes = {"after": earlier.training}
        return NetworkPrior(
            earlier.env,
            earlier.options,
            notes,
            earlier.architecture,
            earlier.tensors,
            module=earlier.module,
            reading=reading,
        )
    shape = architecture_for(network, subject, game)
    name, options = (game.name, game.options) if game else (subject.facts.name, {})
    module = network if shape.kind == CUSTOM else None
    return NetworkPrior(name, options, {}, shape, {}, module=module, reading=reading)


class _Run:
    """The loop over generations, which saves its files after each."""

    def __init__(
        self,
        start: NetworkPrior,
        trainer: _Trainer,
        learner: "Learner",
        checkpoint: Checkpoint | None,
        curve: PathLike | None,
    ) -> None:
        self._start = start
        self._trainer = trainer
        self._learner = learner
        self._curve = curve
        self._checkpoint = checkpoint
        self.rows: list[dict[str, Any]] = []

    def prior(self) -> NetworkPrior:
        counts = {key: row[key] for row in self.rows[-1:] for key in ("games", "positions")}
        notes = self._start.training | self._trainer.recipe | counts
        return dataclasses.replace(self._start, training=notes, tensors=self._learner.tensors())

    def best(self) -> NetworkPrior:
        """The network to save and return: the best that was tried, or else the latest."""
        tried = self._trainer.run.best if isinstance(self._trainer, NetworkStudent) else None
        return tried or self.prior()

    def go(self, deadline: float, spent: float) -> None:
        """Train the remaining generations. `spent` is the seconds that setting up took."""
        trainer = self._trainer
        total = self._trainer.generations
        try:
            for number in track(range(len(self.rows), total), "Generation", total - len(self.rows)):
                began = time.perf_counter() - (self.rows[-1]["seconds"] if self.rows else 0)
                if isinstance(trainer, NetworkStudent):
                    trainer.spent = spent + time.perf_counter() - began
                row = trainer.teach(self._learner, self.prior(), number)
                self.rows.append(
                    row | {"generation": number + 1, "seconds": time.perf_counter() - began}
                )
                is_due = (number + 1) * _MEASUREMENTS // total > number * _MEASUREMENTS // total
                if is_due and (self._curve is not None or isinstance(trainer, Imitation)):
                    self.rows[-1] |= trainer.measure(self.prior(), private_generator(number))
                self._save()
                if time.perf_counter() >= deadline:
                    return
        except KeyboardInterrupt:
            self._save()
            raise
        self._save()  # a resumed run may have had nothing left to do

    def _save(self) -> None:
        if self._checkpoint:
            finished = len(self.rows) == self._trainer.generations
            self._checkpoint.save(self._learner, self._trainer.buffer, self.rows, finished)
            if self.rows:  # until then, a prior that the file already holds is the better one
                self.best().save(self._checkpoint.out)
        if self._curve is not None:
            write_csv(self._curve, self.rows, Generation.__dataclass_fields__)

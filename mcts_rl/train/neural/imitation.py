"""Learning from records. A generation is a fixed number of steps."""

import hashlib
import math
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from scipy import special

from mcts_rl.errors import FileError
from mcts_rl.games.game import NO_ACTION, Game
from mcts_rl.priors.guide import Advisor, Guide
from mcts_rl.priors.network_file import CONVOLUTIONAL, FAST, Architecture, NetworkPrior
from mcts_rl.priors.networks import Network
from mcts_rl.priors.reading import rebuilt
from mcts_rl.records.formats import as_records
from mcts_rl.train.choices import Choices
from mcts_rl.train.data import count_positions
from mcts_rl.train.neural.boards import of_games, sampler
from mcts_rl.train.neural.examples import NO_MOVE, Examples, of_choices
from mcts_rl.train.subject import Subject

if TYPE_CHECKING:
    from mcts_rl.train.neural.learner import Learner

_HELD_OUT = 20  # one game in so many is held out
_MOST_HELD_OUT = 500  # games
_STEPS = 1000  # in a generation
_FEWEST_STEPS = 200  # in a run
_BATCH = 256  # positions that are scored at once


class Imitation:
    def __init__(
        self, game: Game | None, subject: Any, shape: Architecture, records: Any, epochs: float
    ) -> None:
        """Without a `game`, the records are the `subject`'s `Choices`."""
        self._subject = subject
        self._choices = None if game else records
        self._shape = shape
        self._sample = sampler(shape, game)
        self.problems: tuple[str, ...] = ()
        self.buffer: Examples | None = None  # it has none: the records are read again
        if game:
            data = as_records(game, records)
            self.problems = data.skipped
            positions = count_positions(game, data)
            examples = of_games(shape, game, data.games)
            lengths = [len(r.moves) for r in data]
        else:
            examples = of_choices(records)
            lengths = records.lengths.tolist()
            positions = len(records.legal)
        if not positions:
            raise FileError("the records hold no move that a player chose; give other games")
        every = max(_HELD_OUT, len(lengths) // _MOST_HELD_OUT)
        is_held = np.repeat(np.arange(1, len(lengths) + 1) % every == 0, lengths)
        self._examples, self._held = examples.take(~is_held), examples.take(is_held)
        self._choices = self._choices and self._choices.take(is_held)

        most = {FAST: 2048, CONVOLUTIONAL: 128}.get(shape.kind, 256)
        self._size = int(np.clip(epochs * len(is_held) // 5000, 64, most))
        steps = max(_FEWEST_STEPS, math.ceil(epochs * len(self._examples.values) / self._size))
        self.generations = -(-steps // _STEPS)
        self._steps = -(-steps // self.generations)
        self._counts = {"games": len(lengths), "positions": positions}
        played = examples.policy if game else records.taken.argmax(axis=1).astype(np.int32)
        digest = hashlib.sha256(played.tobytes()).hexdigest()[:16]
        self.recipe = {"source": "records", "records": digest, "epochs": epochs}

    def teach(self, learner: "Learner", prior: NetworkPrior, number: int) -> dict[str, Any]:
        if number == 0 and not self._shape.is_for_board:
            learner.calibrate(self._examples.inputs, self._examples.values)
        policy, value = learner.learn(self._batches(learner.generator, number))
        return self._counts | {"policy_loss": policy, "value_loss": value}

    def _batches(self, generator: np.random.Generator, number: int) -> Iterator[Any]:
        for step in range(self._steps):
            done = (number + step / self._steps) / self.generations
            yield self._sample(self._examples, self._size, generator), done

    def measure(self, prior: NetworkPrior, generator: np.random.Generator) -> dict[str, Any]:
        """Top-1 on the games held out, if there were enough to spare any."""
        if not (self._held.policy >= 0).any():
            return {}
        if self._choices is None:
            found = score(Network(prior), self._held)
        else:
            found = score_choices(Guide(prior, self._subject.facts), self._subject, self._choices)
        return {"score": found.top1, "against": "held-out games", "value_error": found.value_error}


class Score(NamedTuple):
    positions: int
    forced: int
    top1: float
    log_likelihood: float
    value_error: float | None  # the mean square, where results are known


def score(network: Network, examples: Examples, pass_action: int = NO_ACTION) -> Score:
    """A `pass_action` is neither a move to predict nor a rival to one."""
    shape = network.architecture
    examples = examples.take(~np.isin(examples.policy, (NO_MOVE, pass_action)))
    forced = 0
    hits = 0.0
    likelihood = 0.0
    errors = []
    for start in range(0, len(examples.values), _BATCH):
        batch = examples.take(slice(start, start + _BATCH))
        rows = np.arange(len(batch.policy))
        results = batch.values.reshape(len(batch.policy), -1)
        inputs = batch.inputs if network.convolution else batch.dense(shape).inputs
        logits, values = network.checked(inputs)
        legal = (shape.legal_in(inputs) > 0) & (np.arange(shape.actions) != pass_action)
        logits = np.where(legal, logits.astype(np.float64), -np.inf)
        logits -= logits.max(axis=1, keepdims=True)
        forced += int((legal.sum(axis=1) == 1).sum())
        hits += ((logits[rows, batch.policy] == 0) / (logits == 0).sum(axis=1)).sum()
        likelihood += (logits[rows, batch.policy] - np.log(np.exp(logits).sum(axis=1))).sum()
        errors.append(((values - results[:, 0]) ** 2)[np.isfinite(results[:, 0])])
    count = len(examples.values)
    known = np.concatenate(errors)
    error = float(known.mean()) if len(known) else None
    return Score(count, forced, float(hits / count), float(likelihood / count), error)


def score_choices(guide: Guide, subject: Subject, choices: Choices) -> Score:
    """`score` beyond the board games. With several heads, each has its share of a step."""
    advisor = Advisor(guide)
    logits = np.empty(choices.legal.shape)
    values = np.empty(len(choices.legal))
    for step, (numbers, legal) in enumerate(zip(choices.observations, choices.legal, strict=True)):
        allowed = legal.nonzero()[0]
        player = int(choices.players[step])
        if guide.has_afterstates:
            advisor.ask(rebuilt(subject.example, numbers, legal), allowed.tolist(), player)
        else:
            advisor.space.numbers[:] = numbers if guide.reads_numbers else 0
            if guide.hook:
                advisor.space.rows[:] = choices.rows[step]
            advisor.judge(allowed, player)
        logits[step] = np.where(legal, advisor.space.logits, -np.inf)
        values[step] = advisor.space.values[0]
    ends = np.cumsum(subject.actions.head_sizes)[:-1]
    hits = list[float]()
    likelihood = 0.0
    for head, taken in zip(
        np.split(logits, ends, 1), np.split(choices.taken, ends, 1), strict=True
    ):
        is_best = head == head.max(axis=1, keepdims=True)
        played = (np.arange(len(head)), taken.argmax(1))
        hits.append((is_best[played] / is_best.sum(axis=1)).mean())
        likelihood += special.log_softmax(head, axis=1)[played].mean()
    errors = ((values - choices.values[:, 0]) ** 2)[np.isfinite(choices.values[:, 0])]
    forced = int((choices.legal.sum(axis=1) == len(hits)).sum())
    return Score(
        len(values),
        forced,
        float(np.mean(hits)),
        float(likelihood),
        float(errors.mean()) if len(errors) else None,
    )

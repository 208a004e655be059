"""Training a value network for a board game by self-play."""

import dataclasses
import itertools
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from mcts_rl.compile.jit import Array, new_record, prepare
from mcts_rl.compile.pinning import pin
from mcts_rl.envs.registry import EnvLike, opened
from mcts_rl.errors import (
    EnvError,
    PriorError,
    argument,
    in_callers_terms,
    real_number,
    whole_number,
)
from mcts_rl.files import PathLike, claim_output, guarding_files, is_same_file
from mcts_rl.games.game import Game
from mcts_rl.games.position import Position
from mcts_rl.printing import Printable, Report, counted
from mcts_rl.priors.loading import prior_for_game
from mcts_rl.priors.lookahead import forget, new_lookahead
from mcts_rl.priors.value_kernels import BIAS, DIRECT, OUTPUT, STAGE, STEP, WIDTH, forget_boards
from mcts_rl.priors.value_network import STAGES, Layout, ValueNetwork
from mcts_rl.progress import track
from mcts_rl.rng import RNG, draw_seed, private_generator
from mcts_rl.train.value_learning import SAMPLE, descend, play_games, quantise
from mcts_rl.worlds.registry import rules_of

_ROUND = 2**16  # positions between updates of the network
_BATCH = 2**11  # positions between checks for Ctrl-C
_RECENT = 2**18  # positions for which the use of a row is remembered
_RATE = 0.5  # the learning rate
_GOING_ON = 0.4  # its share when training goes on from an earlier network
_LAST = 0.02  # its share at the end of a run
_SAVE_SECONDS = 60


@dataclass(frozen=True)
class ValueTraining(Printable):
    games: int
    positions: int
    seconds: float
    error: float  # the root of the mean squared error on the last round, before it was learned
    prior: ValueNetwork = field(repr=False, metadata={"json": False})

    def _report(self) -> Report:
        amount = f"{counted(self.positions, 'position')} of {counted(self.games, 'game')}"
        return Report([], [f"Learned from {amount} in {self.seconds:.1f} s"])


@guarding_files()
def train_values(
    env: EnvLike,
    *,
    self_play: int | None = None,
    minutes: float | None = None,
    lookahead: int = 2,
    prior: PathLike | ValueNetwork | None = None,
    out: PathLike | None = None,
    seed: int | None = None,
    options: Mapping[str, Any] | None = None,
) -> ValueTraining:
    """Train a value network for a board game, by self-play on one core. It needs no torch.

    Args:
        self_play, minutes: about how many games to play, or for how long. The first to run out
            ends the run. With neither, it plays for a minute.
        lookahead: the moves that self-play searches ahead.
        prior: a value network to go on from, or "value" for the one that ships.
        out: a file for the network, written every minute and at the end.
        env, options, seed: as in `evaluate`.

    Raises:
        Error: if `env` is not a board game that a value network can read, or a setting is faulty.
    """
    if self_play is not None:
        whole_number("self_play", self_play, 1, 10**12)
    if minutes is not None or self_play is None:
        minutes = real_number("minutes", 1 if minutes is None else minutes, 1e-6, 10**6)
    if out is not None:
        claim_output("out", out, resumes=is_same_file(prior, out))
    with opened(env, options) as made:
        if not (game := rules_of(made)):
            others = in_callers_terms(
                "train_patterns or train_network", "--model patterns or --model network"
            )
            raise EnvError(f"a value network is for board games; use {others}")
    earlier = None if prior is None else prior_for_game(prior, game)
    if not isinstance(earlier, ValueNetwork | None):
        raise PriorError(
            f"a value network can go on only from another; leave out {argument('prior')}"
        )
    depth = whole_number("lookahead", lookahead, 1, 12)
    learner = _Learner(game, earlier, depth, private_generator(seed))
    started = saved = time.perf_counter()

    def share_done() -> float:
        by_clock = (time.perf_counter() - started) / (60 * minutes) if minutes else 0
        return max(by_clock, learner.games / self_play if self_play else 0)

    expected = 0 if minutes else self_play or 0  # the games of the whole run
    for _ in track(itertools.count(), "Round"):
        learner.play_round(share_done(), expected)
        if (done := share_done()) >= 1:
            break
        expected = round(learner.games / done)
        if out is not None and time.perf_counter() > saved + _SAVE_SECONDS:
            learner.network().save(out)
            saved = time.perf_counter()
    network = learner.network()
    seconds = time.perf_counter() - started
    if out is not None:
        network.save(out)
    return ValueTraining(learner.games, learner.positions, seconds, learner.error, network)


class _Learner:
    def __init__(
        self,
        game: Game,
        earlier: ValueNetwork | None,
        depth: int,
        generator: np.random.Generator,
    ) -> None:
        tuples = earlier.tuples if earlier else game._cell_tuples.cells
        self._layout = layout = Layout(game, tuples)
        self._start = start = earlier or _untrained(game, tuples, layout.row_count, generator)
        self._weights = (start.rows * np.float32(STEP)).ravel()
        self._uses = np.zeros(layout.row_count, np.float32)
        self._tables = pin(layout.tables(start.rows, start.dense))
        self._search = new_lookahead(game, self._tables, 14, by_margin=True)
        self._generator = generator
        self._rng = new_record(RNG, state=draw_seed(generator))
        self._opening = Position(game).memory
        self._depth = depth
        self._rate = _RATE * (_GOING_ON if earlier else 1)
        self._random_moves = 4 * game.opening_moves
        self._boards = np.zeros((_ROUND, len(self._opening)), np.uint8)
        self._samples = np.zeros(len(self._boards), SAMPLE)
        self.games = 0
        self.positions = 0
        self.error = 0.0
        self._play(0, 0)  # so that compiling takes none of the minutes
        self._descend(np.zeros(0, int), 0.0)
        prepare(quantise, self._weights, layout.row_of, self._tables.rows)

    def _play(self, start: int, stop: int) -> int:
        space = self._boards[start:stop], self._samples[start:stop]
        return play_games(
            self._search, self._opening, self._depth, self._random_moves, self._rng, *space
        )

    def _descend(self, order: Array, rate: float) -> float:
        data = self._weights, self._layout.row_of, self._uses, self._boards, self._samples
        return descend(self._tables, *data, order, rate, bool(self._search.margin_at))

    def play_round(self, share_done: float, expected_games: int) -> None:
        """Each position is learned once: older ones would hold the values back.

        A round has no more positions than the run has games, so that a short run has many rounds.
        """
        size = max(1, min(_ROUND, expected_games) // _BATCH) * _BATCH
        rate = self._rate * max(_LAST, 1 - share_done)
        forget(self._search)
        self.games += sum(self._play(first, first + _BATCH) for first in range(0, size, _BATCH))
        self.positions += size
        self.error = self._descend(self._generator.permutation(size), rate) ** 0.5
        quantise(self._weights, self._layout.row_of, self._tables.rows)
        forget_boards(self._tables)
        self._uses *= 1 - size / _RECENT

    def network(self) -> ValueNetwork:
        rows = np.rint(self._weights / STEP).astype(np.int8).reshape(-1, WIDTH)
        games = self._start.training.get("games", 0) + self.games
        notes = {"source": "self-play", "games": games, "lookahead": self._depth}
        dense = self._tables.dense.reshape(STAGES, STAGE).copy()
        return dataclasses.replace(self._start, training=notes, rows=rows, dense=dense)


def _untrained(
    game: Game, tuples: list[list[int]], count: int, generator: np.random.Generator
) -> ValueNetwork:
    """A row starts at 0, so contents that are never met count for nothing."""
    rows = np.zeros((count, WIDTH), np.int8)
    stage = np.zeros(STAGE, np.float32)
    rows[: game._cell_tuples.most_progress + 1] = 4
    stage[:BIAS] = generator.normal(0, 0.25, BIAS)
    stage[OUTPUT:DIRECT] = generator.normal(0, 0.25, DIRECT - OUTPUT)
    stage[DIRECT:] = generator.normal(0, 0.05, WIDTH)
    return ValueNetwork(game.name, game.options, {}, tuples, rows, np.tile(stage, (STAGES, 1)))

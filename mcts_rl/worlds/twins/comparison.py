"""The check of a twin against random steps of the real environment, in a private copy.

Each step is taken in both, from the same state and with the same random numbers. A twin that draws
its numbers in another way cannot agree step by step. Then each real outcome is ranked among some of
the twin's, and those ranks must be uniform, as they are if the two distributions are equal.
"""

import time
from typing import Any

import numpy as np

from mcts_rl.compile.generator import numpy_generator
from mcts_rl.compile.jit import Array
from mcts_rl.errors import EnvError
from mcts_rl.games.rules.fields import fields_of, names_in, numbers_in
from mcts_rl.games.rules.runner import CompiledRunner
from mcts_rl.games.twins.twin import Twin, Unmodelled
from mcts_rl.priors.reading import as_numbers
from mcts_rl.search.protocols import ENDED
from mcts_rl.worlds.env_simulator import EnvSimulator, Stored, View
from mcts_rl.worlds.episode import Turns
from mcts_rl.worlds.rules import RulesWorld
from mcts_rl.worlds.snapshots.engines import Unsuitable
from mcts_rl.worlds.snapshots.layers import steps_left
from mcts_rl.worlds.snapshots.methods import engines_for
from mcts_rl.worlds.snapshots.replica import Replica
from mcts_rl.worlds.trials import until_settled

_OUR_STEPS, _USERS_STEPS = 60, 1000  # that are compared, for a stock twin and for a user's
_RANKED_STEPS = 3000  # that are compared, once the outcomes must be ranked
_LONGEST_EPISODE = 1000
_SECONDS = 2.0
_RANKED_AMONG = 9  # outcomes of the twin, for each real one
_SAMPLES = 300  # of each side, in `_look_closer`
_FALSE_ALARM = 1e-7  # the odds that chance alone fails one test
_RELATIVE, _ABSOLUTE = 1e-5, 1e-6


class Reader:
    """From an environment without its wrappers to the bytes of its twin's state and parameters."""

    def __init__(self, twin: Twin, runner: CompiledRunner) -> None:
        self.twin = twin
        self._runner = runner
        layout = runner.layout
        self._params = layout.new_params(twin.rules.params)
        self._fields = fields_of(self._params, layout.params)

    def __call__(self, env: Any) -> tuple[Array, Array]:
        state = self._runner.new_state()
        players = self._runner.layout.players
        try:
            mover = self.twin.read(env, self._runner.own(state), self._fields)
        except (AttributeError, LookupError, TypeError, ValueError) as error:
            if self.twin.guard:
                raise Unmodelled(f"its twin cannot read it ({error!r})") from error
            error.add_note("This happened in the twin's `read`. Was the environment reset?")
            raise
        if players > 1:
            if isinstance(mover, bool) or mover not in range(players):
                raise EnvError(
                    f"the twin's `read` returned {mover!r}; it must return who is to move"
                )
            self._runner.header(state)["player"] = mover
        return state, self._params


def compare(env: Any, reader: Reader, twin: RulesWorld) -> tuple[tuple[Array, Array], int]:
    """Return the start of an episode and the steps compared, or raise `Unmodelled`."""
    simulator = EnvSimulator(env, np.random.SFC64)
    traits = twin.traits
    if simulator.hidden and not (simulator.hidden.anywhere or traits.hidden):
        raise Unmodelled("it has resample_hidden and its twin has none")
    if traits.hidden and twin.layout.observation_space is None:
        raise twin.layout.fault("with `resample_hidden` they need `observe`")
    simulator.turns = Turns(traits.players, traits.zero_sum)
    faults = []
    with simulator.chance.borrowing():
        for engine in engines_for(env):
            try:
                simulator.replica = Replica(env, engine, simulator.chance)
                return until_settled(simulator, lambda: _Comparison(simulator, reader, twin).run())
            except Unsuitable as fault:
                faults.append(str(fault))
    raise Unmodelled(f"no copy of it can be made, to check its twin against ({'; '.join(faults)})")


class _Comparison:
    def __init__(self, real: EnvSimulator, reader: Reader, twin: RulesWorld) -> None:
        self._real = real
        self._reader = reader
        self._twin = twin
        layout = twin.layout
        if (real.turns.players, real.turns.zero_sum) != (layout.players, layout.zero_sum):
            raise Unmodelled("its twin has another number of `players`, or another `zero_sum`")
        self._generator = np.random.default_rng(0)
        self._ranks = list[Array]()
        self._is_exact = True  # whether equal random numbers have given equal steps so far
        self._masks = not layout.actions.sampled
        self._names = [
            "the next player (-1 at the end)",
            *(f"the reward of player {player}" for player in range(layout.players)),
            *names_in(layout.state["own"], "state"),
            *(f"number {x} of the observation" for x in range(self._observed)),
            *(f"whether action {x} is legal" for x in range(layout.actions.count * self._masks)),
        ]

    @property
    def _observed(self) -> int:
        layout = self._twin.layout
        return 0 if layout.observation_space is None else layout.observation_size

    def run(self) -> tuple[tuple[Array, Array], int]:
        real = self._real
        deadline = time.perf_counter() + _SECONDS
        real.chance.seed(0)
        original = Stored(real.replica.read_original(), View(None, real.actions.every, 0))
        most = _OUR_STEPS if self._reader.twin.guard else _USERS_STEPS
        steps = 0
        length = 0
        start = None
        while steps < (most if self._is_exact else _RANKED_STEPS):
            if length in (0, _LONGEST_EPISODE):
                with real.replica.watching_original():
                    self._begin(original, steps)
                length = 0
                start = start or tuple(x.copy() for x in self._read())
            with real.replica.watching_original():
                self._step(steps)
            steps += 1
            length = 0 if real.player == ENDED else length + 1
            if steps >= _OUR_STEPS and time.perf_counter() > deadline:
                break
        self._check_ranks()
        return start, steps  # type: ignore[return-value]

    def _begin(self, original: Stored, seed: int) -> None:
        """A copy that shares a simulator with the real environment cannot be reset."""
        real = self._real
        real.load(original)
        if not real.replica.engine.shares:
            view = real.view_of(real.replica.env, *real.replica.env.reset(seed=seed))
            base = real.replica.layers[-1]
            vars(base).update(real.hidden.note(base) if real.hidden else {})
            base._np_random = real.chance.generator
            real.chance.lend_to(base)
            real.show(view)

    def _read(self) -> tuple[Array, Array]:
        return self._reader(self._real.replica.layers[-1])

    def _outcome(self, simulator: Any, action: int) -> Array:
        """A number for each of the `_names`. After the end, only rewards count."""
        layout = self._twin.layout
        numbers = np.zeros(len(self._names))
        simulator.redraw()
        rewards = simulator.advance(action)
        parts = [[simulator.player], rewards]
        if simulator.player != ENDED:
            state = self._read()[0] if simulator is self._real else simulator.stored()
            parts.append(numbers_in(np.frombuffer(state, layout.state)[0]["own"]))
            if self._observed:
                parts.append(as_numbers(simulator.observation()))
                if len(parts[-1]) != self._observed:
                    raise Unmodelled("its twin's observation has another size")
            if self._masks:
                parts.append(np.bincount(simulator.legal_actions(), minlength=layout.actions.count))
        numbers[: sum(map(len, parts))] = np.concatenate(parts)
        return np.nan_to_num(numbers)

    def _twins(self, action: int, count: int) -> Array:
        rows = []
        for _ in range(count):
            self._twin.stepper.load(self._twin.root_state()[0])
            rows.append(self._outcome(self._twin.stepper, action))
        return np.array(rows)

    def _step(self, number: int) -> None:
        real = self._real
        twin = self._twin
        state, params = self._read()
        twin.move_to((twin.with_clock(state, steps_left(real.replica.env)), params.tobytes()))
        legal = real.legal_actions()
        action = legal[int(self._generator.integers(len(legal)))]
        if action not in twin.stepper.legal_actions():
            raise Unmodelled(f"its twin forbids the legal action {action} in {self._place()}")
        before = real.stored() if twin.traits.stochastic else None
        bits = numpy_generator(twin.seed(number)).bit_generator
        real.chance.generator.bit_generator.state = bits.state
        expected, found = self._outcome(real, action), self._twins(action, 1)[0]
        differs = ~_close(expected, found)
        if before is None and differs.any():
            index = int(differs.argmax())
            raise self._mismatch(action, index, f"{expected[index]:.8g}", f"{found[index]:.8g}")
        self._is_exact &= not differs.any()
        if before is not None and not self._is_exact:
            self._rank(before, action, expected)

    def _rank(self, before: Stored, action: int, expected: Array) -> None:
        samples = self._twins(action, _RANKED_AMONG)
        ties = _close(samples, expected)
        below, equal = ((samples < expected) & ~ties).sum(axis=0), ties.sum(axis=0)
        self._ranks.append(
            (below + self._generator.random(len(equal)) * (equal + 1)) / (_RANKED_AMONG + 1)
        )
        if (_close(samples, samples[0]).all(axis=0) & (equal == 0)).any():
            self._look_closer(before, action, samples[0], expected)

    def _look_closer(self, before: Stored, action: int, usual: Array, expected: Array) -> None:
        """A fault in a rare state would be lost among the ranks of all the others."""
        real = self._real
        after = None if self._real.player == ENDED else self._real.stored()
        rows = list[Array]()
        while len(rows) < _SAMPLES:
            real.load(before)
            rows.append(self._outcome(real, action))
            if len(rows) == 3 and _close(np.array(rows), usual)[:, ~_close(expected, usual)].any():
                break  # the real environment often does as the twin did
        else:
            ours, theirs = self._twins(action, _SAMPLES), np.array(rows)
            gaps = abs(_close(ours, usual).mean(axis=0) - _close(theirs, usual).mean(axis=0))
            if gaps.max() > _limit(_SAMPLES / 2):
                index = int(gaps.argmax())
                means = (f"{x[:, index].mean():.6g} on average" for x in (theirs, ours))
                raise self._mismatch(action, index, *means)
        if after is None:
            real.player = ENDED
        else:
            real.load(after)

    def _check_ranks(self) -> None:
        """The test of Kolmogorov and Smirnov."""
        if count := len(self._ranks):
            even = (np.arange(count)[:, None] + 0.5) / count
            gaps = abs(np.sort(self._ranks, axis=0) - even).max(axis=0)
            if gaps.max() > _limit(count):
                raise Unmodelled(
                    f"over {count:,} steps, its twin gives {self._names[int(gaps.argmax())]} "
                    "another distribution"
                )

    def _place(self) -> str:
        state = np.frombuffer(self._twin.root_state()[0], np.uint8)
        return f"the state {fields_of(state, self._twin.layout.state).own!r}"[:300]

    def _mismatch(self, action: int, index: int, expected: str, found: str) -> Unmodelled:
        value = self._twin.action(action)
        return Unmodelled(
            f"its twin differs: after the action {value} in {self._place()}, {self._names[index]} "
            f"is {expected} in the environment and {found} in the twin"
        )


def _close(first: Array, second: Array) -> Array:
    return abs(first - second) <= _ABSOLUTE + _RELATIVE * abs(second)


def _limit(count: float) -> float:
    """An empirical distribution strays further only at odds of `_FALSE_ALARM` (Massart 1990)."""
    return float(np.sqrt(np.log(2 / _FALSE_ALARM) / (2 * count)))

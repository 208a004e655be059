"""The trial that tells whether search sees more than the agent.

It plays pairs of random episodes in a private copy, alike but for one thing: the reset, one step's
chance, or one move. If a player is shown the same history in both and their futures then part, the
state holds something that the observations do not. That counts only if the futures still differ
after `resample_hidden`, and by more than chance explains.
"""

import itertools
import random
import time
import warnings
import weakref
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from mcts_rl.compile.jit import Array
from mcts_rl.errors import EnvError
from mcts_rl.search.protocols import ENDED
from mcts_rl.worlds.env_simulator import EnvSimulator, Stored, View, folded
from mcts_rl.worlds.episode import Turns
from mcts_rl.worlds.mismatches import are_close
from mcts_rl.worlds.snapshots.replica import Replica
from mcts_rl.worlds.trials import until_settled

_MOST_PAIRS, _MOST_STEPS, _SECONDS = 400, 12_000, 2.0  # the trial stops at the first of these
_FEWEST_PAIRS = 12  # to conclude that nothing is hidden
_LENGTHS = 12, 12, 12, 12, 12, 12, 200  # of the episodes, in turn
_FIRST_FUTURES, _FUTURES = 16, 160  # sampled for a quick comparison, and then for a full one
_CLEAR_T = 5.0  # the t statistic above which two sets of futures differ
_RESET_SEED, _RESET_DRAW, _STEP_SEED, _STEP_DRAW, _MOVE = _CHANGES = range(5)
_WORDS = 624  # in the state of an MT19937 generator
_FOLDS = 32  # the most numbers that stand for an observation


class Verdict(NamedTuple):
    sees_hidden: bool | None  # None if the trial cannot tell
    hides_moves: bool  # whether that includes another player's move
    turns: Turns


class _Pair(NamedTuple):
    seed: int
    length: int
    change: int
    step: int  # at which it happens; -1 is the reset


class _Step(NamedTuple):
    """What a player was shown, did and was paid. After the last step, `player` is ENDED."""

    player: int
    key: tuple[int, ...]
    numbers: Array
    action: int
    rewards: list[float]


_verdicts: dict[int, Verdict] = {}  # by the id of a living environment


def verdict_for(searching: EnvSimulator, view: View) -> Verdict:
    """The trial runs once for each environment. `searching` has found how to take snapshots."""
    if (key := id(searching.real)) not in _verdicts:
        searching.replica.finish()
        simulator = type(searching)(searching.real, np.random.MT19937)
        simulator.turns = Turns(searching.turns.players, searching.turns.zero_sum)
        with simulator.chance.borrowing():
            try:
                engine = type(searching.replica.engine)
                simulator.replica = Replica(searching.real, engine, simulator.chance)
                simulator.replica.mirrored = searching.replica.mirrored
                _verdicts[key] = until_settled(simulator, lambda: _Trial(simulator, view).run())
            except Exception:  # random play may go where the environment cannot
                _verdicts[key] = Verdict(None, False, simulator.turns)
        weakref.finalize(searching.real, _verdicts.pop, key)
    return _verdicts[key]


def report_secrets(verdict: Verdict, name: str, hook: str) -> None:
    """Refuse if search would see another player's hidden move, and warn of other hidden state."""
    remedy = (
        f"give it {hook}, to redraw what the player to move has not seen, or give belief=true to "
        "each agent that searches, as in uct:belief=true"
    )
    if verdict.hides_moves:
        raise EnvError(
            f"cannot search {name}: a player is not shown another's move, which search would see; "
            f"show it in the observation, or {remedy}"
        )
    if verdict.sees_hidden is not False:
        sees = "sees" if verdict.sees_hidden else "may see"
        message = f"search {sees} state that {name} hides from its players; {remedy}"
        warnings.warn(message, stacklevel=1)


class _Trial:
    def __init__(self, simulator: EnvSimulator, view: View) -> None:
        self._simulator = simulator
        self._start = simulator.read_real(view)
        self._resets = not simulator.replica.engine.shares  # a reset would reach the real one
        self._steps = 0
        self._draws = {-1: 1, 0: 1}  # the most words that a reset and a step drew
        self._deadline = time.perf_counter() + _SECONDS

    def run(self) -> Verdict:
        simulator = self._simulator
        found = False
        pairs = 0
        is_noisy = False
        for number in range(_MOST_PAIRS):
            if self._steps > _MOST_STEPS or time.perf_counter() > self._deadline:
                break
            change, length = _CHANGES[number % len(_CHANGES)], _LENGTHS[number % len(_LENGTHS)]
            at_reset = change in (_RESET_SEED, _RESET_DRAW)
            useless = simulator.turns.players == 1 if change == _MOVE else found
            if useless or (at_reset and not self._resets):
                continue
            first = list(self._play(pair := _Pair(number, length, change, -1), changed=False))
            if not at_reset:  # it is played again, with the generator seeded around that step
                pair = pair._replace(step=random.Random(number).randrange(len(first) - 1))
                first = list(self._play(pair, changed=False))
            second = list(self._play(pair, changed=True))
            pairs += 1
            is_noisy |= change == _STEP_SEED and _is_noise(first, second, pair.step + 1)
            is_pending = change == _MOVE and simulator.is_simultaneous  # until the round ends
            earliest = pair.step + (simulator.turns.players if is_pending else 1)
            if (divergence := _divergence(first, second, earliest)) and self._differ(
                pair, *divergence
            ):
                if change == _MOVE or simulator.turns.players == 1:
                    return Verdict(True, change == _MOVE and not is_pending, simulator.turns)
                found = True
        is_sure = pairs >= _FEWEST_PAIRS and self._resets and (simulator.hidden or not is_noisy)
        return Verdict(found or (False if is_sure else None), False, simulator.turns)

    def _play(self, pair: _Pair, changed: bool) -> Iterator[_Step]:
        self._begin(pair, changed)  # at once, even if no step is asked for
        return self._steps_of(pair, changed)

    def _steps_of(self, pair: _Pair, changed: bool) -> Iterator[_Step]:
        for step, pick in enumerate(_picks(pair)):
            if pair.step >= 0 and step in (pair.step, pair.step + 1):
                self._seed(pair, step, changed)
            is_other = changed and pair.change == _MOVE and step == pair.step
            yield (taken := self._take(pick, is_other))
            if step == pair.step:
                self._count_draws(step)
            if taken.player == ENDED:
                return

    def _begin(self, pair: _Pair, changed: bool) -> None:
        simulator = self._simulator
        simulator.load(self._start)
        self._seed(pair, -1, changed)
        if self._resets:
            env = simulator.replica.env
            is_seeded = pair.change != _RESET_DRAW
            seed = 2 * pair.seed + (changed and pair.change == _RESET_SEED) if is_seeded else None
            view = simulator.view_of(env, *env.reset(seed=seed) or (None, None))
            if not is_seeded:
                self._count_draws(-1)
            if simulator.hidden:
                vars(simulator.replica.layers[-1]).update(simulator.hidden.note(env.unwrapped))
            simulator.load(Stored(simulator.replica.capture(), view))
            simulator.chance.lend_to(simulator.replica.layers[-1])  # a seeded reset made its own
            simulator.chance.seed(pair.seed)

    def _seed(self, pair: _Pair, step: int, changed: bool) -> None:
        """Each word of this generator's state makes one random number, so one can be changed."""
        chance = self._simulator.chance
        is_changed = changed and step == pair.step
        reseeds = is_changed and pair.change in (_RESET_SEED, _STEP_SEED)
        chance.seed((pair.seed * 1000 + step + 1) * 2 + reseeds + _MOST_PAIRS)
        state: Any = chance.generator.bit_generator.state
        state["state"]["pos"] = 1
        if is_changed and pair.change in (_RESET_DRAW, _STEP_DRAW):
            word = 1 + pair.seed // len(_CHANGES) % self._draws[min(step, 0)]
            state["state"]["key"][word] = random.Random(pair.seed).getrandbits(32)
        chance.generator.bit_generator.state = state

    def _count_draws(self, step: int) -> None:
        state: Any = self._simulator.chance.generator.bit_generator.state
        drawn = min(state["state"]["pos"], _WORDS) - 1
        self._draws[min(step, 0)] = max(self._draws[min(step, 0)], drawn)

    def _take(self, pick: float, is_other: bool = False) -> _Step:
        simulator = self._simulator
        self._steps += 1
        if (player := simulator.player) == ENDED:
            return _Step(ENDED, (), np.zeros(0), 0, [0.0] * simulator.turns.players)
        key, numbers = simulator.shown()
        legal = simulator.legal_actions()
        shift = is_other * (1 + int(pick * 2**20) % max(1, len(legal) - 1))
        shown = (key, simulator.choices()), numbers.astype(np.float64)
        action = legal[(int(pick * len(legal)) + shift) % len(legal)]
        return _Step(player, *shown, action, simulator.advance(action))

    def _differ(self, pair: _Pair, start: int, end: int) -> bool:
        """Whether steps `start` to `end` differ between the pair, once hidden state is redrawn."""
        from scipy.stats import rankdata

        for count in (_FIRST_FUTURES, _FUTURES):
            (past, first), (other, second) = (
                self._futures(pair, changed, start, end, count) for changed in (False, True)
            )
            if past is None or past != other or are_close(first, second):
                return False
            if (first == first[0]).all() and (second == second[0]).all():
                return True
        gaps = np.subtract(*np.split(rankdata(np.vstack([first, second]), axis=0), 2))
        return bool((abs(gaps.mean(axis=0)) > _CLEAR_T * gaps.std(axis=0) / count**0.5).any())

    def _futures(
        self, pair: _Pair, changed: bool, start: int, end: int, count: int
    ) -> tuple[Any, Array]:
        """The mover's history at `start`, and a row of numbers for each future from there."""
        simulator = self._simulator
        picks = _picks(pair)[start : end + 1]
        rows = []
        past = list(itertools.islice(self._play(pair, changed), start))
        if (player := simulator.player) == ENDED:
            return None, np.zeros(0)
        history = _history(past, player), simulator.shown()[0]
        stored = simulator.stored()
        for seed in range(count):
            simulator.chance.seed(seed)
            simulator.resume(stored)
            steps = [self._take(pick) for pick in picks]
            rows.append(row := np.zeros(_FOLDS + 3 + simulator.turns.players))
            row[_FOLDS + 2 :] = steps[-1].player, *np.sum([x.rewards for x in steps], axis=0)
            if steps[-1].player == player and len(steps) > 1:
                numbers = folded(np.nan_to_num(steps[-1].numbers), _FOLDS)
                row[: len(numbers)] = numbers
                row[_FOLDS : _FOLDS + 2] = np.mod(steps[-1].key, 2**12)
        return history, np.array(rows)


def _picks(pair: _Pair) -> list[float]:
    return np.random.default_rng(pair.seed).random(pair.length).tolist()


def _history(steps: list[_Step], player: int) -> list[Any]:
    return [(step.key, step.action) for step in steps if step.player == player]


def _divergence(first: list[_Step], second: list[_Step], earliest: int) -> tuple[int, int] | None:
    """A step at which its mover has the same history in both, and where their futures part."""
    last: dict[int, int] = {}  # for each player who cannot tell the episodes apart, their last turn
    for step in range(earliest, min(len(first), len(second))):
        one, other = first[step], second[step]
        if one.player != other.player:
            return (max(last.values()), step) if last else None
        if one.player in last and one.key != other.key:
            is_rounding = one.key[1] == other.key[1] and _is_rounding(one.numbers, other.numbers)
            return None if is_rounding else (last[one.player], step)
        if one.player in last or (
            one.player != ENDED
            and _history(first[: step + 1], one.player) == _history(second[: step + 1], one.player)
        ):
            last[one.player] = step
        if last and one.rewards != other.rewards:
            return None if _is_rounding(one.rewards, other.rewards) else (max(last.values()), step)
    return None


def _is_rounding(first: Any, second: Any) -> bool:
    return are_close(first, second) and not np.array_equal(first, second)


def _is_noise(first: list[_Step], second: list[_Step], step: int) -> bool:
    """Whether chance moved an observed real number. No history repeats then, to be compared."""
    if step >= min(len(first), len(second)) or first[step].key == second[step].key:
        return False
    one, other = first[step].numbers, second[step].numbers
    return one.shape == other.shape and bool((one[one != other] * 2**10 % 1 > 0).any())

"""A Gymnasium environment as a `World`, stepped through its own Python code."""

import contextlib
import functools
import math
import pickle
import time
import warnings
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import Any

import gymnasium as gym
import numpy as np

from mcts_rl.compile.jit import Array
from mcts_rl.errors import EnvError, Error
from mcts_rl.priors.loading import prior_for_env
from mcts_rl.rng import draw_seed
from mcts_rl.search.protocols import ENDED, NoBelief, Survey, Traits
from mcts_rl.search.tree import NO_NODE, ROOT, Tree, children_of
from mcts_rl.worlds import survey as surveys
from mcts_rl.worlds import trials
from mcts_rl.worlds.env_simulator import EnvSimulator, Stored, View
from mcts_rl.worlds.episode import Turns
from mcts_rl.worlds.factored import PythonFactors, observed_numbers, write_numbers
from mcts_rl.worlds.facts import facts_of
from mcts_rl.worlds.mismatches import (
    Prediction,
    Shown,
    are_close,
    predict,
    warn_of_mismatch,
    warn_of_other_observation,
)
from mcts_rl.worlds.peeking import Verdict, report_secrets, verdict_for
from mcts_rl.worlds.snapshots import sending
from mcts_rl.worlds.snapshots.comparing import same
from mcts_rl.worlds.snapshots.engines import Unsuitable
from mcts_rl.worlds.snapshots.keys import Needed, StateKeys
from mcts_rl.worlds.snapshots.layers import all_layers, episode_is_over, time_limit
from mcts_rl.worlds.snapshots.methods import engines_for
from mcts_rl.worlds.snapshots.replica import Replica, Snapshot
from mcts_rl.worlds.world import DEFAULT_HORIZON, Restart, World

_TRIAL_SHARE = 0.3  # of a budget of time, that a trial of random steps may take
_TRIAL_SECONDS = 0.02  # a trial may always take this long
_TRIED_STEPS = 6  # snapshots are checked at each plan, until this many steps have been compared


class GymWorld(World):
    """It is taken to have one player and no chance, until stepping shows otherwise."""

    simulator_class = EnvSimulator
    simulator: EnvSimulator
    step_seconds = 0.0

    def __init__(self, env: Any) -> None:
        super().__init__(env)
        self.simulator = self.simulator_class(env)
        self._name = type(all_layers(env)[-1]).__name__
        self._time_limit = time_limit(env)
        self._view = View(None, (), None)
        self.action_set = self.simulator.actions
        self._shown = Shown()  # only warnings depend on it, so it outlasts `reset`
        self.reset(np.random.default_rng(0))

    @staticmethod
    def accepts(env: Any) -> bool:
        return isinstance(env, gym.Env)

    def reset(self, generator: np.random.Generator) -> None:
        super().reset(generator)
        simulator = self.simulator
        self._generator = generator
        simulator.deterministic = simulator.hidden is None
        simulator.turns = simulator.new_turns()
        self._verified = self.hidden_outcomes = False
        self._survey = Survey()
        self._faults: dict[type, str] = {}  # why each rejected engine failed
        self._verdict: Verdict | None = None  # of the peeking trial, where several play
        self._earlier: Stored | None = None  # the last root
        self._chosen: int | None = None
        self._shown.last = None

    @property
    def traits(self) -> Traits:  # type: ignore[override]
        simulator, turns, hook = self.simulator, self.simulator.turns, self.simulator.hidden
        engine = simulator.replica.engine if self._verified else None
        has_keys = (engine is None or (engine.has_keys and not simulator.replica.mirrored)) and (
            hook is None or hook.anywhere
        )
        may_hide = self._verdict is not None and self._verdict.sees_hidden is not False
        return Traits(
            method=engine.name if engine else "",
            action_count=simulator.actions.count,
            branching=simulator.actions.branching,
            part_sizes=tuple(simulator.actions.parts.sizes.tolist()),
            horizon=self._time_limit or DEFAULT_HORIZON,
            has_time_limit=self._time_limit is not None,
            players=turns.players,
            zero_sum=turns.zero_sum,
            stochastic=not simulator.deterministic or simulator.is_simultaneous,
            hidden=bool(
                hook or (may_hide and not simulator.deterministic) or simulator.is_simultaneous
            ),
            simultaneous=simulator.is_simultaneous,
            redraws_hidden=hook is not None,
            sampled_actions=simulator.actions.sampled,
            mergeable=has_keys and turns.players == 1 and not simulator.actions.sampled,
            hidden_outcomes=self.hidden_outcomes,
            provisional=True,
            survey=self._survey._replace(
                step_seconds=self._survey.step_seconds or self.step_seconds
            ),
            sendable=True,
            factored=turns.players == 1 and hook is None,
        )

    @property
    def player(self) -> int:  # type: ignore[override]
        return (self.simulator.turns.players > 1 and self._view.mover) or 0

    def action(self, index: int) -> Any:
        return self.simulator.actions.value(index, self._view.legal)

    def load_prior(self, given: Any) -> Any:
        return prior_for_env(given, facts_of(self.env, self.action_set))

    # Copying the present state.

    @contextlib.contextmanager
    def look(self, observation: Any, info: Any) -> Iterator[None]:
        simulator = self.simulator
        self._view = simulator.view_of(self.env, observation, info)
        simulator.propose = simulator.actions.for_random_play
        simulator.show(self._view)
        yield

    def visit(self, observation: Any, info: Any) -> contextlib.AbstractContextManager[None]:
        self._view = self.simulator.view_of(self.env, observation, info)
        return self._searching(info)

    @contextlib.contextmanager
    def _searching(self, info: Any) -> Iterator[None]:
        simulator = self.simulator
        with simulator.chance.borrowing(), self._explaining(info):
            is_new = not self._verified
            if is_new:
                self._choose_method()
            if simulator.turns.players > 1 and not (simulator.hidden or self._verdict):
                self._look_for_secrets()
            try:
                if self._tried_steps < _TRIED_STEPS and not is_new:  # slow steps: a few each move
                    self._verify(draw_seed(self._generator))
                self._present = self._read()
                self._check_present()
                self._reseed(draw_seed(self._generator))
                yield
                if not simulator.replica.held():
                    raise Restart
            except (Needed, Restart):
                simulator.replica.tables.held()
                raise Restart from None
            except Unsuitable as fault:
                engine = simulator.replica.engine
                self._verified = False
                self._earlier = None
                self._faults[type(engine)] = f"{engine.name}: {fault}"
                raise Restart from None
            except Exception:
                if simulator.replica.tables.held(after_error=True):
                    raise
                raise Restart from None
            finally:
                simulator.keys.guard(False)
                simulator.replica.finish()
        self._earlier = self._present

    @contextlib.contextmanager
    def _explaining(self, info: Any) -> Iterator[None]:
        """Add the likely causes to an error that the environment's own code raises."""
        try:
            yield
        except (Error, Restart, NoBelief):
            raise
        except Exception as error:
            error.add_note(f"This happened in a search of a copy of {self._name}.")
            if info is None:
                error.add_note("Was it reset? Does plan(observation, info) need a mask from info?")
            if self.simulator.hidden:
                error.add_note("Does resample_hidden leave all that the player to move can see?")
            raise

    def _read(self) -> Stored:
        simulator, earlier, chosen = self.simulator, self._earlier, self._chosen
        if simulator.replica.engine.holds_action and earlier and chosen is not None:
            simulator.load(earlier)  # to learn what the wrappers made of that action
            simulator.advance(chosen)
        return simulator.read_real(self._view)

    def _check_present(self) -> None:
        """Warn if the observation, or what is left after `resample_hidden`, is not the state's."""
        simulator, shown = self.simulator, self._shown
        simulator.load(self._present)
        if self._view.observation is not None and shown.contradicts_state(simulator):
            warn_of_other_observation(self._name)
        if simulator.hidden and self._earlier is None:
            before = shown.held(simulator)
            for _ in range(8):
                simulator.resume(self._present)
                if not all(before[index] & now for index, now in shown.held(simulator).items()):
                    message = "resample_hidden changes what the player sees; redraw only the rest"
                    return warnings.warn(message, stacklevel=1)

    def foresee(self) -> Prediction | None:
        simulator = self.simulator
        if self._earlier is None or self._chosen is None or not simulator.replica.engine.is_exact:
            return None
        with simulator.chance.borrowing(), contextlib.suppress(Exception):
            try:
                return predict(simulator, self._earlier, self._chosen, self._name)
            finally:
                simulator.replica.finish()
        return None

    def _reseed(self, seed: int) -> None:
        self.simulator.chance.seed(seed)
        self._seed = seed
        self._mark = self.simulator.chance.mark()
        self.simulator.load(self._present)

    def _choose_method(self) -> None:
        """Take the first way of making snapshots that proves to reproduce the environment."""
        simulator = self.simulator
        seed = draw_seed(self._generator)
        for engine in (x for x in engines_for(simulator.real) if x not in self._faults):
            try:
                simulator.replica = Replica(simulator.real, engine, simulator.chance)
                self._tried_steps = 0
                simulator.keys = StateKeys(simulator.replica, self._verify(seed))
            except Unsuitable as fault:
                self._faults[engine] = f"{engine.name}: {fault}"
            else:
                self._verified = True
                return
        faults, self._faults = list(self._faults.values()), {}
        raise self._refusal(faults)

    def _verify(self, seed: int) -> set[tuple[int, str]]:
        simulator, seconds = self.simulator, self._trial_seconds
        found = trials.until_settled(
            simulator, lambda: trials.verify(simulator, self._read(), seed, self._shown, seconds)
        )
        self._tried_steps += found.length
        self.step_seconds = found.step_seconds
        return found.varying

    def deadline_after_trials(self, deadline: float | None) -> float | None:
        """Under a short budget the trials overrun their share, so search gets extra time."""
        if deadline is None or not self.seconds or self._trial_seconds > _TRIAL_SECONDS:
            return deadline
        return max(deadline, time.perf_counter() + (1 - 2 * _TRIAL_SHARE) * self.seconds)

    @property
    def _trial_seconds(self) -> float:
        return max(_TRIAL_SECONDS, _TRIAL_SHARE * (self.seconds or math.inf))

    def _refusal(self, faults: list[str]) -> EnvError:
        tried = "; ".join(dict.fromkeys(faults))
        hooks = "get_state() and set_state(state)"
        if "led to different results" in tried:
            remedy = (
                "Keep no state in globals, class attributes or default arguments, "
                f"or give it {hooks}"
            )
        elif isinstance(self.env, gym.Env) and not any(x.startswith("replay") for x in faults):
            remedy = f"Give it {hooks}, or wrap it in mcts_rl.Recorded before resetting it"
        else:
            remedy = f"Give it {hooks}"
        return EnvError(
            f"cannot take snapshots of {self._name} ({tried}). {remedy}. "
            "It must draw random numbers from self.np_random"
        )

    # Learning the traits.

    def _look_for_secrets(self) -> None:
        verdict = verdict_for(self.simulator, self._view)
        turns = self.simulator.turns
        report_secrets(verdict, self._name, "resample_hidden(rng)")
        players = max(turns.players, verdict.turns.players)
        self.simulator.turns = Turns(players, turns.zero_sum and verdict.turns.zero_sum)
        self._verdict = verdict
        raise Restart(renews_time=True)

    def sees_hidden(self) -> bool | None:
        return verdict_for(self.simulator, self._view).sees_hidden

    def peeking_verdict(self, mover: int) -> Verdict:
        """Run only the peeking trial, for an environment that another world searches."""
        simulator = self.simulator
        self._view = View(
            None, simulator.actions.every, mover if simulator.turns.players > 1 else None
        )
        simulator.replica = Replica(self.env, engines_for(self.env)[0], simulator.chance)
        simulator.read_real(self._view)
        return verdict_for(simulator, self._view)

    def _has_keys(self) -> bool:
        return self.traits.mergeable

    def survey(self) -> Traits:
        simulator = self.simulator
        merges = self._has_keys() and not self.hidden_outcomes
        if self._trial_seconds < surveys.FEWEST_STEPS * self.step_seconds:
            return self.traits
        seed = draw_seed(self._generator)
        found = None
        simulator.keys.guard(merges)
        while found is None:
            with contextlib.suppress(Needed):  # the keys have learned; count again
                simulator.chance.seed(seed)
                mark = simulator.chance.mark()
                picker = np.random.default_rng([seed, 1])
                given = self._present, picker, simulator.actions, merges, self._trial_seconds
                found = surveys.survey(simulator, *given)
                simulator.deterministic &= simulator.chance.mark() == mark
        simulator.keys.guard(False)
        self._reseed(draw_seed(self._generator))
        self._survey = found
        return self.traits

    def outcomes_vary(self) -> bool:
        if self.simulator.deterministic or self.simulator.hidden:
            return not self.simulator.deterministic
        return trials.outcomes_vary(self.simulator, self._present)

    def check_traits(self) -> None:
        if self.simulator.deterministic and self.simulator.chance.mark() != self._mark:
            self.simulator.deterministic = False
            raise Restart

    def note_choice(self, index: int) -> None:
        self._chosen = index

    def check_not_over(self) -> None:
        """Refuse a state in which a step from the last root ends the episode.

        Gymnasium keeps no record of an ending, so a state that a reset could also give is accepted.
        With chance a reset might give any state, so the check then needs a time limit, whose count
        of steps shows that there was no reset.
        """
        simulator, earlier, present = self.simulator, self._earlier, self._present.snapshot
        replica = simulator.replica
        knowable = simulator.deterministic or self._time_limit
        if earlier is None or not (replica.engine.has_keys and knowable):
            return
        if earlier.snapshot.equals(present):
            return
        given = self._view.observation
        is_explained = False
        legal = earlier.view.legal
        chosen = [] if self._chosen is None else [self._chosen]
        tries = list(legal) if len(legal) <= 16 else chosen
        repeats = 1 if simulator.deterministic else 8
        if len(tries) * repeats * self.step_seconds > self._trial_seconds / 2:
            has_time = self.step_seconds < self._trial_seconds / 4
            tries = [x for x in tries if x == self._chosen and has_time]
            repeats = 1
        for action in tries * repeats:
            simulator.load(earlier)
            simulator.advance(action)
            is_explained |= given is None or are_close(simulator.observation(), given)
            if simulator.player == ENDED and replica.capture().equals(present):
                replica.env.reset()
                if not replica.capture().equals(present):
                    raise episode_is_over()
        is_sure = simulator.deterministic and len(tries) == len(legal)
        if (
            is_sure
            and not is_explained
            and _steps_taken(present) == _steps_taken(earlier.snapshot) + 1
        ):
            warn_of_mismatch(self._name, "observation")
        self._reseed(self._seed)  # or the numbers drawn here would tell search of the real state

    # Other processes.

    def root_state(self) -> bytes:
        replica = self.simulator.replica
        if replica.mirrored or replica.engine.shares or replica.engine.name in ("atari", "replay"):
            raise sending.cannot_send(self._name, "some of its state lies outside its attributes")
        self.simulator.load(self._present)
        turns, view = self.simulator.turns, self._present.view
        return sending.packed(replica.layers, (view, turns, self._verdict))

    def blueprint(self) -> Callable[[], World]:
        kinds = list(map(type, self.simulator.replica.originals))
        return functools.partial(
            type(self)._rebuilt, kinds, self.root_state(), self._sample_steps()
        )

    def _sample_steps(self) -> list[Any]:
        steps = trials.trial(self.simulator, self._present, 0, 0)
        self._reseed(self._seed)
        return steps

    @classmethod
    def _rebuilt(cls, kinds: list[type], present: bytes, steps: list[Any]) -> World:
        """Make the world in another process, where globals may differ, and check its `steps`."""
        layers: list[Any] = [object.__new__(kind) for kind in kinds]
        sending.unpack_into(layers, present)
        world = cls(layers[0])
        while True:
            with contextlib.suppress(Restart), world.enter(present):
                if not same(world._sample_steps(), steps):
                    cause = "the same steps give other results there, perhaps because of a global"
                    raise sending.cannot_send(world._name, cause)
                return world

    def enter(self, present: bytes) -> contextlib.AbstractContextManager[None]:
        simulator = self.simulator
        self._view, turns, self._verdict = sending.unpack_into(all_layers(self.env), present)
        if simulator.turns.players < turns.players:
            simulator.turns = turns
        return self._searching({})

    # For a world that is `factored`.

    @property
    def has_masks(self) -> bool:
        """True for any discrete actions, as an environment may start giving masks at any step."""
        return bool(self.simulator.actions.parts.sizes.any())

    def factored(self, observes: bool, advisor: Any = None) -> Any:
        simulator = self.simulator
        simulator.keeps_observations |= observes or advisor is not None
        return PythonFactors(simulator, simulator.actions, simulator.chance.follow, advisor)

    def observed_count(self) -> int:
        """The size of an observation. It takes a step, as `plan` may not have been given one."""
        self.simulator.load(self._present)
        self.simulator.advance(self._view.legal[0])
        return len(observed_numbers(self.simulator.observation()))

    def read_root(self, numbers: Array, mask: Array) -> None:
        write_numbers(self._view.observation, numbers)
        if self.has_masks:
            self.simulator.actions.write_mask(self._view.legal, mask)

    def make_legal(self, row: Array) -> None:
        self.simulator.actions.choice(row, lambda: self._view.legal)

    def store_root(self) -> tuple[Sequence[int], int | None]:
        self.simulator.load(self._present)
        self.simulator.slots = {ROOT: self._present}
        return self._view.legal, self.simulator.keys.steps_left()

    # Stored states.

    def state_bytes(self) -> int:
        observation = self.simulator.stored().view.observation
        return self.simulator.replica.snapshot_bytes() + len(pickle.dumps(observation))

    def start_merging(self) -> tuple[Hashable, int | None]:
        """The present state's key, and the steps before the time limit."""
        self.simulator.keys.guard(True)
        return self.simulator.state_key(), self.simulator.keys.steps_left()

    def find_present(self, tree: Tree) -> int:
        """It looks as far as one move of each player, deepest first."""
        levels = [[ROOT]]
        slots = self.simulator.slots
        for _ in range(self.simulator.turns.players):
            levels.append([child for node in levels[-1] for child in children_of(tree, node)])
        for node in (node for level in reversed(levels) for node in level):
            snapshot, view = slots[node]
            is_alike = view.legal == self._view.legal and tree.nodes[node]["player"] == self.player
            if is_alike and snapshot.equals(self._present.snapshot):
                slots[node] = self._present
                return node
        return NO_NODE


def _steps_taken(snapshot: Snapshot) -> float:
    """As a time limit counts them, or NaN."""
    counts = (fields.get("_elapsed_steps") for fields in snapshot.fields)
    return next((count for count in counts if count is not None), math.nan)

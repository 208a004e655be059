"""Beliefs in an environment that is stepped from Python.

The real one is copied once, when the planner is made, and that copy is reset before any use. From
then on only the real one's observations, masks and time limit are read.
"""

import collections
import contextlib
import copy
import dataclasses
import functools
import time
from collections.abc import Iterator
from typing import Any

import numpy as np

from mcts_rl.compile.jit import Array
from mcts_rl.errors import EnvError
from mcts_rl.search.protocols import ENDED, NoBelief, Traits
from mcts_rl.worlds.beliefs.believing import Believing
from mcts_rl.worlds.beliefs.filter import (
    MOST_NUMBERS,
    MOST_WAITING,
    Candidates,
    Sight,
    gaps_between,
)
from mcts_rl.worlds.env_simulator import EnvSimulator, Stored, View, folded, shown_in
from mcts_rl.worlds.episode import Turns
from mcts_rl.worlds.gymnasium import GymWorld
from mcts_rl.worlds.peeking import Verdict
from mcts_rl.worlds.snapshots.chance import Chance
from mcts_rl.worlds.snapshots.engines import Hook, Unsuitable
from mcts_rl.worlds.snapshots.layers import active_layers, has_method, steps_left
from mcts_rl.worlds.snapshots.methods import engines_for
from mcts_rl.worlds.snapshots.replica import Replica
from mcts_rl.worlds.world import World

_LEAST_SHARE = 0.3  # of a budget of time, that search gets


def _private_copy(env: Any) -> Any:
    engines = [x for x in engines_for(env) if x is not Hook and not x.reads_original]
    try:
        if not engines:
            raise Unsuitable("it is searched by replay")
        replica = Replica(env, engines[0], Chance(map(type, active_layers(env))))
        replica.restore(replica.read_original())
        replica.finish()
    except Unsuitable as fault:
        raise EnvError(
            f"planning from observations needs a copy of the environment to reset, but {fault}; "
            "leave out belief=true, and define resample_hidden instead"
        ) from None
    return replica.env


class _SteppedModel:
    """The other players are taken to move at random."""

    def __init__(self, simulator: EnvSimulator, start: Stored) -> None:
        self._simulator, self._start = simulator, start
        layers = simulator.replica.layers
        self._likelihood_layer = next(
            (x for x in layers if callable(getattr(type(x), "likelihood", 0))), None
        )
        if self._likelihood_layer and not has_method(self._likelihood_layer, "likelihood", 1):
            raise EnvError("`likelihood` must take only self and the observation; or rename it")

    def candidates(self, states: Array | int, sight: Sight) -> Candidates:
        simulator = self._simulator
        kept = {}
        rows = []
        likelihoods = []
        real = self._numbers(sight.observation, sight.reward or 0)
        for index, state in enumerate([None] * states if isinstance(states, int) else states):
            reward = self._play(state, sight)
            if simulator.player != sight.mover or not _are_equal(
                simulator.legal_actions(), sight.legal
            ):
                continue
            row = self._numbers(simulator.observation(), 0 if sight.reward is None else reward)
            if len(row) == len(real):
                kept[index] = simulator.stored()
                rows.append(row)
                likelihoods += (
                    [self._likelihood_layer.likelihood(sight.observation)]
                    if self._likelihood_layer
                    else []
                )
        gaps = gaps_between(np.reshape(rows, (len(rows), len(real))), real)
        found = np.fromiter(kept.values(), object, len(kept)), np.fromiter(kept, int, len(kept))
        return Candidates(
            *found, gaps, np.array(likelihoods, float).ravel() if self._likelihood_layer else None
        )

    def _numbers(self, observation: Any, reward: float) -> Array:
        if self._likelihood_layer:
            return np.array([reward], float)
        _, numbers, others = shown_in(observation)
        return np.concatenate(
            [folded(numbers, MOST_NUMBERS), (others % 2**16, reward)], dtype=float
        )

    def _play(self, state: Stored | None, sight: Sight) -> float:
        """Up to the player's next turn. Return what they are paid."""
        simulator = self._simulator
        paid = []
        simulator.load(state or self._start)
        if state is None:
            simulator.restart()
        else:
            paid.append(simulator.advance(sight.action))
        while simulator.player not in (sight.mover, ENDED) and len(paid) < MOST_WAITING:
            paid.append(simulator.advance(simulator.random.choice(simulator.legal_actions())))
        return sum(rewards[sight.mover] for rewards in paid)


def _are_equal(first: Any, second: Any) -> bool:
    """Of two lists of legal actions. Where actions are sampled, the mask is in `allowed`."""
    allowed = [[list(part) for part in getattr(x, "allowed", ())] for x in (first, second)]
    return first is second or (list(first) == list(second) and allowed[0] == allowed[1])


class SteppedBeliefs(Believing, GymWorld):
    reason = "it plans from observations, on particles stepped in Python"
    foresee, check_not_over = World.foresee, World.check_not_over

    def __init__(self, env: Any) -> None:
        super().__init__(env)
        simulator = self.simulator
        self._own = _private_copy(env)
        with simulator.chance.borrowing():
            simulator.chance.seed(0)
            self._own_view = self._own.reset(seed=0) or (None, None)
        simulator.real = self._own
        simulator.hidden = None
        simulator.particles = ()
        self.begin_episode()
        self.reset(np.random.default_rng(0))

    def reset(self, generator: np.random.Generator) -> None:
        super().reset(generator)
        self.simulator.deterministic, self._faults[Hook] = False, "hook: it is not used"
        self._verdict = Verdict(False, False, self.simulator.turns)

    @property
    def traits(self) -> Traits:  # type: ignore[override]
        own = dataclasses.replace(super().traits, hidden=True, redraws_hidden=True, believes=True)
        return dataclasses.replace(own, mergeable=False, factored=False, sendable=False)

    def _usual_particles(self, simulations: int | None) -> int:
        return min(max(3 * (simulations or 1000), 500), 10_000)

    def _has_keys(self) -> bool:
        return super().traits.mergeable

    def sees_hidden(self) -> bool:
        return False

    @contextlib.contextmanager
    def visit(self, observation: Any, info: Any) -> Iterator[None]:
        self.simulator.particles = ()
        was_too_large = self.hidden_outcomes
        try:
            with super().visit(observation, info):
                yield
        except NoBelief:
            raise
        except BaseException:
            # Data that the particles share may have changed, unless this restart only changes the
            # kind of search.
            if was_too_large == self.hidden_outcomes:
                for belief in self._beliefs.values():
                    belief.drop_particles()
            raise

    def deadline_after_trials(self, deadline: float | None) -> float | None:
        """The particles and the trials together may have used up the budget."""
        return deadline and max(deadline, time.perf_counter() + _LEAST_SHARE * (self.seconds or 0))

    def _read(self) -> Stored:
        return self.simulator.read_real(self.simulator.view_of(self._own, *self._own_view))

    def _check_present(self) -> None:
        """Put a particle in the place of the present state."""
        simulator, view, start = self.simulator, self._view, self._present
        if view.mover and view.mover >= simulator.turns.players:
            simulator.turns = Turns(view.mover + 1)
        if self.needs_roots:
            is_alone = simulator.turns.players == 1 and view.mover is None
            self._see(self.player, copy.deepcopy(view.observation), view.legal, is_alone)
            self._reseed(int(self._generator.integers(2**63)))
            simulator.particles = self._particles(_SteppedModel(simulator, start), self._generator)
            start = simulator.particles[0]
            view = start.view._replace(observation=view.observation)
        self._present = Stored(start.snapshot, View(*view))

    def start_merging(self) -> tuple[None, int | None]:
        self.simulator.keys.guard(True)
        return None, steps_left(self.env)

    def distinct_particles(self) -> Iterator[tuple[Stored, int]]:
        """Each with the number of its copies."""
        by_id = {id(stored): stored for stored in self.simulator.particles}
        counts = collections.Counter(map(id, self.simulator.particles))
        return ((by_id[own], count) for own, count in counts.items())


@functools.cache
def with_beliefs(kind: type[GymWorld]) -> type[World]:
    return SteppedBeliefs if kind is GymWorld else type(kind.__name__, (SteppedBeliefs, kind), {})

"""Beliefs on compiled `Rules`. Of the real environment it reads only `params` and the masks."""

import collections
import contextlib
import copy
from collections.abc import Iterator
from typing import Any

import numpy as np

from mcts_rl.compile.jit import Array, address_of, copy_bytes, kernel, prepare
from mcts_rl.games.rules.runner import CompiledRunner
from mcts_rl.games.simulator import CompiledSimulator, new_roots
from mcts_rl.priors.reading import as_numbers
from mcts_rl.rng import random_below
from mcts_rl.search.protocols import ENDED
from mcts_rl.worlds.beliefs.believing import Believing
from mcts_rl.worlds.beliefs.filter import (
    MOST_NUMBERS,
    MOST_WAITING,
    Candidates,
    Sight,
    gaps_between,
)
from mcts_rl.worlds.beliefs.stepped import SteppedBeliefs
from mcts_rl.worlds.episode import Turns, unknown_mover
from mcts_rl.worlds.masks import find_mask
from mcts_rl.worlds.rules import RulesWorld
from mcts_rl.worlds.snapshots.layers import check_running
from mcts_rl.worlds.world import World

_MOST_BYTES = 2**26  # of all the particles, by default
_START = -1  # in place of an action


class CompiledBeliefs(Believing, RulesWorld):
    believes = True

    def __init__(self, env: Any, runner: CompiledRunner) -> None:
        super().__init__(env, runner)
        kernels = runner.kernels
        state = runner.new_state()
        self._blank = np.frombuffer(self.with_clock(state, self._limit), np.uint8)
        self._has_likelihood = "likelihood" in self.layout.functions
        self._kernels_at = (
            kernels["start"],
            kernels["likelihood" if self._has_likelihood else "numbers"],
        )
        self._listed = np.zeros(self.action_set.count, np.int32)
        self._paid = np.zeros(self.layout.players)
        prepare(_advance, *self._arguments(np.zeros((0, 1), np.uint8), 0, 0, self._listed))
        self.begin_episode()

    def suits(self) -> bool:
        """Whether compiled particles can serve here.

        They share one `params`, so they cannot if `start` draws secrets into it.
        """
        params = self.env.unwrapped.params_memory
        started = [params.copy(), params.copy()]
        for seed, own in enumerate(started):
            self._runner.start(own, seed)
        is_small = self._has_likelihood or self.layout.observation_size <= MOST_NUMBERS
        is_plain = self._shows_observations and not (
            self.action_set.sampled or self.env.unwrapped.opponent
        )
        return is_small and is_plain and np.array_equal(*started)

    def _usual_particles(self, simulations: int | None) -> int:
        return min(10_000, _MOST_BYTES // len(self._blank))

    def in_python(self) -> World:
        return self.for_merging() if self._shows_observations else SteppedBeliefs(self.env)

    def reset(self, generator: np.random.Generator) -> None:
        super().reset(generator)
        self._generator = generator

    def look_for_secrets(self) -> None:
        """Search never sees the real state, so there is nothing to warn of."""

    def sees_hidden(self) -> bool:
        return False

    def visit(self, observation: Any, info: Any) -> contextlib.AbstractContextManager[None]:
        check_running(self.env)
        mask = find_mask(observation, info, self.env if self.has_masks else None)
        mover = Turns.mover(info) if self.traits.players > 1 else 0
        if mover is None:
            raise unknown_mover()
        legal = self.action_set.legal(mask)
        self._see(mover, copy.deepcopy(observation), legal, self.traits.players == 1)
        self.move_to((self._blank.tobytes(), self.env.unwrapped.params_memory.tobytes()))
        particles = self._particles(self, self._generator)
        if len(self.compiled.roots) < len(particles):
            self.compiled = self.compiled._replace(roots=new_roots(len(particles), self.compiled))
            self.stepper.follow(self.compiled)
        self.move_to((particles[0].tobytes(), self._given))
        self.compiled.roots[: len(particles)] = particles
        self.compiled.root_count[0] = len(particles)
        return contextlib.nullcontext()

    def _arguments(self, states: Array, action: int, mover: int, legal: Array) -> tuple[Any, ...]:
        width = 1 if self._has_likelihood else self.layout.observation_size
        space = (
            self._listed,
            self._paid,
            np.zeros(len(states), int),
            np.zeros((len(states), width + 1)),
        )
        return self.compiled, *self._kernels_at, action, mover, legal, states, *space

    def candidates(self, states: Array | int, sight: Sight) -> Candidates:
        action = _START if isinstance(states, int) else sight.action
        states = np.tile(self._blank, (states, 1)) if isinstance(states, int) else states.copy()
        if self._has_likelihood:
            self.layout.write_observation(self._space["observation"], sight.observation)
        given = self._arguments(states, action, sight.mover, np.array(sight.legal, np.int32))
        rows = given[-1][: (count := _advance(*given))]
        rows[:, -1] *= sight.reward is not None
        real = np.append(
            [] if self._has_likelihood else as_numbers(sight.observation), sight.reward or 0
        )
        gaps = gaps_between(rows[:, self._has_likelihood :], real)
        likelihoods = rows[:, 0] if self._has_likelihood else None
        return Candidates(states[:count], given[-2][:count], gaps, likelihoods)

    def start_merging(self) -> tuple[None, int | None]:
        return None, self._steps_left()

    def distinct_particles(self) -> Iterator[tuple[bytes, int]]:
        """Each with the number of its copies, and with no time limit."""
        particles = self.compiled.roots[: self.compiled.root_count[0]]
        for state, count in collections.Counter(map(bytes, particles)).items():
            yield self.with_clock(np.frombuffer(state, np.uint8).copy(), None), count


@kernel
def _advance(
    simulator: CompiledSimulator,
    start_at: int,
    read_at: int,
    action: int,
    mover: int,
    legal: Array,
    states: Array,
    listed: Array,
    paid: Array,
    origins: Array,
    rows: Array,
) -> int:
    """Play each state on to the mover's next turn, with the others at random.

    Move those that get there with the `legal` actions to the front, and return how many they are.
    `origins` says where each was. Their `rows` hold what the kernel at `read_at` writes, and then
    the mover's reward.
    """
    kept, size = 0, states.shape[1]
    for index in range(len(states)):
        copy_bytes(simulator.board, states[index], size)
        if action == _START:
            player, reward = simulator.call(start_at, 0, 0), 0.0
        else:
            player = simulator.step(action, paid)
            reward = paid[mover]
        for _ in range(MOST_WAITING):
            if player in (mover, ENDED):
                break
            player = simulator.step(
                listed[random_below(simulator.rng, simulator.legal(listed))], paid
            )
            reward += paid[mover]
        fits = player == mover and simulator.legal(listed) == len(legal)
        for rank in range(len(legal) * fits):
            fits &= listed[rank] == legal[rank]
        if fits:
            simulator.call(read_at, 0, address_of(rows[kept]))
            rows[kept, rows.shape[1] - 1] = reward
            copy_bytes(states[kept], simulator.board, size)
            origins[kept] = index
            kept += 1
    return kept

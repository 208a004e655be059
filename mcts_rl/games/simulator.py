"""The `Simulator` for compiled rules. It reaches their kernels through their addresses.

A `Game` is the case of two players with no parameters, chance or hidden state, whose kernels take
only the board.
"""

from typing import Any, NamedTuple

import numpy as np

from mcts_rl.compile.jit import (
    Array,
    Record,
    address_of,
    as_int64,
    copy_bytes,
    expose_methods,
    new_record,
    padded_zeros,
)
from mcts_rl.compile.pinning import pin
from mcts_rl.games.game import call_legal, call_play, header_of, kernel_address, key_span
from mcts_rl.games.position import Position
from mcts_rl.games.rules.kernels import call_rules
from mcts_rl.games.rules.scope import words_at
from mcts_rl.rng import RNG, random_below
from mcts_rl.search.hash_table import mixed
from mcts_rl.search.protocols import ENDED, set_zero_sum
from mcts_rl.search.tree import ROOT


class CompiledSimulator(NamedTuple):
    """Its methods run only in compiled code."""

    board: Record  # the state that is stepped
    memory: Array  # uint8, its bytes
    slots: Array  # uint8 [slots, bytes of a board]
    rng: Record  # for rollouts
    nodes: Array  # int64 [1], the moves played so far, in rollouts too
    roots: Array  # uint8 [particles, bytes of a board]
    root_count: Array  # int64 [1]. How many `roots` a simulation draws from; 0 for none
    legal_at: int
    step_at: int
    key_span: tuple[int, int]  # the bytes that `hash` reads
    # These are 0 for a `Game`.
    params_at: int = 0
    space_at: int = 0
    key_at: int = 0
    resample_at: int = 0

    def save(self, slot: int) -> None:
        copy_bytes(self.slots[slot], self.board, self.slots.shape[1])

    def restore(self, slot: int) -> None:
        copy_bytes(self.board, self.slots[slot], self.slots.shape[1])

    def sample_root(self) -> None:
        self.restore(ROOT)
        self.redraw()

    def redraw(self) -> None:
        if self.root_count[0]:
            drawn = self.roots[random_below(self.rng, self.root_count[0])]
            copy_bytes(self.board, drawn, self.slots.shape[1])
        elif self.resample_at:
            self.call(self.resample_at, 0, 0)

    def legal(self, actions: Array) -> int:
        if self.space_at:
            return self.call(self.legal_at, 0, address_of(actions))
        return call_legal(self.legal_at, (self.board, actions))

    def step(self, action: int, rewards: Array) -> int:
        self.nodes[0] += 1
        if self.space_at:
            return self.call(self.step_at, as_int64(action), address_of(rewards))
        mover = self.board.player
        set_zero_sum(rewards, mover, call_play(self.step_at, (self.board, as_int64(action))))
        return ENDED if self.board.over else self.board.player

    def key(self, seen: Record) -> None:
        self.call(self.key_at, 0, address_of(seen))

    def hash(self) -> Any:
        """A uint64 that is equal for equal states."""
        (start, stop), memory = self.key_span, self.memory
        key, words = mixed(1, memory[0]), words_at(address_of(memory) + start)
        for index in range((stop - start) >> 3):
            key = mixed(key, words[index])
        for index in range(stop - ((stop - start) & 7), stop):
            key = mixed(key, memory[index])
        return key

    def foresee(self, at: int, actions: Array) -> int:
        return call_legal(at, (self.board, actions))

    def call(self, at: int, number: int, out: int) -> int:
        """Call one of the kernels of `Rules` on `board`."""
        places = address_of(self.board), self.params_at, self.space_at
        return call_rules(at, (*places, as_int64(number), as_int64(out)))


expose_methods(CompiledSimulator)


def new_simulator(memory: Array, slots: int, rng: Record, **addresses: Any) -> CompiledSimulator:
    """A pinned simulator that steps the state in `memory`."""
    return pin(unpinned_simulator(memory, slots, rng, **addresses))


def unpinned_simulator(
    memory: Array, slots: int, rng: Record, **addresses: Any
) -> CompiledSimulator:
    stored = np.empty((slots, len(memory)), np.uint8)
    nodes = padded_zeros(1, np.int64)
    roots = np.empty((0, len(memory)), np.uint8), padded_zeros(1, np.int64)
    addresses.setdefault("key_span", (0, len(memory)))
    return CompiledSimulator(header_of(memory), memory, stored, rng, nodes, *roots, **addresses)


def game_simulator(cursor: Position, slots: int = 0) -> CompiledSimulator:
    legal, play = kernel_address(cursor.game, "legal"), kernel_address(cursor.game, "play")
    fields = {"legal_at": legal, "step_at": play, "key_span": key_span(cursor.game)}
    return new_simulator(cursor.memory, slots, new_record(RNG), **fields)


def new_roots(count: int, simulator: CompiledSimulator) -> Array:
    return np.zeros((count, len(simulator.memory)), np.uint8)

"""The `Simulator` for compiled games. It reaches a game's kernels through their addresses."""

from typing import NamedTuple

import numpy as np

from mcts_rl.compile.jit import (
    Array,
    Record,
    as_int64,
    copy_bytes,
    expose_methods,
    new_record,
    padded_zeros,
)
from mcts_rl.games.game import call_legal, call_play, header_of, kernel_address
from mcts_rl.games.position import Position
from mcts_rl.rng import RNG
from mcts_rl.search.protocols import ENDED, set_zero_sum
from mcts_rl.search.tree import ROOT


class GameSimulator(NamedTuple):
    """Its methods run only in compiled code."""

    board: Record  # the cursor
    memory: Array  # uint8, its bytes
    slots: Array  # uint8 [slots, bytes of a board]
    legal_at: int
    play_at: int
    rng: Record  # for rollouts
    nodes: Array  # int64 [1], the moves played so far, in rollouts too

    def save(self, slot: int) -> None:
        copy_bytes(self.slots[slot], self.board, self.slots.shape[1])

    def restore(self, slot: int) -> None:
        copy_bytes(self.board, self.slots[slot], self.slots.shape[1])

    def sample_root(self) -> None:
        self.restore(ROOT)

    def legal(self, actions: Array) -> int:
        return call_legal(self.legal_at, (self.board, actions))

    def step(self, action: int, rewards: Array) -> int:
        mover = self.board.player
        set_zero_sum(rewards, mover, call_play(self.play_at, (self.board, as_int64(action))))
        self.nodes[0] += 1
        return ENDED if self.board.over else self.board.player

    def key(self, seen: Record) -> None:
        """A game has no chance."""


expose_methods(GameSimulator)


def game_simulator(cursor: Position, slots: int = 0) -> GameSimulator:
    """A simulator that moves `cursor`."""
    return GameSimulator(
        board=header_of(cursor.board),
        memory=cursor.memory,
        slots=np.empty((slots, len(cursor.memory)), np.uint8),
        legal_at=kernel_address(cursor.game, "legal"),
        play_at=kernel_address(cursor.game, "play"),
        rng=new_record(RNG),
        nodes=padded_zeros(1, np.int64),
    )

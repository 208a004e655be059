"""What compiled games and compiled rules share as worlds: a state is some bytes."""

import contextlib
from collections.abc import Iterator
from typing import Any

import numpy as np

from mcts_rl.compile.jit import Array, kernel, prepare
from mcts_rl.games.simulator import CompiledSimulator
from mcts_rl.search.tree import NO_NODE, Tree, empty_tree
from mcts_rl.worlds.world import CompiledWorld


class PortableWorld(CompiledWorld):
    compiled: CompiledSimulator

    def root_state(self) -> Any:
        return self.compiled.memory.tobytes()

    def move_to(self, present: Any) -> None:
        self.compiled.memory[:] = np.frombuffer(present, np.uint8)

    @contextlib.contextmanager
    def enter(self, present: Any) -> Iterator[None]:
        self.move_to(present)
        yield

    def allocate(self, slots: int) -> None:
        super().allocate(slots)
        prepare(_find, empty_tree(), self.compiled.slots, self.compiled.memory)

    def find_present(self, tree: Tree) -> int:
        return _find(tree, self.compiled.slots, self.compiled.memory)


@kernel
def _find(tree: Tree, slots: Array, board: Array) -> int:
    """The most visited node that holds `board`. Several do if their moves transpose."""
    found, most = NO_NODE, -1
    for node in range(tree.used.nodes):
        if tree.nodes[node].visits > most:
            differs = 0
            for start in range(0, len(board), 128):
                for byte in range(start, min(start + 128, len(board))):
                    differs |= slots[node, byte] ^ board[byte]
                if differs:
                    break
            if not differs:
                found, most = node, tree.nodes[node].visits
    return found

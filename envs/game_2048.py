"""Compiled rules with helpers and a text view: Gabriele Cirulli's 2048, or `mcts_rl/2048-v0`.

mcts-rl plan 2048 --seconds 0.002
"""

import gymnasium as gym
import numpy as np

import mcts_rl

GRID = np.arange(16).reshape(4, 4)
LINES = np.array([GRID, GRID.T[:, ::-1], GRID[:, ::-1], GRID.T])  # each slides to its first cell


def can_slide(cells, action):
    can = False
    for line in range(4):
        for place in range(3):
            ahead, tile = cells[LINES[action, line, place]], cells[LINES[action, line, place + 1]]
            can |= (tile > 0) & ((ahead == 0) | (ahead == tile))
        if can:
            break
    return can


def add_tile(cells, rng):
    skipped = rng.integers(16 - np.count_nonzero(cells))
    for cell in range(16):
        skipped -= cells[cell] == 0
        if skipped < 0:
            cells[cell] = 1 if rng.random() < 0.9 else 2
            return


class Game2048(mcts_rl.Rules):
    """A cell holds n for the tile 2**n, or 0. A merge pays the value of the tile that it makes."""

    state = [("cells", np.int8, (16,))]
    action_space = gym.spaces.Discrete(4)
    observation_space = gym.spaces.Box(0, 17, (4, 4), np.int8)

    def start(state, params, rng):
        add_tile(state.cells, rng)
        add_tile(state.cells, rng)

    def legal(state, params, mask):
        for action in range(4):
            mask[action] = can_slide(state.cells, action)

    def step(state, params, action, rng, rewards):
        cells = state.cells
        for line in range(4):
            filled, last = 0, 0
            for place in range(4):
                tile, cells[LINES[action, line, place]] = cells[LINES[action, line, place]], 0
                if tile > 0 and tile == last:
                    cells[LINES[action, line, filled - 1]], last = tile + 1, 0
                    rewards[0] += 2 << tile
                elif tile > 0:
                    cells[LINES[action, line, filled]], last, filled = tile, tile, filled + 1
        add_tile(cells, rng)
        has_gap = np.count_nonzero(cells) < 16
        return 0 if has_gap or can_slide(cells, 0) or can_slide(cells, 1) else mcts_rl.ENDED

    def observe(state, params, player, out):
        for cell in range(16):
            out[cell // 4, cell % 4] = state.cells[cell]

    def action_name(self, state, action):
        return ("left", "down", "right", "up")[action]

    def text(self, state):
        tiles = [f"{2**n if n else '.':>6}" for n in state.cells.tolist()]
        return "\n".join("".join(tiles[row : row + 4]) for row in range(0, 16, 4))

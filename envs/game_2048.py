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
    return can


def slide(cells, action):
    """Return what the merges pay."""
    paid = 0
    for line in range(4):
        filled, last = 0, 0
        for place in range(4):
            tile, cells[LINES[action, line, place]] = cells[LINES[action, line, place]], 0
            merges = (tile > 0) & (tile == last)  # arithmetic is faster here than `if`
            cells[LINES[action, line, filled - merges]] = tile + merges
            paid += merges * (2 << tile)
            filled += (tile > 0) & ~merges
            last = 0 if merges else tile if tile > 0 else last
    return paid


def add_tile(cells, rng):
    """Return whether an empty cell is left."""
    empty, cell = 0, 0
    for index in range(16):
        empty += cells[index] == 0
    skipped = rng.integers(0, empty)
    for index in range(16):
        skipped -= cells[index] == 0
        cell += skipped >= 0
    cells[cell] = 1 if rng.random() < 0.9 else 2
    return empty > 1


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
        rewards[0] = slide(cells, action)
        has_gap = add_tile(cells, rng)
        return 0 if has_gap or can_slide(cells, 0) or can_slide(cells, 1) else mcts_rl.ENDED

    def observe(state, params, player, out):
        for cell in range(16):
            out[cell // 4, cell % 4] = state.cells[cell]

    def afterstate(observation, action, out):
        return slide(out.ravel(), action)

    def action_name(self, state, action):
        return ("left", "down", "right", "up")[action]

    def text(self, state):
        tiles = [f"{2**n if n else '.':>6}" for n in state.cells.tolist()]
        return "\n".join("".join(tiles[row : row + 4]) for row in range(0, 16, 4))

"""A compiled game of your own, with pattern features: four in a row anywhere on a 7x7 board.

mcts-rl plan envs.four_in_a_row:FourInARow-v0 --moves "d4 c3"
mcts-rl train envs.four_in_a_row:FourInARow-v0 --self-play 200 --out four.safetensors
mcts-rl inspect four.safetensors --env envs.four_in_a_row:FourInARow-v0
"""

import gymnasium as gym
import numba
import numpy as np

import mcts_rl

SIZE, GOAL = 7, 4
BOARD = np.dtype(
    [
        ("player", np.int32),  # every board starts with these two
        ("over", np.int32),
        ("filled", np.int32),
        ("stones", np.int8, (SIZE, SIZE)),  # 0, or 1 + the player who owns the cell
    ],
    align=True,
)


@numba.njit(cache=True)
def longest_line(board, action, stone):
    """The longest line that `stone` would have through an empty cell, up to the goal."""
    longest = 1
    for down, across in ((0, 1), (1, 0), (1, 1), (1, -1)):
        length = 1
        for way in (1, -1):
            row, column = action // SIZE + way * down, action % SIZE + way * across
            while 0 <= row < SIZE and 0 <= column < SIZE and board.stones[row, column] == stone:
                length, row, column = length + 1, row + way * down, column + way * across
        longest = max(longest, length)
    return min(longest, GOAL)


@numba.njit(cache=True)
def legal(board, actions):
    count = 0
    for action in range(SIZE * SIZE):
        if board.stones[action // SIZE, action % SIZE] == 0:
            actions[count] = action
            count += 1
    return count


@numba.njit(cache=True)
def play(board, action):
    won = longest_line(board, action, 1 + board.player) == GOAL
    board.stones[action // SIZE, action % SIZE] = 1 + board.player
    board.filled += 1
    board.over = won or board.filled == SIZE * SIZE
    board.player = 1 - board.player
    return 1.0 if won else 0.0


@numba.njit(cache=True)
def features(board, tables, actions, count, teams):
    for index in range(count):
        action = actions[index]
        made = longest_line(board, action, 1 + board.player)
        blocked = longest_line(board, action, 2 - board.player)
        teams[index, 0] = (made - 1) * GOAL + blocked - 1
        teams[index, 1] = max(abs(action // SIZE - SIZE // 2), abs(action % SIZE - SIZE // 2))


class FourInARow(mcts_rl.Game):
    name, board = "four-in-a-row", BOARD
    legal, play, features = legal, play, features
    shape, action_count, max_moves, branching = (SIZE, SIZE), SIZE * SIZE, SIZE * SIZE, 40
    # For networks. The first player's stone is a cell's lowest bit, and the second's the next.
    _first = 8 * (BOARD.fields["stones"][1] + np.arange(SIZE * SIZE).reshape(shape))
    observed_bits = np.array([[_first, _first + 1], [_first + 1, _first]])
    feature_groups = (
        mcts_rl.FeatureGroup(
            "lines", GOAL**2, lambda n: f"makes {n // GOAL + 1}, blocks {n % GOAL + 1}"
        ),
        mcts_rl.FeatureGroup("ring", SIZE // 2 + 1, lambda n: f"{n} from the centre"),
    )

    def cells(self, board):
        mine, theirs = 1 + board["player"], 2 - board["player"]
        return (board["stones"] == mine).astype(np.int8) - (board["stones"] == theirs)


class FourInARowEnv(mcts_rl.GameEnv):
    def __init__(self, **options):
        super().__init__(FourInARow(), **options)


gym.register("FourInARow-v0", FourInARowEnv)

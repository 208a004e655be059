"""Connect Four on `Rules`, as a user would write it: a plain array, and no bitboards."""

import gymnasium as gym
import numpy as np

import mcts_rl

ROWS, COLUMNS = 6, 7


def run_length(board, row, column, up, right):
    """How many like discs follow this one in a direction."""
    disc, count = board[row, column], 0
    row, column = row + up, column + right
    while 0 <= row < ROWS and 0 <= column < COLUMNS and board[row, column] == disc:
        row, column, count = row + up, column + right, count + 1
    return count


class ConnectFour(mcts_rl.Rules):
    players, max_return = 2, 1
    state = [("board", np.int8, (ROWS, COLUMNS)), ("heights", np.int8, (COLUMNS,)), ("moves", int)]
    action_space = gym.spaces.Discrete(COLUMNS)
    observation_space = gym.spaces.Box(0, 1, (2, ROWS, COLUMNS))

    def start(state, params, rng):
        pass

    def legal(state, params, mask):
        for column in range(COLUMNS):
            mask[column] = state.heights[column] < ROWS

    def step(state, params, action, rng, rewards):
        player, row = state.moves % 2, state.heights[action]
        state.board[row, action] = player + 1
        state.heights[action] += 1
        state.moves += 1
        for up, right in ((0, 1), (1, 0), (1, 1), (1, -1)):
            ahead = run_length(state.board, row, action, up, right)
            if ahead + run_length(state.board, row, action, -up, -right) >= 3:
                rewards[player], rewards[1 - player] = 1, -1
                return mcts_rl.ENDED
        return 1 - player if state.moves < ROWS * COLUMNS else mcts_rl.ENDED

    def observe(state, params, player, out):
        for row in range(ROWS):
            for column in range(COLUMNS):
                out[0, row, column] = state.board[row, column] == player + 1
                out[1, row, column] = state.board[row, column] == 2 - player

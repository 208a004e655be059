"""Examples for a convolutional network.

Their inputs are rows of `priors.planes`, and all else is in the same order, the mover's view. A row
of their values holds the value, the final lead as a share of the board, and each cell's last owner.
"""

import math
from collections.abc import Sequence

import numpy as np

from mcts_rl.agents.go_scoring import ownership
from mcts_rl.compile.jit import Array, Record, as_int64, kernel
from mcts_rl.games.game import Game, call_play, header_of, kernel_address
from mcts_rl.games.go import Go
from mcts_rl.games.position import Position
from mcts_rl.priors.networks import bits_of
from mcts_rl.priors.planes import PlaneReader, new_reader, read_planes
from mcts_rl.progress import track
from mcts_rl.records.record import GameRecord
from mcts_rl.train.neural.examples import NO_MOVE, Examples, joined, legal_with


class GameReader:
    def __init__(self, game: Game) -> None:
        self._game = game
        self._reader = new_reader(game, bits_of(game))
        self._kernels = kernel_address(game, "legal"), kernel_address(game, "play")

    def __call__(self, record: GameRecord) -> Examples:
        """The policy is the record's own for its last moves, or else the moves played."""
        game = self._game
        views = self._reader.views
        moves = np.array(record.moves, np.int32)
        position = Position(game, record.board)
        cells = math.prod(game.shape)
        inputs = np.zeros((len(moves), cells + 2), np.int16)
        players = np.zeros_like(moves)
        spaces = np.zeros(game.action_count, np.int32), inputs, players
        board = header_of(position.board), position.memory
        _replay(self._reader, *board, *self._kernels, moves, *spaces)

        is_go = isinstance(game, Go)
        owners = ownership(position) if is_go else game.cells(position.board).ravel()
        owners = np.sign(owners) * (1 - 2 * position.player) if not is_go else owners
        result = math.nan if record.result is None else record.result
        by_mover = np.array(
            [[result, owners.mean() if is_go else math.nan, *owners[view[:-1]]] for view in views]
        )
        values = (by_mover * [[1], [-1]]).astype(np.float16)[players]
        if record.policy is None or record.values is None:
            policy = np.argsort(views)[players, moves].astype(np.int32)
            policy[: record.opening] = NO_MOVE
            return Examples(inputs, policy, values)
        own = slice(len(moves) - len(record.values), None)
        values[own, 0] = record.values
        policy = np.take_along_axis(record.policy, views[players[own], : game.action_count], 1)
        return Examples(inputs[own], policy, values[own])


def of_games(game: Game, games: Sequence[GameRecord]) -> Examples:
    """The targets are the moves that were played, and the results."""
    read = GameReader(game)
    count = len(games)
    plain = (GameRecord(x.moves, x.result, x.opening, x.board) for x in games)
    return joined([read(record) for record in track(plain, "Reading positions, game", count)])


@kernel
def _replay(
    reader: PlaneReader,
    board: Record,
    memory: Array,
    legal_at: int,
    play_at: int,
    moves: Array,
    legal: Array,
    inputs: Array,
    players: Array,
) -> None:
    for number, move in enumerate(moves):
        count, player = legal_with(legal_at, board, legal, move), as_int64(board.player)
        read_planes(reader, memory, player, legal, count, inputs[number])
        players[number] = player
        call_play(play_at, (board, as_int64(move)))


class PlaneSampler:
    """Draws batches, each position under one of the board's symmetries."""

    def __init__(self, game: Game) -> None:
        self._game = game
        self._orders = [cells for cells, _ in game.symmetries[1:]]

    def __call__(self, examples: Examples, size: int, generator: np.random.Generator) -> Examples:
        inputs, policy, values = examples.take(generator.integers(len(examples.values), size=size))
        if policy.ndim == 1:
            policy = policy[:, None] == np.arange(self._game.action_count)
        policy, values = policy.astype(np.float32), values.astype(np.float32)
        for index, order in enumerate(self._orders, 1):
            rows = slice(index, None, len(self._orders) + 1)
            cells = len(order)
            inputs[rows, :cells] = self._game._turned(inputs[rows][:, order])
            policy[rows, :cells] = policy[rows][:, order]
            values[rows, 2:] = values[rows][:, 2 + order]
        return Examples(inputs, policy, values)

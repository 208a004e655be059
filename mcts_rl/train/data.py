"""The games to learn from, and their moves as contests between teams of features."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from mcts_rl.envs.lookup import game_of
from mcts_rl.envs.registry import EnvLike
from mcts_rl.errors import SettingError
from mcts_rl.files import PathLike
from mcts_rl.games.game import (
    Game,
    call_features,
    call_legal,
    call_play,
    header_of,
    kernel_address,
    title,
)
from mcts_rl.games.position import Position
from mcts_rl.jit import Array, Record, kernel
from mcts_rl.progress import track
from mcts_rl.records import reading
from mcts_rl.records.record import GameRecord, Records

RecordsLike: TypeAlias = Records | PathLike | Iterable[PathLike]

_BATCH_TEAMS = 2**19


def read_records(
    env: EnvLike,
    paths: PathLike | Iterable[PathLike],
    *,
    options: Mapping[str, Any] | None = None,
) -> Records:
    """Read the games in files, folders and archives. Broken ones are listed in `skipped`."""
    return reading.read(game_of(env, options), paths)


def as_records(game: Game, records: RecordsLike) -> Records:
    if not isinstance(records, Records):
        return reading.read(game, records)
    if (found := title(records.env, records.options)) != game.title:
        raise SettingError(f"the records are games of {found}, not of {game.title}")
    return records


class Batch(NamedTuple):
    """The arguments of `Contests`, for the moves at which there was a choice."""

    teams: Array
    counts: Array
    winners: Array


def count_positions(game: Game, games: Iterable[GameRecord]) -> int:
    """The moves that players made, which leaves out passes and random openings."""
    played = (record.moves[record.opening :] for record in games)
    return sum(len(moves) - moves.count(game.pass_action) for moves in played)


def batches(game: Game, games: tuple[GameRecord, ...]) -> Iterator[Batch]:
    """Each batch is overwritten by the next."""
    position = Position(game)
    board, start, tables = header_of(position.board), position.memory.copy(), header_of(game.tables)
    kernels = tuple(kernel_address(game, name) for name in ("legal", "play", "features"))
    room = _BATCH_TEAMS + game.max_moves * game.action_count
    teams = np.empty((room, len(game.feature_groups)), np.int32)
    batch = Batch(teams, np.empty(room, np.int32), np.empty(room, np.int32))
    legal, used = np.empty(game.action_count, np.int32), (0, 0)
    for number, record in enumerate(track(games, "Listing features, game", len(games)), 1):
        position.memory[:] = start
        moves = np.array(record.moves, np.int32)
        used = _add_game(board, kernels, tables, moves, record.opening, legal, batch, used)
        if used[0] >= _BATCH_TEAMS or (number == len(games) and used[0]):
            yield Batch(teams[: used[0]], batch.counts[: used[1]], batch.winners[: used[1]])
            used = (0, 0)


@kernel
def _add_game(
    board: Record,
    kernels: tuple[int, ...],
    tables: Record,
    moves: Array,
    opening: int,
    legal: Array,
    batch: Batch,
    used: tuple[int, int],
) -> tuple[int, int]:
    """Append a game's contests after the `used` teams and contests, and return the new counts."""
    legal_at, play_at, features_at = kernels
    row, contest = used
    for number in range(len(moves)):
        count, rank = 0 if board.over else call_legal(legal_at, (board, legal)), 0
        while rank < count and legal[rank] != moves[number]:
            rank += 1
        if rank == count:
            raise SettingError("a record holds an illegal move; use read_records or self_play")
        if count > 1 and number >= opening:
            call_features(features_at, (board, tables, legal, count, batch.teams[row:]))
            batch.counts[contest], batch.winners[contest] = count, row + rank
            row, contest = row + count, contest + 1
        call_play(play_at, (board, np.int64(moves[number])))
    return row, contest

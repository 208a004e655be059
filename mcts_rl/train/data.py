"""The games to learn from, and their moves as contests between teams of features."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from mcts_rl.compile.jit import Array, Record, kernel, new_record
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
)
from mcts_rl.games.position import Position
from mcts_rl.priors.bradley_terry import Batch
from mcts_rl.progress import track
from mcts_rl.records import formats
from mcts_rl.records.record import GameRecord, Records
from mcts_rl.rng import RNG, random_fraction

RecordsLike: TypeAlias = Records | PathLike | Iterable[PathLike]

_BATCH_TEAMS = 2**19


def read_records(
    env: EnvLike,
    paths: PathLike | Iterable[PathLike],
    *,
    options: Mapping[str, Any] | None = None,
) -> Records:
    """Read recorded games. Broken ones are listed in the result's `skipped`.

    Args:
        env, options: a board game's name, id or environment, and the arguments to make it with.
        paths: files, folders or archives, in the formats of docs/records.md.

    Raises:
        Error: if `env` is no board game, or a path cannot be read.
    """
    return formats.read(game_of(env, options), paths)


def count_positions(game: Game, games: Iterable[GameRecord]) -> int:
    """The moves that players made, which leaves out passes and random openings."""
    played = (record.moves[record.opening :] for record in games)
    return sum(len(moves) - moves.count(game.pass_action) for moves in played)


def batches(
    game: Game, games: Sequence[GameRecord], lister: str, width: int, share: float = 1.0
) -> Iterator[Batch]:
    """Contests of the `width` features that the kernel `lister` gives. Each overwrites the last.

    A move that was not played is kept with probability `share`. Strengths fitted to such a sample
    tend to the same values (McFadden 1978).
    """
    position = Position(game)
    board = header_of(position.board)
    start = position.memory.copy()
    tables = header_of(game.tables)
    kernels = tuple(kernel_address(game, name) for name in ("legal", "play", lister))
    room = _BATCH_TEAMS + game.max_moves * game.action_count
    batch = Batch(np.empty((room, width), np.int32), *np.empty((2, room), np.int32))
    listing = _Listing(board, tables, np.empty(game.action_count, np.int32), new_record(RNG), share)
    used = (0, 0)
    for number, record in enumerate(track(games, "Listing features, game", len(games)), 1):
        position.memory[:] = Position(game, record.board).memory if record.board else start
        moves = np.array(record.moves, np.int32)
        used = _add_game(listing, kernels, game.pass_action, moves, record.opening, batch, used)
        if used[0] >= _BATCH_TEAMS or (number == len(games) and used[0]):
            yield Batch(batch.teams[: used[0]], batch.counts[: used[1]], batch.winners[: used[1]])
            used = (0, 0)


class _Listing(NamedTuple):
    board: Record
    tables: Record
    legal: Array
    rng: Record
    share: float


@kernel
def _add_game(
    listing: _Listing,
    kernels: tuple[int, ...],
    pass_action: int,
    moves: Array,
    opening: int,
    batch: Batch,
    used: tuple[int, int],
) -> tuple[int, int]:
    """Append a game's contests after the `used` teams and contests, and return the new counts."""
    board, tables, legal, rng, share = listing
    legal_at, play_at, features_at = kernels
    row, contest = used
    for number in range(len(moves)):
        choices, count, rank, is_legal = 0, 0, 0, False
        for index in range(0 if board.over else call_legal(legal_at, (board, legal))):
            if legal[index] == moves[number]:
                rank, is_legal = count, True
            if legal[index] != pass_action:
                choices, legal[count] = choices + 1, legal[index]
                count += legal[index] == moves[number] or random_fraction(rng) < share
        if not is_legal:
            raise SettingError("a record holds an illegal move; use read_records or self_play")
        if choices > 1 and number >= opening and moves[number] != pass_action:
            call_features(features_at, (board, tables, legal, count, batch.teams[row:]))
            batch.counts[contest], batch.winners[contest] = count, row + rank
            row, contest = row + count, contest + 1
        call_play(play_at, (board, np.int64(moves[number])))
    return row, contest

"""Several matches as one run. A journal of the finished games lets an interrupted run resume."""

import contextlib
import dataclasses
import hashlib
import json
import os
import warnings
from collections.abc import Generator, Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

from mcts_rl.arena.board_games import play_all
from mcts_rl.arena.matches import Match, Outcome, arrange
from mcts_rl.arena.players import Clock, Player, seated
from mcts_rl.arena.scoring import Evaluation, summarise
from mcts_rl.envs.registry import EnvLike
from mcts_rl.errors import FileError, argument, in_callers_terms
from mcts_rl.files import PathLike, claim_output, inputs_so_far, write_atomically
from mcts_rl.parallel.cluster import ClusterLike
from mcts_rl.parallel.jobs import Jobs
from mcts_rl.rng import private_generator, seed_or_any

_FORMAT, _VERSION = "mcts-rl journal", 1
_DIFFERENCES = {"env": "another environment", "seed": "another seed", "vary": "other ranges"}


class Journal:
    """A line of JSON for the run's settings, and then one for each game, in order."""

    def __init__(self, out: PathLike | None, settings: dict[str, Any], seed: int | None) -> None:
        self.seed = seed_or_any(seed)
        self.outcomes: list[Outcome] = []
        self._path = None if out is None else _claim_journal(out)
        header = {"format": _FORMAT, "version": _VERSION, "settings": settings, "seed": self.seed}
        self._header = json.loads(json.dumps(header, default=str))
        self._games = b""
        if self._path and self._path.exists():
            try:
                self._read(self._path, self._header["settings"], seed)
            except (ValueError, TypeError, LookupError, RecursionError, OSError) as error:
                raise FileError(f"cannot resume from {self._path}: {error}; delete it") from error

    def _read(self, path: Path, settings: dict[str, Any], seed: int | None) -> None:
        whole_lines, newline, _ = path.read_bytes().rpartition(b"\n")  # the last may be cut off
        header, *games = map(json.loads, whole_lines.splitlines())
        if (header["format"], header["version"]) != (_FORMAT, _VERSION):
            raise ValueError("it is not a journal that this release can read")
        differing = [key for key in settings if header["settings"][key] != settings[key]]
        if differing or seed not in (None, header["seed"]):
            key = differing[0] if differing else "seed"
            remedy = f"repeat that {in_callers_terms('call', 'command')}"
            raise self._differs(f"{_DIFFERENCES.get(key, f'other {key}')}; {remedy}")
        self.seed = seed_or_any(header["seed"])
        self._header = header
        self._games = (whole_lines + newline).partition(b"\n")[2]
        for (ours, theirs), (own, other), fingerprint, fault in games:
            clocks = [Clock(int(m), float(s), int(n), int(k)) for m, s, n, k in (own, other)]
            returns = float(ours), float(theirs)
            self.outcomes.append(Outcome(returns, clocks, str(fingerprint), str(fault)))

    def _differs(self, how: str) -> FileError:
        return FileError(
            f"{self._path} holds an unfinished run with {how}, "
            f"give {argument('out')} another file, or delete the journal"
        )

    def check_inputs(self) -> None:
        """Refuse to go on if a file that the players or the environment read has changed."""
        digests = self._header.setdefault("inputs", {})
        for name in {os.fspath(path) for path in inputs_so_far()} if self._path else ():
            digest = hashlib.sha256(Path(name).expanduser().read_bytes()).hexdigest()
            if digests.setdefault(name, digest) != digest:
                raise self._differs(f"an earlier {name}; put that file back")

    def keep(self, outcomes: Iterator[Outcome]) -> None:
        """Add each outcome as it comes. If the file cannot be written, the games go on."""
        path = self._path
        start = f"{json.dumps(self._header)}\n".encode() + self._games
        for returns, clocks, fingerprint, fault, _ in outcomes:
            self.outcomes.append(Outcome(returns, clocks, fingerprint, fault))
            if path is None:
                continue
            try:
                if start:
                    write_atomically(path, start)
                start = b""
                spent = [dataclasses.astuple(clock) for clock in clocks]
                with path.open("a") as file:
                    print(json.dumps([returns, spent, fingerprint, fault]), file=file)
            except (OSError, FileError) as error:
                cause = getattr(error.__cause__ or error, "strerror", error)
                message = f"cannot write {path}: {cause}; if this run stops, later games are lost"
                warnings.warn(message, stacklevel=1)
                path = None

    def discard(self) -> None:
        if self._path:
            self._path.unlink(missing_ok=True)


def _claim_journal(out: PathLike) -> Path:
    return claim_output("the journal", f"{claim_output('out', out)}.journal", resumes=True)


class _Series:
    """Plays a task of any of the matches, and keeps the planners of only one."""

    def __init__(self, matches: Sequence[Match]) -> None:
        self._matches = [match.work for match in matches]
        self._open = 0

    def __call__(self, task: tuple[int, Any]) -> Outcome:
        if task[0] != self._open:
            self.close()
        self._open = task[0]
        return self._matches[self._open](task[1])

    def close(self) -> None:
        self._matches[self._open].runner.close()


def play_series(matches: Sequence[Match], done: int, place: Jobs) -> Generator[Outcome, None, None]:
    """The games of one match after another, skipping the first `done`."""
    tasks = ((index, task) for index, match in enumerate(matches) for task in match.tasks)
    series = _Series(matches)
    left = sum(match.count for match in matches) - done
    played = play_all(series, islice(tasks, done, None), left, place, "Game")
    with contextlib.closing(series), contextlib.closing(played):
        yield from played


@contextlib.contextmanager
def played_series(
    env: EnvLike,
    options: Mapping[str, Any] | None,
    pairs: Sequence[Sequence[Player]],
    games: int,
    seed: int | None,
    jobs: int,
    cluster: ClusterLike | None,
    out: PathLike | None,
) -> Iterator[list[Evaluation]]:
    """Every pair meets the same openings. The journal stays until the caller has written `out`."""
    sides = [[[player.name, player.budget] for player in pair] for pair in pairs]
    name = env if isinstance(env, str) else str(env)
    settings = {"env": name, "options": dict(options or {}), "games": games, "agents": sides}
    journal = Journal(out, settings, seed)
    with seated([player for pair in pairs for player in pair], jobs, cluster) as (players, place):
        matches = [
            arrange(env, options, pair, games, private_generator(journal.seed))
            for pair in zip(players[::2], players[1::2], strict=True)
        ]
        journal.check_inputs()
        with contextlib.closing(play_series(matches, len(journal.outcomes), place)) as played:
            journal.keep(played)
    yield [
        summarise(match, journal.outcomes[index * games : (index + 1) * games])
        for index, match in enumerate(matches)
    ]
    journal.discard()

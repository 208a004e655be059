"""Episodes of any environment but a board game, in NumPy's .npz files."""

import io
import os
import warnings
import zipfile
import zlib
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from mcts_rl.compile.jit import Array
from mcts_rl.errors import FileError
from mcts_rl.files import PathLike, note_input, write_atomically
from mcts_rl.records.observation_rows import Layout
from mcts_rl.records.record import EpisodeRecord

_MAX_BYTES = 2 * 2**30  # of one file's arrays, once unpacked

_NAMES = {  # each role, and the names that its array may have
    "observations": ("observations", "observation", "obs", "states"),
    "actions": ("actions", "action", "acts"),
    "masks": ("action_masks", "action_mask", "masks"),
    "starts": ("episode_starts",),
    "ends": ("dones", "terminals", "terminations", "terminated"),
    "cuts": ("truncations", "truncated", "timeouts"),
    "splits": ("indices",),
    "rewards": ("rewards", "reward", "rews"),
    "players": ("players",),
    "policy": ("policy",),
    "seeds": ("seeds", "seed"),
}
_REQUIRED = {  # with the remedy if one is missing
    "observations": "save them under that name, or a dictionary as an array for each of its keys",
    "actions": "save them under that name",
}
_OPTIONAL = "players", "rewards", "policy", "seeds"  # ignored if they do not fit


class Steps(NamedTuple):
    """N steps, in which an observation is D numbers and a prior has M outputs."""

    lengths: Array  # of each episode
    observations: Array  # [N, D]
    actions: Array  # [N, parts of an action], as the environment takes them
    masks: Array | None  # bool [N, M]
    players: Array  # who moved
    rewards: Array | None  # float64 [N, P]
    policy: Array | None  # float32 [N, M], from a search
    terminated: Array  # bool, for each episode: False if it is known to have been cut short


def npz_files(path: Any) -> Iterator[Path]:
    top = Path(os.path.expanduser(path))
    if not os.path.isdir(top):
        yield top
        return
    for file in sorted(top.rglob("*")):
        hidden = any(part.startswith((".", "__MACOSX")) for part in file.relative_to(top).parts)
        if file.suffix.lower() == ".npz" and not hidden and file.is_file():
            yield file


def save(path: PathLike, played: Sequence[EpisodeRecord]) -> None:
    write_atomically(path, written(played))


def written(played: Sequence[EpisodeRecord]) -> bytes:
    np.savez_compressed(stream := io.BytesIO(), **columns_of(played))
    return stream.getvalue()


def named_arrays(name: str, part: Any) -> dict[str, Array]:
    """The arrays within dictionaries and tuples, under names such as `observations/stock`."""
    if not isinstance(part, dict | tuple):
        return {} if part is None else {name: np.asarray(part)}
    inner = part.items() if isinstance(part, dict) else enumerate(part)
    found = (named_arrays(f"{name}/{key}".lstrip("/"), own) for key, own in inner)
    return {key: array for own in found for key, array in own.items()}


def columns_of(played: Sequence[Any]) -> dict[str, Any]:
    """The arrays of a file. Each part of an observation has its own."""

    def of_episode(episode: Any) -> dict[str, Array]:
        steps = np.arange(len(episode.actions))
        own = dict(vars(episode))
        seed = own.pop("seed", None)
        own["seeds"] = None if seed is None else np.full(len(steps), seed)
        ended = own.pop("terminated")
        is_last = steps == steps[-1]
        marks = {"episode_starts": steps == 0, "terminations": is_last & ended}
        return named_arrays("", own | marks | {"truncations": is_last & (not ended)})

    each = list(map(of_episode, played))
    return {name: np.concatenate([own[name] for own in each]) for name in each[0]}


def steps_in(
    found: dict[str, Array], path: object, layout: Layout, parts: int, action_count: int
) -> Steps:
    """Arrays may have any leading shape: one row a step, or [episodes, steps]."""
    numbers = layout.size
    actions, observations = found["actions"], found["observations"]
    if not actions.size or actions.size % parts or observations.size % numbers:
        raise FileError(
            f"{path} has observations {observations.shape} and actions {actions.shape}, but here "
            f"an observation is {numbers} numbers and an action is {parts}; check the environment"
        )
    count = actions.size // parts
    rows = actions.shape[0] if actions.ndim > 1 and actions.shape[0] < count else 1
    starts = _starts(found, count, rows)
    observations = observations.reshape(-1, numbers)
    if len(observations) == count + len(starts):  # each episode also holds its last observation
        lasts = np.append(starts[1:], count) + np.arange(len(starts))
        observations = np.delete(observations, lasts, axis=0)
    if len(observations) != count:
        width = f" of {parts} numbers" if parts > 1 else ""
        raise FileError(
            f"{path} has {len(observations):,} observations of {numbers} numbers for {count:,} "
            f"actions{width}; give the one before each action"
        )
    if not (finite := np.isfinite(observations).all(axis=1)).all():
        raise FileError(
            f"{path}, step {finite.argmin() + 1}: the observation is not finite; correct it"
        )
    layout.check_bounds(observations, path)
    for role in ("starts", "ends", "cuts", "rewards"):
        if role in found and found[role].size % count:
            message = f"{path} has {count:,} actions, so its {_NAMES[role][0]} {found[role].shape}"
            warnings.warn(f"{message} are passed over; give one for each step", stacklevel=1)
    masks = found.get("masks")
    if masks is not None and masks.size != count * action_count:
        raise FileError(
            f"{path} has masks {masks.shape}; give {action_count} entries for each step"
        )
    masks = None if masks is None else masks.reshape(count, -1) != 0
    lengths = np.diff(starts, append=count)
    terminated = np.ones(len(starts), bool)
    if "cuts" in found and found["cuts"].size == count:
        terminated = found["cuts"].ravel()[starts + lengths - 1] == 0
    known = {name: _rows(found, name, count) for name in _OPTIONAL}
    players = np.zeros(count) if known["players"] is None else known["players"][:, 0]
    policy = known["policy"]
    if policy is not None and (policy.shape[1] != action_count or policy.min() < 0):
        policy = None
    taken = actions.reshape(count, parts)
    return Steps(
        lengths,
        observations,
        taken,
        masks,
        players.astype(np.int64),
        known["rewards"],
        policy,
        terminated,
    )


def _rows(found: dict[str, Array], role: str, count: int) -> Array | None:
    """An array that training can do without, if it has finite numbers for each step."""
    given = found.get(role, np.zeros(0))
    fits = given.size and not given.size % count and np.isfinite(given).all()
    return given.reshape(count, -1).astype(np.float64) if fits else None


def _starts(found: dict[str, Array], count: int, rows: int) -> Array:
    """The first step of each episode."""
    starts = set(range(0, count, count // rows))
    for name, shift in (("starts", 0), ("ends", 1), ("cuts", 1)):
        if name in found and found[name].size == count:
            starts |= set((np.flatnonzero(found[name]) + shift).tolist())
    starts |= set(found.get("splits", np.zeros(0)).ravel().tolist())
    return np.array(sorted(start for start in starts if 0 <= start < count), np.int64)


def read(path: Path, layout: Layout) -> dict[str, Array]:
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > _MAX_BYTES:
                raise FileError(f"{path} is over the limit of {_MAX_BYTES >> 30} GB; split it")
        with np.load(path, allow_pickle=False) as file:
            found = by_role(file, path, layout)
        note_input(path)
    except OSError as error:
        raise FileError(f"cannot read {path}: {error.strerror or error}; check the path") from error
    except (
        ValueError,
        EOFError,
        RuntimeError,
        MemoryError,
        zipfile.BadZipFile,
        zlib.error,
    ) as error:
        raise FileError(
            f"cannot read {path} ({error}); save plain arrays with "
            "numpy.savez(file, observations=..., actions=...), and a dictionary as one for each key"
        ) from error
    return found


def by_role(arrays: Mapping[str, Array], path: object, layout: Layout) -> dict[str, Array]:
    """The arrays that have a use, under the keys of `_NAMES`."""
    keys = {key.strip().lower(): key for key in arrays}
    chosen = {role: [keys[n] for n in names if n in keys] for role, names in _NAMES.items()}
    found = {}
    for role in filter(chosen.get, chosen):
        try:
            found[role] = np.asarray(arrays[chosen[role][0]])
        except ValueError:  # a pickled array
            if role not in _OPTIONAL:
                raise
    name = next((x for x in arrays if x.endswith("/action_mask")), None)
    if name and "masks" not in found:
        found["masks"] = np.asarray(arrays[name])
    joined = None if "observations" in found else layout.joined(arrays)
    if joined is not None:
        found["observations"] = joined
    for role, remedy in _REQUIRED.items():
        if role not in found:
            names = ", ".join(keys) or "nothing"
            raise FileError(f"{path} has no array named {role}, only {names}; {remedy}")
    found = {k: x for k, x in found.items() if k not in _OPTIONAL or x.dtype.kind in "biuf"}
    if wrong := [role for role, array in found.items() if array.dtype.kind not in "biuf"]:
        raise FileError(
            f"{path} has {wrong[0]} that are not numbers; save them as integers or floats"
        )
    if joined is None:
        if "masks" not in found and (mask := layout.mask_in(found["observations"])) is not None:
            found["masks"] = mask
        found["observations"] = layout.reordered(found["observations"], str(path))
    return found

"""The episodes of a Minari dataset, read through Minari."""

import importlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from mcts_rl.compile.jit import Array
from mcts_rl.errors import FileError, SettingError
from mcts_rl.records.episodes import named_arrays

_PREFIX = "minari:"


def _folder(given: Any) -> Path | None:
    """The folder of the dataset's files, or None if `given` is not the path of a dataset."""
    top = Path(os.path.expanduser(given))
    return next((x for x in (top / "data", top) if os.path.isfile(x / "metadata.json")), None)


def is_dataset(given: Any) -> bool:
    """Whether it is `minari:ID`, a dataset's folder, or a loaded dataset."""
    if isinstance(given, str | os.PathLike):
        return str(given).startswith(_PREFIX) or _folder(given) is not None
    return hasattr(given, "iterate_episodes")


def episodes_in(given: Any) -> Iterator[tuple[str, dict[str, Array]]]:
    """Each episode's name, and its arrays as a .npz file names them. Nothing is downloaded."""
    try:
        minari = importlib.import_module("minari")
        dataset = given
        if not hasattr(given, "iterate_episodes"):
            folder = _folder(given)
            name = str(given).removeprefix(_PREFIX)
            dataset = minari.MinariDataset(folder) if folder else minari.load_dataset(name)
        notes = dataset.storage.get_episode_metadata(dataset.episode_indices)
        for episode, note in zip(dataset.iterate_episodes(), notes, strict=True):
            names = "observations", "actions", "rewards", "terminations", "truncations"
            arrays = {x: getattr(episode, x) for x in names}
            steps = len(episode.rewards)
            arrays["episode_starts"] = np.arange(steps) == 0
            arrays["seeds"] = note.get("seed")
            seen = episode.observations if isinstance(episode.observations, dict) else {}
            for key, role in (("action_mask", "action_masks"), ("to_play", "players")):
                if len(column := ((episode.infos or {}) | seen).get(key, ())) > steps:
                    arrays[role] = column[:steps]
            if steps:
                yield f"{dataset.id}, episode {episode.id}", named_arrays("", arrays)
    except ImportError as error:
        raise SettingError(
            f"a Minari dataset needs {error.name or 'more'}; run: pip install 'minari[hdf5]'"
        ) from error
    except (OSError, ValueError, LookupError, AssertionError, TypeError, AttributeError) as error:
        cause = str(error).partition(" Use download=True")[0] or type(error).__name__
        raise FileError(
            f"cannot read the Minari dataset {given}: {cause}; `minari download ID` fetches one"
        ) from error

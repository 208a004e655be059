"""The prior file: safetensors, with a JSON header under the metadata key `mcts_rl`."""

import hashlib
import json
import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import safetensors
import safetensors.numpy

from mcts_rl.compile.jit import Array
from mcts_rl.errors import FileError, PriorError, SettingError, in_callers_terms
from mcts_rl.files import PathLike, note_input, write_atomically
from mcts_rl.games.game import title

_FORMAT_VERSION = 1
_KEY = "mcts_rl"
_MODELS = {
    "patterns": "a pattern prior",
    "network": "a network",
    "checkpoint": "a checkpoint",
    "value": "a value network",
}


def write(path: PathLike, header: dict[str, Any], tensors: dict[str, Array]) -> None:
    header = {"format_version": _FORMAT_VERSION, **header, "sha256": _checksum(tensors)}
    write_atomically(path, safetensors.numpy.save(tensors, {_KEY: json.dumps(header)}))


def _checksum(tensors: dict[str, Array]) -> str:
    digest = hashlib.sha256()
    for name in sorted(tensors):
        digest.update(tensors[name].tobytes())
    return digest.hexdigest()


def load(path: PathLike, readers: Mapping[str, Callable[..., Any]]) -> Any:
    """What the reader of the file's model makes of its path, header and tensors."""
    if not isinstance(path, str | os.PathLike):
        raise SettingError(f"a prior must be a file's path or a loaded prior, not {path!r}")
    header, tensors = read(path)
    try:
        if (model := header["model"]) in readers:
            return readers[model](path, header, tensors)
    except KeyError as error:
        raise damaged(path, f"it lacks {error}") from error
    except (TypeError, ValueError, OverflowError) as error:
        raise damaged(path, error) from error
    if model not in _MODELS:
        raise PriorError(f"{path} holds an unknown model, {model!r}; upgrade mcts-rl")
    wanted = " or ".join(_MODELS[name] for name in readers)
    to_go_on = f", or go on training it with {in_callers_terms('train_values', '--model value')}"
    raise PriorError(f"{path} holds {_MODELS[model]}; give {wanted}{to_go_on * (model == 'value')}")


def read(path: PathLike) -> tuple[dict[str, Any], dict[str, Array]]:
    """A file's header and tensors."""
    source = Path(os.path.expanduser(path))
    if not os.path.isfile(source):
        fault = "it is not an ordinary file" if os.path.exists(source) else "there is no such file"
        raise FileError(f"cannot read the prior {source}: {fault}; check the path")
    try:
        source.open("rb").close()
        with safetensors.safe_open(source, "numpy") as file:
            header = _header(source, file.metadata() or {})
            tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
    except OSError as error:
        raise FileError(f"cannot read the prior {source}: {error.strerror or error}") from error
    except (safetensors.SafetensorError, ValueError, TypeError, RecursionError) as error:
        raise damaged(source, error) from error
    if header.pop("sha256", None) not in (None, _checksum(tensors)):  # early files have none
        raise PriorError(f"{source} is damaged: its checksum differs; copy or train it again")
    note_input(path)
    return header, tensors


def damaged(path: PathLike, cause: object) -> PriorError:
    return PriorError(f"{path} is not a prior file, or is damaged ({cause}); {how_to_train()}")


def for_another_game(prior: Any, wanted: str) -> PriorError:
    """`wanted` is the title of the game in which `prior` was to be used."""
    return PriorError(
        f"{prior.source} is for {title(prior.env, prior.options)}, not {wanted}; "
        "train one for this game"
    )


def _header(source: Path, metadata: dict[str, str]) -> dict[str, Any]:
    header = json.loads(metadata.get(_KEY, "null"))
    version = header.get("format_version") if isinstance(header, dict) else None
    if not isinstance(version, int) or version < 1:
        raise damaged(source, "it has no mcts-rl header")
    if version > _FORMAT_VERSION:
        raise PriorError(
            f"{source} has format version {version}, and this release reads up to "
            f"{_FORMAT_VERSION}; upgrade mcts-rl"
        )
    return header


def how_to_train() -> str:
    return f"make one with {in_callers_terms('train_patterns or train_network', '`mcts-rl train`')}"

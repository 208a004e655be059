"""A user's policy from its name: `module:function`, or a file of Stable-Baselines3."""

import importlib
import os
import pickle
import pkgutil
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from mcts_rl.errors import FileError, SettingError, nearest
from mcts_rl.files import PathLike, note_input, read_limited

FUNCTION = re.compile(r"[^\W\d][\w.]*:[^\W\d][\w.]*")
_MOST_BYTES = 2**28  # of the statistics
# By the module of a model's policy. A2C's files load as PPO's, and DDPG's as TD3's.
_ALGORITHMS = {
    "stable_baselines3.common": "PPO",
    "stable_baselines3.dqn": "DQN",
    "stable_baselines3.sac": "SAC",
    "stable_baselines3.td3": "TD3",
    "sb3_contrib.common.maskable": "MaskablePPO",
    "sb3_contrib.qrdqn": "QRDQN",
    "sb3_contrib.tqc": "TQC",
}


def policy_from(given: Any, vecnormalize: PathLike | None = None) -> Callable[..., Any]:
    """`given` may also be a function, or a loaded model."""
    if isinstance(given, str) and FUNCTION.fullmatch(given) and not given.endswith(".zip"):
        given = imported(given, "the policy")
    elif isinstance(given, str | os.PathLike):
        return _Model(_loaded(Path(given).expanduser()), vecnormalize, Path(given).expanduser())
    if hasattr(given, "predict") and hasattr(given, "get_vec_normalize_env"):
        return _Model(given, vecnormalize, None)
    if not callable(given) or isinstance(given, type):
        raise SettingError(f"a policy must be a function of an observation, not {given!r}")
    if vecnormalize is not None:
        raise SettingError("vecnormalize is for a model of Stable-Baselines3; leave it out")
    return given


def imported(name: str, role: str) -> Any:
    try:
        found = pkgutil.resolve_name(name)
    except (ImportError, AttributeError, ValueError) as error:
        cause = str(error)
        remedy = "write module:function"
        if isinstance(error, ImportError):
            remedy += ", with a module that is installed or on Python's path"
        elif isinstance(error, AttributeError) and error.name:
            cause += nearest(error.name, dir(error.obj))
        raise SettingError(f"cannot import {role} {name}: {cause}; {remedy}") from error
    if source := getattr(sys.modules.get(name.partition(":")[0]), "__file__", None):
        note_input(source)
    return found


def _loaded(path: Path) -> Any:
    if not os.path.isfile(path):
        raise FileError(
            f"cannot read the policy {path}: there is no such file; give a .zip file of "
            "Stable-Baselines3, or module:function"
        )
    note_input(path)
    try:
        saving = importlib.import_module("stable_baselines3.common.save_util")
        modules = [
            x.__module__
            for x in saving.load_from_zip_file(path, device="cpu")[0]["policy_class"].__mro__
        ]
        home = next((y for x in modules for y in _ALGORITHMS if x.startswith(y)), None)
        if home is None or any("recurrent" in module for module in modules):
            raise SettingError(
                f"cannot use {path}: search needs a policy that goes by the observation alone, "
                f"from {', '.join(_ALGORITHMS.values())}, A2C or DDPG"
            )
        algorithm = getattr(importlib.import_module(home.partition(".")[0]), _ALGORITHMS[home])
        return algorithm.load(path, device="cpu", buffer_size=1)
    except ImportError as error:
        raise SettingError(
            f"{path} needs {error.name}; run: pip install stable-baselines3 sb3-contrib"
        ) from error
    except SettingError:
        raise
    except Exception as error:
        raise FileError(
            f"{path} is not a model of Stable-Baselines3 ({error}); give the file that the "
            "model's save() wrote"
        ) from error


class _Model:
    """A model of Stable-Baselines3 as a deterministic policy, with its normalisation and mask."""

    def __init__(self, model: Any, vecnormalize: PathLike | None, path: Path | None) -> None:
        self._policy = model.policy
        self._is_masked = "Maskable" in type(model).__name__
        self._statistics = model.get_vec_normalize_env()
        if (
            vecnormalize is None
            and self._statistics is None
            and model._last_original_obs is not None
        ):
            beside = (
                [path.with_name("vecnormalize.pkl"), path.with_suffix("") / "vecnormalize.pkl"]
                if path
                else []
            )
            if (vecnormalize := next(filter(os.path.isfile, beside), None)) is None:
                raise SettingError(
                    f"{path or 'the model'} was trained with VecNormalize; give the file that its "
                    "save() wrote as the agent's key vecnormalize=FILE, or put it beside the "
                    "model as vecnormalize.pkl"
                )
        if vecnormalize is not None:
            data = read_limited(vecnormalize, _MOST_BYTES)
            try:
                self._statistics = pickle.loads(data)
                self._statistics.normalize_obs  # noqa: B018
            except Exception as error:
                raise FileError(
                    f"{vecnormalize} holds no statistics of VecNormalize ({error}); give the file "
                    "that VecNormalize.save wrote"
                ) from error

    def __call__(self, observation: Any, action_mask: Any = None) -> Any:
        if self._statistics is not None:
            observation = self._statistics.normalize_obs(observation)
        masks = {"action_masks": action_mask} if self._is_masked else {}
        try:
            return self._policy.predict(observation, deterministic=True, **masks)[0]
        except ValueError as error:
            raise SettingError(
                f"the model does not fit this environment ({error}); give it the wrappers that "
                "the model was trained with"
            ) from error

"""The environments' ids and short names, and making an environment from either."""

import contextlib
import functools
import importlib
import inspect
import re
import sys
from collections.abc import Callable, Iterator, Mapping
from typing import Any, TypeAlias

import gymnasium as gym
from gymnasium.envs.registration import load_env_creator

from mcts_rl.errors import EnvError, Error, SettingError, nearest, option, unknown
from mcts_rl.files import note_input
from mcts_rl.worlds.snapshots.layers import descends_from
from mcts_rl.worlds.snapshots.recording import RecordedInCase


def _library(module: str, package: str) -> Any:
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise EnvError(f"these games need {package}; run: pip install '{package}'") from error


def _make_openspiel(name: str, options: Mapping[str, Any]) -> Any:
    pyspiel = _library("pyspiel", "open-spiel")
    kinds = {kind.short_name: kind for kind in pyspiel.registered_games()}
    if name not in kinds:
        raise unknown("OpenSpiel game", name, kinds)
    defaults = kinds[name].parameter_specification
    if wrong := options.keys() - defaults.keys():
        if not defaults:
            raise SettingError(f"openspiel/{name} takes no options; leave out {option(min(wrong))}")
        raise unknown("option", min(wrong), defaults)
    reals = {
        k: float(v) for k, v in options.items() if type(v) is int and type(defaults[k]) is float
    }
    try:
        return pyspiel.load_game(name, {**options, **reals})
    except (RuntimeError, TypeError, IndexError) as error:
        raise EnvError(f"cannot make openspiel/{name}: {str(error).splitlines()[0]}") from error


def _make_pettingzoo(name: str, options: Mapping[str, Any]) -> Any:
    """`name` is a registered id, where classic/ may be left out."""
    pettingzoo = _library("pettingzoo", "pettingzoo[classic]")
    name = name if "/" in name else f"classic/{name}"
    try:
        made = pettingzoo.make("aec", name, **options)
        if not made.metadata.get("is_parallelizable"):
            return made
        made.close()
        return pettingzoo.make("parallel", name, **options)
    except Exception as error:
        cause, is_unknown, _ = str(error).partition(" Available environments")
        hint = nearest(name, pettingzoo.aec_registry) if is_unknown else ""
        raise EnvError(f"cannot make pettingzoo/{name}{hint}: {cause}") from error


EnvLike: TypeAlias = Any
"""A short name, an id, a Gymnasium or PettingZoo environment, or an OpenSpiel game."""

GAMES = {
    "tictactoe": "TicTacToe",
    "connect4": "ConnectFour",
    "othello": "Othello",
    "go": "Go",
    "hex": "Hex",
    "mancala": "Mancala",
}
SHORT_NAMES = GAMES | {
    "trajectory": "Trajectory",
    "bandit": "Bandit",
    "2048": "2048",
    "skat": "Skat",
}
_MAKERS = {
    "trajectory": "missions.env:TrajectoryEnv",
    "bandit": "bandits.env:BanditEnv",
    "2048": "envs.examples:make_2048",
    "skat": "envs.skat:make_skat",
}
_FAMILIES = {"ALE/": "ale_py:", "MiniGrid-": "minigrid:", "BabyAI-": "minigrid:"}
_OTHERS = {"openspiel": _make_openspiel, "pettingzoo": _make_pettingzoo}
_OTHER_TYPES = (("pyspiel", "Game"), ("pettingzoo", "AECEnv"), ("pettingzoo", "ParallelEnv"))


def register() -> None:
    for short, name in SHORT_NAMES.items():
        if f"mcts_rl/{name}-v0" not in gym.registry:
            gym.register(
                f"mcts_rl/{name}-v0", "mcts_rl." + _MAKERS.get(short, f"envs.boards:{name}Env")
            )


def make(env: EnvLike, options: Mapping[str, Any] | None = None) -> Any:
    """The environment that a short name or an id stands for, or `env` itself."""
    if isinstance(env, gym.Env) or any(descends_from(env, *kind) for kind in _OTHER_TYPES):
        if options:
            raise SettingError("options go with an environment's name, not with one already made")
        return env
    if not isinstance(env, str):
        raise SettingError(f"env must be a name, an id or an environment, not {env!r}")
    library, _, name = env.partition("/")
    if library in _OTHERS:
        return _OTHERS[library](name, options or {})
    made = _make_gymnasium(env, dict(options or {}))
    return made if descends_from(made.unwrapped, "mcts_rl", "GameEnv") else RecordedInCase(made)


def maker(env: EnvLike, options: Mapping[str, Any] | None) -> Callable[[], Any]:
    """`make` for another process, which has not run the script that registered the id."""
    spec = gym.registry.get(env) if isinstance(env, str) and not _module_for(env) else None
    return functools.partial(_make_elsewhere, spec, env, options)


def _make_elsewhere(spec: Any, env: EnvLike, options: Mapping[str, Any] | None) -> Any:
    if spec is not None:
        gym.registry.setdefault(spec.id, spec)
    return make(env, options)


@contextlib.contextmanager
def opened(env: EnvLike, options: Mapping[str, Any] | None = None) -> Iterator[Any]:
    """`make`, closing afterwards what it made."""
    made = make(env, options)
    try:
        yield made
    finally:
        if made is not env and hasattr(made, "close"):
            made.close()


def _module_for(env: str) -> str:
    """The `module:` that registers this id, for families that must be imported first."""
    return next((module for start, module in _FAMILIES.items() if env.startswith(start)), "")


def _make_gymnasium(env: str, options: dict[str, Any]) -> gym.Env[Any, Any]:
    short = SHORT_NAMES.get(env.lower())
    env = _module_for(env) + env
    if not short and re.fullmatch(r"\w+-v[04]", env) and env not in gym.registry:
        with contextlib.suppress(ImportError):
            importlib.import_module("ale_py")  # its older ids, such as PongNoFrameskip-v4
    env_id = f"mcts_rl/{short}-v0" if short else env
    try:
        made = gym.make(env_id, **options)
        if source := getattr(sys.modules.get(env.rpartition(":")[0]), "__file__", None):
            note_input(source)
        return made
    except Error:
        raise
    except gym.error.UnregisteredEnv as error:
        raise EnvError(
            f"unknown environment {env!r}{nearest(env, SHORT_NAMES)}: {error} "
            f"The short names are {', '.join(SHORT_NAMES)}. For your own environment, write "
            "MODULE:ID, where importing MODULE calls gym.register with that ID."
        ) from error
    except Exception as error:
        if not options and not isinstance(error, gym.error.Error | ImportError):
            raise
        cause = str(error).partition(" was raised from the environment creator")[0]
        if wrong := re.search(r"unexpected keyword argument '(\w+)'$", cause):
            cause += nearest(wrong[1], _options_of(env_id) - {wrong[1]})
        given = f" with the options {options}" if options else ""
        raise EnvError(f"cannot make {env}{given}: {cause}") from error


def _options_of(env_id: str) -> set[str]:
    """The keywords that a registered environment takes, as far as its signatures tell."""
    names = {"max_episode_steps"}
    with contextlib.suppress(Exception):  # they serve only a suggestion in another error
        entry: Any = gym.registry[env_id.rpartition(":")[2]].entry_point
        creator = entry if callable(entry) else load_env_creator(entry)
        for function in getattr(creator, "__mro__", [creator]):
            parameters = inspect.signature(function).parameters.values()
            names |= {x.name for x in parameters if x.kind is not x.VAR_KEYWORD}
    return names

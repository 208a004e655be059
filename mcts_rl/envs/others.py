"""Making the games of OpenSpiel and PettingZoo, which are optional."""

import importlib
from collections.abc import Mapping
from typing import Any

from mcts_rl.errors import EnvError, unknown


def _library(module: str, package: str) -> Any:
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise EnvError(f"these games need {package}; run: pip install '{package}'") from error


def make_openspiel(name: str, options: Mapping[str, Any]) -> Any:
    pyspiel = _library("pyspiel", "open-spiel")
    kinds = {kind.short_name: kind for kind in pyspiel.registered_games()}
    if name not in kinds:
        raise unknown("OpenSpiel game", name, kinds)
    if wrong := options.keys() - kinds[name].parameter_specification.keys():
        raise unknown("option", wrong.pop(), kinds[name].parameter_specification)
    usual = kinds[name].parameter_specification
    reals = {k: float(v) for k, v in options.items() if (type(v), type(usual[k])) == (int, float)}
    try:
        return pyspiel.load_game(name, {**options, **reals})
    except (RuntimeError, TypeError, IndexError) as error:
        raise EnvError(f"cannot make openspiel/{name}: {str(error).splitlines()[0]}") from error


def make_pettingzoo(name: str, options: Mapping[str, Any]) -> Any:
    """`name` is a registered id, where classic/ may be left out."""
    pettingzoo = _library("pettingzoo", "pettingzoo[classic]")
    try:
        return pettingzoo.make("aec", name if "/" in name else f"classic/{name}", **options)
    except Exception as error:
        cause = str(error).partition(" Available environments")[0]
        raise EnvError(f"cannot make pettingzoo/{name}: {cause}") from error

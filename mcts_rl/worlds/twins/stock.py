"""Which of Gymnasium's environments have a twin, and whether one is still as Gymnasium wrote it."""

import functools
import inspect
import operator
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from mcts_rl.games.twins import classic, mujoco, toy_text
from mcts_rl.games.twins.twin import Twin, Unmodelled
from mcts_rl.worlds.snapshots.hidden import is_undecided
from mcts_rl.worlds.snapshots.mujoco import ModelValues

STOCK: dict[str, Callable[[Any], Any]] = {  # by the module of the environment's class
    "classic_control.cartpole": classic.CartPole,
    "classic_control.acrobot": classic.Acrobot,
    "classic_control.mountain_car": classic.MountainCar,
    "classic_control.continuous_mountain_car": classic.ContinuousMountainCar,
    "classic_control.pendulum": classic.Pendulum,
    "toy_text.frozen_lake": toy_text.Table,
    "toy_text.cliffwalking": toy_text.Table,
    "toy_text.taxi": functools.partial(toy_text.Taxi, is_undecided=is_undecided),
    "toy_text.blackjack": toy_text.Blackjack,
    **{f"mujoco.{task}": functools.partial(mujoco.Mujoco, task=task) for task in mujoco.TASKS},
}
_DECK = [*range(1, 11), 10, 10, 10]
_NO_TWIN = "it is written in Python and has no compiled twin; see docs/compiled-rules.md"


def _maker(kind: type) -> Callable[[Any], Any] | None:
    package, _, module = kind.__module__.partition(".envs.")
    return STOCK.get(module) if package == "gymnasium" else None


def stock_twin(env: Any) -> Twin:
    """For an environment without its wrappers."""
    parent = next(filter(_maker, type(env).__mro__), None)
    if parent is None or not (make := _maker(parent)):
        raise Unmodelled(_NO_TWIN)
    if type(env).__mro__.index(parent):
        raise Unmodelled(f"it is a subclass of {parent.__name__}, so that twin may not match it")
    members = _members(places := _reached(env))
    model = getattr(env, "model", None)
    for (_, name), member in zip(places, members, strict=True):
        if member is not None and not _is_gymnasiums(member):
            raise Unmodelled(f"its `{name}` is patched, so its twin may not match it")
    try:
        rules = make(env)
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        raise Unmodelled(f"its twin cannot read it ({error!r})") from error
    watched = ModelValues(model) if isinstance(rules, mujoco.Mujoco) else None
    values = watched and watched.capture()
    space = env.action_space

    def guard() -> None:
        is_same = all(map(operator.is_, _members(places), members))
        is_same &= env.action_space is space and env.__class__ is parent
        if not is_same or (watched and (env.model is not model or watched.capture() != values)):
            raise Unmodelled("it has changed")
        if getattr(sys.modules[parent.__module__], "deck", _DECK) != _DECK:
            raise Unmodelled("its deck is patched, so its twin may not match it")

    guard()
    return Twin(rules, rules.read, guard)


def _reached(env: Any) -> list[tuple[Any, str]]:
    """Where a step may find the functions that it calls: in its module, its classes or itself."""
    scopes = env, sys.modules[type(env).__module__], *type(env).__mro__
    names, places = ["step"], []
    for name in names:
        found = [vars(scope).get(name) for scope in scopes]
        if name != "render" and any(callable(x) or type(x) is property for x in found):
            places += [(scope, name) for scope in scopes]
            codes = (getattr(getattr(x, "fget", x), "__code__", None) for x in found)
            names += {x for code in codes if code for x in code.co_names} - set(names)
    return places


def _members(places: list[tuple[Any, str]]) -> list[Any]:
    return [vars(scope).get(name) for scope, name in places]


def _is_gymnasiums(member: Any) -> bool:
    """Whether it comes from Gymnasium or NumPy, and so is no user's patch."""
    if inspect.isfunction(function := getattr(member, "fget", member)):
        home = function.__globals__.get("__name__", "")
    else:
        home = "numpy" if isinstance(member, np.ufunc) else type(member).__module__
        home = member.__module__ if inspect.isclass(member) else home
    return home.partition(".")[0] in ("gymnasium", "numpy")

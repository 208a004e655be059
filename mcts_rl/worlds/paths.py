"""The fastest way to search a Gymnasium environment: compiled rules, a twin, or its own step."""

import warnings
from typing import Any

from mcts_rl.games.rules.runner import CompiledRunner
from mcts_rl.games.twins.twin import Twin, Unmodelled
from mcts_rl.worlds.rules import RulesWorld, stepped
from mcts_rl.worlds.snapshots.layers import all_layers, is_watcher, keeps_dynamics
from mcts_rl.worlds.twins.stock import stock_twin
from mcts_rl.worlds.twins.world import TwinWorld
from mcts_rl.worlds.twins.wrapper import Twinned
from mcts_rl.worlds.world import World


def fastest_world(env: Any, twins: bool) -> World:
    layers = all_layers(env)
    attached = next((layer for layer in layers if isinstance(layer, Twinned)), None)
    above = layers[: layers.index(attached)] if attached else layers[:-1]
    try:
        if attached is None and RulesWorld.accepts(env):
            _check_compiled(layers[-1])
            _check_wrappers(above)
            return RulesWorld(env, layers[-1].runner)
        if not twins:
            raise Unmodelled("twins are turned off")
        twin = Twin(attached.rules, attached.read) if attached else stock_twin(layers[-1])
        _check_wrappers(above)
        return TwinWorld(env, attached.env if attached else layers[-1], twin)
    except Unmodelled as fault:
        if attached and twins:
            name = type(layers[-1]).__name__
            warnings.warn(
                f"search steps {name} in Python, as {fault}; correct that to search the twin, or "
                "give the agent twin=false to go without it",
                stacklevel=1,
            )
        return stepped(env, str(fault))


def _check_compiled(env: Any) -> None:
    if not isinstance(env.runner, CompiledRunner):
        raise Unmodelled("it was made with compiled=False")
    for name in ("step", "action_masks", "resample_hidden"):
        method = getattr(env, name, None)
        if method and getattr(method, "__module__", "") != "mcts_rl.envs.compiled_env":
            raise Unmodelled(f"{type(env).__name__} has a `{name}` of its own, in Python")


def _check_wrappers(wrappers: list[Any]) -> None:
    for wrapper in wrappers:
        if not (is_watcher(wrapper) or keeps_dynamics(wrapper)):
            raise Unmodelled(
                f"the wrapper {type(wrapper).__name__} may change its actions, rewards or endings"
            )

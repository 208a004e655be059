"""The layers of a Gymnasium or PettingZoo environment: its wrappers, then the environment."""

import functools
import inspect
from typing import Any

import gymnasium as gym
from gymnasium import wrappers

from mcts_rl.errors import EnvError
from mcts_rl.worlds.snapshots.recording import Recorded, RecordedInCase, Tape
from mcts_rl.worlds.twins.wrapper import Twinned

# These only watch, so a simulation goes round them and leaves no trace in them.
_WATCHERS = (
    wrappers.PassiveEnvChecker,
    wrappers.OrderEnforcing,
    wrappers.RecordEpisodeStatistics,
    wrappers.RecordVideo,
    wrappers.HumanRendering,
    wrappers.RenderCollection,
    Recorded,
    RecordedInCase,
    Tape,
    Twinned,
)
_OTHERS_WATCHERS = {
    "stable_baselines3": {"Monitor"},
    "pettingzoo": {
        "AssertOutOfBoundsWrapper",
        "CaptureStdoutWrapper",
        "OrderEnforcingWrapper",
        "RecordVideo",
    },
}
_ZOO = "BaseWrapper", "BaseParallelWrapper"
_CLOCKS = wrappers.TimeLimit, wrappers.Autoreset
_OBSERVERS = wrappers.FrameStackObservation, wrappers.TimeAwareObservation
_PLAIN_WRAPPERS = (gym.Wrapper, gym.ObservationWrapper, gym.RewardWrapper, gym.ActionWrapper)


def descends_from(thing: object, package: str, name: str) -> bool:
    """`isinstance`, for a class of a package that need not be installed."""
    return (package, name) in _labels(type(thing))  # type: ignore[arg-type]


@functools.lru_cache(256)
def _labels(kind: type) -> frozenset[tuple[str, str]]:
    return frozenset(map(_label, kind.__mro__))


def has_method(layer: Any, name: str, arguments: int) -> bool:
    """Whether the layer itself has it, and it can be called with so many arguments."""
    if not hasattr(type(layer), name):
        return False
    try:
        inspect.signature(getattr(layer, name)).bind(*range(arguments))
    except TypeError:
        return False
    except ValueError:  # compiled code may not tell
        pass
    return True


def _label(kind: type) -> tuple[str, str]:
    return kind.__module__.partition(".")[0], kind.__name__


def all_layers(env: Any) -> list[Any]:
    """From the outermost wrapper inwards."""
    layers = [env]
    while isinstance(env, gym.Wrapper) or any(descends_from(env, "pettingzoo", x) for x in _ZOO):
        layers.append(env := env.env)
    return layers


def active_layers(env: Any) -> list[Any]:
    """The layers that can change what a step returns."""
    return [layer for layer in all_layers(env) if not is_watcher(layer)]


def is_watcher(layer: Any) -> bool:
    package, name = _label(kind := type(layer))
    return kind in _WATCHERS or name in _OTHERS_WATCHERS.get(package, ())


def time_limit(env: Any) -> int | None:
    limits = [x._max_episode_steps for x in all_layers(env) if isinstance(x, wrappers.TimeLimit)]
    return min(limits, default=None)


def steps_left(env: Any) -> int | None:
    clocks = (x for x in all_layers(env) if isinstance(x, wrappers.TimeLimit))
    return min((x._max_episode_steps - (x._elapsed_steps or 0) for x in clocks), default=None)


def changes_observations(env: Any) -> bool:
    """For an environment whose wrappers all pass `keeps_dynamics`."""
    return any(
        type(x) not in _CLOCKS and type(x).step is not gym.Wrapper.step
        for x in active_layers(env)[:-1]
    )


def keeps_dynamics(wrapper: Any) -> bool:
    """Whether it leaves alone the actions, masks, rewards and endings, but for a time limit."""
    kind, space = type(wrapper), wrapper.observation_space
    is_plain = kind.step in (gym.Wrapper.step, gym.ObservationWrapper.step) or kind in _OBSERVERS
    has_say = any(
        hasattr(kind, x) or x in vars(wrapper) for x in ("action_masks", "resample_hidden")
    )
    has_mask = isinstance(space, gym.spaces.Dict) and "action_mask" in space.spaces
    is_patched = "step" in vars(wrapper) or wrapper.action_space != wrapper.env.action_space
    adds_mask = has_mask and space is not wrapper.env.observation_space
    return (is_plain or kind in _CLOCKS) and not (has_say or adds_mask or is_patched)


def simple_clocks(layers: list[Any]) -> list[int]:
    """The depths of the time limits that tick once a step and that no other wrapper reacts to."""
    depths = []
    plain_steps = [kind.step for kind in _PLAIN_WRAPPERS]
    for depth, layer in enumerate(layers):
        if type(layer) is wrappers.TimeLimit:
            depths.append(depth)
        elif type(layer).step not in plain_steps:
            break
    return depths


def resets_next(env: Any) -> bool:
    """Whether the next step will ignore its action, and begin another episode."""
    return any(isinstance(x, wrappers.Autoreset) and x.autoreset for x in all_layers(env))


def check_running(env: Any) -> None:
    """Refuse an environment whose episode is known not to have begun, or to be over."""
    for layer in all_layers(env):
        fields = vars(layer)
        if fields.get("_has_reset") is False:
            raise not_reset()
        limited = isinstance(layer, wrappers.TimeLimit)
        out_of_time = limited and (layer._elapsed_steps or 0) >= layer._max_episode_steps
        ended = isinstance(layer, Tape) and layer.ended
        if out_of_time or ended or fields.get("steps_beyond_terminated") is not None:
            raise episode_is_over()


def not_reset() -> EnvError:
    return EnvError("the environment has not been reset; call env.reset() before planning")


def episode_is_over() -> EnvError:
    return EnvError("the episode is over, so there is nothing to plan; reset the environment")

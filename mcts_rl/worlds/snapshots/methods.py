"""Which ways of taking snapshots to try for an environment, fastest first."""

from typing import Any

from mcts_rl.worlds.snapshots.atari import Atari
from mcts_rl.worlds.snapshots.box2d import Box2DEngine, worlds_in
from mcts_rl.worlds.snapshots.engines import Engine, Hook, hook_owner
from mcts_rl.worlds.snapshots.layers import all_layers, descends_from
from mcts_rl.worlds.snapshots.mujoco import Mujoco, WholeMujoco
from mcts_rl.worlds.snapshots.recording import Recorded, Tape
from mcts_rl.worlds.snapshots.replay import Replay, ReplayAfresh


def engines_for(env: Any) -> list[type[Engine]]:
    layers = all_layers(env)
    base = layers[-1]
    engines: list[type[Engine]] = [Engine]
    if descends_from(base, "gymnasium", "MujocoEnv"):
        all_stock = all(type(x).__module__.startswith(("gymnasium.", "mcts_rl.")) for x in layers)
        engines = [Mujoco, WholeMujoco] if all_stock else [WholeMujoco]
    elif descends_from(base, "ale_py", "AtariEnv"):
        engines = [Atari]
    elif worlds_in(base):
        wants_replay = any(type(layer) is Recorded for layer in layers)  # which is exact
        engines = [] if wants_replay else [Box2DEngine]
    if (owner := hook_owner(env)) is not None:
        engines.insert(len(engines) if _extends_hooked_class(owner) else 0, Hook)
    if any(isinstance(layer, Tape) for layer in layers):
        engines += [Replay, ReplayAfresh]
    return engines


def _extends_hooked_class(owner: Any) -> bool:
    """Whether a subclass inherits `get_state` and adds methods, whose state it may miss."""
    for kind in type(owner).__mro__:
        if "get_state" in vars(kind):
            break
        if any(callable(member) for member in vars(kind).values()):
            return True
    return False

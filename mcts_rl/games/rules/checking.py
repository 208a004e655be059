"""Random play that shows faults in a user's rules before a long search does."""

import traceback
import warnings
from typing import Any

import numpy as np

from mcts_rl.compile.diagnosis import while_running
from mcts_rl.compile.jit import Array
from mcts_rl.errors import EnvError
from mcts_rl.games.rules.faults import NO_ACTION
from mcts_rl.games.rules.fields import Fields, Inexact
from mcts_rl.games.rules.layout import Layout
from mcts_rl.games.rules.runner import CompiledRunner, PythonRunner

_STEPS = 1000


def check_rules(compiled: CompiledRunner, params: Array) -> None:
    """Take each step uncompiled too, where NumPy refuses a number that does not fit its field."""
    layout = compiled.layout
    plain = PythonRunner(compiled.layout)
    params = params.copy()
    generator = np.random.default_rng(0)
    state = compiled.start(params, 0)
    for seed in range(1, _STEPS):
        if compiled.header(state)["over"]:
            state = compiled.start(params, seed)
        mover = int(compiled.header(state)["player"])
        seen = compiled.observe(state, params, mover)
        if layout.observation_space is not None and seen not in layout.observation_space:
            raise layout.fault(
                f"`observe` wrote {seen}, which is not in {layout.observation_space}; "
                "correct it, or widen observation_space"
            )
        if "resample_hidden" in layout.functions:
            compiled.resample(other := state.copy(), params, seed)
            if repr(compiled.observe(other, params, mover)) != repr(seen):
                raise layout.fault(
                    "`resample_hidden` changes what the player sees; redraw only the rest"
                )
        action = _random_action(layout, compiled.mask(state, params), generator)
        other = state.copy()
        compiled.step(state, params, action, seed)
        try:
            with warnings.catch_warnings(action="error", category=Inexact):
                plain.step(other, params, action, seed)
        except (OverflowError, Inexact) as error:
            raise _does_not_fit(error) from None


def _does_not_fit(error: Exception) -> EnvError:
    """It names the innermost line of the rules that led to `error`."""
    frames = traceback.walk_tb(error.__traceback__)
    frame, line = [x for x in frames if x[0].f_globals.get("__name__") != Fields.__module__][-1]
    cause = f"{error}; give the field a larger type or a float, or round the number"
    return EnvError(while_running(frame.f_code, line, cause))


def _random_action(layout: Layout, mask: Array, generator: np.random.Generator) -> Any:
    if not len(layout.sizes):
        return generator.choice(layout.actions.table()).reshape(layout.action.shape)
    parts = np.split(mask, np.cumsum(layout.sizes)[:-1])
    if not all(part.any() for part in parts):
        raise EnvError(NO_ACTION)
    action = layout.first + [generator.choice(np.flatnonzero(part)) for part in parts]
    return action[0] if layout.is_discrete else action.reshape(layout.action.shape)

"""Gymnasium's MuJoCo tasks (v5): MuJoCo's own C step, and each task's reward from its results.

A state is all that the integrator needs. Each simulator has its own MjData, so threads share none.
"""

import copy
import ctypes
import functools
import math
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from mcts_rl.compile.jit import Array, Record, address_of, call_c
from mcts_rl.games.rules.base import Rules
from mcts_rl.games.rules.scope import floats_at
from mcts_rl.games.twins.twin import Unmodelled
from mcts_rl.search.protocols import ENDED

_FUNCTIONS = "mj_setState", "mj_step", "mj_rnePostConstraint", "mj_getState"
_RESULTS = "ctrl", "qpos", "qvel", "xpos", "xipos", "site_xpos", "cfrc_ext"
_COUNTS = "integration", "frame_skip", "nq", "nv", "nbody"
_LIBRARIES = "libmujoco.so*", "libmujoco.*dylib", "mujoco.dll"


def _effort(action: Array) -> float:
    total = 0.0
    for part in action:
        total += part * part
    return total


def _between(value: float, span: Any) -> bool:
    return span[0] < value < span[1]


def _clipped(value: float, span: Any) -> float:
    return min(max(value, span[0]), span[1])


def _progress(state: Record, params: Record, action: Array, x: float) -> float:
    """The reward for moving along x, less the cost of the action."""
    speed, state.x = (x - state.x) / params.dt, x
    return params.forward_reward_weight * speed - params.ctrl_cost_weight * _effort(action)


def _with_health(params: Record, reward: float, is_healthy: bool) -> tuple[float, bool]:
    ends = params.terminate_when_unhealthy and not is_healthy
    return reward + params.healthy_reward * is_healthy, ends


def _all_between(params: Record, first: int, span: Any) -> bool:
    """Whether the positions from `first` on, and all the velocities, lie within `span`."""
    inside = True
    for index in range(first, params.nq):
        inside &= _between(floats_at(params.qpos)[index], span)
    for index in range(params.nv):
        inside &= _between(floats_at(params.qvel)[index], span)
    return inside


def _squared_forces(params: Record, span: Any) -> float:
    call_c(params.mj_rnePostConstraint, (params.model, params.data))
    total = 0.0
    for index in range(6 * params.nbody):
        total += _clipped(floats_at(params.cfrc_ext)[index], span) ** 2
    return total


def _distance(params: Record, one: int, other: int) -> float:
    xpos, total = floats_at(params.xpos), 0.0
    for axis in range(3):
        total += (xpos[3 * params.bodies[one] + axis] - xpos[3 * params.bodies[other] + axis]) ** 2
    return math.sqrt(total)


# Each task's reward, and whether it ends the episode.


def _run(state: Record, params: Record, action: Array) -> tuple[float, bool]:
    return _progress(state, params, action, floats_at(params.qpos)[0]), False


def _is_upright(params: Record) -> bool:
    qpos = floats_at(params.qpos)
    return _between(qpos[1], params.healthy_z_range) & _between(qpos[2], params.healthy_angle_range)


def _walk(state: Record, params: Record, action: Array) -> tuple[float, bool]:
    return _with_health(params, _run(state, params, action)[0], _is_upright(params))


def _hop(state: Record, params: Record, action: Array) -> tuple[float, bool]:
    is_healthy = _is_upright(params) and _all_between(params, 2, params.healthy_state_range)
    return _with_health(params, _run(state, params, action)[0], is_healthy)


def _ant(state: Record, params: Record, action: Array) -> tuple[float, bool]:
    reward = _progress(state, params, action, floats_at(params.xpos)[3 * params.bodies[0]])
    reward -= params.contact_cost_weight * _squared_forces(params, params.contact_force_range)
    height = floats_at(params.qpos)[2]
    is_level = _clipped(height, params.healthy_z_range) == height
    return _with_health(params, reward, is_level and _all_between(params, 0, (-math.inf, math.inf)))


def _humanoid(state: Record, params: Record, action: Array) -> tuple[float, bool]:
    x = 0.0
    for body in range(params.nbody):
        x += params.mass_shares[body] * floats_at(params.xipos)[3 * body]
    contact = params.contact_cost_weight * _squared_forces(params, (-math.inf, math.inf))
    reward = _progress(state, params, action, x) - _clipped(contact, params.contact_cost_range)
    return _with_health(params, reward, _between(floats_at(params.qpos)[2], params.healthy_z_range))


def _stand_up(state: Record, params: Record, action: Array) -> tuple[float, bool]:
    impact = params.impact_cost_weight * _squared_forces(params, (-math.inf, math.inf))
    costs = params.ctrl_cost_weight * _effort(action) + _clipped(impact, params.impact_cost_range)
    return floats_at(params.qpos)[2] * params.frame_skip / params.dt - costs + 1, False


def _balance(state: Record, params: Record, action: Array) -> tuple[float, bool]:
    is_up = abs(floats_at(params.qpos)[1]) <= 0.2 and _all_between(params, 0, (-math.inf, math.inf))
    return 1.0 * is_up, not is_up


def _balance_two(state: Record, params: Record, action: Array) -> tuple[float, bool]:
    tip, qvel = floats_at(params.site_xpos), floats_at(params.qvel)
    costs = 0.01 * tip[0] ** 2 + (tip[2] - 2) ** 2 + 0.001 * qvel[1] ** 2 + 0.005 * qvel[2] ** 2
    return params.healthy_reward * (tip[2] > 1) - costs, tip[2] <= 1


def _reach(state: Record, params: Record, action: Array) -> tuple[float, bool]:
    cost = params.reward_control_weight * _effort(action)
    return -cost - params.reward_dist_weight * _distance(params, 0, 1), False


def _push(state: Record, params: Record, action: Array) -> tuple[float, bool]:
    near = params.reward_near_weight * _distance(params, 0, 2)
    return _reach(state, params, action)[0] - near, False


class _Task(NamedTuple):
    reward_of: Callable[..., tuple[float, bool]]
    settings: tuple[str, ...]  # the environment's attributes, without their underscore
    bodies: Callable[[Any], tuple[Any, ...]] = lambda _: (0,)


_MOVING = "forward_reward_weight", "ctrl_cost_weight"
_HEALTH = *_MOVING, "healthy_reward", "terminate_when_unhealthy", "healthy_z_range"
_REACHING = "reward_control_weight", "reward_dist_weight"
_ANT = *_HEALTH, "contact_cost_weight", "contact_force_range"
TASKS = {  # by the module of the environment's class
    "half_cheetah_v5": _Task(_run, _MOVING),
    "swimmer_v5": _Task(_run, _MOVING),
    "walker2d_v5": _Task(_walk, (*_HEALTH, "healthy_angle_range")),
    "hopper_v5": _Task(_hop, (*_HEALTH, "healthy_angle_range", "healthy_state_range")),
    "ant_v5": _Task(_ant, _ANT, lambda env: (env._main_body,)),
    "humanoid_v5": _Task(_humanoid, (*_HEALTH, "contact_cost_weight", "contact_cost_range")),
    "humanoidstandup_v5": _Task(
        _stand_up, ("ctrl_cost_weight", "impact_cost_weight", "impact_cost_range")
    ),
    "inverted_pendulum_v5": _Task(_balance, ()),
    "inverted_double_pendulum_v5": _Task(_balance_two, ("healthy_reward",)),
    "reacher_v5": _Task(_reach, _REACHING, lambda _: ("fingertip", "target")),
    "pusher_v5": _Task(
        _push, (*_REACHING, "reward_near_weight"), lambda _: ("object", "goal", "tips_arm")
    ),
}


def _step_of(reward_of: Any) -> Any:
    def step(state: Record, params: Record, action: Array, rng: Any, rewards: Array) -> int:
        engine = (params.model, params.data)
        physics = (address_of(state.physics), params.integration)
        call_c(params.mj_setState, engine + physics)
        for index in range(len(action)):
            floats_at(params.ctrl)[index] = action[index]
        for _ in range(params.frame_skip):
            call_c(params.mj_step, engine)
        call_c(params.mj_getState, engine + physics)
        rewards[0], ends = reward_of(state, params, action)
        return ENDED if ends else 0

    return step


@functools.cache
def _function_addresses() -> dict[str, int | None]:
    import mujoco

    found = [path for name in _LIBRARIES for path in Path(mujoco.__file__).parent.glob(name)]
    if not found:
        raise Unmodelled("MuJoCo's C library is not in its Python package")
    library = ctypes.CDLL(str(found[0]))
    return {name: ctypes.cast(getattr(library, name), ctypes.c_void_p).value for name in _FUNCTIONS}


class Mujoco(Rules):
    """It holds a copy of the model, so a changed model needs a new twin."""

    def __init__(self, env: Any, task: str) -> None:
        import mujoco

        _function_addresses()  # raises `Unmodelled` if the library is missing
        self._task = task
        self._model = copy.copy(env.model)
        self.action_space = env.action_space
        self._integration = int(mujoco.mjtState.mjSTATE_INTEGRATION)
        size = mujoco.mj_stateSize(self._model, self._integration)
        self.state = [("physics", np.float64, (size,)), ("x", np.float64)]
        self.step = _step_of(TASKS[task].reward_of)
        addresses = dict.fromkeys(("model", "data", *_FUNCTIONS, *_RESULTS), 0)
        self.params = addresses | self._numbers(env)

    def _numbers(self, env: Any) -> dict[str, Any]:
        model = self._model
        task = TASKS[self._task]
        counts = self._integration, int(env.frame_skip), model.nq, model.nv, model.nbody
        numbers = {name: np.array(getattr(env, f"_{name}"), float) for name in task.settings}
        return {
            **dict(zip(_COUNTS, counts, strict=True)),
            **numbers,
            "dt": float(env.dt),
            "bodies": [model.body(body).id for body in task.bodies(env)],
            "mass_shares": model.body_mass / model.body_mass.sum(),
        }

    def read(self, env: Any, state: Any, params: Any) -> None:
        import mujoco

        if any(getattr(mujoco, name)() is not None for name in _callbacks()):
            raise Unmodelled("one of MuJoCo's callbacks is set")
        for name, value in self._numbers(env).items():
            params[name] = value
        mujoco.mj_getState(env.model, env.data, state.physics, self._integration)
        reward_of = TASKS[self._task].reward_of
        data = env.data
        if reward_of is _ant:
            state.x = data.xpos[params.bodies[0], 0]
        elif reward_of is _humanoid:
            state.x = params.mass_shares @ data.xipos[:, 0]
        elif "forward_reward_weight" in self.params:
            state.x = data.qpos[0]

    def _bind(self) -> Callable[[Any], None]:
        import mujoco

        model = self._model
        data = mujoco.MjData(self._model)

        def write_addresses(params: Any) -> None:
            params.model, params.data = model._address, data._address
            results = {name: getattr(data, name).ctypes.data for name in _RESULTS}
            for name, start in (_function_addresses() | results).items():
                params[name] = start

        return write_addresses


@functools.cache
def _callbacks() -> list[str]:
    import mujoco

    return [
        name for name in dir(mujoco) if name.startswith("get_mjcb_") and name != "get_mjcb_time"
    ]

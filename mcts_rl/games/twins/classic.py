"""The classic control tasks, from their published equations, with Gymnasium's rewards."""

import math
from typing import Any

import numpy as np

from mcts_rl.compile.jit import Array, Record
from mcts_rl.games.rules.base import Rules
from mcts_rl.games.twins.twin import Unmodelled, copy_attributes
from mcts_rl.search.protocols import ENDED


def _reals(*names: str) -> list[tuple[str, Any]]:
    return [(name, np.float64) for name in names]


def _within(value: float, limit: float) -> float:
    return min(max(value, -limit), limit)


def _wrapped(angle: float) -> float:
    """From -pi to pi."""
    return angle - 2 * math.pi * np.rint(angle * (0.5 / math.pi))


class _Classic(Rules):
    """`copied` names the parameters that are plain attributes of the environment."""

    copied: tuple[str, ...]

    def __init__(self, env: Any) -> None:
        self.action_space, self.observation_space = env.action_space, env.observation_space

    def read(self, env: Any, state: Any, params: Any) -> None:
        copy_attributes(env, params, self.copied)
        for (name, _), value in zip(self.state, env.state, strict=True):
            state[name] = value


class CartPole(_Classic):
    """Barto, Sutton and Anderson (1983), without friction."""

    state = _reals("x", "speed", "angle", "spin")
    copied = (
        *("gravity", "masspole", "total_mass", "length", "polemass_length", "force_mag", "tau"),
        *("x_threshold", "theta_threshold_radians"),
    )
    params = [*_reals(*copied), ("is_explicit", bool), ("punishes", bool)]

    def read(self, env: Any, state: Any, params: Any) -> None:
        super().read(env, state, params)
        params.is_explicit = env.kinematics_integrator == "euler"
        params.punishes = env._sutton_barto_reward

    @staticmethod
    def step(state: Record, params: Record, action: Any, rng: Any, rewards: Array) -> int:
        sine, cosine, per_mass = math.sin(state.angle), math.cos(state.angle), 1 / params.total_mass
        push = params.force_mag * (2 * action - 1) + params.polemass_length * state.spin**2 * sine
        push *= per_mass
        inertia = params.length * (4 / 3 - params.masspole * per_mass * cosine**2)
        turning = (params.gravity * sine - cosine * push) / inertia
        speed = state.speed + params.tau * (
            push - params.polemass_length * per_mass * turning * cosine
        )
        spin = state.spin + params.tau * turning
        state.x += params.tau * (state.speed if params.is_explicit else speed)
        state.angle += params.tau * (state.spin if params.is_explicit else spin)
        state.speed, state.spin = speed, spin
        fell = (
            abs(state.x) > params.x_threshold or abs(state.angle) > params.theta_threshold_radians
        )
        rewards[0] = (-1.0 if fell else 0.0) if params.punishes else 1.0
        return ENDED if fell else 0

    @staticmethod
    def observe(state: Record, params: Record, player: int, out: Array) -> None:
        out[0], out[1], out[2], out[3] = state.x, state.speed, state.angle, state.spin


def _acrobot_accelerations(
    params: Record, torque: float, first: float, second: float, spin: float, second_spin: float
) -> tuple[float, float]:
    """Sutton and Barto (1998), section 11.3. Sutton (1996) leaves out the centrifugal term."""
    gravity, inner, outer = 9.8, params.LINK_COM_POS_1, params.LINK_COM_POS_2
    mass, length = params.LINK_MASS_2, params.LINK_LENGTH_1
    coupling = mass * length * outer
    along, across = coupling * math.cos(second), coupling * math.sin(second)
    own = mass * outer**2 + params.LINK_MOI
    shared = own + along
    whole = params.LINK_MASS_1 * inner**2 + mass * length**2 + params.LINK_MOI + shared + along
    outer_weight = mass * outer * gravity * math.sin(first + second)
    load = outer_weight - across * second_spin * (second_spin + 2 * spin)
    load += (params.LINK_MASS_1 * inner + mass * length) * gravity * math.sin(first)
    centrifugal = across * spin**2 if params.is_book else 0.0
    ratio = shared / whole
    second_rate = (torque + ratio * load - centrifugal - outer_weight) / (own - ratio * shared)
    return -(shared * second_rate + load) / whole, second_rate


class Acrobot(_Classic):
    state = _reals("first", "second", "spin", "second_spin")
    copied = (
        *("dt", "LINK_LENGTH_1", "LINK_MASS_1", "LINK_MASS_2", "LINK_COM_POS_1", "LINK_COM_POS_2"),
        *("LINK_MOI", "MAX_VEL_1", "MAX_VEL_2", "torque_noise_max"),
    )
    params = [*_reals(*copied), ("torques", np.float64, 3), ("is_book", bool)]

    def __init__(self, env: Any) -> None:
        super().__init__(env)
        self._draws_random = bool(env.torque_noise_max > 0)

    def read(self, env: Any, state: Any, params: Any) -> None:
        super().read(env, state, params)
        params.torques = env.AVAIL_TORQUE
        params.is_book = env.book_or_nips != "nips"
        if self._draws_random != (env.torque_noise_max > 0):
            raise Unmodelled("its noise was turned on or off")

    @staticmethod
    def step(state: Record, params: Record, action: Any, rng: Any, rewards: Array) -> int:
        """One step of the fourth-order Runge-Kutta method."""
        torque, noise = params.torques[action], params.torque_noise_max
        if noise > 0:
            torque += rng.uniform(-noise, noise)
        start = state.first, state.second, state.spin, state.second_spin
        rates = total = 0.0, 0.0, 0.0, 0.0
        for reach, weight in ((0.0, 1.0), (0.5, 2.0), (0.5, 2.0), (1.0, 1.0)):
            first, second, spin, second_spin = _moved(start, rates, reach * params.dt)
            one, other = _acrobot_accelerations(params, torque, first, second, spin, second_spin)
            rates = spin, second_spin, one, other
            total = _moved(total, rates, weight)
        first, second, spin, second_spin = _moved(start, total, params.dt / 6)
        state.first, state.second = _wrapped(first), _wrapped(second)
        state.spin = _within(spin, params.MAX_VEL_1)
        state.second_spin = _within(second_spin, params.MAX_VEL_2)
        if math.cos(state.first) + math.cos(state.first + state.second) < -1:
            return ENDED
        rewards[0] = -1.0
        return 0

    @staticmethod
    def observe(state: Record, params: Record, player: int, out: Array) -> None:
        out[0], out[1] = math.cos(state.first), math.sin(state.first)
        out[2], out[3] = math.cos(state.second), math.sin(state.second)
        out[4], out[5] = state.spin, state.second_spin


def _moved(point: Any, rates: Any, time: float) -> tuple[float, float, float, float]:
    a, b, c, d = point
    return a + time * rates[0], b + time * rates[1], c + time * rates[2], d + time * rates[3]


def _drive(state: Record, params: Record, push: float, gravity: float) -> bool:
    """Moore (1990). Return whether the car has reached its goal."""
    state.speed = _within(state.speed + push - gravity * math.cos(3 * state.x), params.max_speed)
    state.x = min(max(state.x + state.speed, params.min_position), params.max_position)
    if state.x == params.min_position:
        state.speed = max(state.speed, 0.0)
    return state.x >= params.goal_position and state.speed >= params.goal_velocity


_TRACK = "min_position", "max_position", "max_speed", "goal_position", "goal_velocity"


class MountainCar(_Classic):
    state = _reals("x", "speed")
    copied: tuple[str, ...] = *_TRACK, "force", "gravity"
    params = _reals(*copied)

    @staticmethod
    def step(state: Record, params: Record, action: Any, rng: Any, rewards: Array) -> int:
        rewards[0] = -1.0
        return ENDED if _drive(state, params, (action - 1) * params.force, params.gravity) else 0

    @staticmethod
    def observe(state: Record, params: Record, player: int, out: Array) -> None:
        out[0], out[1] = state.x, state.speed


class ContinuousMountainCar(MountainCar):
    copied = *_TRACK, "min_action", "max_action", "power"
    params = _reals(*copied)

    @staticmethod
    def step(state: Record, params: Record, action: Any, rng: Any, rewards: Array) -> int:
        push = min(max(action[0], params.min_action), params.max_action) * params.power
        arrived = _drive(state, params, push, 0.0025)
        state.x = np.float32(state.x)  # Gymnasium rounds both to float32
        state.speed = np.float32(state.speed)
        rewards[0] = 100.0 * arrived - 0.1 * action[0] ** 2
        return ENDED if arrived else 0


class Pendulum(_Classic):
    """A uniform rod that turns about one end. Its angle is 0 when it is upright."""

    state = _reals("angle", "spin")
    copied = "g", "m", "l", "dt", "max_speed", "max_torque"
    params = _reals(*copied)

    @staticmethod
    def step(state: Record, params: Record, action: Any, rng: Any, rewards: Array) -> int:
        torque = _within(action[0], params.max_torque)
        rewards[0] = -(_wrapped(state.angle) ** 2 + 0.1 * state.spin**2 + 0.001 * torque**2)
        turning = 1.5 * params.g / params.l * math.sin(state.angle)
        turning += 3 / (params.m * params.l**2) * torque
        state.spin = _within(state.spin + params.dt * turning, params.max_speed)
        state.angle += params.dt * state.spin
        return 0

    @staticmethod
    def observe(state: Record, params: Record, player: int, out: Array) -> None:
        out[0], out[1], out[2] = math.cos(state.angle), math.sin(state.angle), state.spin

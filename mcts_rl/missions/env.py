"""The time-slot problem as a Gymnasium environment."""

import itertools
import math
from typing import Any

import gymnasium as gym
import numpy as np

from mcts_rl.compile.jit import Array, Record, as_int64, inlined, kernel
from mcts_rl.envs.conventions import METADATA, action_number, check_render_mode
from mcts_rl.errors import EnvError, SettingError
from mcts_rl.files import PathLike
from mcts_rl.missions import rules
from mcts_rl.missions.arcs import new_arcs
from mcts_rl.missions.grid import PLANETS, Grid, action_count, epoch_at, lay_out
from mcts_rl.missions.itinerary import events_of, path_between, timetable
from mcts_rl.missions.mission import FLYBY
from mcts_rl.missions.mission_file import read_mission
from mcts_rl.missions.orbits import paths
from mcts_rl.missions.orbits.planets import NAMES, hohmann_days, longitude, state
from mcts_rl.missions.orbits.vectors import cross, dot, length, scaled, vector
from mcts_rl.missions.rules import (
    ARRIVAL,
    COMPLETE,
    DEPARTURE,
    destination,
    kind_at,
    leg_start,
    open_slots,
)
from mcts_rl.missions.training import fit_missions
from mcts_rl.missions.world import MissionWorld
from mcts_rl.worlds.registry import WORLDS

_SIDE = 480  # pixels
_SPACE, _ORBIT, _PATH = (12, 14, 28), (70, 80, 110), (255, 140, 60)
_SUN, _PLANET = (255, 220, 90), (150, 200, 255)
_NEXT = ("Choose when to leave", "Choose a planet", "Choose when to arrive", "Complete", "Failed")

WORLDS.insert(0, MissionWorld)


class TrajectoryEnv(gym.Env[Array, Any]):
    """See docs/missions.md for the options, actions, observations and rewards."""

    metadata = METADATA
    _fit_own_prior = staticmethod(fit_missions)

    def __init__(
        self,
        mission: PathLike = "cassini",
        *,
        resolution: float | None = None,
        render_mode: str | None = None,
    ) -> None:
        self.render_mode = check_render_mode(render_mode)
        self.mission = read_mission(mission, resolution)
        self._grid, self._arcs = lay_out(self.mission), new_arcs(0)
        self._flights = np.array([rules.new_flight(self._grid)])
        self.action_space = gym.spaces.Discrete(action_count(self.mission))
        self.observation_space = gym.spaces.Box(-1, 1, (OBSERVATION_SIZE,), np.float32)

    @property
    def flight(self) -> Any:
        return self._flights[0]

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        if options:
            raise SettingError(f"a mission takes no reset options, not {options!r}")
        super().reset(seed=seed)
        self._flights[0] = rules.new_flight(self._grid)
        return self._report()

    def step(self, action: Any) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        if self._is_over():
            raise EnvError("the mission is over; reset the environment")
        action, mask = action_number(action), self.action_masks()
        if illegal := not (0 <= action < len(mask) and mask[action]):
            reward = rules.fail(self._grid, self.flight)
        else:
            reward = rules.play(self._grid, self._arcs, self.flight, action)
        observation, info = self._report()
        return observation, reward + 0.0, self._is_over(), False, info | {"illegal_action": illegal}

    def action_masks(self) -> Array:
        """int8 [actions]: 1 for each legal action."""
        mask = np.zeros(self.action_space.n, np.int8)  # type: ignore[attr-defined]
        if not self._is_over():
            actions = np.empty(len(mask), np.int32)
            mask[actions[: rules.legal(self._grid, self.flight, actions)]] = 1
        return mask

    def get_state(self) -> bytes:
        return self._flights.tobytes()

    def set_state(self, state: bytes) -> None:
        self._flights.view(np.uint8)[:] = np.frombuffer(state, np.uint8)

    def render(self) -> Any:
        if self.render_mode == "rgb_array":
            return self._picture()
        lines = [*timetable(events_of(self._grid, self.flight)), _NEXT[self.flight["phase"]], ""]
        if self.render_mode == "human":
            print("\n".join(lines))
        return "\n".join(lines) if self.render_mode == "ansi" else None

    def _is_over(self) -> bool:
        return bool(self.flight["phase"] >= rules.COMPLETE)

    def _report(self) -> tuple[Array, dict[str, Any]]:
        if self.render_mode == "human":
            self.render()
        observation = np.zeros(OBSERVATION_SIZE, np.float32)
        observe(self._grid, self.flight, observation)
        return observation, {
            "action_mask": self.action_masks(),
            "to_play": 0,
            "delta_v": float(self.flight["spent"]),
            "is_success": bool(self.flight["phase"] == rules.COMPLETE),
        }

    def _picture(self) -> Array:
        """uint8 [height, width, 3]: the flight so far, from the north."""
        stops, events = self.mission.stops, events_of(self._grid, self.flight)
        bodies = {body for stop in stops for body in (stop.body, *stop.via)}
        orbits = np.concatenate([paths.orbit(body, stops[0].stay[0]) for body in bodies])
        picture, reach = np.full((_SIDE, _SIDE, 3), _SPACE, np.uint8), 1.1 * abs(orbits).max()

        def dots(points: Array, radius: int, colour: tuple[int, int, int]) -> None:
            disc = np.argwhere(np.hypot(*np.indices((2 * radius + 1,) * 2) - radius) < radius + 0.5)
            centres = np.round((points[:, None, 1::-1] * (-1, 1) / reach + 1) * _SIDE / 2)
            pixels = (centres.clip(-_SIDE, 2 * _SIDE).astype(int) + disc - radius).reshape(-1, 2)
            picture[tuple(pixels[((pixels >= 0) & (pixels < _SIDE)).all(axis=1)].T)] = colour

        dots(orbits, 0, _ORBIT)
        dots(np.zeros((1, 3)), 3, _SUN)
        for start, end in itertools.pairwise(events):
            dots(path_between(start, end), 1, _PATH)
        for event in events:
            dots(paths.place(NAMES.index(event.body), event.epoch)[None], 3, _PLANET)
        return picture


_PHASE, _PROGRESS, _FUEL, _VELOCITY, _SLOTS, _HERE = 0, 3, 7, 9, 12, 15
_THERE, _ANGLES = _HERE + PLANETS, _HERE + 2 * PLANETS
OBSERVATION_SIZE = _ANGLES + 2 * PLANETS
_BRISK = 10_000.0  # m/s


@inlined
def _squashed(ratio: float) -> float:
    return ratio / (1 + abs(ratio))


@kernel
def observe(grid: Grid, flight: Record, out: Array) -> None:
    """Write to `out`, which arrives full of zeros."""
    here, now = as_int64(flight.bodies[flight.last]), flight.departures[flight.last]
    opening, span = grid.stops[0].stay[0], 0.0
    for stop in grid.stops:
        span += stop.days[1] + stop.stay[1]
    now = max(now, opening)
    out[_HERE + here] = 1
    out[_PROGRESS] = (flight.stop - 1) / (len(grid.stops) - 1)
    out[_PROGRESS + 1] = min((now - opening) / (span - opening), 1.0)
    out[_FUEL], out[_FUEL + 1] = _squashed(flight.spent / _BRISK), 1 - flight.spent / grid.budget
    for body in range(PLANETS):
        angle = 2 * math.pi * (longitude(body, now) - (body != here) * longitude(here, now))
        out[_ANGLES + 2 * body], out[_ANGLES + 2 * body + 1] = math.cos(angle), math.sin(angle)
    if flight.phase >= COMPLETE:
        return

    stop, there = grid.stops[flight.stop], destination(grid, flight)
    out[_PHASE + flight.phase] = out[_THERE + there] = 1
    out[_PROGRESS + 2] = (now - leg_start(flight)) / stop.days[1] if flight.flybys else 0.0
    out[_PROGRESS + 3] = (stop.max_flybys - flight.flybys) / max(stop.max_flybys, 1)
    if kind_at(grid, flight, flight.last) == FLYBY:
        position, velocity = state(here, now)
        outward, normal = scaled(1 / length(position), position), cross(position, velocity)
        normal = scaled(1 / length(normal), normal)
        for index, axis in enumerate((outward, cross(normal, outward), normal)):
            out[_VELOCITY + index] = _squashed(dot(vector(flight.arriving), axis) / _BRISK)
    if flight.phase in (DEPARTURE, ARRIVAL):
        slots, usual = open_slots(grid, flight), hohmann_days(here, there)
        out[_SLOTS] = _squashed((epoch_at(slots, 0) - now) / usual)
        out[_SLOTS + 1] = _squashed((epoch_at(slots, slots.size - 1) - now) / usual)
        out[_SLOTS + 2] = _squashed(slots.days / usual)

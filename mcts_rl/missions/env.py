"""A mission on fixed time slots, as a Gymnasium environment."""

import dataclasses
import itertools
from typing import Any

import gymnasium as gym
import numpy as np

from mcts_rl.compile.jit import Array, compiled
from mcts_rl.envs.conventions import METADATA, action_number, check_render_mode
from mcts_rl.errors import EnvError, SettingError
from mcts_rl.files import PathLike
from mcts_rl.missions import rules
from mcts_rl.missions.arcs import new_arcs
from mcts_rl.missions.flight import COMPLETE, is_over, new_flight
from mcts_rl.missions.grid import action_count, lay_out
from mcts_rl.missions.itinerary import events_of, path_between, timetable
from mcts_rl.missions.mission import ANY
from mcts_rl.missions.mission_file import read_mission
from mcts_rl.missions.observations import OBSERVATION_SIZE, observe
from mcts_rl.missions.orbits import paths
from mcts_rl.missions.orbits.kepler import AU
from mcts_rl.missions.targets import new_targets
from mcts_rl.missions.training import fit_missions
from mcts_rl.missions.world import MissionWorld
from mcts_rl.worlds.registry import WORLDS

_SIDE = 480  # pixels
_SPACE, _ORBIT, _PATH = (12, 14, 28), (70, 80, 110), (255, 140, 60)
_SUN, _PLANET = (255, 220, 90), (150, 200, 255)
_PHASE_TEXTS = (
    "Choose when to leave",
    "Choose a planet",
    "Choose when to arrive",
    "Complete",
    "Failed",
    "Choose a body",
)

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
        read = read_mission(mission, resolution)
        self.mission = dataclasses.replace(
            read, revolutions=read.revolutions or 0, resonances=False
        )
        self._grid = lay_out(self.mission)
        self._rules = self._grid, new_arcs(0), new_targets(self.mission, 16)
        self._flights = np.array([new_flight(self._grid)])
        self.action_space = gym.spaces.Discrete(action_count(self.mission))
        self.observation_space = gym.spaces.Box(-1, 1, (OBSERVATION_SIZE,), np.float32)

    @property
    def flight(self) -> Any:
        return self._flights[0]

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        if options:
            raise SettingError(f"a mission takes no reset options; leave out {options!r}")
        super().reset(seed=seed)
        self._flights[0] = new_flight(self._grid)
        return self._report()

    def step(self, action: Any) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        if self._is_over():
            raise EnvError("the mission is over; reset the environment")
        action = action_number(action)
        mask = self.action_masks()
        if illegal := not (0 <= action < len(mask) and mask[action]):
            reward = compiled(rules.fail)(self._grid, self.flight)
        else:
            reward = compiled(rules.play)(*self._rules, self.flight, action)
        observation, info = self._report()
        return observation, reward + 0.0, self._is_over(), False, info | {"illegal_action": illegal}

    def action_masks(self) -> Array:
        """int8 [actions]: 1 for each legal action."""
        mask = np.zeros(self.action_space.n, np.int8)  # type: ignore[attr-defined]
        if not self._is_over():
            actions = np.empty(len(mask), np.int32)
            mask[actions[: compiled(rules.legal)(*self._rules, self.flight, actions)]] = 1
        return mask

    def get_state(self) -> bytes:
        return self._flights.tobytes()

    def set_state(self, state: bytes) -> None:
        self._flights.view(np.uint8)[:] = np.frombuffer(state, np.uint8)

    def render(self) -> Any:
        if self.render_mode == "rgb_array":
            return self._picture()
        lines = [
            *timetable(events_of(self.mission, self._grid, self.flight)),
            _PHASE_TEXTS[self.flight["phase"]],
            "",
        ]
        if self.render_mode == "human":
            print("\n".join(lines))
        return "\n".join(lines) if self.render_mode == "ansi" else None

    def _is_over(self) -> bool:
        return bool(is_over(self.flight))

    def _report(self) -> tuple[Array, dict[str, Any]]:
        if self.render_mode == "human":
            self.render()
        observation = np.zeros(OBSERVATION_SIZE, np.float32)
        observe(self._grid, self.flight, observation)
        return observation, {
            "action_mask": self.action_masks(),
            "to_play": 0,
            "delta_v": float(self.flight["spent"]),
            "is_success": bool(self.flight["phase"] == COMPLETE),
        }

    def _picture(self) -> Array:
        """uint8 [height, width, 3]: the flight so far, from the north."""
        stops = self.mission.stops
        events = events_of(self.mission, self._grid, self.flight)
        bodies = {body for stop in stops for body in (stop.body, *stop.via)} - {ANY}
        orbits = np.concatenate(
            [paths.orbit(self.mission.bodies[body], stops[0].stay[0]) for body in bodies]
        )
        picture = np.full((_SIDE, _SIDE, 3), _SPACE, np.uint8)
        reach = 1.1 * max(abs(orbits).max(), 2 * bool(self.mission.catalogued))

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
            dots(np.array([event.position]) / AU, 3, _PLANET)
        return picture

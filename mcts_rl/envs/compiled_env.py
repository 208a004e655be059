"""A user's `Rules` as a Gymnasium environment."""

import copy
import logging
from typing import Any

import gymnasium as gym
import numpy as np

from mcts_rl.agents.planner import Planner
from mcts_rl.compile.jit import Array
from mcts_rl.drivers.config import SearchConfig
from mcts_rl.envs.conventions import METADATA, action_number, check_seat, drawn_seat
from mcts_rl.errors import EnvError, SettingError, option, unknown
from mcts_rl.games.rules import faults
from mcts_rl.games.rules.base import Rules
from mcts_rl.games.rules.fields import Fields, fields_of
from mcts_rl.games.rules.runner import CompiledRunner, PythonRunner
from mcts_rl.rng import draw_seed
from mcts_rl.worlds.rules import layout_of

_RENDERERS = {"ansi": "text", "human": "text", "rgb_array": "picture"}
_NEEDED = "start", "step", "observe"


class CompiledEnv(gym.Env[Any, Any]):
    """Your own `Rules` as a Gymnasium environment, which a `Planner` searches in compiled code.

    With `legal`, `info["action_mask"]` and `action_masks()` give the mask. A step replaces an
    illegal action by the first legal one, and sets `info["illegal_action"]`. With several players,
    `info["to_play"]` says who moves, the reward is the mover's, and `info["rewards"]` has them all.

    Args:
        rules: an instance of your subclass of `Rules`.
        compiled: False runs the same functions as plain Python, for a debugger. So does search.
        opponent: an agent, such as "random", that plays every other seat within each step. The
            reward is then all that the caller's seat was paid.
        seat: the caller's against that opponent, from 0, or "random".
        render_mode: "ansi" or "human" if the rules have `text`, and "rgb_array" with `picture`.

    Attributes:
        state, params: the live records. You may set their fields between plans.

    Raises:
        Error: if the rules lack a part or cannot be compiled. The message names the line.
    """

    metadata = METADATA | {"action_mask": "parts"}

    def __init__(
        self,
        rules: Rules,
        *,
        compiled: bool = True,
        opponent: str | SearchConfig | None = None,
        seat: int | str = 0,
        render_mode: str | None = None,
    ) -> None:
        layout = layout_of(rules, _NEEDED)
        self.runner = CompiledRunner(layout) if compiled else PythonRunner(layout)
        modes = [mode for mode, method in _RENDERERS.items() if getattr(rules, method)]
        if render_mode is not None and render_mode not in modes:
            if render_mode not in _RENDERERS:
                raise unknown("render mode", render_mode, _RENDERERS)
            raise layout.fault(f"to render as {render_mode}, they need `{_RENDERERS[render_mode]}`")
        if opponent is not None and layout.players == 1:
            raise SettingError(f"these rules have one player; leave out {option('opponent')}")
        self.metadata = self.metadata | {"render_modes": modes}
        self.render_mode = render_mode
        self.action_space = copy.deepcopy(rules.action_space)
        self.observation_space = copy.deepcopy(rules.observation_space)
        self.opponent = opponent
        self._seat_option = check_seat(seat, layout.players)
        self._seat = 0
        self._owed = [0.0] * layout.players
        self.params_memory, self.memory = layout.new_params(rules.params), self.runner.new_state()
        self._has_reset, self._has_warned = False, False
        self._planner = None if opponent in (None, "random") else Planner(self, opponent)

    @property
    def rules(self) -> Rules:
        return self.runner.layout.rules

    @property
    def state(self) -> Fields:
        return self.runner.own(self.memory)

    @property
    def params(self) -> Fields:
        return fields_of(self.params_memory, self.runner.layout.params)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        if options:
            raise SettingError("reset takes no options here; set env.state or env.params instead")
        super().reset(seed=seed)
        for _ in range(100):
            self.memory = self.runner.start(self.params_memory, draw_seed(self.np_random))
            self._has_reset = True
            self._owed = [0.0] * len(self._owed)
            if self.opponent is not None:
                self._seat = drawn_seat(self._seat_option, len(self._owed), self.np_random)
                if self._planner:
                    self._planner.reset(seed=draw_seed(self.np_random))
                self._let_opponent_move()
            if not self.runner.header(self.memory)["over"]:
                return self._report()
        raise EnvError(
            f"every episode ends before seat {self._seat} moves; "
            f"choose another seat with {option('seat')}"
        )

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        mover, is_over = self.runner.header(self.memory).item()
        if is_over or not self._has_reset:
            raise EnvError("the episode is over or has not begun; reset the environment")
        action, is_illegal = self._made_legal(self._checked(action))
        self._play(action)
        self._let_opponent_move()
        rewards, self._owed = self._owed, [0.0] * len(self._owed)
        observation, info = self._report()
        if "action_mask" in info:
            info["illegal_action"] = is_illegal
        if "to_play" in info:
            info["rewards"] = rewards
        terminated = bool(self.runner.header(self.memory)["over"])
        return observation, rewards[mover], terminated, False, info

    def action_masks(self) -> Array | None:
        """int8: 1 for each legal action, or for each legal value of each part in turn."""
        layout = self.runner.layout
        over = self.runner.header(self.memory)["over"]
        if over or not layout.mask_size:
            return np.zeros(layout.mask_size, np.int8) if layout.mask_size else None
        return self.runner.mask(self.memory, self.params_memory)

    def render(self) -> Any:
        if self.render_mode is None:
            return None
        drawn = getattr(self.rules, _RENDERERS[self.render_mode])(self.state)
        return print(drawn) if self.render_mode == "human" else drawn

    def __getstate__(self) -> dict[str, Any]:
        """A planner holds addresses of machine code, so a copy gets a new one."""
        return vars(self) | {"_planner": None}

    def _checked(self, action: Any) -> Array:
        layout = self.runner.layout
        try:
            given = np.array(action_number(action) if layout.is_discrete else action, float)
            parts = given.reshape(layout.action.shape).ravel()
        except (TypeError, ValueError):
            parts = np.full(len(layout.first), np.nan)
        places = parts - layout.first
        if len(layout.sizes):
            places = np.where(
                (places >= 0) & (places < layout.sizes) & (places % 1 == 0), 0, np.nan
            )
        if not np.isfinite(places).all():
            raise SettingError(f"the action {action!r} is not in {self.action_space}")
        return parts

    def _made_legal(self, parts: Array) -> tuple[Array, bool]:
        layout = self.runner.layout
        is_illegal = False
        if "legal" in layout.functions:
            for part, allowed in enumerate(self._allowed()):
                if parts[part] not in allowed:
                    parts[part], is_illegal = allowed[0], True
        if is_illegal and not self._has_warned:
            self._has_warned = True
            logging.getLogger("mcts_rl").warning(
                "An illegal action was replaced by the first legal one. See the action mask."
            )
        return parts, is_illegal

    def _allowed(self) -> list[list[int]]:
        """The legal values of each part of an action."""
        layout = self.runner.layout
        mask = iter(self.runner.mask(self.memory, self.params_memory).tolist())
        spans = zip(layout.first.tolist(), layout.sizes.tolist(), strict=True)
        allowed = [[x for x in range(first, first + size) if next(mask)] for first, size in spans]
        if not all(allowed):
            raise EnvError(faults.NO_ACTION)
        return allowed

    def _play(self, parts: Any) -> None:
        layout = self.runner.layout
        action = (
            np.ravel(parts)[0] if layout.is_discrete else np.reshape(parts, layout.action.shape)
        )
        seed = draw_seed(self.np_random) if layout.draws_random else None
        rewards = self.runner.step(self.memory, self.params_memory, action, seed)
        self._owed = [owed + reward for owed, reward in zip(self._owed, rewards, strict=True)]

    def _let_opponent_move(self) -> None:
        header = self.runner.header(self.memory)
        while self.opponent is not None and not header["over"] and header["player"] != self._seat:
            if self.opponent != "random":
                seed = None if self._planner else draw_seed(self.np_random)
                self._planner = self._planner or Planner(self, self.opponent, seed=seed)
                self._play(self._planner.plan(*self._view(int(header["player"]))).action)
            elif len(self.runner.layout.sizes):
                self._play([self.np_random.choice(values) for values in self._allowed()])
            else:
                self.action_space.seed(draw_seed(self.np_random))
                self._play(self.action_space.sample())

    def _report(self) -> tuple[Any, dict[str, Any]]:
        if self.render_mode == "human":
            self.render()
        mover = int(self.runner.header(self.memory)["player"])
        return self._view(mover if self.opponent is None else self._seat)

    def _view(self, player: int) -> tuple[Any, dict[str, Any]]:
        layout = self.runner.layout
        info = dict[str, Any]()
        if layout.players > 1 and self.opponent is None:
            info["to_play"] = player
        if "legal" in layout.functions:
            info["action_mask"] = self.action_masks()
        return self.runner.observe(self.memory, self.params_memory, player), info

    def _redraw(self, rng: np.random.Generator) -> None:
        """`resample_hidden`, for a search that steps this environment."""
        self.runner.resample(self.memory, self.params_memory, draw_seed(rng))

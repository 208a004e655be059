"""A compiled game as a Gymnasium environment."""

import copy
from typing import Any

import gymnasium as gym

from mcts_rl.agents.engine import RESIGN, Engine
from mcts_rl.agents.factory import make_agent
from mcts_rl.agents.go_scoring import count_area
from mcts_rl.compile.jit import Array
from mcts_rl.drivers.config import SearchConfig
from mcts_rl.envs import rendering
from mcts_rl.envs.conventions import (
    METADATA,
    action_number,
    check_render_mode,
    check_seat,
    drawn_seat,
)
from mcts_rl.errors import EnvError, SettingError, unknown
from mcts_rl.games.contract import check_contract
from mcts_rl.games.game import Game
from mcts_rl.games.position import Position
from mcts_rl.records.replay import Referee
from mcts_rl.records.transcripts import read_moves
from mcts_rl.rng import draw_seed


class GameEnv(gym.Env[Array, Any]):
    """A compiled game as a Gymnasium environment. docs/games.md describes its observations.

    The reward is 1 for a win, -1 for a loss or an illegal move, and otherwise 0.

    Args:
        game: the rules.
        opponent: the agent that replies within each step, or None for both sides to be played
            from outside. `info["to_play"]` then says who moves, and the reward is the mover's.
        seat: 0 to move first against the opponent, 1 to move second, or "random".
        render_mode: None, "ansi", "rgb_array" or "human".

    Raises:
        Error: if a setting is unknown, or `game` lacks a part.
    """

    metadata = METADATA

    def __init__(
        self,
        game: Game,
        *,
        opponent: str | SearchConfig | None = "random",
        seat: int | str = 0,
        render_mode: str | None = None,
    ) -> None:
        check_contract(game)
        self.position = Position(game)
        self.render_mode = check_render_mode(render_mode)
        self.action_space = gym.spaces.Discrete(game.action_count)
        self.observation_space = gym.spaces.Box(
            0, game.most_observed, self.position.observe(0).shape
        )
        self.opponent = opponent
        self._seat_option = check_seat(seat, 2)
        self._seat = 0
        self._planner = None if opponent in (None, "random") else make_agent(self, opponent)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        """`options` may give a `board` to start from, and `moves` to play first."""
        position = _set_up(self.position.game, options or {})
        super().reset(seed=seed)
        self.position = position
        if self.opponent is not None:
            self._seat = drawn_seat(self._seat_option, 2, self.np_random)
            if self._planner:
                self._planner.reset(seed=draw_seed(self.np_random))
            self._let_opponent_move()
        return self._report()

    def step(self, action: Any) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        if self.position.over:
            raise EnvError("the game is over; reset the environment")
        action = action_number(action)
        illegal = action not in self.position.legal_actions().tolist()
        if illegal:
            self.position.board["over"] = True
            reward = -1.0
        else:
            reward = self.position.play(action) - self._let_opponent_move()
            counts = isinstance(self._planner, Engine) and self.position.game.may_pass
            if counts and self.position.board["passes"] == 2:
                reward = count_area(self.position).result * (1 - 2 * self._seat) + 0.0
        observation, info = self._report()
        return observation, reward, self.position.over, False, info | {"illegal_action": illegal}

    def action_masks(self) -> Array:
        """int8 [actions]: 1 for each legal action."""
        return self.position.legal_mask()

    def render(self) -> Any:
        if self.render_mode == "rgb_array":
            return rendering.picture(self.position)
        if self.render_mode == "human":
            print(rendering.text(self.position))
        return rendering.text(self.position) if self.render_mode == "ansi" else None

    def close(self) -> None:
        self._planner = None  # which ends an engine's process

    def two_sided(self) -> "GameEnv":
        """A new environment of the same game, in which the caller plays both sides."""
        other = copy.copy(self)
        other.position = Position(self.position.game)
        other._np_random = None
        other.opponent = other._planner = other.render_mode = None
        return other

    def __getstate__(self) -> dict[str, Any]:
        """A planner holds addresses of machine code, so a copy gets a new one."""
        return vars(self) | {"_planner": None}

    def _let_opponent_move(self) -> float:
        """Play on until it is the caller's turn. Return the opponent's reward."""
        reward = 0.0
        position = self.position
        while self.opponent is not None and not position.over and position.player != self._seat:
            if self.opponent == "random":
                legal = position.legal_actions()
                reward += position.play(legal[self.np_random.integers(len(legal))])
                continue
            if self._planner is None:
                self._planner = make_agent(self, self.opponent, draw_seed(self.np_random))
            if (action := self._planner.plan().action) == RESIGN:
                position.board["over"] = True
                return -1.0
            reward += position.play(action)
        return reward

    def _report(self) -> tuple[Array, dict[str, Any]]:
        if self.render_mode == "human":
            self.render()
        player = self.position.player if self.opponent is None else self._seat
        info = {"action_mask": self.action_masks(), "to_play": player}
        return self.position.observe(player), info


def _set_up(game: Game, options: dict[str, Any]) -> Position:
    if wrong := options.keys() - {"board", "moves"}:
        raise unknown("reset option", min(wrong, key=str), ("board", "moves"))
    if options.get("moves") is None:
        return Position(game, options.get("board"))
    if not isinstance(options["moves"], str):
        raise SettingError(f"moves must be text, such as 'f5 d6', not {options['moves']!r}")
    referee = Referee(game, options.get("board"))
    referee.check(read_moves(game, options["moves"]))
    return referee.position

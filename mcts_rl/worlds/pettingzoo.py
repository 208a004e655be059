"""PettingZoo's turn-based (AEC) games."""

import contextlib
import importlib
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from gymnasium.spaces import Discrete

from mcts_rl.errors import EnvError, unknown
from mcts_rl.search.protocols import ENDED
from mcts_rl.worlds.actions import Actions, actions_of
from mcts_rl.worlds.env_simulator import EnvSimulator, View
from mcts_rl.worlds.episode import Episode, Turns, finite_reward, sum_to_zero
from mcts_rl.worlds.facts import shared_action_space
from mcts_rl.worlds.gymnasium import GymWorld
from mcts_rl.worlds.masks import find_mask
from mcts_rl.worlds.snapshots.hidden import hidden_state
from mcts_rl.worlds.snapshots.layers import check_running, descends_from, episode_is_over
from mcts_rl.worlds.world import Restart, World

_IN_OPENSPIEL = "hanabi", "gin_rummy"  # card games that OpenSpiel has under the same name


def _check_supported(env: Any) -> None:
    name = getattr(env, "metadata", {}).get("name", type(env).__name__)
    has_cards = descends_from(env.unwrapped, "pettingzoo", "RLCardBase") or "hanabi" in name
    if has_cards and not hidden_state(env):
        game = name.rpartition("_v")[0]
        remedy = (
            f"try openspiel/{game}" if game in _IN_OPENSPIEL else "give it resample_hidden(rng)"
        )
        raise EnvError(f"cannot search {name}: its hidden cards cannot be redrawn; {remedy}")


def padded_mask(env: Any, agent: Any, observation: Any, info: Any, count: int) -> Any:
    """The agent's action mask or None, among the `count` actions of the player who has most."""
    mask = find_mask(observation, info, None)
    own = env.action_space(agent)
    if not isinstance(own, Discrete) or own.n == count:
        return mask
    return np.append(np.ones(own.n, bool) if mask is None else mask, np.zeros(count - own.n, bool))


def is_out(env: Any, agent: Any) -> bool:
    return agent not in env.agents or env.terminations[agent] or env.truncations[agent]


def _player_to_move(env: Any) -> int:
    if all(is_out(env, agent) for agent in env.agents):
        return ENDED
    if is_out(env, env.agent_selection):
        raise EnvError(f"{env.agent_selection} is out of the game; call env.step(None) first")
    return env.possible_agents.index(env.agent_selection)


def play_turn(env: Any, action: Any) -> list[float]:
    """Step, and then past the players who are out. Return everybody's reward."""
    env.step(action)
    rewards = [finite_reward(env.rewards.get(agent, 0)) for agent in env.possible_agents]
    for _ in env.possible_agents:
        if is_out(env, env.agent_selection) and not all(is_out(env, x) for x in env.agents):
            env.step(None)
    return rewards


class PettingZooSimulator(EnvSimulator):
    def _actions_of(self, env: Any) -> Actions:
        _check_supported(env)
        return actions_of(shared_action_space(env), env)

    def new_turns(self) -> Turns:
        return Turns(len(self.real.possible_agents))

    def view_of(self, env: Any, observation: Any, info: Any) -> View:
        check_running(env)
        if (player := _player_to_move(env)) == ENDED:
            raise episode_is_over()
        observation, info = env.observe(env.agent_selection), env.infos[env.agent_selection]
        return View(observation, self._legal_in(env, observation, info), player)

    def _legal_in(self, env: Any, observation: Any, info: Any) -> Sequence[int]:
        return self._legal_for(env, env.agent_selection, observation, info)

    def _legal_for(self, env: Any, agent: Any, observation: Any, info: Any) -> Sequence[int]:
        return self.actions.legal(padded_mask(env, agent, observation, info, self.actions.count))

    def _check_sum(self, rewards: list[float]) -> None:
        if self.turns.zero_sum and len(rewards) == 2 and not sum_to_zero(rewards):
            self.turns.zero_sum = False
            raise Restart

    def advance(self, action: int) -> list[float]:
        env = self.replica.env
        given = self.actions.value(action, self.legal_actions())
        rewards = play_turn(env, given)
        self._legal = None
        self._check_sum(rewards)
        self.player = self._mover = _player_to_move(env)
        if self.player != ENDED:
            self._observation = env.observe(env.agent_selection)
            self._info = env.infos[env.agent_selection]
        return rewards


class PettingZooEpisode(Episode):
    def __init__(self, env: Any, seed: int) -> None:
        _check_supported(env)
        self.subject = env
        self.players = len(env.possible_agents)
        self.player = self._reset(seed)
        self.returns = [0.0] * self.players
        self.rewards, self._last = [], dict[int, tuple[Any, int]]()
        self._count = getattr(shared_action_space(env), "n", 0)

    def _reset(self, seed: int) -> int:
        self.subject.reset(seed=seed)
        return _player_to_move(self.subject)

    def told(self) -> dict[str, Any]:
        if self.player not in self._last:
            return {"player": self.player}
        action, step = self._last[self.player]
        paid = sum(rewards[self.player] for rewards in self.rewards[step:])
        return {"player": self.player, "last_action": action, "reward": paid}

    def shown(self) -> tuple[Any, Any]:
        env = self.subject
        observation = env.observe(env.agent_selection)
        info = env.infos[env.agent_selection]
        return observation, padded_mask(env, env.agent_selection, observation, info, self._count)

    def play(self, action: Any) -> None:
        self._last[self.player] = action, len(self.rewards)
        self.rewards.append(self._step(action))
        self.returns = list(map(sum, zip(self.returns, self.rewards[-1], strict=True)))

    def _step(self, action: Any) -> list[float]:
        rewards = play_turn(self.subject, action)
        self.player = _player_to_move(self.subject)
        return rewards

    def mark(self) -> Any:
        return self.subject.observe(self.subject.agent_selection)


class PettingZooWorld(GymWorld):
    simulator_class = PettingZooSimulator
    foresee = World.foresee

    @staticmethod
    def accepts(env: Any) -> bool:
        return descends_from(env, "pettingzoo", "AECEnv")

    @staticmethod
    def start(env: Any, seed: int) -> Episode:
        return PettingZooEpisode(env, seed)

    def told_player(self) -> int | None:
        """The caller may also give an agent's name."""
        agents, given = self.env.possible_agents, self.told.player
        if isinstance(given, str) and given not in agents:
            raise unknown("player", given, agents)
        return agents.index(given) if isinstance(given, str) else super().told_player()

    @contextlib.contextmanager
    def visit(self, observation: Any, info: Any) -> Iterator[None]:
        """Illegal moves that are only simulated stay out of PettingZoo's log."""
        log = importlib.import_module("pettingzoo.utils.env_logger").EnvLogger
        logger, length = log.get_logger(), len(log.mqueue)
        was_disabled, logger.disabled = logger.disabled, True
        try:
            with super().visit(observation, info):
                yield
        finally:
            logger.disabled = was_disabled
            del log.mqueue[length:]

    def check_not_over(self) -> None:
        """PettingZoo records endings itself, and `view_of` checks them."""

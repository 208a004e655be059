"""PettingZoo's turn-based (AEC) games."""

import contextlib
import importlib
from collections.abc import Iterator
from typing import Any

from mcts_rl.errors import EnvError
from mcts_rl.search.protocols import ENDED
from mcts_rl.worlds.actions import Actions, actions_of
from mcts_rl.worlds.env_simulator import EnvSimulator, View
from mcts_rl.worlds.episode import Episode, Turns, cancel, finite_reward
from mcts_rl.worlds.gymnasium import GymWorld
from mcts_rl.worlds.masks import find_mask
from mcts_rl.worlds.snapshots.hidden import hidden_state
from mcts_rl.worlds.snapshots.layers import check_running, descends_from, episode_is_over
from mcts_rl.worlds.world import Restart, World


def _check_supported(env: Any) -> None:
    metadata, agents = getattr(env, "metadata", {}), env.possible_agents
    has_cards = descends_from(env.unwrapped, "pettingzoo", "RLCardBase")
    if descends_from(env, "pettingzoo", "ParallelEnv") or metadata.get("is_parallelizable"):
        fault = "its players move simultaneously"
    elif any(env.action_space(agent) != env.action_space(agents[0]) for agent in agents):
        fault = "its players have different action spaces"
    elif (has_cards or "hanabi" in metadata.get("name", "")) and not hidden_state(env):
        fault = "its hidden cards cannot be redrawn; try openspiel/leduc_poker and the like"
    else:
        return
    raise EnvError(f"cannot search {metadata.get('name', type(env).__name__)}: {fault}")


def _is_out(env: Any, agent: Any) -> bool:
    return agent not in env.agents or env.terminations[agent] or env.truncations[agent]


def _player_to_move(env: Any) -> int:
    if all(_is_out(env, agent) for agent in env.agents):
        return ENDED
    if _is_out(env, env.agent_selection):
        raise EnvError(f"{env.agent_selection} is out of the game; call env.step(None) first")
    return env.possible_agents.index(env.agent_selection)


def _play(env: Any, action: Any) -> list[float]:
    """Step, and then past the players who are out. Return everybody's reward."""
    env.step(action)
    rewards = [finite_reward(env.rewards.get(agent, 0)) for agent in env.possible_agents]
    for _ in env.possible_agents:
        if _is_out(env, env.agent_selection) and not all(_is_out(env, x) for x in env.agents):
            env.step(None)
    return rewards


class PettingZooSimulator(EnvSimulator):
    def _actions_of(self, env: Any) -> Actions:
        _check_supported(env)
        return actions_of(env.action_space(env.possible_agents[0]), env)

    def new_turns(self) -> Turns:
        return Turns(len(self.real.possible_agents))

    def view_of(self, env: Any, observation: Any, info: Any) -> View:
        check_running(env)
        if (player := _player_to_move(env)) == ENDED:
            raise episode_is_over()
        observation, info = env.observe(env.agent_selection), env.infos[env.agent_selection]
        return View(observation, self._legal_in(env, observation, info), player)

    def advance(self, action: int) -> list[float]:
        env, given = self.replica.env, self.actions.value(action, self.legal_actions())
        rewards, self._legal = _play(env, given), None
        if self.turns.zero_sum and len(rewards) == 2 and not cancel(rewards):
            self.turns.zero_sum = False
            raise Restart
        self.player = self._mover = _player_to_move(env)
        if self.player != ENDED:
            self._observation = env.observe(env.agent_selection)
            self._info = env.infos[env.agent_selection]
        return rewards


class PettingZooEpisode(Episode):
    def __init__(self, env: Any, seed: int) -> None:
        _check_supported(env)
        env.reset(seed=seed)
        self.subject, self.players = env, len(env.possible_agents)
        self.player, self.returns = _player_to_move(env), [0.0] * self.players
        self.rewards = []

    def shown(self) -> tuple[Any, Any]:
        env = self.subject
        observation = env.observe(env.agent_selection)
        return observation, find_mask(observation, env.infos[env.agent_selection], None)

    def play(self, action: Any) -> None:
        self.rewards.append(_play(self.subject, action))
        paid = zip(self.returns, self.rewards[-1], strict=True)
        self.returns, self.player = list(map(sum, paid)), _player_to_move(self.subject)

    def mark(self) -> Any:
        return self.subject.observe(self.subject.agent_selection)


class PettingZooWorld(GymWorld):
    simulator_class = PettingZooSimulator
    foresee = World.foresee

    @staticmethod
    def accepts(env: Any) -> bool:
        return any(descends_from(env, "pettingzoo", name) for name in ("AECEnv", "ParallelEnv"))

    @staticmethod
    def start(env: Any, seed: int) -> Episode:
        return PettingZooEpisode(env, seed)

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
        """PettingZoo keeps its own record of that."""

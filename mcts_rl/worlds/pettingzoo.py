"""PettingZoo's turn-based (AEC) games."""

from typing import Any

from mcts_rl.errors import EnvError
from mcts_rl.search.simulator import ENDED
from mcts_rl.worlds.env_simulator import EnvCursor, View
from mcts_rl.worlds.snapshots.hidden import hidden_state
from mcts_rl.worlds.snapshots.layers import check_running, descends_from, episode_is_over


def is_pettingzoo(env: object) -> bool:
    return any(descends_from(env, "pettingzoo", name) for name in ("AECEnv", "ParallelEnv"))


def check_supported(env: Any) -> None:
    metadata, agents = getattr(env, "metadata", {}), env.possible_agents
    if descends_from(env, "pettingzoo", "ParallelEnv") or metadata.get("is_parallelizable"):
        fault = "its players move simultaneously"
    elif len(agents) != 2:
        fault = f"it has {len(agents)} players, and only two are supported"
    elif env.action_space(agents[0]) != env.action_space(agents[1]):
        fault = "its players have different action spaces"
    elif descends_from(env.unwrapped, "pettingzoo", "RLCardBase") and not hidden_state(env):
        fault = "its hidden cards cannot be redrawn; try openspiel/leduc_poker and the like"
    elif "hanabi" in metadata.get("name", ""):
        fault = "it is cooperative, and its hidden cards cannot be redrawn"
    else:
        return
    raise EnvError(f"cannot search {metadata.get('name', type(env).__name__)}: {fault}")


def player_to_move(env: Any) -> int:
    agent = env.agent_selection
    over = (
        agent not in env.agents or any(env.terminations.values()) or any(env.truncations.values())
    )
    return ENDED if over else env.possible_agents.index(agent)


class PettingZooCursor(EnvCursor):
    players = 2

    def _action_space(self, env: Any) -> Any:
        check_supported(env)
        return env.action_space(env.possible_agents[0])

    def view_real(self, observation: Any, info: Any) -> View:
        env = self.real
        check_running(env)
        if (player := player_to_move(env)) == ENDED:
            raise episode_is_over()
        observation, info = env.observe(env.agent_selection), env.infos[env.agent_selection]
        return View(observation, self._legal_in(env, observation, info), player)

    def _step(self, action: Any) -> Any:
        env = self.replica.env
        mover, other = env.possible_agents[self.player], env.possible_agents[1 - self.player]
        env.step(action)
        gain, loss = env.rewards.get(mover, 0), env.rewards.get(other, 0)
        if abs(gain + loss) > 1e-9 * abs(gain):
            raise EnvError(f"a step paid the players {gain} and {loss}; the game must be zero-sum")
        self.player = player_to_move(env)
        if self.player != ENDED:
            self._observation = env.observe(env.agent_selection)
            self._info = env.infos[env.agent_selection]
        return gain

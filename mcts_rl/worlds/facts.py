"""What priors and records must know of any environment but a board game, without stepping it."""

from typing import Any

import numpy as np
from gymnasium import spaces

from mcts_rl.errors import EnvError, SettingError
from mcts_rl.games.rules.base import Rules
from mcts_rl.games.rules.hooks import RulesHook
from mcts_rl.priors.reading import Facts, Hooks
from mcts_rl.worlds.actions import actions_of
from mcts_rl.worlds.snapshots.layers import (
    all_layers,
    changes_observations,
    descends_from,
    has_method,
)

_ARGUMENTS = {"features": 1, "afterstate": 2}


def unwrapped(state: Any) -> Any:
    """An OpenSpiel state, without the wrapper that makes turns of simultaneous moves."""
    is_wrapped = type(state).__name__ == "TurnBasedSimultaneousState"
    return state.simultaneous_game_state().clone() if is_wrapped else state


def _openspiel_game(env: Any) -> Any:
    state = env.new_initial_state() if descends_from(env, "pyspiel", "Game") else env
    return unwrapped(state).get_game() if descends_from(state, "pyspiel", "State") else None


def _is_pettingzoo(env: Any) -> bool:
    return any(descends_from(env, "pettingzoo", name) for name in ("AECEnv", "ParallelEnv"))


def shared_action_space(env: Any) -> Any:
    """Of a PettingZoo game's players. Where their `Discrete` spaces differ, it is the largest."""
    each = [env.action_space(agent) for agent in env.possible_agents]
    if all(isinstance(x, spaces.Discrete) and x.start == each[0].start for x in each):
        return max(each, key=lambda space: space.n)
    if any(space != each[0] for space in each):
        name = getattr(env, "metadata", {}).get("name", type(env).__name__)
        raise EnvError(
            f"cannot search {name}: its players have different kinds of action space; give them "
            "all the same space, or Discrete spaces with the same start"
        )
    return each[0]


def spaces_of(env: Any) -> tuple[Any, Any]:
    """Its observation space and its action space."""
    if game := _openspiel_game(env):
        has_tensor = game.get_type().provides_observation_tensor
        size = game.observation_tensor_size if has_tensor else game.information_state_tensor_size
        is_shown = has_tensor or game.get_type().provides_information_state_tensor
        shown = spaces.Box(-np.inf, np.inf, (size() if is_shown else 0,))
        return shown, spaces.Discrete(game.num_distinct_actions())
    if _is_pettingzoo(env):
        return env.observation_space(env.possible_agents[0]), shared_action_space(env)
    return env.observation_space, env.action_space


def facts_of(env: Any, actions: Any = None) -> Facts:
    """Give its `Actions` if you have them, so that they are not made again."""
    if game := _openspiel_game(env):
        name = f"openspiel/{game.get_type().short_name}"
        return Facts(name, name, actions_of(spaces.Discrete(game.num_distinct_actions())), Hooks())
    base = env.unwrapped
    rules = base.rules if descends_from(base, "mcts_rl", "CompiledEnv") else None
    kind, spec = type(rules or base).__name__, None if rules else getattr(base, "spec", None)
    hooks = {}
    for name, count in _ARGUMENTS.items():
        owner = next((x for x in all_layers(env) if has_method(x, name, count)), None)
        if owner is None and getattr(rules, name, None) and not changes_observations(env):
            hooks[name] = hook_from(rules, name)
        elif owner is not None:
            hooks[name] = getattr(owner, name)
    if _is_pettingzoo(env):
        kind = f"pettingzoo/{getattr(env, 'metadata', {}).get('name', kind)}"
        spec = None
    actions = actions or actions_of(spaces_of(env)[1], env)
    return Facts(spec.id if spec else kind, kind, actions, Hooks(**hooks))


def hook_from(given: Any, name: str) -> Any:
    """`given` is the function, or `Rules` that have it."""
    if isinstance(given, Rules) and getattr(given, name) is not None:
        return RulesHook(given, name)
    if given is not None and (not callable(given) or isinstance(given, type)):
        raise SettingError(f"{name} must be a function, or an instance of Rules that have one")
    return given

"""Mistakes in users' rules, games and paths get a clear error."""

import copy
import pickle

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces

import mcts_rl
from mcts_rl.files import claim_output, guarding_files
from mcts_rl.games.rules.runner import CompiledRunner
from mcts_rl.games.tictactoe import TicTacToe
from mcts_rl.worlds.rules import layout_of

SOURCE = """
def step(state, params, action, rng, rewards):
    state.count += 100
    return 0
"""


class Counter(mcts_rl.Rules):
    state = [("count", np.int8), ("grid", np.int8, (2,))]
    action_space = spaces.Discrete(2)
    observation_space = spaces.Discrete(1)

    def start(state, params, rng):
        pass

    def step(state, params, action, rng, rewards):
        return mcts_rl.ENDED

    def observe(state, params, player, out):
        pass

    def resample_hidden(state, params, player, rng):
        pass


@pytest.mark.parametrize("name", ["likelihood", "rewind"])
def test_an_optional_function_that_returns_nothing_is_named(name):
    rules = type("Silent", (Counter,), {name: lambda state, params, given: None})()
    with pytest.raises(mcts_rl.Error, match=f"`{name}` returns nothing"):
        CompiledRunner(layout_of(rules, ())).kernels[name]


@pytest.mark.parametrize(
    "clone", [copy.copy, copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))]
)
def test_the_state_of_rules_can_be_copied(clone):
    env = mcts_rl.CompiledEnv(Counter(), compiled=False)
    env.state.count = 3
    kept = clone(env.state)
    kept.count += 1
    kept.grid[0] = 1
    assert (kept.count, env.state.count, env.state.grid[0]) == (4, 3, 0)


def test_an_overflow_names_its_line_whatever_the_module_is_called():
    exec(compile(SOURCE, "mine.py", "exec"), names := {"__name__": "my_mcts_rl_rules"})
    rules = type("Overflowing", (Counter,), {"step": names["step"]})()
    with pytest.raises(mcts_rl.Error, match=r"mine\.py, line 3"):
        mcts_rl.check(mcts_rl.CompiledEnv(rules))


@pytest.mark.parametrize(("path", "cause"), [(3, "save must be a file"), ("a\0b", "cannot write")])
def test_an_output_must_be_a_path(path, cause):
    with guarding_files(), pytest.raises(mcts_rl.Error, match=cause):
        claim_output("save", path)


def test_a_games_rollout_must_be_compiled():
    members = {"__module__": __name__, "rollout": lambda board, rng, moves: (0.0, 0)}
    with pytest.raises(mcts_rl.Error, match="`rollout` must be a function compiled"):
        mcts_rl.GameEnv(type("Broken", (TicTacToe,), members)())


def test_a_command_prints_a_fault_in_rules_on_its_three_lines(command, monkeypatch):
    def step(state, params, action, rng, rewards):
        return state.cuont

    rules = type("Mistyped", (Counter,), {"step": step})
    spec = gym.envs.registration.EnvSpec("Mistyped-v0", lambda: mcts_rl.CompiledEnv(rules()))
    monkeypatch.setitem(gym.registry, spec.id, spec)
    *_, place, source, advice = command("check", spec.id).err.splitlines()
    assert place.startswith("error: cannot compile")
    assert source.strip() == "return state.cuont"
    assert "did you mean count" in advice

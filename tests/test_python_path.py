"""A Python environment in several processes, and with functions that take batches."""

import sys

import cloudpickle
import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces

import mcts_rl
from mcts_rl import Batched, Planner


class Ladder(gym.Env):
    """Action 1 climbs a rung, if it does not slip. The last of four steps pays the height."""

    action_space = spaces.Discrete(3)
    observation_space = spaces.Dict(height=spaces.Discrete(5), steps=spaces.Discrete(5))

    def __init__(self, slip=0.0):
        self.slip, self.worth = slip, 1.0

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.height = self.steps = 0
        return {"height": 0, "steps": 0}, {}

    def step(self, action):
        self.height += action == 1 and not (self.slip and self.np_random.random() < self.slip)
        self.steps += 1
        seen, ended = {"height": self.height, "steps": self.steps}, self.steps == 4
        return seen, self.worth * self.height * ended, ended, False, {}


@pytest.fixture(autouse=True, scope="module")
def _sent_by_value():
    """Another process cannot import a test's module."""
    cloudpickle.register_pickle_by_value(sys.modules[__name__])
    yield
    cloudpickle.unregister_pickle_by_value(sys.modules[__name__])


def test_processes_share_a_search_and_follow_the_environment():
    env = gym.wrappers.TransformReward(Ladder(0.25), lambda reward: 2 * reward)
    planner, view = Planner(env, "uct:workers=2", simulations=4000, seed=0), env.reset(seed=0)
    first = planner.plan(*view)
    assert (first.action, first.simulations, first.visits.sum()) == (1, 4000, 4000)
    planner.reset(seed=0)
    assert planner.plan(*view).visits.tolist() == first.visits.tolist()
    env.unwrapped.steps, env.unwrapped.height, env.unwrapped.worth = 3, 2, -1.0
    assert planner.plan().value == -4


def test_processes_search_openspiel_and_pettingzoo():
    import pyspiel
    from pettingzoo.classic import tictactoe_v3

    state, env = pyspiel.load_game("tic_tac_toe").new_initial_state(), tictactoe_v3.env()
    env.reset()
    for game, play in ((state, state.apply_action), (env, env.step)):
        planner = Planner(game, "uct:workers=2,reuse=false", simulations=100, seed=0)
        for action in (0, 4, 1, 5):
            play(action)
        assert (plan := planner.plan()).action == 2
        assert plan.visits.sum() == 100


def test_state_that_cannot_be_sent_is_refused_with_a_remedy():
    env = gym.make("ale_py:ALE/Pong-v5")
    env.reset(seed=0)
    with pytest.raises(mcts_rl.Error, match="leave out threads"):
        Planner(env, "uct:workers=2,horizon=2", simulations=4).plan()


@pytest.mark.parametrize("slip", [0, 0.25])
def test_batched_functions_see_many_leaves(slip):
    env, sizes = Ladder(slip), []

    def value(seen):
        sizes.append(len(seen["height"]))
        return seen["height"] + (1 - slip) * (4 - seen["steps"])

    def prior(seen):
        return np.tile([0.2, 0.5, 0.3], (len(seen["steps"]), 1))

    functions = {"value": Batched(value), "prior": Batched(prior)}
    planner = Planner(env, "puct:batch=8,horizon=2", simulations=400, seed=0, **functions)
    plan = planner.plan(*env.reset(seed=0))
    assert (plan.action, plan.visits.sum(), max(sizes)) == (1, 400, 8)
    assert plan.priors == pytest.approx([0.2, 0.5, 0.3])
    assert plan.value == pytest.approx(4 * (1 - slip), abs=0.3)
    assert len(sizes) < 80


def test_a_batched_value_guides_a_board_game():
    env = gym.make("mcts_rl/TicTacToe-v0", opponent=None)
    centre = Batched(lambda boards: 0.5 * (boards[:, 0, 1, 1] - boards[:, 1, 1, 1]))
    assert Planner(env, "uct", value=centre, simulations=200, seed=0).plan(*env.reset()).action == 4


def test_a_batch_needs_a_row_for_each_observation():
    env = Ladder()
    with pytest.raises(mcts_rl.Error, match="a row for each"):
        Planner(env, "uct", value=Batched(lambda _: 0.0)).plan(*env.reset())

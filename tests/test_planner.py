"""The Planner's interface."""

import copy
import threading

import gymnasium as gym
import numpy as np
import pytest
from worlds import Table, bandit, first_plan, game

import mcts_rl
from mcts_rl import Planner, SearchConfig


def test_a_plan_lines_up_with_the_legal_actions():
    plan = Planner(game("Othello"), "auto:prior=default", simulations=300, seed=0).plan()
    assert plan.actions.tolist() == [19, 26, 37, 44]
    assert plan.visits.sum() == plan.simulations == 300
    assert plan.priors == pytest.approx([0.25] * 4)
    assert plan.action == plan.line[0] == plan.actions[plan.visits.argmax()]
    assert plan.value == plan.values[plan.visits.argmax()]
    replay = game("Othello")
    assert not any(replay.step(action)[4]["illegal_action"] for action in plan.line)


@pytest.mark.parametrize(
    "name", ["mcts_rl/Go-v0", "mcts_rl/Hex-v0", "CartPole-v1", "FrozenLake-v1"]
)
def test_a_seed_repeats_the_plan(name):
    env = gym.make(name, **{"size": 7} if "Hex" in name else {})  # the patterns, which roll out
    first, again, other = (first_plan(env, seed=seed, simulations=200) for seed in (3, 3, 4))
    assert first.visits.tolist() == again.visits.tolist() != other.visits.tolist()
    planner = Planner(env, simulations=200)
    planner.plan(*env.reset(seed=9))
    planner.reset(seed=3)
    assert planner.plan(*env.reset(seed=3)).visits.tolist() == first.visits.tolist()


@pytest.mark.parametrize("name", ["CartPole-v1", "FrozenLake-v1", "Taxi-v4", "mcts_rl/Othello-v0"])
def test_planning_leaves_the_environment_as_it_was(name):
    def episode(plans):
        env = gym.wrappers.RecordEpisodeStatistics(gym.make(name))
        env.action_space.seed(0)
        (observation, info), seen = env.reset(seed=1), []
        planner = Planner(env, "auto:horizon=10", simulations=20)
        for _ in range(12):
            if plans:
                planner.plan(observation, info)
            observation, *rest, info = env.step(env.action_space.sample(info.get("action_mask")))
            seen.append((np.asarray(observation).tolist(), rest, env.episode_lengths))
            if rest[1]:
                break
        return seen, env.np_random.random()

    assert episode(plans=True) == episode(plans=False)


def test_cartpole_stays_up():
    env = gym.make("CartPole-v1", max_episode_steps=100)
    (observation, info), planner = env.reset(seed=0), Planner(env, "uct", simulations=40, seed=0)
    for _ in range(100):
        observation, _, fell, _, info = env.step(planner.plan(observation, info).action)
        assert not fell
    with pytest.raises(mcts_rl.Error, match="episode is over"):
        planner.plan(observation, info)


def test_a_value_function_replaces_rollouts():
    env = Table({0: [(0, 1), (0, 2)], 1: [(0, 1)] * 2, 2: [(0, 2)] * 2})
    assert first_plan(env, value=lambda state: 10.0 * state, simulations=50).values.tolist() == [
        10,
        20,
    ]

    def centre(observation):
        return observation[0, 1, 1] - observation[1, 1, 1]

    plan = first_plan(game("TicTacToe"), "uct:horizon=1", value=centre, simulations=20)
    assert (plan.action, plan.value) == (4, 1)


def test_reuse_follows_a_python_environment():
    env = gym.make("CartPole-v1")
    (observation, info), planner = env.reset(seed=0), Planner(env, "uct", simulations=100, seed=0)
    first = planner.plan(observation, info)
    observation, *_, info = env.step(first.action)
    assert planner.plan(observation, info).visits.sum() == first.visits.max() - 1 + 100
    assert planner.plan(*env.reset(seed=5)).visits.sum() == 100


def test_faults_of_the_environment_are_named():
    locked = bandit(0)
    locked.lock = threading.Lock()
    for env, cause in [(locked, r"Table\.lock"), (bandit(float("nan")), "reward of nan")]:
        with pytest.raises(mcts_rl.Error, match=cause):
            first_plan(env)
    with pytest.raises(ZeroDivisionError):
        first_plan(gym.wrappers.TransformReward(bandit(0), lambda reward: 1 / reward))
    with pytest.raises(mcts_rl.Error, match="has not been reset"):
        Planner(gym.make("CartPole-v1")).plan()
    with pytest.raises(mcts_rl.Error, match="game is over"):
        Planner(game("ConnectFour", "1 2 1 2 1 2 1")).plan()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"prior": lambda _: [np.nan, 1]}, "NaN"),
        ({"prior": lambda _: [-1, 1]}, "not logits"),
        ({"prior": lambda _: [1, 1, 1]}, "3 numbers"),
        ({"value": lambda _: None}, "one finite number"),
        ({"value": 3}, "must be a function"),
        ({"simulations": 0}, "simulations must be"),
        ({"seconds": -1}, "seconds must be"),
        ({"agent": "uct:simulations=5", "simulations": 5}, "both"),
        ({"agent": SearchConfig(seconds=1), "seconds": 1}, "both"),
        ({"agent": "prior"}, "needs a prior"),
        ({"agent": "uct:rollout=prior"}, "needs a prior"),
        ({"seed": -1}, "seed must be"),
    ],
)
def test_bad_arguments_are_named(arguments, cause):
    env = gym.make("CartPole-v1")
    observation, info = env.reset(seed=0)
    with pytest.raises(mcts_rl.Error, match=cause):
        Planner(env, **arguments).plan(observation, info)


def test_a_config_is_the_spec_of_the_same_keys():
    config = SearchConfig(selection="puct", c=2, prior="default", rollout="prior", simulations=80)
    spec = 'uct: selection=puct, c=2, prior="default", rollout=prior, simulations=8e1'
    plans = [Planner(game("Othello", "f5"), agent, seed=0).plan() for agent in (config, spec)]
    assert plans[0].values.tolist() == plans[1].values.tolist()
    assert copy.copy(config) == config
    with pytest.raises(AttributeError):
        config.c = 1


def test_agents_without_search():
    env = game("Othello", "f5")
    favourite = Planner(env, "prior").plan()
    assert favourite.action == favourite.actions[favourite.priors.argmax()]
    assert favourite.simulations == 0
    planner = Planner(env, "random", seed=0)
    assert {planner.plan().action for _ in range(40)} == set(favourite.actions.tolist())

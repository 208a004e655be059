"""Twins, against the environments that they stand for."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces, wrappers
from gymnasium.envs.classic_control import CartPoleEnv, acrobot

import mcts_rl
from mcts_rl import ENDED, Planner, Twinned
from mcts_rl.worlds.registry import world_of
from mcts_rl.worlds.twins import comparison

CASES = [
    ("CartPole-v1", {}, {}),
    ("CartPole-v1", {"sutton_barto_reward": True}, {"gravity": 3, "kinematics_integrator": "semi"}),
    ("Acrobot-v1", {}, {"LINK_MASS_2": 0.3, "dt": 0.3}),
    ("Acrobot-v1", {}, {"torque_noise_max": 0.5, "book_or_nips": "nips"}),
    ("MountainCar-v0", {"goal_velocity": 0.01}, {"force": 0.01}),
    ("MountainCarContinuous-v0", {}, {"power": 0.02}),
    ("Pendulum-v1", {"g": 3.0}, {"l": 0.5, "max_torque": 1.0}),
    ("FrozenLake-v1", {"desc": ["SFH", "FFG"]}, {}),
    ("CliffWalkingSlippery-v1", {}, {}),
    ("Taxi-v4", {"is_rainy": True, "fickle_passenger": True}, {}),
    ("Blackjack-v1", {}, {}),
    ("Blackjack-v1", {"sab": False, "natural": True}, {}),
    ("HalfCheetah-v5", {"ctrl_cost_weight": 1}, {}),
    ("Hopper-v5", {}, {}),
    ("Ant-v5", {}, {}),
    ("Pusher-v5", {}, {}),
]


@pytest.mark.parametrize(("name", "options", "changes"), CASES)
def test_a_twin_matches_its_environment(name, options, changes, monkeypatch):
    steps = 60 if name.endswith("v5") else 400
    monkeypatch.setattr(comparison, "_OUR_STEPS", steps)
    env = gym.make(name, **options)
    vars(env.unwrapped).update(changes)
    assert world_of(env).reason == f"its compiled twin matched {steps:,} random steps"


def played(name, agent="uct", simulations=300, **options):
    env = gym.make(name, **options)
    return env, env.reset(seed=0), Planner(env, agent, simulations=simulations, seed=0)


def test_a_twin_is_used_unasked_and_a_key_turns_it_off():
    assert [played("CartPole-v1", x)[2].plan().nodes for x in ("uct", "uct:twin=false")][1] is None
    assert played("CartPole-v1")[2].plan().nodes > 3000
    found = mcts_rl.check("CartPole-v1")
    assert (found.path, found.method) == ("twin", "copy")
    assert found.twin_step_seconds > 0


def test_parameters_are_read_before_every_plan():
    env, _, planner = played("CartPole-v1")
    assert planner.plan().value > 10
    env.unwrapped.x_threshold = 0
    assert planner.plan().value == 1


def test_a_changed_table_counts():
    env, _, planner = played("FrozenLake-v1", "auto", is_slippery=False)
    assert planner.plan().proven == 1
    env.unwrapped.P[0][3] = [(1.0, 0, 5.0, True)]
    assert (planner.plan().action, planner.plan().proven) == (3, 5)
    env.unwrapped.P[0][3] = [(0.5, 0, 8.0, True), (0.5, 0, 0.0, True)]
    assert (planner.plan().action, planner.plan().proven) == (3, None)


def test_a_changed_model_counts():
    env, _, planner = played("InvertedPendulum-v5", "uct:horizon=20")
    before = planner.plan().value
    env.unwrapped.model.opt.gravity[0] = 500
    assert planner.plan().value < before / 2


def test_the_time_limit_counts_and_the_real_environment_is_untouched():
    env, _, planner = played("MountainCar-v0", max_episode_steps=7)
    env.step(0)
    before = tuple(env.unwrapped.state)
    assert (planner.plan().value, tuple(env.unwrapped.state)) == (-6, before)


class Heavy(CartPoleEnv):
    pass


def patched_instance(monkeypatch):
    env = gym.make("Acrobot-v1")
    env.unwrapped._terminal = lambda: True
    return env


def patched_class(monkeypatch):
    step = CartPoleEnv.step
    monkeypatch.setattr(CartPoleEnv, "step", lambda self, action: step(self, 1 - action))
    return gym.make("CartPole-v1")


def patched_module(monkeypatch):
    monkeypatch.setattr(acrobot, "wrap", lambda angle, low, high: angle)
    return gym.make("Acrobot-v1")


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda _: Heavy(), "subclass of CartPoleEnv"),
        (patched_instance, "`_terminal` is patched"),
        (patched_class, "`step` is patched"),
        (patched_module, "`wrap` is patched"),
        (lambda _: wrappers.ClipReward(gym.make("CartPole-v1"), 0, 0.5), "ClipReward"),
        (lambda _: wrappers.StickyAction(gym.make("CartPole-v1"), 0.5), "StickyAction"),
        (lambda _: wrappers.RescaleAction(gym.make("Pendulum-v1"), -1, 1), "RescaleAction"),
    ],
)
def test_what_a_twin_does_not_model_is_stepped(make, cause, monkeypatch):
    world = world_of(make(monkeypatch))
    assert (world.path, cause in world.reason) == ("python", True)


def test_a_patch_between_plans_is_noticed():
    env, _, planner = played("Acrobot-v1", simulations=20)
    assert planner.plan().value < -100
    env.unwrapped._terminal = lambda: True
    assert planner.plan().value == 0


@pytest.mark.parametrize(
    "wrap",
    [
        wrappers.NormalizeObservation,
        wrappers.TimeAwareObservation,
        wrappers.RecordEpisodeStatistics,
        lambda env: wrappers.FrameStackObservation(env, 3),
        lambda env: wrappers.DelayObservation(env, 1),
    ],
)
def test_observation_wrappers_keep_the_twin_and_a_function_sees_their_work(wrap):
    env, shapes = wrap(gym.make("CartPole-v1")), set()
    view = env.reset(seed=0)
    assert Planner(env, simulations=50).plan(*view).nodes
    Planner(env, value=lambda x: shapes.add(np.shape(x)) or 0, simulations=20).plan(*view)
    assert shapes == {env.observation_space.shape}


def test_the_end_of_an_episode_is_refused():
    env, _, planner = played("FrozenLake-v1", is_slippery=False, desc=["SG"])
    planner.plan()
    env.step(2)
    with pytest.raises(mcts_rl.Error, match="over"):
        planner.plan()


class Queue(gym.Env):
    action_space, observation_space = spaces.Discrete(3), spaces.Discrete(50)

    def __init__(self, odds):
        self.odds = odds

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.waiting, self.hour = 2, 0
        return 2, {}

    def step(self, action):
        arrives = self.odds and self.np_random.random() < self.odds
        self.waiting, self.hour = max(0, self.waiting - action) + arrives, self.hour + 1
        reward = -self.waiting - 0.4 * action**2 - 5.0 * (self.hour == 7 and action == 2)
        return self.waiting, reward, self.hour == 20, False, {}


class QueueTwin(mcts_rl.Rules):
    """It draws its numbers in another way than the environment does."""

    state = [("waiting", int), ("hour", int)]

    def __init__(self, rush=5.0, error=0.0):
        self.params = {"odds": 0.0, "rush": rush, "error": error}

    def step(state, params, action, rng, rewards):
        arrives = params.odds > 0 and rng.integers(100) < 100 * (params.odds + params.error)
        state.waiting, state.hour = max(0, state.waiting - action) + arrives, state.hour + 1
        rewards[0] = -state.waiting - 0.4 * action**2
        rewards[0] -= params.rush * (state.hour == 7 and action == 2)
        return ENDED if state.hour == 20 else 0


def read_queue(env, state, params):
    state.waiting, state.hour, params.odds = env.waiting, env.hour, env.odds


@pytest.mark.parametrize("odds", [0, 0.3])
def test_a_users_twin_is_checked_and_used(odds):
    env = Twinned(Queue(odds), QueueTwin(), read_queue)
    planner = Planner(env, "uct", simulations=2000, seed=0)
    assert planner.plan(*env.reset()).nodes > 2000


def test_a_value_function_needs_the_twin_to_observe():
    class Observing(QueueTwin):
        def observe(state, params, player, out):
            out[0] = state.waiting

    with pytest.warns(UserWarning, match="give its twin `observe`"):
        Planner(Twinned(Queue(0), QueueTwin(), read_queue), value=float)
    env = Twinned(Queue(0), Observing(), read_queue)
    assert Planner(env, "uct:horizon=1", value=lambda x: 9.0 * x).plan(*env.reset()).value == 16


@pytest.mark.parametrize(
    ("odds", "twin", "cause"),
    [
        (0, QueueTwin(rush=4.0), r"action 2 in the state \(waiting=0, hour=6\).*reward"),
        (0.3, QueueTwin(rush=4.0), "reward of player 0"),
        (0.3, QueueTwin(error=0.12), "another distribution"),
    ],
)
def test_a_wrong_twin_is_named_and_not_used(odds, twin, cause):
    env = Twinned(Queue(odds), twin, read_queue)
    with pytest.warns(UserWarning, match=cause):
        planner = Planner(env, "uct", simulations=20)
    assert planner.plan(*env.reset()).nodes is None

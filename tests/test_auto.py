"""What `auto` does in a user's one-player world: sequences, policies, novelty and budgets."""

import itertools
import json
import time
import warnings

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces

import mcts_rl
from mcts_rl import Planner
from mcts_rl.rng import private_generator
from mcts_rl.worlds.registry import world_of


def episode(env, agent="auto", seed=0, **budget):
    """The return, and the plans."""
    planner, view = Planner(env, agent, seed=seed, **budget), env.reset(seed=seed)
    total, plans = 0.0, []
    while True:
        plans.append(planner.plan(*view))
        observation, reward, terminated, truncated, info = env.step(plans[-1].action)
        total, view = total + reward, (observation, info)
        if terminated or truncated:
            return total, plans


class Tour(gym.Env):
    action_space, observation_space = spaces.Discrete(9), spaces.Discrete(9)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        points = self.np_random.random((9, 2))
        self.table = np.linalg.norm(points[:, None] - points, axis=-1)
        self.city, self.open = 0, np.arange(9) > 0
        return 0, {"action_mask": self.open.copy()}

    def step(self, action):
        assert self.open[action]
        length, self.city, self.open[action] = self.table[self.city, action], action, False
        ended = not self.open.any()
        length += ended * self.table[action, 0]
        return action, -length, ended, False, {"action_mask": self.open.copy()}


@pytest.mark.parametrize("seed", range(3))
def test_a_tour_is_the_shortest_and_never_worse_than_promised(seed):
    total, plans = episode(env := Tour(), seed=seed, simulations=1000)
    tours = np.array([(0, *order, 0) for order in itertools.permutations(range(1, 9))])
    assert total == pytest.approx(-env.table[tours[:, :-1], tours[:, 1:]].sum(axis=1).min())
    total, plans = episode(env, seed=seed, simulations=3)
    assert total >= plans[0].value - 1e-9
    assert sorted(plans[0].line) == list(range(1, 9))


def test_a_plan_is_true_after_the_user_departs_from_the_last():
    env = Tour()
    view, planner = env.reset(seed=0), Planner(env, simulations=100, seed=0)
    first = planner.plan(*view)
    assert planner.plan(*view).value >= first.value
    plan = planner.plan(*env.step(first.line[4])[::4])
    assert sum(env.step(action)[1] for action in plan.line) == pytest.approx(plan.value)
    assert json.dumps(planner.tree())


class Shop(gym.Env):
    """Demand is 0 to 8. With cheap storage, it is best to order up to 7 of each product."""

    def __init__(self, products=1, draw=None):
        self.products, self.draw = products, draw
        self.action_space = spaces.MultiDiscrete([11] * products)
        self.observation_space = spaces.Box(0, 200, (products + 1,))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.stock, self.day = np.zeros(self.products), 0
        return np.append(self.stock, 0), {}

    def step(self, action):
        draw = self.draw or self.np_random.integers
        left = self.stock + action - draw(9, size=self.products)
        self.stock, self.day = left.clip(0), self.day + 1
        seen = np.append(self.stock, self.day)
        return seen, -np.maximum(left, -5 * left).sum(), self.day == 10, False, {}


@pytest.mark.parametrize(("products", "draw"), [(1, None), (3, None), (1, np.random.randint)])
def test_a_learned_policy_orders_up_to_the_best_level(products, draw):
    env = Shop(products, draw)
    planner, view = Planner(env, "auto:search=policy", simulations=600, seed=0), env.reset(seed=0)
    errors = []
    for _ in range(4):
        plan = planner.plan(*view)
        errors += list(abs(plan.action + env.stock - 7))
        view = env.step(plan.action)[::4]
    assert plan.simulations == 600
    assert np.mean(errors) <= 0.75


@pytest.mark.parametrize("search", ["policy", "sequence"])
def test_common_random_numbers_are_not_the_real_ones(search):
    plans = []
    for seed in (0, 1):
        env = Shop()
        view, agent = env.reset(seed=seed), f"auto:search={search}"
        plans.append(Planner(env, agent, simulations=60, seed=0).plan(*view))
    np.testing.assert_equal(plans[0].values, plans[1].values)


class Pairs(Shop):
    """A mask by combination: the two orders may not add up to more than 8."""

    metadata = {"action_mask": "combinations"}

    def action_masks(self):
        return np.add.outer(range(11), range(11)).ravel() <= 8

    def step(self, action):
        assert sum(action) <= 8
        return super().step(action)


@pytest.mark.parametrize("search", ["policy", "sequence"])
def test_a_forbidden_combination_is_never_stepped(search):
    assert episode(Pairs(2), f"auto:search={search}", simulations=40)[0] < 0


class Seats(gym.Env):
    """Its states repeat, but each day has its own, and sales are noisy."""

    action_space, observation_space = spaces.Discrete(8), spaces.MultiDiscrete([13, 11])

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.seats, self.day = 12, 0
        return np.array([12, 0]), {}

    def step(self, action):
        sold = min(self.seats, int(self.np_random.binomial(2, 1 - action / 8)))
        self.seats, self.day = self.seats - sold, self.day + 1
        return np.array([self.seats, self.day]), float(sold * action), self.day == 10, False, {}


@pytest.mark.parametrize("name", ["DoorKey-6x6", "KeyCorridorS3R1"])
def test_a_rare_reward_is_found_despite_a_step_counter(name):
    total, plans = episode(gym.make(f"minigrid:MiniGrid-{name}-v0"), "auto:settle=true")
    assert total == pytest.approx(plans[-1].value)
    assert total > 0.9


class Tide(gym.Env):
    """The counter matters: the far end pays only early on. The near end always pays a little."""

    action_space, observation_space = spaces.Discrete(3), spaces.Discrete(30)

    def __init__(self, closes):
        self.closes = closes

    def reset(self, *, seed=None, options=None):
        self.place, self.hour = 12, 0
        return 12, {}

    def step(self, action):
        self.place, self.hour = self.place + action - 1, self.hour + 1
        reward = 0.1 * (self.place == 0) + (self.place == 29 and self.hour <= self.closes)
        return self.place, reward, self.place in (0, 29), self.hour == 200, {}


@pytest.mark.parametrize(("closes", "best"), [(17, 1), (16, 0.1)])
def test_novelty_promises_only_what_it_has_played(closes, best):
    total, plans = episode(Tide(closes), "auto:search=novelty", simulations=100)
    assert total == plans[0].value == best


@pytest.mark.parametrize("keys", ["", ":twin=false", ":threads=2"])
def test_a_pendulum_is_swung_up_and_held(keys):
    env = gym.make("Pendulum-v1", max_episode_steps=70)
    plans = episode(env, f"auto{keys}", simulations=30)[1]
    assert np.cos(env.unwrapped.state[0]) > 0.95
    assert plans[0].action in env.action_space
    assert str(plans[0]).startswith("move")


@pytest.mark.parametrize(
    ("env", "search", "reason"),
    [
        (Seats(), "policy", "chance"),
        (Tour(), "sequence", "whole episode"),
        (Shop(3), "policy", "chance"),
        ("minigrid:MiniGrid-Unlock-v0", "novelty", "step counter"),
        ("MountainCar-v0", "sequence", "whole episode"),
        ("Pendulum-v1", "sequence", "next steps"),
    ],
)
def test_check_says_what_auto_chooses_and_why(env, search, reason):
    found = mcts_rl.check(env, seed=0)
    assert f"search={search}" in found.auto
    assert reason in found.auto_reason


@pytest.mark.parametrize(
    ("name", "agent", "words"),
    [
        ("CartPole-v1", "auto:search=sequence,c=2", "c is for a tree"),
        ("CartPole-v1", "puct:search=policy", "puct is for a tree"),
        ("mcts_rl/Othello-v0", "uct:search=sequence", "one player"),
        ("FrozenLake-v1", "auto:search=novelty", "no chance"),
    ],
)
def test_a_search_that_does_not_fit_is_refused(name, agent, words):
    with pytest.raises(mcts_rl.Error, match=words):
        Planner(gym.make(name), agent)


class Slow(gym.Env):
    """Each step takes 50 ms of a clock that only steps advance."""

    observation_space, clock = spaces.Discrete(1), [0.0]

    def __init__(self, actions):
        self.action_space, self.total = actions, 0.0

    def reset(self, *, seed=None, options=None):
        return 0, {}

    def step(self, action):
        self.clock[0] += 0.05
        self.total = 1.1 * self.total + np.sum(action)
        return 0, float(np.sum(action) == 2), False, False, {}


@pytest.fixture
def slow_clock(monkeypatch):
    ticks = itertools.count()
    monkeypatch.setattr(time, "perf_counter", lambda: Slow.clock[0] + 1e-9 * next(ticks))


@pytest.mark.usefixtures("slow_clock")
@pytest.mark.filterwarnings("ignore:the budget ran out")
@pytest.mark.parametrize("agent", ["auto", "uct", "auto:search=policy"])
@pytest.mark.parametrize("actions", [spaces.Discrete(5), spaces.Box(-1, 1, (2,))])
def test_a_slow_step_overruns_by_at_most_one(agent, actions):
    env = gym.wrappers.TimeLimit(Slow(actions), 40)
    planner, view = Planner(env, agent, seconds=0.5, seed=0), env.reset()
    for _ in range(10):
        started = Slow.clock[0]
        action = planner.plan(*view).action
        assert Slow.clock[0] - started < 0.551
        view = env.step(action)[::4]


@pytest.mark.usefixtures("slow_clock")
def test_a_budget_too_small_to_try_each_action_warns_and_the_remedy_works():
    env = Slow(spaces.Discrete(5))
    with pytest.warns(UserWarning, match="actions untried") as caught:
        Planner(env, "uct", seconds=0.5).plan(*env.reset())
    words = str(caught[0].message).replace(",", "").split()
    remedy = ",".join(word for word in words if "=" in word)
    with warnings.catch_warnings(action="error"):
        assert Planner(env, f"uct:{remedy}").plan(*env.reset()).visits.all()


@pytest.mark.parametrize(
    ("name", "options", "steps"),
    [
        ("LunarLander-v3", {"enable_wind": True}, 200),
        ("LunarLander-v3", {"render_mode": "rgb_array"}, 30),  # steps make bodies
        ("BipedalWalker-v3", {}, 30),
    ],
)
def test_a_box2d_copy_follows_the_real_world_through_its_contacts(name, options, steps):
    from gymnasium.envs.box2d.lunar_lander import heuristic

    env = gym.make(name, **options)
    view, world, errors = env.reset(seed=1), world_of(env), []
    world.reset(private_generator(0))
    for _ in range(steps):
        action = heuristic(env.unwrapped, view[0]) if "Lander" in name else np.full(4, 0.3)
        with world.visit(*view):
            cursor = world.simulator
            cursor.save(0)
            for _ in range(5):
                cursor.advance(0)
            cursor.restore(0)
            cursor.chance.generator.bit_generator.state = env.np_random.bit_generator.state
            cursor.advance(action)
        view = env.step(action)[::4]
        errors.append(abs(view[0] - cursor.observation()).max())
    assert world.traits.method == "box2d"
    assert np.quantile(errors, 0.9) < 0.05


class Switches(gym.Env):
    """Its one step flips an entry of a large table, so two trials put it back."""

    observation_space, action_space = spaces.Discrete(1), spaces.Discrete(1)

    def reset(self, *, seed=None, options=None):
        self.table = [[False] for _ in range(100)]
        return 0, {}

    def step(self, action):
        self.table[0][0] ^= True
        return 0, float(self.table[0][0]), True, False, {}


def test_a_table_that_a_step_toggles_is_not_taken_for_a_constant():
    assert episode(Switches(), simulations=2)[1][0].value == 1

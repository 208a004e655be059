"""A copy is true to its original, or else the planner says so."""

import collections
import functools
import itertools
import warnings
import weakref

import ale_py
import gymnasium as gym
import mujoco
import numpy as np
import pettingzoo
import pygame
import pytest
from gymnasium import spaces, wrappers
from gymnasium.envs.box2d import LunarLander
from gymnasium.envs.mujoco.half_cheetah_v5 import HalfCheetahEnv
from matplotlib.path import Path
from pettingzoo.utils import wrappers as zoo
from worlds import first_plan

import mcts_rl
from mcts_rl.worlds.actions import actions_of

pytestmark = pytest.mark.usefixtures("without_twins")

pytestmark = pytest.mark.filterwarnings("error::UserWarning:mcts_rl")
gym.register_envs(ale_py)


class Walk(gym.Env):
    """Its one action goes right. So the value of a plan is the return of the real episode."""

    observation_space, action_space = spaces.Discrete(99), spaces.Discrete(1)

    def __init__(self, make=lambda env: None, pay=lambda env: 0, length=40):
        self.make, self.pay, self.length = make, pay, length

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.x, self.trail = 0, []
        self.thing = self.make(self)
        return self.x, {}

    def step(self, action):
        self.x += 1
        self.trail.append(self.x)
        return self.x, float(self.pay(self)), self.x == self.length, False, {}


def assert_true_value(env, expected=None):
    for agent in ("uct", "auto"):
        plan, total, ended = first_plan(env, agent, simulations=50), 0, False
        while not ended:
            _, reward, ended, *_ = env.step(0)
            total += reward
        assert plan.value == pytest.approx(total)
        assert expected in (None, total)


NOTHING = object()


class Forgetful:
    def __init__(self):
        self.kept = [1, 2]

    def __getstate__(self):
        return {"kept": []}


def inset(_):
    return (whole := pygame.Surface((4, 4))), whole.subsurface((1, 1, 2, 2))


def painted(env):
    env.thing.set_at((env.x, 0), "red")
    return env.thing.get_at((env.x // 2, 0)).r


@pytest.mark.parametrize(
    ("make", "pay"),
    [
        (lambda _: pygame.Vector2(8, 0), lambda env: env.thing == (env.x, 0)),
        (lambda _: pygame.Rect(0, 0, 2, 2), lambda env: env.thing.move_ip(1, 0) or env.thing.x),
        (lambda _: [pygame.Color("red")], lambda env: env.thing[0].r),
        (lambda _: pygame.Surface((64, 64)), painted),
        (lambda _: Path.circle((5, 0), 3), lambda env: env.thing.contains_point((env.x, 0))),
        (lambda _: itertools.count(3, 2), lambda env: next(env.thing)),
        (lambda _: NOTHING, lambda env: env.thing is NOTHING),
        (lambda _: Forgetful(), lambda env: env.thing.kept.append(0) or len(env.thing.kept)),
        (lambda env: functools.cache(env.get_wrapper_attr), lambda env: env.thing("length")),
        (inset, lambda env: env.thing[0].fill((env.x, 0, 0)) and env.thing[1].get_at((0, 0)).r),
        (weakref.ref, lambda env: env.thing().x),
        (weakref.proxy, lambda env: env.thing.x),
        (lambda env: weakref.WeakMethod(env.get_wrapper_attr), lambda env: env.thing()("x")),
    ],
)
def test_whatever_it_holds_is_copied(make, pay):
    assert_true_value(Walk(make, pay))


class Tile:
    wear = 0


GOLD, TILES = Tile(), {"dirt": Tile()}


class Mining(Walk):
    ROCK = Tile()

    def reset(self, **arguments):
        self.cells, GOLD.wear = [GOLD, TILES["dirt"], self.ROCK], 0
        return super().reset(**arguments)

    def step(self, action):
        matches = self.cells == [GOLD, TILES["dirt"], self.ROCK]
        return *(result := super().step(action))[:1], matches + result[1], *result[2:]


def test_a_constant_keeps_its_identity():
    assert_true_value(Mining(), 40)


def test_a_constant_that_search_changes_is_put_back():
    def wear(env):
        env.cells[0].wear += 1
        return 0

    first_plan(Mining(pay=wear), simulations=5)
    assert GOLD.wear == 0


REAL, REGISTRY = None, {}


def position():
    return REAL.x


class ReadsGlobal(gym.RewardWrapper):
    def reward(self, reward):
        return REAL.x * (REAL.x == 40)


class ReadsRegistry(gym.RewardWrapper):
    def reward(self, reward):
        return REGISTRY["env"].x


@pytest.mark.parametrize(
    "wrap",
    [
        *(
            functools.partial(wrappers.TransformReward, func=function)
            for function in (
                lambda _: REAL.x * (REAL.x == 40),
                lambda _: position(),
                lambda _: REGISTRY["env"].x,
                functools.partial(lambda scale, _: scale * REAL.x, 2),
            )
        ),
        lambda env: wrappers.TransformReward(env, lambda _, own=env: own.x),
        ReadsGlobal,
        ReadsRegistry,
    ],
)
def test_a_way_to_the_real_environment_leads_to_the_copy(wrap, monkeypatch):
    monkeypatch.setitem(globals(), "REAL", Walk())
    monkeypatch.setitem(REGISTRY, "env", REAL)
    assert_true_value(wrap(REAL))
    assert type(REAL) is Walk


def test_what_a_function_changes_is_part_of_the_state():
    visits, total = collections.Counter(), 0

    def bonus(reward):
        nonlocal total
        visits["any"] += 1
        total += 2
        return visits["any"] + total

    plan = first_plan(wrappers.TransformReward(Walk(length=3), bonus), simulations=20)
    assert (plan.value, visits, total) == (18, {}, 0)


class Viewing(HalfCheetahEnv):
    def __init__(self, view, read):
        super().__init__()
        self.view, self.read, self.action_space, self.steps = (
            view(self),
            read,
            spaces.Discrete(1),
            0,
        )

    def reset(self, **arguments):
        self.steps = 0
        return super().reset(**arguments)

    def step(self, action):
        self.steps += 1
        observation, *_ = super().step(np.full(6, np.sin(self.steps), np.float32))
        return observation, float(self.read(self.view)), self.steps == 8, False, {}


@pytest.mark.parametrize(
    ("view", "read"),
    [
        (lambda env: env.data.qvel, np.sum),
        (lambda env: {"joints": env.data.qpos[3::2]}, lambda view: view["joints"][1]),
        (lambda env: env.data.body("torso").xpos, np.sum),
        (lambda env: env.data.body("torso"), lambda view: view.xpos[0]),
    ],
)
def test_a_view_into_mujoco_follows_the_copy(view, read):
    assert_true_value(Viewing(view, read))


def test_a_view_that_cannot_follow_is_refused():
    def make(_):
        body = '<body><freejoint/><geom size="1"/></body>'
        model = mujoco.MjModel.from_xml_string(f"<mujoco><worldbody>{body}</worldbody></mujoco>")
        return model, (data := mujoco.MjData(model)), data.qvel

    def pay(env):
        mujoco.mj_step(*env.thing[:2])
        return env.thing[1].qvel[2]

    with pytest.raises(mcts_rl.Error, match="view into a MjData; take that view afresh"):
        first_plan(Walk(make, pay))
    assert_true_value(Walk(lambda env: make(env)[:2], pay, 5))


class Drifting(gym.Wrapper):
    """Its copies differ from it in a way that no trial of a copy can show."""

    def __init__(self, env, part):
        super().__init__(env)
        self.part, self.own = part, id(self)

    def step(self, action):
        result = list(self.env.step(action))
        result[self.part] += id(self) == self.own
        return tuple(result)


@pytest.mark.parametrize(("part", "name"), [(0, "observation"), (1, "reward")])
def test_a_wrong_prediction_gets_a_warning(part, name):
    for run in (mcts_rl.check, functools.partial(mcts_rl.evaluate, games=1, simulations=2)):
        with pytest.warns(UserWarning, match="observation|reward") as said:
            run(Drifting(gym.make("FrozenLake-v1"), part), seed=0)
        assert any(f"did not predict the {name}" in str(x.message) for x in said)


def test_a_planner_notices_an_observation_that_no_step_explains():
    env = Drifting(wrappers.TimeLimit(Walk(), 99), 0)
    (planner := mcts_rl.Planner(env, "uct:horizon=3", simulations=5)).plan(*env.reset())
    with pytest.warns(UserWarning, match="did not predict the observation"):
        planner.plan(*env.step(0)[::4])


@pytest.mark.parametrize("name", ["CartPole-v1", "Pendulum-v1", "Taxi-v4", "Hopper-v5"])
def test_another_environments_observation_gets_a_warning(name):
    env, other = gym.make(name), gym.make(name)
    planner, view = mcts_rl.Planner(env, "uct:horizon=3", simulations=3, seed=0), env.reset(seed=0)
    planner.plan(*view)
    for _ in range(2):  # on a later plan, and on a first one
        with pytest.warns(UserWarning, match="not the present one"):
            planner.plan(*other.reset(seed=1))
        planner.reset()


class Namesake(Walk):
    def get_state(self):
        return self.x

    def set_state(self, state):
        self.x = state

    def resample_hidden(self):
        raise AssertionError

    def action_masks(self, player):
        raise AssertionError

    two_sided = arm_counts = action_masks


class OtherArguments(Namesake):
    def set_state(self, x, y):
        raise AssertionError


@pytest.mark.parametrize("kind", [Namesake, OtherArguments])
def test_a_method_with_a_hooks_name_need_not_be_one(kind):
    assert_true_value(kind(pay=lambda env: len(env.trail) == 40), 1)


def test_a_hook_that_redraws_what_is_seen_gets_a_warning():
    class Careless(Walk):
        def resample_hidden(self, rng):
            self.x = int(rng.integers(3))

    with pytest.warns(UserWarning, match="changes what the player sees"):
        first_plan(Careless(), simulations=2)


class HeavyLander(LunarLander):
    def __init__(self, level=1):
        super().__init__(gravity=-5.0 * level)


def lander():
    spec = gym.envs.registration.EnvSpec("HeavyLander-v0", HeavyLander, kwargs={"level": 2})
    return mcts_rl.Recorded(gym.make(spec))


@pytest.mark.parametrize(
    "make",
    [
        lambda: gym.make("QbertNoFrameskip-v4"),
        lander,
        lambda: wrappers.Autoreset(gym.make("CartPole-v1", max_episode_steps=2)),
        lambda: wrappers.Autoreset(gym.make("FrozenLake-v1", max_episode_steps=2)),
        lambda: wrappers.AddRenderObservation(gym.make("CliffWalking-v1", render_mode="rgb_array")),
    ],
)
def test_these_can_be_planned(make, monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    view = (env := make()).reset(seed=0)
    planner = mcts_rl.Planner(env, "uct:horizon=3", simulations=6, seed=0)
    for _ in range(4):
        action = planner.plan(*view).action
        assert action in env.action_space
        view = env.step(action)[::4]


def test_an_illegal_move_loses_where_a_wrapper_hides_the_mask(caplog):
    class BoardOnly(zoo.BaseWrapper):
        def observe(self, agent):
            return self.env.observe(agent)["observation"]

    (env := BoardOnly(pettingzoo.make("aec", "classic/tictactoe_v3"))).reset(seed=0)
    for action in (0, 3, 1, 4):
        env.step(action)
    plan = mcts_rl.Planner(env, "uct", simulations=300, seed=0).plan()
    assert (plan.action, plan.values[[0, 1, 3, 4]].tolist()) == (2, [-1] * 4)
    assert "Illegal" not in caplog.text


def test_clipping_keeps_the_whole_range_of_actions():
    plan = first_plan(wrappers.ClipAction(gym.make("Pendulum-v1")), "uct", simulations=5)
    assert (plan.actions.min(), plan.actions.max()) == (-2, 2)


def test_the_sticky_action_is_what_the_wrappers_made_of_the_last_one():
    env = wrappers.TransformAction(gym.make("ALE/Pong-v5"), lambda _: 3, spaces.Discrete(1))
    planner = mcts_rl.Planner(env, "uct:horizon=1", simulations=1)
    planner.plan(*env.reset(seed=0))
    planner.plan(*env.step(0)[::4])
    assert planner._world._present.snapshot.core[1][0] == ale_py.Action.LEFT


def allowed(space, mask, reading=None):
    env = type("Stated", (), {"metadata": {"action_mask": reading}})()
    actions = actions_of(space, env)
    return {tuple(actions.value(index, ()).ravel()) for index in actions.legal(mask)}


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("sizes", [[2, 2], [2, 3], [[2, 3], [1, 4]], [[[2], [3]]]], ids=str)
def test_a_mask_allows_what_gymnasium_samples(sizes, seed):
    space, rng = spaces.MultiDiscrete(sizes, seed=seed), np.random.default_rng(seed)

    def mask_for(sizes):
        return (
            tuple(map(mask_for, sizes)) if sizes.ndim else rng.integers(2, size=sizes, dtype="i1")
        )

    masks = (mask_for(space.nvec) for _ in itertools.count())
    mask = next(mask for mask in masks if "1" in str(mask))
    assert allowed(space, mask) == {tuple(space.sample(mask).ravel()) for _ in range(300)}


@pytest.mark.parametrize(
    ("sizes", "mask", "parts", "combinations"),
    [
        ([2, 2], [1, 0, 0, 1], {(0, 1)}, {(0, 0), (1, 1)}),
        ([2, 3], [[0, 1, 0], [1, 0, 0]], {(1, 0)}, {(0, 1), (1, 0)}),
    ],
)
def test_a_mask_with_two_readings_is_the_users_to_choose(sizes, mask, parts, combinations):
    space, mask = spaces.MultiDiscrete(sizes), np.array(mask)
    with pytest.warns(UserWarning, match="say which with metadata"):
        allowed(space, mask)
    with warnings.catch_warnings(action="error"):
        assert [allowed(space, mask, x) for x in ("parts", "combinations")] == [parts, combinations]


def test_a_masks_shape_can_settle_its_reading_and_logits_are_refused():
    assert allowed(spaces.MultiDiscrete([3, 2]), np.array([[0, 0, 1], [1, 0, 0]])) == {(2, 0)}
    with pytest.raises(mcts_rl.Error, match="negative"):
        actions_of(spaces.Discrete(2)).legal([0, -np.inf])

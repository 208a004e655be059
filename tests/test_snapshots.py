"""A private copy must do what the real environment does, and leave no trace in it."""

import copy
import functools
import pickle
import threading
import types

import ale_py
import gymnasium as gym
import minigrid  # noqa: F401
import numpy as np
import pytest
from gymnasium import wrappers
from gymnasium.envs.classic_control import CartPoleEnv
from gymnasium.envs.mujoco.hopper_v5 import HopperEnv
from gymnasium.utils.env_checker import data_equivalence
from worlds import END, Table, bandit, first_plan

import mcts_rl
from mcts_rl.rng import private_generator
from mcts_rl.worlds import world as world_module
from mcts_rl.worlds.registry import world_of

pytestmark = pytest.mark.usefixtures("without_twins")

gym.register_envs(ale_py)


class Tiring(CartPoleEnv):
    def reset(self, **arguments):
        self.pushes = [0]
        return super().reset(**arguments)

    def step(self, action):
        self.pushes[0] += action
        self.force_mag = 10 / (1 + self.pushes[0])
        return super().step(action)


class Feeling(HopperEnv):
    """Reads a result of the last step that Gymnasium's own environments do not."""

    def step(self, action):
        before = float(self.data.cvel.sum())
        observation, reward, *rest = super().step(action)
        return observation, reward + before, *rest


class Viewing(Table):
    def reset(self, *, seed=None, options=None):
        self.whole = np.zeros((2, 3))
        self.part, self.add = self.whole[1, ::2], functools.partial(self.bump, 1)
        self.read = lambda: float(self.whole.sum())
        return super().reset(seed=seed)

    def bump(self, size, action):
        self.part += size + action

    def step(self, action):
        self.add(action)
        return 0, self.read(), False, False, {}


def stacked():
    env = wrappers.NormalizeObservation(gym.make("Pendulum-v1", max_episode_steps=20))
    env = wrappers.NormalizeReward(wrappers.RescaleAction(env, np.float32(0), np.float32(1)))
    return wrappers.FrameStackObservation(wrappers.StickyAction(env, 0.3), 3)


def atari():
    env = gym.make("ALE/Breakout-v5", repeat_action_probability=0.0, frameskip=1)
    return wrappers.MaxAndSkipObservation(env)


def recorded(name):
    return mcts_rl.Recorded(wrappers.ClipReward(gym.make(name), -1, 1))


PLAIN = {
    "copy": [
        "CartPole-v1",
        "Acrobot-v1",
        "MountainCarContinuous-v0",
        "FrozenLake8x8-v1",
        "Taxi-v4",
        "MiniGrid-DoorKey-5x5-v0",
        "MiniGrid-Dynamic-Obstacles-6x6-v0",
    ],
    "mujoco": ["Hopper-v5", "Ant-v5", "Humanoid-v5", "Reacher-v5"],
}
WORLDS = {
    name: (method, functools.partial(gym.make, name)) for method in PLAIN for name in PLAIN[method]
}
WORLDS |= {
    "subclass": ("copy", Tiring),
    "views and closures": ("copy", lambda: Viewing({0: [None, None]})),
    "wrappers": ("copy", stacked),
    "mujoco subclass": ("mujoco", Feeling),
    "atari": ("atari", atari),
    "lander": ("replay", lambda: recorded("LunarLander-v3")),
    "walker": ("replay", lambda: recorded("BipedalWalker-v3")),
}


@pytest.mark.parametrize("name", WORLDS)
def test_given_the_same_chance_the_copy_does_what_the_real_one_does(name):
    method, make = WORLDS[name]
    env = make()
    state, world, picker = env.reset(seed=1), world_of(env), np.random.default_rng(0)
    world.reset(private_generator(0))
    env.action_space.seed(0)
    for _ in range(3):
        state = env.step(env.action_space.sample() * (name[:8] != "MiniGrid"))[::4]
    cursor, predicted = world.simulator, []
    with world.visit(*state):
        cursor.save(0)
        cursor.advance(cursor.legal_actions()[0])
        cursor.restore(0)
        chance = cursor.chance.generator.bit_generator.state
        while len(predicted) < 30 and cursor.player == 0:
            legal = cursor.legal_actions()
            index = legal[picker.integers(len(legal))]
            (reward,), player = cursor.advance(index), cursor.player
            predicted.append((world.action(index), cursor.kept_observation(), reward, player != 0))
    assert cursor.replica.engine.name == method
    env.np_random.bit_generator.state = chance
    for action, observation, reward, ended in predicted:
        real = env.step(action)
        assert data_equivalence(real[0], observation, exact=True)
        assert (real[1], any(real[2:4])) == (reward, ended)


@pytest.mark.parametrize(
    "name", ["Ant-v5", "ALE/Pong-v5", "LunarLander-v3", "MiniGrid-DoorKey-5x5-v0"]
)
def test_planning_leaves_no_trace(name):
    def episode(plans):
        env = mcts_rl.Recorded(gym.make(name))
        env.action_space.seed(0)
        state, planner = env.reset(seed=0), mcts_rl.Planner(env, "uct:horizon=5", simulations=4)
        for _ in range(8):
            if plans:
                planner.plan(*state)
            yield (result := env.step(env.action_space.sample()))
            state = result[::4]

    assert data_equivalence(tuple(episode(True)), tuple(episode(False)), exact=True)


def test_a_mujoco_tree_is_kept_until_the_model_changes():
    env = gym.make("InvertedPendulum-v5")
    planner = mcts_rl.Planner(env, "uct", simulations=40, seed=0)
    plan = planner.plan(*env.reset(seed=0))
    plan = planner.plan(*env.step(plan.action)[::4])
    assert plan.visits.sum() > 40
    env.unwrapped.model.opt.gravity[2] = -1
    assert planner.plan(*env.step(plan.action)[::4]).visits.sum() == 40


class Wearing(gym.Wrapper):
    """It has one action, so its return is known. Step 30 changes the model."""

    def __init__(self, wear):
        super().__init__(gym.make("HalfCheetah-v5", max_episode_steps=50))
        self.action_space, self.steps, self.wear = gym.spaces.Discrete(1), 0, wear

    def step(self, action):
        self.steps += 1
        if self.steps == 30:
            self.wear(self.unwrapped.model)
        return self.env.step(np.full(6, np.sin(self.steps / 2), np.float32))


@pytest.mark.parametrize(
    "wear",
    [
        lambda model: np.multiply(model.actuator_gear, 0.5, out=model.actuator_gear),
        lambda model: np.multiply(model.opt.gravity, 0.5, out=model.opt.gravity),
        lambda model: setattr(model.opt, "viscosity", model.opt.viscosity + 5),
    ],
)
def test_a_change_to_a_mujoco_model_ends_with_its_simulation(wear):
    plan = first_plan(env := Wearing(wear), "uct", simulations=10)
    assert plan.value == pytest.approx(sum(env.step(0)[1] for _ in range(50)))


def test_sticky_actions_are_drawn_afresh_at_the_real_rate():
    env = gym.make("ALE/Breakout-v5", obs_type="ram", frameskip=1)
    env.reset(seed=0)
    state = [env.step(0) for _ in range(5)][-1][::4]
    world = world_of(env)
    world.reset(private_generator(0))
    with world.visit(*state):
        world.simulator.save(0)
        seen = []
        for _ in range(400):
            world.simulator.restore(0)
            world.simulator.advance(2)
            world.simulator.advance(2)
            seen.append(world.simulator.observation().tobytes())
    assert max(map(seen.count, set(seen))) / 400 == pytest.approx(0.75, abs=0.07)


@pytest.mark.parametrize("name", ["CartPole-v1", "FrozenLake-v1", "LunarLander-v3"])
def test_planning_draws_nothing_in_a_window(name, monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    monkeypatch.setenv("SDL_AUDIODRIVER", "dummy")
    env = mcts_rl.Recorded(gym.make(name, render_mode="human"))
    state = env.reset(seed=0)
    monkeypatch.setattr(type(env.unwrapped), "render", lambda _: pytest.fail("it drew"))
    assert mcts_rl.Planner(env, simulations=10).plan(*state).simulations == 10
    env.close()


def test_frames_and_logs_get_nothing_from_planning(tmp_path):
    class Logging(gym.Wrapper):
        def step(self, action):
            self.log.write("step\n")
            return self.env.step(action)

        def __del__(self):
            self.log.close()

    env = Logging(wrappers.RenderCollection(gym.make("CartPole-v1", render_mode="rgb_array")))
    env.log = (tmp_path / "log").open("w")
    first_plan(env, simulations=20)
    assert (len(env.render()), env.log.tell()) == (1, 0)


class Handle:
    """State behind something that cannot be copied."""

    def __init__(self):
        self.lock, self.state = threading.Lock(), 0


class Handled(Table):
    def __init__(self):
        super().__init__({0: [(1, END), (0, 1)], 1: [(0, END), (3, END)]})
        self.handle = Handle()

    def reset(self, *, seed=None, options=None):
        self.handle.state = (options or {}).get("start", 0)
        return super().reset(seed=seed)

    def step(self, action):
        self.state = self.handle.state
        result = super().step(action)
        self.handle.state = vars(self).pop("state")
        return result


class Hooked(Handled):
    def get_state(self):
        return self.handle.state

    def set_state(self, state):
        self.handle.state = state


@pytest.mark.parametrize("agent", ["auto", "uct"])
@pytest.mark.parametrize(
    ("make", "method"), [(Hooked, "hook"), (lambda: mcts_rl.Recorded(Handled()), "replay")]
)
def test_what_cannot_be_copied_needs_a_hook_or_a_recording(make, method, agent):
    env = make()
    assert mcts_rl.check(env).method == method
    assert (first_plan(env, agent).line, env.unwrapped.handle.state) == ((1, 1), 0)
    assert mcts_rl.Planner(env, agent).plan(*env.reset(options={"start": 1})).line == (1,)


def test_without_either_it_is_refused_with_the_remedy():
    with pytest.raises(
        mcts_rl.Error, match=r"Handled\.handle cannot be copied.*get_state.*Recorded"
    ):
        first_plan(Handled())
    (env := gym.make("LunarLander-v3")).reset()
    with pytest.raises(mcts_rl.Error, match="reset it again"):
        mcts_rl.Planner(mcts_rl.Recorded(env)).plan()


def test_state_in_slots_is_replayed():
    class Slotted(Handled):
        __slots__ = ("handle",)

    assert mcts_rl.check(mcts_rl.Recorded(Slotted())).method == "replay"


def test_a_hook_that_forgets_something_is_not_trusted():
    class Forgetful(Tiring):
        def get_state(self):
            return self.state, self.steps_beyond_terminated

        def set_state(self, state):
            self.state, self.steps_beyond_terminated = state

    class Complete(Forgetful):
        def get_state(self):
            return super().get_state(), self.pushes

        def set_state(self, state):
            super().set_state(state[0])
            self.pushes = state[1]

    class Grown(Complete):
        def step(self, action):
            return super().step(action)

    methods = [mcts_rl.check(kind(), seed=0).method for kind in (Forgetful, Complete, Grown)]
    assert methods == ["copy", "hook", "copy"]


def test_a_long_recording_can_be_copied_and_knows_its_end():
    env = mcts_rl.Recorded(Table({0: [(0, 0), (0, END)]}))
    env.reset()
    for action in [0] * 3000 + [1]:
        env.step(action)
    for twin in (env, copy.deepcopy(env), pickle.loads(pickle.dumps(env))):
        assert len(twin.env.latest.history()) == 3002
        with pytest.raises(mcts_rl.Error, match="episode is over"):
            mcts_rl.Planner(twin).plan()


class Switch(Table):
    """Flips one cell of a large map, which is often back as it was when a search ends."""

    def reset(self, *, seed=None, options=None):
        self.map = np.zeros(10_000)
        return super().reset(seed=seed)

    def step(self, action):
        state, _, *rest = super().step(action)
        self.map[7] = 1 - self.map[7] if state == END else self.map[7]
        return state, self.map[7], *rest


class Mutating(Table):
    """Keeps its state deep inside a large table, and changes it only on the third step."""

    def reset(self, *, seed=None, options=None):
        self.coins = [[1] for _ in range(100)]
        self.alias = self.coins[50]
        return super().reset(seed=seed)

    def step(self, action):
        state, _, *rest = super().step(action)
        return state, self.alias.pop() if state == END else 0, *rest


@pytest.mark.parametrize("kind", [Mutating, Switch])
def test_a_large_attribute_that_changes_is_not_shared(kind):
    env = kind({state: [(0, END if state == 30 else state + 1)] * 2 for state in range(31)})
    assert first_plan(env, "uct", simulations=30).values.tolist() == [1, 1]
    assert sum(map(sum, getattr(env, "coins", []))) + np.sum(getattr(env, "map", 0)) in (0, 100)


def test_state_outside_the_environment_is_refused():
    outside = iter(range(10**9))

    class Leaky(Table):
        def step(self, action):
            return 0, next(outside), False, False, {}

    with pytest.raises(mcts_rl.Error, match=r"Leaky.*different results.*globals.*get_state"):
        first_plan(Leaky({0: [None]}))


def test_a_table_that_the_user_changes_is_read_again():
    env = bandit(*range(50))
    planner = mcts_rl.Planner(env, simulations=100)
    assert planner.plan(*env.reset()).action == 49
    env.moves[0][3] = (99, END)
    assert planner.plan(*env.reset()).action == 3


@pytest.fixture
def clock(monkeypatch):
    """The time by which `check` measures costs. Only a test moves it."""
    made = types.SimpleNamespace(now=0.0, perf_counter=lambda: made.now)
    monkeypatch.setattr(world_module, "time", made)
    return made


def test_a_slow_first_step_is_not_taken_for_the_cost_of_a_step(clock):
    class SlowStart(Tiring):
        def step(self, action):
            clock.now += 0.001 if self.pushes[0] else 0.02
            self.pushes[0] += 1
            return CartPoleEnv.step(self, action)

    assert mcts_rl.check(SlowStart(), seed=0).step_seconds == pytest.approx(0.001)


def test_slow_compiled_rules_are_timed_on_few_steps(clock, monkeypatch):
    def exercise(simulator, evaluator, player, plays, wanted, *space):
        clock.now += wanted * (0.001 if plays else 1e-6)
        return wanted

    monkeypatch.setattr(world_module, "_exercise", exercise)
    found = mcts_rl.check("tictactoe")
    assert (found.snapshot_seconds, found.step_seconds) == pytest.approx((1e-6, 0.001))
    assert clock.now < 1


def test_check_reports_what_it_finds(command):
    lake = command("check", "FrozenLake-v1", "--json").json
    assert (lake["method"], lake["stochastic"], lake["repeats"]) == ("copy", True, True)
    assert lake["snapshot_seconds"] > 0
    assert "merge=true" in lake["auto"]
    taxi = mcts_rl.check("Taxi-v4")
    assert (taxi.stochastic, taxi.draws_random) == (False, True)
    pole = command("check", "CartPole-v1").out
    assert "Stochastic:    no" in pole
    assert "The planner sees no more than the agent" in pole
    assert command("check", "LunarLander-v3", "--json").json["method"] == "box2d"
    assert command("check", "connect4", "--json").json["method"] == "compiled"

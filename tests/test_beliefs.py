"""Planning from observations alone. Bayes' rule gives the right values."""

import math
import runpy
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces
from worlds import Tiger, first_plan

import mcts_rl
from mcts_rl import CompiledEnv, Planner

EXAMPLES = Path(__file__).parents[1] / "envs"
pytestmark = pytest.mark.filterwarnings("error:the particles", "error:no state")
GREEDY = "uct:belief=true,horizon=1,c=30,particles=2000"


def example(file, name):
    return runpy.run_path(str(EXAMPLES / file))[name]


def odds_after(planner, growls, **told):
    """That the tiger is behind door 1, from the value of opening it."""
    plan = planner.plan(0, {})
    for growl in growls:
        plan = planner.plan(growl, {}, last_action=0, **told)
    return (10 - plan.values[1]) / 110


@pytest.mark.parametrize("is_compiled", [False, True])
def test_the_belief_follows_bayes_rule(is_compiled):
    env = CompiledEnv(example("tiger.py", "Tiger")()) if is_compiled else Tiger()
    env.reset(seed=0)
    planner = Planner(env, GREEDY, simulations=3000, seed=0)
    for growls in ([1], [2, 2, 1]):
        planner.reset()
        odds = (0.85 / 0.15) ** (growls.count(1) - growls.count(2))
        assert odds_after(planner, growls, reward=-1) == pytest.approx(odds / (1 + odds), abs=0.05)
    assert (planner.plan(0, {}, last_action=1).nodes is not None) == is_compiled


@pytest.mark.parametrize("is_compiled", [False, True])
def test_auto_opens_a_door_after_a_lead_of_two_growls(is_compiled):
    env = CompiledEnv(example("tiger.py", "Tiger")()) if is_compiled else Tiger()
    env.reset(seed=0)
    planner = Planner(env, "auto:belief=true,gamma=0.95,particles=8000", simulations=400, seed=0)
    plans = [planner.plan(growl, {}) for growl in (0, 1, 1)]
    assert [plan.action for plan in plans] == [0, 0, 2]
    assert plans[0].value == pytest.approx(19.37 * (1 - 0.95**60), abs=3)


class Guarded(Tiger):
    """The real one raises if anything of it is read during a plan."""

    planning_in = None

    def __getattribute__(self, name):
        if self is Guarded.planning_in and name in ("tiger", "__reduce_ex__", "np_random", "step"):
            raise AssertionError(f"{name} was read")
        return super().__getattribute__(name)

    def get_state(self):
        raise AssertionError("get_state was called")

    def set_state(self, state):
        raise AssertionError("set_state was called")


@pytest.mark.parametrize(
    "agent", ["auto:belief=true,horizon=5", "uct:belief=true,horizon=5", "mccfr"]
)
@pytest.mark.filterwarnings("ignore:mccfr")
def test_the_real_state_is_never_read(agent, monkeypatch):
    values = []
    for tiger in (1, 2, object()):
        (env := gym.wrappers.TimeLimit(Guarded(), 4)).reset(seed=len(values))
        env.unwrapped.tiger = tiger
        planner = Planner(env, agent, simulations=40, seed=0)
        monkeypatch.setattr(Guarded, "planning_in", env.unwrapped)
        values.append(planner.plan(0, {}).values.tolist())
    assert values[0] == values[1] == values[2]


class Sonar(gym.Env):
    """A side is -1 or 1, and each reading adds normal noise. Read on, or name the side."""

    observation_space, action_space = spaces.Box(-np.inf, np.inf, (1,)), spaces.Discrete(3)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.side = 2 * int(self.np_random.random() < 0.5) - 1
        return np.zeros(1), {}

    def step(self, action):
        reading = np.array([self.side + self.np_random.normal()])
        return reading, float(2 * action - 3 == self.side), action > 0, False, {}


class ExactSonar(Sonar):
    def likelihood(self, observation):
        return math.exp(-((observation[0] - self.side) ** 2) / 2)


class CompiledSonar(mcts_rl.Rules):
    state = [("side", int), ("reading", float)]
    observation_space, action_space = Sonar.observation_space, Sonar.action_space

    def start(state, params, rng):
        state.side = 2 * rng.integers(0, 2) - 1

    def step(state, params, action, rng, rewards):
        state.reading, rewards[0] = state.side + rng.normal(), 2 * action - 3 == state.side
        return mcts_rl.ENDED if action else 0

    def observe(state, params, player, out):
        out[0] = state.reading

    def likelihood(state, params, observation):
        return math.exp(-((observation[0] - state.side) ** 2) / 2)


@pytest.mark.parametrize("make", [Sonar, ExactSonar, lambda: CompiledEnv(CompiledSonar())])
def test_real_numbers_are_weighed(make):
    (env := make()).reset(seed=0)
    planner = Planner(env, GREEDY, simulations=3000, seed=0)
    for reading in (0, 0.7, -0.2):
        plan = planner.plan(np.array([reading], float), {}, last_action=0)
    assert plan.values[2] == pytest.approx(1 / (1 + math.exp(-2 * 0.5)), abs=0.06)


def test_readings_that_never_repeat_are_not_taken_as_exact():
    (env := gym.wrappers.TimeLimit(Sonar(), 2)).reset(seed=0)
    with pytest.raises(mcts_rl.Error, match="which repeat"):
        Planner(env, "auto:belief=true,search=pbvi", simulations=5).plan(np.zeros(1), {})


def test_a_report_names_the_side_that_sees_the_secret():
    given = {"agent": "uct:belief=true,particles=200", "games": 2, "simulations": 6, "seed": 0}
    assert "\nuct sees state" in str(mcts_rl.evaluate(Code(), **given))
    assert "counts as known" in str(mcts_rl.evaluate(Code(), baseline="random", **given))


class Code(gym.Env):
    """Each step shows one more digit of a secret in base 6. The last pays for naming it again."""

    observation_space, action_space = spaces.Discrete(99), spaces.Discrete(6)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.digits, self.shown = self.np_random.integers(6, size=3).tolist(), 0
        return 6, {}

    def step(self, action):
        self.shown += 1
        if self.shown > 3:
            return 6, float(action == self.digits[0]), True, False, {}
        return self.digits[self.shown - 1], 0.0, False, False, {}


def test_particles_are_refilled_and_a_failure_is_told():
    agent = "uct:belief=true,particles=20"
    found = mcts_rl.evaluate(
        Code(), agent=agent, baseline="random", games=4, simulations=30, seed=0
    )
    assert (found.agent.returns, found.sees_hidden) == ((1,) * 4, False)
    planner = Planner(env := Code(), agent, simulations=30, seed=0)
    planner.plan(*env.reset(seed=0))
    with pytest.warns(UserWarning, match="particles ran out at step 2"):
        planner.plan(77, {})


def test_copies_of_a_few_secrets_do_not_pass_for_a_belief():
    class Last(Code):
        def step(self, action):
            if self.shown == 2:
                return 6, float(action == self.digits[2]), True, False, {}
            return super().step(action)

    planner = Planner(env := Last(), "uct:belief=true,c=30,particles=150", simulations=900, seed=0)
    planner.plan(*env.reset(seed=0))
    planner.plan(*env.step(0)[::4])
    values = planner.plan(*env.step(0)[::4]).values  # about four of the first resets fit
    assert 0 < values.min() <= values.max() < 0.4


def test_a_reward_is_evidence_too():
    class Paying(Tiger):
        def step(self, action):
            return 0, float(action == self.tiger), False, False, {}

    planner = Planner(env := Paying(), "uct:belief=true,horizon=1", simulations=30, seed=0)
    planner.plan(*env.reset(seed=0))
    assert planner.plan(0, {}, last_action=1, reward=0).values.tolist() == [0, 0, 1]


def test_episodes_are_told_apart_and_a_missed_step_is_refused():
    for env in (Code(), gym.wrappers.TimeLimit(Code(), 9)):
        planner = Planner(env, "uct:belief=true,particles=100", simulations=30, seed=0)
        for seed in range(2):
            view, ended = env.reset(seed=seed), False
            while not ended:
                seen, reward, ended, _, info = env.step(planner.plan(*view).action)
                view = seen, info
            assert reward == 1
    planner.plan(*env.reset(seed=0))
    env.step(0)
    with pytest.raises(mcts_rl.Error, match="a plan at every step"):
        planner.plan(*env.step(0)[::4])


class Signal(gym.Env):
    """Player 0 draws a card that player 1 does not see, and must pass. Player 1 then guesses."""

    observation_space, action_space = spaces.Discrete(3), spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.card, self.turn = int(self.np_random.random() < 0.3), 0
        return self.card, {"to_play": 0}

    def step(self, action):
        self.turn += 1
        paid = float(self.turn == 2 and action == self.card)
        return 2, paid, self.turn == 2, False, {"to_play": 1}


def test_each_of_several_players_has_a_belief():
    planner = Planner(env := Signal(), "auto:belief=true,c=30", simulations=2000, seed=0)
    action = planner.plan(*env.reset(seed=0)).action
    assert planner.plan(*env.step(action)[::4]).values == pytest.approx([0.7, 0.3], abs=0.06)


@pytest.mark.parametrize(
    ("agent", "arguments", "words"),
    [
        ("auto:belief=true", (), "from the observation"),
        ("auto:particles=50", (0, {}), "particles is for belief=true"),
        ("belief=true", (0, {}), "as in 'auto:belief=true'"),
        ("auto:search=pbvi", (0, {}), "belief=true"),
        ("auto:belief=true,threads=2", (0, {}), "threads is not for belief"),
    ],
)
def test_what_cannot_work_is_refused(agent, arguments, words):
    (env := Tiger()).reset()
    with pytest.raises(mcts_rl.Error, match=words):
        Planner(env, agent, simulations=5).plan(*arguments)


def test_rock_sample_beats_driving_east():
    env = CompiledEnv(example("rock_sample.py", "RockSample")())
    mcts_rl.check(env)
    plan = first_plan(env, "uct:gamma=0.95,heuristic=true", simulations=5000)
    assert 10 * 0.95**6 + 8 < plan.value < 21.4 + 1

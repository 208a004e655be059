"""Small worlds with one right answer, for the tree and for the graph."""

import gc
import random
import tracemalloc

import gymnasium as gym
import numpy as np
import pytest
from scipy import stats
from worlds import END, Table, Tiger, Tour, bandit, first_plan, gamble

import mcts_rl
from mcts_rl.search import budget

# ruff: noqa: NPY002

every_search = pytest.mark.parametrize("agent", ["auto", "auto:merge=false", "uct"])


def with_keys(agent, keys):
    return f"{agent}{',' if ':' in agent else ':'}{keys}"


class OwnGenerator(Table):
    def reset(self, *, seed=None, options=None):
        self.helpers = {"dice": [random.Random(seed)], "roll": np.random.RandomState(seed).randint}
        return super().reset(seed=seed)

    def draw(self, count):
        return (self.helpers["dice"][0].randrange(count) + self.helpers["roll"](count)) % count


class GlobalGenerator(Table):
    def draw(self, count):
        return (np.random.randint(count) + random.randrange(count)) % count


class SpaceGenerator(Table):
    def draw(self, count):
        return self.observation_space.sample() % count


MODULE_GENERATOR = np.random.default_rng(0)


class ModuleGenerator(Table):
    dice = random.Random(0)

    def draw(self, count):
        return (MODULE_GENERATOR.integers(count) + self.dice.randrange(count)) % count


class BuriedGenerator(Table):
    def reset(self, *, seed=None, options=None):
        self.die = stats.randint(0, 5)
        self.die.random_state = np.random.default_rng(seed)
        return super().reset(seed=seed)

    def draw(self, count):
        return self.die.random_state.integers(count)


class HookWithGenerator(Table):
    def get_state(self):
        return self.state, self.np_random.bit_generator.state

    def set_state(self, state):
        self.state, self.np_random.bit_generator.state = state


class HookWithNewGenerator(HookWithGenerator):
    def get_state(self):
        return super().get_state()

    def set_state(self, state):
        self.np_random = np.random.default_rng()
        super().set_state(state)


@every_search
@pytest.mark.parametrize(
    "kind",
    [
        Table,
        OwnGenerator,
        GlobalGenerator,
        SpaceGenerator,
        ModuleGenerator,
        BuriedGenerator,
        HookWithGenerator,
        HookWithNewGenerator,
    ],
)
def test_the_planner_cannot_see_future_chance(kind, agent):
    numpy, python = np.random.get_state()[1:3], random.getstate()
    outside = MODULE_GENERATOR.bit_generator.state, ModuleGenerator.dice.getstate()
    for seed in range(3):  # the planner and the environment share it
        plan = first_plan(gamble(kind), agent, seed, simulations=600)
        assert (plan.action, plan.proven) == (0, None)
        assert plan.values[1] < 0
    assert random.getstate() == python
    assert (MODULE_GENERATOR.bit_generator.state, ModuleGenerator.dice.getstate()) == outside
    assert np.random.get_state()[2] == numpy[1]
    assert (np.random.get_state()[1] == numpy[0]).all()


@every_search
def test_a_die_is_worth_its_mean(agent):
    plan = first_plan(Table({0: [[(face, END) for face in range(1, 7)]]}), agent)
    assert plan.value == pytest.approx(3.5, abs=0.15)


@every_search
def test_chance_that_only_a_rare_line_meets_is_still_averaged(agent):
    moves = {state: [(0, END), (0, END), (0, state + 1)] for state in range(5)}
    moves[5] = [[(1, END), (-9, END)]] * 3
    for seed in range(4):
        plan = first_plan(Table(moves), agent, seed, simulations=600)
        assert plan.proven is None
        assert plan.value <= 0


@every_search
def test_the_planner_reacts_to_each_outcome(agent):
    moves = {0: [[(0, 1), (0, 2)], (0.7, END)], 1: [(1, END), (0, END)], 2: [(0, END), (1, END)]}
    plan = first_plan(Table(moves), agent, simulations=3000)
    assert plan.action == 0
    assert plan.value > 0.9


class Noisy(Table):
    """No observation repeats, but the second choice is always the same."""

    def step(self, action):
        state, *rest = super().step(action)
        self.noise = getattr(self, "noise", 0) + self.np_random.random()
        return state + self.noise, *rest


def test_outcomes_that_never_repeat_are_widened_progressively():
    env = Noisy({0: [(0, 1), (0.6, END)], 1: [(0, END), (1, END)]})
    assert not mcts_rl.check(env, seed=0).repeats
    assert first_plan(env, "auto", simulations=3000).action == 0
    assert first_plan(env, "auto:outcomes=1", simulations=3000).action == 1


@every_search
def test_discounting(agent):
    env = Table({0: [(1, END), (0, 1)], 1: [(3, END), (3, END)]})
    assert [first_plan(env, with_keys(agent, f"gamma={g}")).action for g in (1, 0.25)] == [1, 0]


@every_search
def test_the_time_limit_counts(agent):
    moves = {0: [(1, END), (0, 1)], 1: [(0, 2)] * 2, 2: [(10, END)] * 2}
    plans = [first_plan(gym.wrappers.TimeLimit(Table(moves), limit), agent) for limit in (2, 3)]
    assert [plan.action for plan in plans] == [0, 1]


def test_the_graph_counts_the_steps_that_are_left():
    """Waiting pays 1 a step, and leaving pays 1.5 once: leave on the last step only."""
    env = gym.wrappers.TimeLimit(Table({0: [(1, 0), (1.5, END)]}), 5)
    planner, _ = mcts_rl.Planner(env, simulations=20, seed=0), env.reset()
    plans = []
    for _ in range(5):
        plans.append(planner.plan(0))
        env.step(plans[-1].action)
    assert [(p.action, p.proven) for p in plans] == [
        (0, 5.5),
        (0, 4.5),
        (0, 3.5),
        (0, 2.5),
        (1, 1.5),
    ]
    assert plans[-1].visits.sum() == 100


class LateFine(gym.Wrapper):
    def step(self, action):
        observation, reward, terminated, truncated, info = self.env.step(action)
        return observation, reward - 9 * (truncated and not terminated), terminated, truncated, info


def test_a_wrapper_may_react_to_the_time_limit():
    env = LateFine(gym.wrappers.TimeLimit(Table({0: [(1, 0), (0, END)]}), 3))
    assert first_plan(env).value == 2


class Toll(Table):
    """The observation hides the last action and a counter, and both matter."""

    def reset(self, *, seed=None, options=None):
        self.last, self.count = 0, 0
        return super().reset(seed=seed)

    def step(self, action):
        self.count += 1
        reward = float(self.count > 110 and action != getattr(self, "last", None))
        self.last = action
        return 0, reward, self.count == 114, False, {}


def test_states_that_only_look_alike_are_not_merged():
    assert first_plan(Toll({0: [None, None]}), "auto:merge=true").proven == 4


@pytest.mark.usefixtures("either_path")
def test_a_sure_gain_is_taken_by_the_shortest_way():
    env = gym.make("FrozenLake-v1", is_slippery=False)
    assert len(first_plan(env).line) == 6
    assert first_plan(gym.make("CliffWalking-v1")).value == -13


@pytest.mark.usefixtures("either_path")
def test_the_graphs_values_approach_those_of_the_true_model():
    env = gym.make("FrozenLake-v1")
    value = np.zeros(16)
    for _ in range(100):
        table = [
            [
                sum(p * (r + value[s] * (not end)) for p, s, r, end in moves)
                for moves in row.values()
            ]
            for row in env.unwrapped.P.values()
        ]
        value = np.max(table, axis=1)
    assert value[0] == pytest.approx(0.7442, abs=1e-4)
    assert first_plan(env, simulations=40_000).values == pytest.approx(table[0], abs=0.04)


@every_search
@pytest.mark.parametrize("name", ["CartPole-v1", "FrozenLake-v1"])
@pytest.mark.usefixtures("without_twins")
def test_the_scale_of_rewards_changes_nothing(name, agent):
    scaled = gym.wrappers.TransformReward(gym.make(name), lambda reward: 1024 * reward)
    plain, large = (first_plan(env, agent, simulations=300) for env in (gym.make(name), scaled))
    assert plain.visits.tolist() == large.visits.tolist()
    assert large.value == 1024 * plain.value


@every_search
def test_an_endless_loop_returns_within_its_budget(agent):
    plan = first_plan(Table({0: [(0, 0), (1, 0)]}), agent, simulations=30)
    assert (plan.simulations, plan.proven) == (30, None)


@every_search
@pytest.mark.usefixtures("either_path")
def test_one_simulation_gives_a_legal_action(agent):
    env = gym.make("Taxi-v4")
    assert env.reset(seed=0)[1]["action_mask"][first_plan(env, agent, simulations=1).action]


@every_search
@pytest.mark.parametrize(
    "make", [lambda: bandit(0, 1), lambda: gym.make("FrozenLake-v1", desc=["SG", "HH"])]
)
@pytest.mark.usefixtures("either_path")
def test_a_finished_episode_is_an_error(make, agent):
    env = make()
    planner, ended = mcts_rl.Planner(env, agent, simulations=50, seed=0), False
    observation, info = env.reset(seed=0)
    while not ended:
        observation, _, ended, _, info = env.step(planner.plan(observation, info).action)
    with pytest.raises(mcts_rl.Error, match="episode is over"):
        planner.plan(observation, info)
    assert planner.plan(*env.reset()).simulations == 50


def test_an_episode_may_start_where_the_last_one_ended():
    class Queue(Table):
        state = 0

        def reset(self, *, seed=None, options=None):
            return self.state, {}

        def step(self, action):
            self.state += 1
            return self.state, float(action == self.state % 2), True, False, {}

    planner = mcts_rl.Planner(env := Queue({0: [None, None]}), simulations=9)
    assert [env.step(planner.plan(*env.reset()).action)[1] for _ in range(3)] == [1, 1, 1]


@every_search
def test_faults_of_the_environment(agent):
    with pytest.raises(mcts_rl.Error, match="reward of nan"):
        first_plan(Table({0: [(0, 1)], 1: [(np.nan, END)]}), agent)
    with pytest.raises(ZeroDivisionError):
        first_plan(gym.wrappers.TransformReward(bandit(0), lambda reward: 1 / reward), agent)


class Counter(Table):
    def step(self, action):
        self.state += 1
        return self.state, action, False, False, {}


@pytest.mark.parametrize("agent", ["auto:merge=true,horizon=8", "uct:rollout=none"])
def test_memory_stays_bounded_over_many_moves(agent):
    env = Counter({0: [None, None]})
    planner, _ = mcts_rl.Planner(env, agent, simulations=2, seed=0), env.reset()

    def play(moves):
        for _ in range(moves):
            env.step(planner.plan(env.state).action)

    play(100)
    tracemalloc.start()
    play(300)
    gc.collect()
    grown = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert grown < 150_000


@pytest.mark.usefixtures("either_path")
def test_the_graph_goes_on_at_the_memory_cap():
    planner = mcts_rl.Planner(env := gym.make("Taxi-v4"), "auto:memory=0.1", seed=0)
    assert planner.plan(*env.reset(seed=0)).simulations == 1000
    assert len(planner._driver.graph.edges) < 100


class Doors(Table):
    """A prize is behind one of two doors. Walking away pays 0.7."""

    def reset(self, *, seed=None, options=None):
        self.prize = seed % 2
        return super().reset(seed=seed)

    def step(self, action):
        return END, 0.7 if action == 2 else float(action == self.prize), True, False, {}


class FairDoors(Doors):
    def resample_hidden(self, rng):
        self.prize = rng.integers(2)


@pytest.mark.parametrize("agent", ["auto", "uct"])
def test_hidden_state_is_redrawn_only_through_the_hook(agent):
    moves = {0: [None] * 3}
    assert [first_plan(FairDoors(moves), agent, seed).action for seed in (0, 1)] == [2, 2]
    assert [first_plan(Doors(moves), agent, seed).action for seed in (0, 1)] == [0, 1]
    assert [mcts_rl.check(kind(moves)).redraws_hidden for kind in (Doors, FairDoors)] == [
        False,
        True,
    ]


@pytest.mark.parametrize("agent", ["auto", "uct"])
@pytest.mark.usefixtures("either_path")
def test_the_hole_card_and_the_passengers_whim_change_nothing(agent):
    def plans(name, options, hide):
        for secret in (0, 1):
            env = gym.make(name, **options)
            state = env.reset(seed=3)
            hide(env.unwrapped, secret)
            plan = mcts_rl.Planner(env, f"{agent}:horizon=30", simulations=400, seed=0).plan(*state)
            yield plan.values.tolist()

    def deal(env, secret):
        env.dealer[1] = (5, 10)[secret]

    first, second = plans("Blackjack-v1", {}, deal)
    assert first == second
    whim = lambda env, secret: setattr(env, "fickle_step", bool(secret))  # noqa: E731
    first, second = plans("Taxi-v4", {"fickle_passenger": True}, whim)
    assert first == second


@pytest.mark.usefixtures("either_path")
def test_a_fickle_passenger_is_expected_as_often_as_they_come():
    def worth(chance):
        env = gym.make("Taxi-v4", fickle_passenger=True, fickle_probability=chance)
        env.reset(seed=0)
        state = env.unwrapped.s = env.unwrapped.encode(0, 0, 0, 2)  # at R, and Y is the nearest
        info = {"action_mask": env.unwrapped.action_mask(state)}
        return mcts_rl.Planner(env, simulations=12_000, seed=0).plan(state, info).value

    never, usual, always = worth(0), worth(0.3), worth(1)
    assert never == 15 > always
    assert usual == pytest.approx(0.7 * never + 0.3 * always, abs=0.3)


@pytest.mark.parametrize(
    ("make", "agent"),
    [
        (lambda: gym.wrappers.TimeLimit(Tiger(), 4), "auto:belief=true"),
        (lambda: gym.wrappers.TimeLimit(Tiger(), 4), "uct:belief=true"),
        (lambda: gym.make("FrozenLake-v1"), "auto"),
        (lambda: gym.make("FrozenLake-v1"), "auto:search=policy"),
        (lambda: Tour(7), "auto"),
        (lambda: Tour(7), "auto:search=novelty"),
        (lambda: gym.make("mcts_rl/ConnectFour-v0"), "auto"),
        (lambda: gym.make("mcts_rl/Mancala-v0"), "minimax"),
    ],
)
def test_a_seeded_plan_does_not_depend_on_the_machines_speed(make, agent, monkeypatch):
    found = []
    for batch_seconds in (1e3, 0):
        monkeypatch.setattr(budget, "_BATCH_SECONDS", batch_seconds)
        state = (env := make()).reset(seed=0)
        plan = mcts_rl.Planner(env, agent, simulations=150, seed=0).plan(*state)
        found.append((plan.action, plan.value, plan.visits.tolist()))
    assert found[0] == found[1]

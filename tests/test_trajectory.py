"""The trajectory environment, and search on its slots."""

import copy
import dataclasses

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import mcts_rl
from mcts_rl.compile.jit import compiled
from mcts_rl.files import shipped_missions
from mcts_rl.missions import rules
from mcts_rl.missions.features import GROUPS, features
from mcts_rl.missions.flight import is_over
from mcts_rl.missions.generating import random_mission, random_tour, widened
from mcts_rl.missions.itinerary import events_of
from mcts_rl.missions.world import MissionWorld

LAUNCH = '[launch]\nbody = "earth"\nwindow = [2020-03-01, 2020-10-01]\nfree_vinf = 2000\n'
TOUR = '[[leg]]\nto = "venus"\ndays = [80, 300]\n[[leg]]\nto = "mars"\ndays = [100, 500]\n'
SMALL = {
    "flyby": LAUNCH + TOUR,
    "stay": LAUNCH + TOUR.replace("300]", '300]\narrive = "rendezvous"\nstay = [0, 100]'),
    "free": LAUNCH + '[[leg]]\nto = "mars"\ndays = [200, 450]\nvia = ["venus", "earth"]\n',
    "revolutions": "revolutions = 1\n" + LAUNCH + TOUR,
    "tight": "budget = 9000\n" + LAUNCH + TOUR,
    "limits": "max_days = 400\nmin_sun_distance = 0.6\n" + LAUNCH + "max_vinf = 9000\n" + TOUR,
    "manoeuvres": LAUNCH + TOUR + "manoeuvres = 1\n",
    "hopeless": "budget = 2500\n" + LAUNCH + TOUR,
}


def make(mission, **options):
    env = gym.make("mcts_rl/Trajectory-v0", mission=mission, **options)
    env.reset(seed=0)
    return env


@pytest.fixture(params=SMALL)
def small(request, tmp_path):
    (path := tmp_path / "small.toml").write_text(SMALL[request.param])
    return make(path, resolution=80)


def best_return(env):
    """By trying every episode."""
    state, returns = env.get_state(), []
    for action in np.flatnonzero(env.action_masks()):
        _, reward, ended, *_ = env.step(action)
        returns.append(reward + (0 if ended else best_return(env)))
        env.set_state(state)
    return max(returns)


def play(env, planner):
    state, total, ended = env.reset(seed=0), 0.0, False
    while not ended:
        observation, reward, ended, _, info = env.step(planner.plan(*state).action)
        state, total = (observation, info), total + reward
        assert not info["illegal_action"]
    return total, info


@pytest.mark.parametrize("agent", ["exact", "auto", "auto:prior=none", "uct:prune=true"])
def test_search_proves_what_trying_everything_finds(small, agent):
    best = best_return(small.unwrapped)
    planner = mcts_rl.Planner(small, agent, simulations=50_000, seed=0)
    plan = planner.plan()
    assert plan.proven == plan.value == pytest.approx(best)
    assert sum(small.step(action)[1] for action in plan.line) == pytest.approx(best)
    assert play(small, planner)[0] == pytest.approx(best)


@pytest.mark.parametrize("name", ["earth-mars-2020", "voyager-2", "mars-round-trip", "cassini"])
def test_the_tree_agrees_with_exact_search_on_shipped_missions(name):
    env = make(name, resolution=22.5)
    plan = mcts_rl.Planner(env, "auto:settle=true", simulations=10**6, seed=0).plan()
    assert plan.proven == pytest.approx(mcts_rl.Planner(env, "exact").plan().value)


def test_pruned_actions_promise_no_more_than_they_can_give():
    env = make("earth-mars-jupiter", resolution=45).unwrapped
    plan, state = mcts_rl.Planner(env, simulations=20_000, seed=0).plan(), env.get_state()
    assert np.isfinite(plan.values).sum() > 1
    for action, value in zip(plan.actions, plan.values, strict=True):
        env.set_state(state)
        env.step(action)
        assert not value > mcts_rl.Planner(env, "exact").plan().value + 1e-9


def test_a_short_search_keeps_its_best_flight_from_move_to_move():
    planner = mcts_rl.Planner(env := make("cassini"), simulations=300, seed=0)
    promised = planner.plan().value
    assert play(env, planner)[0] >= promised - 1e-9


@pytest.mark.parametrize("name", shipped_missions())
def test_the_gymnasium_contract(name):
    check_env(make(name).unwrapped, skip_render_check=name != "mars-round-trip")


def test_random_flights_keep_the_rules(small):
    env, generator = small.unwrapped, np.random.default_rng(0)
    budget = (env.mission.budget or 1e6) / 1000
    for _ in range(60):
        (_, info), total, ended = env.reset(), 0.0, False
        while not ended:
            action = generator.choice(np.flatnonzero(info["action_mask"]))
            twin = copy.deepcopy(env)
            observation, reward, ended, truncated, info = env.step(action)
            assert twin.step(action)[1] == reward <= 0
            assert observation in env.observation_space
            assert not truncated
            total += reward
        events = events_of(env.mission, env._grid, env.flight)
        assert sum(event.delta_v for event in events) == pytest.approx(info["delta_v"])
        assert [e.epoch for e in events] == sorted(e.epoch for e in events)
        assert (total >= -budget) == info["is_success"]
        if info["is_success"]:
            assert -1000 * total == pytest.approx(info["delta_v"])


def test_generated_missions_have_features_within_their_groups():
    generator = np.random.default_rng(0)
    for number in range(200):
        mission = random_mission(generator, free=number % 4 == 0)
        mission = widened(generator, mission) if number % 20 else random_tour(generator, 100)
        world = MissionWorld(None, dataclasses.replace(mission, resolution=45))
        rules_of = *world.simulator[:3], world.present
        actions = np.zeros(world.traits.action_count, np.int32)
        teams = np.zeros((len(actions), len(GROUPS)), np.int32)
        while not is_over(world.present):
            count = compiled(rules.legal)(*rules_of, actions)
            compiled(features)(*rules_of, actions, count, teams)
            assert ((teams[:count] >= 0) & (teams[:count] < [g.size for g in GROUPS])).all()
            action = int(generator.choice(actions[:count]))
            compiled(rules.play)(*rules_of, action)


@pytest.mark.parametrize("action", [-1, 10**30, 45])
def test_an_illegal_action_fails_the_mission(action):
    env = make("voyager-2")
    _, reward, ended, _, info = env.step(action)
    assert (reward, ended, info["illegal_action"], info["is_success"]) == (-5000, True, True, False)
    for act in (lambda: env.step(0), mcts_rl.Planner(env).plan):
        with pytest.raises(mcts_rl.Error, match="is over"):
            act()


def test_search_heeds_wrappers_and_functions():
    env = make("earth-mars-2020", resolution=45)
    best = mcts_rl.Planner(env, "exact").plan().value
    doubled = gym.wrappers.TransformReward(env, lambda reward: 2 * reward)
    assert play(doubled, mcts_rl.Planner(doubled, simulations=2000, seed=0))[0] == pytest.approx(
        2 * best
    )
    seen = []
    planner = mcts_rl.Planner(env, simulations=20, value=lambda x: seen.append(x) or 0.0)
    planner.plan(*env.reset())
    assert seen[0] in env.observation_space
    with pytest.raises(mcts_rl.Error, match="no wrapper"):
        mcts_rl.Planner(doubled, "exact")


@pytest.mark.parametrize("agent", ["exact", "uct:prune=true"])
def test_other_worlds_refuse_what_needs_a_bound_on_rewards(agent):
    with pytest.raises(mcts_rl.Error, match="for the trajectory environment"):
        mcts_rl.Planner(gym.make("CartPole-v1"), agent)


def test_exact_search_refuses_to_outgrow_its_memory():
    with pytest.raises(mcts_rl.Error, match=r"more than 0\.1 MB"):
        mcts_rl.Planner(make("cassini"), "exact:memory=0.1").plan()


def test_rendering():
    env = make("mars-round-trip", render_mode="ansi")
    play(env, mcts_rl.Planner(env, "exact"))
    kinds = [line.split()[0] for line in env.render().splitlines()[1:]]
    assert kinds == ["launch", "orbit", "departure", "flyby", "total", "Complete"]
    before = (env := make("cassini", render_mode="rgb_array")).render()
    play(env, mcts_rl.Planner(env, "exact"))
    assert (env.render() != before).any()

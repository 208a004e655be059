"""A user's own policy, as a guide for search and as an agent."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces
from worlds import END, Aim, Nim, Table, Tour, first_plan, game, nearest

import mcts_rl
from mcts_rl import Agent, Planner

SPACES = [spaces.Discrete(5), spaces.MultiDiscrete([5] * 5), spaces.Box(0, 4, (2,))]


def test_a_function_is_an_agent_and_the_seeds_replay_its_episodes():
    env = Tour()
    found = mcts_rl.evaluate(
        env, agent=Agent(policy=nearest), baseline=nearest, games=8, simulations=20, seed=0
    )
    assert (found.agent.spec, found.baseline.spec) == ("auto with policy nearest", "nearest")
    for seed, ours, theirs in zip(
        found.seeds, found.agent.returns, found.baseline.returns, strict=True
    ):
        seen, total = env.reset(seed=seed)[0], 0
        for _ in range(9):
            seen, reward, *_ = env.step(nearest(seen))
            total += reward
        assert total == pytest.approx(theirs)
        assert ours >= theirs - 1e-9
    assert found.difference > 0


@pytest.mark.parametrize("space", SPACES)
@pytest.mark.parametrize("noise", [0, 0.5])
@pytest.mark.parametrize("agent", ["auto", "uct", "policy"])
def test_a_perfect_policy_is_followed(space, noise, agent):
    env = Aim(space, noise)
    plan = first_plan(env, agent, policy=lambda goal: goal.reshape(space.shape), simulations=30)
    assert np.ravel(plan.action).tolist() == env.goal.tolist()


@pytest.mark.parametrize("space", SPACES)
@pytest.mark.parametrize("noise", [0, 0.5])
def test_a_poor_policy_is_improved_on(space, noise):
    def poor(goal):
        return np.where(goal > 1, 0, 4).reshape(space.shape)

    env = Aim(space, noise)
    plan = first_plan(
        env, "auto:search=" + ("policy" if noise else "sequence"), policy=poor, simulations=200
    )
    assert abs(plan.action - env.goal).sum() < abs(poor(env.goal) - env.goal).sum()


@pytest.mark.parametrize("agent", ["auto:search=policy", "auto:search=sequence", "uct", "puct"])
def test_among_equal_actions_it_plays_the_policys(agent):
    luck = [(0, END), (1, END)] if "sequence" not in agent else (1, END)
    plans = [
        first_plan(Table({0: [luck] * 4}), agent, seed, policy=lambda _: 2, simulations=60)
        for seed in range(10)
    ]
    assert sum(plan.action == 2 for plan in plans) >= 9


def test_a_policy_guides_games_and_a_proof_overrules_it():
    assert first_plan(Nim(6), policy=lambda _: 0, simulations=300).action == 1
    env = game("TicTacToe", "a1 b1 a2 b2")

    def last(_, action_mask):
        return action_mask.nonzero()[0][-1]

    assert Planner(env, policy=last, simulations=200, seed=0).plan().proven == 1
    found = mcts_rl.evaluate("tictactoe", baseline=last, games=2, simulations=200, seed=0)
    assert (found.baseline.simulations_per_move, found.seeds) == (0, (None, None))


@pytest.mark.parametrize(
    ("policy", "words"),
    [
        (lambda _: 0, "mask forbids"),
        (lambda _: 10, "not one action"),
        (lambda _: 1.5, "not one action"),
        (lambda _: (np.array([1]), None), "take only"),
        (3, "must be a function"),
        ("no_such_module:act", "cannot import"),
        ("absent.zip", "no such file"),
    ],
)
def test_a_bad_policy_is_named(policy, words):
    with pytest.raises(mcts_rl.Error, match=words):
        first_plan(Tour(), policy=policy, simulations=5)


def test_the_command_takes_a_function_from_the_folder(command, tmp_path, monkeypatch):
    (tmp_path / "my_rules.py").write_text(
        "def lean(seen):\n    return int(seen[2] + seen[3] > 0)\n"
    )
    monkeypatch.chdir(tmp_path)
    words = "--agent", "auto:policy=my_rules:lean", "--baseline", "my_rules:lean", "--games", 2
    found = command(
        "evaluate",
        "CartPole-v1",
        *words,
        "--simulations",
        2,
        "--set",
        "max_episode_steps=30",
        "--json",
    ).json
    assert (found["baseline"]["returns"], found["difference"], len(found["seeds"])) == (
        [30, 30],
        0,
        2,
    )


def test_a_stable_baselines_file_brings_its_statistics_and_its_masks(tmp_path):
    from sb3_contrib import MaskablePPO
    from sb3_contrib.common.wrappers import ActionMasker
    from stable_baselines3 import SAC
    from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize

    env = ActionMasker(
        gym.wrappers.FilterObservation(Tour(), ["distances"]), lambda x: x.unwrapped.open
    )
    normalised = VecNormalize(DummyVecEnv([lambda: env]))
    model = MaskablePPO("MultiInputPolicy", normalised, n_steps=64, n_epochs=1, seed=0).learn(64)
    model.save(path := tmp_path / "model.zip")
    with pytest.raises(mcts_rl.Error, match="trained with VecNormalize"):
        Planner(env, str(path))
    normalised.save(tmp_path / "statistics")
    planners = [
        Planner(env, f"{path}:vecnormalize={tmp_path / 'statistics'}"),
        Planner(env, "policy", policy=model),
    ]
    normalised.save(tmp_path / "vecnormalize.pkl")
    planners.append(Planner(env, "policy", policy=path))
    seen, info = env.reset(seed=0)
    for _ in range(9):
        given = normalised.normalize_obs(seen)
        action = model.predict(given, action_masks=env.action_masks(), deterministic=True)[0]
        assert [planner.plan(seen, info).action for planner in planners] == [action] * 3
        seen, *_, info = env.step(int(action))

    env = gym.make("Pendulum-v1")
    (model := SAC("MlpPolicy", env, buffer_size=1, seed=0)).save(path)
    wanted = model.predict(env.reset(seed=0)[0], deterministic=True)[0]
    assert first_plan(env, str(path)).action == pytest.approx(wanted)
    path.write_text("not a model")
    with pytest.raises(mcts_rl.Error, match="not a model of Stable-Baselines3"):
        Planner(env, str(path))

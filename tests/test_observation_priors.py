"""Pattern priors for one-player environments."""

import contextlib

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from worlds import first_plan

import mcts_rl
from mcts_rl.train.choices import read_choices
from mcts_rl.train.subject import Subject


def expert(count, seed=0):
    """A CartPole rule that no single number of the observation decides."""
    observations = np.random.default_rng(seed).normal(size=(count, 4)).astype(np.float32)
    return observations, (observations[:, 2] + observations[:, 3] > 0).astype(np.int64)


def train(folder, env="CartPole-v1", **arrays):
    np.savez(folder / "expert.npz", **arrays)
    return mcts_rl.train_patterns(env, records=folder / "expert.npz", out=folder / "prior")


def test_an_experts_rule_is_learned_and_used(tmp_path, command):
    train(tmp_path, **dict(zip(("observations", "actions"), expert(4000), strict=True)))
    np.savez_compressed(tmp_path / "other.npz", obs=expert(500, 1)[0], acts=expert(500, 1)[1])
    result = mcts_rl.predict(
        "CartPole-v1", prior=tmp_path / "prior", records=tmp_path / "other.npz"
    )
    assert (result.positions, result.forced) == (500, 0)
    assert result.top1 > 0.93
    env = gym.make("CartPole-v1")
    env.reset()
    planner = mcts_rl.Planner(env, "prior", prior=tmp_path / "prior")
    assert [planner.plan(np.array([0, 0, x, x])).action for x in (-1.0, 1.0)] == [0, 1]
    assert "action 1, x" in command("inspect", tmp_path / "prior", "--out", tmp_path / "p.svg").out


def test_the_usual_layouts_of_episodes_agree(tmp_path):
    seen, done = expert(60)
    ends, lasts = np.arange(60) % 20 == 19, np.zeros((3, 1, 4))
    with_lasts = np.concatenate([seen.reshape(3, 20, 4), lasts], axis=1)
    layouts = [
        {"observations": seen, "actions": done, "terminals": ends},
        {"obs": seen, "actions": done[:, None] * 1.0, "episode_starts": np.roll(ends, 1)},
        {"Observations": seen.reshape(3, 20, 4), "Actions": done.reshape(3, 20)},
        {"observations": with_lasts, "actions": done.reshape(3, 20)},
        {"obs": with_lasts.reshape(-1, 4), "acts": done, "indices": [20, 40]},
    ]
    files = set()
    for arrays in layouts:
        result = train(tmp_path, **arrays)
        assert (result.games, result.positions) == (3, 60)
        files.add((tmp_path / "prior").read_bytes())
    assert len(files) == 1


def test_masked_actions_are_not_rivals(tmp_path):
    masks = np.array([[0, 1, 0, 0]] * 50 + [[1, 1, 1, 1]] * 10)
    train(tmp_path, "FrozenLake-v1", obs=np.zeros(60), actions=[1] * 50 + [2] * 10, masks=masks)
    assert first_plan(gym.make("FrozenLake-v1"), "prior", prior=tmp_path / "prior").action == 2


@pytest.mark.parametrize(
    ("arrays", "cause"),
    [
        ({"observations": np.zeros((3, 4))}, "no array named actions"),
        ({"observations": np.zeros((3, 5)), "actions": [0, 1, 0]}, "4 numbers"),
        ({"observations": np.zeros((9, 4)), "actions": [0, 1, 0]}, "9 observations"),
        ({"observations": np.zeros((3, 4)), "actions": [0, 2, 0]}, "step 2: 2 is not a legal"),
        ({"observations": np.full((1, 4), np.nan), "actions": [0]}, "step 1.*not finite"),
        ({"observations": np.array([{}], object), "actions": [0]}, "plain arrays"),
    ],
)
def test_a_bad_file_names_its_fault(arrays, cause, tmp_path):
    with pytest.raises(mcts_rl.Error, match=f"expert.npz.*{cause}"):
        train(tmp_path, **arrays)


@given(st.integers(0, 700), st.binary(min_size=1, max_size=4))
def test_any_damage_gives_a_prior_or_a_clear_error(tmp_path_factory, place, noise):
    path = tmp_path_factory.mktemp("npz") / "expert.npz"
    np.savez(path, obs=expert(5)[0], actions=expert(5)[1])
    whole = path.read_bytes()
    path.write_bytes(whole[:place] + noise + whole[place + len(noise) :])
    with contextlib.suppress(mcts_rl.Error):
        assert mcts_rl.train_patterns("CartPole-v1", records=path).positions == 5


def test_format_1_still_opens_and_fits_only_its_environment(fixtures, matches_fixture):
    path = fixtures / "observation-prior-v1.safetensors"
    priors = first_plan(gym.make("CartPole-v1"), "prior", prior=path).priors
    assert matches_fixture("observation-prior-v1.txt", f"{priors.round(5).tolist()}\n")
    stacked = gym.wrappers.FrameStackObservation(gym.make("CartPole-v1"), 2)
    others = [gym.make("Acrobot-v1"), gym.make("mcts_rl/Othello-v0"), stacked]
    for env, cause in zip(
        others, ("CartPole-v1, not Acro", "not othello", "4 numbers, not 8"), strict=True
    ):
        with pytest.raises(mcts_rl.Error, match=cause):
            first_plan(env, prior=path)


@pytest.mark.usefixtures("without_timed_trials")
def test_self_play_improves_on_random_play(tmp_path):
    options, agent = {"max_episode_steps": 100}, f'prior:prior="{tmp_path / "prior"}"'
    mcts_rl.train_patterns(
        "CartPole-v1", self_play=40, seed=0, out=tmp_path / "prior", options=options
    )
    result = mcts_rl.evaluate(
        "CartPole-v1", agent=agent, baseline="random", games=10, seed=0, options=options
    )
    assert result.interval[0] > 40


@pytest.mark.usefixtures("without_timed_trials")
def test_where_states_repeat_the_planner_teaches(tmp_path):
    trained = mcts_rl.train_patterns("CliffWalking-v1", self_play=3, simulations=300, seed=0)
    assert trained.games == 3
    assert first_plan(gym.make("CliffWalking-v1"), "prior", prior=trained.prior).action == 0


class Seeking(gym.Env):
    """Its keys are not alphabetical."""

    action_space = gym.spaces.Discrete(2)

    def __init__(self, goal):
        self.observation_space = gym.spaces.Dict(pos=gym.spaces.Box(0, 1, (1,)), goal=goal)


@pytest.mark.filterwarnings("ignore:the rows of")
@pytest.mark.parametrize("way", ["flatten", "apart", "alphabetical"])
@pytest.mark.parametrize(
    "goal",
    [gym.spaces.Box(0, 1, (2,)), gym.spaces.Box(2, 3, (1,)), gym.spaces.Discrete(4, start=2)],
)
def test_a_dictionarys_rows_are_matched_with_its_keys(tmp_path, goal, way):
    (space := (env := Seeking(goal)).observation_space).seed(0)
    seen = [space.sample() for _ in range(20)]
    wanted = [np.append(x["goal"], x["pos"]) for x in seen]
    arrays = {
        "flatten": {"observations": [gym.spaces.flatten(space, x) for x in seen]},
        "apart": {key: [x[key] for x in seen] for key in space},
        "alphabetical": {"observations": wanted},
    }
    np.savez(path := tmp_path / "a.npz", actions=[0] * 20, **arrays[way])
    if (goal.shape, way) == ((2,), "alphabetical"):  # the bounds cannot tell
        with pytest.warns(UserWarning, match="pos, goal.*under its own name"):
            read_choices(Subject(env, env, None, played=False), path)
    else:
        assert read_choices(
            Subject(env, env, None, played=False), path
        ).observations == pytest.approx(np.array(wanted))

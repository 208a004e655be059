"""Priors for any world: shared features, self-play, afterstates, the trial, and expert data."""

import dataclasses
import pickle
import shutil

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces
from worlds import Aim, Nim, Tour, first_plan, nearest

import mcts_rl
from mcts_rl import Planner
from mcts_rl.parallel.jobs import HERE
from mcts_rl.train import held_out
from mcts_rl.train.choices import returns_of

TRAINERS = [mcts_rl.train_patterns, mcts_rl.train_network]
untimed = pytest.mark.usefixtures("without_timed_trials")


@pytest.fixture(scope="module")
def tours():
    return mcts_rl.self_play(Tour(), agent=nearest, games=40, seed=0)


def agreement(prior, env):
    seen = [env.reset(seed=seed)[0] for seed in range(30)]
    return np.mean([prior(each) == nearest(each) for each in seen])


def test_what_is_learned_of_a_row_carries_over_to_more_actions(tours, tmp_path, command):
    mcts_rl.train_patterns(Tour(), records=tours, out=tmp_path / "p")
    prior = pickle.loads(pickle.dumps(mcts_rl.load_prior(tmp_path / "p")))
    assert agreement(prior, Tour()) == agreement(prior, Tour(40)) == 1
    assert first_plan(env := Tour(40), "prior", prior=prior).action == nearest(env.observe())
    assert "distances: lowest" in command("inspect", tmp_path / "p").out


def nearness(observation):
    return {
        "nearness": -observation["distances"],
        "parity": np.arange(len(observation["distances"])) % 2,
    }


def test_a_users_features_keep_their_names_and_must_be_given_again(tours, tmp_path, command):
    trained = mcts_rl.train_patterns(Tour(), records=tours, features=nearness, out=tmp_path / "p")
    assert agreement(trained.prior, Tour(20)) == 1
    assert "nearness: highest" in command("inspect", tmp_path / "p").out
    with pytest.raises(mcts_rl.Error, match="features="):
        Planner(Tour(), prior=tmp_path / "p")
    prior = mcts_rl.load_prior(tmp_path / "p", features=nearness)
    assert mcts_rl.predict(Tour(), prior=prior, records=tours).top1 == 1
    named = first_plan(env := Tour(), f'prior:prior="{tmp_path}/p",features={__name__}:nearness')
    assert named.action == nearest(env.observe())
    with pytest.raises(mcts_rl.Error, match="'odd' is always NaN"):
        mcts_rl.train_patterns(env, records=tours, features=lambda _: {"odd": [np.nan] * 10})
    with_method = type("Tour", (Tour,), {"features": staticmethod(nearness)})()
    assert first_plan(with_method, "prior", prior=tmp_path / "p").action == nearest(
        with_method.observe()
    )
    with pytest.raises(mcts_rl.Error, match="a row for each of the 10"):
        mcts_rl.train_patterns(Tour(), records=tours, features=lambda _: [[1, 2]])


def test_features_that_read_the_environment_are_refused():
    env = Tour()
    with pytest.raises(mcts_rl.Error, match="observation alone"):
        mcts_rl.train_patterns(env, self_play=2, features=lambda _: env.table[env.city])


class Slots(mcts_rl.Rules):
    """Take one of four prizes, five times. Each is worth its size less its cost."""

    state = [("prizes", np.int64, (2, 4)), ("turn", np.int64)]
    action_space, observation_space = spaces.Discrete(4), spaces.Box(0, 9, (2, 4), np.int64)
    feature_names = ["profit"]

    def start(state, params, rng):
        for cell in range(8):
            state.prizes[cell // 4, cell % 4] = rng.integers(0, 10)

    def step(state, params, action, rng, rewards):
        rewards[0] = state.prizes[0, action] - state.prizes[1, action]
        for cell in range(8):
            state.prizes[cell // 4, cell % 4] = rng.integers(0, 10)
        state.turn += 1
        return 0 if state.turn < 5 else mcts_rl.ENDED

    def observe(state, params, player, out):
        for cell in range(8):
            out[cell // 4, cell % 4] = state.prizes[cell // 4, cell % 4]

    def features(observation, out):
        for action in range(4):
            out[action, 0] = observation[0, action] - observation[1, action]


@untimed
def test_compiled_features_teach_and_guide_in_compiled_code():
    env = mcts_rl.CompiledEnv(Slots())
    prior = mcts_rl.train_patterns(env, self_play=60, generations=1, seed=0).prior
    planner, plain = (
        Planner(env, simulations=8, prior=prior, seed=0),
        Planner(mcts_rl.CompiledEnv(Slots(), compiled=False), "prior", prior=prior),
    )
    plain._env.reset(seed=0)
    for seed in range(20):
        plan = planner.plan(seen := env.reset(seed=seed)[0])
        assert (seen[0] - seen[1])[[prior(seen), plan.action]].min() == (seen[0] - seen[1]).max()
        assert (plan.nodes > 0, plan.priors) == (True, pytest.approx(plain.plan(seen).priors))


@untimed
@pytest.mark.parametrize("train", TRAINERS)
@pytest.mark.parametrize(
    ("space", "noise", "games"),
    [(spaces.Box(0, 4, (1,)), 0, 20), (spaces.MultiDiscrete([5] * 5), 0.1, 200)],
)
def test_self_play_learns_actions_that_cannot_be_listed(train, space, noise, games, tmp_path):
    env = Aim(space, noise)
    train(env, self_play=games, generations=1, seed=0, out=tmp_path / "p")
    prior, goals = mcts_rl.load_prior(tmp_path / "p"), [env.reset(seed=x)[0] for x in range(20)]
    assert all(prior(goal) in space for goal in goals)
    assert np.mean([abs(prior(goal) - goal) for goal in goals]) < 0.7  # at random it is 1.5
    for agent in ("auto", "puct", "prior"):
        assert (
            abs(first_plan(env, agent, prior=prior, simulations=20).action - env.goal).mean() < 0.7
        )


@untimed
def test_a_python_game_is_learned_from_both_seats():
    prior = mcts_rl.train_patterns(Nim(), self_play=40, simulations=32, generations=2, seed=0).prior
    assert [prior(stones) for stones in (2, 3, 9)] == [1, 2, 0]
    plan = first_plan(Nim(), "puct:rollout=none", prior=prior, simulations=3)
    assert (plan.action, plan.value > 0) == (0, True)


@untimed
@pytest.mark.parametrize("train", TRAINERS)
@pytest.mark.parametrize(
    ("name", "options", "players"),
    [("openspiel/kuhn_poker", {"players": 3}, 3), ("pettingzoo/tictactoe_v3", {}, 2)],
)
def test_other_libraries_are_recorded_and_learned(train, name, options, players):
    played = mcts_rl.self_play(name, games=2, simulations=5, seed=0, options=options)
    first = played.games[0]
    assert (first.rewards.shape[1], first.policy.shape) == (players, first.action_masks.shape)
    assert first.policy.sum(axis=1) == pytest.approx(1)
    assert not first.policy[~first.action_masks].any()
    assert np.isfinite(first.values).all()
    for source in ({"records": played}, {"self_play": 2, "simulations": 4}):
        prior = train(name, options=options, seed=0, **source).prior
        assert prior.reading["players"] == players
    agent = mcts_rl.Agent(prior=prior)
    assert (
        mcts_rl.evaluate(
            name, agent=agent, baseline="random", games=1, simulations=5, options=options
        ).agent.simulations_per_move
        == 5
    )


def test_a_board_games_records_have_what_search_found():
    (game,) = mcts_rl.self_play("tictactoe", games=1, simulations=50, seed=0)
    assert game.policy.shape == (len(game.moves) - game.opening, 9)
    assert game.policy[np.arange(len(game.values)), game.moves[game.opening :]].all()


@untimed
def test_the_values_of_afterstates_are_learned(tmp_path, command):
    mcts_rl.train_patterns("2048", self_play=60, generations=1, seed=0, out=tmp_path / "p")
    assert "8 orientations" in command("inspect", tmp_path / "p").out
    env = gym.make("mcts_rl/2048-v0")
    prior = mcts_rl.load_prior(tmp_path / "p", afterstate=env.unwrapped.rules)
    found = mcts_rl.evaluate(
        env, agent=mcts_rl.Agent("prior", prior=prior), baseline="random", games=3, seed=0
    )
    assert np.mean(found.agent.returns) > 5000
    seen, info = env.reset(seed=0)
    plan = Planner(env, "prior", prior=prior).plan()
    assert prior(seen, info["action_mask"]) in plan.actions[plan.priors == plan.priors.max()]


def test_returns_go_on_only_where_an_episode_was_cut_short():
    assert returns_of(np.ones((2, 1)), True).ravel() == pytest.approx([1.99, 1])
    assert returns_of(np.ones((2, 1)), False).ravel() == pytest.approx([100, 100])


def test_training_measures_its_gain_and_auto_leaves_a_prior_that_has_none(command, tmp_path):
    trained = mcts_rl.train_patterns(
        Aim(spaces.Discrete(5)), self_play=2, seed=0, out=tmp_path / "p"
    )
    assert trained.gain.interval[0] <= trained.gain.difference <= trained.gain.interval[1]
    assert "new seeds" in command("inspect", tmp_path / "p").out
    for low, is_used in ((-0.1, False), (0.1, True)):
        gain = dataclasses.asdict(trained.gain) | {"interval": (low, 1)}
        prior = dataclasses.replace(trained.prior, training={"gain": gain})
        plan = first_plan(Aim(spaces.Discrete(5), 0.1), "puct", prior=prior, simulations=9)
        assert np.ptp(plan.priors) > 0
        if not is_used:
            with pytest.warns(UserWarning, match="no gain.*puct"):
                plan = first_plan(Aim(spaces.Discrete(5), 0.1), prior=prior, simulations=9)
        else:
            plan = first_plan(Aim(spaces.Discrete(5), 0.1), prior=prior, simulations=9)
        assert (np.ptp(plan.priors) > 0) == is_used


@untimed
@pytest.mark.parametrize("train", TRAINERS)
def test_a_worse_generation_is_not_handed_over(train, monkeypatch, tmp_path):
    monkeypatch.setattr(held_out.HeldOutTrials, "is_no_worse", lambda *_: False)
    trained = train(Aim(spaces.Discrete(5)), self_play=4, generations=2, seed=0, out=tmp_path / "p")
    assert (
        trained.prior.training["games"] == mcts_rl.load_prior(tmp_path / "p").training["games"] == 2
    )


def test_the_trial_tells_a_worse_prior_from_a_better(tours):
    wrong = mcts_rl.self_play(Tour(), agent="random", games=20, seed=0)
    good, bad = (mcts_rl.train_patterns(Tour(), records=x).prior for x in (tours, wrong))
    subject = held_out.Subject(env := Tour(), env, None, played=True)
    trials = held_out.HeldOutTrials(subject, HERE, 1e-5)
    assert (trials.is_no_worse(good, bad, 10, 99), trials.is_no_worse(bad, good, 10, 99)) == (
        True,
        False,
    )


class Lamps(gym.Env):
    """A large picture, of which one half is lit."""

    action_space, observation_space = spaces.Discrete(2), spaces.Box(0, 255, (84, 84, 3), np.uint8)


@pytest.mark.parametrize("train", TRAINERS)
def test_a_large_image_is_averaged_down(train, tmp_path):
    pictures = np.zeros((20, 84, 84, 3), np.uint8)
    pictures[::2, :42], pictures[1::2, 42:] = 255, 255
    np.savez(tmp_path / "a.npz", observations=pictures, actions=np.arange(20) % 2)
    prior = train(Lamps(), records=tmp_path / "a.npz", seed=0).prior
    assert [prior(picture) for picture in pictures[:2]] == [0, 1]


def test_continuous_actions_and_masks_by_part_are_read(tmp_path):
    goals = np.random.default_rng(0).integers(5, size=(300, 2))
    np.savez(tmp_path / "a.npz", observations=goals, actions=0.5 + 0.7 * goals)
    prior = mcts_rl.train_patterns(Aim(spaces.Box(0, 4, (2,))), records=tmp_path / "a.npz").prior
    assert prior(np.array([1, 3])) == pytest.approx([1.2, 2.6], abs=0.05)
    masks = np.eye(5)[goals].reshape(300, 10)
    np.savez(tmp_path / "a.npz", observations=goals, actions=goals, action_masks=masks)
    env = Aim(spaces.MultiDiscrete([5, 5]))
    with pytest.raises(mcts_rl.Error, match="nobody had a choice"):
        mcts_rl.train_patterns(env, records=tmp_path / "a.npz")


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_minari_dataset_gives_what_the_same_episodes_do(tmp_path, monkeypatch):
    import minari
    from minari.data_collector import EpisodeBuffer

    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    env, buffers, played = Tour(), [], mcts_rl.self_play(Tour(), agent=nearest, games=5, seed=0)
    for episode in played:
        seen = {name: np.vstack([rows, rows[-1:]]) for name, rows in episode.observations.items()}
        ends = {"terminations": np.arange(9) == 8, "truncations": np.zeros(9, bool)}
        buffers.append(
            EpisodeBuffer(
                observations=seen, actions=episode.actions, rewards=episode.rewards[:, 0], **ends
            )
        )
    known = {"observation_space": env.observation_space, "action_space": env.action_space}
    dataset = minari.create_dataset_from_buffers("tour/nearest-v0", buffers, **known)
    files = set()
    for records in (played, dataset, "minari:tour/nearest-v0", tmp_path / "tour/nearest-v0"):
        assert mcts_rl.train_patterns(env, records=records, out=tmp_path / "p").games == 5
        files.add((tmp_path / "p").read_bytes())
    assert len(files) == 1
    with pytest.raises(mcts_rl.Error, match="minari download"):
        mcts_rl.train_patterns(env, records="minari:absent-v0")


@untimed
def test_the_first_format_of_an_episodes_network_opens_and_resumes(fixtures, tmp_path):
    path, env = fixtures / "episodes-network-v1.safetensors", gym.make("CartPole-v1")
    assert first_plan(env, "prior", prior=path).priors.round(5).tolist() == [0.46373, 0.53627]
    assert mcts_rl.load_prior(path)(env.reset(seed=0)[0]) == 1
    shutil.copy(path, tmp_path / "n")
    shutil.copy(fixtures / "episodes-network-v1.checkpoint", tmp_path / "n.checkpoint")
    settings = {"self_play": 3, "network": "fast:8x8", "options": {"max_episode_steps": 20}}
    assert (
        mcts_rl.train_network("CartPole-v1", out=tmp_path / "n", resume=True, **settings).games == 3
    )


@pytest.mark.parametrize("kind", ["features-prior", "parts-network", "afterstates-prior"])
def test_the_second_format_still_opens(kind, fixtures, matches_fixture):
    env = {"features-prior": Tour(), "parts-network": Aim(spaces.Box(0, 4, (2,)))}.get(kind)
    plan = first_plan(
        env or gym.make("mcts_rl/2048-v0"), "prior", prior=fixtures / f"{kind}-v2.safetensors"
    )
    assert matches_fixture(
        f"{kind}-v2.txt", f"{np.append(plan.priors, plan.action).round(4).tolist()}\n"
    )


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"observations": np.full((60, 2), 50)}, "100% of the observations lie outside"),
        ({"actions": np.full((60, 2), -1)}, "100% of the actions lie outside"),
        ({"dones": np.zeros(61)}, "dones .* passed over"),
    ],
)
def test_records_that_do_not_look_like_the_environments_get_a_warning(change, words, tmp_path):
    goals = np.random.default_rng(0).integers(5, size=(60, 2))
    np.savez(tmp_path / "a.npz", **{"observations": goals, "actions": goals} | change)
    with pytest.warns(UserWarning, match=words):
        mcts_rl.train_patterns(Aim(spaces.Box(0, 4, (2,))), records=tmp_path / "a.npz")
    np.savez(tmp_path / "a.npz", observations=goals.T, actions=goals)
    with pytest.raises(mcts_rl.Error, match="a row for each step"):
        mcts_rl.train_patterns(Aim(spaces.Box(0, 4, (2,))), records=tmp_path / "a.npz")


def test_flattened_rows_keep_their_mask_and_another_order_is_refused(tours, tmp_path):
    env, path = Tour(), tmp_path / "a.npz"
    seen = {k: np.vstack([x.observations[k] for x in tours]) for k in env.observation_space}
    actions = np.concatenate([x.actions for x in tours])
    np.savez(path, observations=np.hstack(list(seen.values())), actions=actions)
    assert agreement(mcts_rl.train_patterns(env, records=path).prior, Tour(40)) == 1
    np.savez(path, observations=np.hstack(list(seen.values())[::-1]), actions=actions)
    with pytest.raises(mcts_rl.Error, match="an array for each key"):
        mcts_rl.train_patterns(env, records=path)
    np.savez(path, distances=seen["distances"], actions=actions)
    with pytest.warns(UserWarning, match="save it as action_masks"):
        mcts_rl.train_patterns(env, records=path)

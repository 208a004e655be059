import math
import threading

import gymnasium as gym
import numpy as np
import pytest
from scipy import stats
from worlds import END, Table

import mcts_rl
from mcts_rl.arena.statistics import elo, mean_interval, score_interval


def test_the_interval_is_wilsons_where_pairs_are_independent():
    scores = [1, 1] * 49 + [1, 0] * 42 + [0, 0] * 9
    wilson = stats.binomtest(140, 200).proportion_ci(method="wilson")
    assert score_interval(scores) == pytest.approx(tuple(wilson))
    assert score_interval([1] * 20) == pytest.approx(
        tuple(stats.binomtest(20, 20).proportion_ci(method="wilson"))
    )


@pytest.mark.parametrize("tie", [0, 0.5, 1])
@pytest.mark.parametrize("chance", [0.5, 0.95])
def test_the_interval_covers_the_truth_however_pairs_are_tied(chance, tie):
    generator, covered = np.random.default_rng(0), 0
    for _ in range(1000):
        pairs = generator.random((100, 2)) < chance
        pairs[:, 1] = np.where(generator.random(100) < tie, pairs[:, 0], pairs[:, 1])
        low, high = score_interval(pairs.ravel() * 1.0)
        covered += low <= chance <= high
    assert 930 <= covered <= 985


def test_other_statistics():
    samples = [1.0, 4.0, -2.0, 7.5]
    assert mean_interval(samples) == pytest.approx(
        tuple(stats.ttest_1samp(samples, 0).confidence_interval())
    )
    assert [elo(0.5), elo(10 / 11), elo(1)] == pytest.approx([0, 400, math.inf])


def test_a_match_pairs_openings_and_alternates_colours(tmp_path):
    path = tmp_path / "match.txt"
    result = mcts_rl.evaluate(
        "connect4",
        agent="uct:simulations=300",
        baseline="uct",
        simulations=3,
        games=21,
        seed=0,
        save=path,
    )
    games = mcts_rl.read_records("connect4", path).games
    openings = [game.moves[: game.opening] for game in games]
    assert openings[0:20:2] == openings[1::2]
    assert len(set(openings)) == 11
    assert result.agent.returns == tuple(game.result * (-1) ** i for i, game in enumerate(games))
    assert result.score == (result.wins + result.draws / 2) / 21 > 0.9
    assert result.wins + result.draws + result.losses == result.distinct_games == 21
    assert (result.agent.simulations_per_move, result.baseline.simulations_per_move) == (300, 3)
    assert min(result.agent.seconds_per_move, result.baseline.seconds_per_move) > 0
    assert mcts_rl.train_patterns("connect4", records=path).games == 21


def test_an_agent_ties_with_itself_and_repeated_games_are_counted_once():
    result = mcts_rl.evaluate("othello", agent="uct", games=20, simulations=30, seed=0)
    assert (result.score, result.elo, result.distinct_games) == (0.5, 0, 10)


@pytest.mark.parametrize("env", ["othello", "FrozenLake-v1"])
def test_jobs_do_not_change_the_result(env):
    one, two = (
        mcts_rl.evaluate(env, games=6, simulations=10, seed=2, jobs=jobs) for jobs in (1, 2)
    )
    assert (one.agent.returns, one.interval) == (two.agent.returns, two.interval)


def test_one_player_gets_paired_returns():
    env = Table({0: [[(n, 1) for n in range(100)]] * 2, 1: [(0, END), (1, END)]})
    result = mcts_rl.evaluate(
        env, agent="uct", baseline="random", games=40, simulations=9, seed=0, jobs=2
    )
    gains = np.subtract(result.agent.returns, result.baseline.returns)
    assert set(gains) == {0, 1}  # both met the same luck
    assert result.interval[0] < result.difference == gains.mean() < result.interval[1]
    assert result.score is None


def test_other_processes_know_an_id_that_a_script_registered(monkeypatch):
    spec = gym.envs.registration.EnvSpec("Local-v0", lambda: gym.make("CartPole-v1").unwrapped)
    monkeypatch.setitem(gym.registry, spec.id, spec)
    result = mcts_rl.evaluate(spec.id, agent="random", baseline="random", games=2, jobs=2)
    assert result.difference == 0


def test_an_environment_that_cannot_be_sent_is_named():
    (env := gym.make("CartPole-v1")).lock = threading.Lock()
    with pytest.raises(mcts_rl.Error, match="another process"):
        mcts_rl.evaluate(env, agent="random", baseline="random", games=2, jobs=2)


def test_saved_games_survive_odd_names_and_passes(tmp_path):
    prior = tmp_path / "a1\nb2 # x.safetensors"
    mcts_rl.train_patterns("othello", self_play=2, out=prior, options={"size": 4})
    options = {"save": tmp_path / "games", "options": {"size": 4}}
    played = mcts_rl.self_play(
        "othello", games=30, agent=f'uct:simulations=2,prior="{prior}"', seed=0, **options
    )
    assert any(16 in game.moves for game in played)
    assert mcts_rl.read_records("othello", tmp_path / "games", options={"size": 4}) == played


@pytest.mark.parametrize(
    ("env", "arguments", "cause"),
    [
        ("othello", {"games": 0}, "games must be"),
        ("othello", {"jobs": 0}, "jobs"),
        ("othello", {"baseline": "puct:prior=absent"}, "absent"),
        ("CartPole-v1", {"save": "x"}, "only board games"),
        ("othelo", {}, "unknown environment"),
    ],
)
def test_bad_options_are_named(env, arguments, cause):
    with pytest.raises(mcts_rl.Error, match=cause):
        mcts_rl.evaluate(env, **arguments)

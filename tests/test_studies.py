"""Sweeps, tournaments, sequential tests and partial games."""

import csv
import math
import shutil

import choix
import numpy as np
import pytest

import mcts_rl
from mcts_rl import progress
from mcts_rl.arena.statistics import anytime_mean_interval, anytime_score_interval, ratings
from mcts_rl.drivers.minimax import AlphaBeta
from mcts_rl.envs.lookup import game_of
from mcts_rl.files import write_csv
from mcts_rl.games.position import Position

SWEEP = {"vary": {"simulations": [2, 200]}, "agent": "uct", "games": 6, "simulations": 20}


def returns_of(sweep):
    return [point.result.agent.returns for point in sweep.points]


def interrupted(out, after, **arguments):
    def stop(label, done, total):
        if done == after:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt), progress.listening(stop):
        mcts_rl.sweep("connect4", out=out, **SWEEP | arguments)


def test_each_point_is_the_match_that_evaluate_plays(command, tmp_path):
    words = "--vary", "c=0.1,2", "--vary", "baseline.simulations=5,50", "--agent", "uct:c=9"
    words += "--games", 6, "--simulations", 20, "--seed", 3, "--out", tmp_path / "c.csv"
    points = command("sweep", "connect4", *words, "--jobs", 2, "--json").json["points"]
    alone = mcts_rl.evaluate(
        "connect4", agent="uct:c=2", baseline="uct:simulations=5", games=6, simulations=20, seed=3
    )
    assert points[2]["settings"] == {"c": 2, "baseline.simulations": 5}
    assert tuple(points[2]["result"]["agent"]["returns"]) == alone.agent.returns
    rows = list(csv.DictReader((tmp_path / "c.csv").read_text().splitlines()))
    assert [float(rows[2][key]) for key in ("score", "low", "high")] == [
        alone.score,
        *alone.interval,
    ]
    assert sorted(path.name for path in tmp_path.iterdir()) == ["c.csv", "c.png"]


def test_one_player_and_words_can_be_swept(command, tmp_path):
    words = "--vary", "final=visits,mean", "--baseline", "random", "--out", tmp_path / "f.csv"
    outcome = command("sweep", "FrozenLake-v1", *words, "--games", 2, "--simulations", 5)
    assert "difference" in outcome.out


def test_an_interrupted_sweep_plays_only_the_rest(tmp_path):
    out, totals = tmp_path / "s.csv", []
    interrupted(out, 8, seed=1)
    with (tmp_path / "s.csv.journal").open("a") as journal:
        journal.write("[[1.0, -1")
    interrupted(out, 1)
    with pytest.raises(mcts_rl.Error, match="other games"):
        mcts_rl.sweep("connect4", out=out, **SWEEP | {"games": 8})
    with progress.listening(lambda label, done, total: totals.append(total)):
        resumed = mcts_rl.sweep("connect4", out=out, **SWEEP)
    assert set(totals) == {3}
    assert returns_of(resumed) == returns_of(mcts_rl.sweep("connect4", seed=1, **SWEEP))


def test_the_first_journal_format_still_opens(tmp_path, fixtures):
    shutil.copy(fixtures / "sweep-v1.journal", tmp_path / "s.csv.journal")
    resumed = mcts_rl.sweep("connect4", out=tmp_path / "s.csv", **SWEEP)
    assert resumed.points[0].result.agent.returns == (1, 1, 0, -1, -1, -1)


@pytest.mark.parametrize(
    ("vary", "cause"),
    [
        ({}, "must give values"),
        ({"c": "1,2"}, "must give values"),
        ({"cc": [1]}, "did you mean c"),
        ({"c": [1, -1]}, "c must be"),
        ({"opponent.c": [1]}, "unknown side"),
        ({"c": [1], "both.c": [2]}, "twice"),
        ({"c": range(10**9)}, "at most"),
    ],
)
def test_a_bad_sweep_is_refused(vary, cause):
    with pytest.raises(mcts_rl.Error, match=cause):
        mcts_rl.sweep("connect4", vary=vary)


def test_text_in_a_csv_is_never_a_formula(tmp_path):
    write_csv(tmp_path / "t.csv", [{"prior": "=A1", "gain": -1}])
    assert (tmp_path / "t.csv").read_text().split() == ["prior,gain", "'=A1,-1"]


def test_ratings_match_choix():
    points = np.random.default_rng(0).integers(0, 30, (5, 5)) * (1.0 - np.eye(5))
    points[:, 0] = 0  # one player never loses
    wanted = choix.ilsr_pairwise_dense(points + (1 - np.eye(5)) / 2, max_iter=1000)
    assert ratings(points)[0] == pytest.approx(wanted * 400 / math.log(10), abs=1e-3)


def test_a_tournament_ranks_its_players(command):
    agents = ["random", "minimax:depth=6", "minimax:depth=2"]
    words = [word for agent in agents for word in ("--agent", agent)]
    rated = command("tournament", "mancala", *words, "--games", 30, "--seed", 0, "--json").json
    assert [rating["spec"] for rating in rated["ratings"]] == [agents[1], agents[2], agents[0]]
    assert rated["ratings"][0]["interval"][0] > 0 > rated["ratings"][2]["interval"][1]
    assert "game for two" in command("tournament", "CartPole-v1", *words).err


def test_sequential_intervals_hold_however_often_they_are_read():
    generator, missed = np.random.default_rng(0), np.zeros(2)
    for _ in range(100):
        scores, gains = generator.choice([0, 0.5, 1], 200), generator.normal(size=200)
        looks = [
            (anytime_score_interval(scores[:n]), anytime_mean_interval(gains[:n]))
            for n in range(2, 200, 8)
        ]
        lows, highs = np.transpose(looks)
        missed += (lows.max(axis=1) > [0.5, 0]) | (highs.min(axis=1) < [0.5, 0])
    assert (missed <= 5).all()
    assert anytime_mean_interval(gains + 0.5)[0] > 0


@pytest.mark.parametrize("env", ["connect4", "CliffWalking-v1"])
def test_a_clear_match_ends_early(env):
    options = {} if env == "connect4" else {"max_episode_steps": 15}
    result = mcts_rl.evaluate(
        env, baseline="random", simulations=50, until_clear=True, seed=0, options=options
    )
    assert result.games < 30
    assert result.interval[0] > (0.5 if env == "connect4" else 0)


def test_an_unclear_match_plays_on():
    result = mcts_rl.evaluate("tictactoe", agent="uct", games=40, simulations=5, until_clear=True)
    assert result.games == 40


def test_a_partial_game_changes_players(tmp_path):
    def games(agent, baseline, **change):
        match = {
            "agent": agent,
            "baseline": baseline,
            "games": 6,
            "seed": 0,
            "save": tmp_path / "g",
        }
        mcts_rl.evaluate("connect4", **match, **change)
        return [game.moves for game in mcts_rl.read_records("connect4", tmp_path / "g")]

    deep, shallow, third = (f"minimax:depth={depth}" for depth in (5, 1, 2))
    whole, thirds = games(deep, shallow), games(third, third)
    for part, start in (("after", whole), ("before", thirds)):
        partial = games(deep, shallow, switch=9, **{part: third})
        assert [moves[:8] for moves in partial] == [moves[:8] for moves in start]
        assert partial != start
    assert games(deep, shallow, switch=1, after=third) == thirds

    search, game = AlphaBeta(game_of("connect4")), game_of("connect4")
    parted = 0
    for ours, theirs in zip(
        games(deep, "random", switch="traps:3", before=third), thirds, strict=True
    ):
        position = Position(game)
        while not position.over and not search.traps(position, 3):
            position.play(theirs[len(position.moves)])
        assert ours[: len(position.moves)] == tuple(position.moves)
        parted += ours != theirs
    assert parted

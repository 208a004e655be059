"""Training, prediction and the prior file."""

import json
import math
import os

import numpy as np
import pytest
import safetensors.numpy
from hypothesis import given
from hypothesis import strategies as st
from worlds import game

import mcts_rl
from mcts_rl.priors import prior_file


def probabilities(prior, moves="a1"):
    return mcts_rl.Planner(game("TicTacToe", moves), "prior", prior=prior).plan().priors


def test_format_1_still_opens(fixtures, matches_fixture):
    prior = mcts_rl.load_prior(fixtures / "prior-v1.safetensors")
    assert (prior.env, prior.options, prior.training["source"]) == ("tictactoe", {}, "self-play")
    assert matches_fixture("prior-v1.txt", f"{probabilities(prior).round(5).tolist()}\n")


def test_a_saved_prior_is_the_same_prior(tmp_path):
    trained = mcts_rl.train_patterns("tictactoe", self_play=20, seed=0, out=tmp_path / "é 1.st")
    assert probabilities(tmp_path / "é 1.st").tolist() == probabilities(trained.prior).tolist()
    assert os.listdir(tmp_path) == ["é 1.st"]


def test_a_failed_write_keeps_the_old_file(tmp_path, fixtures, monkeypatch):
    (path := tmp_path / "prior").write_text("old")
    prior = mcts_rl.load_prior(fixtures / "prior-v1.safetensors")

    def fail(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(mcts_rl.Error, match="No space"):
        prior.save(path)
    assert (path.read_text(), os.listdir(tmp_path)) == ("old", ["prior"])


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"env": "othello", "options": {"size": 6}}, "for othello size=6, not tictactoe"),
        ({"feature_version": 7}, r"another feature set \(version 7\)"),
        ({"format_version": 2}, "format version 2"),
        ({"model": "forest"}, "unknown model, 'forest'"),
        ({"feature_set": ["other"]}, "damaged"),
        ({"board/strengths": np.nan}, "a strength is not"),
        ({"board/features": 10**6}, "damaged"),
    ],
)
def test_a_prior_that_does_not_fit_is_refused_by_name(change, cause, tmp_path, fixtures):
    header, tensors = prior_file.read(fixtures / "prior-v1.safetensors")
    for name in change.keys() & tensors.keys():
        tensors[name][0] = change[name]
    prior_file.write(tmp_path / "changed", header | change, tensors)
    with pytest.raises(mcts_rl.Error, match=f"changed.*{cause}"):
        probabilities(tmp_path / "changed")


def test_other_files_are_not_priors(tmp_path):
    safetensors.numpy.save_file({"weight": np.zeros(2)}, tmp_path / "model")
    (tmp_path / "empty").touch()
    for name in ("model", "empty", "absent", ""):
        with pytest.raises(mcts_rl.Error, match=str(tmp_path)):
            mcts_rl.load_prior(tmp_path / name)


@given(st.integers(0, 700), st.binary(min_size=1, max_size=3))
def test_a_damaged_file_is_a_prior_or_a_clear_error(tmp_path_factory, place, noise):
    from conftest import FIXTURES

    whole, path = (
        (FIXTURES / "prior-v1.safetensors").read_bytes(),
        tmp_path_factory.mktemp("p") / "p",
    )
    path.write_bytes(whole[:place] + noise + whole[place + len(noise) :])
    try:
        total = probabilities(path).sum()
    except mcts_rl.Error as error:
        total = float(str(path) in str(error))
    assert total == pytest.approx(1)


def test_prediction_is_the_planners_prior_scored_move_by_move():
    records = mcts_rl.self_play("othello", games=3, agent="uct", simulations=20, seed=0)
    hits, logs = [], []
    for record in records:
        planner = mcts_rl.Planner(env := game("Othello"), "prior")
        for number, action in enumerate(record.moves):
            if number >= record.opening and action != 64:
                plan = planner.plan()
                played = plan.priors[plan.actions == action][0]
                hits.append((played == plan.priors.max()) / (plan.priors == played).sum())
                logs.append(math.log(played))
            env.step(action)
    result = mcts_rl.predict("othello", prior="default", records=records)
    assert (result.games, result.positions, result.forced) == (3, len(hits), logs.count(0))
    assert (result.top1, result.log_likelihood) == pytest.approx((np.mean(hits), np.mean(logs)))


def test_a_prior_learns_from_real_games_and_predicts_others(data, tmp_path):
    import tarfile

    with tarfile.open(data / "othello-wthor.tar.gz") as archive:
        (tmp_path / "year.wtb").write_bytes(archive.extractfile("wthor/WTH_2019.wtb").read())
    held_out = mcts_rl.read_records("othello", data / "othello-2024.pgn")
    trained = mcts_rl.train_patterns("othello", records=tmp_path)
    assert (len(held_out), held_out.skipped, trained.skipped) == (2833, (), 0)
    assert mcts_rl.predict("othello", prior=trained.prior, records=held_out).top1 > 0.5
    assert mcts_rl.predict("othello", prior="default", records=held_out).top1 > 0.55


def test_self_play_learns_to_beat_uct_at_equal_simulations(tmp_path):
    size, out = {"size": 6}, tmp_path / "six.safetensors"
    trained = mcts_rl.train_patterns("othello", self_play=300, seed=0, out=out, options=size)
    assert trained.prior.training["generations"] == 4
    match = mcts_rl.evaluate(
        "othello", agent=f'puct:prior="{out}"', games=100, simulations=100, seed=1, options=size
    )
    assert match.interval[0] > 0.6


def test_training_repeats_whatever_the_jobs(tmp_path):
    for jobs in (1, 2):
        mcts_rl.train_patterns(
            "connect4", self_play=8, generations=2, jobs=jobs, seed=5, out=tmp_path / f"{jobs}"
        )
    assert (tmp_path / "1").read_bytes() == (tmp_path / "2").read_bytes()
    with safetensors.safe_open(tmp_path / "1", "numpy") as file:
        assert json.loads(file.metadata()["mcts_rl"])["training"]["games"] == 8


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({}, "either"),
        ({"self_play": 0}, "self_play must be"),
        ({"self_play": 2, "generations": 3}, "generations must be"),
        ({"self_play": 10**7, "out": "no/such/folder/x"}, "no folder"),
        ({"records": "x", "generations": 2}, "for self-play"),
    ],
)
def test_bad_training_options_are_refused_before_any_work(arguments, cause):
    with pytest.raises(mcts_rl.Error, match=cause):
        mcts_rl.train_patterns("othello", **arguments)

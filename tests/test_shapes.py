"""Harvested shapes, and priors for Go and Hex."""

import collections
import dataclasses

import numpy as np
import pytest

import mcts_rl
from mcts_rl.games import rings
from mcts_rl.games.go import Go
from mcts_rl.games.hex import Hex
from mcts_rl.games.position import Position
from mcts_rl.priors.patterns import shipped_prior, with_shapes_of
from mcts_rl.train import pattern_trainers


def test_the_harvest_is_every_frequent_prefix_once():
    played = np.random.default_rng(0).choice([0, 1, -5], (400, 5), p=[0.6, 0.3, 0.1])
    played = played.astype(np.int32)
    keys = rings.harvest(played[200:], rings.harvest(played[:200], rings.NO_SHAPES))
    spelled = [()]
    for key in keys.tolist():
        spelled.append((*spelled[key >> 32], key % 2**32))
    wanted = set()
    for half in (played[:200], played[200:]):
        rows = half.view(np.uint32).tolist()
        counts = collections.Counter(tuple(row[:n]) for row in rows for n in range(1, 6))
        wanted |= {prefix for prefix, count in counts.items() if count >= 6}
    assert sorted(spelled[1:]) == sorted(wanted)
    assert rings.is_tree(keys)


@pytest.mark.parametrize(
    ("game", "symmetries"), [(Go(), rings.SQUARE_SYMMETRIES), (Hex(7), rings.HEXAGON_SYMMETRIES)]
)
def test_a_shape_is_drawn_as_it_lies_round_the_move(game, symmetries):
    game = with_shapes_of(shipped_prior(game), game)
    position, groups, checked = Position(game), game.feature_groups, collections.Counter()
    for move in (
        mcts_rl.self_play(game.name, games=1, agent="prior", options=game.options, seed=0)
        .games[0]
        .moves[:30]
    ):
        teams = np.zeros((1, len(groups)), np.int32)
        type(game).features(position.board, game.tables, np.array([move], np.int32), 1, teams)
        marks = np.pad(np.array(list(".XO"))[game.cells(position.board)], 9, constant_values="?")
        centre = np.add(divmod(move, game.size), 9)
        for group, feature in zip(groups, teams[0], strict=True):
            if diagram := group.pattern(feature).diagram:
                drawn = np.array([list(row.upper().replace("@", "O")) for row in diagram])
                steps = np.argwhere((drawn != " ") & (drawn != "*")) - np.argwhere(drawn == "*")
                wanted = drawn[(drawn != " ") & (drawn != "*")]
                images = [marks[tuple(centre[:, None] + turn(*steps.T))] for turn in symmetries]
                border = (wanted == "#") | (game.name == "hex")  # Hex's edges count as stones
                assert any(((seen == wanted) | (seen == "?") & border).all() for seen in images)
                checked[group.name] += 1
        position.play(move)
    assert len(checked) >= 4


@pytest.fixture
def professional(data):
    return mcts_rl.read_records("go", data / "go9-pro.tar.gz")


def test_patterns_predict_games_that_they_were_not_fitted_to(professional, tmp_path, monkeypatch):
    assert (len(professional), professional.skipped) == (502, ())
    first, second, held_out = (
        dataclasses.replace(professional, games=professional.games[k::5]) for k in range(3)
    )

    def score(prior):
        return mcts_rl.predict("go", prior=prior, records=held_out)

    whole = mcts_rl.train_patterns("go", records=first, out=tmp_path / "first").prior
    assert score(tmp_path / "first") == score(whole)
    assert score(whole).top1 > 0.33
    more = mcts_rl.train_patterns("go", records=second, prior=tmp_path / "first").prior
    assert score(more).log_likelihood > score(whole).log_likelihood + 0.02
    assert more.shapes[: len(whole.shapes)].tolist() == whole.shapes.tolist()

    monkeypatch.setattr(pattern_trainers, "_MOST_TEAMS", 100_000)  # about a third
    sampled = mcts_rl.train_patterns("go", records=first).prior
    assert score(sampled).log_likelihood == pytest.approx(score(whole).log_likelihood, abs=0.05)
    seen = [int(prior.groups["edge"].seen.sum()) for prior in (sampled, whole)]
    assert seen[0] == pytest.approx(seen[1], rel=0.02)


def test_a_prior_fits_any_size_and_komi_but_not_another_game(command):
    options = ("--set", "size=5", "--set", "komi=0", "--agent")
    assert command("plan", "go", *options, "prior:prior=default", "--json").json["action"] == 12
    with pytest.raises(mcts_rl.Error, match="is for hex size=11 swap=false, not go"):
        mcts_rl.predict("go", prior=shipped_prior(Hex()), records=[])


def test_shapes_that_form_no_tree_are_refused(tmp_path):
    prior = shipped_prior(Hex())
    dataclasses.replace(prior, shapes=prior.shapes[::-1].copy()).save(tmp_path / "prior")
    with pytest.raises(mcts_rl.Error, match="damaged"):
        mcts_rl.load_prior(tmp_path / "prior")


def test_a_stored_prior_with_shapes_still_opens(fixtures, matches_fixture):
    prior, games = fixtures / "shapes-prior-v1.safetensors", fixtures / "games-v1.sgf"
    result = mcts_rl.predict("go", prior=prior, records=games, options={"size": 5})
    assert matches_fixture(
        "shapes-prior-v1.txt", f"{result.top1:.4f} {result.log_likelihood:.4f}\n"
    )


@pytest.mark.parametrize("name", ["go", "hex", "connect4", "othello"])
def test_the_heat_map_and_the_patterns_are_drawn(name, command, tmp_path):
    heat, patterns = tmp_path / "heat.svg", tmp_path / "patterns.png"
    plan = command("plan", name, "--simulations", 100, "--heatmap", heat, "--json").json
    assert f"Best: {plan['move']}" in heat.read_text()
    assert "Strongest" in command("inspect", name, "--top", 2, "--out", patterns).out
    assert patterns.read_bytes().startswith(b"\x89PNG")


def test_a_heat_map_needs_a_board_and_a_picture_file(command, tmp_path):
    assert "board game" in command("plan", "CartPole-v1", "--heatmap", tmp_path / "a.png").err
    assert ".png" in command("plan", "go", "--heatmap", tmp_path / "a.doc").err

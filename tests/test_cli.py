import csv
import dataclasses

import matplotlib.image
import pytest
from worlds import ThreePicks

import mcts_rl
from mcts_rl.cli import demo
from mcts_rl.files import shipped_folder


def test_plan_episodes(command):
    words = "plan CartPole-v1 --episodes 2 --simulations 20 --set max_episode_steps=9 --seed 0"
    assert command(*words.split(), "--json").json == {"returns": [9, 9], "sees_hidden": False}
    assert "Mean return: 9" in command(*words.split()).out


def test_plan_one_state(command):
    found = command("plan", "connect4", "--moves", "1 2 1 2 1 2", "--json").json
    assert (found["action"], found["move"], found["value"], found["proven"]) == (0, "1", 1, 1)
    board = ("plan", "othello", "--set", "size=4", "--board", "XO" + "-" * 14 + " X")
    assert "Best: c1, value +1.000 (proven)" in command(*board).out
    lake = "plan FrozenLake-v1 --set is_slippery=False --json --moves"
    assert command(*lake.split(), "1 1 2 1 2").json["value"] == 1


def test_plan_in_a_box_and_for_both_sides(command):
    assert "Best: [" in command("plan", "Hopper-v5", "--moves", "", "--simulations", 3).out
    both = "plan tictactoe --set opponent=none --agent random --episodes 30 --seed 0 --json"
    assert set(command(*both.split()).json["returns"]) == {-1, 0, 1}


def test_json_stands_alone_when_the_environment_prints(command):
    outcome = command("plan", "tictactoe", "--episodes", 1, "--set", "render_mode=human", "--json")
    assert list(outcome.json) == ["returns", "sees_hidden"]
    assert "to play" in outcome.err


def test_evaluate_train_predict_and_inspect(command, tmp_path):
    games, extra, prior = tmp_path / "games", tmp_path / "extra\x1b[2J", tmp_path / "prior"
    match = command(
        "evaluate", "othello", "--games", 4, "--simulations", 30, "--save", games, "--json"
    )
    assert match.json.keys() == {
        f.name for f in dataclasses.fields(mcts_rl.evaluate("tictactoe", games=1))
    }
    assert match.json["agent"]["simulations_per_move"] == 30

    extra.write_text("f5d6c3\nf5f5\n")
    trained = command("train", "othello", "--records", games, extra, "--out", prior, "--json")
    assert (trained.json["games"], trained.json["skipped"]) == (5, 1)
    assert "extra\\x1b[2J, line 2: move 2, f5, is not legal" in trained.err

    predicted = command(
        "predict", "othello", f"--records={games}", extra, "--prior", prior, "--json"
    )
    assert predicted.json["positions"] == trained.json["positions"]
    assert predicted.json["top1"] > 0.8

    shown = command("inspect", prior, "--top", 4, "--out", tmp_path / "p.png", "--json").json
    strengths = [pattern["strength"] for pattern in shown["strongest"] + shown["weakest"][::-1]]
    assert strengths == sorted(strengths, reverse=True)
    assert matplotlib.image.imread(tmp_path / "p.png").std() > 0.05
    assert "Weakest" in command("inspect", "othello", "--group", "replies").out


def test_demo(command, monkeypatch):
    for name, value in {"_SIMULATIONS": 2, "_TRAINING_GAMES": 4, "_MATCH_GAMES": 2}.items():
        monkeypatch.setattr(demo, name, value)
    monkeypatch.setattr("mcts_rl.parallel.processes.core_count", lambda: 1)
    assert "Score: " in command("demo", "--seed", 0).out


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("plan Nothing-v0", "unknown environment"),
        ("plan Nothing-v0", "MODULE:ID"),
        ("plan othello --set colour=red", "colour"),
        ("plan othello --set size", "KEY=VALUE"),
        ("plan othello --moves a1", "move 1, a1, is not legal"),
        ("plan othello --moves f5 --episodes 2", "--episodes"),
        ("plan CartPole-v1 --moves 7", "legal action"),
        ("plan othello --simulations many", "--simulations"),
        ("plan othello --agent uct:speed=9", "unknown key 'speed'"),
        ("train othello --self-play 4", "--out"),
        ("train othello --records absent --out x", "absent"),
        ("predict connect4 --prior absent --records x", "absent"),
        ("inspect othello --group edges", "nearest edge"),
        ("inspect othello --out picture.bmp", ".png"),
        ("fly", "fly"),
    ],
)
def test_bad_input_is_one_line_and_status_2(words, cause, command):
    outcome = command(*words.split())
    assert (outcome.status, outcome.out, outcome.err.count("\n")) == (2, "", 1)
    assert cause in outcome.err


@pytest.mark.parametrize(
    ("stem", "kind"), [("go-9-network", "convolutional:6x32"), ("othello-8-value", "value")]
)
def test_inspect_describes_a_network(command, stem, kind):
    path = shipped_folder("models") / f"{stem}.safetensors"
    assert command("inspect", path, "--json").json["network"] == kind
    assert "Training: " in command("inspect", path).out


def test_a_message_names_a_keyword_in_python_and_a_flag_in_a_command(command):
    with pytest.raises(mcts_rl.Error, match=r"^self_play must be"):
        mcts_rl.train_patterns("connect4", self_play=-1)
    assert (
        "--self-play must be" in command("train", "connect4", "--self-play", -1, "--out", "x").err
    )
    assert "did you mean othello?" in command("plan", "othelo").err


def test_check_prints_as_the_command_does(command, monkeypatch):
    found = mcts_rl.check(ThreePicks(), seed=0)
    monkeypatch.setattr("mcts_rl.arena.checking.check", lambda *_, **__: found)
    assert command("check", "any").out == f"{found}\n"
    assert "Players:       3" in str(found)
    assert "<table>" not in found._repr_html_()


def test_pages_print_what_they_found():
    assert str(mcts_rl.watch(ThreePicks(), agent="random", seed=0)).startswith("Returns: ")
    env = ThreePicks()
    page = mcts_rl.explore(mcts_rl.Planner(env, "random"), *env.reset())
    assert str(page).startswith(str(page.plan))


def test_a_csv_file_has_the_figure_that_its_interval_is_for(tmp_path):
    out = tmp_path / "t.csv"
    agents = [mcts_rl.Agent("random"), lambda _: 1]
    (match,) = mcts_rl.tournament(ThreePicks(), agents=agents, games=12, seed=0, out=out).matches
    (row,) = csv.DictReader(out.read_text().splitlines())
    assert float(row["low"]) <= float(row["difference"]) <= float(row["high"])
    assert (float(row["difference"]), float(row["score"])) == (match.difference, match.score)


def test_inspect_finds_skats_shipped_prior(command):
    assert "Patterns for Skat" in command("inspect", "skat").out


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("inspect 2048", "no prior ships"),
        ("inspect othelo", "did you mean othello"),
        ("plan go --agent gtp:engine --cluster local", "leave out --cluster"),
        ("plan go --at 3", "add --sgf"),
        ("plan go --agent uct:simulations=1.5", ": simulations must be a whole number"),
        ("plan othello --agent puct:prior=defualt", "did you mean default?"),
        ("tournament go --agent uct", "--agent once for each"),
        ("tournament go --agent uct --agent uct", "two are uct"),
        ("tune go --vary cc=1,2", "did you mean c?"),
        ("evaluate go --switch soon --after uct", "--switch must be"),
    ],
)
def test_a_refusal_names_its_remedy(command, words, cause):
    outcome = command(*words.split())
    assert (outcome.status, cause in outcome.err) == (2, True)

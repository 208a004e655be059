"""No run destroys a file, mixes two runs, or loses finished work."""

import errno
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import gymnasium as gym
import pytest
from sgfmill import sgf

import mcts_rl
from mcts_rl import files
from mcts_rl.arena import series
from mcts_rl.errors import FileError
from mcts_rl.priors import prior_file

MODELS = Path(__file__).parents[1] / "models"
QUICK = "--games 2 --simulations 5 --seed 0"
NETWORK = "train tictactoe --model network --self-play 2 --simulations 2 --out n"


@pytest.fixture
def run(tmp_path, monkeypatch, command):
    monkeypatch.chdir(tmp_path)
    Path("games").mkdir()
    Path("games/g.txt").write_text("1 2 1 2 1 2 1\n")
    mcts_rl.train_patterns("connect4", records="games", out="p")
    os.symlink("p", "link")
    os.link("p", "p.csv")

    def run(line, typed=()):
        answers = iter([*typed, "quit"])
        monkeypatch.setattr("builtins.input", lambda _: next(answers))
        return command(*line.split())

    return run


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("train connect4 --records games/g.txt --out games/g.txt", "is an input"),
        ("train connect4 --records games --out ./games/../games/g.txt", "is an input"),
        ("train connect4 --model network --records games --out n --curve p.csv --prior p", "input"),
        (f"evaluate connect4 --agent puct:prior=p --save p {QUICK}", "is an input"),
        (f"evaluate connect4 --baseline puct:prior=p --save link {QUICK}", "is an input"),
        (f"sweep connect4 --vary prior=p,none --out p.csv {QUICK}", "is an input"),
        (f"tournament connect4 --agent uct --agent puct:prior=p --out p {QUICK}", "is an input"),
        ("plan connect4 --heatmap a.png --tree ./a.png", "both write"),
        (f"{NETWORK}.png --curve n.csv", "both write"),
        (f"{NETWORK[:-1]}p --resume", "--prior"),
    ],
)
def test_it_is_refused_and_nothing_changes(run, line, cause):
    before, result = contents(), run(line)
    assert (result.status, cause in result.err, contents()) == (2, True, before)


def test_a_read_only_file_is_refused_and_a_replaced_one_keeps_its_mode(run):
    os.chmod("p", 0o444)
    line = "train connect4 --records games --prior p --out p"
    assert "read-only" in run(line).err
    os.chmod("p", 0o640)
    assert (run(line).status, os.stat("p").st_mode & 0o777) == (0, 0o640)


def test_an_output_may_lie_among_the_records(run):
    assert [run("train connect4 --records games --out games/p").status for _ in "ab"] == [0, 0]


@pytest.mark.parametrize("encoding", ["utf-8", "cp1251", "utf-16"])
@pytest.mark.parametrize("typed", [["a1"], ["undo", "a1"], ["resign"]])
def test_play_keeps_all_of_an_sgf_file(run, encoding, typed):
    text = "(;SZ[5]KM[0.5]PB[Иван]DT[2026-01-02];B[cc]C[my notes](;W[bb])(;W[dd]C[a variation]))"
    (path := Path("a.sgf")).write_text(f"From a book\n{text}\n", encoding)
    assert "komi=0.5 size=5" in run("play go --agent random --seed 0 --save a.sgf", typed).out
    saved = path.read_text(encoding)
    assert saved.startswith("From a book")
    root = sgf.Sgf_game.from_string(saved).get_root()
    assert [root.get(key) for key in ("KM", "PB", "DT")] == [0.5, "Иван", "2026-01-02"]
    assert (root[-1].get("C"), len(root[-1]), root[-1][1].get("C")) == (
        "my notes",
        2,
        "a variation",
    )
    (record,) = mcts_rl.read_records("go", path, options={"size": 5})
    assert record.moves[:-1] == {"a1": (12, 6, 20), "undo": (20,), "resign": (12,)}[typed[0]]
    assert record.result == (-1 if typed == ["resign"] else None)


def test_play_keeps_the_comments_of_a_transcript_and_refuses_what_it_cannot_keep(run):
    Path("a.txt").write_text("# From a book\n4 4  # a good start\n")
    run("play connect4 --agent random --save a.txt", ["1"])
    assert Path("a.txt").read_text().startswith("# From a book\n# a good start\n4 4 1 ")
    Path("a.pgn").write_text(text := '[Event "Final"]\n1. f5 d6\n')
    assert run("play othello --agent random --save a.pgn", ["c3"]).status == 2
    assert Path("a.pgn").read_text() == text


def test_play_keeps_an_edit_made_during_the_game_and_the_files_komi(run, monkeypatch, command):
    (path := Path("a.sgf")).write_text("(;SZ[5]KM[6.5])")
    assert "has komi 6.5" in run("play go --set komi=0.5 --save a.sgf").err

    def answers():
        yield "pass"
        path.write_text(path.read_text().replace("KM", "GC[edited]KM"))
        yield "resign"

    monkeypatch.setattr("builtins.input", lambda _, typed=answers(): next(typed))  # noqa: B008
    command("play", "go", "--agent", "random", "--seed", 0, "--save", path)
    assert ("GC[edited]" in path.read_text(), "RE[W+R" in path.read_text()) == (True, True)


def test_an_environments_module_is_an_input(run, monkeypatch):
    monkeypatch.setattr(sys, "path", sys.path.copy())
    Path("own_tasks.py").write_text("# It would register an id.\n")
    assert "is an input" in run("train own_tasks:CartPole-v1 --self-play 1 --out own_tasks.py").err


def test_a_file_in_use_is_left_to_its_run(run):
    first = f"connect4-{time.strftime('%Y-%m-%d')}-1.txt"
    with files._locked(Path(first)), files._locked(Path("s.csv")):
        assert "-2.txt" in run("play connect4 --agent random", ["1"]).out
        assert "another run" in run(f"sweep connect4 --vary c=1,2 --out s.csv {QUICK}").err
    assert not list(Path().glob(".*"))


def test_a_sweep_does_not_resume_with_another_prior(run, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(series.Journal, "discard", lambda _: None)
        run(line := f"sweep connect4 --agent puct:prior=p --vary c=1 --out s.csv {QUICK}")
    earlier = Path("p").read_bytes()
    mcts_rl.train_patterns("connect4", self_play=2, simulations=5, out="p")
    assert "an earlier p" in run(line).err
    Path("p").write_bytes(earlier)
    assert run(line).status == 0


def test_training_does_not_resume_with_another_seed(run):
    assert run(f"{NETWORK} --generations 2 --minutes 0 --seed 1").status == 0
    assert "seed 1, not 2" in run(f"{NETWORK} --generations 2 --resume --seed 2").err
    assert run(f"{NETWORK} --generations 2 --resume").status == 0


@pytest.mark.parametrize("model", sorted(MODELS.glob("*.safetensors")), ids=lambda path: path.stem)
def test_a_damaged_prior_is_refused(model, tmp_path):
    data = model.read_bytes()
    (path := tmp_path / "copy").write_bytes(data[:-1] + bytes([data[-1] ^ 1]))
    with pytest.raises(mcts_rl.Error, match="damaged"):
        mcts_rl.load_prior(path)


def test_a_network_without_a_checksum_is_refused_if_half_is_zeros(tmp_path, monkeypatch):
    header, tensors = prior_file.read(next(MODELS.glob("*network.safetensors")))
    with monkeypatch.context() as patch:
        patch.setattr(prior_file, "_checksum", lambda _: None)
        prior_file.write(path := tmp_path / "early", header, tensors)
    data = path.read_bytes()
    path.write_bytes(data[: len(data) // 2].ljust(len(data), b"\0"))
    with pytest.raises(mcts_rl.Error, match="damaged"):
        mcts_rl.load_prior(path)


@pytest.mark.parametrize(
    "line",
    [
        f"evaluate connect4 --save out.txt {QUICK}",
        f"sweep connect4 --vary c=1 --out out.csv {QUICK}",
        f"tournament connect4 --agent uct --agent rave --out out.csv {QUICK}",
        "plan connect4 --simulations 5 --tree out.png",
        "regret 0.1 0.2 --pulls 10 --runs 2 --plot out.png",
    ],
)
def test_a_full_disk_still_shows_the_result(run, monkeypatch, line):
    def fail(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", fail)
    result = run(line)
    assert (result.status, result.err.count("error:"), "No space" in result.err) == (2, 1, True)
    assert len(result.out.splitlines()) > 1


def started(line, **arguments):
    words = [sys.executable, "-m", "mcts_rl", *line.split()]
    return subprocess.Popen(words, stderr=subprocess.PIPE, text=True, **arguments)


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="there is no /dev/full")
def test_a_full_standard_output_sends_the_result_to_standard_error():
    with open("/dev/full", "w") as full:
        said = (process := started(f"evaluate tictactoe {QUICK}", stdout=full)).communicate()[1]
    assert (process.returncode, "Score" in said, "Traceback" in said) == (2, True, False)


@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP"])
def test_a_request_to_end_saves_the_finished_games(run, monkeypatch, name):
    def is_clear(*_):
        signal.raise_signal(getattr(signal, name))

    monkeypatch.setattr("mcts_rl.arena.evaluation.is_clear", is_clear)
    assert run(f"evaluate connect4 --until-clear --save out.txt {QUICK}").status == 130
    assert len(mcts_rl.read_records("connect4", "out.txt")) == 1


@pytest.mark.parametrize("error", [EOFError, BrokenPipeError(errno.EPIPE, "the socket closed")])
def test_an_environments_own_error_is_not_taken_for_the_users_leaving(run, monkeypatch, error):
    def step(*_):
        raise error

    monkeypatch.setattr(type(gym.make("CartPole-v1").unwrapped), "step", step)
    with pytest.raises((EOFError, BrokenPipeError)):
        run("plan CartPole-v1")


def test_a_damaged_cache_is_compiled_again(tmp_path):
    script = "from mcts_rl.games import tictactoe as t, position as p"
    words = [sys.executable, "-c", f"{script}; print(p.Position(t.TicTacToe()).legal_actions())"]
    variables = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    first = subprocess.run(words, env=variables, capture_output=True, check=True)
    for path in tmp_path.rglob("*.code"):
        data = path.read_bytes()
        path.write_bytes(data[:1000] + bytes(500) + data[1500:])
    runs = [subprocess.run(words, env=variables, capture_output=True, check=True) for _ in "ab"]
    assert [(x.stdout, b"Compiling" in x.stderr) for x in runs] == [
        (first.stdout, x) for x in (1, 0)
    ]


@pytest.mark.parametrize(("name", "writer"), [("tictactoe", "formats"), ("Taxi-v4", "episodes")])
def test_self_play_that_cannot_be_saved_is_not_lost(name, writer, tmp_path, monkeypatch):
    def refuse(*_):
        raise FileError("the disk is full")

    monkeypatch.setattr(f"mcts_rl.records.{writer}.save", refuse)
    with pytest.raises(FileError) as caught:
        mcts_rl.self_play(name, games=2, agent="random", save=tmp_path / "games.txt")
    assert len(caught.value.result) == 2

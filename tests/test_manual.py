"""The manual's examples. Its commands run with their budgets cut down."""

import gzip
import io
import re
import shlex
from pathlib import Path

import numpy as np
import pytest
import typer.main

import mcts_rl
from mcts_rl.cli import app

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
SMALL = {"games": 2, "confirm": 2, "self-play": 2, "minutes": 0.005, "pulls": 20, "episodes": 1}
SMALL |= {
    "simulations": 10,
    "seconds": 0.001,
    "jobs": 1,
    "at": 2,
    "plies": 2,
    "points": 2,
    "game": 1,
}
# These need a server, a person's own files, or long at any budget. Only their flags are checked.
NOT_RUN = re.compile(
    r"--cluster|--browser|--prune|--model|MyEnv|\.zip|DATA|gtp:|(four|seven|six)\.s"
)


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL)


def commands_in(page):
    lines = "".join(blocks(page, "sh")).replace("\\\n", " ").splitlines()
    return [
        shlex.split(x.partition("mcts-rl ")[2], comments=True) for x in lines if "mcts-rl " in x
    ]


@pytest.fixture
def folder(tmp_path, monkeypatch, without_timed_trials):
    """With the files that the examples take for granted."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("sys.stdin", io.StringIO())
    for own in (ROOT, ROOT / "envs", tmp_path):
        monkeypatch.syspath_prepend(own)
    othello = b"f5 d6 c3 d3 c4 f4 f6 f3 e6 e7\n"
    files = {"games.pgn": othello, "held-out.pgn": othello, "wthor.tar.gz": gzip.compress(othello)}
    files["game.sgf"] = b"(;GM[1]SZ[9];B[ee];W[cc];B[gc])"
    files["domineering.py"] = b""  # its tutorial has registered the id
    files["prices.csv"] = b"name,trials,successes\na,100,9\nb,100,12\n"
    for name, contents in files.items():
        (tmp_path / name).write_bytes(contents)
    start = np.random.default_rng(0).uniform(-0.05, 0.05, (1, 4))
    for name in ("expert.npz", "episodes.npz"):
        np.savez(name, observations=start, actions=[0])


def cut_down(words, flags):
    given = dict(SMALL)
    if words[0] == "mission":
        given = {"rounds": 1, "jobs": 1, "points": 2}
    elif words[0] == "tune":
        given["games"] = 8
    elif words[0] in ("train", "regret") or re.search("nodes=|simulations=", " ".join(words)):
        del given["seconds"]
    extra = [f"--{flag}={value}" for flag, value in given.items() if f"--{flag}" in words]
    always = {"games", "confirm", "rounds", *["points"] * ("--front" in words)} & given.keys()
    extra += [f"--{flag}={given[flag]}" for flag in always if f"--{flag}" in flags]
    has_budget = {"--simulations", "--seconds", "--records"} & set(words)
    if "--simulations" in flags and not has_budget and words[0] != "train":
        extra.append("--simulations=10")
    if re.search(r"-v\d$", words[1]) and not re.search("[/:]", words[1]) and "--set" in flags:
        extra.append("--set=max_episode_steps=8")
    return [re.sub(r"(depth=)[\d,]*\d", r"\g<1>2", word) for word in words] + extra


@pytest.mark.parametrize(
    "page", [x for x in PAGES if blocks(x, "python") or commands_in(x)], ids=lambda x: x.name
)
def test_a_pages_examples_run(page, folder, command):
    names = {"mcts_rl": mcts_rl}
    for block in blocks(page, "python"):
        exec(block, names)
    for words in commands_in(page):
        own = typer.main.get_command(app).commands[words[0]]
        flags = {flag for parameter in own.params for flag in parameter.opts}
        assert {word for word in words if word.startswith("--")} <= flags, words
        if page.name != "results.md" and not NOT_RUN.search(" ".join(words)):
            outcome = command(*cut_down(words, flags))
            assert outcome.status == 0, (words, outcome.err)

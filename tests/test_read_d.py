"""Printed results, refusals of the commands, and the browser's session without a browser."""

import contextlib
import csv
import io
import threading

import gymnasium as gym
import numpy as np
import pytest

import mcts_rl
from mcts_rl.arena.human_seats import PlaySettings
from mcts_rl.arena.players import player_for
from mcts_rl.files import guarding_files
from mcts_rl.viewer.server import application
from mcts_rl.viewer.session import Command, Session


class ThreePicks(gym.Env):
    """Each of three players picks a number, and is paid it."""

    action_space = gym.spaces.Discrete(2)
    observation_space = gym.spaces.Discrete(4)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.turn = 0
        return 0, {"to_play": 0}

    def step(self, action):
        rewards = [float(action * (player == self.turn)) for player in range(3)]
        self.turn += 1
        info = {"to_play": self.turn % 3, "rewards": rewards}
        return self.turn, float(action), self.turn == 3, False, info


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
        ("tournament go --agent uct", "--agent once for each"),
        ("tournament go --agent uct --agent uct", "two are uct"),
        ("tune go --vary cc=1,2", "did you mean c?"),
        ("evaluate go --switch soon --after uct", "--switch must be"),
    ],
)
def test_a_refusal_names_its_remedy(command, words, cause):
    outcome = command(*words.split())
    assert (outcome.status, cause in outcome.err) == (2, True)


@pytest.fixture
def session_of(monkeypatch):
    monkeypatch.setattr("mcts_rl.arena.human_game.HINT_SECONDS", 0.02)

    def start(env, **options):
        session = Session(PlaySettings(env, options, player_for("random", None, None), 0, None, 0))
        session.start()
        return session

    with guarding_files():
        yield start


def obey(session, name, argument=None):
    """Run one command on this thread, and return the state that the page would get."""
    session.send(Command(name, argument, None))
    session.send(Command("quit", None, None))
    session.run()
    state = application(session).test_client().get("/state").json
    assert state["error"] is None
    return state


@contextlib.contextmanager
def running(session):
    (thread := threading.Thread(target=session.run)).start()
    try:
        yield application(session).test_client()
    finally:
        session.send(Command("quit", None, None))
        thread.join()


def test_the_download_is_built_only_on_request(session_of, monkeypatch):
    session = session_of(ThreePicks())
    with running(session) as client:
        assert client.get("/file").status_code == 404
    with monkeypatch.context() as patch:
        patch.setattr(session.table, "file", None)
        obey(session, "move", "1")
    with running(session) as client:
        assert np.load(io.BytesIO(client.get("/file").data))["actions"][0] == 1


def test_2048_in_the_browsers_session(session_of):
    session = session_of("2048")
    first = obey(session, "go_on")
    moved = obey(session, "move", first["choices"][0])
    assert moved["log"] == [f"You: {first['choices'][0]}"]
    assert moved["scene"] != first["scene"]
    assert obey(session, "undo")["scene"] == first["scene"]


def test_skat_in_the_browsers_session(session_of):
    session = session_of("skat")
    state = obey(session, "go_on")
    while not state["verdict"]:
        assert state["scene"]["text"].count("holds") == 1
        assert "Forehand holds" in state["scene"]["text"]
        state = obey(session, "move", state["choices"][0])
    assert state["verdict"].startswith("It is over")


def test_skats_hint_names_the_persons_choices(session_of):
    session = session_of("skat")
    state = obey(session, "hint")
    assert state["hint"]
    assert {move["name"] for move in state["hint"]} <= set(state["choices"])
    assert obey(session, "move", state["hint"][0]["name"])["hint"] is None

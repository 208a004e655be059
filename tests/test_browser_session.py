"""The browser's game, driven without a browser."""

import contextlib
import io
import threading

import numpy as np
import pytest
from worlds import ThreePicks

from mcts_rl.arena.human_seats import PlaySettings
from mcts_rl.arena.players import player_for
from mcts_rl.files import guarding_files
from mcts_rl.viewer.server import application
from mcts_rl.viewer.session import Command, Session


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

import json
import os
from pathlib import Path

import pytest
from hypothesis import settings

from mcts_rl.cli import main

os.environ.setdefault("NUMBA_BOUNDSCHECK", "1")  # our compiled code checks none by itself
settings.register_profile("quick", max_examples=60, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")

FIXTURES = Path(__file__).parent / "fixtures"


@pytest.fixture
def data():
    """The folder of real game data, which is not part of the repository."""
    folder = Path(os.environ.get("MCTS_RL_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip("real game data is absent; set MCTS_RL_DATA to its folder")
    return folder


@pytest.fixture
def without_twins(monkeypatch):
    """Gymnasium's own tasks are stepped in Python, as a user's would be."""
    monkeypatch.setattr("mcts_rl.worlds.twins.stock.STOCK", {})


@pytest.fixture(params=["twin", "python"])
def either_path(request):
    if request.param == "python":
        request.getfixturevalue("without_twins")


@pytest.fixture
def without_timed_trials(monkeypatch):
    """Training does not measure its gain, which goes by the clock."""
    monkeypatch.setattr(
        "mcts_rl.train.held_out.HeldOutTrials.with_gain", lambda _, prior, *__: prior
    )


@pytest.fixture
def fixtures():
    return FIXTURES


@pytest.fixture
def matches_fixture():
    """Compare text with a committed file. UPDATE_FIXTURES=1 rewrites the file instead."""

    def compare(name, text):
        path = FIXTURES / name
        if os.environ.get("UPDATE_FIXTURES"):
            path.parent.mkdir(exist_ok=True)
            path.write_text(text)
        return text == path.read_text()

    return compare


class Outcome:
    def __init__(self, status, out, err):
        self.status, self.out, self.err = status, out, err

    @property
    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out)


@pytest.fixture
def command(capsys):
    def run(*words):
        with pytest.raises(SystemExit) as stopped:
            main([str(word) for word in words])
        return Outcome(stopped.value.code, *capsys.readouterr())

    return run

"""Damaged files give a result or a clear error. Other readers are fuzzed beside their own tests."""

import gzip
import io
import tarfile
import zipfile

import gymnasium as gym
import numpy as np
import pytest
from conftest import FIXTURES
from gymnasium.spaces import Box
from hypothesis import given
from hypothesis import strategies as st

import mcts_rl
from mcts_rl.arena.series import Journal
from mcts_rl.files import guarding_files
from mcts_rl.records import episodes
from mcts_rl.records.observation_rows import Layout

GAMES = b"f5d6c3d3c4\nf5f6e6f4\n"
DAMAGE = st.tuples(st.floats(0, 1), st.binary(max_size=4), st.integers(0, 4))
PIECES = 'name visits purchases price , ; \t " \n \n 1 0 12 -3 1,5 1e999 nan % total \0 é \ufeff'


def zipped(entries):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for number, contents in enumerate(entries):
            archive.writestr(zipfile.ZipInfo(f"{number}.txt"), contents, zipfile.ZIP_DEFLATED)
    return file.getvalue()


def tarred(contents):
    (member := tarfile.TarInfo("games.txt")).size = len(contents)
    with tarfile.open(fileobj=(file := io.BytesIO()), mode="w") as archive:
        archive.addfile(member, io.BytesIO(contents))
    return file.getvalue()[:1024]


def damaged(whole, damage, span=None):
    share, noise, cut = damage
    place = int(share * (span or len(whole)))
    return whole[:place] + noise + whole[place + cut :]


@pytest.fixture(scope="module")
def holds_up(tmp_path_factory):
    path = tmp_path_factory.mktemp("fuzz") / "file"

    def check(contents, read, suffix=""):
        path.with_suffix(suffix).write_bytes(contents)
        try:
            return read(path)
        except mcts_rl.Error as error:
            return str(path) in str(error)

    return check


@given(st.lists(st.sampled_from(PIECES.split(" ")), max_size=12), st.floats(0, 1))
def test_experiments(holds_up, pieces, share):
    whole = b"name,visits,purchases,price\na,100,10,5\nb,120,9,6\n"

    def read(path):
        total = sum(arm.probability_best for arm in mcts_rl.analyse_bandit(path).arms)
        return total == pytest.approx(1)

    assert holds_up(damaged(whole, (share, "".join(pieces).encode(), 0)), read)


@given(st.sampled_from([zipped([GAMES]), tarred(GAMES), gzip.compress(GAMES, mtime=0)]), DAMAGE)
def test_archives(holds_up, whole, damage):
    assert holds_up(damaged(whole, damage), lambda path: mcts_rl.read_records("othello", path))


@given(DAMAGE)
def test_episodes(holds_up, damage):
    np.savez(file := io.BytesIO(), observations=np.ones((3, 4)), actions=[0, 1, 0])
    contents = damaged(file.getvalue(), damage)
    layout = Layout(Box(-1, 1, (4,)))

    def read(path):
        return episodes.steps_in(episodes.read(path, layout), path, layout, 1, 2).lengths.sum() == 3

    assert holds_up(contents, read)


@given(st.floats(0, 1), st.sampled_from([bytes([byte]) for byte in b'019-."[{e ']))
def test_networks(holds_up, share, noise):
    whole = (FIXTURES / "fast-network-v1.safetensors").read_bytes()
    header = 8 + int.from_bytes(whole[:8], "little")

    def read(path):
        name = mcts_rl.load_prior(FIXTURES / "fast-network-v1.safetensors").env
        env = gym.make(f"mcts_rl/{mcts_rl.envs.registry.GAMES[name]}-v0")
        return mcts_rl.Planner(env, prior=path, simulations=5).plan(*env.reset()).simulations

    assert holds_up(damaged(whole, (share, noise, 1), header), read)


@given(DAMAGE)
def test_journals(holds_up, damage):
    contents = damaged((FIXTURES / "sweep-v1.journal").read_bytes(), damage)
    with guarding_files():
        assert holds_up(contents, lambda path: Journal(path, {}, None).seed >= 0, ".journal")


@pytest.mark.parametrize(
    ("limit", "value", "contents", "cause"),
    [
        ("sources.MAX_ARCHIVE_BYTES", 2**16, zipped([zipped([GAMES] * 5)] * 5), "unpacks to over"),
        ("sources.MAX_ARCHIVE_BYTES", 2**8, tarred(GAMES), "unpacks to over"),
        ("formats._MOST_SKIPPED", 2, b"a1\n" * 3 + GAMES, "over 2 games cannot be read"),
        ("formats._MOST_GAMES", 3, GAMES * 2, "over 3 lines"),
        ("formats._MOST_GAMES", 3, zipped([GAMES] * 2), "over 3 games"),
        ("sgf._MOST_PARTS", 4, b"(;SZ[9];B[aa];W[bb])", "over 4 nodes and values"),
        ("sgf._MOST_TREES", 2, b"(;SZ[9](;B[aa](;W[bb])))", "2 games and variations"),
    ],
    ids=range(7),
)
def test_the_limits_on_records(monkeypatch, tmp_path, limit, value, contents, cause):
    monkeypatch.setattr(f"mcts_rl.records.{limit}", value)
    (path := tmp_path / "games").write_bytes(contents)
    with pytest.raises(mcts_rl.Error, match=cause):
        mcts_rl.read_records("othello", path)

import bz2
import contextlib
import gzip
import io
import struct
import tarfile
import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

import mcts_rl
from mcts_rl.records import sources

# The second game has a pass by Black before its last move.
GAMES = ["f5 d6 c3 d3 c4", "d3 c3 b3 b2 f5 a3 a1 c1 e3", "e6 f4 e3 f6 g5 d6 e7 f5 c5"]
MOVES = [
    (37, 43, 18, 19, 26),
    (19, 18, 17, 9, 37, 16, 0, 2, 64, 20),
    (44, 29, 20, 45, 38, 43, 52, 37, 34),
]


def transcript(games=GAMES):
    return "".join(game.replace(" ", "") + "\n" for game in games)


def pgn(games=GAMES):
    def numbered(words):
        return "\n".join(
            f"{i // 2 + 1}. {' '.join(words[i : i + 2])}" for i in range(0, len(words), 2)
        )

    header = '[Event "Åland [open] 1-0"]\n[Result "33-31"]\n'
    return "".join(f"{header}{numbered(game.upper().split())}\n\n" for game in games)


def wthor(games=GAMES):
    data = struct.pack("<4BIHH4B", 20, 24, 1, 2, len(games), 0, 2024, 8, 0, 22, 0)
    for game in games:
        codes = bytes(10 * int(move[1]) + ord(move[0]) - 96 for move in game.split())
        data += bytes(8) + codes.ljust(60, b"\0")
    return data


def zipped(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, contents in files.items():
            archive.writestr(name, contents)
    return buffer.getvalue()


def tarred(files, mode="w:gz"):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode=mode) as archive:
        for name, contents in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(contents)
            archive.addfile(member, io.BytesIO(contents))
    return buffer.getvalue()


def read(folder, contents, name="games", env="othello"):
    (folder / name).write_bytes(contents if isinstance(contents, bytes) else contents.encode())
    return mcts_rl.read_records(env, folder / name)


def whole(records):
    return [game.moves for game in records] == MOVES and not records.skipped


SAVINGS = {
    "plain": str.encode,
    "upper case": lambda text: text.upper().encode(),
    "lower case": lambda text: text.lower().encode(),
    "bom and crlf": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "blank lines and spaces": lambda text: ("\n" + text.replace("\n", " \t\n\n  ")).encode(),
    "no blank lines": lambda text: text.replace("\n\n", "\n").strip().encode(),
    "utf-16": lambda text: text.encode("utf-16"),
    "latin-1": lambda text: text.encode("latin-1"),
    "gzip": lambda text: gzip.compress(text.encode()),
}


@pytest.mark.parametrize("saving", SAVINGS)
@pytest.mark.parametrize(
    "text", [transcript(), "\n".join(GAMES), pgn()], ids=["bare", "spaced", "pgn"]
)
def test_how_text_is_saved_changes_nothing(text, saving, tmp_path):
    assert whole(read(tmp_path, SAVINGS[saving](text)))
    assert whole(read(tmp_path, zipped({"inside.dat": SAVINGS[saving](text)})))


def test_annotations_are_not_moves(tmp_path):
    text = """Club games\n[Event "1"]\n1.f5 {best\n[%eval 2]}
        1...d6!? (1... f6 (1... f4) 2. e6) 2. c3 $1 d3 ; a1
        3. c4 *\n1. d3 c3 2. b3 b2 3. f5 a3 4. a1 c1 5. -- e3 0-1\n[Event "3"]\n"""
    assert whole(read(tmp_path, text + GAMES[2]))
    lines = [
        "# mine",
        "1. f5, d6 2. c3, d3 3. c4 33-31",
        GAMES[1].replace("e3", "PA e3"),
        GAMES[2] + " +64",
    ]
    records = read(tmp_path, "\n".join(lines))
    assert whole(records)
    assert [game.result for game in records] == [1, None, 1]


STRAYS = {
    "README.txt": b"For example:\nf5d6c3\n",
    "notes.txt": b"2024 was a good year.\nSee a1.\n",
    "WTHOR.JOU": wthor([]) + b"Tamenori".ljust(20, b"\0"),
    "logo.png": b"\x89PNG\r\n\x1a\n\0\0",
    "empty": b"",
    "__MACOSX/._a.wtb": b"\0\5\x16\7",
    "sub/.DS_Store": b"\0\0",
}
FILES = {
    "a.WTB": wthor(GAMES[:1]),
    "sub/b.pgn": pgn(GAMES[1:2]).encode(),
    "sub/c.txt": GAMES[2].encode(),
}


@pytest.mark.parametrize(
    "pack",
    [
        zipped,
        tarred,
        lambda files: tarred({f"./{name}": data for name, data in files.items()}, "w:xz"),
        lambda files: tarred({"inner.zip": zipped(files)}, "w"),
        lambda files: zipped({"inner.tar.bz2": bz2.compress(tarred(files, "w"))}),
    ],
)
def test_archives_are_read_in_place_and_strays_ignored(pack, tmp_path):
    assert whole(read(tmp_path, pack(STRAYS | FILES)))
    assert len(list(tmp_path.iterdir())) == 1


def test_folders_and_lists_of_paths(tmp_path):
    for name, contents in (STRAYS | FILES).items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(contents)
    (tmp_path / "sub" / "loop").symlink_to(tmp_path)
    assert whole(mcts_rl.read_records("othello", str(tmp_path)))
    assert whole(mcts_rl.read_records("othello", [tmp_path / name for name in FILES]))


@pytest.mark.parametrize(("write", "place"), [(transcript, "line"), (pgn, "game"), (wthor, "game")])
def test_a_broken_game_is_skipped_and_named(write, place, tmp_path):
    games = [GAMES[0], "f5 d6 a1 c3", GAMES[1], "f5 j9", GAMES[2] + " a1", GAMES[2]]
    records = read(tmp_path, zipped({"club/2024": write(games)}), "all.zip")
    assert [game.moves for game in records] == MOVES
    name = f"{tmp_path}/all.zip/club/2024, {place}"
    assert records.skipped[0] == f"{name} 2: move 3, a1, is not legal"
    assert records.skipped[1].startswith(f"{name} 4: move 2, ")
    assert records.skipped[2:] == (f"{name} 5: move 10, a1, comes after the end of the game",)


def test_a_cut_wthor_file_keeps_its_whole_games(tmp_path):
    records = read(tmp_path, wthor()[:-30], "cut.wtb")
    assert len(records) == 2
    assert "game 3: the file ends here" in records.skipped[0]


@pytest.mark.parametrize(
    ("contents", "cause"),
    [
        (b"", "no usable game"),
        (b"a1a2a3\n", "no usable game.*line 1: move 1, a1"),
        (zipped(STRAYS), "no usable game"),
        (tarred(FILES)[:-40], "cannot read"),
        (zipped(FILES)[:-40], "cannot read"),
        (b"# mcts-rl games, format 2: othello size=8\nf5\n", "format version 2"),
        (b"# mcts-rl games, format 1: othello size=6\nf5\n", "size=6"),
    ],
    ids=range(7),
)
def test_a_file_of_no_use_is_an_error(contents, cause, tmp_path):
    with pytest.raises(mcts_rl.Error, match=cause):
        read(tmp_path, contents)


def test_limits(tmp_path, monkeypatch):
    nested = transcript().encode()
    for _ in range(sources.MAX_NESTING + 1):
        nested = zipped({"again": nested})
    with pytest.raises(mcts_rl.Error, match="archives deep"):
        read(tmp_path, nested)
    monkeypatch.setattr(sources, "MAX_FILE_BYTES", 2**20)
    with pytest.raises(mcts_rl.Error, match="limit of 1 MB"):
        read(tmp_path, gzip.compress(transcript().encode() * 10**5))


def test_format_1_still_opens(fixtures):
    records = mcts_rl.read_records("connect4", fixtures / "games-v1.txt")
    assert [(game.moves, game.opening, game.result) for game in records] == [
        ((0, 1, 0, 1, 0, 1, 0), 4, 1),
        ((3, 2, 6, 2, 6, 2, 5, 2), 4, -1),
    ]


def test_all_of_wthor_is_legal(data):
    records = mcts_rl.read_records("othello", data / "othello-wthor.tar.gz")
    assert (len(records), records.skipped) == (128_963, ())


SAMPLES = [transcript().encode(), pgn().encode(), wthor(), zipped(FILES), tarred(FILES, "w")]


@given(st.sampled_from(SAMPLES), st.floats(0, 1), st.binary(max_size=6), st.integers(0, 6))
def test_any_damage_gives_games_or_a_clear_error(tmp_path_factory, sample, where, noise, lost):
    place = int(where * min(len(sample), 2000))
    with contextlib.suppress(mcts_rl.Error):
        damaged = sample[:place] + noise + sample[place + lost :]
        assert len(read(tmp_path_factory.mktemp("fuzz"), damaged)) > 0


@pytest.mark.parametrize(("discs", "result"), [(64, 1), (32, 0), (0, -1)])
def test_an_unfinished_game_has_its_stated_result(tmp_path, discs, result):
    header = bytes([20, 24, 1, 1, 1, 0, 0, 0, 0, 0, 0, 0, 8, 0, 0, 0])
    (tmp_path / "a.wtb").write_bytes(header + bytes([0] * 6 + [discs, 32, 56, 64]).ljust(68, b"\0"))
    (tmp_path / "b.pgn").write_text(f'[Result "{discs}-{64 - discs}"]\n1. f5 d6')
    (tmp_path / "c.pgn").write_text(f'[Event "?"]\n1. f5 d6 {discs}-{64 - discs}')
    (tmp_path / "d.txt").write_text(f"f5 d6 c3 {discs}-{64 - discs}")
    assert [game.result for game in mcts_rl.read_records("othello", tmp_path)] == [result] * 4

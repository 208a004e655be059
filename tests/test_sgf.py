"""SGF as servers and editors save it."""

import contextlib
import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sgfmill import sgf as sgfmill

import mcts_rl
from mcts_rl.games.go import Go
from mcts_rl.records import sgf
from mcts_rl.records.replay import Referee
from mcts_rl.records.sgf_header import blacks_result, komi_in


@pytest.fixture
def read(tmp_path):
    def run(text, name="go", **options):
        path = tmp_path / "games.sgf"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return mcts_rl.read_records(name, path, options=options)

    return run


def test_every_odd_file_gives_what_is_expected(data):
    folder = data / "sgf-odd"
    expected = json.loads((folder / "expected.json").read_text("utf-8"))
    assert sorted(expected) == sorted(path.name for path in folder.glob("*.sgf"))
    for name, entry in expected.items():
        size, by_reading = entry["games"][0]["size"], entry.get("by_reading", {})
        if (replay := entry["games"][0]["replay"]) != "ok":
            with pytest.raises(mcts_rl.Error, match=f"1 skipped.*move {replay.split('@')[1]},"):
                mcts_rl.read_records("go", folder / name, options={"size": size})
            continue
        records = mcts_rl.read_records("go", folder / name, options={"size": size})
        for record, wanted in zip(records, entry["games"], strict=True):
            marks = record.board or "-" * size**2 + " X"
            stones = {
                mark: sorted(
                    chr(97 + i % size) + chr(97 + i // size)
                    for i in range(size**2)
                    if marks[i] == mark
                )
                for mark in "XO"
            }
            placed = len(stones["X"]) if name == "kgs_handicap_as_moves.sgf" else 0
            assert len(record.moves) + placed == wanted["main_line_moves"], name
            assert record.moves.count(size**2) == wanted["passes"], name
            assert placed or (stones["X"], stones["O"]) == (
                wanted["setup_black"],
                wanted["setup_white"],
            )
            assert placed == 4 or wanted["first_to_move"] in (None, "BW"["XO".index(marks[-1])])
            assert record.details == {
                "black": wanted["black"],
                "white": wanted["white"],
                "komi": 6.5 if wanted["komi"] == 325 else by_reading.get("komi", wanted["komi"]),
                "handicap": wanted["handicap_raw"] and int(wanted["handicap_raw"]),
                "result": wanted["result_raw"],
            }
            winner = by_reading.get("winner") or (wanted["result_raw"] or "?")[0]
            assert record.result == {"B": 1, "W": -1, "d": 0, "?": None}[winner], name


def test_a_folder_counts_the_illegal_games_and_the_other_sizes(data):
    records = mcts_rl.read_records("go", data / "sgf-odd", options={"size": 19})
    assert (len(records), len(records.skipped)) == (15, 7)
    assert sum("size 9, not 19" in fault for fault in records.skipped) == 4


@pytest.mark.parametrize(
    ("text", "komi"),
    [
        ("", None),
        ("375", 7.5),
        ("650", 6.5),
        ("3.75", 7.5),
        ("6,5", 6.5),
        ("-1.5", -1.5),
        ("100", 100),
    ],
)
def test_komi_is_in_points(text, komi):
    assert komi_in(text) == komi


@pytest.mark.parametrize(
    ("text", "result"),
    [
        ("B+R", 1),
        ("White wins by 2", -1),
        ("白中盘胜", -1),
        ("0", 0),
        ("Jigo", 0),
        ("Void", None),
        ("Black resigned", -1),
        ("白中盘负", 1),
    ],
)
def test_results_are_read_from_words(text, result):
    assert blacks_result(text) == result


@pytest.mark.parametrize("declared", ["", "CA[UTF-8]", "CA[nonsense]", "CA[{}]"])
@pytest.mark.parametrize(
    ("encoding", "names"),
    [
        ("gbk", ("柯洁", "周睿羊")),
        ("big5", ("許皓鋐", "林海峰")),  # the first character's second byte is a backslash
        ("shift_jis", ("井山裕太", "申眞ソ")),
        ("cp949", ("이세돌", "신진서")),
        ("latin-1", ("José", "Müller")),
        ("cp1251", ("Иван Петров", "Илья")),
        ("utf-8", ("柯洁", "José")),
        ("utf-16", ("柯洁", "José")),
    ],
)
def test_names_survive_any_encoding(read, encoding, names, declared):
    text = f"(;{declared.format(encoding)}SZ[9]PB[{names[0]}]PW[{names[1]}];B[cc];W[gg])"
    (record,) = read(text.encode(encoding))
    assert ((record.details["black"], record.details["white"]), record.moves) == (names, (20, 60))


def test_each_game_keeps_its_own_encoding(read):
    names = {"koi8-r": "Ян", "ISO-8859-1": "ÅÖ", "cp1251": "Ян", "Big5": "許", "cp1253": "Ωμ"}
    games = (f"(;CA[{key}]SZ[9]PB[{name}];B[cc])".encode(key) for key, name in names.items())
    assert [game.details["black"] for game in read(b"\n".join(games))] == list(names.values())


@pytest.mark.parametrize("declared", ["", "CA[UTF-8]", "CA[ISO-8859-1]", "CA[GBK]", "CA[SJIS]"])
@pytest.mark.parametrize("encoding", ["cp1251", "cp1252", "gbk", "cp950", "cp932"])
def test_a_name_never_costs_a_move(read, encoding, declared):
    rng, games = np.random.default_rng(0), []
    while len(games) < 40:
        name = bytes([*rng.integers(0xC0, 0xFA, rng.integers(1, 8)), *b"\\]"[: rng.integers(2)]])
        with contextlib.suppress(UnicodeError):
            if not name.decode(encoding).endswith("\\"):
                games.append(b"(;%sSZ[9]PB[%s];B[cc];W[gg])" % (declared.encode(), name))
    assert [game.moves for game in read(b"".join(games))] == [(20, 60)] * 40


@pytest.mark.parametrize(
    ("header", "komi", "stones"),
    [
        ("AP[foxwq]KM[50]HA[2]AB[dp][pd]", 0.5, [72, 288]),
        ("AP[GNU Go:3.8]AP[foxwq]KM[0]HA[2]", 0, [72, 288]),
        ("AP[foxwq]KM[25]HA[2];AB[dp];AB[pd]", 0.5, [72, 288]),
        ("AP[foxwq]KM[50]HA[6]DT[2017-01-02]", 0.5, [60, 66, 72, 288, 294, 300]),
        ("AP[foxwq]KM[50]HA[6]DT[2019-01-02]", 0.5, [60, 72, 174, 186, 288, 300]),
        ("KO[0.5]HD[2];B[dp];B[pd]", 0.5, [72, 288]),
        ("AP[CGoban:3]KM[50.00]HA[2];B[aa];W[];B[ba]", 50, [0, 1]),
    ],
)
def test_the_servers_dialects(read, header, komi, stones):
    (record,) = read(f"(;GM[1]SZ[19]{header};W[qq];B[cc])", size=19)
    assert (record.details["komi"], record.moves) == (komi, (320, 40))
    assert [index for index, mark in enumerate(record.board[:361]) if mark == "X"] == stones


@pytest.mark.parametrize("swap", [False, True])
def test_hex_may_swap_sides_and_resign(read, swap):
    text = "(;GM[11]SZ[5];B[b1];W[swap-sides];W[c3];B[Resign])"
    (record,) = read(text, "hex", size=5, swap=swap)
    assert (record.moves, record.result) == ((1, 12), -1)


def test_deep_nesting_is_one_game(read):
    (record,) = read("(;SZ[9]" + "(;C[note]" * 20_000 + "(;B[cc](;W[gg])(;W[aa]))" + ")" * 20_001)
    assert record.moves == (20, 60)


def test_a_broken_game_costs_only_itself(read):
    good = "(;SZ[9];B[cc])"
    faults = ["(;SZ[9];B[cc];W[", "(;SZ[9];B[zz])", "(;SZ[9];B[cc];AW[aa])", "(;GM[3]SZ[9])"]
    records = read(good + good.join(faults) + good)
    assert (len(records), len(records.skipped)) == (5, 4)


def test_play_may_go_on_after_passes_or_by_one_colour(read):
    (record,) = read("(;SZ[9];B[aa];W[];B[tt];W[ba];W[ca];B[];W[])")
    assert (record.moves, record.result) == ((0, 1, 81, 2, 81, 81), None)


@pytest.mark.parametrize(
    ("name", "options"),
    [("go", {"size": 7, "handicap": 2, "komi": 0.5}), ("hex", {"size": 3, "swap": True})],
)
@pytest.mark.parametrize("suffix", [".sgf", ".txt"])
def test_saved_games_come_back_the_same(name, options, suffix, tmp_path):
    path = tmp_path / f"games{suffix}"
    played = mcts_rl.self_play(name, games=20, agent="random", seed=0, save=path, options=options)
    back = mcts_rl.read_records(name, path, options=options)
    assert [(r.moves, r.result, r.opening) for r in back] == [
        (r.moves, r.result, r.opening) for r in played
    ]
    assert {record.details["black"] for record in back} == {"random"}


def test_sgfmill_reads_what_is_written(read):
    (record,) = read("(;SZ[9]KM[375]PB[a\\]b\\\\ (;]HA[2]RE[W+3.5];B[cc];B[gg];W[ee];B[tt])")
    game = sgfmill.Sgf_game.from_bytes(sgf.write(Go(), [record]))
    assert (game.get_player_name("b"), game.get_komi(), game.get_winner()) == ("a]b\\ (;", 7.5, "w")
    assert game.get_root().get_setup_stones()[0] == {(6, 2), (2, 6)}
    assert [node.get_move() for node in game.get_main_sequence()[1:]] == [
        ("w", (4, 4)),
        ("b", None),
    ]


def test_sgf_is_refused_for_other_games_before_they_are_played(tmp_path):
    with pytest.raises(mcts_rl.Error, match="SGF is for Go and Hex"):
        mcts_rl.evaluate("othello", games=10**6, save=tmp_path / "games.sgf")


def test_plan_takes_the_size_komi_and_position_from_a_file(command, tmp_path):
    (path := tmp_path / "game.sgf").write_text("(;SZ[5]KM[30]AB[cc];W[bb];B[dd];W[];B[])")
    plan = command("plan", "go", "--sgf", path, "--json").json
    assert (set(range(26)) - set(plan["actions"]), plan["value"]) == ({6, 12, 18}, 1)
    early = command("plan", "go", "--sgf", path, "--at", 1, "--set", "komi=-30", "--json").json
    assert (set(range(26)) - set(early["actions"]), early["value"]) == ({6, 12}, 1)
    assert "only 4 moves" in command("plan", "go", "--sgf", path, "--at", 9).err
    assert "not a game of hex" in command("plan", "hex", "--sgf", path).err


PIECES = (
    "( ) ; [ ] \\ : B W AB AW AE PL SZ[5] HA[2] KM RE GM OPENING[3] [aa] [cc] [aa:ee] [] [tt] é 9"
)


@given(st.lists(st.sampled_from(PIECES.split()), max_size=30), st.binary(max_size=3))
def test_any_text_gives_a_game_or_a_clear_error(pieces, noise):
    game = Go(5)
    for written in sgf.read(game, b"(;SZ[5]" + "".join(pieces).encode() + noise + b")"):
        with contextlib.suppress(mcts_rl.Error):
            assert np.less(Referee(game).check(written).moves, 26).all()

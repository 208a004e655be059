"""The Go Text Protocol, from both ends."""

import io
import shlex
import shutil
import sys
from pathlib import Path

import gymnasium as gym
import pytest
from hypothesis import given
from hypothesis import strategies as st

import mcts_rl
from mcts_rl.agents.engine import Engine, GtpProcess
from mcts_rl.games.go import Go
from mcts_rl.gtp.analysing import AnalysingCommands
from mcts_rl.gtp.player import Clock, GoPlayer
from mcts_rl.gtp.server import serve

GNU_GO = "gnugo --mode gtp --level 0 --chinese-rules --positional-superko --seed 1"
needs_gnu_go = pytest.mark.skipif(
    not (shutil.which("gnugo") or shutil.which("/usr/games/gnugo")),
    reason="GNU Go is not installed",
)
WALLS = "".join(f"play b d{row}; play w e{row}; " for row in range(1, 8))


def talk(script, agent="auto", simulations=300, resigns=True):
    replies, commands = (
        io.BytesIO(),
        AnalysingCommands(GoPlayer(agent, simulations, None, 0), resigns),
    )
    serve(commands, io.BytesIO(script.replace("; ", "\n").encode()), replies)
    assert replies.getvalue().endswith(b"\n\n")
    return [reply.strip() for reply in replies.getvalue().decode().split("\n\n")[:-1]]


def mock(*replies):
    return "gtp:" + shlex.join(
        [sys.executable, str(Path(__file__).parent / "mock_engine.py"), *replies]
    )


def test_the_protocols_forms():
    script = "7 name # who?\r; ; \tprotocol_version; known_command undo; 8 dance; quit; name"
    assert talk(script) == ["=7 mcts-rl", "= 2", "= true", "?8 unknown command", "="]


def test_a_bad_command_gets_a_question_mark_and_changes_nothing():
    bad = "play b c3; play b z9; play red a1; play b; boardsize 25; boardsize x; komi nan; "
    bad += "fixed_handicap 2; time_settings 1; final_status_list odd; loadsgf /no/such; 3; name x"
    replies = talk(f"boardsize 7; play w c3; showboard; {bad}; showboard")
    assert {reply[0] for reply in replies[3:-1]} == {"?"}
    assert replies[2] == replies[-1]


WORDS = "play genmove undo boardsize fixed_handicap place_free_handicap set_free_handicap komi "
WORDS += "time_left final_score clear_board loadsgf b w a1 b2 a2 pass 0 2 3 -1 1e99 é ²"


@given(st.lists(st.lists(st.sampled_from(WORDS.split()), min_size=1, max_size=3), max_size=12))
def test_every_line_gets_one_reply(lines):
    script = "; ".join(["boardsize 3", *map(" ".join, lines)])
    assert [reply[0] in "=?" for reply in talk(script, "random")] == [True] * (len(lines) + 1)


def test_one_colour_may_move_twice_and_be_undone():
    script = "boardsize 5; play b a1; showboard; play b b1; genmove b; undo; undo; showboard"
    replies = talk(f"{script}; undo; undo")
    assert replies[2] == replies[7]
    assert replies[4] not in ("= A1", "= B1", "= pass")
    assert replies[8:] == ["=", "? cannot undo"]


def test_play_goes_on_after_two_passes_and_past_any_length():
    replies = talk("boardsize 2; " + "play b pass; play w pass; " * 30 + "play b a1; genmove w")
    assert {reply[0] for reply in replies} == {"="}


def test_the_final_score_takes_dead_stones_off():
    script = f"boardsize 7; komi 0.5; {WALLS}play b a4; play b b4; play b c4; play w b6; play b g3"
    replies = talk(f"{script}; final_score; final_status_list dead; play w pass; genmove b")
    assert replies[-4:] == ["= B+6.5", "= B6 G3", "=", "= pass"]
    script = script.removesuffix("; play b g3")
    assert talk(f"{script}; play w pass; kgs-genmove_cleanup b")[-1] != "= pass"


def test_it_resigns_a_lost_game_unless_told_not_to():
    script = f"boardsize 7; komi 60; {WALLS}play b a4; play b b4; play b c4; genmove b"
    assert talk(script)[-1] == "= resign"
    assert talk(script, resigns=False)[-1] != "= resign"


def test_free_handicap_gives_distinct_stones():
    replies = talk("boardsize 9; place_free_handicap 13; clear_board; set_free_handicap a1 a1")
    assert len(set(replies[1].split()[1:])) == 13
    assert replies[3] == "? bad vertex list"


@pytest.mark.parametrize(
    ("main", "period", "stones"), [(60, 0, 0), (0, 5, 1), (10, 30, 10), (1, 0, 0)]
)
def test_the_clock_never_runs_out(main, period, stones):
    clock, left, due = Clock(main, period, stones), main, 0
    for move in range(100):
        seconds = clock.allowance(max(81 - 2 * move, 10))
        clock.spend(seconds)
        left -= seconds
        if left <= 0 and not due:  # the main time is over
            left, due = left + period, stones
        assert left > 0
        left, due = (period, stones) if due == 1 else (left, max(due - 1, 0))
    assert not stones or seconds > 0.7 * period / stones


def test_a_clock_ends_a_search_that_has_a_vast_budget():
    replies = talk(
        "boardsize 9; time_settings 300 0 0; time_left b 2 0; genmove b", simulations=10**12
    )
    assert replies[-1][2:].lower() in Go().actions_by_name


@needs_gnu_go
def test_handicap_stones_lie_where_gnu_go_puts_them():
    engine = GtpProcess(GNU_GO, 30)
    for size in range(7, 20):
        game = Go(size)
        for count in range(2, game.most_handicap + 1):
            engine.ask(f"boardsize {size}")
            theirs = engine.ask(f"fixed_handicap {count}").lower().split()
            assert sorted(map(game.move_name, game.handicap_stones(count))) == sorted(theirs)


@needs_gnu_go
def test_gnu_go_agrees_with_the_scores_of_its_games(tmp_path):
    path, options = tmp_path / "games.sgf", {"size": 7}
    engine = f"gtp:{GNU_GO} --never-resign"
    match = mcts_rl.evaluate(
        "go", agent=engine, baseline=engine, games=4, seed=0, save=path, options=options
    )
    referee = GtpProcess(GNU_GO, 30)
    for number, game in enumerate(path.read_text().split("(;")[1:]):
        (tmp_path / "one.sgf").write_text("(;" + game)
        referee.ask(f"loadsgf {tmp_path / 'one.sgf'}")
        assert f"RE[{(score := referee.ask('final_score'))}]" in game
        assert match.agent.returns[number] == (1 if score[0] == "BW"[number % 2] else -1)


def test_our_engine_plays_in_our_arena():
    engine = "gtp:" + shlex.join([sys.executable, "-m", "mcts_rl", "gtp", "--simulations", "200"])
    options = {"size": 7, "komi": 0.5, "handicap": 2}
    match = mcts_rl.evaluate(
        "go", agent=engine, baseline="random", games=2, timeout=300, options=options, seed=0
    )
    assert (match.wins, match.faults) == (2, ())


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        ("hang", "timed out: no reply to 'genmove"),
        ("die", "died with status 1 .* 'out of memory'"),
        ("z99", "illegal move"),
        ("refuse", "refused 'genmove"),
    ],
)
def test_a_failing_engine_is_reported_and_not_scored(reply, cause):
    with pytest.raises(mcts_rl.Error, match=f"game 1, .*{cause}"):
        mcts_rl.evaluate("go", agent="random", baseline=mock(reply), games=2, timeout=2)


def test_a_later_fault_spoils_only_its_game(command, tmp_path):
    words = ("--baseline", mock("resign", "die"), "--games", 4, "--save", tmp_path / "games.sgf")
    run = command("evaluate", "go", "--agent", "random", *words, "--json")
    assert (run.json["games"], run.json["wins"], len(run.json["faults"])) == (2, 2, 2)
    assert "game 2: the engine" in run.err
    assert [r.result for r in mcts_rl.read_records("go", tmp_path / "games.sgf")] == [
        1,
        None,
        1,
        None,
    ]


def test_the_command_meets_no_shell(tmp_path):
    spec = f"{mock('resign')} ; touch {tmp_path}/a $(touch {tmp_path}/b)"
    assert mcts_rl.evaluate("go", agent="random", baseline=spec, games=1).wins == 1
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("env", "spec", "cause"),
    [
        ("go", "gtp:", "needs a command"),
        ("go", "gtp:no-such-engine", "no such program"),
        ("connect4", mock(), "only go, hex and othello"),
    ],
)
def test_an_engine_that_cannot_play_is_refused(env, spec, cause, command):
    assert cause in command("evaluate", env, "--baseline", spec, "--agent", "random").err


def test_an_engine_as_the_opponent_is_scored_without_dead_stones():
    board = "...XO.. .O.XO.. ...XO.. XXXXO.. ...XO.. .O.XO.. ...XO.. X"
    env = gym.make("mcts_rl/Go-v0", size=7, komi=0.5, opponent=mock("pass", "resign"))
    for action in (49, 0):
        env.reset(options={"board": board})
        assert env.step(action)[1:3] == (1, True)
    env.close()


def test_a_position_may_repeat_but_a_ko_is_not_retaken_at_once():
    start = "boardsize 9; play b B1; play b C2; play b D1; play w A2; play w B2; play w H8; "
    assert set(talk(start + "play b A1; play w C1; play b B1; undo")) == {"="}
    ko = "boardsize 9; play b A2; play b B1; play w B2; play w C1; play w A1; play b B1"
    assert talk(ko)[-2:] == ["=", "? illegal move"]
    assert talk("boardsize 9; play b A2; play b B1; play w A1")[-1] == "? illegal move"


@pytest.mark.parametrize("start", ["set_free_handicap b2 b6", "loadsgf {}"])
def test_white_gets_a_point_for_each_handicap_stone(start, tmp_path):
    (path := tmp_path / "game.sgf").write_text("(;SZ[7]KM[6.5]HA[2]AB[bb][bf])")
    script = f"boardsize 7; komi 6.5; {start.format(path)}; {WALLS}final_score"
    assert talk(script)[-1] == "= W+1.5"  # 28 against 21 + 6.5 + 2
    if shutil.which("gnugo", path="/usr/games") and "sgf" not in start:  # it forgets a file's HA
        assert list(map(GtpProcess(GNU_GO, 30).ask, script.split("; ")))[-1] == "W+1.5"


def test_cleanup_captures_every_dead_stone_before_it_passes():
    script = f"boardsize 7; komi 0.5; {WALLS}play w a2; play w b6; play w pass; "
    *moves, dead = talk(script + "kgs-genmove_cleanup b; play w pass; " * 25 + "showboard")
    before = moves[len(script.split("; ")) - 1 :: 2].index("= pass")
    assert before >= 7
    played = talk(script + "kgs-genmove_cleanup b; play w pass; " * before + "showboard")[-1]
    assert not any("O" in row[:9] for row in played.splitlines()[1:-1]), dead


@pytest.mark.parametrize(
    ("text", "number", "stones", "mover"),
    [
        *(
            ("HA[2];B[cg];B[gc];W[ee];B[cc];W[gg]", *case)
            for case in [(2, 1, "black"), (3, 2, "white"), (4, 3, "black"), (99, 5, "black")]
        ),
        (";B[aa];B[bb];W[cc]", 3, 2, "white"),
        ("AB[aa]AW[bb]PL[W]", "", 2, "white"),
        (";B[aa];PL[B]", "", 1, "black"),
    ],
)
def test_loadsgf_counts_the_files_own_moves(tmp_path, text, number, stones, mover):
    (path := tmp_path / "game.sgf").write_text(f"(;SZ[9]{text})")
    loaded, board = talk(f"loadsgf {path} {number}; showboard")
    rows = [row for row in board.splitlines() if row.strip()[:1].isdigit()]
    assert (loaded, sum(map("".join(rows).count, "XO"))) == (f"= {mover}", stones)


@pytest.mark.parametrize(
    ("script", "black", "white"),
    [
        ("time_left w 0 0", None, None),
        ("kgs-time_settings none; time_left w 0 0; time_left b 5 0", None, None),
        ("time_settings 0 1 0; time_left b 0 0", None, None),
        ("time_left b 300 0", 300 / 15, None),
        ("time_left b 300 0; clear_board", None, None),
        ("time_settings 300 0 0; time_left w 0 0", 20, 0),
        ("time_settings 300 0 0; time_left w 0 0; clear_board", 20, 20),
        ("kgs-time_settings absolute 300; time_left b 150 0", 10, 20),
        ("kgs-time_settings byoyomi 300 30 5; time_left b 30 5; time_left w 0 0", 30, 30),
        ("kgs-time_settings byoyomi 300 30 0", 20, 20),
        ("kgs-time_settings canadian 300 100 10; time_left b 24 4", 6, 30),
    ],
)
def test_every_kind_of_clock(script, black, white):
    commands = AnalysingCommands(GoPlayer("random", None, None, 0), True)
    serve(commands, io.BytesIO(script.replace("; ", "\n").encode()), io.BytesIO())
    seconds = [clock and clock.allowance(30) for clock in map(commands._clocks.get, (0, 1))]
    assert seconds == pytest.approx([x and 0.9 * x - 0.1 for x in (black, white)])


def test_an_engine_plays_hex_and_is_told_no_komi():
    env = gym.make("mcts_rl/Hex-v0", size=2, opponent=mock("b1"))
    env.reset(seed=0)
    assert env.step(0)[1] == 0
    assert env.step(2)[1] == 1
    assert env.unwrapped._planner._told == ["boardsize 2", "clear_board", "play b a1", "play w b1"]


def test_an_engine_is_neither_told_nor_asked_a_forced_pass_in_othello():
    env = gym.make("mcts_rl/Othello-v0", opponent=None)
    env.reset(options={"moves": "d3 c3 b3 b2 f5 a3 a1 c1"})
    engine = Engine(env, mock("e3").removeprefix("gtp:"))
    assert engine.plan().action == 64
    assert engine._process is None
    env.step(64)
    assert engine.plan().action == 20
    assert engine._told[-2:] == ["play w c1", "play w e3"]
    process = engine._process._process
    del engine  # with no help from the garbage collector
    assert process.poll() is not None

"""Analysis over GTP, read as Sabaki, Lizzie and GoGui read it."""

import contextlib
import os
import re
import threading

import pytest
from test_gtp import WALLS, talk

from mcts_rl.gtp.analysing import AnalysingCommands
from mcts_rl.gtp.player import GoPlayer
from mcts_rl.gtp.server import serve

VERTEX = r"(?:[A-HJ-T]\d+|pass)"


class Controller:
    def __init__(self, writer, reader):
        self._writer, self._reader = writer, reader

    def send(self, line):
        self._writer.write(f"{line}\n".encode())

    def line(self):
        return self._reader.readline().decode().removesuffix("\n")

    def rest(self):
        return list(iter(self.line, ""))

    def ask(self, script):
        for line in script.removesuffix("; ").split("; "):
            self.send(line)
            reply = self.rest()
        return reply

    def analyse(self, command, count=3):
        self.send(f"5 {command}")
        assert self.line() == "=5"
        lines = [self.line() for _ in range(count)]
        self.send("6 name")
        assert all(line.startswith("info move ") for line in lines + self.rest())
        assert self.rest() == ["=6 mcts-rl"]
        return lines


@contextlib.contextmanager
def running(ponders=False):
    commands = AnalysingCommands(GoPlayer("auto", 300, None, 0), True, ponders=ponders)
    (lines, writer), (reader, replies) = os.pipe(), os.pipe()
    with open(lines, "rb") as own, open(replies, "wb") as out, open(reader, "rb") as theirs:
        engine = threading.Thread(target=serve, args=(commands, own, out))
        engine.start()
        with open(writer, "wb", 0) as stream:
            yield Controller(stream, theirs)
        engine.join()


@pytest.fixture
def engine():
    with running() as controller:
        controller.ask(f"boardsize 7; komi 0.5; {WALLS}")
        yield controller


def moves_in(line):
    """Sabaki takes pairs, and needs the variation last. Lizzie splits at single spaces."""
    found = []
    for part in line[len("info ") :].split(" info "):
        pairs, variation = re.fullmatch(rf"(.*) pv ({VERTEX}(?: {VERTEX})*)", part).groups()
        words = pairs.split(" ")
        found.append(dict(zip(words[::2], words[1::2], strict=True)) | {"pv": variation.split()})
    return found


def test_leela_zeros_form_has_whole_numbers_and_a_growing_search(engine):
    first, *_, last = map(moves_in, engine.analyse("lz-analyze B 2"))
    assert [own["order"] for own in last] == [str(n) for n in range(len(last))]
    assert all(0 <= int(own["lcb"]) <= int(own["winrate"]) <= 10000 for own in last)
    assert all(own["pv"][0] == own["move"] and int(own["prior"]) <= 10000 for own in last)
    assert sum(int(own["visits"]) for own in first) < sum(int(own["visits"]) for own in last)


@pytest.mark.parametrize(("colour", "sign"), [("b", 1), ("w", -1)])
def test_katagos_form_is_from_the_movers_side(engine, colour, sign):
    engine.ask(
        "play b b2; play b b6; play w g2; play w g4; play w g6; play w f2; play w f4; play w f6"
    )
    line = engine.analyse(f"kata-analyze {colour} interval 5 ownership true maxmoves 3")[-1]
    moves, owners = line.split(" ownership ")
    best, *others = moves_in(moves)
    rows = [[sign * float(x) for x in owners.split(" ")[7 * row : 7 * row + 7]] for row in range(7)]
    assert all(row[3] > 0.8 and row[4] < -0.8 for row in rows)
    assert sign * float(best["scoreLead"]) == pytest.approx(6.5, abs=3)
    assert sign * (float(best["winrate"]) - 0.5) > 0.3
    assert len(others) <= 2


def test_moves_can_be_allowed_and_avoided(engine):
    allowed = moves_in(engine.analyse("lz-analyze 1 allow b a1,G7 1 avoid w a1 30")[-1])
    assert {own["move"] for own in allowed} <= {"A1", "G7"}
    assert len(moves_in(engine.analyse("lz-analyze 1 minmoves 30")[-1])) >= 30
    assert engine.ask("lz-analyze 1 allow b d1 1")[0] == "? no legal move is allowed"
    assert engine.ask("lz-analyze ownership true")[0].startswith("? syntax error")


def test_an_empty_line_stops_it_and_the_board_is_as_it_was(engine):
    before = engine.ask("showboard")
    engine.send("kata-analyze w 1 rootInfo true pvVisits true")
    assert engine.line() == "="
    assert re.search(r" pvVisits \d+.* rootInfo visits \d+ ", engine.line())
    engine.send("")
    engine.rest()
    assert engine.ask("showboard") == before


@pytest.mark.parametrize("kind", ["lz", "kata"])
def test_the_genmove_forms_play_their_move(kind):
    *_, reply, board = talk(f"boardsize 7; {kind}-genmove_analyze b 1; showboard")
    opening, *_, info, played = reply.split("\n")
    assert (opening, played) == ("=", f"play {moves_in(info)[0]['move']}")
    assert board.count("X") == 1


def test_each_of_goguis_commands_answers_in_its_type(engine, monkeypatch):
    monkeypatch.setattr("mcts_rl.gtp.analysing._GOGUI_SECONDS", 0.03)
    forms = {
        "gfx": rf"(LABEL( {VERTEX} \d+)+\n)?(COLOR green {VERTEX}\n)?TEXT .*",
        "var": rf"{VERTEX}( {VERTEX})*",
        "dboard": r"(-?[01]\.\d+\s?){49}",
        "string": r"B\+[\d.]+",
        "plist": "",
    }
    for line in "\n".join(engine.ask("gogui-analyze_commands"))[2:].split("\n"):
        kind, _, command = line.split("/")
        assert re.fullmatch(forms[kind], "\n".join(engine.ask(command))[2:])


def test_it_thinks_on_the_opponents_time(monkeypatch):
    thought, ponder = threading.Event(), AnalysingCommands.ponder
    monkeypatch.setattr("mcts_rl.gtp.analysing._PONDER_SECONDS", 0.1)
    visits = []

    def noting(commands):
        ponder(commands)
        if commands._after_own_move:
            visits.append(
                (commands._player.planner._player, commands._player.planner.tree(0)["visits"])
            )
            thought.set()

    monkeypatch.setattr(AnalysingCommands, "ponder", noting)
    with running(ponders=True) as engine:
        engine.ask("boardsize 7; genmove b")
        thought.wait()
    assert visits[0][0] == 1
    assert visits[0][1] > 300

"""How missions print, and what their errors say."""

import dataclasses

import pytest

import mcts_rl
from mcts_rl.files import shipped_missions
from mcts_rl.missions.itinerary import Event
from mcts_rl.missions.mission_file import read_mission
from mcts_rl.missions.results import Flight, Front, MissionPlan

MARS = shipped_missions()["earth-mars-2020"].read_text()


EVENTS = (
    Event("launch", "earth", "2020-07-25", 7511.0, 3700.0, 3700.0, 0, 0, c3=13.69),
    Event("rendezvous", "mars", "2021-02-15", 7716.0, 2600.0, 2600.0, 0, 0),
)


FIELDS = 6300.0, ("earth", "mars"), (7511.0, 7716.0), EVENTS, False


def test_a_plan_and_a_front_print_as_tables():
    flight = Flight(*FIELDS)
    plan = MissionPlan(*FIELDS, "To Mars", 6000.0, (flight,), 1234, 0.5)
    assert str(plan).startswith(f"To Mars\n\n{flight}\n\nNothing found fits the budget of 6,000")
    assert str(flight).splitlines()[-1].split() == ["total", "205.0", "6,300.0"]
    assert "Runners-up\n  6,300.0 m/s  Earth 2020-07-25, Mars 2021-02-15" in str(plan)
    assert "longer" not in str(plan)
    assert "longer" in str(dataclasses.replace(plan, ephemeris="3000 BC-3000"))
    row = str(Front("To Mars", "days", (flight,), 0.5)).splitlines()[-1]
    assert row.split()[:3] == ["2020-07-25", "2021-02-15", "205.0"]
    assert row.endswith("6,300.0  Earth, Mars, over the budget")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (MARS + "\nbudget = 9000", "leg 1: budget .* move it above the first table"),
        (MARS.replace('"earth"', '"any"'), "must be one body"),
        ('catalogue = "a.csv"\n' + MARS.replace('"mars"', '"Erso"'), "did you mean eros"),
        ('catalogue = "a.csv"\n' + MARS.replace('"mars"', '"Bennu"'), "two orbits; keep one"),
    ],
)
def test_a_faulty_mission_gets_a_remedy_that_works(tmp_path, text, words):
    rows = ["Eros,1.1,0.2,11,304,179", "Bennu,0.9,0.2,6,2,66", "Bennu,0.91,0.2,6,2,66"]
    lines = ["name,q,e,i,om,w,tp", *(f"{row},2459000.5" for row in rows)]
    (tmp_path / "a.csv").write_text("\n".join(lines))
    (tmp_path / "a.toml").write_text(text)
    with pytest.raises(mcts_rl.Error, match=words):
        read_mission(tmp_path / "a.toml")


def test_mission_errors_use_the_callers_words(command):
    assert "did you mean cassini?" in command("mission", "casini").err
    assert "--resolution" in command("mission", "cassini", "--resolution", 1000).err


def test_a_front_against_one_launch_date_is_refused_before_the_search(tmp_path, monkeypatch):
    monkeypatch.setattr("mcts_rl.missions.planning.Rounds", None)
    (tmp_path / "a.toml").write_text(MARS.replace("2020-12-31", "2020-01-01"))
    with pytest.raises(mcts_rl.Error, match="widen launch: window"):
        mcts_rl.mission_front(tmp_path / "a.toml", "launch")

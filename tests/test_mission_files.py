import contextlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

import mcts_rl
from mcts_rl.files import shipped_missions
from mcts_rl.missions.mission_file import read_mission

GOOD = """name = "To Saturn"
budget = 10000

[launch]
body = "earth"
window = [1997-04-06, 2000-01-01]
free_vinf = 3000

[[leg]]
to = "venus"
days = [30, 400]

[[leg]]
to = "saturn"
days = [1000, 6000]
via = ["venus", "earth", "jupiter"]
max_flybys = 3
arrive = "orbit"
periapsis = 108950e3
eccentricity = 0.98
"""


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("missions") / "mission.toml"

    def read(text, encoding="utf-8"):
        path.write_bytes(text.encode(encoding))
        return read_mission(path)

    return read


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ('to = "venus"', 'to = "venuss"', "leg 1: to: unknown planet 'venuss'.*venus"),
        ('"jupiter"]', '"pluto"]', "leg 2: via: unknown planet"),
        ("free_vinf", "free_vinfinity", "launch: unknown key 'free_vinfinity'"),
        ("budget", "fuel", "unknown key 'fuel'"),
        ("[30, 400]", "[400, 30]", r"leg 1: days is reversed; write \[30, 400\]"),
        ("[30, 400]", "[30, 40, 400]", "leg 1: days must be"),
        ("[30, 400]", "[30, nan]", "leg 1: days"),
        ("[30, 400]", "[true, 400]", "leg 1: days"),
        ("1997-04-06", "2001-01-01", "launch: window ends before"),
        ("1997-04-06", "0999-12-31", "launch: window has 0999-12-31"),
        ("1997-04-06", '"spring"', "launch: window takes dates"),
        ("1997-04-06", "1997-02-30", "not valid TOML.*window"),
        ("2000-01-01", "2990-01-01", "can reach 2,748 days too far"),
        ("budget = 10000", "resolution = 0.0001", "resolution"),
        ("budget = 10000", "resolution = 0.1\nrevolutions = 10", "leg 1: days offers .* slots"),
        ("10000", "-1", "budget"),
        ("108950e3", "108950", "leg 2: periapsis lies inside Saturn.*metres"),
        ("eccentricity = 0.98", "", "leg 2: eccentricity and"),
        ("max_flybys = 3", "max_flybys = 15", "max_flybys must be .* to 14"),
        ("max_flybys = 3", "manoeuvres = 2", "leg 2: manoeuvres must be .* 0 to 1"),
        ("max_flybys = 3", "visits = 2", 'leg 2: visits needs to = "any"'),
        ('to = "venus"', 'to = "any"', "needs a catalogue"),
        ("budget = 10000", "max_days = 1000", "max_days is 1000, but .* make 1030"),
        ("budget = 10000", "isp = 300", "isp .* and mass .* go together"),
        ("budget = 10000", "min_altitude.venus = 300", "in metres; for 300 km, write 300e3"),
        ("budget = 10000", "min_altitude.vulcan = 3e5", "min_altitude: unknown key"),
        ("budget = 10000", 'catalogue = "none.csv"', "catalogue: cannot read .*none.csv"),
        ("budget = 10000", "body.eros.a = 1.4", "body.eros lacks e"),
        ('"earth"\nwindow', '"mars"\nmax_declination = 5\nwindow', "Earth's equator"),
        ("days = [30, 400]", "days = [30, 400]\nstay = [1, 2]", "leg 1: stay needs arrive"),
        ("max_flybys = 3", "stay = [1, 2]", "leg 2: stay needs a leg after"),
        ("days = [30, 400]", "", "leg 1 lacks days"),
    ],
)
def test_a_fault_is_refused_by_its_field(read, old, new, words):
    with pytest.raises(mcts_rl.Error, match=f"mission.toml: .*{words}"):
        read(GOOD.replace(old, new))


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (GOOD.replace("venus", "VENUS").replace("orbit", "Orbit").replace("days", "Days"), "utf-8"),
        (GOOD.replace("1997-04-06", '"1997-04-06"'), "utf-8"),
        (GOOD.replace("2000-01-01", "2000-01-01T01:00:00+01:00"), "utf-8"),
        (GOOD.replace("\n", "\r\n"), "utf-8-sig"),
        (GOOD, "utf-16"),
        (GOOD + "# 11.25° slots", "cp1252"),
    ],
)
def test_ordinary_ways_to_save_a_mission(read, text, encoding):
    assert read(text, encoding) == read(GOOD)


@given(st.integers(0, len(GOOD)), st.integers(0, 12), st.text('[]{}="\n.-e19 ,#aT:', max_size=6))
def test_a_damaged_file_is_read_or_refused(read, start, length, noise):
    with contextlib.suppress(mcts_rl.Error):
        assert len(read(GOOD[:start] + noise + GOOD[start + length :]).stops) >= 2


def test_shipped_missions_go_by_name(command):
    assert ",".join(shipped_missions()) in "".join(command("mission", "--help").out.split())
    assert read_mission("Voyager2") == read_mission(shipped_missions()["voyager-2"])
    with pytest.raises(mcts_rl.Error, match=r"no such file.*cassini"):
        read_mission("galileo")


def test_each_released_form_of_the_file_still_opens(fixtures):
    assert read_mission(fixtures / "mission-v1.toml") == read_mission("mars-round-trip")
    later = read_mission(fixtures / "mission-v2.toml")
    assert (later.stops[0].max_vinf, later.stops[1].manoeuvres, later.max_days) == (4000, 1, 3000)
    assert later.small_bodies[0].perihelion == pytest.approx(1.458 * (1 - 0.2227))

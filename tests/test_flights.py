"""Resonances, manoeuvres, small bodies, limits and exports. Each flight is flown again."""

import csv
import itertools
import math
import re

import gymnasium as gym
import numpy as np
import pytest
from scipy.interpolate import BarycentricInterpolator
from test_orbits import integrated

import mcts_rl
from mcts_rl.files import shipped_missions
from mcts_rl.missions.generating import random_catalogue
from mcts_rl.missions.mission_file import read_mission
from mcts_rl.missions.orbits.bodies import state
from mcts_rl.missions.orbits.kepler import AU, DAY

norm = np.linalg.norm
JUPITER = 'arrive = "orbit"\nperiapsis = 857904e3\neccentricity = 0.93\n'
MARS = shipped_missions()["earth-mars-2020"].read_text()
EROS = """[body.Eros]
a = 1.458
e = 0.2227
i = 10.83
node = 304.3
periapsis = 178.9
mean_anomaly = 271.1
epoch = 2020-05-31
"""
CATALOGUE = """full_name,pdes,epoch,e,a,q,i,om,w,ma,tp
"   433 Eros (A898 PA)",433,2459000.5,.2227,1.458,1.133,10.83,304.3,178.9,271.1,2459159.3
"       (2000 SG344)",2000 SG344,2459000.5,.0669,.9774,.912,.112,191.9,275.3,33.6,2458967.6
"     C/2020 F3 (NEOWISE)",2020 F3,2459036.5,.99918,,.2946,128.9,61.0,37.3,,2459034.2
"""


def launch(window, more=""):
    return f'[launch]\nbody = "earth"\nwindow = {window}\n{more}\n'


def leg(to, days, more=""):
    return f'[[leg]]\nto = "{to}"\ndays = {days}\n{more}\n'


@pytest.fixture
def file(tmp_path):
    def write(text, catalogue=CATALOGUE, encoding="utf-8"):
        (tmp_path / "bodies.csv").write_bytes(catalogue.encode(encoding))
        (path := tmp_path / "mission.toml").write_text(text)
        return path

    return write


def flown(plan):
    """Check each arc by integration, and price each burn from the events alone."""
    mission, nearest = plan._mission, math.inf
    for start, end in itertools.pairwise(plan.events):
        if end.kind != "departure":
            path = integrated((start.position, start.velocity_out), (end.epoch - start.epoch) * DAY)
            assert norm(path[-1, :3] - end.position) < 10_000
            assert norm(path[-1, 3:] - end.velocity_in) < 0.01
            nearest = min(nearest, norm(path[:, :3], axis=1).min())
    for event in plan.events:
        change = norm(np.subtract(event.velocity_out, event.velocity_in))
        if event.kind != "manoeuvre":
            body = mission.bodies[event._body]
            position, velocity = state(body, event.epoch)
            assert norm(np.subtract(position, event.position)) < 3e6
            a, b = (np.subtract(v, velocity) for v in (event.velocity_in, event.velocity_out))
        if event.kind == "launch":
            change = max(change - mission.stops[0].free_vinf, 0)
            assert event.c3 == pytest.approx(b @ b / 1e6)
        elif event.altitude is not None:
            given = 2 * math.asin(
                1 / (1 + (body["radius"] + event.altitude) * (a @ a) / body["mu"])
            )
            missing = math.atan2(norm(np.cross(a, b)), a @ b) - given
            change = math.hypot(
                norm(a) - norm(b), 2 * math.sqrt(norm(a) * norm(b)) * math.sin(missing / 2)
            )
            assert event.turn == pytest.approx(math.degrees(given), abs=1e-6)
            assert event.altitude + body["radius"] >= body["safe_radius"] - 1e-3
        if event.kind != "orbit":
            assert event.delta_v == pytest.approx(change, abs=1e-3)
    assert sum(event.delta_v for event in plan.events) == pytest.approx(plan.delta_v)
    return nearest


def test_a_resonant_return_takes_the_plane_that_suits_the_next_flyby(file):
    legs = leg("venus", [100, 112]) + leg("earth", [298, 310]) + leg("earth", [725, 736])
    text = launch("[2031-05-09, 2031-05-19]", "free_vinf = 4000") + legs
    flown(
        plan := mcts_rl.plan_mission(
            file(text + leg("jupiter", [1320, 1360], JUPITER)), rounds=2, seed=0
        )
    )
    assert plan.delta_v < 1604
    assert plan.epochs[3] - plan.epochs[2] == pytest.approx(730.51, abs=0.01)
    assert [event.revolutions for event in plan.events] == [0, 0, 0, 1, 0]


def test_the_turns_that_fit_are_tried_unless_the_file_says_how_many(file):
    legs = leg("venus", [170, 190]) + leg("earth", [320, 350]) + leg("earth", [800, 900])
    text = (
        launch("[2032-12-01, 2033-02-01]", "free_vinf = 4000")
        + legs
        + leg("jupiter", [900, 1100], JUPITER)
    )
    assert mcts_rl.plan_mission(file(text), rounds=2, seed=0).delta_v == pytest.approx(1157, abs=1)
    assert mcts_rl.plan_mission(file("revolutions = 0\n" + text), rounds=2, seed=0).delta_v > 9000


def test_a_half_turn_return_leaves_the_ecliptic(file):
    text = launch("2030-01-01") + leg("venus", [130, 170]) + leg("venus", [110, 115])
    flown(plan := mcts_rl.plan_mission(file(text), rounds=1, seed=0))
    first, second = plan.events[1:]
    assert norm(np.cross(first.position, second.position)) < 1e-9 * AU**2
    assert abs(first.velocity_out[2]) > 0.5 * first.vinf
    assert first.delta_v < first.vinf


@pytest.mark.parametrize(("name", "best"), [("eve", 4082.5), ("cassini-2", 729)])
def test_manoeuvres_reach_the_best_known_cost(name, best):
    flown(plan := mcts_rl.plan_mission(name, rounds=1, seed=0))
    assert plan.delta_v < best + 0.1
    assert [e.kind for e in plan.events[1::2]] == ["manoeuvre"] * (len(plan.sequence) - 1)
    assert max(e.delta_v for e in plan.events if e.kind == "flyby") < 0.01
    assert plan.events[0].vinf <= plan._mission.stops[0].max_vinf


def test_rounds_give_the_same_on_two_jobs():
    one, two = (mcts_rl.plan_mission("eve", rounds=2, seed=1, jobs=jobs) for jobs in (1, 2))
    assert (one.events, one.lambert_solves) == (two.events, two.lambert_solves)


@pytest.mark.parametrize(
    ("old", "new", "measure", "key"),
    [
        (
            "[launch]",
            "[launch]\nmax_vinf = 3640",
            lambda p: p.events[0].vinf / 3640,
            "launch: max_vinf",
        ),
        (
            "[launch]",
            "[launch]\nmax_declination = 15",
            lambda p: p.events[0].declination / 15,
            "launch: max_declination",
        ),
        (
            "[[leg]]",
            "[[leg]]\nmax_vinf = 2500",
            lambda p: p.events[1].vinf / 2500,
            "leg 1: max_vinf",
        ),
        ("[launch]", "max_days = 180\n[launch]", lambda p: np.ptp(p.epochs) / 180, "max_days"),
    ],
)
def test_a_limit_is_kept_and_named(file, old, new, measure, key):
    flown(plan := mcts_rl.plan_mission(file(MARS.replace(old, new)), rounds=2, seed=0))
    assert 0.9999 < measure(plan) <= 1
    assert plan.binding_limits == (key,)


def test_the_sun_and_a_planet_are_kept_at_a_distance(file):
    text = shipped_missions()["cassini"].read_text()
    assert flown(mcts_rl.plan_mission(file(text), rounds=1, seed=0)) < 0.715 * AU
    text = "min_sun_distance = 0.715\nmin_altitude.venus = 2000e3\n" + text
    assert flown(plan := mcts_rl.plan_mission(file(text), rounds=2, seed=0)) >= 0.715 * AU
    assert min(e.altitude for e in plan.events if e.body == "venus") >= 2e6


@pytest.mark.parametrize(
    ("old", "key", "value"),
    [("[launch]", "max_vinf", 2000), ("[[leg]]", "max_vinf", 1000), ("", "min_sun_distance", 1.2)],
)
def test_an_impossible_limit_is_named_with_a_value_that_works(file, old, key, value):
    def plan(value):
        return mcts_rl.plan_mission(
            file(MARS.replace(old, f"{old}\n{key} = {value}\n", 1)), rounds=2, seed=0
        )

    with pytest.raises(mcts_rl.Error, match=f"{key} = .* in place of {value}") as error:
        plan(value)
    flown(plan(re.search(f"{key} = (\\S+)", str(error.value))[1]))


def test_dates_past_2050_use_the_longer_table(file):
    text = launch("[2120-01-01, 2122-06-01]") + leg("mars", [100, 400])
    flown(plan := mcts_rl.plan_mission(file(text), rounds=1, seed=0))
    assert (plan.ephemeris, 2500 < plan.delta_v < 4500) == ("3000 BC-3000", True)


@pytest.mark.parametrize("name", ["Eros", "433", "433 eros", "A898 PA"])
def test_a_catalogue_and_a_table_give_the_same_body(file, name):
    start = launch("[2025-01-01, 2027-01-01]")
    own = mcts_rl.plan_mission(
        file(EROS + start + leg("eros", [100, 500], 'arrive = "rendezvous"')), rounds=1, seed=0
    )
    text = 'catalogue = "bodies.csv"\n' + start + leg(name, [100, 500], 'arrive = "rendezvous"')
    flown(plan := mcts_rl.plan_mission(file(text), rounds=1, seed=0))
    assert (plan.delta_v, plan.sequence[1]) == (pytest.approx(own.delta_v), "433 Eros (A898 PA)")


ANY = (
    'catalogue = "bodies.csv"\n'
    + launch("[2027-01-01, 2029-01-01]")
    + leg("any", [100, 400], 'arrive = "rendezvous"')
)


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (CATALOGUE.replace("\n", "\r\n") + "\r\n,,,,,,,,,,\r\n", "utf-8-sig"),
        (CATALOGUE.replace(",", ", ").replace("full_name", "Full_Name"), "utf-16"),
        ("Near-Earth objects\n\n" + CATALOGUE.replace(",", ";").replace(".", ","), "utf-8"),
        (CATALOGUE.replace(",", "\t"), "utf-8"),
        (CATALOGUE + CATALOGUE.splitlines()[1], "utf-8"),
        (CATALOGUE.replace("epoch", "epoch_mjd").replace("2459000.5", "59000"), "utf-8"),
        (CATALOGUE.replace("epoch", "epoch.cal").replace("2459000.5", "20200531.0"), "utf-8"),
    ],
)
def test_ordinary_ways_to_save_a_catalogue(file, text, encoding):
    assert read_mission(file(ANY, text, encoding)) == read_mission(file(ANY))


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        (",om,", ",node,", "line 1: there is no column om"),
        (".2227", "", "line 2: e must be a number"),
        ("1.458", "-1.458", "line 2: .*negative if e is over 1"),
        (",2458967.6", "", "line 3: it has 10 values"),
        ("2459000.5,.2227", "59000,.2227", "line 2: epoch must be"),
    ],
)
def test_a_faulty_catalogue_is_refused_by_its_line(file, old, new, words):
    with pytest.raises(mcts_rl.Error, match=f"bodies.csv, {words}"):
        read_mission(file(ANY, CATALOGUE.replace(old, new)))


def test_any_body_means_the_cheapest(file):
    plan = mcts_rl.plan_mission(file(ANY), rounds=1, seed=0)
    named = mcts_rl.plan_mission(file(ANY.replace("any", "2000 SG344")), rounds=1, seed=0)
    assert (plan.sequence, plan.delta_v) == (named.sequence, pytest.approx(named.delta_v, abs=0.1))


@pytest.mark.parametrize(
    ("kind", "budget", "after"),
    [('arrive = "rendezvous"\nstay = [10, 40]', 30_000, leg("earth", [100, 400])), ("", 6000, "")],
)
def test_a_tour_visits_what_its_budget_and_days_allow(file, tmp_path, kind, budget, after):
    rows = [
        ",".join(map(str, x._replace(epoch=x.epoch + 2451544.5)))
        for x in random_catalogue(np.random.default_rng(0), 400, 11_000)
    ]
    text = f'catalogue = "bodies.csv"\nbudget = {budget}\nmax_days = 1500\n'
    text += (
        launch("[2030-01-01, 2030-03-01]", "free_vinf = 4000")
        + leg("any", [30, 300], f'visits = "most"\n{kind}')
        + after
    )
    path = file(text, "\n".join(["name,q,e,i,om,w,tp", *rows]))
    flown(plan := mcts_rl.plan_mission(path, rounds=2, seed=0))
    visited = [name for name in plan.sequence if name != "earth"]
    assert len(set(visited)) == len(visited) >= 4
    assert (plan.delta_v <= budget, np.ptp(plan.epochs) <= 1500 + 1e-6) == (True, True)
    assert (plan.sequence[-1] == "earth") == bool(after)
    plan.plot(tmp_path / "tour.png", porkchop=2)
    env = gym.make("mcts_rl/Trajectory-v0", mission=path).unwrapped
    env.reset()
    planner, ended = mcts_rl.Planner(env, simulations=100, seed=0), False
    while not ended:
        observation, _, ended, _, info = env.step(planner.plan().action)
        assert observation in env.observation_space
    assert info["is_success"]


def test_exports_hold_the_flight(command, file, tmp_path):
    text = "isp = 320\nmass = 2000\n" + shipped_missions()["eve"].read_text().replace(
        'name = "', 'name = "é\\n'
    )
    table, oem = tmp_path / "a.csv", tmp_path / "a.oem"
    found = command(
        "mission", file(text), "--rounds", 1, "--csv", table, "--oem", oem, "--json"
    ).json
    events, rows = found["events"], list(csv.DictReader(table.read_text().splitlines()))
    assert events[-1]["mass"] == pytest.approx(2000 * math.exp(-found["delta_v"] / (320 * 9.80665)))
    assert [float(row["velocity_out_z"]) for row in rows] == [e["velocity_out"][2] for e in events]

    segments = [
        part.split("META_STOP")[1].strip().splitlines()
        for part in oem.read_text("ascii").split("META_START")[1:]
    ]
    assert len(segments) == len(events) - 1
    times = np.array([line.split()[0] for line in segments[-1]], "datetime64[us]")
    seconds, states = (
        (times - times[0]) / np.timedelta64(1, "s"),
        1000 * np.array([line.split()[1:] for line in segments[-1]], float),
    )
    middle = BarycentricInterpolator(seconds[:8], states[:8])(seconds[3] + 40_000)
    assert norm(middle[:3] - integrated(states[0], seconds[3] + 40_000)[-1, :3]) < 100
    pole = np.cross(states[-1, :3], states[0, :3])  # of an orbit near the ecliptic
    assert np.degrees(np.arccos(abs(pole[2]) / norm(pole))) == pytest.approx(23.4, abs=4)
    assert norm(states[-1, :3]) == pytest.approx(norm(events[-1]["position"]))


def test_the_fronts(command, tmp_path):
    front = mcts_rl.mission_front("earth-mars-2020", points=5, rounds=1, seed=0)
    days, costs = np.array([(row["days"], row["delta_v"]) for row in front.rows()]).T
    assert (len(days), (np.diff(days) > 0).all(), (np.diff(costs) < 0).all()) == (5, True, True)
    assert costs[-1] == pytest.approx(6316.41, abs=0.1)
    files = "--plot", tmp_path / "a.svg", "--csv", tmp_path / "a.csv"
    ran = command(
        "mission", "earth-mars-2020", "--front", "launch", "--points", 4, "--rounds", 1, *files
    )
    rows = list(csv.DictReader(files[3].read_text().splitlines()))
    assert [row["launch"] for row in rows] == [line[:10] for line in ran.out.splitlines()[3:]]
    assert np.argmin([float(row["delta_v"]) for row in rows]) == 2
    assert "launch date" in files[1].read_text()


def test_trailing_a_planet_is_not_shown_as_an_assist(file):
    text = (
        launch("2030-01-01", "max_vinf = 10") + leg("earth", [600, 700]) + leg("mars", [200, 300])
    )
    with pytest.warns(UserWarning, match="only trails earth"):
        plan = mcts_rl.plan_mission(file(text), rounds=1, seed=0)
    assert (plan.events[1].altitude, plan.events[1].turn) == (None, None)

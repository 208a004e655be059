"""The physics, against values that pykep 3.1.0 computed and against numerical integration."""

import csv
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.integrate import solve_ivp

from mcts_rl.compile.jit import kernel
from mcts_rl.missions.flight import new_flight
from mcts_rl.missions.grid import lay_out
from mcts_rl.missions.itinerary import accounts_of
from mcts_rl.missions.mission_file import read_mission
from mcts_rl.missions.orbits import bodies, burns, kepler, lambert, paths
from mcts_rl.missions.orbits.bodies import SmallBody, body_table
from mcts_rl.missions.orbits.kepler import AU, DAY, SUN_MU
from mcts_rl.missions.orbits.planets import NAMES

PLANETS, solve = body_table(), kernel(lambert.solve)


def state(body, epoch):
    return bodies.state(PLANETS[body], epoch)


def flyby_parts(body, *velocities):
    return burns.flyby_parts(PLANETS[body], *velocities)


def integrated(start, seconds):
    def slope(_, y):
        return [*y[3:], *(-SUN_MU * y[:3] / math.hypot(*y[:3]) ** 3)]

    return solve_ivp(slope, (0, seconds), np.ravel(start), "DOP853", rtol=1e-12).y.T


@pytest.fixture(params=["sample", "all"])
def rows(request, fixtures):
    sample = request.param == "sample"
    folder = fixtures / "pykep" if sample else request.getfixturevalue("data") / "trajectory"
    return lambda name: list(csv.DictReader((folder / f"{name}.csv").read_text().splitlines()))


def vector(row, name):
    return np.array([float(row[name + axis]) for axis in "xyz"])


def miss(found, expected):
    return np.linalg.norm(found - expected) / np.linalg.norm(expected)


def test_planet_states(rows):
    for row in rows("planet_states"):
        position, velocity = state(NAMES.index(row["planet"]), float(row["mjd2000"]))
        assert max(miss(position, vector(row, "r")), miss(velocity, vector(row, "v"))) < 1e-10


def test_lambert_arcs(rows):
    for row in rows("lambert"):
        mirror = np.array([1, -1 if row["clockwise"] == "1" else 1, 1])
        start, end = (tuple(vector(row, name) * mirror) for name in ("r1", "r2"))
        branch = 2 * int(row["revs"]) - (row["branch"] == "left")
        exists, *velocities = solve(start, end, float(row["tof_s"]), branch)
        assert exists
        for found, name in zip(velocities, ("v1", "v2"), strict=True):
            assert miss(found * mirror, vector(row, name)) < 1e-8


def test_flybys(rows):
    for row in rows("flyby"):
        ends = (tuple(vector(row, name)) for name in ("vin", "vout"))
        cost = burns.burn(*flyby_parts(NAMES.index(row["planet"]), *ends))
        assert cost == pytest.approx(float(row["dv"]), abs=1e-3)


def test_whole_cassini_flights(rows):
    mission = read_mission("cassini")
    flight = new_flight(grid := lay_out(mission))
    flight["last"], encounters = 5, flight["encounters"][:6]
    encounters["stop"], encounters["body"] = range(6), [stop.body for stop in mission.stops]
    for row in rows("cassini1_mga"):
        days = [float(row[name]) for name in ("t0", "T1", "T2", "T3", "T4", "T5")]
        encounters["arrival"] = encounters["departure"] = np.cumsum(days)
        found = accounts_of(grid, flight)
        parts = [*found["leaving"][1:], found["stopping"][-1]]
        expected = [float(value) for name, value in row.items() if name.startswith("dv_")]
        assert sum(parts) == pytest.approx(expected.pop(), rel=1e-6)
        assert parts == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("end", [(AU, 0.0, 0.0), (-AU, 0.0, 0.0), (-2 * AU, 0.0, 0.0)])
@pytest.mark.parametrize("branch", [0, 1, 2])
def test_ends_in_line_with_the_sun_have_no_arc(end, branch):
    exists, *velocities = solve((AU, 0.0, 0.0), end, 900 * DAY, branch)
    assert not exists
    assert np.isfinite(velocities).all()


@pytest.mark.parametrize("body", range(8))
def test_a_reversed_velocity_is_not_free(body):
    velocity = (12_345.6, -7_891.1, 0.3)
    cost = burns.burn(*flyby_parts(body, velocity, tuple(-v for v in velocity)))
    nearly = burns.burn(*flyby_parts(body, velocity, (-12_345.6, 7_891.1, -0.29)))
    assert cost == pytest.approx(nearly, rel=1e-5)
    assert cost > 10_000


@given(
    st.integers(1, 4),
    st.integers(1, 4),
    st.floats(-9e3, 9e3),
    st.floats(150, 2e3),
    st.integers(0, 4),
)
def test_an_arc_reaches_its_end_when_integrated(first, second, epoch, days, branch):
    start, end = state(first, epoch)[0], state(second, epoch + days)[0]
    exists, leaving, arriving = solve(start, end, days * DAY, branch)
    assert np.isfinite([leaving, arriving]).all()
    if not exists:
        assert branch > 0
        return
    drawn = paths.arc((start, leaving), end, days * DAY)
    assert miss(drawn[-1] * AU, end) < 1e-6
    if np.linalg.norm(drawn, axis=1).min() > 0.1:  # nearer the Sun, integration itself drifts
        flown = integrated((start, leaving), days * DAY)[-1]
        assert max(miss(flown[:3], end), miss(flown[3:], arriving)) < 1e-5


@given(st.floats(0.5, 2.5), st.floats(-1, 1), st.floats(1, 3000), st.sampled_from([-1, 1]))
def test_every_conic_is_propagated_as_it_is_integrated(speed, climb, days, way):
    start = (AU, 0.0, 0.0), tuple(29_785 * speed * np.array([np.sin(climb), np.cos(climb), 0.1]))
    path, end = integrated(start, way * days * DAY), kepler.propagate(start, way * days * DAY)
    assert max(miss(path[-1, :3], end[0]), miss(path[-1, 3:], end[1])) < 1e-5
    nearest = kepler.nearest_to_sun(*(start, end)[::way], days * DAY)
    assert 0.97 < nearest / np.linalg.norm(path[:, :3], axis=1).min() < 1 + 1e-6


@pytest.mark.parametrize("e", [0.0, 0.6, 0.99999, 1.0, 1.2])
def test_a_small_body_has_the_orbit_of_its_elements(e):
    body = body_table([SmallBody("x", 0.8, e, 130.0, 50.0, 20.0, 100.0)])[-1]
    position, velocity = np.array(bodies.state(body, 321.0))
    momentum = np.cross(position, velocity)
    assert np.degrees(np.arccos(momentum[2] / np.linalg.norm(momentum))) == pytest.approx(130)
    assert np.degrees(np.arctan2(momentum[0], -momentum[1])) == pytest.approx(50)
    assert momentum @ momentum / SUN_MU == pytest.approx(0.8 * AU * (1 + e))
    assert np.linalg.norm(integrated((position, velocity), -221 * DAY)[-1, :3]) == pytest.approx(
        0.8 * AU
    )


@pytest.mark.parametrize("body", range(8))
def test_the_two_tables_agree_within_their_stated_errors(body):
    seconds = (60, 80, 80, 170, 1100, 1700, 2200, 500)[body]  # of arc, summed over both
    for epoch in np.linspace(-73_000, 18_000, 40):
        long = bodies.state(body_table(is_long=True)[body], epoch)[0]
        assert miss(np.array(long), state(body, epoch)[0]) < np.radians(seconds / 3600)

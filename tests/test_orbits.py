"""The physics, against values that pykep 3.1.0 computed and against numerical integration."""

import csv
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.integrate import solve_ivp

from mcts_rl.compile.jit import kernel
from mcts_rl.missions import accounts, rules
from mcts_rl.missions.arcs import new_arcs
from mcts_rl.missions.grid import lay_out
from mcts_rl.missions.mission_file import read_mission
from mcts_rl.missions.orbits import burns, lambert, paths, planets
from mcts_rl.missions.orbits.planets import AU, DAY, NAMES, SUN_MU

state, solve, flyby_parts = map(kernel, (planets.state, lambert.solve, burns.flyby_parts))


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
    flight = rules.new_flight(grid := lay_out(mission))
    flight["last"], flight["stops"][:6] = 5, range(6)
    flight["bodies"][:6] = [stop.body for stop in mission.stops]
    for row in rows("cassini1_mga"):
        days = [float(row[name]) for name in ("t0", "T1", "T2", "T3", "T4", "T5")]
        flight["arrivals"][:6] = flight["departures"][:6] = np.cumsum(days)
        total = accounts.itemise(grid, new_arcs(0), flight, account := accounts.new_account(flight))
        parts = account[:, accounts.LEAVING_BURN] + account[:, accounts.STOPPING_BURN]
        expected = [float(value) for name, value in row.items() if name.startswith("dv_")]
        assert total == pytest.approx(expected.pop(), rel=1e-6)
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
    drawn = paths.arc((first, second), (epoch, epoch + days), branch)
    assert miss(drawn[-1] * AU, end) < 1e-6
    if np.linalg.norm(drawn, axis=1).min() > 0.1:  # nearer the Sun, integration itself drifts

        def slope(_, y):
            return [*y[3:], *(-SUN_MU * y[:3] / math.hypot(*y[:3]) ** 3)]

        flown = solve_ivp(slope, (0, days * DAY), [*start, *leaving], "DOP853", rtol=1e-11).y[:, -1]
        assert max(miss(flown[:3], end), miss(flown[3:], arriving)) < 1e-5

"""`plan_mission`, its command, and the slot prior."""

import dataclasses
import itertools
import json

import numpy as np
import pytest

import mcts_rl
from mcts_rl.files import shipped_missions
from mcts_rl.missions.generating import random_mission, widened
from mcts_rl.missions.rounds import Rounds

# The least that differential evolution finds on pykep's model.
BEST = {
    "cassini": 2718.46,
    "earth-mars-2020": 6316.41,
    "earth-mars-jupiter": 8235.24,
    "voyager-2": 9413.13,
}
LEAST = {"cassini": 2500}  # it misses a resonant return to Venus


@pytest.fixture
def edited(tmp_path):
    def write(name, old, new):
        text = shipped_missions()[name].read_text()
        assert old in text
        (path := tmp_path / "edited.toml").write_text(text.replace(old, new))
        return path

    return write


@pytest.mark.parametrize("agent", ["auto", "exact"])
@pytest.mark.parametrize("name", BEST)
def test_the_best_known_flight_is_found(name, agent):
    plan = mcts_rl.plan_mission(name, agent=agent, seed=0)
    assert LEAST.get(name, BEST[name]) - 1 < plan.delta_v < BEST[name] + 1
    assert sum(event.delta_v for event in plan.events) == pytest.approx(plan.delta_v)
    flights = [plan, *plan.runners_up]
    assert [f.delta_v for f in flights] == sorted(f.delta_v for f in flights)
    for one, other in itertools.combinations(flights, 2):
        assert np.abs(np.subtract(one.epochs, other.epochs)).max() > 20


def test_free_flybys_beat_the_direct_flight(edited):
    options = {"rounds": 2, "resolution": 22.5, "seed": 0}
    plan = mcts_rl.plan_mission("saturn-free-sequence", **options)
    direct = mcts_rl.plan_mission(
        edited("saturn-free-sequence", "flybys = 4", "flybys = 0"), **options
    )
    assert direct.sequence == ("earth", "saturn")
    assert 3 <= len(plan.sequence) <= 6
    assert plan.delta_v < 0.7 * direct.delta_v


@pytest.mark.parametrize("revolutions", [0, 1])
def test_trailing_the_earth_is_no_way_round_the_launch_window(tmp_path, revolutions):
    (path := tmp_path / "early.toml").write_text(
        f'revolutions = {revolutions}\n[launch]\nbody = "earth"\nwindow = 2019-05-01\n'
        '[[leg]]\nto = "mars"\ndays = [100, 900]\nvia = ["earth"]\nmax_flybys = 2\n'
    )
    plan = mcts_rl.plan_mission(path, agent="exact", rounds=2, seed=0)
    assert min(e.vinf for flight in (plan, *plan.runners_up) for e in flight.events) >= 100


def test_refined_flights_stay_within_their_limits():
    generator = np.random.default_rng(1)
    for number in range(24):
        mission = random_mission(generator, free=number % 4 == 0)
        run = Rounds(widened(generator, mission), "auto:simulations=2000").run(number, 0)
        for flight in itertools.islice(run, 25):
            stops = flight["encounters"][: flight["last"] + 1]
            if flight["spent"] == np.inf:
                continue
            arrivals, departures = (stops[x][stops["stop"] >= 0] for x in ("arrival", "departure"))
            spans = [*(departures - arrivals), *(arrivals[1:] - departures[:-1])]
            limits = [s.stay for s in mission.stops] + [s.days for s in mission.stops[1:]]
            for span, (fewest, most) in zip(spans, limits, strict=True):
                assert fewest - 1e-6 <= span <= most + 1e-6


def test_fixed_dates_are_kept(edited):
    path = edited("earth-mars-2020", "[2020-01-01, 2020-12-31]", "2020-07-30")
    plan = mcts_rl.plan_mission(path, rounds=1)
    assert (plan.events[0].date, plan.epochs[0]) == ("2020-07-30", 7516)
    assert BEST["earth-mars-2020"] < plan.delta_v < 6400


def test_a_seed_repeats_and_every_solve_is_counted():
    one, two = (mcts_rl.plan_mission("cassini", rounds=2, seed=3) for _ in range(2))
    assert (one.epochs, one.lambert_solves) == (two.epochs, two.lambert_solves)
    rounds = Rounds(dataclasses.replace(one._mission, revolutions=0, resonances=False), "exact")
    counts = [rounds.solves for _ in rounds.run(0, 0)]
    assert 10_000 < counts[0] < 13_000
    assert min(np.diff(counts)) >= 30  # five arcs, and five nudged copies of each


def test_the_command_prints_dates_and_burns(command):
    out = command("mission", "mars-round-trip", "--seed", 0).out
    assert [line.split()[0] for line in out.splitlines()[3:8]] == [
        *("launch", "orbit", "departure", "flyby", "total")
    ]
    assert "Within the budget of 8,000 m/s" in out
    assert "Runners-up" in out
    found = command("mission", "earth-mars-2020", "--json").json
    assert found["sequence"] == ["earth", "mars"]
    assert found["epochs"] == pytest.approx([7511.2, 7716.5], abs=0.2)
    assert [event["date"] for event in found["events"]] == ["2020-07-25", "2021-02-15"]
    assert found["lambert_solves"] > 0


def test_over_budget_it_says_so_and_gives_the_cheapest(command, edited):
    path = edited("mars-round-trip", "8000", "1000")
    assert "Nothing found fits the budget of 1,000 m/s" in command("mission", path).out
    ran = command("mission", path, "--json")
    assert "Nothing found fits" in ran.err
    assert (ran.json["within_budget"], round(ran.json["delta_v"], -1)) == (False, 5360)


@pytest.mark.parametrize("name", ["voyager-2", "mars-round-trip"])
def test_the_picture_keeps_the_name_as_text(command, edited, tmp_path, name):
    path = edited(name, 'name = "', "name = " + json.dumps("$\\frac$ <b>\x1b a\u00a0")[:-1])
    ran = command("mission", path, "--rounds", 1, "--plot", picture := tmp_path / "a.svg")
    assert (ran.status, "\x1b" in ran.out) == (0, False)
    assert "a\u00a0" in ran.out
    assert "$\\frac$ &lt;b&gt;" in picture.read_text()


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--agent", "random"], "cannot plan a mission"),
        (["--agent", "exact:c=1"], "only memory"),
        (["--rounds", "0"], "rounds"),
        (["--seconds", "-1"], "seconds"),
        (["--resolution", "1000"], "resolution"),
        (["--plot", "a.gif"], "cannot draw"),
        (["--front", "cost"], "unknown front"),
        (["--front", "days", "--oem", "a.oem"], "for one flight"),
        (["--points", "3"], "needs --front"),
        (["--porkchop", "2"], "needs a picture"),
        (["--csv", "a.csv", "--oem", "a.csv"], "would both write"),
    ],
)
def test_bad_options(command, words, cause):
    ran = command("mission", "cassini", *words)
    assert (ran.status, ran.out) == (2, "")
    assert cause in ran.err


def test_the_other_commands_take_missions(command):
    mission = ("trajectory", "--set", "mission=earth-mars-jupiter", "--seed", 0, "--json")
    assert "prune=true" in command("check", *mission).json["auto"]
    assert -9 < command("plan", *mission).json["returns"][0] < -8.2
    match = command("evaluate", *mission, "--games", 10, "--simulations", 500).json
    assert match["interval"][0] > 0
    assert (
        command("evaluate", *mission, "--games", 2, "--baseline", "exact").json["difference"] <= 0
    )
    assert "no records" in command("predict", "trajectory", "--prior", "a", "--records", "b").err
    assert "Hohmann" in command("inspect", "trajectory").out


def test_a_trained_prior_guides_other_missions(tmp_path, monkeypatch):
    monkeypatch.setattr("mcts_rl.missions.training._MEMORY", 0.3)  # small missions only
    trained = mcts_rl.train_patterns("trajectory", self_play=60, seed=0, out=tmp_path / "prior")
    assert trained.games == 60
    agent = f'prior:prior="{tmp_path / "prior"}"'
    options = {"mission": "earth-mars-2020"}
    match = mcts_rl.evaluate(
        "trajectory", agent=agent, baseline="random", games=30, seed=0, options=options
    )
    assert match.interval[0] > 0
    with pytest.raises(mcts_rl.Error, match="generated missions"):
        mcts_rl.train_patterns("trajectory", self_play=1, simulations=5)
    with pytest.raises(mcts_rl.Error, match="is for trajectory"):
        mcts_rl.evaluate("othello", agent=agent)


def test_a_prior_with_only_the_earliest_features_still_guides(command, fixtures):
    path = fixtures / "slot-prior-v1.safetensors"
    plan = mcts_rl.plan_mission("voyager-2", agent=f'auto:prior="{path}"', rounds=2, seed=0)
    assert plan.delta_v == pytest.approx(BEST["voyager-2"], abs=1)
    assert "Hohmann" in command("inspect", path).out

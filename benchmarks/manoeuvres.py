"""Missions with deep-space manoeuvres, refereed by pykep, and against other optimisers.

Usage: python benchmarks/manoeuvres.py PART [MISSION ...] [--seeds N] [--seconds S] [--jobs N]

plans       whole runs, each flown again and priced with pykep (`pip install pykep`)
race        the time on one core to come near the best known cost (`pip install pygmo fcmaes`)
sequences   the same missions with no flyby named
"""

import argparse
import itertools
import math
import statistics
import tempfile
import time
from pathlib import Path

import numpy as np
from missions import reached, trace

import mcts_rl
from mcts_rl.compile.jit import kernel
from mcts_rl.files import shipped_missions
from mcts_rl.missions.mission import ORBIT
from mcts_rl.missions.mission_file import read_mission
from mcts_rl.missions.orbits import lambert
from mcts_rl.missions.orbits.bodies import state
from mcts_rl.missions.orbits.burns import capture
from mcts_rl.missions.orbits.kepler import AU, DAY, propagate
from mcts_rl.missions.orbits.planets import NAMES
from mcts_rl.missions.orbits.vectors import assembled, cross, length, minus, plus, scaled, unit

# The best known cost in m/s, how near it a run must come, and the rest of pykep's bounds: the
# least excess speed at launch, the earliest manoeuvre as a share of its arc, and the widest flyby
# in radii.
PROBLEMS = {
    "eve": (4082.5, 1.02, 500, 0.1, 30),
    "rosetta": (1346.9, 1.02, 3000, 0.01, 9),
    "cassini-2": (729, 1.02, 3000, 0.01, 70),
    "messenger": (1962.7, 1.15, 2500, 0.01, 6),
}
norm = np.linalg.norm


def referee(plan):
    """By pykep alone: the delta-v, the widest miss of an arc, and that of a body, in km."""
    import pykep as pk

    mission, total, misses, offsets = plan._mission, 0.0, [], []
    for start, end in itertools.pairwise(plan.events):
        seconds = (end.epoch - start.epoch) * DAY
        flown = pk.propagate_lagrangian([start.position, start.velocity_out], seconds, pk.MU_SUN)
        misses.append(norm(np.subtract(flown[0], end.position)) / 1000)
        arriving = np.array(flown[1])
        if end.kind == "manoeuvre":
            total += norm(end.velocity_out - arriving)
            continue
        body = _pykep_body(pk, mission, end)
        position, velocity = map(np.array, body.eph(end.epoch))
        offsets.append(norm(position - end.position) / 1000)
        a, b, stop = arriving - velocity, end.velocity_out - velocity, mission.stops[-1]
        if end.kind == "flyby":
            total += pk.fb_dv(a, b, body.mu_self, mission.bodies[end._body]["safe_radius"])
        elif end.kind == "orbit":
            well = body.mu_self / stop.periapsis
            total += math.sqrt(a @ a + 2 * well) - math.sqrt(well * (1 + stop.eccentricity))
        else:
            total += norm(a)
    launch = plan.events[0]
    speed = norm(
        launch.velocity_out - np.array(_pykep_body(pk, mission, launch).eph(launch.epoch)[1])
    )
    return total + max(speed - mission.stops[0].free_vinf, 0), max(misses), max(offsets)


def _pykep_body(pk, mission, event):
    if event.body in NAMES:
        return pk.planet(pk.udpla.jpl_lp(event.body))
    own = mission.small_bodies[event._body - len(NAMES)]
    angles = np.radians([own.inclination, own.node, own.argument])
    elements = [AU * own.perihelion / (1 - own.eccentricity), own.eccentricity, *angles, 0]
    return pk.planet(pk.udpla.keplerian(pk.epoch(own.epoch), elements, pk.MU_SUN))


def outside_bounds(name, plan):
    """Those of pykep's bounds that no mission file can state, and that the plan passes."""
    if name not in PROBLEMS:
        return []
    *_, slowest, earliest, widest = PROBLEMS[name]
    epochs, bodies = np.array([event.epoch for event in plan.events]), plan._mission.bodies
    shares, latest = (
        (epochs[1::2] - epochs[:-1:2]) / np.diff(epochs[::2]),
        0.99 if name == "messenger" else 0.9,
    )
    burns = np.array([event.delta_v for event in plan.events[1::2]])
    passed = {
        "launch speed": plan.events[0].vinf < slowest,
        "manoeuvre time": (
            (burns > 0.1) & ((shares < earliest - 1e-6) | (shares > latest + 1e-6))
        ).any(),
        "flyby radius": any(
            e.altitude and e.altitude > (widest - 1) * bodies[e._body]["radius"]
            for e in plan.events
        ),
    }
    return [key for key, is_passed in passed.items() if is_passed]


def plans(name, given):
    for seed in range(given.seeds):
        started = time.perf_counter()
        plan = mcts_rl.plan_mission(name, seconds=given.seconds, jobs=given.jobs, seed=seed)
        seconds, (cost, miss, offset) = time.perf_counter() - started, referee(plan)
        print(
            f"{name} {seed}: {plan.delta_v:,.2f} m/s in {seconds:.1f} s; pykep {cost:,.2f}, arcs "
            f"within {miss:.3f} km, bodies within {offset:.3f} km; {outside_bounds(name, plan)}",
            flush=True,
        )


@kernel
def total_cost(bodies, periapsis, eccentricity, x):
    """pykep's mga_1dsm: the epoch, two angles and the speed of launch; then for each arc the share
    before its manoeuvre and its days, and between two arcs a flyby's plane and radius."""
    epoch, total, height = x[0], 0.0, 2 * x[2] - 1
    flat, angle = math.sqrt(1 - height * height), 2 * math.pi * x[1]
    excess = scaled(x[3], (flat * math.cos(angle), flat * math.sin(angle), height))
    position, velocity = state(bodies[0], epoch)
    for arc in range(1, len(bodies)):
        share, days, body = x[4 * arc], x[4 * arc + 1], bodies[arc]
        there = propagate((position, plus(velocity, excess)), share * days * DAY)
        epoch += days
        position, velocity = state(body, epoch)
        exists, onward, arriving = lambert.solve(there[0], position, (1 - share) * days * DAY, 0)
        if not exists:
            return 1e9
        total, excess = total + length(minus(onward, there[1])), minus(arriving, velocity)
        if arc < len(bodies) - 1:
            speed, roll, across = length(excess), x[4 * arc + 2], unit(cross(excess, velocity))
            turn = 2 * math.asin(1 / (1 + x[4 * arc + 3] * body.radius * speed * speed / body.mu))
            parts = math.cos(turn), math.cos(roll) * math.sin(turn), math.sin(roll) * math.sin(turn)
            excess = assembled(
                scaled(speed, parts), (unit(excess), across, cross(unit(excess), across))
            )
    if periapsis:
        return total + capture(bodies[len(bodies) - 1], length(excess), periapsis, eccentricity)
    return total + length(excess)


class Problem:
    def __init__(self, name, seconds):
        best, share, slowest, earliest, widest = PROBLEMS[name]
        mission, latest = read_mission(name), 0.99 if name == "messenger" else 0.9
        launch, *legs = mission.stops
        self.bodies = mission.bodies[[stop.body for stop in mission.stops]]
        self.orbit = legs[-1].periapsis * (legs[-1].kind == ORBIT), legs[-1].eccentricity
        bounds = [launch.stay, (0, 1), (0, 1), (slowest, launch.max_vinf)]
        for stop, body in zip(legs, self.bodies[1:], strict=True):
            bounds += [(earliest, latest), stop.days, (-2 * np.pi, 2 * np.pi)]
            bounds += [(body["safe_radius"] / (body["radius"] or 1), widest)]
        self.low, self.high = np.array(bounds[:-2], float).T
        self.goal, self.least, self.seconds, self.limit = best * share, math.inf, math.inf, seconds
        total_cost(self.bodies, *self.orbit, self.low)
        self.started = time.perf_counter()

    def __deepcopy__(self, _):
        return self

    def __call__(self, x):
        cost = total_cost(self.bodies, *self.orbit, np.asarray(x))
        if cost < self.least:
            self.least = cost
            if cost <= self.goal:
                self.seconds = min(self.seconds, time.perf_counter() - self.started)
        return cost if cost < 1e9 else 1e9

    def goes_on(self):
        return self.seconds == math.inf and time.perf_counter() - self.started < self.limit

    def get_bounds(self):
        return self.low, self.high

    def fitness(self, x):
        return [self(x)]


def by_pygmo(problem, generator):
    """Self-adaptive differential evolution, started again whenever it converges."""
    import pygmo as pg

    while problem.goes_on():
        first, second = generator.integers(2**31, size=2).tolist()
        pg.algorithm(pg.sade(3000, ftol=1.0, seed=second)).evolve(
            pg.population(problem, 20, seed=first)
        )


def by_fcmaes(problem, generator):
    """Its usual choice for these problems: differential evolution, then CMA-ES, many times over."""
    from fcmaes.optimizer import de_cma
    from scipy.optimize import Bounds

    while problem.goes_on():
        de_cma(50_000).minimize(problem, Bounds(problem.low, problem.high), rg=generator)


def race(name, given):
    goal, seeds = PROBLEMS[name][0] * PROBLEMS[name][1], range(given.seeds)

    def show(who, runs):
        seconds, costs = zip(*runs, strict=True)
        print(
            f"{name} {who}: {sum(map(math.isfinite, seconds))} of {len(runs)}, median "
            f"{statistics.median(seconds):.2f} s and {statistics.median(costs):,.0f} m/s; "
            f"slowest {max(seconds):.2f} s",
            flush=True,
        )

    runs = [trace(read_mission(name), "auto", seed, goal, 100, given.seconds) for seed in seeds]
    show("auto", [(reached(run, goal)[1], min(run)[0]) for run in runs])
    for optimise in (by_pygmo, by_fcmaes) * given.others:
        runs = []
        for seed in seeds:
            optimise(problem := Problem(name, given.seconds), np.random.default_rng(seed))
            runs.append((problem.seconds, problem.least))
        show(optimise.__name__[3:], runs)


def sequences(name, given):
    """One leg of up to as many days and flybys, among all the planets that could help."""
    text, (_, *legs) = shipped_missions()[name].read_text(), read_mission(name).stops
    head, *_, last = text.split("[[leg]]")
    via = NAMES[:3] if name == "messenger" else NAMES[1 : 5 if name == "cassini-2" else 4]
    days = [sum(stop.days[end] for stop in legs) for end in (0, 1)]
    last = "\n".join(line for line in last.splitlines() if not line.startswith("days"))
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "free.toml")).write_text(
            f"{head}[[leg]]{last}\ndays = {days}\nvia = {list(via)}\nmax_flybys = {len(legs) - 1}\n"
        )
        for seed in range(given.seeds):
            plan = mcts_rl.plan_mission(path, seconds=given.seconds, jobs=given.jobs, seed=seed)
            route, days = " ".join(plan.sequence), plan.epochs[-1] - plan.epochs[0]
            print(
                f"{name} {seed}: {plan.delta_v:,.1f} m/s by {route} in {days:.0f} days; "
                f"pykep {referee(plan)[0]:,.1f}",
                flush=True,
            )


if __name__ == "__main__":
    parts = {part.__name__: part for part in (plans, race, sequences)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    parser.add_argument("missions", nargs="*", default=list(PROBLEMS), help="or files, for plans")
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--seconds", type=float)
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--alone", dest="others", action="store_false", help="race no others")
    given = parser.parse_args()
    given.seconds = given.seconds or (60 if given.part == "race" else None)
    for name in given.missions:
        parts[given.part](name, given)

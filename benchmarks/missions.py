"""Mission planning, against exact search and against pygmo. Every Lambert solve counts.

Usage: python benchmarks/missions.py [PART ...] [--seeds N] [--first-seed N]

The parts are fixed, free, grid, prior and pygmo. The last needs `pip install pygmo`.
"""

import argparse
import dataclasses
import math
import statistics
import time

import numpy as np

import mcts_rl
from mcts_rl.arena.statistics import mean_interval
from mcts_rl.compile.jit import compiled
from mcts_rl.missions import accounts
from mcts_rl.missions.flight import cost_of, new_flight
from mcts_rl.missions.generating import random_mission, widened
from mcts_rl.missions.grid import lay_out
from mcts_rl.missions.mission_file import read_mission
from mcts_rl.missions.rounds import DEFAULT_ROUNDS, Rounds
from mcts_rl.rng import private_generator

BEST = {  # m/s, by differential evolution on pykep's model
    "cassini": 2718.46,
    "earth-mars-2020": 6316.41,
    "earth-mars-jupiter": 8235.24,
    "voyager-2": 9413.13,
}
FREE_GOAL = 7449
AGENTS = ("auto", "auto:prior=none", "exact")
MOST_SOLVES = 1_000_000  # for pygmo


def trace(mission, agent, seed, goal=0.0, rounds=DEFAULT_ROUNDS, seconds=math.inf):
    """The cost, solves and seconds at each refined flight, until one reaches `goal`."""
    search, points = Rounds(mission, agent), []
    started = time.perf_counter()
    for number in range(rounds):
        for flight in search.run(seed, number, started + seconds):
            points.append((cost_of(flight), search.solves, time.perf_counter() - started))
            if cost_of(flight) <= goal:
                return points
        if time.perf_counter() > started + seconds:
            break
    return points


def reached(points, goal):
    """The solves and seconds that reaching `goal` took, which are infinite if it never was."""
    return next((spent for cost, *spent in points if cost <= goal), (math.inf, math.inf))


def summary(efforts):
    solves, seconds = zip(*efforts, strict=True)
    return (
        f"{sum(map(math.isfinite, solves))} of {len(solves)}, median "
        f"{statistics.median(solves):,.0f} solves and {statistics.median(seconds):.3f} s"
    )


def fixed(seeds):
    for name, best in BEST.items():
        for agent in AGENTS:
            runs = [trace(read_mission(name), agent, seed, 1.01 * best) for seed in seeds]
            print(name, agent, summary([reached(run, 1.01 * best) for run in runs]), flush=True)
    mcts_rl.plan_mission("cassini", rounds=1)
    for agent in ("auto", "exact"):
        plans, seconds = [], []
        for seed in seeds:
            started = time.perf_counter()
            plans.append(mcts_rl.plan_mission("cassini", agent=agent, seed=seed))
            seconds.append(time.perf_counter() - started)
        costs = [plan.delta_v for plan in plans]
        print(
            f"cassini {agent}, whole runs: median {statistics.median(seconds):.2f} s, at most "
            f"{max(seconds):.2f}; {statistics.median(p.lambert_solves for p in plans):,.0f} solves;"
            f" {sum(cost < 2700 for cost in costs)} under 2,700 m/s, the least {min(costs):,.1f}"
        )


def free(seeds):
    """The other agents take minutes a seed here."""
    mission = read_mission("saturn-free-sequence")
    runs = [trace(mission, "auto", seed, FREE_GOAL, 100, 60) for seed in seeds]
    print("free auto", summary([reached(run, FREE_GOAL) for run in runs]), flush=True)
    plans = [mcts_rl.plan_mission("saturn-free-sequence", seed=seed) for seed in seeds[:3]]
    costs, seconds = [p.delta_v for p in plans], statistics.median(p.seconds for p in plans)
    print(f"free auto, whole runs: {min(costs):,.0f} to {max(costs):,.0f} m/s in {seconds:.1f} s")


def grid(seeds):
    """Cassini's slots alone, without refinement: finding their optimum, and proving it."""
    mission = dataclasses.replace(read_mission("cassini"), revolutions=0, resonances=False)
    for agent in AGENTS:
        found, proven = [], []
        for seed in seeds[:20]:
            search = Rounds(mission, agent)
            generator, best = search.start(seed, 0), -math.inf
            started = time.perf_counter()
            if agent == "exact":
                search._search.plan(generator, None)
                effort = search.solves, time.perf_counter() - started
            else:
                search._search.move_root(generator)
                root = search._search.tree.nodes[0]
                while root["lower"] < root["upper"]:
                    search._search.simulate(100, 0)
                    if root["lower"] > best:
                        best, effort = root["lower"], (search.solves, time.perf_counter() - started)
            found.append(effort)
            proven.append((search.solves, time.perf_counter() - started))
        print("grid", agent, "found", summary(found), "; proven", summary(proven), flush=True)


def prior(seeds):
    """Solves to come within 1% of the best that any agent finds, one new mission a seed."""
    solves, wins = {agent: [] for agent in AGENTS}, dict.fromkeys(AGENTS, 0)
    for seed in seeds:
        mission = random_mission(private_generator(seed, 0, 0))
        mission = widened(private_generator(seed, 0, 1), mission, manoeuvres=0)
        runs = {agent: trace(mission, agent, seed, rounds=4) for agent in AGENTS}
        goal = 1.01 * min(cost for run in runs.values() for cost, *_ in run) + 1
        for agent, run in runs.items():  # a miss counts all that it spent
            solves[agent].append(min(reached(run, goal)[0], run[-1][1]))
            wins[agent] += math.isfinite(reached(run, goal)[0])
    for agent in AGENTS:
        logs = np.log(np.divide(solves["auto"], solves[agent]))
        low, high = np.exp(mean_interval(logs.tolist()))
        print(
            f"prior {agent}: {wins[agent]} of {len(seeds)}, median "
            f"{statistics.median(solves[agent]):,.0f} solves, {sum(solves[agent]):,} in all; auto "
            f"takes {np.exp(logs.mean()):.2f} of them ({low:.2f} to {high:.2f})"
        )


class Problem:
    """A fixed sequence for pygmo, on this project's physics: a launch epoch, then leg times."""

    def __init__(self, name):
        self.stops = (mission := read_mission(name)).stops
        self.grid, self.goal = lay_out(mission), 1.01 * BEST[name]
        self.flight, size = new_flight(self.grid), len(self.stops)
        self.flight["last"], self.encounters = size - 1, self.flight["encounters"][:size]
        self.encounters["stop"], self.encounters["body"] = range(size), [s.body for s in self.stops]
        self.accounts, self.used, self.solves = accounts.new_accounts(self.flight), 0, math.inf

    def __deepcopy__(self, _):
        return self

    def get_bounds(self):
        return tuple(zip(self.stops[0].stay, *(stop.days for stop in self.stops[1:]), strict=True))

    def fitness(self, x):
        self.encounters["arrival"] = self.encounters["departure"] = np.cumsum(x)
        cost = compiled(accounts.itemise)(self.grid, self.flight, self.accounts)[0]
        self.used += len(x) - 1
        if cost <= self.goal:
            self.solves = min(self.solves, self.used)
        return [min(cost, 1e9)]


def pygmo(seeds):
    """Self-adaptive differential evolution, started again whenever it converges."""
    import pygmo as pg

    for name in BEST:
        for size in (10, 20):
            solves = []
            for seed in seeds[:20]:
                problem, generator = Problem(name), private_generator(seed)
                while problem.solves == math.inf and problem.used < MOST_SOLVES:
                    first, second = generator.integers(2**31, size=2).tolist()
                    population = pg.population(problem, size, seed=first)
                    pg.algorithm(pg.sade(1500, ftol=1.0, seed=second)).evolve(population)
                solves.append(problem.solves)
            print(
                f"{name} sade, population {size}: {sum(map(math.isfinite, solves))} of "
                f"{len(solves)}, median {statistics.median(solves):,.0f} solves",
                flush=True,
            )


if __name__ == "__main__":
    parts = {part.__name__: part for part in (fixed, free, grid, prior, pygmo)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--first-seed", type=int, default=0)
    given = parser.parse_args()
    for part in given.parts:
        parts[part](range(given.first_seed, given.first_seed + given.seeds))

"""Tours among 5,000 generated near-Earth orbits: tree search against beam search at equal time.

Usage: python benchmarks/tours.py [--seeds N] [--first-seed N] [--seconds S]

Both get the same targets at each choice, the same rounds of shifted slots, and the same refinement.
The beam doubles its width each round.
"""

import argparse
import math
import time

import numpy as np

from mcts_rl.missions.beam import beam_search
from mcts_rl.missions.flight import cost_of
from mcts_rl.missions.generating import random_tour
from mcts_rl.missions.mission import KINDS
from mcts_rl.missions.rounds import Rounds
from mcts_rl.missions.shortlist import listed


def by_beam(search, seed, number, deadline):
    search.start(seed, number)
    beam_search(search.world, 10 * 2**number, deadline)
    return [search.refine(flight) for flight in listed(search.world.simulator.shortlist)[:10]]


def best_in(mission, run, seed, seconds):
    search, flights = Rounds(mission, "auto"), []
    started = time.perf_counter()
    for number in range(10**6):
        flights += run(search, seed, number, started + seconds)
        if time.perf_counter() > started + seconds:
            break
    best = search.polish(flights)[0]
    return best["last"], best["spent"], cost_of(best), time.perf_counter() - started


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--seconds", type=float, default=10)
    given, results = parser.parse_args(), []
    by_beam(Rounds(random_tour(np.random.default_rng(0), 50), "auto"), 0, 0, math.inf)  # compiles
    for seed in range(given.first_seed, given.first_seed + given.seeds):
        mission = random_tour(np.random.default_rng(seed), 5000)
        results.append(
            [best_in(mission, run, seed, given.seconds) for run in (Rounds.run, by_beam)]
        )
        sides = (f"{count} for {spent:,.0f} m/s in {t:.1f} s" for count, spent, _, t in results[-1])
        print(seed, KINDS[mission.stops[1].kind], " against ".join(sides), flush=True)
    ours, theirs = np.array(results).transpose(1, 2, 0)
    gain = theirs[2] - ours[2]
    print(
        f"Won {(gain > 1).sum()}, drew {(abs(gain) <= 1).sum()} and lost {(gain < -1).sum()}; "
        f"a mean of {ours[0].mean():.2f} bodies against {theirs[0].mean():.2f}"
    )

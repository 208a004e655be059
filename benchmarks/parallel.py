"""Threads, processes and Dask: `python benchmarks/parallel.py [PART...]`, on an idle machine.

Only `exchanging` and `scaling` need no idle machine, as their budgets are simulations.
"""

import contextlib
import functools
import itertools
import statistics

import gymnasium as gym
import matches
from matplotlib.ticker import NullLocator, PercentFormatter
from timing import run_parts, seconds_of

import mcts_rl
from mcts_rl.charts import new_chart, save
from mcts_rl.envs.registry import GAMES
from mcts_rl.parallel.cluster import Cluster

SIX = {"size": 6}
EACH, WORKERS = 500, (1, 2, 8, 32)


def match(env, agent, baseline="uct", seed=1, **how):
    return matches.match(env, agent, baseline, seed=seed, **how)


def threads():
    """Simulations in 20 ms from the opening."""
    for game, name in itertools.product(("go", "hex", "othello", "connect4"), ("uct", "auto")):
        (env := gym.make(f"mcts_rl/{GAMES[game]}-v0")).reset()
        specs = [name, f"{name}:threads=2", f"{name}:workers=2"]
        planners = [mcts_rl.Planner(env, spec, seconds=0.02) for spec in specs]
        runs = [[p.reset() or p.plan().simulations for p in planners] for _ in range(100)]
        one, shared, merged = map(statistics.median, zip(*runs, strict=True))
        print(f"{game} {name}: {one:,.0f}; shared {shared / one:.2f}x, merged {merged / one:.2f}x")


def thread_matches():
    """A shared tree against one thread, and against merged trees."""
    how = {"seconds": 0.01, "games": 60}
    match("go", "uct:threads=2", **how)
    match("othello", "auto:threads=2", "auto", **how)
    for game in ("go", "hex", "connect4"):
        match(game, "uct:threads=2", "uct:workers=2", **how)
    match("othello", "auto:threads=2", "auto:workers=2", **how)


def compare_rates(place, one, two):
    for work in (mcts_rl.evaluate, mcts_rl.self_play):
        play = functools.partial(work, "othello", agent="uct", simulations=3000, seed=1)
        for where in (one, two):
            play(games=4, **{place: where})
        slow, fast = (100 / seconds_of(play, games=100, **{place: x}) for x in (one, two))
        rates = f"{slow:.2f} and {fast:.2f} games a second"
        print(f"{work.__name__} with {place}: {rates}, {fast / slow:.2f}x")


def games():
    """The times of `jobs` include starting the helper. The clusters are already running."""
    compare_rates("jobs", 1, 2)
    with (
        contextlib.closing(Cluster("local:1")) as one,
        contextlib.closing(Cluster("local:2")) as two,
    ):
        compare_rates("cluster", one.client, two.client)


def round_trip():
    env = gym.make("mcts_rl/Othello-v0", **SIX)
    env.reset()
    with contextlib.closing(Cluster("local:2")) as cluster:
        client = cluster.client
        planner = mcts_rl.Planner(env, "uct:exchanges=0", simulations=2, cluster=client)
        ours = [planner.reset() or seconds_of(planner.plan) for _ in range(200)]
        tasks = [seconds_of(lambda n=n: client.submit(abs, n).result()) for n in range(200)]
    print(f"A round: {1000 * statistics.median(ours):.1f} ms.", end=" ")
    print(f"A Dask task: {1000 * statistics.median(tasks):.1f} ms")


def dask_matches():
    """Each way to spread a search over two workers, against one core."""
    how = {"options": SIX, "cluster": "local:2"}
    match("othello", "uct:workers=2", seconds=0.25, games=30, **how)
    for spread in ("children,batch=4,rollouts=200", "leaves,batch=1024,rollouts=4,final=mean"):
        match("othello", f"uct:workers=2,spread={spread}", seconds=0.05, games=20, **how)


def exchanging():
    """Seed 1 chose the number of exchanges."""
    eight, how = f"uct:workers=8,simulations={8 * EACH}", {"options": SIX, "seed": 2, "jobs": -1}
    match("othello", eight, f"uct:simulations={EACH}", games=200, **how)
    match("othello", eight, f"{eight},exchanges=0", games=400, **how)
    match("othello", f"uct:workers=32,simulations={32 * EACH}", eight, games=160, **how)


def scaling():
    figure, axes = new_chart(
        f"6x6 Othello against uct at {8 * EACH} simulations; 60 games a point\n"
        "Simulated: equal simulations, with no cost for messages",
        f"Workers, with {EACH} simulations each",
        "Score, with 95% interval",
    )
    lines = {
        "one serial search, given their total": "uct:simulations={1}",
        "workers that exchange 15 times": "uct:workers={0},simulations={1}",
        "workers that never exchange": "uct:workers={0},simulations={1},exchanges=0",
    }
    for shift, (label, spec) in zip((0.95, 1, 1.05), lines.items(), strict=True):
        baseline, how = f"uct:simulations={8 * EACH}", {"options": SIX, "games": 60, "jobs": -1}
        found = [match("othello", spec.format(n, n * EACH), baseline, **how) for n in WORKERS]
        margins = [[abs(f.score - f.interval[end]) for f in found] for end in (0, 1)]
        places = [shift * count for count in WORKERS]
        axes.errorbar(places, [f.score for f in found], margins, fmt="o-", capsize=3, label=label)
    axes.set(xscale="log", ylim=(0, 1))
    axes.set_xticks(WORKERS, map(str, WORKERS))
    axes.xaxis.set_minor_locator(NullLocator())
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.legend(fontsize=9)
    save(figure, "scaling.png")


if __name__ == "__main__":
    run_parts(threads, thread_matches, games, round_trip, dask_matches, exchanging, scaling)

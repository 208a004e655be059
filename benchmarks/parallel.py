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

SIX, NETWORK = {"size": 6}, "auto:prior=network"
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


def two_against_one():
    match("go", "uct:threads=2", seconds=0.02, games=400)
    match("othello", f"{NETWORK},threads=2", NETWORK, seconds=0.02, games=200)


def shared_or_merged():
    for game in ("connect4", "hex", "othello", "go"):
        name = f"{NETWORK}," if game == "othello" else "uct:"
        match(game, f"{name}threads=2", f"{name}workers=2", seconds=0.02, games=100)


def compare_rates(one, two, runs):
    """The two places take turns, as the machine's speed drifts."""
    for work in (mcts_rl.evaluate, mcts_rl.self_play):
        play = functools.partial(work, "othello", agent="uct", simulations=3000, seed=1)
        for place in (one, two):
            play(games=4, **place)
        for _ in range(runs):
            slow, fast = (200 / seconds_of(play, games=200, **place) for place in (one, two))
            print(f"{work.__name__}: {slow:.2f} and {fast:.2f} games a second, {fast / slow:.2f}x")


def games_here():
    """The times include starting the helper."""
    compare_rates({"jobs": 1}, {"jobs": 2}, runs=3)


def games_on_dask():
    """The clusters are already running."""
    with (
        contextlib.closing(Cluster("local:1")) as one,
        contextlib.closing(Cluster("local:2")) as two,
    ):
        compare_rates({"cluster": one.client}, {"cluster": two.client}, runs=1)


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


def map_reduce():
    for size in (4, 6):
        for spread in ("children,batch=4,rollouts=200", "leaves,batch=1024,rollouts=4,final=mean"):
            agent = f"uct:workers=2,spread={spread}"
            match(
                "othello", agent, seconds=0.05, games=40, options={"size": size}, cluster="local:2"
            )


def cluster():
    match("othello", "uct:workers=2", seconds=0.25, games=100, options=SIX, cluster="local:2")


def exchanging():
    """Seed 1 chose the number of exchanges."""
    eight, how = f"uct:workers=8,simulations={8 * EACH}", {"options": SIX, "seed": 2, "jobs": 2}
    match("othello", eight, f"uct:simulations={EACH}", games=200, **how)
    match("othello", eight, f"{eight},exchanges=0", games=400, **how)
    match("othello", f"uct:workers=32,simulations={32 * EACH}", eight, games=160, **how)


def scaling():
    figure, axes = new_chart(
        f"6x6 Othello against uct at {8 * EACH} simulations; 60 games a point\n"
        "Simulated on two cores: equal simulations, with no cost for messages",
        f"Workers, with {EACH} simulations each",
        "Score, with 95% interval",
    )
    lines = {
        "one serial search, given their total": "uct:simulations={1}",
        "workers that exchange 15 times": "uct:workers={0},simulations={1}",
        "workers that never exchange": "uct:workers={0},simulations={1},exchanges=0",
    }
    for shift, (label, spec) in zip((0.95, 1, 1.05), lines.items(), strict=True):
        baseline, how = f"uct:simulations={8 * EACH}", {"options": SIX, "games": 60, "jobs": 2}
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
    here = threads, two_against_one, shared_or_merged, games_here
    run_parts(*here, games_on_dask, round_trip, map_reduce, cluster, exchanging, scaling)

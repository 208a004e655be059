"""Reviews against a solver, and how quickly the Go engine and the pages answer.

Usage: python benchmarks/reviews.py PART... [--games N] [--first-seed N] [--sgf FILE]

solver   Connect Four, against BitBully (`pip install bitbully bitbully-databases`)
go       the time of a default review of --sgf
gtp      the delays of analysis
pages    the page of a million simulations, and a click in a game, in Chromium
"""

import argparse
import queue
import shutil
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

import gymnasium as gym
import numpy as np

import mcts_rl

COMMAND = [sys.executable, "-m", "mcts_rl"]
ALARM = 0.5  # half of the step from a win to a draw


def solver(given):
    """The games are of `uct` at 30 simulations, which errs about as often as a casual player."""
    import bitbully

    exact, counts = bitbully.BitBully(opening_book="12-ply-dist"), np.zeros((2, 2, 2), int)
    for seed in range(given.first_seed, given.first_seed + given.games):
        records = mcts_rl.self_play("connect4", agent="uct", simulations=30, games=1, seed=seed)
        moves, found = records.games[0].moves, mcts_rl.review("connect4", records, seed=seed)
        for number, own in enumerate(found.moves):
            scores = exact.score_all_moves(bitbully.Board(list(moves[:number])))
            changes = np.sign(scores[moves[number]]) < np.sign(max(scores.values()))
            counts[int(number >= 8), int(changes), int(own.loss >= ALARM)] += 1
    parts = {"All moves": counts.sum(axis=0), "Moves 1 to 8": counts[0], "Later": counts[1]}
    for name, ((quiet, false), (missed, hit)) in parts.items():
        print(
            f"{name}: found {hit} of {hit + missed} that change the result; {false} false alarms, "
            f"among {hit + false} alarms and {quiet + false} harmless moves"
        )


def go(given):
    started = time.perf_counter()
    subprocess.run([*COMMAND, "review", "go", given.sgf], check=True)
    print(f"{time.perf_counter() - started:.0f} s")


def spread(name, seconds):
    print(
        f"{name}: a median of {1000 * statistics.median(seconds):.0f} ms, "
        f"at most {1000 * max(seconds):.0f}"
    )


def gtp(_):
    """After each half second of analysis its best move is played, as in a game."""
    pipes, lines = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}, queue.Queue()
    with subprocess.Popen([*COMMAND, "gtp"], text=True, bufsize=1, **pipes) as engine:
        threading.Thread(target=lambda: [*map(lines.put, engine.stdout)], daemon=True).start()

        def ask(command, awaited):
            started = time.perf_counter()
            print(command, file=engine.stdin)
            while not (line := lines.get()).startswith(awaited):
                pass
            return time.perf_counter() - started, line

        for size, command in ((9, "lz-analyze {} 10"), (19, "kata-analyze {} 10 ownership true")):
            ask(f"1 boardsize {size}", "=1")
            firsts, stops = [], []
            for colour in "bw" * 10:
                seconds, line = ask(command.format(colour), "info")
                firsts.append(seconds - 0.1)
                time.sleep(0.5)
                stops.append(ask("2 name", "=2")[0])
                ask(f"3 play {colour} {line.split()[2]}", "=3")
            spread(f"{size}x{size}, the first line past its interval", firsts)
            spread(f"{size}x{size}, stopping", stops)
        engine.stdin.close()


CLICK = """target => new Promise(done => {
    const count = () => document.querySelectorAll(".piece").length;
    const [before, started] = [count(), performance.now()];
    const finish = () => done(performance.now() - started);
    const look = () => (count() > before ? finish() : requestAnimationFrame(look));
    target.dispatchEvent(new MouseEvent("click"));
    look();
})"""


def pages(_):
    from playwright.sync_api import expect, sync_playwright

    with sync_playwright() as playwright, tempfile.TemporaryDirectory() as folder:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        for name, options in (
            ("mcts_rl/Go-v0", {"size": 19}),
            ("mcts_rl/Othello-v0", {}),
            ("CartPole-v1", {}),
        ):
            env = gym.make(name, **options)
            planner = mcts_rl.Planner(env, "rave", simulations=10**6, seed=0)
            mcts_rl.explore(planner, *env.reset(seed=0)).save(path := Path(folder, "tree.html"))
            started = time.perf_counter()
            page.goto(path.as_uri())
            page.locator("tbody tr").first.wait_for()
            print(
                f"{name}: {path.stat().st_size / 1e6:.2f} MB, "
                f"open in {time.perf_counter() - started:.2f} s"
            )
        words = [*COMMAND, "play", "go", "--set", "size=19", "--browser", "--seconds", "0.3"]
        with subprocess.Popen(words, cwd=folder, stdout=subprocess.PIPE, text=True) as server:
            page.goto(server.stdout.readline().split()[2])
            delays = []
            for _ in range(20):
                expect(page.locator("#status")).to_have_text("Your move", timeout=120_000)
                delays.append(
                    page.locator('.target[aria-disabled="false"]').nth(99).evaluate(CLICK) / 1000
                )
            server.terminate()
        spread("A click to its stone on 19x19", delays)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (solver, go, gtp, pages)}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("parts", nargs="+", choices=parts)
    parser.add_argument("--games", type=int, default=30)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--sgf")
    given = parser.parse_args()
    for part in given.parts:
        parts[part](given)

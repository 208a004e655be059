"""A match at equal processor time against an engine that speaks GTP, in go, hex or othello.

    python benchmarks/engines.py go "pachi -t =10000 threads=1" --games 200 --journal pachi.jsonl

Games are played in pairs. After each pair it measures the processor time that the engine has used,
less what it takes to start, and sets our time a move so that the two totals stay level. A first
pair only measures, and is not counted. With a journal, the same command goes on after a break.
Run it on an idle core, with the engine set to one thread and not to ponder.
"""

import argparse
import contextlib
import json
import math
import resource
import time
from pathlib import Path

import numpy as np

import mcts_rl
from mcts_rl.agents.engine import GtpProcess
from mcts_rl.arena.matches import board_match
from mcts_rl.arena.players import player_for
from mcts_rl.arena.statistics import score_interval
from mcts_rl.envs.registry import opened
from mcts_rl.worlds.registry import rules_of

TIMEOUT, FIRST_SECONDS = 600, 0.02


def children_seconds():
    """Of the child processes that have ended."""
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def seconds_to_start(command, size):
    before, engine = children_seconds(), GtpProcess(command, TIMEOUT)
    for line in (f"boardsize {size}", "clear_board"):
        engine.ask(line)
    engine.close()
    return children_seconds() - before


def play_pair(given, game, seconds, seed, start):
    players = [player_for(x, None, seconds, TIMEOUT) for x in (given.agent, f"gtp:{given.command}")]
    match, before = board_match(game, players, 2, np.random.default_rng(seed)), children_seconds()
    with contextlib.closing(match.runner):
        games = [match(task) for task in match.tasks]
    used = children_seconds() - before - start * (1 + bool(games[0].fault))
    clocks = np.sum([[(x.moves, x.seconds) for x in own.clocks] for own in games], axis=0)
    return {
        "scores": [(own.returns[0] + 1) / 2 for own in games if not own.fault],
        "faults": [own.fault for own in games if own.fault],
        "moves": clocks[:, 0].tolist(),
        "given": seconds * clocks[0, 0],
        "seconds": [clocks[0, 1], min(used, clocks[1, 1])],
    }


def total(pairs, key):
    return np.sum([pair[key] for pair in pairs], axis=0)


def next_seconds(pairs):
    """The engine's mean, corrected for the time by which we are ahead or behind."""
    if not pairs:
        return FIRST_SECONDS
    counted = pairs[1:] or pairs
    (ours, theirs), moves = total(counted, "seconds") / total(counted, "moves"), len(counted)
    owed = np.clip((theirs - ours) * moves / 2, -theirs / 4, theirs / 4) if pairs[1:] else 0
    return float((theirs + owed) * total(counted, "given") / total(counted, "seconds")[0])


def report(given, pairs):
    scores = [score for pair in pairs for score in pair["scores"]]
    if not scores:
        raise SystemExit(f"Every game ended in a fault: {pairs[-1]['faults'][-1]}")
    low, high = score_interval(scores)
    ours, theirs = 1000 * total(pairs, "seconds") / total(pairs, "moves")
    print(
        f"Won {scores.count(1)}, drew {scores.count(0.5)} and lost {scores.count(0)}: "
        f"{np.mean(scores):.1%} ({low:.1%} to {high:.1%}), at {ours:.1f} ms a move against "
        f"{theirs:.1f}. {2 * len(pairs) - len(scores)} more games ended in a fault of the engine."
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("game", choices=("go", "hex", "othello"))
    parser.add_argument("command")
    parser.add_argument("--size", type=int)
    parser.add_argument("--agent", default="auto")
    parser.add_argument("--games", type=int, default=200)
    parser.add_argument("--minutes", type=float, default=math.inf, help="start no pair later")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--journal", type=Path)
    given = parser.parse_args()
    given.size = given.size or {"go": 9, "hex": 11, "othello": 8}[given.game]
    has_journal = given.journal and given.journal.exists()
    pairs = list(map(json.loads, given.journal.read_text().splitlines())) if has_journal else []
    with opened(given.game, {"size": given.size}) as env:
        game = rules_of(env)
        mcts_rl.evaluate(env, agent=given.agent, baseline="random", games=1, simulations=10)
    start = min(seconds_to_start(given.command, given.size) for _ in range(2))
    deadline = time.monotonic() + 60 * given.minutes
    while 2 * (len(pairs) - 1) < given.games and (time.monotonic() < deadline or len(pairs) < 2):
        pairs.append(play_pair(given, game, next_seconds(pairs), [given.seed, len(pairs)], start))
        if given.journal:
            with given.journal.open("a") as file:
                print(json.dumps(pairs[-1]), file=file)
    report(given, pairs[1:])


if __name__ == "__main__":
    main()

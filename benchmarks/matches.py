"""Our agents against each other in the board games: `python benchmarks/matches.py [PART...]`.

Each part prints a table for docs/results.md. Run it on an idle machine. Games run on all cores,
one each. ONLY=WORD,WORD keeps the rows whose game or agents hold one of the words.
"""

import tempfile
from pathlib import Path
from typing import NamedTuple

from timing import is_wanted, run_parts

import mcts_rl

PATTERNS, NETWORK = "auto:prior=default", "auto:prior=network"
SEED = 11  # no setting was tuned on it
GAMES = {
    "Othello": ("othello", {}),
    "Connect Four": ("connect4", {}),
    "Mancala": ("mancala", {}),
    "Go 9x9": ("go", {}),
    "Go 19x19": ("go", {"size": 19}),
    "Hex 11x11": ("hex", {}),
}


class Row(NamedTuple):
    game: str
    agent: str
    baseline: str
    seconds: float = 0.02  # a move, for a side whose spec has no budget
    games: int = 200


def match(env, agent, baseline, title=None, **how):
    """Play, and print a row of a table."""
    found = mcts_rl.evaluate(env, agent=agent, baseline=baseline, **how)
    sides, repeats = (found.agent, found.baseline), found.games - found.distinct_games
    cells = [
        title or " ".join([env, *map(str, how.get("options", {}).values())]),
        f"`{agent}`",
        f"`{baseline}`",
        " and ".join(f"{1000 * side.seconds_per_move:.1f}" for side in sides),
        " and ".join(f"{float(f'{side.simulations_per_move:.2g}'):,.0f}" for side in sides),
        f"{found.wins}, {found.draws}, {found.losses}" + f"; {repeats} repeated" * bool(repeats),
        "{:.1%} ({:.1f} to {:.1f})".format(found.score, *(100 * x for x in found.interval)),
    ]
    print("|", " | ".join(cells), "|")
    return found


def table(*rows):
    print("| Game | Agent | Against | ms a move | Simulations a move | Won, drawn, lost | Score |")
    print("|---" * 7 + "|")
    for row in rows:
        if is_wanted(" ".join(row[:3])):
            env, options = GAMES[row.game]
            how = {"options": options, "seconds": row.seconds, "games": row.games}
            match(env, row.agent, row.baseline, row.game, seed=SEED, jobs=-1, **how)


def values():
    """`minimax` stops once it has a proof, so it gets more time to make the means equal."""
    table(
        Row("Othello", "auto", "uct"),
        Row("Othello", "auto", NETWORK),
        Row("Connect Four", "auto", "uct"),
        Row("Connect Four", "auto", PATTERNS),
        Row("Mancala", "auto", "uct"),
        Row("Mancala", "auto", PATTERNS),
        Row("Mancala", "auto", "minimax:seconds=0.0155", 0.01),
        Row("Mancala", "hybrid", "minimax:seconds=0.0155", 0.01, 400),
    )


def priors():
    """Patterns and fast networks. One prior is first learned from self-play."""
    with tempfile.TemporaryDirectory() as folder:
        own = Path(folder, "own.safetensors")
        print(mcts_rl.train_patterns("othello", self_play=3000, jobs=-1, seed=2, out=own))
        table(
            Row("Othello", f'puct:prior="{own}"', "uct", games=100),
            Row("Othello", f"{PATTERNS},simulations=300", "uct:simulations=30000", games=100),
            Row("Othello", NETWORK, PATTERNS),
            Row("Connect Four", PATTERNS, "uct"),
            Row("Connect Four", NETWORK, "uct"),
            Row("Connect Four", f"{NETWORK},simulations=100", "uct:simulations=1000"),
        )


def go_and_hex():
    """Each agent plays the next simpler one."""
    table(
        Row("Go 19x19", "auto", PATTERNS, 0.02, 16),
        Row("Go 9x9", "auto", PATTERNS, 0.05, 100),
        Row("Go 9x9", PATTERNS, "rave", 0.01, 100),
        Row("Go 9x9", "rave", "uct", 0.01, 100),
        Row("Hex 11x11", "auto", PATTERNS, 0.05, 100),
        Row("Hex 11x11", PATTERNS, "rave", 0.01, 100),
        Row("Hex 11x11", "rave", "uct", 0.01, 100),
    )


def techniques():
    """Each row changes one thing."""
    with_prior = "uct:prior=default"
    changes = ["selection=ucb1-tuned", "rave=10", "solver=true"]
    table(
        *(Row(game, f"uct:{x}", "uct", 0.005) for game in list(GAMES)[:2] for x in changes),
        *(Row(game, "auto:solver=false", "auto", 0.005) for game in list(GAMES)[:2]),
        Row("Connect Four", "uct:transpositions=true", "uct", 0.005),
        Row("Othello", "uct:reuse=false", "uct", 0.005),
        Row("Othello", "uct:ngrams=0.7", "uct", 0.005),
        Row("Othello", f"{with_prior},bias=3", "uct", 0.005),
        Row("Othello", f"{with_prior},widen=0.3", "uct", 0.005),
        Row("Othello", f"{with_prior},blend=10,rave=10", "uct", 0.005),
        Row("Othello", "puct:rollout=random", "puct", 0.005),
        Row("Othello", "puct:sharpen=1", "puct", 0.005),
        Row("Hex 11x11", "rave:grave=20", "rave", 0.01),
        Row("Hex 11x11", f"{PATTERNS},knowledge=16", PATTERNS, 0.01),
    )


if __name__ == "__main__":
    run_parts(values, priors, go_and_hex, techniques)

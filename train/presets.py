"""Tune the agents' presets: `python train/presets.py FOLDER [WORD...]`.

Each preset starts from its present values, and the tuned agent then plays it on new games. Tuning
has only a few milliseconds a move, so a winner is tested again with 20. Copy the values of one that
wins both tests to mcts_rl/agents/presets.py. Words keep the presets whose game or agent holds one
of them. FOLDER keeps the results, and the same command goes on after a break.
"""

import csv
import functools
import re
import sys
from pathlib import Path
from typing import NamedTuple

import mcts_rl
from mcts_rl.agents.specs import with_settings
from mcts_rl.envs.registry import opened

SEED = 101  # which no reported match uses
PATTERNS, NETWORK = "auto:prior=default", "auto:prior=network"
FACTOR = 4  # a key may grow or shrink by this much, unless it has a range here
RANGES = {"mix": (0.1, 0.95), "widen": (0.2, 0.8), "sharpen": (0.2, 3), "endgame": (0.1, 0.9)}
RANGES |= {"lookahead": (0, 4), "traps": (1, 8)}


class Preset(NamedTuple):
    game: str
    agent: str
    keys: str
    seconds: float = 0.003
    games: int = 300  # of tuning
    confirm: int = 200
    size: int | None = None

    @property
    def options(self):
        return {"size": self.size} if self.size else {}


PRESETS = [
    Preset("mancala", "auto", "c sharpen lookahead endgame", 0.005, 600, 400),
    Preset("connect4", "auto", "c sharpen lookahead endgame", 0.005, 600, 400),
    Preset("othello", "auto", "c sharpen lookahead endgame", 0.005, 480),
    Preset("go", "auto", "c mix expand_after rave widen", 0.008),
    Preset("hex", "auto", "c", 0.008, 200),
    Preset("go", "auto", "c mix expand_after rave widen", 0.008, 80, 40, size=19),
    Preset("othello", NETWORK, "c"),
    Preset("connect4", NETWORK, "c"),
    *(Preset(game, PATTERNS, "c sharpen") for game in ("othello", "connect4", "mancala")),
    *(Preset(game, PATTERNS, "c rave expand_after widen sharpen") for game in ("go", "hex")),
    *(Preset(game, "rave", "c rave") for game in ("othello", "connect4")),
    Preset("go", "rave", "c rave expand_after"),
    Preset("hex", "rave", "rave expand_after"),
    *(Preset(game, "uct", "c", games=200) for game in ("othello", "connect4", "mancala")),
    *(Preset(game, "uct", "c", games=200) for game in ("go", "hex")),
    Preset("othello", "gumbel:prior=network,simulations=32", "c", games=200),
    Preset("mancala", "uctmax", "c"),
    Preset("mancala", "hybrid", "c lookahead traps", 0.01, 400),
    Preset("skat", "auto", "c expand_after", games=600, confirm=600),
]


def tune(preset, out):
    with opened(preset.game, preset.options) as env:
        config = mcts_rl.Planner(env, preset.agent, seconds=preset.seconds)._request.config
    start = {key: getattr(config, key) for key in preset.keys.split()}
    mcts_rl.tune(
        preset.game,
        options=preset.options,
        agent=with_settings(preset.agent, start),
        vary={key: range_of(key, value) for key, value in start.items()},
        games=preset.games,
        confirm=preset.confirm,
        seconds=preset.seconds,
        seed=SEED,
        jobs=-1,
        out=out,
    )


def test_again(preset, tuned, out):
    mcts_rl.sweep(
        preset.game,
        options=preset.options,
        agent=tuned["agent"],
        baseline=tuned["baseline"],
        vary={"both.seconds": [0.02]},
        games=preset.confirm,
        seed=SEED + 1,
        jobs=-1,
        out=out,
    )


def range_of(key, value):
    lowest = max(1, round(value / FACTOR)) if key in ("expand_after", "rave") else value / FACTOR
    return RANGES.get(key, (lowest, value * FACTOR))


def result(play, out):
    """Play unless `out` is there. Print its row, and return that if it favours the tuned agent."""
    if not out.exists():
        play(out)
    (row,) = csv.DictReader(out.read_text().splitlines())
    measure, even = ("difference", 0) if "difference" in row else ("score", 0.5)
    found, low, high = (float(row[key]) for key in (measure, "low", "high"))
    print(f"{out.stem}: {row['agent']} has a {measure} of {found:.3f} ({low:.3f} to {high:.3f})")
    return row if low > even else None


def main(folder, *words):
    Path(folder).mkdir(exist_ok=True)
    for preset in PRESETS:
        name = f"{preset.game}{preset.size or ''} {preset.agent}"
        if words and not any(word in name for word in words):
            continue
        stem = re.sub(r"\W", "-", name)
        if tuned := result(functools.partial(tune, preset), Path(folder, f"{stem}.csv")):
            result(functools.partial(test_again, preset, tuned), Path(folder, f"{stem}-again.csv"))


if __name__ == "__main__":
    main(*sys.argv[1:])

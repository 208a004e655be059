"""Makes models/skat.safetensors: `python train/skat.py`. See models/skat.md."""

import tempfile
from pathlib import Path

import mcts_rl

with tempfile.TemporaryDirectory() as folder:
    for games, simplified in ((2400, False), (600, True)):
        mcts_rl.self_play(
            "skat",
            agent="auto:prior=none",
            games=games,
            simulations=1500,
            jobs=-1,
            seed=2**30 + games,
            options={"simplified": simplified},
        ).save(Path(folder, f"{games}.npz"))
    out = Path(__file__).parents[1] / "models" / "skat.safetensors"
    print(mcts_rl.train_patterns("skat", records=folder, out=out))

"""Makes models/skat.safetensors: `python train/skat.py`. See models/skat.md."""

import tempfile
from pathlib import Path

import mcts_rl

with tempfile.TemporaryDirectory() as folder:
    for games, simplified in ((1200, False), (300, True)):
        mcts_rl.self_play(
            "skat",
            agent="auto:prior=none",
            games=games,
            simulations=1500,
            jobs=-1,
            seed=2**30 + games,
            save=Path(folder, f"{games}.npz"),
            options={"simplified": simplified},
        )
    out = Path(__file__).parents[1] / "models" / "skat.safetensors"
    out.unlink(missing_ok=True)
    print(mcts_rl.train_patterns("skat", records=folder, out=out))

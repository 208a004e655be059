"""How well the shipped priors predict experts' moves: `python benchmarks/prediction.py DATA`.

DATA holds othello-2024.pgn and go19-pro.tar.gz. No prior was trained on the games that are tested.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import mcts_rl

data, split = Path(sys.argv[1]), Path(__file__).parents[1] / "train" / "split.py"
with tempfile.TemporaryDirectory() as parts:
    subprocess.run([sys.executable, split, data / "go19-pro.tar.gz", parts], check=True)
    tests = [("othello", 8, data / "othello-2024.pgn"), ("go", 19, Path(parts, "test.sgf"))]
    for game, size, records in tests:
        for prior in ("default", "network"):
            found = mcts_rl.predict(game, prior=prior, records=records, options={"size": size})
            print(
                f"{game}, prior={prior}: {found.top1:.1%} of {found.positions:,} moves in "
                f"{found.games:,} games, of which {found.forced:,} were forced; "
                f"a log-likelihood of {found.log_likelihood:.4f}"
            )

"""The patterns against GNU Go on 9x9, at 5,000 simulations a move: `python benchmarks/gnu_go.py`.

GNU Go then scores each counted game too, as a check on our count.
"""

import tempfile
from pathlib import Path

from matches import PATTERNS, match

import mcts_rl
from mcts_rl.agents.engine import GtpProcess
from mcts_rl.games.go import Go

GNU_GO = "gnugo --mode gtp --level 10 --chinese-rules --positional-superko"


def second_opinion(path):
    referee, winners, scores, counted = GtpProcess(GNU_GO, 600), 0, 0, 0
    for record in mcts_rl.read_records("go", path):
        if (ours := record.details["result"])[-1].isdigit():
            for command in ("boardsize 9", "komi 7.5"):
                referee.ask(command)
            for number, action in enumerate(record.moves):
                referee.ask(f"play {'bw'[number % 2]} {Go().move_name(action)}")
            theirs = referee.ask("final_score")
            counted, winners = counted + 1, winners + (theirs[0] == ours[0])
            scores += theirs == ours
    referee.close()
    print(f"Of {counted} counted games, {winners} have the same winner and {scores} the same score")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        how = {"games": 40, "simulations": 5000, "seed": 1, "jobs": -1}
        found = match("go", PATTERNS, f"gtp:{GNU_GO}", save=(path := Path(folder, "a.sgf")), **how)
        print(f"{len(found.faults)} games ended in a fault of the engine")
        second_opinion(path)

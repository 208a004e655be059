"""Mancala under the rules of Kalah."""

import re
from typing import Any

import numpy as np

from mcts_rl.compile.jit import Array, Record
from mcts_rl.errors import SettingError, whole_number
from mcts_rl.games.cell_tuples import CellTuples
from mcts_rl.games.game import FeatureGroup, Game, first_bit
from mcts_rl.games.mancala import features as _features
from mcts_rl.games.mancala import rules


class Mancala(Game):
    name = "mancala"
    drawing = "pits"
    board = rules.BOARD
    legal, play, rollout = rules.legal, rules.play, rules.rollout
    heuristic, promise, _candidates = rules.heuristic, rules.promise, rules.candidates
    features, feature_version = _features.features, 1
    move_pattern = re.compile(r"\d")

    def __init__(self, pits: int = 6, stones: int = 4) -> None:
        self.pits = pits = whole_number("pits", pits, 2, rules.MOST_PITS)
        self.stones = whole_number("stones", stones, 1, rules.MOST_STONES)
        self.shape = (2, pits + 1)
        self.action_count = pits
        self.branching = pits
        self.most_observed = 2 * pits * self.stones
        # A move stores a stone, which renews at most a lap's distances, or brings stones nearer.
        self.max_moves = self.most_observed * (pits + 1) ** 2
        self.opening_moves = 4 if pits * self.stones >= 12 else 1

    @property
    def options(self) -> dict[str, Any]:
        return {"pits": self.pits, "stones": self.stones}

    @property
    def feature_groups(self) -> tuple[FeatureGroup, ...]:
        return _features.GROUPS

    @property
    def observed_bits(self) -> Array:
        """A row for each binary digit of the counts."""
        sides = [
            [*(first_bit(self, side) + 8 * np.arange(self.pits)), first_bit(self, f"{side}_store")]
            for side in ("own", "other")
        ]
        return np.array([np.array(sides)[:, None] + np.arange(8)[:, None]] * 2)

    @property
    def _cell_tuples(self) -> CellTuples:
        """Each pit and store; the two stores; pits that face each other; and nearby pits."""
        own, other = grid = np.arange(2 * self.pits + 2).reshape(self.shape)
        near = [(x[i], x[i + gap]) for x in grid for gap in (1, 2) for i in range(self.pits - gap)]
        pairs = [(own[-1], other[-1]), *zip(own[:-1], other[-2::-1], strict=True), *near]
        codes = (grid.reshape(-1, 1, 1, 1) == grid[:, None]) << np.arange(8)[:, None]
        codes = codes.reshape(grid.size, -1)
        most = self.most_observed
        tuples = grid.reshape(-1, 1).tolist() + np.array(pairs).tolist()
        return CellTuples(tuples, codes, most + 1, codes[grid[:, -1]].sum(axis=0), most)

    def cells(self, board: Record) -> Array:
        """The stones in the mover's pits and store, and below them the opponent's."""
        return np.array(
            [
                [*int(board[side]).to_bytes(self.pits, "little"), int(board[f"{side}_store"])]
                for side in ("own", "other")
            ]
        )

    def planes(self, board: Record, is_mover: bool) -> Array:
        return self.cells(board)[:: 1 if is_mover else -1, None].astype(np.float32)

    def move_name(self, action: int) -> str:
        """Players number the pits from 1."""
        return str(action + 1)

    def start(self, board: Record) -> None:
        self.set_up(board, (f"{self.stones} " * self.pits + "0 ") * 2 + "X")

    def set_up(self, board: Record, text: str) -> None:
        """Read the first player's pits and store, then the second's, then X or O to move."""
        *words, mover = re.findall(r"\w+|-", str(text).upper()) or [""]
        counts = [int(word) for word in words if re.fullmatch(r"[0-9]{1,3}", word)]
        is_whole = len(counts) == len(words) == 2 * self.pits + 2
        if not is_whole or mover not in ("X", "O") or sum(counts) != self.most_observed:
            raise SettingError(
                f"a Mancala board is the first player's {self.pits} pits and store, then the "
                f"second's, {self.most_observed} stones in all, then X or O for the side to move; "
                f"{text!r} is not"
            )
        board["player"] = player = "XO".index(mover)
        sides = np.reshape(counts, self.shape)[:: 1 - 2 * player].tolist()
        for side, (*pits, store) in zip(("own", "other"), sides, strict=True):
            board[side], board[f"{side}_store"] = int.from_bytes(bytes(pits), "little"), store
        board["pits"] = self.pits
        board["half"] = self.most_observed // 2
        board["over"] = not board["own"] or not board["other"]

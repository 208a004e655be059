"""Adding to an SGF file, and keeping all that it holds."""

import copy
import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from sgfmill import sgf_grammar

from mcts_rl.games.shaped import ShapedGame
from mcts_rl.records import sgf, sgf_text
from mcts_rl.records.sgf_header import Node


class Collection:
    """The games of a file, as sgfmill's `trees`. It raises ValueError unless they are whole."""

    def __init__(self, data: bytes) -> None:
        text, self._encoding = sgf_text.decoded(data)
        if not (start := re.search(r"\(\s*;", text)):
            raise ValueError("its first node is missing")
        self.trees = sgf_grammar.parse_sgf_collection(text.encode(errors="surrogateescape"))
        self._before, self._after = text[: start.start()], text[text.rindex(")") + 1 :]

    def to_bytes(self) -> bytes:
        games = b"".join(map(sgf_grammar.serialise_game_tree, self.trees))
        text = self._before + games.decode(errors="surrogateescape").rstrip() + self._after
        return text.encode(self._encoding, "surrogateescape")


def branch(tree: Any, kept: int, nodes: list[Node], is_main: bool) -> None:
    """Add `nodes` after the first `kept` of the main line: as the main line, or as a variation."""
    while kept > len(tree.sequence):
        kept, tree = kept - len(tree.sequence), tree.children[0]
    if kept < len(tree.sequence):
        rest = copy.copy(tree)
        rest.sequence = tree.sequence[kept:]
        tree.sequence = tree.sequence[:kept]
        tree.children = [rest]
    if not tree.children:
        tree.sequence += nodes
        return
    new = sgf_grammar.Coarse_game_tree()
    new.sequence = nodes
    tree.children.insert(0 if is_main else len(tree.children), new)


class Remark(NamedTuple):
    text: str
    player: int
    better: Sequence[int] = ()  # a line to add in the move's place


def annotated(game: ShapedGame, data: bytes, index: int, remarks: Mapping[int, Remark]) -> bytes:
    """The file with `remarks` on the moves of one of its games, which count from 0."""
    collection = Collection(data)
    root = collection.trees[index]
    nodes = list(sgf_grammar.main_sequence_iter(root))
    replay = sgf.Replay(game, sgf.MainLine(nodes).header)
    places: dict[int, int] = {}  # for each move, its node
    for place, node in enumerate(nodes):
        stated = len(replay.stated)
        replay.add(node)
        if len(replay.stated) > stated:
            places = {move: own for move, own in places.items() if move < len(replay.moves) - 1}
            places[len(replay.moves) - 1] = place
    for move in sorted(places.keys() & remarks.keys(), reverse=True):
        remark = remarks[move]
        node = nodes[places[move]]
        first, *others = node.get("C") or [b""]
        gap = b"\n\n" if first else b""
        node["C"] = [first + gap + sgf_grammar.escape_text(remark.text.encode()), *others]
        if remark.better and places[move]:
            better = sgf.move_nodes(game, remark.better, remark.player)
            branch(root, places[move], better, is_main=False)
    return collection.to_bytes()

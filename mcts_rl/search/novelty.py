"""Search for a rare reward, for one player with no chance.

States that differ only in a step counter are one node. The next to be expanded is the most novel:
the one whose changes, alone and beside the rest of the state, have been seen least often (after
Lipovetzky and Geffner 2017). As in Go-Explore (Ecoffet and others 2021), it is restored, and not
walked to. A counter may matter after all, so a path counts only once it has been played.
"""

import collections
import heapq
import itertools
import math
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import Any, NamedTuple

from mcts_rl.search.protocols import ENDED

_Variables = tuple[Any, ...]


class _Node:
    __slots__ = ("edges", "odds", "rank", "stored", "untried", "variables")

    def __init__(self, variables: _Variables, rank: tuple[int, ...]) -> None:
        self.variables, self.rank = variables, rank
        self.edges: dict[int, tuple[float, _Node | None]] = {}  # None where the episode ends
        self.stored: Any = None
        self.untried: list[int] = []
        self.odds: dict[int, float] = {}  # of each action, under a guide


class Path(NamedTuple):
    value: float  # with the usual reward for each step left, unless it ends the episode
    actions: tuple[int, ...]
    ends: bool


def without(variables: _Variables, counters: Sequence[int]) -> _Variables:
    """The variables, with None in place of each step counter."""
    kept = list(variables)
    for place in counters:
        kept[place : place + 1] = [None]
    return tuple(kept)


def _changes(before: Any, after: Any, place: tuple[int, ...] = ()) -> Iterator[Hashable]:
    """The smallest parts that differ, each with its place and its new value."""
    if type(before) is type(after) and type(after) in (tuple, bytes) and len(before) == len(after):
        for index, (old, new) in enumerate(zip(before, after, strict=True)):
            if old != new:
                yield from _changes(old, new, (*place, index))
    else:
        yield place, after


class Archive:
    """`simulator` is a `PythonSimulator` with a `state_key` and `variables`."""

    def __init__(self, simulator: Any, counters: Sequence[int], usual: float, gamma: float) -> None:
        self._simulator = simulator
        self._counters = counters
        self._usual = usual
        self._gamma = gamma
        self._order = itertools.count()
        self._counts = collections.Counter[Hashable]()
        self._small: set[int] = set()  # the variables that have changed, and are not large
        self._frontier: list[tuple[Any, ...]] = []
        self.nodes: dict[_Variables, _Node] = {}
        self.has_room = lambda: True
        self.odds_at_cursor: Callable[[], dict[int, float]] = dict

    def _node_at_cursor(self, parent: _Node | None) -> tuple[_Node, bool]:
        odds = self.odds_at_cursor()  # first, as taking the key strips the copy
        self._simulator.state_key()
        variables = without(self._simulator.variables(), self._counters)
        if node := self.nodes.get(variables):
            return node, False
        node = _Node(variables, self._rank(parent.variables, variables) if parent else (0, 0))
        node.stored = self._simulator.stored()
        node.untried = list(self._simulator.legal_actions())
        self._simulator.random.shuffle(node.untried)
        self.nodes[variables] = node
        node.odds = odds
        return node, True

    def _rank(self, before: _Variables, after: _Variables) -> tuple[int, ...]:
        changes: list[Any] = list(_changes(before, after))
        self._small |= {place[0] for place, _ in changes if 0 < len(place) <= 2}
        context = [(place, after[place]) for place in self._small if place < len(after)]
        pairs = list(itertools.product(changes, context))
        single = min((self._counts[change] for change in changes), default=0)
        paired = min((self._counts[pair] for pair in pairs), default=0)
        self._counts.update(changes + pairs)
        return min(single, 1), paired

    def start(self, steps_left: int) -> None:
        """Make the cursor's state the root."""
        self.root = self._node_at_cursor(None)[0]
        self._steps_left = steps_left
        self.root.stored = self._simulator.stored()
        self._frontier = []
        for node, depth, *_ in self._reachable():
            self._offer(node, depth)
        self._likeliest = list[tuple[Any, ...]]()
        self._followed = set[_Node]()
        self._offer_edges(self.root, 0, 0.0)

    def _offer(self, node: _Node, depth: int) -> None:
        if node.untried and depth < self._steps_left:
            rank = node.rank if depth else (-1,)
            heapq.heappush(self._frontier, (rank, depth, next(self._order), node))

    def _step(self, node: _Node, action: int) -> tuple[float, _Node | None, bool]:
        (reward,) = self._simulator.advance(action)
        child, is_new = (
            (None, False) if self._simulator.player == ENDED else self._node_at_cursor(node)
        )
        node.edges[action] = reward, child
        return reward, child, is_new

    def _has_frontier(self) -> bool:
        while self._frontier and not self._frontier[0][-1].untried:
            heapq.heappop(self._frontier)
        return bool(self._frontier)

    def expand(self, most: int) -> tuple[bool, bool]:
        """Try up to `most` actions of the most novel state.

        Return whether there was one, and whether a step paid more than usual or ended the episode.
        """
        if not self._has_frontier():
            return False, False
        _, depth, _, node = self._frontier[0]
        is_notable = False
        for _ in range(min(most, len(node.untried))):
            is_notable |= self._try(node, node.untried[-1], depth)
        return True, is_notable

    def _try(self, node: _Node, action: int, depth: int) -> bool:
        self._simulator.is_late()
        self._simulator.load(node.stored)
        node.untried.remove(action)
        reward, child, is_new = self._step(node, action)
        if child and is_new and self.has_room():
            self._offer(child, depth + 1)
        return reward > self._usual or (child is None and self._usual < 0)

    def follow(self, steps: int) -> bool:
        """Take so many steps that the guide finds likeliest. Return whether one was notable.

        A path's turn comes by its length over its probability (Orseau and others 2018).
        """
        is_notable = False
        while steps and self._likeliest:
            *_, surprise, depth, node, action = heapq.heappop(self._likeliest)
            if action in node.untried:
                is_notable = self._try(node, action, depth) or is_notable
                steps -= 1
            if child := node.edges.get(action, (0, None))[1]:
                self._offer_edges(child, depth + 1, surprise)
        return is_notable

    def _offer_edges(self, node: _Node, depth: int, surprise: float) -> None:
        if node not in self._followed and depth < self._steps_left:
            self._followed.add(node)
            for action, chance in node.odds.items():
                total = surprise - math.log(chance + 1e-9)
                turn = total + math.log(depth + 1), next(self._order)
                heapq.heappush(self._likeliest, (*turn, total, depth, node, action))

    def _reachable(self) -> Iterator[tuple[_Node, int, float, Any]]:
        """Breadth first: each node, its depth, the return to it, and its path as a linked list."""
        waiting = [(self.root, 0, 0.0, None)]
        met = {self.root}
        for node, depth, total, path in waiting:
            yield node, depth, total, path
            for action, (reward, child) in (
                node.edges.items() if depth + 1 < self._steps_left else ()
            ):
                if child and child not in met:
                    met.add(child)
                    gain = self._gamma**depth * reward
                    waiting.append((child, depth + 1, total + gain, (action, path)))  # type: ignore[arg-type]

    def _with_rest(self, total: float, steps: int, ends: bool) -> float:
        """Equal returns must compare equal, however their sums were rounded."""
        gamma = self._gamma
        left = 0 if ends else self._steps_left - steps
        weight = left if gamma == 1 else gamma**steps * (1 - gamma**left) / (1 - gamma)
        return float(f"{total + self._usual * weight:.12g}")

    def best_paths(self) -> dict[int, Path]:
        """For each first action, the best path that the nodes show. Ties go to the shortest."""
        best = dict[int, tuple[float, Any, bool]]()
        firsts = dict[int, int]()
        for node, depth, total, path in self._reachable():
            first = path and (firsts[id(path[1])] if path[1] else path[0])
            firsts[id(path)] = first
            for action, (reward, child) in node.edges.items():
                if depth and child and reward <= self._usual:
                    continue
                value = self._with_rest(total + self._gamma**depth * reward, depth + 1, not child)
                own = first if depth else action
                if own not in best or value > best[own][0]:
                    best[own] = value, (action, path), not child
        return {x: Path(value, _listed(path), ends) for x, (value, path, ends) in best.items()}

    def towards_novelty(self) -> tuple[int, ...]:
        """A step that stays put, and so keeps all within reach. Or else the way to the frontier."""
        for action, (reward, child) in self.root.edges.items():
            if child is self.root and reward >= self._usual and self._has_frontier():
                return (action,)
        goal = self._has_frontier() and self._frontier[0][-1]
        return next((_listed(path) for node, *_, path in self._reachable() if node is goal), ())

    def play(self, actions: Sequence[int]) -> Path:
        """What these actions really lead to from the root. It corrects the edges on the way."""
        self._simulator.load(self.root.stored)
        node = self.root
        total = 0.0
        count = 0
        for action in actions[: self._steps_left]:
            if action not in self._simulator.legal_actions():
                node.edges.pop(action, None)
                break
            reward, child, _ = self._step(node, action)
            total += self._gamma**count * reward
            count += 1
            if child is None:
                return Path(self._with_rest(total, count, True), tuple(actions[:count]), True)
            node = child
        return Path(self._with_rest(total, count, False), tuple(actions[:count]), False)


def _listed(path: Any) -> tuple[int, ...]:
    actions = []
    while path:
        actions.append(path[0])
        path = path[1]
    return tuple(reversed(actions))

"""Rollouts that the search learns as it goes: n-grams (Tak, Winands and Björnsson 2012).

One table holds the mean return of each move, and of each move as a reply to another. A move is an
action with its player, as `roll_out` writes it.
"""

from typing import Any

import numpy as np

from mcts_rl.compile.jit import as_int64, inlined, kernel, outlined
from mcts_rl.rng import random_below, random_fraction
from mcts_rl.search.protocols import ENDED, Simulator
from mcts_rl.search.tree import Tree

_TRUSTED = 7  # the samples that a reply needs before its mean is used
_REMEMBERED = 400  # the most samples that a mean counts
_ALONE = -1  # as the move before


@inlined
def roll_out_by_ngrams(tree: Tree, simulator: Simulator, depth: int, player: int) -> int:
    """`Evaluator.evaluate` for the leaf after `depth` steps of the path."""
    count, discount, rewards = 0, 1.0, tree.rewards[min(depth, len(tree.rewards) - 1)]
    for each in range(len(tree.sample)):
        tree.sample[each] = 0.0
    while player != ENDED and depth + count < len(tree.moves):
        player = simulator.step(
            draw(tree, depth, count, player, simulator.legal(tree.actions)), rewards
        )
        for each in range(len(tree.sample)):
            tree.sample[each] += discount * rewards[each]
        count, discount = count + 1, discount * tree.settings["gamma"]
    return count


@kernel
def draw(tree: Tree, depth: int, played: int, player: int, count: int) -> int:
    """Choose among the first `count` of `tree.actions`, and add it to the `played` moves."""
    bits, first = tree.settings.player_bits, random_below(tree.rng, count)
    best, best_score = as_int64(tree.actions[first]), -np.inf
    if count > 1 and random_fraction(tree.rng) < tree.settings.ngrams:
        before = _move_at(tree, depth, depth + played - 1)
        for turn in range(count):  # from a random start, which breaks ties
            action = as_int64(tree.actions[first + turn - count * (first + turn >= count)])
            move = action << bits | player
            alone, reply = _entry(tree, _ALONE, move), _entry(tree, before, move)
            score = alone.value + (reply.value if reply.visits >= _TRUSTED else alone.value)
            score = score if alone.visits else np.inf
            best, best_score = action if score > best_score else best, max(score, best_score)
    tree.moves[played] = best << bits | player
    return best


@outlined
def credit_ngrams(tree: Tree, depth: int, move_count: int) -> None:
    """Give every move of the path and of its rollout the rollout's return."""
    before, players = _ALONE, (1 << tree.settings.player_bits) - 1
    for index in range(depth + move_count):
        move = _move_at(tree, depth, index)
        _add(_entry(tree, _ALONE, move), tree.sample[move & players])
        if index > 0:
            _add(_entry(tree, before, move), tree.sample[move & players])
        before = move


@inlined
def _add(entry: Any, value: float) -> None:
    entry.visits = min(entry.visits + 1, _REMEMBERED)
    entry.value += (value - entry.value) / entry.visits


@inlined
def _move_at(tree: Tree, depth: int, index: int) -> int:
    if index >= depth:
        return as_int64(tree.moves[index - depth])
    step = tree.path[index]
    action, player = as_int64(tree.edges[step.edge].action), tree.nodes[step.node].player
    return action << tree.settings.player_bits | player


@inlined
def _entry(tree: Tree, before: int, move: int) -> Any:
    """In a world of very many actions, some pairs share an entry."""
    moves = (len(tree.actions) << tree.settings.player_bits) + 1
    return tree.ngrams[((before + 1) * moves + move) & (len(tree.ngrams) - 1)]

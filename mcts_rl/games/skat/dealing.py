"""Deals that a player of Skat cannot tell from the real one, and going back to their start."""

import math
from typing import Any

import numpy as np

from mcts_rl.games.skat.cards import OPEN, PASS, lowest, size
from mcts_rl.games.skat.rules import NOBODY, TAKING, draw_cards, open_bidding

_WAYS = np.array([[math.comb(n, k) for k in range(33)] for n in range(33)], float)


def resample_hidden(state: Any, params: Any, player: Any, rng: Any) -> None:
    """Draw uniformly from the deals that fit the player's cards, the voids and any open hand."""
    declarer, one, other = state.declarer, (player + 1) % 3, (player + 2) % 3
    has_taken = declarer != NOBODY and state.phase > TAKING and not state.is_hand
    knows_skat = has_taken and declarer == player
    unseen = state.hands[one] | state.hands[other] | (0 if knows_skat else state.skat)
    not_one, not_other = state.voids[one], state.voids[other]
    if state.announced == OPEN and declarer == one:
        not_one, not_other = ~state.hands[one], not_other | state.hands[one]
    elif state.announced == OPEN and declarer == other:
        not_one, not_other = not_one | state.hands[other], ~state.hands[other]
    only_one, only_other = unseen & not_other & ~not_one, unseen & not_one & ~not_other
    either, buried = unseen & ~not_one & ~not_other, unseen & not_one & not_other
    room, wanted = (0 if knows_skat else size(state.skat)) - size(buried), size(state.hands[one])

    # How many of the skat's cards come from each kind, in proportion to the deals that follow.
    total, from_one, from_other = 0.0, 0, 0
    for first in range(room + 1):
        for second in range(room + 1 - first):
            rest, lacking = room - first - second, wanted - size(only_one) + first
            if rest <= size(either) and lacking >= 0:
                ways = _WAYS[size(only_one), first] * _WAYS[size(only_other), second]
                ways *= _WAYS[size(either), rest] * _WAYS[size(either) - rest, lacking]
                total += ways
                if ways > 0 and rng.random() * total < ways:
                    from_one, from_other = first, second
    buried |= draw_cards(only_one, from_one, rng) | draw_cards(only_other, from_other, rng)
    buried |= draw_cards(either, room - from_one - from_other, rng)
    hand = only_one & ~buried
    state.hands[one] = hand | draw_cards(either & ~buried, wanted - size(hand), rng)
    state.hands[other] = unseen & ~buried & ~state.hands[one]
    if not knows_skat:
        state.skat = state.dealt_skat = buried
    if has_taken and not knows_skat:
        twelve = state.hands[declarer] | state.played[declarer] | buried
        state.dealt_skat = draw_cards(twelve, 2, rng)
        first = draw_cards(buried, 1, rng)
        place = 0
        while state.history[place] >= PASS:
            place += 1
        state.history[place], state.history[place + 1] = lowest(first), lowest(buried ^ first)


def rewind(state: Any, params: Any, actions: Any) -> tuple[int, int]:
    count = int(state.length)
    for place in range(count):
        actions[place] = state.history[place]
    for player in range(3):
        state.hands[player] |= state.played[player] | (
            state.skat if player == state.declarer else 0
        )
        state.hands[player] &= ~state.dealt_skat
    state.skat = state.dealt_skat
    return count, open_bidding(state, params)

"""What one player of Skat sees: as an observation, and as text."""

from typing import Any

import gymnasium as gym
import numpy as np

from mcts_rl.games.skat.cards import (
    BID,
    BIDS,
    FOLLOWING,
    HAND,
    NULL,
    OPEN,
    PASS,
    POINTS,
    POWERS,
    RANK_LETTERS,
    SUIT_LETTERS,
    TRUMPS,
)
from mcts_rl.games.skat.rules import ANNOUNCING, ANSWERING, BIDDING, NOBODY, OVER, TAKING

# Where a card is, as far as the player knows. PLAYED + n: played by whoever sits n places on.
UNSEEN, IN_HAND, IN_SKAT, SHOWN, LED, SECOND, PLAYED = range(7)
SEATS = "Forehand", "Middlehand", "Rearhand"
_GAMES = "pass", "diamonds", "hearts", "spades", "clubs", "grand", "null"
_WORDS = *_GAMES, "bid", "jump", "pickup", "hand", "schneider", "schwarz", "ouvert"


def _numbers(most: int, *shape: int) -> Any:
    return gym.spaces.Box(0, most, shape or (1,), np.int16 if most > 127 else np.int8)


OBSERVATION_SPACE = gym.spaces.Dict(
    announced=_numbers(OPEN),
    bid=_numbers(BIDS[-1]),
    cards=_numbers(PLAYED + 2, 32),
    declarer=_numbers(NOBODY),
    game=_numbers(NULL),
    hand=_numbers(1),
    phase=_numbers(OVER),
    points=_numbers(120),
    said=_numbers(BIDS[-1], 3),
    seat=_numbers(2),
    voids=_numbers(31, 2),
)


def observe(state: Any, params: Any, player: Any, out: Any) -> None:
    one, other, declarer = (player + 1) % 3, (player + 2) % 3, state.declarer
    skat = state.skat * (declarer == player and state.phase > TAKING and not state.is_hand)
    shown = state.hands[declarer] if state.announced == OPEN and declarer != player else 0
    for card in range(32):
        place = IN_HAND * (state.hands[player] >> card & 1) + IN_SKAT * (skat >> card & 1)
        place += SHOWN * (shown >> card & 1) + PLAYED * (state.played[player] >> card & 1)
        place += (PLAYED + 1) * (state.played[one] >> card & 1)
        out.cards[card] = place + (PLAYED + 2) * (state.played[other] >> card & 1)
    for place in range(2):
        if state.trick[place] >= 0:
            out.cards[state.trick[place]] = LED + place
        voids = state.voids[other if place else one]
        for suit in range(4):
            out.voids[place] |= ((voids & ~TRUMPS[state.game]) >> 8 * suit & 1) << suit
        out.voids[place] |= (voids & TRUMPS[state.game] != 0) << 4
    out.said[0], out.said[1], out.said[2] = state.said[player], state.said[one], state.said[other]
    is_asked = state.phase == BIDDING and state.next_bid < len(BIDS)
    out.bid[0] = BIDS[state.next_bid] if is_asked else state.bid
    out.declarer[0] = NOBODY if declarer == NOBODY else (declarer + 3 - player) % 3
    out.announced[0], out.game[0], out.hand[0] = state.announced, state.game, state.is_hand
    out.phase[0], out.points[0], out.seat[0] = state.phase, state.points, player


def card_name(card: int) -> str:
    return SUIT_LETTERS[card // 8] + RANK_LETTERS[card % 8]


def action_name(state: Any, action: int) -> str:
    if action == BID:
        return "hold" if state.phase == ANSWERING else str(BIDS[state.next_bid])
    if action == PASS and state.phase == ANNOUNCING:
        return "nothing"
    return card_name(action) if action < PASS else _WORDS[action - PASS]


def _card_names(cards: int, game: int) -> str:
    """Trumps first, and each suit from its highest card."""
    held = [card for card in range(32) if cards >> card & 1]
    held.sort(key=lambda x: (TRUMPS[game] >> x & 1, FOLLOWING[game, x], POWERS[game, x]))
    return " ".join(map(card_name, reversed(held)))


def text(state: Any, seat: int) -> str:
    """All that this seat may see."""
    game = int(state.game)
    declarer = int(state.declarer)
    lines = []
    if declarer != NOBODY:
        words = [_GAMES[game]] * (game > 0) + ["hand"] * bool(state.is_hand)
        words += [_WORDS[HAND - PASS + state.announced]] * bool(state.announced)
        bid = f" for a bid of {state.bid}" * bool(state.bid)
        lines.append(f"{SEATS[declarer]} plays{''.join(f' {word}' for word in words)}{bid}")
        if state.announced == OPEN and declarer != seat:
            lines.append(f"Open hand: {_card_names(state.hands[declarer], game)}")
        has_skat = declarer == seat and state.phase > TAKING and not state.is_hand
        if state.skat and (has_skat or state.phase == OVER):
            lines.append(f"Skat: {_card_names(state.skat, game)}")
    elif state.bid:
        lines.append(f"The bid is {state.bid}")
    if state.trick[0] >= 0:
        lines.append("Trick: " + " ".join(card_name(card) for card in state.trick if card >= 0))
    if state.phase != OVER:
        lines.append(f"{SEATS[seat]} holds {_card_names(state.hands[seat], game)}")
    elif declarer == NOBODY:
        lines.append("All passed")
    else:
        buried = sum(POINTS[card] for card in range(32) if state.skat >> card & 1)
        lines.append(
            f"The declarer took {state.tricks} of the tricks, and {state.points + buried} points"
        )
    return "\n".join(lines)

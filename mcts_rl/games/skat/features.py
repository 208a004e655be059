"""What Skat's pattern prior reads of each action. A feature is 0 where it does not apply."""

from typing import Any

import numpy as np

from mcts_rl.games.skat.cards import (
    ACES,
    BEATING,
    BID,
    DIAMONDS,
    FOLLOWING,
    GRAND,
    HAND,
    JUMP,
    NULL,
    OUVERT,
    PASS,
    POWERS,
    SCHNEIDER,
    SCHWARZ,
    TRUMPS,
    lowest,
    playable,
    size,
)
from mcts_rl.games.skat.playout import strength, usual_value
from mcts_rl.games.skat.rules import DISCARDING, NOBODY, PLAYING
from mcts_rl.games.skat.views import IN_HAND, LED, SECOND, SHOWN, UNSEEN

NAMES = (
    "declarer's lead",  # a plain card's worth from 1, a top plain card 6, a trump 7 to 10
    "defender's lead",
    "length of its suit",
    "worth to take the trick",  # 1 to 5; and 5 more if it is sure to hold
    "worth for the other side",  # 5 more for a trump
    "worth for the partner",  # 5 more if the partner's card is sure to hold
    "power in null",  # 9 if it takes the trick
    "discard",  # its worth; and 5 more if its suit's ace is held
    "hand for the bid",
    "hand without the skat",
    "hand for the game",
    "rare call",  # a jump, null, Schneider, Schwarz or ouvert
)
_LEAD, _DEFENCE, _LENGTH, _TAKING, _LOSING, _GIVING, _IN_NULL = range(7)  # columns, as in NAMES
_DISCARD, _BID, _HAND, _GAME, _CALL = range(7, len(NAMES))
_RARE = np.array([JUMP, PASS + NULL, SCHNEIDER, SCHWARZ, OUVERT])
_WORTH = np.tile([1, 1, 1, 3, 3, 4, 5, 2], 4)


def _level(cards: Any, game: Any, bid: Any) -> int:
    """From 2 to 11, or 1 for a game that is not worth the bid."""
    return min(max(strength(cards, game) - 9, 2), 11) if usual_value(cards, game) >= bid else 1


def features(observation: Any, out: Any) -> None:
    hand, unseen, first, second = 0, 0, -1, -1
    for card in range(32):
        place = observation.cards[card]
        hand |= int(place == IN_HAND) << card
        unseen |= int((place == UNSEEN) | (place == SHOWN)) << card
        first, second = card if place == LED else first, card if place == SECOND else second
    phase, game, ahead = observation.phase[0], observation.game[0], observation.declarer[0]
    if phase == PLAYING:
        _of_cards(hand, unseen, game, first, second, ahead, out)
        return
    for card in range(32 * (phase == DISCARDING)):
        suit = hand & FOLLOWING[game, card]
        out[card, _DISCARD] = (
            11 if TRUMPS[game] >> card & 1 else _WORTH[card] + 5 * (suit & ACES != 0)
        )
        out[card, _LENGTH] = size(suit)
    for own in range(DIAMONDS, DIAMONDS + GRAND * (phase != DISCARDING)):
        level = _level(hand, own, observation.bid[0])
        out[PASS + own, _BID if ahead == NOBODY else _GAME] = level
        out[BID, _BID], out[HAND, _HAND] = max(out[BID, _BID], level), max(out[HAND, _HAND], level)
    out[JUMP, _BID] = out[BID, _BID]
    for place in range(len(_RARE)):
        out[_RARE[place], _CALL] = 1 + place


def _of_cards(
    hand: Any, unseen: Any, game: Any, first: Any, second: Any, ahead: Any, out: Any
) -> None:
    """The features of the playable cards. The declarer sits `ahead` places after the mover."""
    is_taken = BEATING[game, first] >> second & 1 if second >= 0 else 0
    best, cards = second if is_taken else first, playable(hand, game, first)
    is_ours, threats = (ahead == 2 - is_taken, 0) if second >= 0 else (ahead == 1, unseen)
    while cards:
        card, cards = lowest(cards), cards & (cards - 1)
        worth, is_trump = _WORTH[card], TRUMPS[game] >> card & 1
        is_top = not BEATING[game, card] & FOLLOWING[game, card] & threats
        takes = first >= 0 and BEATING[game, best] >> card & 1 == 1
        if game == NULL:
            out[card, _IN_NULL] = 9 if takes else 1 + POWERS[game, card]
        elif first < 0:
            trump = 10 if is_top else 9 if worth > 3 else 7 + (worth == 2)
            out[card, _DEFENCE if ahead else _LEAD] = trump if is_trump else 6 if is_top else worth
            out[card, _LENGTH] = size(hand & FOLLOWING[game, card])
        elif is_ours:
            is_sure = not BEATING[game, best] & FOLLOWING[game, best] & threats
            out[card, _GIVING] = 11 if is_trump and takes else worth + 5 * is_sure
        elif takes:
            out[card, _TAKING] = worth + 5 * (is_top or not FOLLOWING[game, best] >> card & 1)
        else:
            out[card, _LOSING] = worth + 5 * is_trump

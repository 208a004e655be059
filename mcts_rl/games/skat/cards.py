"""Skat's cards, games and scores, after the International Skat Order.

A card is 8 * suit + rank, as in OpenSpiel, and a set of cards is an integer with a bit for each.
"""

from typing import Any

import numpy as np

from mcts_rl.compile.bits import count_bits

SUIT_LETTERS, RANK_LETTERS = "DHSC", "789QKTAJ"
TEN, ACE, JACK = 5, 6, 7
DECK, JACKS, ACES, TENS = 2**32 - 1, 0x80808080, 0x40404040, 0x20202020

# A game, or 0 while there is none. To declare it is the action PASS + game.
DIAMONDS, HEARTS, SPADES, CLUBS, GRAND, NULL = range(1, 7)
PASS = 32
BID, JUMP, PICK_UP, HAND, SCHNEIDER, SCHWARZ, OUVERT = range(PASS + NULL + 1, PASS + NULL + 8)
ACTION_COUNT = OUVERT + 1
OPEN = OUVERT - HAND  # as what is announced: 0 is nothing, 1 Schneider and 2 Schwarz

POINTS = np.tile([0, 0, 0, 3, 4, 10, 11, 2], 4)
BASE_VALUES = np.array([0, 9, 10, 11, 12, 24])
NULL_VALUES = np.array([[23, 46], [35, 59]])  # by whether it is a hand game, and whether ouvert
_SUIT_VALUES = np.outer(BASE_VALUES[DIAMONDS:GRAND], range(2, 19))
BIDS = np.unique(np.concatenate([_SUIT_VALUES, 24 * np.arange(2, 12), NULL_VALUES], axis=None))

_SUITS = np.array([0xFF << 8 * suit for suit in range(4)])
TRUMPS = np.array([JACKS, *(_SUITS | JACKS), JACKS, 0])  # by game
_CARDS = np.arange(32)
_IS_TRUMP = TRUMPS[:, None] >> _CARDS & 1
FOLLOWING = np.where(_IS_TRUMP, TRUMPS[:, None], _SUITS[_CARDS // 8] & ~TRUMPS[:, None])
"""By game and card, the cards that follow suit to it."""

POWERS = _CARDS % 8 + 8 * _IS_TRUMP + (_CARDS % 8 == JACK) * (_CARDS // 8)
POWERS[NULL] = np.tile([0, 1, 2, 5, 6, 3, 7, 4], 4)
_CAN_TAKE = (FOLLOWING | TRUMPS[:, None])[..., None] >> _CARDS & 1
BEATING = (_CAN_TAKE * (POWERS[:, None] > POWERS[..., None]) << _CARDS).sum(axis=2)
"""By game and card, the cards that take a trick from it."""

_TRUMP_ORDER = np.argsort(-POWERS, axis=1)
_WIN_BONUS, _DEFENCE_BONUS = 50, 40  # Seeger and Fabian's, for a table of three


def size(cards: Any) -> int:
    return count_bits(np.uint64(cards))


def lowest(cards: Any) -> int:
    return size(~cards & (cards - 1))


def points_in(cards: Any) -> int:
    queens = 0x08080808
    faces = 3 * size(cards & queens) + 4 * size(cards & queens << 1) + 2 * size(cards & JACKS)
    return faces + 10 * size(cards & TENS) + 11 * size(cards & ACES)


def playable(hand: Any, game: Any, led: Any) -> int:
    """`led` is the first card of the trick, or -1."""
    return hand if led < 0 else hand & FOLLOWING[game, led] or hand


def matadors(cards: Any, game: Any) -> int:
    """The top trumps in a row that are all held, or all missing."""
    held, count = cards >> _TRUMP_ORDER[game, 0] & 1, 1
    while count < size(TRUMPS[game]) and cards >> _TRUMP_ORDER[game, count] & 1 == held:
        count += 1
    return count


def declarers_score(
    game: Any, cards: Any, is_hand: Any, announced: Any, bid: Any, points: Any, tricks: Any
) -> int:
    """The game's value if it is won, or minus twice that. `cards` and `points` include the skat."""
    if game == NULL:
        value = NULL_VALUES[int(is_hand), int(announced == OPEN)]
        return -2 * value if tricks else value
    is_schwarz = tricks == 0 or tricks == 10
    reached = 2 if is_schwarz else int(points >= 90 or points <= 30)
    levels = 1 + int(is_hand) + max(reached, min(announced, 2)) + announced
    base = BASE_VALUES[game]
    value = base * (matadors(cards, game) + levels)
    is_won = tricks == 10 if announced > 1 else points >= (90 if announced else 61)
    if value < bid:  # overbid: it is lost, at the least multiple of its base that meets the bid
        return -2 * base * -(-bid // base)
    return value if is_won else -2 * value


def pay_tournament(score: Any, declarer: Any, rewards: Any) -> None:
    for player in range(3):
        rewards[player] = _DEFENCE_BONUS * (score < 0)
    rewards[declarer] = score + (_WIN_BONUS if score > 0 else -_WIN_BONUS)


def pay_simplified(game: Any, points: Any, tricks: Any, declarer: Any, rewards: Any) -> None:
    """As OpenSpiel does."""
    lead = ((30 if tricks else 90) if game == NULL else points) - 60
    for player in range(3):
        rewards[player] = -lead / 240
    rewards[declarer] = lead / 120

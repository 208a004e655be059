"""The course of a deal of Skat. Seat 0 is forehand, 1 middlehand and 2 rearhand."""

from typing import Any

import numpy as np

from mcts_rl.compile.bits import deposit
from mcts_rl.games.skat.cards import (
    ACTION_COUNT,
    BEATING,
    BID,
    BIDS,
    DECK,
    DIAMONDS,
    FOLLOWING,
    HAND,
    JUMP,
    NULL,
    NULL_VALUES,
    OUVERT,
    PASS,
    PICK_UP,
    POINTS,
    SCHNEIDER,
    SCHWARZ,
    declarers_score,
    pay_simplified,
    pay_tournament,
    playable,
    points_in,
    size,
)
from mcts_rl.search.protocols import ENDED

BIDDING, ANSWERING, TAKING, DISCARDING, DECLARING, ANNOUNCING, PLAYING, OVER = range(8)
NOBODY = 3
_LONGEST = 2 * len(BIDS) + 42  # actions in a deal

STATE = [
    ("hands", np.int64, (3,)),
    ("played", np.int64, (3,)),
    ("voids", np.int64, (3,)),  # the suits that each has failed to follow, as sets of cards
    ("skat", np.int64),
    ("dealt_skat", np.int64),
    ("said", np.int16, (3,)),  # the highest bid that each has made or held
    ("bid", np.int16),
    ("points", np.int16),  # in the declarer's tricks
    ("length", np.int16),
    ("phase", np.int8),
    ("player", np.int8),
    ("speaker", np.int8),
    ("listener", np.int8),
    ("next_bid", np.int8),  # its place among the bids
    ("is_jumping", np.bool_),
    ("declarer", np.int8),
    ("game", np.int8),
    ("is_hand", np.bool_),
    ("announced", np.int8),
    ("trick", np.int8, (2,)),  # its cards so far, or -1
    ("tricks", np.int8),  # the declarer's
    ("history", np.uint8, (_LONGEST,)),
]


def draw_cards(cards: Any, count: Any, rng: Any) -> int:
    """Draw `count` of `cards` at random."""
    drawn, left = 0, size(cards)
    for taken in range(count):
        place = np.uint64(1 << int(rng.random() * (left - taken)))
        drawn |= np.int64(deposit(place, np.uint64(cards & ~drawn)))  # type: ignore[assignment]
    return drawn


def start(state: Any, params: Any, rng: Any) -> int:
    state.skat = DECK
    for player in range(3):
        state.hands[player] = draw_cards(state.skat, 10, rng)
        state.skat &= ~state.hands[player]
    return open_bidding(state, params)


def open_bidding(state: Any, params: Any) -> int:
    """Set all but the hands and the skat as they are before the first action."""
    for player in range(3):
        state.played[player] = state.voids[player] = state.said[player] = 0
    state.bid = state.points = state.length = state.next_bid = state.game = state.tricks = 0
    state.is_jumping = state.is_hand = False
    state.dealt_skat, state.declarer, state.announced = state.skat, NOBODY, 0
    state.speaker, state.listener, state.trick[0], state.trick[1] = 1, 0, -1, -1
    state.phase = DECLARING if params.simplified else BIDDING
    state.player = 0 if params.simplified else 1
    return int(state.player)


def _legal_actions(state: Any, params: Any) -> int:
    """The legal actions, as an integer with a bit for each."""
    phase, hand, is_hand = state.phase, state.hands[state.player], int(state.is_hand)
    if phase == PLAYING:
        return playable(hand, state.game, state.trick[0])
    if phase == DISCARDING:
        return hand
    if phase == BIDDING:
        bids, is_alone = len(BIDS) - state.next_bid, state.listener == NOBODY
        return (
            (not state.is_jumping) << PASS | (bids > 0) << BID | (bids > 1 and not is_alone) << JUMP
        )
    if phase == ANSWERING:
        return 1 << PASS | 1 << BID
    if phase == TAKING:
        return 1 << PICK_UP | 1 << HAND
    if phase == DECLARING:
        may_null = NULL_VALUES[is_hand, 1] >= state.bid
        return params.simplified << PASS | 0b11111 << PASS + DIAMONDS | may_null << PASS + NULL
    if state.game == NULL:
        return (NULL_VALUES[is_hand, 0] >= state.bid) << PASS | 1 << OUVERT
    return 1 << PASS | 1 << SCHNEIDER | 1 << SCHWARZ | 1 << OUVERT


def legal(state: Any, params: Any, mask: Any) -> None:
    actions = _legal_actions(state, params)
    for action in range(ACTION_COUNT):
        mask[action] = actions >> action & 1


def step(state: Any, params: Any, action: Any, rng: Any, rewards: Any) -> int:
    state.history[state.length] = action
    state.length += 1
    if state.phase == PLAYING:
        _play(state, action)
        if state.phase == OVER:
            _pay(state, params, rewards)
    elif state.phase <= ANSWERING:
        _bid(state, action)
    else:
        _declare(state, params, action)
    return ENDED if state.phase == OVER else int(state.player)


def _bid(state: Any, action: Any) -> None:
    """Middlehand bids to forehand, and then rearhand to whichever of them is left."""
    if action == JUMP:
        state.next_bid, state.is_jumping = state.next_bid + 1, True
    elif action == BID and state.phase == ANSWERING:
        state.said[state.player] = state.bid
        state.phase, state.player = BIDDING, state.speaker
    elif action == BID:
        state.bid = state.said[state.player] = BIDS[state.next_bid]
        state.next_bid, state.is_jumping = state.next_bid + 1, False
        if state.listener == NOBODY:
            state.phase, state.declarer = TAKING, state.player
        else:
            state.phase, state.player = ANSWERING, state.listener
    elif state.listener == NOBODY:
        state.phase = OVER
    else:
        left = state.listener if state.phase == BIDDING else state.speaker
        if state.speaker == 1:
            state.phase, state.player, state.speaker, state.listener = BIDDING, 2, 2, left
        elif state.bid:
            state.phase, state.player, state.declarer = TAKING, left, left
        else:  # forehand may still play for 18
            state.phase, state.player, state.speaker, state.listener = BIDDING, 0, 0, NOBODY


def _declare(state: Any, params: Any, action: Any) -> None:
    """All that lies between the bidding and the first card."""
    player = state.player
    if state.phase == DECLARING and action == PASS:
        state.phase, state.player = (OVER, 2) if player == 2 else (DECLARING, player + 1)
    elif action == PICK_UP or (state.phase == DECLARING and params.simplified):
        state.hands[player] |= state.skat
        state.skat, state.phase, state.declarer = 0, DISCARDING, player
        state.game = 0 if action == PICK_UP else action - PASS
    elif action == HAND:
        state.is_hand, state.phase = True, DECLARING
    elif state.phase == DISCARDING:
        state.hands[player] ^= 1 << action
        state.skat |= 1 << action
        if size(state.skat) == 2:
            state.phase = PLAYING if params.simplified else DECLARING
    elif state.phase == DECLARING:
        state.game = action - PASS
        state.phase = ANNOUNCING if state.is_hand or state.game == NULL else PLAYING
    else:
        state.announced, state.phase = 0 if action == PASS else action - HAND, PLAYING
    if state.phase == PLAYING:
        state.player = 0


def _play(state: Any, card: Any) -> None:
    player, game, first, second = state.player, state.game, state.trick[0], state.trick[1]
    state.hands[player] ^= 1 << card
    state.played[player] |= 1 << card
    if first >= 0 and not FOLLOWING[game, first] >> card & 1:
        state.voids[player] |= FOLLOWING[game, first]
    if second < 0:
        state.trick[int(first >= 0)], state.player = card, (player + 1) % 3
        return
    state.player = (player + 1 + winning_place(game, first, second, card)) % 3
    state.trick[0] = state.trick[1] = -1
    if state.player == state.declarer:
        state.points += POINTS[first] + POINTS[second] + POINTS[card]
        state.tricks += 1
    if not state.hands[player] or (game == NULL and state.tricks):
        state.phase = OVER


def winning_place(game: Any, first: Any, second: Any, third: Any) -> int:
    place = BEATING[game, first] >> second & 1
    return 2 if BEATING[game, second if place else first] >> third & 1 else place


def score(state: Any) -> int:
    """The declarer's score, once the deal is over."""
    cards = state.hands[state.declarer] | state.played[state.declarer] | state.skat
    points = state.points + points_in(state.skat)
    return declarers_score(
        state.game, cards, state.is_hand, state.announced, state.bid, points, state.tricks
    )


def _pay(state: Any, params: Any, rewards: Any) -> None:
    if params.simplified:
        points = state.points + points_in(state.skat)
        pay_simplified(state.game, points, state.tricks, state.declarer, rewards)
    else:
        pay_tournament(score(state), state.declarer, rewards)

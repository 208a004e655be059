"""A quick guess at the result of a deal of Skat: everyone plays it out by rules of thumb.

Random players bid far too much and throw away their tens, so random rollouts say little here.
"""

from typing import Any

from mcts_rl.games.skat.cards import (
    ACE,
    ACES,
    BASE_VALUES,
    BEATING,
    BIDS,
    DIAMONDS,
    FOLLOWING,
    GRAND,
    JACKS,
    NULL,
    POINTS,
    POWERS,
    TEN,
    TENS,
    TRUMPS,
    declarers_score,
    lowest,
    matadors,
    pay_simplified,
    pay_tournament,
    playable,
    points_in,
    size,
)
from mcts_rl.games.skat.rules import NOBODY, PLAYING, TAKING, winning_place

_WORTH_BIDDING = 15  # the least strength of ten cards


def strength(cards: Any, game: Any) -> int:
    """How good a hand is for a suit game or grand. From about 15, it usually wins."""
    plain = cards & ~TRUMPS[game]
    aces, tens = size(plain & ACES), size(plain & ACES & plain << 1)
    jacks, black_jacks = size(cards & JACKS), size(cards & JACKS & 0xFFFF0000)
    if game == GRAND:
        return 2 * jacks + black_jacks + 3 * aces + 2 * tens - 2
    high = size(cards & TRUMPS[game] & (ACES | TENS))
    return (
        2 * size(cards & TRUMPS[game])
        + (jacks + black_jacks + high + tens) // 2
        + 2 * aces
        + tens // 2
    )


def usual_value(cards: Any, game: Any) -> int:
    return BASE_VALUES[game] * (matadors(cards, game) + 1)


def _best_game(cards: Any, bid: Any) -> int:
    """The game in which the cards are strongest, preferring those that are worth the bid."""
    best, most = GRAND, -99
    for game in range(DIAMONDS, NULL):
        merit = strength(cards, game) - 12 * (usual_value(cards, game) < bid)
        if merit >= most:
            best, most = game, merit
    return best


def _highest_bid(hand: Any) -> int:
    highest = 0
    for game in range(DIAMONDS, NULL):
        if strength(hand, game) >= _WORTH_BIDDING:
            highest = max(highest, usual_value(hand, game))
    return highest


def _winning_bid(state: Any, params: Any) -> tuple[int, int]:
    """Who will declare, and for how much."""
    if params.simplified:
        for player in range(state.player, 3):
            if _highest_bid(state.hands[player]):
                return player, 0
        return NOBODY, 0
    declarer, bid, most = NOBODY, int(state.bid), 0
    for player in range(3):
        if player == state.speaker or player == state.listener or (player, state.speaker) == (2, 1):
            said = BIDS[state.next_bid] if state.is_jumping and player == state.speaker else 0
            said = max(said, state.said[player])
            limit = max(_highest_bid(state.hands[player]), said)
            if limit > most:
                declarer, bid, most = player, max(bid, most, said), limit
            else:
                bid = max(bid, limit)
    return declarer, bid


def _discard(hand: Any, game: Any) -> int:
    """A ten without its ace, or else a card of a short suit."""
    best, most, cards = 0, -999, hand
    while cards:
        card, cards = lowest(cards), cards & (cards - 1)
        suit = hand & FOLLOWING[game, card]
        merit = POINTS[card] // 3 - 3 * size(suit) - 40 * (TRUMPS[game] >> card & 1)
        merit -= 20 * (card & 7 == ACE) + (3 + 9 * (card & 7 == TEN)) * (suit & ACES != 0)
        merit = POWERS[game, card] - size(suit) if game == NULL else merit
        if merit > most:
            best, most = card, merit
    return best


def _merit_in_null(card: Any, first: Any, best: Any, is_declarer: Any) -> int:
    power = POWERS[NULL, card]
    is_safe = first >= 0 and not FOLLOWING[NULL, first] >> card & 1
    is_safe |= first >= 0 and is_declarer and not BEATING[NULL, best] >> card & 1
    return 8 + power if is_safe else -power


def _merit_of_lead(card: Any, game: Any, hand: Any, out: Any, is_declarer: Any) -> int:
    """`out` holds the cards that the others may have."""
    is_top, points = not BEATING[game, card] & FOLLOWING[game, card] & out, POINTS[card]
    if not TRUMPS[game] >> card & 1:
        return 60 + points if is_top else 30 - points
    if is_declarer and TRUMPS[game] & out and size(hand & TRUMPS[game]) > (game == GRAND):
        return 90 if is_top else 60 * (size(hand & TRUMPS[game]) > 2) + 20 - points
    return 5 - points


def _merit_of_reply(card: Any, game: Any, best: Any, out: Any, is_ours: Any, at_stake: Any) -> int:
    """`out` is empty for the last player. `is_ours` says that the partner holds the trick."""
    is_trump, points, power = TRUMPS[game] >> card & 1, POINTS[card], POWERS[game, card]
    if is_ours and not BEATING[game, best] & FOLLOWING[game, best] & out:
        return 4 * (points - 12 * is_trump - 3 * (card & 7 == ACE)) - power
    if is_ours or not BEATING[game, best] >> card & 1:
        return -4 * (points + 5 * is_trump) - power
    is_ruff = not FOLLOWING[game, best] >> card & 1
    if is_ruff or not BEATING[game, card] & FOLLOWING[game, card] & out:
        return 4 * (4 + at_stake + points) - 2 * power * is_trump
    return 4 * (1 + at_stake // 2 - points) - power


def _choose(game: Any, hand: Any, out: Any, first: Any, second: Any, ahead: Any) -> int:
    """The card to play. The declarer sits `ahead` places after the mover."""
    best, is_ours, at_stake = first, ahead == 1, POINTS[max(first, 0)]
    if second >= 0:
        is_taken = BEATING[game, first] >> second & 1
        best, is_ours = second if is_taken else first, ahead == 2 - is_taken
        at_stake, out = at_stake + POINTS[second], 0
    chosen, most, cards = 0, -999, playable(hand, game, first)
    while cards:
        card, cards = lowest(cards), cards & (cards - 1)
        if game == NULL:
            merit = _merit_in_null(card, first, best, ahead == 0)
        elif first < 0:
            merit = _merit_of_lead(card, game, hand, out, ahead == 0)
        else:
            merit = _merit_of_reply(card, game, best, out, is_ours, at_stake)
        if merit > most:
            chosen, most = card, merit
    return chosen


def heuristic(state: Any, params: Any, values: Any) -> None:
    declarer, bid, game, skat = int(state.declarer), int(state.bid), int(state.game), state.skat
    if declarer == NOBODY:
        declarer, bid = _winning_bid(state, params)
        if declarer == NOBODY:
            return
    own = state.hands[declarer]
    if state.phase <= TAKING or state.declarer == NOBODY:
        game = _best_game(own, bid) if params.simplified else 0
        own, skat = own | skat, 0
    game = game or _best_game(own, bid)
    while size(skat) < 2:
        bit = 1 << _discard(own, game)
        own, skat = own ^ bit, skat | bit
    cards, points, tricks = (
        own | state.played[declarer] | skat,
        int(state.points),
        int(state.tricks),
    )

    # The hands rotate, so that the first is always the mover's.
    hand, after, last = own, state.hands[(declarer + 1) % 3], state.hands[(declarer + 2) % 3]
    first, second, ahead = int(state.trick[0]), int(state.trick[1]), 0
    turns = ((state.player if state.phase == PLAYING else 0) + 3 - declarer) % 3
    while True:
        for _ in range(turns):
            hand, after, last, ahead = after, last, hand, (ahead + 2) % 3
        if not hand or (game == NULL and tricks):
            break
        card, turns = (
            _choose(game, hand, after | last | skat * (ahead > 0), first, second, ahead),
            1,
        )
        hand ^= 1 << card
        if second >= 0:
            turns = (1 + winning_place(game, first, second, card)) % 3
            points += (turns == ahead) * (POINTS[first] + POINTS[second] + POINTS[card])
            first, second, tricks = -1, -1, tricks + (turns == ahead)
        else:
            first, second = (card, -1) if first < 0 else (first, card)
    points += points_in(skat)
    if params.simplified:
        pay_simplified(game, points, tricks, declarer, values)
    else:
        result = declarers_score(game, cards, state.is_hand, state.announced, bid, points, tricks)
        pay_tournament(result, declarer, values)

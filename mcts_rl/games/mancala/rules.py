"""Kalah's rules. A side's pits are the bytes of one word, the lowest farthest from its store."""

import numpy as np

from mcts_rl.compile.bits import ONE, Bits, count_bits, lowest_index
from mcts_rl.compile.jit import Array, Record, as_int64, inlined, kernel
from mcts_rl.games.game import board_dtype, insert_by_rank
from mcts_rl.rng import random_bit
from mcts_rl.search.protocols import LOST, WON

BOARD = board_dtype(
    ("own", np.uint64),  # the pits of the player to move
    ("other", np.uint64),
    ("own_store", np.uint8),
    ("other_store", np.uint8),
    ("pits", np.uint8),
    ("half", np.uint8),  # of all the stones
)
MOST_PITS, MOST_STONES = 8, 12  # so that all the stones fit in a byte

_ONES, _BYTE = np.uint64(0x0101010101010101), np.uint64(0xFF)
_LOW, _HIGH = _ONES * np.uint64(0x7F), _ONES * np.uint64(0x80)
_HALF_SURE = 8  # the lead at which the heuristic says 1/2


def _paths() -> Array:
    """For [pits, pit, stones within a lap]: what each side gains, and the last stone's place.

    The places of a lap are the mover's pits, their store, and the opponent's pits.
    """
    paths = np.zeros((MOST_PITS + 1, MOST_PITS, 32, 4), np.uint64)
    for pits in range(1, MOST_PITS + 1):
        for pit, stones in np.ndindex(pits, 2 * pits + 2):
            places = [(pit + 1 + step) % (2 * pits + 1) for step in range(stones)]
            own = sum(1 << 8 * place for place in places if place < pits)
            other = sum(1 << 8 * (place - pits - 1) for place in places if place > pits)
            paths[pits, pit, stones] = own, other, places.count(pits), [pit, *places][-1]
    return paths.ravel()


_PATHS = _paths()


@inlined
def stones_in(side: Bits, pit: int) -> int:
    return int(np.int64((side >> 8 * pit) & _BYTE))


@inlined
def total(side: Bits) -> int:
    return int(np.int64((side * _ONES) >> 56))


@inlined
def filled(side: Bits) -> Bits:
    """The top bit of each pit that holds stones."""
    return (((side & _LOW) + _LOW) | side) & _HIGH


@inlined
def sow(own: Bits, other: Bits, pits: int, pit: int) -> tuple[Bits, Bits, int, int, bool]:
    """The sides afterwards, the stones sown in the store, those captured, and any extra turn."""
    stones, lap, stored = stones_in(own, pit), 2 * pits + 1, 0
    own &= ~(_BYTE << 8 * pit)
    while stones > lap:
        each = _ONES >> (64 - 8 * pits)
        own, other, stored, stones = own + each, other + each, stored + 1, stones - lap
    at = ((pits * MOST_PITS + pit) * 32 + stones) * 4
    own, other, last = own + _PATHS[at], other + _PATHS[at + 1], int(np.int64(_PATHS[at + 3]))
    near, far = last & 7, (pits - 1 - last) & 7
    facing = stones_in(other, far)
    captures = (last < pits) & (stones_in(own, near) == 1) & (facing > 0)
    own -= np.uint64(captures) << 8 * near
    other -= np.uint64(facing * captures) << 8 * far
    stored += int(np.int64(_PATHS[at + 2]))
    return own, other, stored, (facing + 1) * captures, last == pits


@kernel
def legal(board: Record, actions: Array) -> int:
    choices = filled(board.own)
    count = count_bits(choices)
    for index in range(count):
        actions[index] = lowest_index(choices) >> 3
        choices &= choices - ONE
    return count


@kernel
def play(board: Record, action: int) -> float:
    own, other, stored, captured, again = sow(board.own, board.other, as_int64(board.pits), action)
    store = np.int64(board.own_store) + stored + captured
    board.over = own == 0 or other == 0
    if again:
        board.own, board.other, board.own_store = own, other, store
    else:
        board.own, board.other, board.player = other, own, 1 - board.player
        board.own_store, board.other_store = board.other_store, store
    return float(np.sign(store + total(own) - np.int64(board.half))) if board.over else 0.0


@kernel
def rollout(board: Record, rng: Record, moves: Array) -> tuple[float, int]:
    """The rollout stops once a store holds more than half of the stones."""
    own, other, player, count = board.own, board.other, np.int64(board.player), 0
    pits, half = as_int64(board.pits), np.int64(board.half)
    lead, rival = np.int64(board.own_store) - half, np.int64(board.other_store) - half
    while (own != 0) & (other != 0) & (max(lead, rival) <= 0):
        pit = lowest_index(random_bit(filled(own), rng)) >> 3
        moves[count], count = 2 * pit + player, count + 1
        own, other, stored, captured, again = sow(own, other, pits, pit)
        lead += stored + captured
        turns = np.int64(again) - 1  # all ones if the turn passes; a branch would be mispredicted
        sides, stores = (own ^ other) & np.uint64(turns), (lead ^ rival) & turns
        own, other, lead, rival = own ^ sides, other ^ sides, lead ^ stores, rival ^ stores
        player ^= turns & 1
    result = float(np.sign(lead + total(own)))
    return result if player == board.player else -result, count


@kernel
def heuristic(board: Record) -> float:
    lead = np.int64(board.own_store) - np.int64(board.other_store)
    return lead / (abs(lead) + _HALF_SURE)


@kernel
def promise(board: Record, actions: Array, count: int, weights: Array) -> None:
    """Extra turns, then the largest captures, and among equals the pit nearest the store."""
    for index in range(count):
        pit = as_int64(actions[index])
        _, _, _, captured, again = sow(board.own, board.other, as_int64(board.pits), pit)
        capture = 5 - 4 / (captured + pit / 8) if captured else 1 + pit / 8
        weights[index] = 6 + pit / 8 if again else capture


@kernel
def candidates(board: Record, actions: Array) -> int:
    """Extra turns, then captures, then the rest, each from the pit nearest the store."""
    if max(board.own_store, board.other_store) > board.half:
        actions[0] = lowest_index(filled(board.own)) >> 3
        return WON if board.own_store > board.half else LOST
    pits, count = as_int64(board.pits), as_int64(0)
    for pit in range(pits - 1, -1, -1):
        stones = stones_in(board.own, pit)
        if stones:
            last = pit + stones
            is_capture = last < pits and stones_in(board.own, last) == 0
            captured = stones_in(board.other, pits - 1 - last) if is_capture else 0
            insert_by_rank(actions, count, pit, 256 if last == pits else captured)
            count += 1
    for index in range(count):
        actions[index] &= 7
    return count

"""Alpha-beta with a transposition table: to value a tree's leaves, and to solve endings.

`search/alpha_beta` is the textbook algorithm, whose nodes the studies count. This one is made for
speed, and keeps no line of play. A value here is a lead, whose tanh is the expected result.
"""

import math
from typing import Any, NamedTuple

import numba
import numpy as np

from mcts_rl.compile.jit import (
    Array,
    Record,
    address,
    as_int64,
    caller,
    copy_bytes,
    inlined,
    kernel,
    new_record,
    padded_zeros,
)
from mcts_rl.compile.pinning import address_of_pinned, loader, pin, unpinned
from mcts_rl.games.game import (
    NO_ACTION,
    Game,
    call_heuristic,
    call_legal,
    kernel_address,
)
from mcts_rl.games.position import Position
from mcts_rl.games.simulator import CompiledSimulator, game_simulator, unpinned_simulator
from mcts_rl.priors.value_kernels import value_kernel
from mcts_rl.priors.value_network import ValueNetwork, pinned_tables
from mcts_rl.rng import RNG
from mcts_rl.search.protocols import ENDED, WON

_WIN = 64.0
TO_THE_END = 255  # as a depth

_MOST_PLIES = 400
_UNOPENED = -1
_LOWER, _UPPER = 1, 2  # which bounds a stored value is
_TABLED = 2  # the least depth at which a position goes in the table
_SORTED = 3  # the least depth at which moves are sorted by their leads
_WIDE = 4  # in solving, the fewest moves that are sorted
_FEWER_REPLIES = 0.4  # the lead that solving gives up for a move that leaves one reply less

_FRAME = np.dtype(
    [(name, np.float64) for name in ("alpha", "beta", "best")]  # for the frame's player
    + [(name, np.int64) for name in ("player", "depth", "count", "next", "action")]
    + [("key", np.uint64)]  # or 0, if it is not to be stored
)
_ENTRY = np.dtype(
    [
        ("key", np.uint64),
        ("value", np.float32),
        ("action", np.int16),
        ("depth", np.uint8),
        ("bounds", np.uint8),
    ]
)
_STATE = np.dtype([("ply", np.int64), ("highest", np.int64)])  # the least ply that has a result

_VALUE = numba.float64(numba.int64, numba.uint8[::1], numba.int64)
_call_value = caller(_VALUE)


class Lookahead(NamedTuple):
    """P plies at most, in a game of A actions."""

    game: CompiledSimulator  # each ply's state lies in the slot of that number
    value_at: int  # 0 without a value network
    network: int  # the address of its tables
    heuristic_at: int
    candidates_at: int
    margin_at: int  # 0 unless the ends of games are to be valued by their margins
    table: Array  # _ENTRY, a power of two of them
    history: Array  # float32 [2, A]: how much each player's action has cut off
    frames: Array  # _FRAME [P]
    actions: Array  # int32 [P, A]
    scores: Array  # float32 [P, A], by which to try them
    state: Record
    rewards: Array  # float64 [2]


def new_lookahead(
    game: Game, network: ValueNetwork | Any, table_bits: int, by_margin: bool = False
) -> Lookahead:
    """Without a `network`, or its pinned tables, it takes the game's heuristic if there is one."""
    plies = min(game.max_moves, _MOST_PLIES) + 3
    tables = pinned_tables(network, game) if isinstance(network, ValueNetwork) else network
    search = Lookahead(
        game=unpinned(game_simulator(Position(game), plies)),
        value_at=0 if tables is None else address(value_kernel(tables), _VALUE),
        network=0 if tables is None else address_of_pinned(tables),
        heuristic_at=kernel_address(game, "heuristic") if tables is None else 0,
        candidates_at=kernel_address(game, "_candidates"),
        margin_at=kernel_address(game, "_margin") if by_margin else 0,
        **_space(plies, game.action_count, table_bits),
    )
    return pin(search, keeps=tables)


def _space(plies: int, actions: int, table_bits: int) -> dict[str, Any]:
    return {
        "table": np.zeros(1 << table_bits, _ENTRY),
        "history": padded_zeros(2 * actions, np.float32).reshape(2, actions),
        "frames": padded_zeros(plies, _FRAME),
        "actions": np.zeros((plies, actions), np.int32),
        "scores": np.zeros((plies, actions), np.float32),
        "state": new_record(_STATE),
        "rewards": padded_zeros(2, np.float64),
    }


def forget(search: Lookahead) -> None:
    """Clear its tables, so that a seeded search does not depend on earlier ones."""
    if search.game.nodes[0]:
        search.table.view(np.uint8)[:] = search.history[:] = search.game.nodes[0] = 0


@inlined
def lead(search: Lookahead) -> float:
    """The mover's lead at the cursor, with no search."""
    game = search.game
    if search.value_at:
        arguments = search.network, game.memory, as_int64(game.board.player)
        return _call_value(search.value_at, arguments)
    if search.heuristic_at:
        return math.atanh(0.999 * call_heuristic(search.heuristic_at, (game.board,)))
    return 0.0


@inlined
def _final_lead(search: Lookahead, player: int) -> float:
    if not search.margin_at:
        return _WIN * search.rewards[player]
    margin = call_heuristic(search.margin_at, (search.game.board,))
    return margin if search.game.board.player == player else -margin


@inlined
def _lead_after(search: Lookahead, ply: int, player: int, action: int) -> float:
    """The lead of the `player` who makes this move from the state of `ply`."""
    search.game.restore(ply)
    mover = search.game.step(action, search.rewards)
    if mover == ENDED:
        return _final_lead(search, player)
    return lead(search) if mover == player else -lead(search)


@kernel
def start(search: Lookahead, depth: int, alpha: float, beta: float) -> None:
    """Begin at the cursor. The result will be the `best` and `action` of frame 0.

    An `action` that is put there before the search advances is tried first.
    """
    search.state.highest = len(search.frames)
    _push(search, 0, depth, alpha, beta)


@inlined
def _push(search: Lookahead, ply: int, depth: int, alpha: float, beta: float) -> None:
    frame, search.state.ply = search.frames[ply], ply
    frame.alpha, frame.beta, frame.best, frame.action = alpha, beta, -np.inf, NO_ACTION
    frame.player, frame.depth, frame.next = search.game.board.player, depth, _UNOPENED


@kernel
def advance(search: Lookahead, nodes: int) -> bool:
    """Go on for up to so many `nodes`, and return whether the search is finished."""
    game, state = search.game, search.state
    last = game.nodes[0] + nodes
    while True:
        ply = state.ply
        frame = search.frames[ply]
        if frame.next == _UNOPENED:
            _open(search, ply)
        if frame.next == frame.count or frame.best >= min(frame.beta, _WIN):
            _close(search, frame)
            if ply == 0:
                return True
            state.ply, state.highest = ply - 1, min(state.highest, ply - 1)
            is_same = search.frames[ply - 1].player == frame.player
            _offer(search, ply - 1, frame.best if is_same else -frame.best)
            continue
        is_too_deep = ply + 2 == len(search.frames)
        if game.nodes[0] >= last or (is_too_deep and frame.depth == TO_THE_END):
            return False
        action = _next_action(search, ply)
        depth = max(0, frame.depth - (frame.count > 1 and frame.depth != TO_THE_END))
        if is_too_deep or (depth == 0 and not search.candidates_at):
            _offer(search, ply, _lead_after(search, ply, frame.player, action))
            continue
        game.restore(ply)
        mover, alpha = game.step(action, search.rewards), max(frame.alpha, frame.best)
        if mover == ENDED:
            _offer(search, ply, _final_lead(search, frame.player))
        else:
            is_same = mover == frame.player
            window = (alpha, frame.beta) if is_same else (-frame.beta, -alpha)
            _push(search, ply + 1, depth, *window)


@inlined
def _open(search: Lookahead, ply: int) -> None:
    """List the cursor's moves, or none if its value is known. A forced move costs no depth."""
    game, frame, actions = search.game, search.frames[ply], search.actions[ply]
    frame.next = frame.count = frame.key = 0
    count = _list(search, actions)
    if count < 0:
        frame.best, frame.action = _WIN if count == WON else -_WIN, actions[0]
        return
    if frame.depth == 0 and count > 1:
        frame.best = lead(search)
        return
    is_solving, first = frame.depth == TO_THE_END, frame.action
    if frame.depth >= _TABLED and count > 1:
        key = game.hash() | np.uint64(1)
        entry = _entry(search, key)
        if entry.key == key and ply > 0:
            first = entry.action
            if entry.depth >= frame.depth and _settles(entry, frame):
                frame.best = entry.value
                return
        frame.key = key
    game.save(ply)
    frame.count = count
    is_sorted = count >= _WIDE if is_solving else frame.depth >= _SORTED and count > 1
    for index in range(count):
        action = as_int64(actions[index])
        if action == first:
            score = np.inf
        elif search.candidates_at and (is_solving or not is_sorted):
            score = -float(index)
        elif is_sorted:
            score = _lead_after(search, ply, frame.player, action)
            if is_solving and not game.board.over:
                score -= _FEWER_REPLIES * game.legal(search.actions[ply + 1])
        else:
            score = search.history[frame.player, action]
        search.scores[ply, index] = score


@inlined
def _settles(entry: Record, frame: Record) -> bool:
    if entry.bounds == _LOWER:
        return entry.value >= frame.beta
    return entry.value <= frame.alpha or entry.bounds != _UPPER


@inlined
def _list(search: Lookahead, actions: Array) -> int:
    return call_legal(search.candidates_at or search.game.legal_at, (search.game.board, actions))


@inlined
def _entry(search: Lookahead, key: Any) -> Record:
    return search.table[np.int64(key >> 8) & (len(search.table) - 1)]


@inlined
def _next_action(search: Lookahead, ply: int) -> int:
    frame, actions, scores = search.frames[ply], search.actions[ply], search.scores[ply]
    here = best = frame.next
    for index in range(here + 1, frame.count):
        best = index if scores[index] > scores[best] else best
    actions[here], actions[best], scores[best] = actions[best], actions[here], scores[here]
    return as_int64(actions[here])


@inlined
def _offer(search: Lookahead, ply: int, value: float) -> None:
    frame = search.frames[ply]
    if value > frame.best:
        frame.best, frame.action = value, search.actions[ply, frame.next]
    frame.next += 1


@inlined
def _close(search: Lookahead, frame: Record) -> None:
    if frame.count > 1 and frame.best >= frame.beta:
        for index in range(frame.next):
            action = search.actions[search.state.ply, index]
            merit = search.history[frame.player, action]
            search.history[frame.player, action] += ((action == frame.action) - merit) / 8
    if frame.key:
        entry, is_proof = _entry(search, frame.key), abs(frame.best) == _WIN
        entry.key, entry.value, entry.action = frame.key, frame.best, frame.action
        entry.depth = TO_THE_END if is_proof else frame.depth
        entry.bounds = _LOWER * (frame.best > frame.alpha) + _UPPER * (frame.best < frame.beta)


def _example() -> Lookahead:
    game = unpinned_simulator(np.zeros(8, np.uint8), 0, new_record(RNG), legal_at=0, step_at=0)
    return Lookahead(game, 0, 0, 0, 0, 0, **_space(0, 1, 0))


_search_at = loader(_example())


@inlined
def _move_to(search: Lookahead, memory: Array) -> None:
    copy_bytes(search.game.memory, memory, len(memory))


@kernel
def value_by_search(at: int, memory: Array, depth: int, nodes: Array) -> float:
    """The mover's value, from -1 to 1. It adds the moves that it plays to `nodes`."""
    search = _search_at(at)
    _move_to(search, memory)
    if depth == 0 and not search.candidates_at:
        return math.tanh(lead(search))
    before = search.game.nodes[0]
    start(search, depth, -np.inf, np.inf)
    advance(search, 2**60)
    nodes[0] += search.game.nodes[0] - before
    return math.tanh(search.frames[0].best)


@kernel
def weigh_by_value(
    at: int, memory: Array, actions: Array, count: int, sharpness: float, out: Array
) -> float:
    """Write exp(sharpness * the lead after each action), up to a factor. Return their sum."""
    search = _search_at(at)
    _move_to(search, memory)
    search.game.save(0)
    player, best, total = as_int64(search.game.board.player), -np.inf, 0.0
    for index in range(count):
        out[index] = _lead_after(search, 0, player, as_int64(actions[index]))
        best = max(best, out[index])
    for index in range(count):
        out[index] = math.exp(sharpness * (out[index] - best)) + 0.01
        total += out[index]
    return total


_MEMORY = numba.int64, numba.uint8[::1]
BY_SEARCH = numba.float64(*_MEMORY, numba.int64, numba.int64[::1])
BY_VALUE = numba.float64(*_MEMORY, numba.int32[::1], numba.int64, numba.float64, numba.float64[::1])
call_by_search, call_by_value = caller(BY_SEARCH), caller(BY_VALUE)

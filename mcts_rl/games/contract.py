"""Checking a user's own game, since compiled code trusts it and checks no bounds."""

import functools
import math
import warnings

import numpy as np

from mcts_rl.compile.jit import Array
from mcts_rl.errors import EnvError
from mcts_rl.games.game import HEADER, Game
from mcts_rl.games.position import Position

_GAMES = 20  # random games to play
_MIRRORED_GAMES = 3  # for each symmetry
_ROOM = 4096  # spare entries, for a kernel that writes too far


def check_contract(game: Game) -> None:
    if not isinstance(game, Game):
        raise EnvError(f"GameEnv needs an instance of a subclass of mcts_rl.Game, not {game!r}")
    if type(game).__module__.startswith("mcts_rl."):
        return
    if fault := _first_fault(game):
        raise EnvError(f"the game {type(game).__name__} is not valid: {fault}")
    for index, orders in enumerate(game.symmetries[1:], 1):
        if not _is_mirrored(game, *orders):
            warnings.warn(
                f"{type(game).__name__} plays differently under `symmetries[{index}]`, which "
                "would mislead a network; correct its two orders, or leave it out",
                stacklevel=1,
            )


def _first_fault(game: Game) -> str:
    kind = type(game)
    for name in ("name", "board", "shape", "action_count", "max_moves", "legal", "play"):
        if not hasattr(game, name):
            return f"it lacks `{name}`; define it in the class"
    if np.dtype(game.board).descr[:2] != HEADER.descr:
        return "its board must start with the int32 fields `player` and `over`"
    optional = [x for x in ("rollout", "heuristic", "promise") if getattr(kind, x) is not None]
    for name in ("legal", "play", *(["features"] if game.feature_groups else []), *optional):
        if not hasattr(getattr(kind, name), "overloads"):
            return f"`{name}` must be a function compiled with numba.njit"
    sizes = math.prod(game.shape), game.action_count
    for orders in game.symmetries:
        if [sorted(order) for order in orders] != [list(range(size)) for size in sizes]:
            return "each of `symmetries` must be an order of all cells and one of all actions"
    play = functools.partial(_fault_in_play, game, np.random.default_rng(0))
    return next(filter(None, (play() for _ in range(_GAMES))), "")


def _fault_in_bits(position: Position) -> str:
    if (bits := position.game.observed_bits) is None:
        return ""
    shape, count = (2, 2, *position.game.shape), 8 * len(position.memory)
    if np.shape(bits) != shape or not 0 <= np.min(bits) <= np.max(bits) < count:
        return f"`observed_bits` must have the shape {shape}, and entries from 0 to {count - 1}"
    read = position.read_bits(bits)
    for side, *cell in np.argwhere(read != position.observe(position.player)).tolist():
        entry = position.player, side, *cell
        return (
            f"`observed_bits{list(entry)}` names bit {bits[entry]}, which is {read[side, *cell]} "
            f"after {len(position.moves)} moves, but `cells` says otherwise. A bit's number is 8 "
            "times its byte's offset in the whole board, plus its place in that byte"
        )
    return ""


def _is_mirrored(game: Game, cells: Array, actions: Array) -> bool:
    """Whether a game and its mirror image stay so. That says nothing if the start is lopsided."""
    generator = np.random.default_rng(0)
    for _ in range(_MIRRORED_GAMES):
        real, image = Position(game), Position(game)
        while not real.over:
            seen, mirrored = (np.ravel(game.cells(x.board)) for x in (real, image))
            if not np.array_equal(seen[cells], mirrored):
                return not real.moves
            action = generator.choice(real.legal_actions())
            twin = list(actions).index(action)
            if twin not in image.legal_actions() or real.play(action) != image.play(twin):
                return False
    return True


def _fault_in_estimates(position: Position, actions: Array, count: int) -> str:
    kind = type(position.game)
    weights = np.zeros(len(actions))
    if kind.heuristic and not -1 <= (value := kind.heuristic(position.board)) <= 1:
        return f"`heuristic` must lie from -1 to 1, not at {value}"
    if kind.promise:
        kind.promise(position.board, actions, count, weights)
        if not ((weights[:count] > 0) & (weights[:count] < np.inf)).all():
            return "`promise` must write a positive weight for each action"
    return ""


def _fault_in_play(game: Game, generator: np.random.Generator) -> str:
    position = Position(game)
    sizes = [group.size for group in game.feature_groups]
    room = game.action_count + _ROOM
    features = type(game).features
    actions = np.zeros(room, np.int32)
    teams = np.zeros((room, len(sizes)), np.int32)
    for _ in range(game.max_moves):
        if position.player not in (0, 1) or np.shape(game.cells(position.board)) != game.shape:
            return "`player` must be 0 or 1, and `cells` must have the game's shape"
        if fault := _fault_in_bits(position):
            return fault
        legal = actions[: type(game).legal(position.board, actions)].tolist()
        if not legal or len(set(legal) & set(range(game.action_count))) != len(legal):
            return f"`legal` must give distinct actions below {game.action_count}, not {legal}"
        if features and sizes:
            features(position.board, game.tables, actions, len(legal), teams)
            if (teams < 0).any() or (teams >= sizes).any():
                return "`features` gave a number outside its group's size; number each group from 0"
        if fault := _fault_in_estimates(position, actions, len(legal)):
            return fault
        reward = position.play(generator.choice(legal))
        if reward not in ((-1, 0, 1) if position.over else (0,)):
            return f"`play` must pay -1, 0 or 1 at the end and 0 before it, not {reward}"
        if position.over:
            return ""
    return f"a game outlasted `max_moves`, which is {game.max_moves}; raise it"

"""The `Simulator` for compiled games. It reaches a game's kernels through their addresses."""

from typing import NamedTuple

import numpy as np

from mcts_rl.compile.jit import (
    Array,
    Record,
    address,
    as_int64,
    copy_bytes,
    expose_methods,
    inlined,
    new_record,
    padded_zeros,
)
from mcts_rl.games.game import (
    NO_ACTION,
    call_features,
    call_heavy_rollout,
    call_heuristic,
    call_legal,
    call_play,
    call_promise,
    call_rollout,
    header_of,
    kernel_address,
)
from mcts_rl.games.position import Position
from mcts_rl.games.shaped import ShapedGame
from mcts_rl.priors.config import EvaluatorConfig
from mcts_rl.priors.fast_network import (
    JUDGE,
    FastNetwork,
    call_judge,
    judge_board,
    no_network,
    with_own_space,
)
from mcts_rl.priors.networks import Network
from mcts_rl.priors.patterns import PatternPrior, Weights, team_strength, weights_of, with_shapes_of
from mcts_rl.rng import RNG, random_below, random_fraction
from mcts_rl.search.batching import exponentials
from mcts_rl.search.simulator import ENDED

ROLLOUTS = ("random", "prior", "none")
_RANDOM, _PRIOR, _NONE = range(3)


class CompiledGame(NamedTuple):
    """A game of A actions and G feature groups. Its methods run only in compiled code."""

    board: Record  # the cursor
    memory: Array  # uint8, its bytes
    slots: Array  # uint8 [slots, bytes of a board]
    legal_at: int
    play_at: int
    rollout_at: int  # the game's own rollout of the kind asked for, or 0
    features_at: int
    heuristic_at: int  # 0 unless it values the leaves
    promise_at: int  # 0 unless it stands in for a prior
    judge_at: int  # 0 without a fast network
    network: FastNetwork
    sharpen: float
    mix: float
    tables: Record
    weights: Weights
    rollout_weights: Weights
    rollout: int
    gamma: float
    pass_action: int  # if it is a choice
    rng: Record
    nodes: Array  # int64 [1], the moves played so far, in rollouts too
    # Working space.
    actions: Array  # int32 [A]
    strengths: Array  # float64 [A]
    teams: Array  # int32 [A, G]
    whole_game: Array  # int32 [the most moves of a game]

    def save(self, slot: int) -> None:
        copy_bytes(self.slots[slot], self.board, self.slots.shape[1])

    def restore(self, slot: int) -> None:
        copy_bytes(self.board, self.slots[slot], self.slots.shape[1])

    def legal(self, actions: Array, priors: Array) -> int:
        count = call_legal(self.legal_at, (self.board, actions))
        total = _weigh(self, self.weights, 1.0, actions, count, priors)
        if self.promise_at:
            call_promise(self.promise_at, (self.board, actions, count, priors))
            total = 0.0
            for index in range(count):
                total += priors[index]
        if actions[count - 1] == self.pass_action and (len(self.weights.offsets) or self.judge_at):
            # Records do not teach when to pass, so search is always given cause to try it.
            priors[count - 1] += total / len(actions)
            total += total / len(actions)
        for index in range(count):
            priors[index] /= total
        return count

    def step(self, action: int) -> tuple[float, int, int]:
        reward = call_play(self.play_at, (self.board, np.int64(action)))
        self.nodes[0] += 1
        return reward, ENDED if self.board.over else self.board.player, 0

    def evaluate(self, steps_left: int, moves: Array) -> tuple[float, int]:
        estimate = _estimate(self) if self.rollout == _NONE or self.mix > 0 else 0.0
        if self.rollout == _NONE:
            return estimate, 0
        rolled, count = _play_on(self, steps_left, moves)
        self.nodes[0] += count
        return self.mix * estimate + (1 - self.mix) * rolled, count


@inlined
def _estimate(game: CompiledGame) -> float:
    if game.heuristic_at:
        return call_heuristic(game.heuristic_at, (game.board,))
    if not game.judge_at:
        return 0.0
    return _judge(game, game.actions, call_legal(game.legal_at, (game.board, game.actions)))


@inlined
def _judge(game: CompiledGame, actions: Array, count: int) -> float:
    arguments = game.network, game.memory, as_int64(game.board.player), actions, count
    return call_judge(game.judge_at, arguments)


@inlined
def _play_on(game: CompiledGame, steps_left: int, moves: Array) -> tuple[float, int]:
    if game.rollout_at:
        is_short = len(moves) < len(game.whole_game)
        value, count = _roll_out(game, game.whole_game if is_short else moves)
        for index in range(min(count, steps_left) if is_short else 0):
            moves[index] = game.whole_game[index]
        if is_short and count > steps_left:
            return 0.0, steps_left
        return value if game.gamma == 1 else value * game.gamma ** max(count - 1, 0), count
    owner, discount, count = game.board.player, 1.0, 0
    while count < steps_left:
        action, player = _draw_action(game), game.board.player
        reward = call_play(game.play_at, (game.board, np.int64(action)))
        moves[count] = 2 * action + player
        count += 1
        if game.board.over:
            return discount * (reward if player == owner else -reward), count
        discount *= game.gamma
    return (discount if game.board.player == owner else -discount) * _estimate(game), count


@inlined
def _roll_out(game: CompiledGame, moves: Array) -> tuple[float, int]:
    if game.rollout == _RANDOM:
        return call_rollout(game.rollout_at, (game.board, game.rng, moves))
    strengths, offsets = game.rollout_weights.strengths, game.rollout_weights.offsets
    arguments = (game.board, game.tables, strengths, offsets, game.rng, moves)
    return call_heavy_rollout(game.rollout_at, arguments)


@inlined
def _weigh(
    game: CompiledGame, weights: Weights, power: float, actions: Array, count: int, strengths: Array
) -> float:
    """Write the strength of each action and return their sum. `weights` already hold `power`."""
    if game.judge_at and count > 1:
        _judge(game, actions, count)
        return exponentials(game.network.sums, actions, count, power, strengths)
    if len(weights.offsets) == 0 or count == 1:
        for index in range(count):
            strengths[index] = 1.0
        return float(count)
    call_features(game.features_at, (game.board, game.tables, actions, count, game.teams))
    total = 0.0
    for index in range(count):
        strengths[index] = team_strength(weights, game.teams[index])
        total += strengths[index]
    return total


@inlined
def _draw_action(game: CompiledGame) -> int:
    count = call_legal(game.legal_at, (game.board, game.actions))
    if game.rollout == _RANDOM:
        return game.actions[random_below(game.rng, count)]
    total = _weigh(game, game.rollout_weights, game.sharpen, game.actions, count, game.strengths)
    mark = random_fraction(game.rng) * total
    passed, index = 0.0, 0
    for earlier in range(count - 1):
        passed += game.strengths[earlier]
        index += passed <= mark
    return game.actions[index]


expose_methods(CompiledGame)


def compile_game(cursor: Position, guidance: EvaluatorConfig) -> CompiledGame:
    """A simulator that moves `cursor`. It has no slots yet."""
    prior = guidance.prior if isinstance(guidance.prior, PatternPrior) else None
    network = guidance.prior.fast if isinstance(guidance.prior, Network) else None
    game = with_shapes_of(prior, cursor.game)
    weights = cheap = weights_of(prior, game.feature_groups if prior else ())
    own_rollout = {"random": "rollout", "prior": "heavy_rollout"}.get(guidance.rollout)
    if not game.may_pass and (guidance.gamma < 1 or guidance.has_horizon):
        own_rollout = None  # it may not write every move, so the end's distance is unknown
    if own_rollout == "heavy_rollout" and prior is None:
        own_rollout = None
    if own_rollout == "heavy_rollout" and isinstance(game, ShapedGame):
        cheap = weights_of(prior, game.rollout_groups)
    is_ordered, groups = guidance.order and guidance.prior is None, len(weights.offsets)
    return CompiledGame(
        board=header_of(cursor.board),
        memory=cursor.memory,
        slots=np.empty((0, game.board.itemsize), np.uint8),
        legal_at=kernel_address(game, "legal"),
        play_at=kernel_address(game, "play"),
        rollout_at=kernel_address(game, own_rollout) if own_rollout else 0,
        features_at=0 if prior is None else kernel_address(game, "features"),
        heuristic_at=kernel_address(game, "heuristic") if guidance.heuristic else 0,
        promise_at=kernel_address(game, "promise") if is_ordered else 0,
        judge_at=address(judge_board, JUDGE) if network else 0,
        network=with_own_space(network or no_network()),
        sharpen=float(guidance.sharpen),
        mix=guidance.mix if network or guidance.heuristic else 0.0,
        tables=header_of(cursor.board if prior is None else game.tables),
        weights=weights,
        rollout_weights=cheap._replace(strengths=cheap.strengths ** float(guidance.sharpen)),
        rollout=ROLLOUTS.index(guidance.rollout),
        gamma=guidance.gamma,
        pass_action=game.pass_action if game.may_pass else NO_ACTION,
        rng=new_record(RNG),
        nodes=padded_zeros(1, np.int64),
        actions=padded_zeros(game.action_count, np.int32),
        strengths=padded_zeros(game.action_count, np.float64),
        teams=padded_zeros(game.action_count * groups, np.int32).reshape(game.action_count, groups),
        whole_game=padded_zeros(game.max_moves, np.int32),
    )

"""The `Evaluator` for compiled games: rollouts, patterns, heuristics and networks."""

from typing import Any, NamedTuple

import numpy as np

from mcts_rl.compile.jit import (
    Array,
    Record,
    address,
    as_int64,
    expose_methods,
    inlined,
    local,
    new_record,
    padded_zeros,
)
from mcts_rl.compile.pinning import address_of_pinned, kept_by, pin
from mcts_rl.games.game import (
    HEADER,
    NO_ACTION,
    Game,
    call_features,
    call_heavy_rollout,
    call_heuristic,
    call_promise,
    call_rollout,
    header_of,
    kernel_address,
)
from mcts_rl.games.shaped import ShapedGame
from mcts_rl.games.simulator import CompiledSimulator
from mcts_rl.priors.config import ROLLOUTS, EvaluatorConfig
from mcts_rl.priors.lookahead import (
    BY_SEARCH,
    BY_VALUE,
    call_by_search,
    call_by_value,
    forget,
    new_lookahead,
    value_by_search,
    weigh_by_value,
)
from mcts_rl.priors.networks import Network, call_judge
from mcts_rl.priors.patterns import (
    PatternPrior,
    Weights,
    shipped_prior,
    team_strength,
    weights_of,
    with_shapes_of,
)
from mcts_rl.rng import random_below, random_index
from mcts_rl.search.batching import exponentials
from mcts_rl.search.protocols import ENDED, Traits, roll_out, set_zero_sum

_RANDOM, _PRIOR, _NONE = range(len(ROLLOUTS))
_SHARPNESS = 4.0
_TABLE_BITS = 16
_pair = local(np.dtype([("returns", np.float64, 2)]))


class GameEvaluator(NamedTuple):
    """For a game of A actions and G feature groups. Its methods run only in compiled code."""

    rollout_at: int  # the game's own rollout of the kind asked for, or 0
    features_at: int
    heuristic_at: int  # 0 unless it values the leaves
    promise_at: int  # 0 unless it stands in for a prior
    judge_at: int  # 0 without a compiled network
    network: int  # its address
    lookahead: int  # the address of one, or 0
    depth: int  # to which it searches
    by_search_at: int  # 0 unless it values the leaves
    by_value_at: int  # 0 without a value network
    sharpen: float
    mix: float
    tables: Record
    weights: Weights
    rollout_weights: Weights
    rollout: int
    gamma: float
    player_bits: int
    pass_action: int  # if it is a choice
    # Working space.
    rewards: Array  # float64 [2]
    logits: Array  # float32 [A] or longer, from the network
    actions: Array  # int32 [A]
    strengths: Array  # float64 [A]
    teams: Array  # int32 [A, G]
    whole_game: Array  # int32 [the most moves of a game]

    def priors(self, simulator: CompiledSimulator, actions: Array, count: int, out: Array) -> None:
        power = self.sharpen if self.by_value_at else 1.0
        total = _weigh(self, simulator, self.weights, power, actions, count, out)
        if self.promise_at:
            call_promise(self.promise_at, (simulator.board, actions, count, out))
            total = 0.0
            for index in range(count):
                total += out[index]
        if actions[count - 1] == self.pass_action and (len(self.weights.offsets) or self.judge_at):
            # Records do not teach when to pass, so search is always given cause to try it.
            out[count - 1] += total / len(actions)
            total += total / len(actions)
        for index in range(count):
            out[index] /= total

    def evaluate(
        self,
        simulator: CompiledSimulator,
        player: int,
        steps_left: int,
        moves: Array,
        returns: Array,
    ) -> int:
        value = _estimate(self, simulator) if self.rollout == _NONE or self.mix > 0 else 0.0
        count = 0
        if self.rollout != _NONE:
            if self.rollout_at:
                rolled, count = _own_rollout(self, simulator, steps_left, moves)
                simulator.nodes[0] += count
            else:
                pair = _pair().returns  # of a known length, so that loops over it are unrolled
                count, last, discount = roll_out(self, simulator, player, steps_left, moves, pair)
                rolled = pair[player]
                if last != ENDED:
                    sign = 1.0 if last == player else -1.0
                    rolled += sign * discount * _estimate(self, simulator)
            value = self.mix * value + (1 - self.mix) * rolled
        set_zero_sum(returns, player, value)
        return count

    def draw(self, simulator: CompiledSimulator) -> int:
        count = simulator.legal(self.actions)
        if self.rollout == _RANDOM:
            return self.actions[random_below(simulator.rng, count)]
        weights, power = self.rollout_weights, self.sharpen
        total = _weigh(self, simulator, weights, power, self.actions, count, self.strengths)
        return self.actions[random_index(simulator.rng, self.strengths, count, total)]


expose_methods(GameEvaluator)


@inlined
def _estimate(own: GameEvaluator, game: CompiledSimulator) -> float:
    if own.by_search_at:
        return call_by_search(own.by_search_at, (own.lookahead, game.memory, own.depth, game.nodes))
    if own.heuristic_at:
        return call_heuristic(own.heuristic_at, (game.board,))
    return _judge(own, game, own.actions, game.legal(own.actions)) if own.judge_at else 0.0


@inlined
def _judge(own: GameEvaluator, game: CompiledSimulator, actions: Array, count: int) -> float:
    arguments = own.network, game.memory, as_int64(game.board.player), actions, count, own.logits
    return call_judge(own.judge_at, arguments)


@inlined
def _own_rollout(
    own: GameEvaluator, game: CompiledSimulator, steps_left: int, moves: Array
) -> tuple[float, int]:
    """The mover's return from the game's own kernel, and the number of moves."""
    is_short = len(moves) < len(own.whole_game)
    played = own.whole_game if is_short else moves
    if own.rollout == _RANDOM:
        value, count = call_rollout(own.rollout_at, (game.board, game.rng, played))
    else:
        strengths, offsets = own.rollout_weights.strengths, own.rollout_weights.offsets
        arguments = (game.board, own.tables, strengths, offsets, game.rng, played)
        value, count = call_heavy_rollout(own.rollout_at, arguments)
    for index in range(min(count, steps_left) if is_short else 0):
        moves[index] = played[index]
    if is_short and count > steps_left:
        return 0.0, steps_left
    return value if own.gamma == 1 else value * own.gamma ** max(count - 1, 0), count


@inlined
def _weigh(
    own: GameEvaluator,
    game: CompiledSimulator,
    weights: Weights,
    power: float,
    actions: Array,
    count: int,
    out: Array,
) -> float:
    """Write the strength of each action and return their sum. `weights` already hold `power`."""
    if own.by_value_at and count > 1:
        arguments = own.lookahead, game.memory, actions, count, _SHARPNESS * power, out
        return call_by_value(own.by_value_at, arguments)
    if own.judge_at and count > 1:
        _judge(own, game, actions, count)
        return exponentials(own.logits, actions, count, power, out)
    if len(weights.offsets) == 0 or count == 1:
        for index in range(count):
            out[index] = 1.0
        return float(count)
    call_features(own.features_at, (game.board, own.tables, actions, count, own.teams))
    total = 0.0
    for index in range(count):
        out[index] = team_strength(weights, own.teams[index])
        total += out[index]
    return total


def game_evaluator(traits: Traits, config: EvaluatorConfig) -> GameEvaluator | None:
    is_game = traits.compiled and isinstance(traits.rules, Game)
    return new_game_evaluator(traits.rules, config) if is_game else None


def new_game_evaluator(rules: Game, config: EvaluatorConfig) -> GameEvaluator:
    prior = config.prior if isinstance(config.prior, PatternPrior) else None
    judge_at = 0
    network = None
    logits = np.zeros(0, np.float32)
    patterns = prior
    if isinstance(config.prior, Network) and not config.prior.needs_torch:
        judge_at, network, logits = config.prior.compiled()
        if config.prior.convolution and config.rollout == "prior":
            patterns = shipped_prior(rules) if isinstance(rules, ShapedGame) else None
    game = with_shapes_of(patterns, rules)
    weights = cheap = weights_of(prior, game.feature_groups if prior else ())
    own_rollout = {"random": "rollout", "prior": "heavy_rollout"}.get(config.rollout)
    if not game.may_pass and (config.gamma < 1 or config.has_horizon):
        own_rollout = None  # it may not write every move, so the end's distance is unknown
    if own_rollout == "heavy_rollout" and patterns is None:
        own_rollout = None
    if own_rollout == "heavy_rollout" and isinstance(game, ShapedGame):
        cheap = weights_of(patterns, game.rollout_groups)
    is_ordered = config.order and config.prior is None
    groups = len(weights.offsets)
    values = config.value_network
    search = new_lookahead(game, values, _TABLE_BITS) if values or config.lookahead else None
    evaluator = GameEvaluator(
        rollout_at=kernel_address(game, own_rollout) if own_rollout else 0,
        features_at=0 if prior is None else kernel_address(game, "features"),
        heuristic_at=kernel_address(game, "heuristic") if config.heuristic else 0,
        promise_at=kernel_address(game, "promise") if is_ordered else 0,
        judge_at=judge_at,
        network=address_of_pinned(network) if network else 0,
        lookahead=address_of_pinned(search) if search else 0,
        depth=config.lookahead,
        by_search_at=address(value_by_search, BY_SEARCH) if search else 0,
        by_value_at=address(weigh_by_value, BY_VALUE) if values else 0,
        sharpen=float(config.sharpen),
        mix=config.mix if network or values or config.heuristic else 0.0,
        tables=header_of(new_record(HEADER) if patterns is None else game.tables),
        weights=weights,
        rollout_weights=cheap._replace(strengths=cheap.strengths ** float(config.sharpen)),
        rollout=ROLLOUTS.index(config.rollout),
        gamma=config.gamma,
        pass_action=game.pass_action if game.may_pass else NO_ACTION,
        player_bits=1,
        rewards=padded_zeros(2, np.float64),
        logits=logits,
        actions=padded_zeros(game.action_count, np.int32),
        strengths=padded_zeros(game.action_count, np.float64),
        teams=padded_zeros(game.action_count * groups, np.int32).reshape(game.action_count, groups),
        whole_game=padded_zeros(game.max_moves, np.int32),
    )
    return pin(evaluator, keeps=(search, network))


def forget_searches(evaluator: Any) -> None:
    """Drop what the evaluator's lookahead has stored, if it has one."""
    if getattr(evaluator, "lookahead", 0):
        forget(kept_by(evaluator)[0])

"""Compiled code that changes a state: the start, a step, a rollout and a redraw."""

import math
from typing import Any

import numpy as np

from mcts_rl.compile.checked import nothing, record_type, whole, whole_or_zero
from mcts_rl.compile.generator import generator_over
from mcts_rl.compile.jit import Array, Record, copy_bytes, local
from mcts_rl.errors import EnvError
from mcts_rl.games.rules import faults
from mcts_rl.games.rules.action_kernels import action_decoder, action_sampler
from mcts_rl.games.rules.layout import LONGEST_REWIND
from mcts_rl.games.rules.scope import Scope, ints_at, record_at
from mcts_rl.search.protocols import ENDED, player_bits


def _stepper(scope: Scope) -> Any:
    layout = scope.layout
    step = scope.own["step"]
    decode = action_decoder(scope)
    players = layout.players
    most = min(layout.max_return, np.finfo(float).max)
    cancels = players == 2 and layout.zero_sum
    new_room = local(np.dtype([("action", layout.action)]))

    def advance(
        state: Record, params: Record, space: Record, chance: Record, index: int, rewards: Array
    ) -> int:
        for player in range(players):
            rewards[player] = 0.0
        action = decode(state, params, space, index, new_room())
        player = whole(step(state.own, params, action, generator_over(chance), rewards))
        if not ENDED <= player < players:
            raise EnvError(faults.NO_PLAYER)
        for each in range(players):
            if not abs(rewards[each]) <= most:
                raise EnvError(faults.BAD_REWARD)
        if cancels and abs(rewards[0] + rewards[players - 1]) > 1e-9 * abs(rewards[0]):
            raise EnvError(faults.NOT_ZERO_SUM)
        state.steps_left -= 1
        if player == ENDED or state.steps_left == 0:
            state.over = True
            return ENDED
        state.player = player
        return player

    return scope.inlined(advance)


def play_kernels(scope: Scope) -> dict[str, Any]:
    state_at, space_at, params_at = scope.state_at, scope.space_at, scope.params_at
    layout = scope.layout
    advance = _stepper(scope)
    draw = action_sampler(scope)
    players = layout.players
    bits = player_bits(layout.players)
    size = layout.state.itemsize
    paid = np.dtype([("values", np.float64, (players,))])
    rewards_at = record_at(paid)
    new_rewards = local(paid)
    new_state = local(record_type(layout.state))
    generators = np.dtype([(name, layout.space[name]) for name in ("rng", "chance")])
    new_generators = local(record_type(generators))
    generator_bytes = generators.itemsize
    most = layout.max_return * (1 + 1e-9)

    def step(state: int, params: int, space: int, number: int, out: int) -> int:
        own, rewards = space_at(space), rewards_at(out).values
        return advance(state_at(state), params_at(params), own, own.chance, number, rewards)

    def rollout(state: int, params: int, space: int, number: int, out: int) -> int:
        """It works on copies on the stack, which the compiler can keep in registers."""
        own, record, drawn = space_at(space), new_state(), new_generators()
        copy_bytes(record, state_at(state), size)
        copy_bytes(drawn, own, generator_bytes)
        rewards, returns = new_rewards().values, new_rewards().values
        for each in range(players):
            returns[each] = 0.0
        count, discount, gamma, player = 0, 1.0, own.gamma, np.int64(record.player)
        while count < number and player != ENDED:
            index = draw(record, params_at(params), own, drawn.rng)
            ints_at(out)[count] = index << bits | player
            player = advance(record, params_at(params), own, drawn.chance, index, rewards)
            for each in range(players):
                returns[each] += discount * rewards[each]
            count, discount = count + 1, discount * gamma
        for each in range(players):
            if not abs(returns[each]) <= most:
                raise EnvError(faults.BAD_REWARD)
            own.returns[each] = returns[each]
        own.discount = discount
        copy_bytes(state_at(state), record, size)
        copy_bytes(own, drawn, generator_bytes)
        return count

    return {"step": step, "rollout": rollout}


def state_kernels(scope: Scope) -> dict[str, Any]:
    state_at, space_at, params_at = scope.state_at, scope.space_at, scope.params_at
    players = scope.layout.players
    writable_at = record_at(scope.layout.params)
    values_at = record_at([("values", np.float64, (players,))])
    begin, redraw, guess = map(scope.own.__getitem__, ("start", "resample_hidden", "heuristic"))

    def start(state: int, params: int, space: int, number: int, out: int) -> int:
        rng = generator_over(space_at(space).chance)
        player = whole_or_zero(begin(state_at(state).own, writable_at(params), rng))
        if not 0 <= player < players:
            raise EnvError(faults.NO_PLAYER)
        state_at(state).player = player
        return player

    def resample(state: int, params: int, space: int, number: int, out: int) -> int:
        record, rng = state_at(state), generator_over(space_at(space).chance)
        nothing(redraw(record.own, params_at(params), np.int64(record.player), rng))
        return 0

    def heuristic(state: int, params: int, space: int, number: int, out: int) -> int:
        values = values_at(out).values
        for player in range(players):
            values[player] = 0.0
        nothing(guess(state_at(state).own, params_at(params), values))
        for player in range(players):
            if not math.isfinite(values[player]):
                raise EnvError(faults.BAD_HEURISTIC)
        return 0

    go_back = scope.own["rewind"]
    actions_at = record_at([("all", np.int32, (LONGEST_REWIND,))])

    def rewind(state: int, params: int, space: int, number: int, out: int) -> int:
        record = state_at(state)
        count, first = go_back(record.own, params_at(params), actions_at(out).all)
        if not (0 <= first < players and 0 <= count <= LONGEST_REWIND):
            raise EnvError(faults.BAD_REWIND)
        record.player, record.steps_left = first, record.steps_left + count
        return whole(count)

    return {"start": start, "resample": resample, "rewind": rewind, "heuristic": heuristic}

"""A policy and value network as search asks it.

Every network reads one float32 vector: the observation's D numbers, then 1 for each legal action,
then the player to move.
"""

import functools
import math
from collections.abc import Sequence
from types import ModuleType
from typing import Any

import numpy as np

from mcts_rl.compile.jit import Array, prepare
from mcts_rl.errors import PriorError, SettingError
from mcts_rl.games.game import Game, title
from mcts_rl.priors.fast_network import FastNetwork, judge_inputs, lay_out
from mcts_rl.priors.network_file import FAST, Judge, NetworkPrior, fast_layers
from mcts_rl.priors.reading import as_numbers


def torch_modules() -> ModuleType:
    try:
        from mcts_rl.priors import modules
    except ModuleNotFoundError as error:
        if error.name != "torch":
            raise
        raise SettingError("this needs torch; run: pip install 'mcts-rl[neural]'") from error
    return modules


def bits_of(game: Game) -> Array:
    """int32 [2, D]."""
    if (bits := game.observed_bits) is None:
        raise PriorError(f"a network cannot read the board of {game.name}; give it `observed_bits`")
    return np.reshape(bits, (2, -1)).astype(np.int32)


class Network:
    """A prior that is known to fit an environment, with working space for one search."""

    def __init__(self, prior: NetworkPrior, bits: Array | None = None) -> None:
        self.prior, self.architecture = prior, prior.architecture
        self.bits = bits = np.zeros((2, 0), np.int32) if bits is None else bits
        self.fast: FastNetwork | None = None
        self._last: tuple[bytes, Array, float] = b"", np.zeros(0), 0.0
        if prior.architecture.kind == FAST:
            self.fast = lay_out(fast_layers(prior), prior.architecture.is_for_board, bits)
            self.judge: Judge = functools.partial(_judge_fast, self.fast)
            prepare(judge_inputs, self.fast, self.fast.first, self.fast.first, self.fast.sums)
        else:
            self.judge = torch_modules().judge_of(torch_modules().module_of(prior))

    def checked(self, inputs: Array) -> tuple[Array, Array]:
        logits, values = self.judge(inputs)
        if not math.isfinite(logits.sum() + values.sum()):
            raise PriorError(
                f"{self.prior.source} gave a NaN or an infinity; check that observations are finite"
            )
        return logits, values

    def check_size(self, size: int) -> None:
        if size != (wanted := math.prod(self.architecture.observation)):
            raise PriorError(
                f"{self.prior.source} is for observations of {wanted} numbers, not {size}; "
                "train one with the same options and wrappers"
            )

    def inputs(self, observation: Any, legal: Sequence[int] | Array, player: int) -> Array:
        numbers, inputs = as_numbers(observation), np.zeros(self.architecture.inputs, np.float32)
        self.check_size(size := len(numbers))
        inputs[:size], inputs[size:][list(legal)], inputs[-1] = numbers, 1, player
        return inputs

    def opinion(self, observation: Any, legal: Sequence[int], player: int) -> tuple[Array, float]:
        """The probability of each `legal` action, and the mover's value."""
        inputs = self.inputs(observation, legal, player)
        if inputs.tobytes() != self._last[0]:
            logits, values = self.checked(inputs[None])
            self._last = inputs.tobytes(), softmax(logits[0, list(legal)]), float(values[0])
        return self._last[1:]


def softmax(logits: Array) -> Array:
    weights = np.exp(logits.astype(np.float64) - logits.max())
    return weights / weights.sum()


def _judge_fast(network: FastNetwork, inputs: Array) -> tuple[Array, Array]:
    logits = np.empty((len(inputs), network.third.shape[1] - 1), np.float32)
    judge_inputs(network, inputs, logits, values := np.empty(len(inputs), np.float32))
    return logits, values


def for_game(prior: NetworkPrior, game: Game) -> Network:
    """Of a game's options, only the board's size and the number of actions must be the same."""
    shape = prior.architecture
    sizes = np.asarray(game.observed_bits).shape[1:], game.action_count
    if prior.env != game.name or (shape.observation, shape.actions) != sizes:
        raise PriorError(
            f"{prior.source} is for {title(prior.env, prior.options)}, not {game.title}; "
            "train one for this game"
        )
    return Network(prior, bits_of(game))

"""A policy and value network as search asks it.

A convolutional network reads `planes`. Every other reads one float32 vector: the observation's D
numbers, then 1 for each legal action, then the player to move.
"""

import dataclasses
import functools
import math
from collections.abc import Sequence
from types import ModuleType
from typing import Any

import numba
import numpy as np

from mcts_rl.compile.jit import Array, address, caller, padded_zeros, prepare
from mcts_rl.compile.pinning import pin
from mcts_rl.errors import PriorError, SettingError
from mcts_rl.games.game import Game
from mcts_rl.priors import convolution, fast_network, prior_file
from mcts_rl.priors.convolution import Convolution, judge_planes, judge_rows
from mcts_rl.priors.fast_network import FastNetwork, judge_board, judge_inputs, lay_out
from mcts_rl.priors.network_file import CONVOLUTIONAL, FAST, Judge, NetworkPrior, fast_layers
from mcts_rl.priors.planes import PLANES, check_readable, new_reader, no_reader
from mcts_rl.priors.reading import as_numbers

_JUDGE = numba.float64(
    numba.int64, numba.uint8[::1], numba.int64, numba.int32[::1], numba.int64, numba.float32[::1]
)
call_judge = caller(_JUDGE)  # so that a search without a network never compiles one


def torch_modules() -> ModuleType:
    try:
        from mcts_rl.priors import modules
    except ModuleNotFoundError as error:
        if error.name != "torch":
            raise
        raise SettingError("this needs torch; run: pip install torch") from error
    return modules


def bits_of(game: Game) -> Array:
    """int32 [2, D]."""
    if (bits := game.observed_bits) is None:
        raise PriorError(f"a network cannot read the board of {game.name}; give it `observed_bits`")
    return np.reshape(bits, (2, -1)).astype(np.int32)


class Network:
    """A prior that is known to fit an environment, with working space for one search."""

    def __init__(self, prior: NetworkPrior, game: Game | None = None) -> None:
        self.prior = prior
        self.architecture = prior.architecture
        self.bits = bits = np.zeros((2, 0), np.int32) if game is None else bits_of(game)
        self.convolution: Convolution | None = None
        self.fast: FastNetwork | None = None
        self._last: tuple[bytes, Array, float] = b"", np.zeros(0), 0.0
        if prior.architecture.kind == FAST:
            self.fast = lay_out(fast_layers(prior), prior.architecture.is_for_board, bits)
            self.judge: Judge = functools.partial(_judge_fast, self.fast)
            prepare(judge_inputs, self.fast, self.fast.first, self.fast.first, self.fast.sums)
        elif prior.architecture.kind == CONVOLUTIONAL:
            reader = no_reader() if game is None else new_reader(game, bits)
            self.convolution = convolution.lay_out(prior, reader)
            self.judge = functools.partial(_judge_rows, self.convolution, self.architecture.actions)
        else:
            self.judge = torch_modules().judge_of(torch_modules().module_of(prior))

    @property
    def needs_torch(self) -> bool:
        return self.fast is None and self.convolution is None

    def compiled(self) -> tuple[int, Any, Array]:
        """For one thread's `call_judge`: the kernel's address, a pinned network and its logits."""
        if self.fast is not None:
            fast = pin(fast_network.with_own_space(self.fast))
            return address(judge_board, _JUDGE), fast, fast.sums
        assert self.convolution is not None
        own = convolution.with_own_space(self.convolution)
        logits = self.architecture.actions + 1
        return address(judge_planes, _JUDGE), pin(own), padded_zeros(logits, np.float32)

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
        numbers = as_numbers(observation)
        inputs = np.zeros(self.architecture.inputs, np.float32)
        self.check_size(size := len(numbers))
        inputs[:size] = numbers
        inputs[size:][list(legal)] = 1
        inputs[-1] = player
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


def _judge_rows(network: Convolution, actions: int, inputs: Array) -> tuple[Array, Array]:
    judge_rows(network, inputs, answers := np.empty(inputs.shape, np.float32))
    return answers[:, :actions], answers[:, -1]


def for_game(prior: NetworkPrior, game: Game) -> Network:
    """Of a game's options, only the board's size and the number of actions must be the same.

    A convolutional network fits any.
    """
    if prior.env == game.name and prior.architecture.kind == CONVOLUTIONAL:
        check_readable(game)
        fitted = {"observation": (PLANES, *game.shape), "actions": game.action_count}
        shape = dataclasses.replace(prior.architecture, **fitted)  # type: ignore[arg-type]
        return Network(dataclasses.replace(prior, architecture=shape, options=game.options), game)
    shape = prior.architecture
    sizes = np.asarray(game.observed_bits).shape[1:], game.action_count
    if prior.env != game.name or (shape.observation, shape.actions) != sizes:
        raise prior_file.for_another_game(prior, game.title)
    return Network(prior, game)

"""A policy and value network as it is stored, and as search asks it.

Every network reads one float32 vector: the observation's D numbers, then 1 for each legal action,
then the player to move.
"""

import dataclasses
import functools
import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from types import ModuleType
from typing import Any, TypeAlias

import numpy as np

from mcts_rl.errors import PriorError, SettingError, real_number, whole_number
from mcts_rl.files import PathLike
from mcts_rl.games.game import Game, title
from mcts_rl.jit import Array, prepare
from mcts_rl.models import prior_file
from mcts_rl.models.fast_network import FastNetwork, judge_inputs, lay_out
from mcts_rl.models.observations import as_numbers

FAST, RESIDUAL, CUSTOM = "fast", "residual", "custom"
_VERSION = 1  # of the inputs and the layers

Judge: TypeAlias = Callable[[Array], tuple[Array, Array]]
"""From inputs [B, I] to logits [B, A] and the mover's values [B], all float32."""


def torch_modules() -> ModuleType:
    try:
        from mcts_rl.models import modules
    except ModuleNotFoundError as error:
        if error.name != "torch":
            raise
        raise SettingError("this needs torch; run: pip install 'mcts-rl[neural]'") from error
    return modules


@dataclass(frozen=True)
class Architecture:
    kind: str
    sizes: tuple[int, ...]  # of the two hidden layers, or the blocks and the channels
    observation: tuple[int, ...]  # its shape
    actions: int
    players: int  # with two, values lie from -1 to 1
    gamma: float = 1.0  # the discount in its values

    @property
    def inputs(self) -> int:
        return math.prod(self.observation) + self.actions + 1


@dataclass(frozen=True, eq=False)
class NetworkPrior:
    """Action probabilities and values for one environment. `training` says how it was made."""

    env: str
    options: dict[str, Any]
    training: dict[str, Any]
    architecture: Architecture = field(repr=False)
    tensors: dict[str, Array] = field(repr=False)
    source: str = field(default="the prior", repr=False)  # its name in error messages
    module: Any = field(default=None, repr=False)  # a user's own, whose weights `tensors` are

    def save(self, path: PathLike) -> None:
        """Write one safetensors file, atomically."""
        header = {"model": "network", "env": self.env, "options": self.options}
        header["architecture"] = dataclasses.asdict(self.architecture) | {"version": _VERSION}
        prior_file.write(path, header | {"training": self.training}, self.tensors)


def from_file(path: PathLike, header: dict[str, Any], tensors: dict[str, Array]) -> NetworkPrior:
    stated = header["architecture"]
    if stated["version"] != _VERSION or stated["kind"] not in (FAST, RESIDUAL, CUSTOM):
        raise PriorError(f"{path} holds a newer kind of network; upgrade mcts-rl")
    architecture = Architecture(
        stated["kind"],
        tuple(whole_number("a size", size, 1, 10**4) for size in stated["sizes"]),
        tuple(whole_number("a side", side, 1, 2**24) for side in stated["observation"]),
        whole_number("actions", stated["actions"], 1, 2**24),
        whole_number("players", stated["players"], 1, 2),
        real_number("gamma", stated["gamma"], 1e-6, 1),
    )
    if not all(np.isfinite(tensor).all() for tensor in tensors.values()):
        raise ValueError("a weight is not finite")
    about = str(header["env"]), dict(header["options"]), dict(header["training"])
    prior = NetworkPrior(*about, architecture, tensors, str(path))
    if architecture.kind == FAST:
        _fast_layers(prior)
    return prior


def _fast_layers(prior: NetworkPrior) -> list[Array]:
    """The scales of the inputs and of the value are folded in."""
    shape, tensors = prior.architecture, prior.tensors
    first, second, third = layers = [
        np.vstack([tensors[f"body.{n}.weight"].T, tensors[f"body.{n}.bias"]]).astype(np.float64)
        for n in (0, 2, 4)
    ]
    widths = shape.inputs, *shape.sizes, shape.actions + 1
    if [layer.shape for layer in layers] != [(a + 1, b) for a, b in itertools.pairwise(widths)]:
        raise ValueError("its layers do not fit each other")
    first[:-1] /= tensors["input_spread"][:, None]
    first[-1] -= tensors["input_mean"] @ first[:-1]
    third[:, -1] *= tensors["value_spread"].item()
    third[-1, -1] += tensors["value_mean"].item()
    return [first, second, third]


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
            self.fast = lay_out(_fast_layers(prior), prior.architecture.players == 2, bits)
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
            logits = logits[0, list(legal)].astype(np.float64)
            weights = np.exp(logits - logits.max())
            self._last = inputs.tobytes(), weights / weights.sum(), float(values[0])
        return self._last[1:]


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


def for_env(prior: NetworkPrior, name: str, action_count: int) -> Network:
    if prior.env != name or prior.architecture.players != 1:
        raise PriorError(f"{prior.source} is for {prior.env}, not {name}; train one for it")
    if prior.architecture.actions != action_count:
        raise PriorError(
            f"{prior.source} is for {prior.architecture.actions} actions, not {action_count}; "
            "train one with the same options and wrappers"
        )
    return Network(prior)

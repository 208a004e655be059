"""A policy and value network as it is stored."""

import dataclasses
import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np

from mcts_rl.compile.jit import Array
from mcts_rl.errors import PriorError, real_number, whole_number
from mcts_rl.files import PathLike
from mcts_rl.games.game import LEGAL
from mcts_rl.priors import prior_file
from mcts_rl.priors.planes import PLANES
from mcts_rl.priors.reading import Reading

FAST, RESIDUAL, CONVOLUTIONAL, CUSTOM = _KINDS = "fast", "residual", "convolutional", "custom"
# For a convolutional network:
STEPS = 32  # an activation of 1 is stored as this integer
HIDDEN = 64  # the units that read the whole board
LEAD_UNITS = 8  # its output for a lead as large as the board
_VERSIONS = 1, 2  # of the inputs and the layers. The second has a `reading`

Judge: TypeAlias = Callable[[Array], tuple[Array, Array]]
"""From inputs [B, I] to logits [B, A] and values [B] or [B, P], all float32."""


@dataclass(frozen=True)
class Architecture:
    kind: str
    sizes: tuple[int, ...]  # of the two hidden layers, or the blocks and the channels
    observation: tuple[int, ...]  # its shape
    actions: int
    players: int
    gamma: float = 1.0  # the discount in its values
    heads: tuple[int, ...] = ()  # the outputs for each part, if actions are not listed
    values: int = 1  # the mover's, and then those of the players who follow in their order

    def described(self) -> dict[str, Any]:
        """A field that version 1 lacks is left out while it has its default."""
        later = {"heads": (), "values": 1}
        return {k: x for k, x in dataclasses.asdict(self).items() if x != later.get(k)}

    @property
    def is_for_board(self) -> bool:
        """Then values lie from -1 to 1. Any other environment's are discounted, and of any size."""
        return self.players == 2 and self.gamma == 1

    @property
    def inputs(self) -> int:
        return math.prod(self.observation) + self.actions + 1

    def legal_in(self, inputs: Any) -> Any:
        """For a batch in NumPy or torch: 1 for each legal action, and 0 for the others."""
        if self.kind == CONVOLUTIONAL:
            return (inputs[:, : self.actions] & LEGAL) // LEGAL
        return inputs[:, -1 - self.actions : -1]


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
    reading: dict[str, Any] | None = field(default=None, repr=False)  # beyond the board games

    def save(self, path: PathLike) -> None:
        """Write one safetensors file, atomically."""
        header = {"model": "network", "env": self.env, "options": self.options}
        version = _VERSIONS[self.reading is not None]
        header["architecture"] = self.architecture.described() | {"version": version}
        header |= {} if self.reading is None else {"reading": self.reading}
        prior_file.write(path, header | {"training": self.training}, self.tensors)


def from_file(path: PathLike, header: dict[str, Any], tensors: dict[str, Array]) -> NetworkPrior:
    stated = header["architecture"]
    if stated["version"] not in _VERSIONS or stated["kind"] not in _KINDS:
        raise PriorError(f"{path} holds a newer kind of network; upgrade mcts-rl")
    architecture = Architecture(
        stated["kind"],
        tuple(whole_number("a size", size, 1, 10**4) for size in stated["sizes"]),
        tuple(whole_number("a side", side, 1, 2**24) for side in stated["observation"]),
        whole_number("actions", stated["actions"], 1, 2**24),
        whole_number("players", stated["players"], 1, 1000),
        real_number("gamma", stated["gamma"], 1e-6, 1),
        tuple(whole_number("a head", size, 1, 2**24) for size in stated.get("heads", ())),
        whole_number("values", stated.get("values", 1), 1, 1000),
    )
    reading = Reading(header["reading"]) if "reading" in header else None
    if reading and reading.size != math.prod(architecture.observation):
        raise ValueError("its inputs do not fit its observations")
    if not all(np.isfinite(tensor).all() for tensor in tensors.values()):
        raise ValueError("a weight is not finite")
    weights = [tensor for tensor in tensors.values() if tensor.ndim > 1]
    zeros = sum(tensor.size - np.count_nonzero(tensor) for tensor in weights)
    if architecture.kind != CUSTOM and 4 * zeros > sum(tensor.size for tensor in weights):
        raise ValueError("its weights are largely zeros")  # for files without a checksum
    about = str(header["env"]), dict(header["options"]), dict(header["training"])
    prior = NetworkPrior(
        *about, architecture, tensors, str(path), None, reading.details if reading else None
    )
    if architecture.kind == FAST:
        fast_layers(prior)
    if architecture.kind == CONVOLUTIONAL:
        _check_convolutions(prior)
    return prior


def _check_convolutions(prior: NetworkPrior) -> None:
    """Compiled code trusts these shapes."""
    blocks, channels = prior.architecture.sizes
    shapes = {f"layers.{n + 1}": (channels, channels, 3, 3) for n in range(2 * blocks)}
    shapes |= {"layers.0": (channels, PLANES, 3, 3), "cells": (2, channels, 1, 1)}
    wanted = shapes | {"hidden": (HIDDEN, channels), "outputs": (3, HIDDEN)}
    found: dict[str, Any] = {"pooling.weight": (channels, channels)}
    for name, shape in wanted.items():
        found |= {f"{name}.weight": shape, f"{name}.bias": shape[:1]}
    is_whole = found == {name: t.shape for name, t in prior.tensors.items() if t.dtype == "f4"}
    if not is_whole or channels % 8 or channels < PLANES:
        raise ValueError("its layers do not fit each other")


def fast_layers(prior: NetworkPrior) -> list[Array]:
    """The scales of the inputs and of the value are folded in."""
    shape = prior.architecture
    tensors = prior.tensors
    first, second, third = layers = [
        np.vstack([tensors[f"body.{n}.weight"].T, tensors[f"body.{n}.bias"]]).astype(np.float64)
        for n in (0, 2, 4)
    ]
    widths = shape.inputs, *shape.sizes, shape.actions + shape.values
    if [layer.shape for layer in layers] != [(a + 1, b) for a, b in itertools.pairwise(widths)]:
        raise ValueError("its layers do not fit each other")
    first[:-1] /= tensors["input_spread"][:, None]
    first[-1] -= tensors["input_mean"] @ first[:-1]
    third[:, shape.actions :] *= tensors["value_spread"].item()
    third[-1, shape.actions :] += tensors["value_mean"].item()
    return [first, second, third]

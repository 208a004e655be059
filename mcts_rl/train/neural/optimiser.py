"""AdamW, with Muon (Jordan and others 2024) for the matrices of a board's network.

Muon steps along the orthogonal matrix nearest to the momentum, and so learns more from each batch.
Torch's own takes no convolutions, and works in a precision that most CPUs lack.
"""

import math

import numpy as np
import torch
from torch import Tensor

from mcts_rl.compile.jit import Array

_DECAY = 0.03
_MATRIX_DECAY = 0.01
_MOMENTUM = 0.95
_ADAM_MOMENTS = ("step", "exp_avg", "exp_avg_sq")
_ADAM_SIZE = 0.2  # the root mean square of its steps, so that one rate serves both
_QUINTIC = 3.4445, -4.775, 2.0315


def _orthogonalised(matrix: Tensor) -> Tensor:
    """Newton and Schulz's iteration, which brings every singular value near 1."""
    if len(matrix) > matrix.shape[1]:
        return _orthogonalised(matrix.T).T
    a, b, c = _QUINTIC
    matrix = matrix / (matrix.norm() + 1e-7)
    for _ in range(5):
        gram = matrix @ matrix.T
        matrix = matrix.addmm(gram.addmm(gram, gram, beta=b, alpha=c), matrix, beta=a)
    return matrix


class Optimiser:
    def __init__(self, weights: list[Tensor], uses_muon: bool) -> None:
        self._matrices = [w for w in weights if uses_muon and w.ndim > 1 and len(w) > 4]
        self._momenta = [torch.zeros_like(matrix) for matrix in self._matrices]
        self._others = [w for w in weights if all(w is not matrix for matrix in self._matrices)]
        self._adam = torch.optim.AdamW(self._others, weight_decay=_DECAY, fused=True)

    @torch.no_grad()
    def step(self, rate: float) -> None:
        self._adam.param_groups[0]["lr"] = rate
        self._adam.step()
        for matrix, momentum in zip(self._matrices, self._momenta, strict=True):
            assert matrix.grad is not None
            momentum.lerp_(matrix.grad, 1 - _MOMENTUM)
            way = _orthogonalised(matrix.grad.lerp(momentum, _MOMENTUM).flatten(1))
            size = rate * _ADAM_SIZE * math.sqrt(max(way.shape))
            matrix.mul_(1 - rate * _MATRIX_DECAY).sub_(way.reshape(matrix.shape), alpha=size)

    def moments(self) -> dict[str, Array]:
        found = {f"{index}/momentum": momentum for index, momentum in enumerate(self._momenta)}
        for index, state in self._adam.state_dict()["state"].items():
            found |= {f"{index}/{name}": state[name] for name in _ADAM_MOMENTS}
        return {name: np.array(moment.cpu().numpy(), order="C") for name, moment in found.items()}

    def restore(self, moments: dict[str, Array]) -> None:
        def read(index: int, name: str, like: Tensor) -> Tensor:
            moment = torch.tensor(moments[f"{index}/{name}"])
            if name == "step":
                return moment
            if moment.shape != like.shape:
                raise ValueError("its optimiser does not fit its network")
            # Fused AdamW needs each moment to have the memory layout of its weight.
            return torch.empty_like(like).copy_(moment)

        for index, momentum in enumerate(self._momenta):
            momentum.copy_(read(index, "momentum", momentum))
        state = {
            index: {name: read(index, name, weight) for name in _ADAM_MOMENTS}
            for index, weight in enumerate(self._others)
            if f"{index}/step" in moments
        }
        self._adam.load_state_dict(self._adam.state_dict() | {"state": state})

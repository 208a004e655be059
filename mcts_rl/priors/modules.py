"""The networks in torch. Each maps inputs [B, I] to logits [B, A] and values [B] or [B, P]."""

import copy
import math
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from mcts_rl.compile.jit import Array
from mcts_rl.errors import PriorError, SettingError, in_callers_terms, unknown
from mcts_rl.priors.network_file import (
    CONVOLUTIONAL,
    CUSTOM,
    FAST,
    HIDDEN,
    LEAD_UNITS,
    RESIDUAL,
    STEPS,
    Architecture,
    Judge,
    NetworkPrior,
)
from mcts_rl.priors.planes import PLANES
from mcts_rl.priors.prior_file import damaged

_DEVICES = ("auto", "cpu", "cuda", "mps")


def device_named(name: str) -> torch.device:
    if name not in _DEVICES:
        raise unknown("device", name, _DEVICES)
    present = {"cuda": torch.cuda.is_available(), "mps": torch.mps.is_available(), "cpu": True}
    if name != "auto" and not present[name]:
        on_cpu = in_callers_terms('device="cpu"', "--device cpu")
        raise SettingError(f"torch finds no {name} device here; give {on_cpu}")
    return torch.device(next(filter(present.get, present)) if name == "auto" else name)


class Fast(nn.Module):
    input_mean: Tensor
    input_spread: Tensor
    value_mean: Tensor
    value_spread: Tensor

    def __init__(self, shape: Architecture) -> None:
        super().__init__()
        first, second = shape.sizes
        self.squashes = shape.is_for_board
        self.actions = shape.actions
        self.body = nn.Sequential(
            *(nn.Linear(shape.inputs, first), nn.ReLU(), nn.Linear(first, second), nn.ReLU()),
            nn.Linear(second, shape.actions + shape.values),
        )
        for name, size in (("input", shape.inputs), ("value", 1)):
            self.register_buffer(f"{name}_mean", torch.zeros(size))
            self.register_buffer(f"{name}_spread", torch.ones(size))

    def forward(self, inputs: Tensor) -> tuple[Tensor, Tensor]:
        outputs = self.body((inputs - self.input_mean) / self.input_spread)
        values = outputs[:, self.actions :].squeeze(1) * self.value_spread + self.value_mean
        return outputs[:, : self.actions], values.tanh() if self.squashes else values


def _convolution(before: int, after: int, side: int = 3) -> nn.Module:
    return nn.Sequential(
        nn.Conv2d(before, after, side, padding=side // 2, bias=False), nn.BatchNorm2d(after)
    )


class Residual(nn.Module):
    """Beside the pieces, its planes are the legal cells, the player, and the board itself."""

    def __init__(self, shape: Architecture) -> None:
        super().__init__()
        blocks, channels = shape.sizes
        _, *self.board = shape.observation
        self.cells = math.prod(self.board)
        self.by_cell = shape.actions >= self.cells
        self.stem = _convolution(5, channels)
        self.blocks = nn.ModuleList(
            nn.Sequential(
                _convolution(channels, channels), nn.ReLU(), _convolution(channels, channels)
            )
            for _ in range(blocks)
        )
        self.cell_logits = nn.Conv2d(channels, 1, 1)
        self.summary = nn.Sequential(
            *(_convolution(channels, 4, 1), nn.ReLU(), nn.Flatten()),
            *(nn.Linear(4 * self.cells, 64), nn.ReLU(), nn.Linear(64, shape.actions + 1)),
        )

    def forward(self, inputs: Tensor) -> tuple[Tensor, Tensor]:
        cells = self.cells
        ones = torch.ones_like(inputs[:, : self.cells])
        legal = inputs[:, 2 * cells : 3 * cells] if self.by_cell else ones
        planes = torch.cat([inputs[:, : 2 * cells], legal, ones * inputs[:, -1:], ones], 1)
        planes = planes.unflatten(1, (5, *self.board)).contiguous(memory_format=torch.channels_last)
        hidden = self.stem(planes).relu()
        for block in self.blocks:
            hidden = (hidden + block(hidden)).relu()
        outputs = self.summary(hidden)
        logits = outputs[:, :-1]
        if self.by_cell:
            local = self.cell_logits(hidden).flatten(1)
            logits = logits + nn.functional.pad(local, (0, logits.shape[1] - cells))
        return logits, outputs[:, -1].tanh()


class Convolutional(nn.Module):
    """A residual tower for a board of any size, which reads rows of `priors.planes`.

    Activations are clipped, so that they fit a byte. The middle block also sees the mean of each
    channel (Wu 2019). The value is tanh(certainty * (lead - komi)), which serves any komi
    (Morandin and others 2019).
    """

    def __init__(self, shape: Architecture) -> None:
        super().__init__()
        blocks, channels = shape.sizes
        _, *self.board = shape.observation
        self.actions = shape.actions
        self.middle = blocks | 1
        inputs = [PLANES] + [channels] * (2 * blocks)
        self.layers = nn.ModuleList(nn.Conv2d(size, channels, 3, padding=1) for size in inputs)
        self.pooling = nn.Linear(channels, channels, bias=False)
        self.cells = nn.Conv2d(channels, 2, 1)
        self.hidden = nn.Linear(channels, HIDDEN)
        self.outputs = nn.Linear(HIDDEN, 3)

    def forward(self, inputs: Tensor) -> tuple[Tensor, Tensor]:
        logits, odds, _, _ = self.predict(inputs)
        return logits, odds.tanh()

    def predict(self, inputs: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """The logits, the value and each cell's owner before their tanh, and the lead."""
        cells = math.prod(self.board)
        top = 127 / STEPS
        bits = torch.arange(PLANES, dtype=inputs.dtype, device=inputs.device)
        planes = (inputs[:, :cells, None] >> bits & 1).unflatten(1, self.board)
        trunk = self.layers[0](planes.permute(0, 3, 1, 2).float())
        for index in range(1, len(self.layers), 2):
            seen = nn.functional.hardtanh(trunk, 0, top)
            inner = self.layers[index](seen)
            if index == self.middle:
                inner = inner + self.pooling(_means(seen))[:, :, None, None]
            trunk = trunk + self.layers[index + 1](nn.functional.hardtanh(inner, 0, top))
        seen = nn.functional.hardtanh(trunk, 0, top)
        logits, owners = self.cells(seen).flatten(2).float().unbind(1)
        with torch.autocast(inputs.device.type, enabled=False):
            beyond, lead, certainty = self.outputs(self.hidden(_means(seen).float()).relu()).T
        odds = (lead - inputs[:, -1] / 2 * LEAD_UNITS / cells) * nn.functional.softplus(certainty)
        return torch.cat([logits, beyond[:, None]], 1)[:, : self.actions], odds, owners, lead


def _means(planes: Tensor) -> Tensor:
    """Each channel's mean. Permuting first keeps the tensors and their gradients channels-last."""
    return planes.permute(0, 2, 3, 1).mean((1, 2))


class _Custom(nn.Module):
    """A user's module, which sees only the observations."""

    def __init__(self, shape: Architecture, own: nn.Module) -> None:
        super().__init__()
        self.shape = shape
        self.own = own

    def forward(self, inputs: Tensor) -> tuple[Tensor, Tensor]:
        shape = self.shape
        count = len(inputs)
        given = self.own(inputs[:, : math.prod(shape.observation)].unflatten(1, shape.observation))
        parts = given if isinstance(given, tuple | list) else [given]
        found = [tuple(getattr(part, "shape", ())) for part in parts]
        ends = [(shape.values,), *[(), (1,)] * (shape.values <= 2)]
        if found not in ([(count, shape.actions), (count, *last)] for last in ends):
            raise PriorError(
                f"for {count} observations the module returned shapes {found}; it must return "
                f"logits of {(count, shape.actions)} and values of {(count, *ends[-1])}"
            )
        values = given[1].reshape(count, -1)
        if values.shape[1] < shape.values:  # the mover's, where two play at zero sum
            values = torch.cat([values, -values], 1)
        return given[0], values.squeeze(1)


def new_module(shape: Architecture, own: nn.Module | None = None) -> nn.Module:
    """A user's module is copied, so that theirs stays as it was."""
    if own is not None:
        return _Custom(shape, copy.deepcopy(own))
    return {FAST: Fast, RESIDUAL: Residual, CONVOLUTIONAL: Convolutional}[shape.kind](shape)


def module_of(prior: NetworkPrior) -> nn.Module:
    if prior.architecture.kind == CUSTOM and prior.module is None:
        raise PriorError(
            f"{prior.source} holds the weights of your own module; "
            "read it in Python with mcts_rl.load_prior(path, module=YourModule())"
        )
    try:
        with torch.random.fork_rng([]):
            module = new_module(prior.architecture, prior.module)
        module.load_state_dict({name: torch.tensor(t) for name, t in prior.tensors.items()})
    except (RuntimeError, ValueError) as error:
        cause = " ".join(str(error).split())[:200]
        if prior.module is not None:
            raise PriorError(
                f"{prior.source} does not fit this module ({cause}); give one with the layers "
                "that it was trained with"
            ) from error
        raise damaged(prior.source, cause) from error
    return module


def tensors_of(module: nn.Module) -> dict[str, Array]:
    return {name: np.array(t.cpu().numpy(), order="C") for name, t in module.state_dict().items()}


def judge_of(module: nn.Module) -> Judge:
    device = next((t.device for t in module.state_dict().values()), torch.device("cpu"))

    def judge(inputs: Array) -> Any:
        with torch.inference_mode():
            outputs = module(torch.from_numpy(inputs).to(device))
        return tuple(np.ascontiguousarray(part.float().cpu().numpy()) for part in outputs)

    module.eval()
    return judge

"""A network under training, with its optimiser."""

import contextlib
import math
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import torch

from mcts_rl.compile.jit import Array
from mcts_rl.errors import PriorError, SettingError
from mcts_rl.priors import modules
from mcts_rl.priors.network_file import (
    CONVOLUTIONAL,
    CUSTOM,
    LEAD_UNITS,
    Architecture,
    NetworkPrior,
)
from mcts_rl.rng import draw_seed
from mcts_rl.train.neural.examples import Examples
from mcts_rl.train.neural.normalisation import add_normalisation, folded
from mcts_rl.train.neural.optimiser import Optimiser

_WARM_UP = 0.02  # the share of the run in which the learning rate rises
_FINAL_RATE = 0.01  # the share of the rate that is left at the end
_FLOOR = 1e-3  # added to the probability of an action whose target is negative
_OWNER_WEIGHT, _LEAD_WEIGHT = 1.5, 0.1  # beside the value's 1


def _outcome_loss(
    odds: torch.Tensor, owners: torch.Tensor, lead: torch.Tensor, targets: torch.Tensor
) -> torch.Tensor:
    """The cross-entropies of the value and of the owners, and Huber's loss of the lead."""
    functional = torch.nn.functional
    is_known = targets.isfinite()
    targets = targets.nan_to_num()
    cross_entropy = functional.binary_cross_entropy_with_logits
    value = cross_entropy(2 * odds, (1 + targets[:, 0]) / 2, is_known[:, 0].float())
    owned = cross_entropy(2 * owners, (1 + targets[:, 2:]) / 2)
    missed = functional.huber_loss(lead * is_known[:, 1], targets[:, 1] * LEAD_UNITS)
    return value + _OWNER_WEIGHT * owned + _LEAD_WEIGHT * missed


class Learner:
    """All of a run's randomness comes from `generator`."""

    def __init__(
        self,
        shape: Architecture,
        own: Any,
        earlier: NetworkPrior | None,
        device: str,
        generator: np.random.Generator,
    ) -> None:
        self.shape = shape
        self.generator = generator
        self._device = modules.device_named(device)
        with self._seeded():
            module = modules.module_of(earlier) if earlier else modules.new_module(shape, own)
        self._is_new = earlier is None
        if isinstance(module, modules.Convolutional):
            add_normalisation(module, is_trained=not self._is_new)
        self.module = module.to(self._device)
        weights: list[torch.Tensor] = [w for w in module.parameters() if w.requires_grad]
        if not weights:
            raise SettingError("the module has no parameters to train; unfreeze or add some")
        is_ours = shape.is_for_board and shape.kind != CUSTOM
        self.optimiser = Optimiser(weights, is_ours)
        self._has_owners = shape.kind == CONVOLUTIONAL
        self._rate = 1e-2 if is_ours else 3e-3
        # bfloat16 is twice as quick where the processor has it, and fine enough from -1 to 1.
        abilities: Any = getattr(torch.cpu, "get_capabilities", dict)()
        self._uses_bfloat16 = (
            is_ours and abilities.get("avx512_bf16", False) and self._device.type == "cpu"
        )

    @contextlib.contextmanager
    def _seeded(self) -> Iterator[None]:
        """Seed torch for a while. On a GPU, dropout draws from that device's own generator."""
        device = self._device
        gpus = [] if device.type == "cpu" else [device]
        seed = draw_seed(self.generator)
        with torch.random.fork_rng(gpus, device_type=device.type):
            torch.default_generator.manual_seed(seed)
            if gpus:
                getattr(torch, device.type).manual_seed(seed)
            yield

    def calibrate(self, inputs: Array, returns: Array) -> None:
        """Scale a new fast network to an environment's observations and rewards."""
        if self._is_new and isinstance(self.module, modules.Fast):
            returns = returns[np.isfinite(returns)]  # of all players alike
            for name, numbers in (("input", inputs), ("value", returns[:, None])):
                if len(numbers):
                    spread = np.where(numbers.std(0) > 1e-6, numbers.std(0), 1)
                    self.module.get_buffer(f"{name}_mean").copy_(torch.tensor(numbers.mean(0)))
                    self.module.get_buffer(f"{name}_spread").copy_(torch.tensor(spread))

    def learn(
        self, batches: Iterable[tuple[Examples, float]], pace: float = 1.0
    ) -> tuple[float, float]:
        """Each batch comes with the share of the run that is done. Return the two mean losses.

        `pace` scales the learning rate.
        """
        totals = torch.zeros(2, device=self._device)
        count = 0
        self.module.train()
        with self._seeded():
            for batch, done in batches:
                fall = max((1 + math.cos(math.pi * done)) / 2, _FINAL_RATE)
                losses = self._losses(batch)
                self.module.zero_grad()
                losses.sum().backward()
                self.optimiser.step(pace * self._rate * min(0.1 + done / _WARM_UP, fall))
                totals, count = totals + losses.detach(), count + 1
        policy, value = (totals / count).tolist()
        if not math.isfinite(policy + value):
            raise PriorError("training met a NaN; check that observations and rewards are finite")
        return policy, value

    def _losses(self, batch: Examples) -> torch.Tensor:
        inputs, policy, targets = (torch.from_numpy(part).to(self._device) for part in batch)
        with torch.autocast("cpu", torch.bfloat16, enabled=self._uses_bfloat16):
            ask = self.module.predict if self._has_owners else self.module
            logits, values, *others = (part.float() for part in ask(inputs))  # type: ignore[operator]
        legal = self.shape.legal_in(inputs)
        heads = (logits + (legal - 1) * 1e9).split(self.shape.heads or self.shape.actions, 1)
        logs = torch.cat([head.log_softmax(1) for head in heads], 1)
        if batch.policy.min() < 0:  # or such a target would push a probability down without end
            logs = torch.where(policy < 0, (logs.exp() + _FLOOR).log(), logs)
        surprise = -(policy * logs).sum(1)
        if self._has_owners:
            return torch.stack(
                [surprise.mean(), _outcome_loss(values, others[0], others[1], targets)]
            )
        errors = (values - targets.nan_to_num()) * targets.isfinite()
        errors = errors / getattr(self.module, "value_spread", 1.0)
        return torch.stack([surprise.mean(), errors.square().mean()])

    def tensors(self) -> dict[str, Array]:
        """For a prior."""
        own = self.module
        return modules.tensors_of(folded(own) if isinstance(own, modules.Convolutional) else own)

    def state(self) -> dict[str, Array]:
        """For a checkpoint."""
        return modules.tensors_of(self.module)

    def restore(self, state: dict[str, Array], moments: dict[str, Array]) -> None:
        self.module.load_state_dict({name: torch.tensor(t) for name, t in state.items()})
        self.optimiser.restore(moments)

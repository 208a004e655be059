"""A network under training, with its optimiser."""

import contextlib
import math
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import torch

from mcts_rl.errors import PriorError, SettingError
from mcts_rl.jit import Array
from mcts_rl.models import modules
from mcts_rl.models.networks import CUSTOM, Architecture, NetworkPrior
from mcts_rl.rng import draw_seed
from mcts_rl.train.neural.examples import Examples

_DECAY, _WARM_UP, _FINAL_RATE = 0.03, 0.02, 0.01  # the last two are shares of the run and the rate
_MOMENTS = ("step", "exp_avg", "exp_avg_sq")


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
        self.shape, self.generator, self._device = shape, generator, modules.device_named(device)
        with self._seeded():
            module = modules.module_of(earlier) if earlier else modules.new_module(shape, own)
        self.module, self._is_new = module.to(self._device), earlier is None
        self._weights = [weight for weight in module.parameters() if weight.requires_grad]
        if not self._weights:
            raise SettingError("the module has no parameters to train")
        self._optimiser = torch.optim.AdamW(self._weights, weight_decay=_DECAY, fused=True)
        # Twice as quick where the processor has it, and fine enough for values from -1 to 1.
        abilities: Any = getattr(torch.cpu, "get_capabilities", dict)()
        is_ours = shape.players == 2 and shape.kind != CUSTOM
        self._halves = (
            is_ours and abilities.get("avx512_bf16", False) and self._device.type == "cpu"
        )

    @contextlib.contextmanager
    def _seeded(self) -> Iterator[None]:
        with torch.random.fork_rng([]):
            torch.default_generator.manual_seed(draw_seed(self.generator))
            yield

    def calibrate(self, inputs: Array, returns: Array) -> None:
        """Scale a new fast network to an environment's observations and rewards."""
        if self._is_new and isinstance(self.module, modules.Fast):
            returns = returns[np.isfinite(returns)]
            for name, numbers in (("input", inputs), ("value", returns[:, None])):
                if len(numbers):
                    spread = np.where(numbers.std(0) > 1e-6, numbers.std(0), 1)
                    self.module.get_buffer(f"{name}_mean").copy_(torch.tensor(numbers.mean(0)))
                    self.module.get_buffer(f"{name}_spread").copy_(torch.tensor(spread))

    def learn(self, batches: Iterable[tuple[Examples, float]], rate: float) -> tuple[float, float]:
        """Each batch comes with the share of the run that is done. Return the two mean losses."""
        totals, count = torch.zeros(2, device=self._device), 0
        self.module.train()
        with self._seeded():
            for batch, done in batches:
                fall = max((1 + math.cos(math.pi * done)) / 2, _FINAL_RATE)
                self._optimiser.param_groups[0]["lr"] = rate * min(0.1 + done / _WARM_UP, fall)
                losses = self._losses(batch)
                self._optimiser.zero_grad()
                losses.sum().backward()
                self._optimiser.step()
                totals, count = totals + losses.detach(), count + 1
        policy, value = (totals / count).tolist()
        if not math.isfinite(policy + value):
            raise PriorError("training met a NaN; check that observations and rewards are finite")
        return policy, value

    def _losses(self, batch: Examples) -> torch.Tensor:
        inputs, policy, targets = (torch.from_numpy(part).to(self._device) for part in batch)
        with torch.autocast("cpu", torch.bfloat16, enabled=self._halves):
            logits, values = (part.float() for part in self.module(inputs))
        legal = inputs[:, -1 - self.shape.actions : -1]
        surprise = -(policy * (logits + (legal - 1) * 1e9).log_softmax(1)).sum(1)
        errors = (values - targets.nan_to_num()) * targets.isfinite()
        errors = errors / getattr(self.module, "value_spread", 1.0)
        return torch.stack([surprise.mean(), errors.square().mean()])

    def tensors(self) -> dict[str, Array]:
        return modules.tensors_of(self.module)

    def moments(self) -> dict[str, Array]:
        return {
            f"{index}/{name}": np.array(state[name].cpu().numpy(), order="C")
            for index, state in self._optimiser.state_dict()["state"].items()
            for name in _MOMENTS
        }

    def restore(self, tensors: dict[str, Array], moments: dict[str, Array]) -> None:
        self.module.load_state_dict({name: torch.tensor(t) for name, t in tensors.items()})
        state: dict[int, Any] = {int(key.split("/")[0]): {} for key in moments}
        for index, own in state.items():
            own.update({name: torch.tensor(moments[f"{index}/{name}"]) for name in _MOMENTS})
            if any(own[name].shape != self._weights[index].shape for name in _MOMENTS[1:]):
                raise ValueError("its optimiser does not fit its network")
        self._optimiser.load_state_dict(self._optimiser.state_dict() | {"state": state})

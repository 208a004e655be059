"""Batch normalisation (Ioffe and Szegedy 2015) of a convolutional network, in training only.

Without it, Muon's steps push whole channels below zero, where they get no gradient and never
recover. A saved network has it folded into the weights, so search pays nothing for it.
"""

import copy

import torch
from torch import Tensor, nn

from mcts_rl.priors.modules import Convolutional

_BRANCH_SCALE = 0.3  # of what a new block adds to the trunk
_TRAINED_WEIGHT = 0.4  # a root mean square, beside which steps are small enough to go on with


class _Normalised(nn.Module):
    """A convolution and its normalisation. One that `is_trained` starts with the same outputs."""

    def __init__(self, convolution: nn.Conv2d, is_trained: bool, scale: float) -> None:
        super().__init__()
        self.convolution = convolution
        self.norm = nn.BatchNorm2d(convolution.out_channels)
        self._is_trained = is_trained
        nn.init.constant_(self.norm.weight, scale)

    def forward(self, inputs: Tensor) -> Tensor:
        if self._is_trained and not self.norm.num_batches_tracked:
            self._calibrate(inputs)
        return self.norm(self.convolution(inputs))

    @torch.no_grad()
    def _calibrate(self, inputs: Tensor) -> None:
        own, norm = self.convolution, self.norm
        assert own.bias is not None
        with torch.autocast(inputs.device.type, enabled=False):
            variance, mean = torch.var_mean(own(inputs.float()), (0, 2, 3), correction=0)
        growth = _TRAINED_WEIGHT / (own.weight.square().mean((1, 2, 3)).sqrt() + 1e-6)
        own.weight.mul_(growth[:, None, None, None])
        own.bias.mul_(growth)
        norm.get_buffer("running_mean").copy_(mean * growth)
        norm.get_buffer("running_var").copy_(variance * growth**2)
        norm.weight.copy_((variance + norm.eps / growth**2).sqrt())
        norm.bias.copy_(mean)

    def folded(self) -> nn.Module:
        if not self.norm.num_batches_tracked:
            return self.convolution
        return nn.utils.fuse_conv_bn_eval(self.convolution.eval(), self.norm.eval())


def add_normalisation(network: Convolutional, is_trained: bool) -> None:
    for index, layer in enumerate(network.layers):
        assert isinstance(layer, nn.Conv2d)
        ends_block = index > 0 and index % 2 == 0
        network.layers[index] = _Normalised(layer, is_trained, _BRANCH_SCALE if ends_block else 1)


def folded(network: Convolutional) -> Convolutional:
    """A copy with plain convolutions, as a prior file holds it."""
    plain = copy.deepcopy(network)
    for index, layer in enumerate(plain.layers):
        assert isinstance(layer, _Normalised)
        plain.layers[index] = layer.folded()
    return plain

"""Strided 1x1 convolutions that can be trained on a CPU.

On several threads, torch 2.14's own corrupts memory in the backward pass when its input is laid out
channels-last and has fewer channels than a vector register holds.
"""

from torch import Tensor, nn
from torch.nn import functional

#: AVX-512's floats.
_REGISTER = 16


class SlicingPointwise(nn.Conv2d):
    """The same sums, as a slice and a plain 1x1."""

    def forward(self, input: Tensor) -> Tensor:
        down, across = self.stride
        taken = input[..., ::down, ::across]
        return functional.conv2d(taken, self.weight, self.bias, groups=self.groups)


def slice_narrow_pointwise(network: nn.Module) -> None:
    """Change, in place, each layer that would crash. Its weights keep their names."""
    for layer in network.modules():
        if (
            type(layer) is nn.Conv2d
            and (layer.kernel_size, layer.padding) == ((1, 1), (0, 0))
            and layer.stride != (1, 1)
            and layer.in_channels < _REGISTER * layer.groups
        ):
            layer.__class__ = SlicingPointwise

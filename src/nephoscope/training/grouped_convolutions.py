"""Quick gradients for grouped convolutions, in bf16 on a CPU."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional


class _Grouped(torch.autograd.Function):
    """oneDNN's bf16 gradients are quick only for a stride of 1 and kernels up to 3 wide."""

    @staticmethod
    def forward(ctx: Any, maps: Tensor, weight: Tensor, layer: nn.Conv2d) -> Tensor:
        ctx.save_for_backward(maps, weight)
        ctx.layer = layer
        return functional.conv2d(maps, weight, None, layer.stride, layer.padding, 1, layer.groups)

    @staticmethod
    def backward(ctx: Any, *slopes: Tensor) -> tuple[Tensor, Tensor, None]:
        (slope,), (maps, weight), layer = slopes, ctx.saved_tensors, ctx.layer
        slope = slope.contiguous(memory_format=torch.channels_last)

        def gradient(of: int, tensors: Sequence[Tensor], padding: Sequence[int]) -> Tensor:
            shape = layer.stride, padding, (1, 1), False, (0, 0), layer.groups
            wanted = [index == of for index in range(3)]
            found: Tensor = torch.ops.aten.convolution_backward(*tensors, None, *shape, wanted)[of]
            return found

        precision = maps.dtype if layer.stride == (1, 1) else torch.float32
        shaped = torch.empty_like(maps, dtype=precision)  # their values play no part
        of_maps = gradient(0, [slope.to(precision), shaped, weight.to(precision)], layer.padding)
        down, across = layer.padding
        padded, parts = functional.pad(maps, (across, across, down, down)), []
        for start in range(0, weight.shape[3], 3):
            part = weight[..., start : start + 3]
            end = padded.shape[3] - weight.shape[3] + start + part.shape[3]
            parts.append(gradient(1, [slope, padded[..., start:end], part], (0, 0)))
        return of_maps.to(maps.dtype), torch.cat(parts, 3), None


class _GroupedConvolution(nn.Conv2d):
    def forward(self, input: Tensor) -> Tensor:
        if not torch.is_autocast_enabled("cpu"):
            return super().forward(input)
        maps: Tensor = _Grouped.apply(input.bfloat16(), self.weight.bfloat16(), self)
        return maps if self.bias is None else maps + self.bias.bfloat16()[:, None, None]


def hasten_grouped_convolutions(network: nn.Module) -> None:
    """In mixed precision on a CPU, their usual gradients are up to a hundred times slower."""
    for layer in network.modules():
        if type(layer) is nn.Conv2d and layer.groups > 1:
            plain = layer.dilation == (1, 1) and layer.padding_mode == "zeros"
            if plain and not isinstance(layer.padding, str):
                layer.__class__ = _GroupedConvolution

"""CloudRVE's block, and its re-parameterisation to one 3x3 convolution."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from nephoscope.networks.channel_attention import BRANCHES, ChannelAttention
from nephoscope.networks.pointwise import SlicingPointwise
from nephoscope.networks.settings import CloudRVESettings


class Branch(nn.Module):
    """A convolution and its batch norm; a kernel of 0 is the identity branch."""

    def __init__(self, inputs: int, outputs: int, kernel: int, stride: int) -> None:
        super().__init__()
        layer = SlicingPointwise if kernel == 1 else nn.Conv2d
        self.conv = (
            layer(inputs, outputs, kernel, stride, kernel // 2, bias=False) if kernel else None
        )
        self.bn = nn.BatchNorm2d(outputs)

    def forward(self, maps: Tensor) -> Tensor:
        if self.conv is not None:
            maps = self.conv(maps)
        normalised: Tensor = self.bn(maps)
        return normalised

    def as_3x3(self) -> tuple[Tensor, Tensor]:
        """The kernel and bias of the 3x3 convolution that does the same (Eqs. 9 and 13)."""
        bn = self.bn
        assert bn.running_var is not None and bn.running_mean is not None
        if self.conv is None:
            kernel = torch.eye(bn.num_features).to(bn.weight)[:, :, None, None]
        else:
            kernel = self.conv.weight
        kernel = functional.pad(kernel, [(3 - kernel.shape[-1]) // 2] * 4)
        gain = bn.weight / (bn.running_var + bn.eps).sqrt()
        return kernel * gain[:, None, None, None], bn.bias - bn.running_mean * gain


class RepBlock(nn.Module):
    """3x3, one or two 1x1 and an identity branch; their sum, channel attention, ReLU."""

    def __init__(self, inputs: int, outputs: int, stride: int, settings: CloudRVESettings) -> None:
        super().__init__()
        self.stride = stride
        kernels = {"conv_kxk": 3, "conv_1x1": 1}
        if settings.pointwise_branches == 2:
            kernels["extra_1x1"] = 1
        if inputs == outputs and stride == 1:
            kernels["identity"] = 0
        self.branches = nn.ModuleDict(
            {name: Branch(inputs, outputs, kernel, stride) for name, kernel in kernels.items()}
        )
        self.attention = (
            nn.Identity()
            if settings.channel_attention == "none"
            else ChannelAttention(outputs, BRANCHES[settings.channel_attention])
        )

    def forward(self, maps: Tensor) -> Tensor:
        first, *others = (branch(maps) for branch in self.branches.values())
        return functional.relu(self.attention(sum(others, first)))

    @torch.no_grad()
    def fuse(self) -> None:
        """Replace the branches by their sum. Attention depends on the input, so it stays."""
        parts = [branch.as_3x3() for branch in self.branches.values() if isinstance(branch, Branch)]
        if not parts:
            return
        kernel, bias = (torch.stack(each).sum(0) for each in zip(*parts, strict=True))
        fused = nn.Conv2d(kernel.shape[1], kernel.shape[0], 3, self.stride, 1)
        fused.weight, fused.bias = nn.Parameter(kernel), nn.Parameter(bias)
        self.branches = nn.ModuleDict({"fused": fused})

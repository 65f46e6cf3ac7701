"""ECA (Wang et al. 2020) and CloudRVE's two-branch NECA."""

import math

from torch import Tensor, nn

BRANCHES = {"eca": 1, "neca": 2}


def kernel_size(channels: int) -> int:
    """CloudRVE's Eq. 3 solved for k: (log2 c + 1) / 2, truncated and raised to odd."""
    return int((math.log2(channels) + 1) / 2) | 1


class ChannelAttention(nn.Module):
    """Scales each channel by summed gates: global average, 1-D convolution, sigmoid."""

    def __init__(self, channels: int, branches: int) -> None:
        super().__init__()
        kernel = kernel_size(channels)
        # Each output channel is one branch, with weights of its own.
        self.gates = nn.Conv1d(1, branches, kernel, padding=kernel // 2, bias=False)
        # Even gates at first, so that weights from a plain RepVGG still make sense. Branches
        # that started equal would stay equal.
        nn.init.normal_(self.gates.weight, std=0.01)

    def forward(self, maps: Tensor) -> Tensor:
        means = maps.mean((2, 3)).unsqueeze(1)
        gate: Tensor = self.gates(means).sigmoid().sum(1)
        return maps * gate[:, :, None, None]

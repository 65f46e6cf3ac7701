"""CloudY-Net's classification branch: levels to tokens, self-attention, C-MoE."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn
from torch.nn import functional

from nephoscope.networks.base import conv_block
from nephoscope.networks.encoders import LEVEL_STRIDES
from nephoscope.networks.settings import CloudYNetSettings


class Compress(nn.Module):
    """One level to one token, through a kernel that shrinks with the map: 8, 4, 2, 1."""

    def __init__(self, channels: int, stride: int, width: int) -> None:
        super().__init__()
        self.kernel = 32 // stride
        self.block = conv_block(channels, width, self.kernel, self.kernel, padding=0)

    def forward(self, maps: Tensor) -> Tensor:
        if short := -maps.shape[-1] % self.kernel:
            maps = functional.pad(maps, [0, short, 0, short])
        token: Tensor = self.block(maps).mean((2, 3))
        return token


class SelfAttention(nn.Module):
    """Eqs. 3 and 4, with the usual residual connection and layer norm."""

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.norm = nn.LayerNorm(width)
        self.project = nn.Linear(width, 3 * width)
        self.join = nn.Linear(width, width)

    def forward(self, tokens: Tensor) -> Tensor:
        projected = self.project(self.norm(tokens)).unflatten(2, (3, self.heads, -1))
        query, key, value = projected.permute(2, 0, 3, 1, 4).unbind(0)
        attended = functional.scaled_dot_product_attention(query, key, value)
        joined: Tensor = self.join(attended.transpose(1, 2).flatten(2))
        return tokens + joined


class CloudMixtureOfExperts(nn.Module):
    """Eq. 5: one MLP scores each token, and a softmax across levels makes weights, (N, L, 1)."""

    def __init__(self, width: int) -> None:
        super().__init__()
        hidden = max(width // 4, 1)
        self.score = nn.Sequential(nn.Linear(width, hidden), nn.ReLU(), nn.Linear(hidden, 1))

    def forward(self, tokens: Tensor) -> Tensor:
        scores: Tensor = self.score(tokens)
        return scores.softmax(1)


class FixedWeights(nn.Module):
    weights: Tensor

    def __init__(self, weights: tuple[float, ...]) -> None:
        super().__init__()
        self.register_buffer("weights", torch.tensor(weights).view(1, -1, 1), persistent=False)

    def forward(self, tokens: Tensor) -> Tensor:
        return self.weights


class LevelFusion(nn.Module):
    """The deepest `levels` maps to one vector, (N, token_width). One level alone is Y-Net."""

    def __init__(self, channels: Mapping[int, int], settings: CloudYNetSettings) -> None:
        super().__init__()
        width, several = settings.token_width, settings.levels > 1
        self.strides = LEVEL_STRIDES[-settings.levels :]
        self.compress = nn.ModuleList(Compress(channels[s], s, width) for s in self.strides)
        self.attention = (
            SelfAttention(width, settings.attention_heads)
            if several and settings.attention_heads
            else nn.Identity()
        )
        self.weigh = (
            CloudMixtureOfExperts(width)
            if several and not settings.level_weights
            else FixedWeights(settings.level_weights or (1.0,))
        )

    def forward(self, maps: Mapping[int, Tensor]) -> Tensor:
        pairs = zip(self.strides, self.compress, strict=True)
        tokens = self.attention(torch.stack([compress(maps[s]) for s, compress in pairs], 1))
        fused: Tensor = (self.weigh(tokens) * tokens).sum(1)
        return fused

"""What every network has in common."""

from collections.abc import Iterable, Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

IMAGENET_MEAN = (0.485, 0.456, 0.406)
IMAGENET_STD = (0.229, 0.224, 0.225)
MASK_CLASSES = 3

Outputs = dict[str, Tensor]


class SkyNetwork(nn.Module):
    """Takes RGB in 0..1, shaped (N, 3, S, S), and gives logits by name.

    `type` is (N, classes), `mask` is (N, 3, S, S), and `daylight` and `lens_obscured` are (N, 1).
    A network gives only those that it was built for. With `segment`, only that many leading images
    get a mask, which spares the decoder the samples that have none to learn from.
    """

    #: Layers whose maps `explain` draws, by title.
    heat_layers: dict[str, nn.Module]
    #: The layer with one row of weights for each class, where there is one.
    type_layer: str | None = None

    def __init__(self) -> None:
        super().__init__()
        self.heat_layers = {}

    def forward(self, images: Tensor, segment: int | None = None) -> Outputs:
        raise NotImplementedError


class FittedNetwork(SkyNetwork):
    """A baseline that sees its training set once instead of descending a gradient."""

    def fit(self, batches: Iterable[tuple[Tensor, Tensor]]) -> None:
        """Learn from (images, class indices)."""


class Normalise(nn.Module):
    scale: Tensor
    shift: Tensor

    def __init__(
        self, mean: Sequence[float] = IMAGENET_MEAN, std: Sequence[float] = IMAGENET_STD
    ) -> None:
        super().__init__()
        scale = 1 / torch.tensor(std).view(1, 3, 1, 1)
        self.register_buffer("scale", scale, persistent=False)
        self.register_buffer(
            "shift", -torch.tensor(mean).view(1, 3, 1, 1) * scale, persistent=False
        )

    def forward(self, images: Tensor) -> Tensor:
        return images * self.scale + self.shift


def resized(maps: Tensor, like: Tensor) -> Tensor:
    if maps.shape[2:] == like.shape[2:]:
        return maps
    smooth: Tensor = functional.interpolate(maps, like.shape[2:], mode="bilinear")
    return smooth


def conv_block(
    inputs: int, outputs: int, kernel: int, stride: int = 1, padding: int | None = None
) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(
            inputs, outputs, kernel, stride, kernel // 2 if padding is None else padding, bias=False
        ),
        nn.BatchNorm2d(outputs),
        nn.ReLU(inplace=True),
    )

"""What every network has in common."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Self

import torch
from torch import Tensor, nn
from torch.nn import functional

from nephoscope.networks.rep_block import RepBlock
from nephoscope.sky.readings import Reading

IMAGENET_MEAN = (0.485, 0.456, 0.406)
IMAGENET_STD = (0.229, 0.224, 0.225)
MASK_CLASSES = 3

Outputs = dict[str, Tensor]


class SkyNetwork(nn.Module):
    """Takes RGB in 0..1, shaped (N, 3, S, S), and gives logits by name.

    `type` is (N, classes), `mask` is (N, 3, S, S), and `daylight` and `lens_obscured` are (N, 1).
    A network gives only those that it was built for. With `segment`, only that many leading images
    get a mask, which spares the decoder the samples that have none to learn from.

    `weather` is (N, readings), in the order of `readings` and in their own units, with NaN for one
    that is missing. Left out, all are missing. A network without `readings` ignores it.

    Examples:
        >>> network = create_network("cloudrve").fuse()
        >>> best = network(torch.rand(1, 3, network.size, network.size))["type"].argmax()
        >>> network.classes[best]
    """

    #: What each column of `type`, and of `weather`, stands for.
    classes: tuple[str, ...] = ()
    readings: tuple[Reading, ...] = ()
    #: The side that it was built for, in pixels.
    size: int

    #: Layers whose maps `explain` draws, by title.
    heat_layers: dict[str, nn.Module]
    #: The layer with one row of weights for each class, where there is one.
    type_layer: str | None = None
    #: The layout that it trains in.
    memory_format = torch.channels_last

    def __init__(self) -> None:
        super().__init__()
        self.heat_layers = {}

    def forward(
        self, images: Tensor, segment: int | None = None, weather: Tensor | None = None
    ) -> Outputs:
        """Logits by name.

        Args:
            images: RGB in 0..1, (N, 3, S, S). The network normalises it itself.
            segment: How many leading images get a mask; else all.
            weather: (N, readings) in their own units, with NaN for the missing.

        Examples:
            >>> create_network("cloudy-net")(torch.rand(4, 3, 64, 64), segment=1)["mask"].shape
            torch.Size([1, 3, 64, 64])
        """
        raise NotImplementedError

    def encoder_parameters(self) -> list[nn.Parameter]:
        """What `encoder_rate` applies to: the part that can be pretrained, and never a head.

        Examples:
            >>> torch.optim.AdamW(network.encoder_parameters(), lr=1e-4)
        """
        return [each for name, each in self.named_parameters() if name.startswith("encoder.")]

    def take_over(self, weights: Mapping[str, Tensor], same_classes: bool) -> set[str]:
        """Load each of another network's tensors that fits, and give their names.

        Args:
            weights: Its `state_dict()`.
            same_classes: False keeps this network's own last layer, even if the other's fits.

        Examples:
            >>> create_network("cloudrve", 3).take_over(trained.state_dict(), same_classes=False)
        """
        own = self.state_dict()
        fitting = {
            name: tensor
            for name, tensor in weights.items()
            if name in own
            and tensor.shape == own[name].shape
            and (same_classes or name.rpartition(".")[0] != self.type_layer)
        }
        self.load_state_dict(fitting, strict=False)
        return set(fitting)

    def fuse(self) -> Self:
        """Turn each CloudRVE block into one 3x3 convolution, in place, for inference.

        Gives the network itself, in evaluation mode. Other layers stay as they are.

        Examples:
            >>> network = load_network("runs/rve").fuse()
        """
        for module in list(self.modules()):
            if isinstance(module, RepBlock):
                module.fuse()
        return self.eval()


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


def convolutions_of(body: nn.Module) -> dict[str, nn.Module]:
    layers = (each for each in body.modules() if isinstance(each, nn.Conv2d))
    return {f"convolution {number}": each for number, each in enumerate(layers, 1)}


def last_layer(network: nn.Module, classes: int) -> str | None:
    """The name of the last layer with a row of weights for each class."""
    layers = ((n, m) for n, m in network.named_modules() if isinstance(m, nn.Linear | nn.Conv2d))
    return next((name for name, layer in reversed([*layers]) if len(layer.weight) == classes), None)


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

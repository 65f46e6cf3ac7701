"""CloudY-Net's segmentation branch: a U-Net decoder, and an optional colour path for edges."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn
from torch.nn import functional

from nephoscope.networks.base import conv_block
from nephoscope.networks.settings import CloudYNetSettings

MASK_CLASSES = 3


class UpStep(nn.Module):
    """A transposed convolution, the encoder's map of that size beside it, then convolutions."""

    def __init__(self, inputs: int, skip: int, outputs: int, convolutions: int) -> None:
        super().__init__()
        self.up = nn.ConvTranspose2d(inputs, outputs, 2, 2)
        self.mix = nn.Sequential(
            conv_block(outputs + skip, outputs, 3),
            *(conv_block(outputs, outputs, 3) for _ in range(convolutions - 1)),
        )

    def forward(self, maps: Tensor, skip: Tensor | None) -> Tensor:
        maps = self.up(maps)
        if skip is not None:
            if maps.shape[2:] != skip.shape[2:]:  # the input is no multiple of 32
                maps = functional.interpolate(maps, skip.shape[2:])
            maps = torch.cat([maps, skip], 1)
        mixed: Tensor = self.mix(maps)
        return mixed


class ColourPath(nn.Module):
    """Judges each pixel by its own colour, against thresholds that the decoder sets locally.

    It works on blocks of 2 by 2 pixels and answers for each of the four, which costs less.
    """

    def __init__(self, width: int) -> None:
        super().__init__()
        self.colour = nn.Conv2d(6, width, 4, stride=2, padding=1)
        self.decide = nn.Conv2d(width, 4 * MASK_CLASSES, 1)
        for values in self.decide.parameters():  # four equal answers at first: no chequers
            values.data = values.data[::4].repeat_interleave(4, 0)

    def forward(self, images: Tensor, context: Tensor) -> Tensor:
        red, blue = images[:, :1], images[:, 2:]
        plain = torch.cat([(blue - red) / (blue + red + 0.04), red.sqrt()], 1)
        # Against its surroundings and the whole, cloud stands out alike under any white balance.
        around = functional.avg_pool2d(functional.avg_pool2d(plain, 8), 3, 1, 1, False, False)
        near, far = plain - _resized(around, plain), plain - around.mean((2, 3), keepdim=True)
        colour = self.colour(torch.cat([8 * plain - 3, 30 * near, 15 * far], 1))
        context = _resized(context, colour)
        return functional.pixel_shuffle(self.decide(functional.relu(colour + context)), 2)


def _resized(maps: Tensor, like: Tensor) -> Tensor:
    if maps.shape[2:] == like.shape[2:]:
        return maps
    resized: Tensor = functional.interpolate(maps, like.shape[2:], mode="bilinear")
    return resized


class Decoder(nn.Module):
    def __init__(self, channels: Mapping[int, int], settings: CloudYNetSettings) -> None:
        """`channels` gives the encoder's width at each stride."""
        super().__init__()
        widths = settings.decoder_widths
        self.strides = (16, 8, 4, 2, 1)[: len(widths)]
        self.steps = nn.ModuleList(
            UpStep(inputs, channels.get(stride, 0), outputs, settings.decoder_convolutions)
            for stride, inputs, outputs in zip(
                self.strides, (channels[32], *widths), widths, strict=False
            )
        )
        self.head = nn.Conv2d(widths[-1], settings.colour_width or MASK_CLASSES, 1)
        self.colour_path = ColourPath(settings.colour_width) if settings.colour_width else None

    def forward(self, images: Tensor, maps: Mapping[int, Tensor]) -> Tensor:
        """(N, 3, S, S) and maps by stride, to logits (N, 3, S, S)."""
        decoded = maps[32]
        for stride, step in zip(self.strides, self.steps, strict=True):
            decoded = step(decoded, maps.get(stride))
        decoded = self.head(decoded)
        if self.colour_path is not None:
            decoded = self.colour_path(images, decoded)
        return _resized(decoded, images)

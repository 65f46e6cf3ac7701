"""CloudY-Net's segmentation branch: a U-Net decoder, and an optional colour path for edges."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn
from torch.nn import functional

from nephoscope.networks.base import MASK_CLASSES, conv_block, resized
from nephoscope.networks.colour_path import ColourPath
from nephoscope.networks.settings import CloudYNetSettings
from nephoscope.networks.stem import STRIDE


def _convolutions(inputs: int, outputs: int, count: int) -> nn.Sequential:
    return nn.Sequential(*(conv_block(outputs if i else inputs, outputs, 3) for i in range(count)))


class ConcatenatingStep(nn.Module):
    """A transposed convolution, the encoder's map of that size beside it, then convolutions."""

    def __init__(self, inputs: int, skip: int, outputs: int, convolutions: int) -> None:
        super().__init__()
        self.up = nn.ConvTranspose2d(inputs, outputs, 2, 2)
        self.mix = _convolutions(outputs + skip, outputs, convolutions)

    def forward(self, maps: Tensor, skip: Tensor | None) -> Tensor:
        maps = self.up(maps)
        if skip is not None:
            if maps.shape[2:] != skip.shape[2:]:  # the input is no multiple of 32
                maps = functional.interpolate(maps, skip.shape[2:])
            maps = torch.cat([maps, skip], 1)
        mixed: Tensor = self.mix(maps)
        return mixed


class AddingStep(nn.Module):
    """Both maps narrowed and added, then convolutions. ONNX Runtime runs it faster."""

    def __init__(self, inputs: int, skip: int, outputs: int, convolutions: int) -> None:
        super().__init__()
        self.narrow = conv_block(inputs, outputs, 1)[:2]
        self.narrow_skip = conv_block(skip, outputs, 1)[:2] if skip else None
        self.mix = _convolutions(outputs, outputs, convolutions)

    def forward(self, maps: Tensor, skip: Tensor | None) -> Tensor:
        maps = self.narrow(maps)
        if self.narrow_skip is not None and skip is not None:
            maps = resized(maps, skip) + self.narrow_skip(skip)
        else:
            maps = functional.interpolate(maps, scale_factor=2, mode="bilinear")
        mixed: Tensor = self.mix(functional.relu(maps))
        return mixed


STEPS = {"concatenate": ConcatenatingStep, "add": AddingStep}


class Decoder(nn.Module):
    def __init__(self, channels: Mapping[int, int], settings: CloudYNetSettings) -> None:
        """`channels` gives the encoder's width at each stride."""
        super().__init__()
        widths, step = settings.decoder_widths, STEPS[settings.decoder_skips]
        self.strides = (16, 8, 4, 2, 1)[: len(widths)]
        self.steps = nn.ModuleList(
            step(inputs, channels.get(stride, 0), outputs, settings.decoder_convolutions)
            for stride, inputs, outputs in zip(
                self.strides, (channels[32], *widths), widths, strict=False
            )
        )
        self.head = nn.Conv2d(widths[-1], settings.colour_width or MASK_CLASSES, 1)
        width, block = settings.colour_width, STRIDE if settings.texture_stem else 2
        self.colour_path = ColourPath(width, block, settings.smooth_edges) if width else None

    def forward(self, images: Tensor, maps: Mapping[int, Tensor]) -> Tensor:
        """(N, 3, S, S) and maps by stride, to logits (N, 3, S, S)."""
        decoded = maps[32]
        for stride, step in zip(self.strides, self.steps, strict=True):
            decoded = step(decoded, maps.get(stride))
        decoded = self.head(decoded)
        if self.colour_path is not None:
            decoded = self.colour_path(images, decoded)
        return resized(decoded, images)

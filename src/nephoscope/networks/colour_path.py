"""The decoder's last step, which places cloud edges by each pixel's own colour."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from nephoscope.networks.base import MASK_CLASSES, resized

_FEATURES, _HIDDEN = 3, 32
#: For colour as it is, against its surroundings, and against the whole frame. Contrasts are
#: small numbers that say the most: by them, cloud stands out alike under any white balance.
_GAINS = (8, 30, 15)
#: What sets a block's pixels apart learns more slowly than what they share, or noise would chequer.
_OWN_GAIN = 0.3


class Interpolating(nn.Module):
    """From a block's features to each of its pixels' logits, drawing on the neighbouring blocks.

    It starts as bilinear enlargement and learns to sharpen that, so a soft edge has no steps.
    """

    bilinear: Tensor

    def __init__(self, inputs: int, block: int) -> None:
        super().__init__()
        self.block, outputs = block, MASK_CLASSES * block**2
        self.shared = nn.Conv2d(inputs, MASK_CLASSES, 1)
        self.own = nn.Parameter(torch.zeros(outputs, inputs, 1, 1))
        self.sharpening = nn.Parameter(torch.zeros(outputs, 1, 3, 3))
        offsets = (torch.arange(block) + 0.5) / block - 0.5
        taps = (1 - (offsets[:, None] - torch.arange(-1, 2)).abs()).clamp(min=0)
        bilinear = torch.einsum("ay,bx->abyx", taps, taps).reshape(-1, 1, 3, 3)
        self.register_buffer("bilinear", bilinear.repeat(MASK_CLASSES, 1, 1, 1), persistent=False)

    def forward(self, hidden: Tensor) -> Tensor:
        assert self.shared.bias is not None
        weight, bias = (
            each.repeat_interleave(self.block**2, 0)
            for each in (self.shared.weight, self.shared.bias)
        )
        weight, kernels = weight + _OWN_GAIN * self.own, self.bilinear + _OWN_GAIN * self.sharpening
        # Idle channels fill a vector register; ONNX Runtime is far slower without them.
        used, idle = len(weight), -len(weight) % 16
        weight, kernels = (functional.pad(each, (0,) * 7 + (idle,)) for each in (weight, kernels))
        blocks = functional.conv2d(hidden, weight, functional.pad(bias, (0, idle)))
        blocks = functional.conv2d(blocks, kernels, padding=1, groups=used + idle)
        return functional.pixel_shuffle(blocks[:, :used].contiguous(), self.block)


class ColourPath(nn.Module):
    """Judges colour against thresholds that the decoder sets locally.

    It works on blocks of `block` by `block` pixels and answers for each pixel, which costs less.
    """

    def __init__(self, width: int, block: int, interpolates: bool) -> None:
        super().__init__()
        self.block = block
        shape = (len(_GAINS) * width, _FEATURES, block + 2, block + 2)
        self.kernels = nn.Parameter(0.04 * torch.randn(shape))
        hidden = min(width, _HIDDEN)
        self.mix = nn.Sequential(nn.ReLU(), nn.Conv2d(width, hidden, 1), nn.ReLU())
        self.decide = Interpolating(hidden, block) if interpolates else _blockwise(hidden, block)

    def forward(self, images: Tensor, context: Tensor) -> Tensor:
        red, green, blue = images.split(1, 1)
        colour = torch.cat([_excess(blue, red), _excess(green, red), red.sqrt() - 0.5], 1)
        kernels = self.kernels.unflatten(0, (len(_GAINS), -1))
        own, local, overall = (gain * kernels[index] for index, gain in enumerate(_GAINS))
        # Convolution is linear, so the surroundings are taken off afterwards, where the map is
        # small. The two terms nearly cancel, which half precision can't bear.
        with torch.autocast(images.device.type, enabled=False):
            coarse = functional.avg_pool2d(colour, 2 * self.block)
            around = functional.avg_pool2d(coarse, 5, 1, 2, False, False)
            around = resized(around, context)
            levels = torch.cat([around, around.mean((2, 3), keepdim=True).expand_as(around)], 1)
            taken = -torch.cat([local, overall], 1).sum((2, 3), keepdim=True)
            context = context.float() + functional.conv2d(levels, taken)
            judged = functional.conv2d(colour, own + local + overall, stride=self.block, padding=1)
            judged = judged + resized(context, judged)
        logits: Tensor = self.decide(self.mix(judged))
        return logits


def _blockwise(inputs: int, block: int) -> nn.ConvTranspose2d:
    """Each block answers alone. Its pixels' answers are equal at first: no chequers."""
    layer = nn.ConvTranspose2d(inputs, MASK_CLASSES, block, block)
    layer.weight.data = layer.weight.data[..., :1, :1].repeat(1, 1, block, block)
    return layer


def _excess(channel: Tensor, red: Tensor) -> Tensor:
    return (channel - red) / (channel + red + 0.04)

"""The decoder's last step, which places cloud edges by each pixel's own colour."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from nephoscope.networks.base import MASK_CLASSES, resized

_FEATURES, _HIDDEN = 3, 32
#: For colour as it is, against its surroundings, and against the whole frame. Contrasts are
#: small numbers that say the most: by them, cloud stands out alike under any white balance.
_GAINS = (8, 30, 15)


class ColourPath(nn.Module):
    """Judges colour against thresholds that the decoder sets locally.

    It works on blocks of `block` by `block` pixels and answers for each pixel, which costs less.
    """

    def __init__(self, width: int, block: int) -> None:
        super().__init__()
        self.block = block
        shape = (len(_GAINS) * width, _FEATURES, block + 2, block + 2)
        self.kernels = nn.Parameter(0.04 * torch.randn(shape))
        hidden = min(width, _HIDDEN)
        self.mix = nn.Sequential(nn.ReLU(), nn.Conv2d(width, hidden, 1), nn.ReLU())
        self.decide = nn.ConvTranspose2d(hidden, MASK_CLASSES, block, block)
        # Equal answers at first: no chequers.
        self.decide.weight.data = self.decide.weight.data[..., :1, :1].repeat(1, 1, block, block)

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
        return self._decided(self.mix(judged))

    def _decided(self, hidden: Tensor) -> Tensor:
        if not self.training:
            logits: Tensor = self.decide(hidden)
            return logits
        # The same sums, in a form that a CPU learns from several times faster.
        weight = self.decide.weight.flatten(1).T[..., None, None]
        assert self.decide.bias is not None
        blocks = functional.conv2d(
            hidden, weight, self.decide.bias.repeat_interleave(self.block**2)
        )
        return functional.pixel_shuffle(blocks.contiguous(), self.block)


def _excess(channel: Tensor, red: Tensor) -> Tensor:
    return (channel - red) / (channel + red + 0.04)

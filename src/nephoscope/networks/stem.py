"""The first step into an encoder, for frames of any exposure and for less time."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from nephoscope.errors import NephoscopeError

#: A frame whose middle is darker than this is brightened towards it.
_USUAL_LEVEL = 0.4
#: About five steps of 8 bits, so that the noise of a black frame is not blown up without end.
_FLOOR = 0.02
STRIDE = 3
_FILTERS = 16
#: Once a frame is shrunk, a bright star stands about ten steps above its sky. This makes that 1.
_TEXTURE_GAIN = 20
#: The texture's weights are new, and must learn faster than the pretrained ones beside them.
_JOIN_GAIN = 10


def brightened(images: Tensor) -> Tensor:
    """(N, 3, S, S) in 0..1, with the dark ones scaled up. The middle is where the sky is."""
    edge = images.shape[-1] // 4
    level = images[..., edge:-edge:4, edge:-edge:4].mean((1, 2, 3), keepdim=True)
    return images * (_USUAL_LEVEL / (level + _FLOOR)).clamp(min=1)


class Stem(nn.Module):
    """Stands in for an encoder's first convolution, and answers as that did, at first.

    Beside it, filters that ignore brightness pick out faint texture: stars, drops and the ripples
    of an overcast. They saturate, so that a roof's edge doesn't drown these.
    """

    def __init__(self, old: nn.Conv2d) -> None:
        super().__init__()
        if (old.kernel_size, old.stride) != ((3, 3), (2, 2)):
            raise NephoscopeError("its first convolution is not 3 by 3 with a stride of 2")
        # Where each old tap falls among the new ones.
        spread = torch.tensor([[3, 3, 0, 0, 0], [0, 1, 4, 1, 0], [0, 0, 0, 3, 3]]) / 6
        self.colour = nn.Conv2d(3, old.out_channels, 5, STRIDE, 1, bias=False)
        self.colour.weight.data, self.colour.bias = spread.T @ old.weight.data @ spread, old.bias
        self.filters = nn.Parameter(0.05 * torch.randn(_FILTERS, 1, 5, 5))
        # One filter starts as a point in each of a step's nine places.
        self.filters.data[:9, 0, 1:4, 1:4] += 0.3 * torch.eye(9).view(9, 3, 3)
        self.join = nn.Parameter(0.005 * torch.randn(old.out_channels, _FILTERS, 1, 1))

    def forward(self, images: Tensor) -> Tensor:
        filters = _TEXTURE_GAIN * (self.filters - self.filters.mean((2, 3), keepdim=True))
        # Half precision would lose a difference of one step in 8 bits.
        with torch.autocast(images.device.type, enabled=False):
            texture = functional.conv2d(images[:, 1:2], filters, None, STRIDE, 1)
        joined: Tensor = self.colour(images) + functional.conv2d(
            texture.tanh(), _JOIN_GAIN * self.join
        )
        return joined


def replace_stem(body: nn.Module) -> None:
    name, old = next((n, m) for n, m in body.named_modules() if isinstance(m, nn.Conv2d))
    body.set_submodule(name, Stem(old))

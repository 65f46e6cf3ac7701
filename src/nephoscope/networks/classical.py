"""Baselines from before deep learning, written in torch so that they export like the rest."""

from collections.abc import Iterable, Mapping
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from nephoscope.networks.base import FittedNetwork, Outputs

#: Allows for a black surround's noise; not fitted. Between two levels, so that none is a tie.
BLACK = 10.5 / 255
#: Our choice. At 256, a frame of 224 px has fewer pixels than the matrix has cells.
GREY_LEVELS = 32


class RedBlueThreshold(FittedNetwork):
    """Cloud where red over blue passes the threshold; no sky where the pixel is black."""

    def __init__(self, threshold: float) -> None:
        super().__init__()
        self.threshold = threshold

    def forward(
        self, images: Tensor, segment: int | None = None, weather: Tensor | None = None
    ) -> Outputs:
        cloud = (images[:, 0] - self.threshold * images[:, 2]) * 20
        no_sky = (BLACK - images.amax(1)) * 2000
        return {"mask": torch.stack([no_sky, -cloud, cloud], 1)}


def heinle_features(images: Tensor, threshold: float) -> Tensor:
    """The 12 features of Heinle, Macke and Srivastav (2010), over pixels that are not black.

    Mean red and blue; blue's deviation and skewness; the three differences of the means; energy,
    entropy, contrast and homogeneity of blue's diagonal co-occurrence matrix; cloud cover.
    """
    lit = (images.amax(1) > BLACK).to(images.dtype)

    def mean(values: Tensor) -> Tensor:
        return (values * lit).sum((1, 2)) / lit.sum((1, 2)).clamp(min=1)

    red, green, blue = (mean(channel) for channel in images.unbind(1))
    centred = images[:, 2] - blue[:, None, None]
    deviation = mean(centred**2).sqrt()
    skewness = mean(centred**3) / (deviation**3 + 1e-6)
    cover = mean((images[:, 0] > threshold * images[:, 2]).to(images.dtype))

    levels = ((images[:, 2] * 255 + 0.5) * (GREY_LEVELS / 256)).long()
    cells = (levels[:, :-1, :-1] * GREY_LEVELS + levels[:, 1:, 1:]).flatten(1)
    both_lit = (lit[:, :-1, :-1] * lit[:, 1:, 1:]).flatten(1)
    counts = images.new_zeros(images.shape[0], GREY_LEVELS**2).scatter_add(1, cells, both_lit)
    share = counts / counts.sum(1, keepdim=True).clamp(min=1)
    ramp = torch.arange(GREY_LEVELS).to(images)
    gap = (ramp[:, None] - ramp).abs().flatten()
    surprise = -share.clamp(min=1e-9).log2()  # the exporter drops a tiny addend as zero
    texture = [share**2, share * surprise, share * gap**2, share / (1 + gap)]
    colour = [red, blue, deviation, skewness, red - green, red - blue, green - blue]
    return torch.stack([*colour, *(each.sum(1) for each in texture), cover], 1)


class HeinleNeighbours(FittedNetwork):
    """A vote of the nearest training images, by Manhattan distance between scaled features."""

    features: Tensor
    votes: Tensor

    def __init__(self, classes: int, neighbours: int, threshold: float) -> None:
        super().__init__()
        self.neighbours, self.threshold = neighbours, threshold
        self.register_buffer("features", torch.zeros(1, 12))
        self.register_buffer("votes", torch.zeros(1, classes))

    def fit(self, batches: Iterable[tuple[Tensor, Tensor]]) -> None:
        seen = [(heinle_features(images, self.threshold), labels) for images, labels in batches]
        features, labels = (torch.cat(each) for each in zip(*seen, strict=True))
        self.features = features[labels >= 0]
        self.votes = functional.one_hot(labels[labels >= 0], self.votes.shape[1]).float()

    def load_state_dict(self, state_dict: Mapping[str, Any], *args: Any, **options: Any) -> Any:
        self.features = torch.empty(state_dict["features"].shape)
        self.votes = torch.empty(state_dict["votes"].shape)
        return super().load_state_dict(state_dict, *args, **options)

    def forward(
        self, images: Tensor, segment: int | None = None, weather: Tensor | None = None
    ) -> Outputs:
        span = self.features.amax(0) - self.features.amin(0) + 1e-6
        gaps = (heinle_features(images, self.threshold)[:, None] - self.features) / span
        count = min(self.neighbours, self.features.shape[0])
        nearest = gaps.abs().sum(2).topk(count, largest=False).indices
        # The nearer neighbour breaks a tie.
        weights = 1 - 0.01 * torch.arange(count).to(images) / count
        return {"type": ((self.votes[nearest] * weights[:, None]).sum(1) + 0.1).log()}

"""A mask before it is drawn: small, and ready to enlarge with smooth edges."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from nephoscope.sky.cover import CLEAR, CLOUD, NO_SKY, Pixels

_EVEN = 128
_STEPS_PER_LOGIT = 16
_LARGEST_STEP = 4


@dataclass(frozen=True)
class Margins:
    """By how much sky beats no sky, and cloud beats clear, in bytes centred on 128."""

    sky: Pixels
    cloud: Pixels

    @classmethod
    def from_logits(cls, logits: NDArray[np.float32]) -> Self:
        def as_bytes(margin: NDArray[np.float32]) -> Pixels:
            margin *= _STEPS_PER_LOGIT
            margin += _EVEN
            return margin.clip(0, 255, out=margin).astype(np.uint8)

        sky = np.maximum(logits[CLEAR], logits[CLOUD])
        sky -= logits[NO_SKY]
        return cls(as_bytes(sky), as_bytes(logits[CLOUD] - logits[CLEAR]))

    def mask(self, size: tuple[int, int]) -> Pixels:
        """At (width, height)."""
        # Steps of under half a network pixel lose nothing, and smooth enlarging is slow.
        step = min(min(size) // (2 * len(self.sky)), _LARGEST_STEP)
        if step > 1:
            coarse = Image.fromarray(self._smooth((size[0] // step, size[1] // step)))
            return np.array(coarse.resize(size, Image.Resampling.NEAREST))
        return self._smooth(size)

    def _smooth(self, size: tuple[int, int]) -> Pixels:
        def wins(margin: Pixels) -> Pixels:
            if size != margin.shape:
                margin = np.asarray(Image.fromarray(margin).resize(size, Image.Resampling.BILINEAR))
            return (margin >= _EVEN).view(np.uint8)

        sky = wins(self.sky)
        return sky + (sky & wins(self.cloud))

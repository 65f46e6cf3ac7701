"""A decoded frame, and the one way that it is prepared for a network."""

from dataclasses import dataclass, field
from datetime import datetime

import numpy as np
from PIL import Image

from nephoscope.errors import UnreadableFrame
from nephoscope.geometry.site import Site
from nephoscope.sky.cover import Pixels

MAX_PIXELS = 120_000_000
MAX_FILE_BYTES = 1 << 30
SHAPE_TOLERANCE = 0.02


@dataclass(frozen=True)
class Frame:
    #: Upright RGB. It may be smaller than `size` where the caller needs no more.
    image: Image.Image
    #: Width and height of the whole upright frame.
    size: tuple[int, int]
    #: The clock inside the file; it has a zone only if the file states one.
    stamp: datetime | None = None
    #: How the stored picture was turned to stand upright.
    turn: Image.Transpose | None = None
    #: Seconds, and the place, where the file states them.
    exposure: float | None = None
    site: Site | None = None
    #: When the file was saved, if it says that and has no `stamp`.
    saved: datetime | None = None
    #: The file, if it is a JPEG: that is decoded anew for each scale.
    jpeg: bytes | None = field(default=None, repr=False)

    def square(self, side: int) -> Pixels:
        """(side, side, 3). Stretching keeps every region's share of the frame."""
        # Halved first, as a JPEG is while it is decoded, so that every format gives the same.
        shrink = halvings(self.image.size, side)
        image = self.image.reduce(shrink) if shrink > 1 else self.image
        return np.asarray(image.resize((side, side), Image.Resampling.BILINEAR))


def halvings(size: tuple[int, int], at_least: int) -> int:
    """The largest power of two that `size` can be divided by, leaving no side under `at_least`."""
    return 1 << max((min(size) // at_least).bit_length() - 1, 0)


def same_shape(size: tuple[int, int], other: tuple[int, int]) -> bool:
    """Whether one could be the other, resized."""
    return abs(size[0] * other[1] / (size[1] * other[0]) - 1) <= SHAPE_TOLERANCE


def check_size(width: int, height: int, limit: int = MAX_PIXELS) -> None:
    if width * height > limit:
        raise UnreadableFrame(f"{width}x{height} is over the limit of {limit / 1e6:g} megapixels")
    if not width * height:
        raise UnreadableFrame("the picture has no pixels")

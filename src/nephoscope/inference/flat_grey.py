"""A lit, grey frame without an edge."""

import numpy as np
from PIL import Image

from nephoscope.sky.cover import Pixels


def is_flat_grey(pixels: Pixels) -> bool:
    if np.ptp(pixels[::8, ::8, 1]) > 80:  # nearly every frame leaves here
        return False
    blocks = np.asarray(Image.fromarray(pixels).reduce(4), np.int16)
    edges = max(np.abs(np.diff(blocks, axis=axis)).max() for axis in (0, 1))
    colour = blocks.mean((0, 1))
    return bool(edges <= 4 and colour.min() >= 55 and colour.min() > 0.9 * colour.max())

"""Mask values, cloud cover and oktas."""

import numpy as np
from numpy.typing import NDArray

NO_SKY, CLEAR, CLOUD, UNLABELLED = 0, 1, 2, 255
MEANINGS = {"no_sky": NO_SKY, "clear": CLEAR, "cloud": CLOUD, "unlabelled": UNLABELLED}
PALETTE = bytes([0, 0, 0, 40, 110, 210, 250, 250, 245, *[0] * 3 * 252, 255, 0, 255])

#: A camera always has a few wrong pixels, so 0 and 8 oktas allow this much.
OKTA_TOLERANCE = 0.01

#: The cover under which a station, by default, calls the sky safe.
OPEN_ROOF = 0.3

Pixels = NDArray[np.uint8]


def cloud_cover(mask: Pixels, weights: NDArray[np.float32] | None = None) -> float | None:
    """Cloud over visible sky, 0 to 1, each pixel counting for its weight; None without sky."""
    cloud, clear = (
        float(np.count_nonzero(mask == value) if weights is None else weights[mask == value].sum())
        for value in (CLOUD, CLEAR)
    )
    return cloud / (cloud + clear) if cloud + clear else None


def oktas(cover: float) -> int:
    """Eighths of the sky by WMO code table 2700, where 0 is no cloud at all and 8 is no gap."""
    if cover <= OKTA_TOLERANCE:
        return 0
    if cover >= 1 - OKTA_TOLERANCE:
        return 8
    return min(max(int(cover * 8 + 0.5), 1), 7)

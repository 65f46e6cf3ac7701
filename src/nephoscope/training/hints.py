"""Partial masks for upright daytime photos that have none: only what colour makes plain."""

import numpy as np

from nephoscope.sky.cover import CLEAR, CLOUD, NO_SKY, UNLABELLED, Pixels
from nephoscope.training.augment import ANY_SKY


def hint_mask(pixels: Pixels, sky_above: float) -> Pixels:
    """Sky in the top `sky_above` of the photo; ground where its foot is black or green."""
    red, green, blue = np.moveaxis(pixels.astype(np.float32), 2, 0)
    height = np.linspace(0, 1, len(pixels))[:, None]
    peak = np.maximum(np.maximum(red, green), blue)
    top = (height < sky_above) & (peak > 60)
    mask = np.where(top, ANY_SKY, UNLABELLED).astype(np.uint8)
    mask[top & (red > 0.92 * blue)] = CLOUD
    mask[top & (red < 0.45 * blue) & (blue > 120)] = CLEAR
    if top.any():
        dark = peak < min(55, 0.35 * float(np.median(peak[top])))
        leafy = (green > 1.35 * blue) & (green > 0.95 * red) & (peak < 160)
        # Ground reaches down to the photo's lower edge.
        ground = np.logical_and.accumulate((dark | leafy)[::-1])[::-1]
        mask[ground & (height > sky_above)] = NO_SKY
    return mask

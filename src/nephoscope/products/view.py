"""Pictures that plainly show no sky."""

import numpy as np

from nephoscope.inference.card import Rules
from nephoscope.sky.cover import Pixels


def no_sky_cause(pixels: Pixels, size: tuple[int, int], rules: Rules) -> str | None:
    if rules.max_aspect and max(size) > rules.max_aspect * min(size):
        return "the picture is a long strip, like a keogram"
    if not rules.blank_is_no_sky:
        return None
    channels = pixels[::3, ::3].reshape(-1, 3).T.copy()
    if np.ptp(channels, axis=1).max() <= 1:
        return "the frame is blank"
    if (channels.min(0) >= 250).mean() > 0.95:
        return "the frame is saturated"
    return None

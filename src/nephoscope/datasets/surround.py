"""Finding a fisheye's black surround, for masks that have no value for it."""

import numpy as np
from PIL import Image

from nephoscope.geometry.circle import Circle, fit_circle
from nephoscope.sky.cover import CLOUD, NO_SKY, UNLABELLED, Pixels

# These are judged, not fitted. In doubt a dark pixel goes unlabelled, and cloud is never changed.
#: In levels of 255: corners up to here may be a surround. WSISEG's `val` frames reach 14.
DARK = 32
#: Corners up to here are a true black, which no sky is; lighter ones may be a night sky.
BLACK = 8
#: A pixel is lit if it stands above the corners by this share of the frame's range, and by at
#: least these levels, for JPEG's noise.
LIT_SHARE, LIT_LEVELS = 0.12, 4
#: A circle is the lens's if this much of it is lit. The rest may be a dark skyline.
MIN_LIT_IN_CIRCLE = 0.7
WORKING_SIDE = 128


def mark_surround(mask: Pixels, image: Image.Image) -> Pixels:
    """No sky outside the lens's circle; unlabelled where dark corners might be outside one."""
    small = np.asarray(image.reduce(max(1, min(image.size) // WORKING_SIDE))).max(2)
    reach = max(1, min(small.shape) // 16)
    ends = (slice(reach), slice(-reach, None))
    corners = sorted(float(np.median(small[rows, columns])) for rows in ends for columns in ends)
    black = corners[2]  # one corner may hold text or a logo
    if black > DARK:
        return mask
    lit = small > black + max(LIT_LEVELS, LIT_SHARE * (float(np.percentile(small, 90)) - black))

    def enlarged(region: np.ndarray) -> np.ndarray:
        return np.asarray(Image.fromarray(region).resize(mask.shape[::-1]))

    mask = mask.copy()
    circle = fit_circle(lit)
    if circle and lit[circle.distances(small.shape) < 1].mean() > MIN_LIT_IN_CIRCLE:
        outside = enlarged(circle.distances(small.shape)) > 1
        mask[outside & (mask != CLOUD)] = NO_SKY
        unlit = enlarged(np.asarray(image.convert("L")) <= black + 2)
        mask[unlit & ~outside & (mask != CLOUD)] = UNLABELLED
    else:
        height, width = small.shape
        radius = min(width, height) * (0.5 if black > BLACK else 0.25)
        inner = Circle(width / 2, height / 2, radius)
        mask[enlarged(~lit & (inner.distances(small.shape) > 1)) & (mask != CLOUD)] = UNLABELLED
    return mask

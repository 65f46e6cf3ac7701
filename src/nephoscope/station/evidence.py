"""Whether a dark frame proves clear sky. Unlit cloud and a covered lens are dark too."""

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageFilter

from nephoscope.geometry.circle import Region
from nephoscope.pipeline.observation import Observation
from nephoscope.sky.cover import CLEAR

#: Grey levels under which a sky's colour says nothing.
DARK = 55
#: A clear night shows hundreds. Compressed noise can pass for a few dozen.
MIN_STARS = 50
#: The frame is cut into this many patches each way; stars must be in a third of the clear ones.
PATCHES = 5
_NOISE_DEVIATIONS = 5
_FAINTEST = 5


def find_stars(image: Image.Image, clear: Region) -> NDArray[np.intp]:
    """Rows and columns of points that stand out of the noise and are wider than a hot pixel."""
    grey = image.convert("L")
    excess = np.asarray(grey, np.int16) - np.asarray(grey.filter(ImageFilter.BoxBlur(4)))
    # A percentile, because JPEG flattens most of a dark frame and leaves the rest of its noise.
    noise = np.percentile(np.abs(excess[::2, ::2][clear[::2, ::2]]), 90) / 1.645
    bright = clear & (excess > max(_NOISE_DEVIATIONS * noise, _FAINTEST))
    rows, columns = (each + 3 for each in np.nonzero(bright[3:-3, 3:-3]))
    peaks = excess[rows, columns]

    def ring(reach: int) -> NDArray[np.int16]:
        steps = [(y, x) for y in (-reach, 0, reach) for x in (-reach, 0, reach) if y or x]
        return np.stack([excess[rows + y, columns + x] for y, x in steps])

    near, far = ring(1), ring(3)
    highest = (peaks > near[:4].max(0)) & (peaks >= near[4:].max(0))
    spread = near[[1, 3, 4, 6]].sum(0) > 0.5 * peaks
    alone = np.abs(far).max(0) < 0.5 * peaks  # not an edge, a wire or a letter
    return np.column_stack([rows, columns]).compress(highest & spread & alone, 0)


def shows_clear_sky(image: Image.Image, sky: Observation) -> bool:
    """True for a lit sky, which the mask can be trusted on, and for a dark one with stars."""
    if sky.draw_mask is None:
        return False
    small = sky.draw_mask((PATCHES * 16,) * 2)
    colours = np.asarray(image.resize(small.shape, Image.Resampling.BOX))[small > 0]
    if not len(colours):
        return False
    red, green, blue = np.median(colours, 0)
    if max(green, blue) >= DARK and (sky.daylight is not False or blue > 1.3 * red):
        return True
    clear = sky.draw_mask(image.size) == CLEAR
    if not clear[::2, ::2].any():
        return False
    stars = find_stars(image, clear)
    starry = np.zeros((PATCHES, PATCHES), bool)
    starry[tuple((stars * PATCHES // clear.shape).T)] = True
    open_patches = (small == CLEAR).reshape(PATCHES, 16, PATCHES, 16).mean((1, 3)) > 0.5
    return len(stars) >= MIN_STARS and 3 * (starry & open_patches).sum() >= max(
        open_patches.sum(), 1
    )

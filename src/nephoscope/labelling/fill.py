"""The region round a click, as far as its edges."""

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from nephoscope.geometry.circle import Region
from nephoscope.labelling.places import middle_of, pixel_at
from nephoscope.pictures.overlay import shrunk

# This file's figures are judgements, not measurements. A test holds them to rendered clouds' edges.
#: Finer than any model's mask, and quick enough for a click.
WORKING_SIDE = 640
#: In steps of 8 bits. A frame that varies less than this is not stretched until its noise shows.
_FLATTEST = 12
#: Cloud differs from sky more surely in colour than in brightness.
_COLOUR_GAIN = 2.5
#: In working pixels: specks up to this size, such as stars and dust, are filled over.
_SPECK = 40


def flood(image: Image.Image, point: tuple[float, float], reach: float, free: Region) -> Region:
    """Shaped like `free`, which says where the fill may go. `point` and `reach` are a `Fill`'s."""
    from scipy import ndimage

    small = shrunk(image, WORKING_SIDE)
    seed = pixel_at(point, small.size[::-1])
    features = ndimage.gaussian_filter(_features(small), (0, 1, 1))
    unlike = np.linalg.norm(features - features[:, *seed][:, None, None], axis=0)
    slopes = [ndimage.sobel(each, axis) / 8 for each in features for axis in (0, 1)]
    steepness = np.linalg.norm(slopes, axis=0)
    tolerance = 0.06 * 16**reach
    open_ground = (
        np.asarray(Image.fromarray(free).convert("L").resize(small.size, Image.Resampling.BOX))
        > 250
    )
    alike = (unlike < tolerance) & open_ground
    # A clear sky changes much from zenith to horizon, but never quickly.
    gentle = alike & (steepness < max(tolerance / 12, 1.5 * steepness[seed]))
    gentle[seed] = True
    parts, _ = ndimage.label(gentle)
    # It stopped at the foot of each edge, and goes on to the edge's middle.
    short_of_halfway = unlike < np.maximum(tolerance, ndimage.maximum_filter(unlike, 7) / 2)
    slope = short_of_halfway & open_ground
    region = ndimage.binary_dilation(parts == parts[seed], iterations=5, mask=slope)
    gaps, _ = ndimage.label(~region)
    region |= (np.bincount(gaps.ravel()) <= _SPECK)[gaps]
    large = Image.fromarray(region).convert("L").resize(free.shape[::-1], Image.Resampling.BILINEAR)
    return (np.asarray(large) > 127) & free


def _features(image: Image.Image) -> NDArray[np.float32]:
    """Brightness and two colour differences, in shares of how much the frame's middle varies."""
    red, green, blue = np.asarray(image, np.float32).transpose(2, 0, 1)
    grey = (red + green + blue) / 3
    low, usual, high = np.percentile(middle_of(grey), [2, 50, 98])
    spread = max(high - low, 0.6 * usual, _FLATTEST)
    colours = _COLOUR_GAIN / 2 * (blue - red), _COLOUR_GAIN / 2 * (green - grey)
    return np.asarray(np.stack([grey, *colours]) / spread, np.float32)

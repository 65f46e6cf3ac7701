"""Burnt-out patches that may be the sun or the moon."""

import numpy as np
from PIL import Image

from nephoscope.geometry.circle import Region
from nephoscope.geometry.directions import Numbers
from nephoscope.sky.cover import Pixels

#: Lit cloud or a ghost of the lens can be wider than the sun, so a few are kept.
MAX_DISCS = 3
#: A patch is burnt out within this share of the brightest. Some cameras clip far below white.
BURNT = 0.96
#: The sun outshines the usual sky by at least this, even on a frame exposed for the clouds.
CONTRAST = 1.12


def whiteness(pixels: Pixels) -> Pixels:
    """Each RGB pixel's weakest channel, which is the last to burn out."""
    return np.minimum(np.minimum(pixels[..., 0], pixels[..., 1]), pixels[..., 2])


def find_discs(image: Image.Image, where: Region) -> Numbers:
    """(N, 2): x and y of the middles of the widest burnt-out patches in `where`, widest first."""
    from scipy import ndimage

    grey = ndimage.uniform_filter(whiteness(np.asarray(image)).astype(np.float32), 3)
    peak, usual = (grey[where].max(), np.median(grey[where])) if where.any() else (0, 1)
    # The brightest part of an overcast is neither white nor far brighter than the rest.
    if peak < usual * (CONTRAST if peak >= BURNT * 255 else 2):
        return np.zeros((0, 2))
    # Some sensors turn the sun's very middle black.
    patches, count = ndimage.label(ndimage.binary_fill_holes(grey >= BURNT * peak) & where)
    depth = ndimage.distance_transform_edt(patches)
    widths = np.asarray(ndimage.maximum(depth, patches, np.arange(1, count + 1)))
    middles = []
    for index in np.argsort(-widths, kind="stable")[:MAX_DISCS]:
        # The patch's core only, which leaves out spikes and the lit clouds that touch it.
        core = np.where(patches == index + 1, (depth - 0.6 * widths[index]).clip(0), 0)
        middles.append(ndimage.center_of_mass(core)[::-1])
    return np.reshape(middles, (-1, 2)) + 0.5

"""Samples of any depth to an 8-bit RGB picture."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from nephoscope.sky.cover import Pixels

WIDE_GREY_MODES = ("I", "I;16", "I;16B", "I;16L", "I;16N", "F")


def to_8_bits(samples: NDArray[Any], white: float | None = None) -> Pixels:
    """Unless `white` is given, scale by the fewest of 8, 10, 12, 14 or 16 bits that hold the data.

    Floats may also run from 0 to 1.
    """
    if samples.dtype == np.uint8 and white is None:
        return samples
    values = np.nan_to_num(samples.astype(np.float32), copy=False, posinf=0, neginf=0)
    peak = float(values.max())
    # Resampling overshoots 1, and so does the sun in a high dynamic range.
    if samples.dtype.kind == "f" and np.mean(values > 2) < 0.01:
        white = white or 1
    whites = [2**bits - 1 for bits in (8, 10, 12, 14, 16)]
    values *= 255 / (white or next((each for each in whites if peak <= each), peak))
    return np.rint(values.clip(0, 255, out=values), out=values).astype(np.uint8)


def picture_of(samples: NDArray[Any]) -> Image.Image:
    """From (height, width), or with 1 to 4 channels: grey or RGB, then perhaps alpha."""
    samples = np.atleast_3d(samples)
    if samples.shape[2] in (2, 4) and samples.dtype != np.uint8:
        samples = np.dstack([to_8_bits(samples[..., :-1]), to_8_bits(samples[..., -1])])
    pixels = to_8_bits(samples)
    return as_rgb(Image.fromarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels))


def as_rgb(image: Image.Image) -> Image.Image:
    image.load()
    if image.mode in WIDE_GREY_MODES:
        image = Image.fromarray(to_8_bits(np.asarray(image)))
    if image.has_transparency_data:
        # What is see-through is no part of the picture, whatever colour lies under it.
        image = Image.alpha_composite(Image.new("RGBA", image.size, "black"), image.convert("RGBA"))
    return image if image.mode == "RGB" else image.convert("RGB")

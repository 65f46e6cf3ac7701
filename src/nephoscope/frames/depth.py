"""Samples of any depth to an 8-bit RGB picture."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from nephoscope.sky.cover import Pixels

WIDE_GREY_MODES = ("I", "I;16", "I;16B", "I;16L", "I;16N", "F")
_BAND_ROWS = 128


def to_8_bits(samples: NDArray[Any], white: float | None = None) -> Pixels:
    """Unless `white` is given, scale by the fewest of 8, 10, 12, 14 or 16 bits that hold the data.

    Floats may also run from 0 to 1.
    """
    if samples.dtype == np.uint8 and white is None:
        return samples
    white = white or _white_of(samples)
    pixels = np.empty(samples.shape, np.uint8)
    for rows in bands(samples):
        pixels[rows] = np.rint((finite(samples[rows]) * (255 / white)).clip(0, 255))
    return pixels


def _white_of(samples: NDArray[Any]) -> float:
    if samples.dtype.kind != "f":
        peak = float(samples.max())
    elif np.mean(samples > 2) < 0.01:
        return 1  # resampling overshoots it, and so does the sun in a high dynamic range
    else:
        peak = float(samples.max(initial=0, where=np.isfinite(samples)))
    return next((2**bits - 1 for bits in (8, 10, 12, 14, 16) if peak < 2**bits - 0.5), peak)


def bands(samples: NDArray[Any]) -> Iterator[slice]:
    """Runs of rows to work on in turn: a whole frame as floats would not fit a small computer."""
    return (slice(top, top + _BAND_ROWS) for top in range(0, len(samples), _BAND_ROWS))


def finite(samples: NDArray[Any]) -> NDArray[np.float32]:
    """A copy as floats, with 0 for what is not a number."""
    values = samples.astype(np.float32)
    if samples.dtype.kind == "f":
        values[~np.isfinite(values)] = 0
    return values


def picture_of(samples: NDArray[Any]) -> Image.Image:
    """From (height, width), or with 1 to 4 channels: grey or RGB, then perhaps alpha."""
    samples = np.atleast_3d(samples)
    if samples.shape[2] in (2, 4) and samples.dtype != np.uint8:
        samples = np.dstack([to_8_bits(samples[..., :-1]), to_8_bits(samples[..., -1])])
    pixels = to_8_bits(samples)
    return as_rgb(Image.fromarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels))


def used_up(samples: NDArray[Any]) -> Image.Image:
    """As `picture_of`, but 8-bit RGBA `samples` are freed as the picture grows, and left empty."""
    if samples.dtype != np.uint8 or samples.shape[2:] != (4,) or not samples.flags.owndata:
        return picture_of(samples)
    picture = Image.new("RGB", samples.shape[1::-1], None)
    for rows in reversed(list(bands(samples))):
        picture.paste(picture_of(samples[rows].copy()), (0, rows.start))
        samples.resize((rows.start, *samples.shape[1:]), refcheck=False)
    return picture


def as_rgb(image: Image.Image) -> Image.Image:
    image.load()
    if image.mode in WIDE_GREY_MODES:
        image = Image.fromarray(to_8_bits(np.asarray(image)))
    if image.has_transparency_data:
        # What is see-through is no part of the picture, whatever colour lies under it.
        layer = image if image.mode == "RGBA" else image.convert("RGBA")
        image = Image.new("RGB", image.size)
        image.paste(layer, mask=layer)
    return image if image.mode == "RGB" else image.convert("RGB")

"""Pictures of more than 8 bits a sample, brought to 8."""

import io

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageFile

from nephoscope.sky.cover import Pixels

WIDE_GREY_MODES = ("I", "I;16", "I;16B", "I;16L", "I;16N", "F")


def to_8_bits(samples: NDArray[np.generic]) -> Pixels:
    """Scale by the fewest of 8, 10, 12, 14 or 16 bits that hold the data; floats may be 0 to 1."""
    values = np.nan_to_num(samples.astype(np.float32), copy=False, posinf=0, neginf=0)
    peak = float(values.max())
    whites = [2**bits - 1 for bits in (8, 10, 12, 14, 16)]
    white = next((w for w in [1] * (samples.dtype.kind == "f") + whites if peak <= w), peak)
    values *= 255 / white
    return np.rint(values.clip(0, 255, out=values), out=values).astype(np.uint8)


def _raw_mode(args: object) -> str:
    return str(args[0] if isinstance(args, tuple) and args else args)


def has_wide_colour(image: ImageFile.ImageFile) -> bool:
    return image.mode in ("RGB", "RGBA") and any(";16" in _raw_mode(t.args) for t in image.tile)


def wide_colour_samples(data: bytes) -> NDArray[np.uint16]:
    """Pillow keeps each sample's high byte. Told the other byte order, it keeps the low one."""
    high, low = Image.open(io.BytesIO(data)), Image.open(io.BytesIO(data))
    for index, tile in enumerate(low.tile):
        mode = _raw_mode(tile.args)
        swapped = mode[:-1] + ("L" if mode.endswith("B") else "B")
        args = (swapped, *tile.args[1:]) if isinstance(tile.args, tuple) else swapped
        low.tile[index] = tile._replace(args=args)
    samples = np.asarray(high)[..., :3].astype(np.uint16)
    samples <<= 8
    samples |= np.asarray(low)[..., :3]
    return samples

"""FITS frames, developed from linear and Bayer data by the rule in docs/frames.md."""

import io
import warnings
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from nephoscope.errors import UnreadableFrame, needs_extra
from nephoscope.frames.depth import as_rgb, bands, finite, to_8_bits
from nephoscope.frames.frame import Frame, check_size
from nephoscope.frames.metadata import fits_exposure, fits_saved, fits_site, fits_stamp
from nephoscope.frames.truncation import refuse_zeroed_rows
from nephoscope.sky.cover import Pixels

Samples = NDArray[np.float32]
BAYER_PATTERNS = ("RGGB", "BGGR", "GRBG", "GBRG")
_STATISTICS_SIDE = 256
#: Of full scale: the 256 of 12 bits that Raspberry Pi cameras have. Astronomical ones set less.
_HIGHEST_BLACK = 1 / 16
#: The darkest nights at Lowell and MAGIC, whose surround shows black, lie this far above it.
_SKY_OVER_NOISE = 16
_GAMMA = np.rint(255 * np.linspace(0, 1, 1 << 16) ** (1 / 2.2)).astype(np.uint8)


def decode_fits(data: bytes, limit: int) -> Frame:
    with needs_extra("fits"):
        from astropy.io import fits
        from astropy.utils.exceptions import AstropyWarning

    warnings.filterwarnings("ignore", category=AstropyWarning)  # cameras bend the standard freely
    with fits.open(io.BytesIO(data)) as units:
        unit = next((each for each in units if each.is_image and len(each.shape) >= 2), None)
        if unit is None:
            raise UnreadableFrame("the FITS file holds no image")
        shape = [side for side in unit.shape if side > 1]
        planes_last = len(shape) == 3 and shape[0] != 3 and shape[2] == 3
        if not (len(shape) == 2 or planes_last or (len(shape) == 3 and shape[0] == 3)):
            raise UnreadableFrame(f"a FITS image shaped {unit.shape} is not one frame")
        height, width = shape[:2] if planes_last else shape[-2:]
        check_size(width, height, limit)
        header = {**units[0].header, **unit.header}
        comments = {
            card.keyword: card.comment for each in (units[0], unit) for card in each.header.cards
        }
        stored = np.asarray(unit.data).reshape(shape)
    if data.endswith(bytes(5760)):  # more zeros than a last block's padding
        written = stored != header.get("BZERO", 0)
        refuse_zeroed_rows(written if planes_last else written.reshape(-1, width))
    if len(shape) == 3 and not planes_last:
        stored = np.moveaxis(stored, 0, 2)
    picture = Image.fromarray(_developed(stored, header))
    del stored, unit, units  # before the largest copy is made
    if str(header.get("ROWORDER", "")).strip().upper() == "BOTTOM-UP":
        picture = picture.transpose(Image.Transpose.FLIP_TOP_BOTTOM)
    return Frame(
        as_rgb(picture),
        (width, height),
        fits_stamp(header, comments),
        exposure=fits_exposure(header),
        site=fits_site(header),
        saved=fits_saved(header, comments),
    )


def _developed(stored: NDArray[Any], header: dict[str, Any]) -> Pixels:
    pattern = str(header.get("BAYERPAT", "")).strip().upper() if stored.ndim == 2 else ""
    finished = _is_8_bit_picture(stored)
    if pattern in BAYER_PATTERNS:
        shift = int(header.get("YBAYROFF", 0)), int(header.get("XBAYROFF", 0))
        cells = np.roll(np.reshape(list(pattern), (2, 2)), shift, (0, 1))
        merged = _merge_cells(stored, cells)
        return to_8_bits(merged) if finished else _from_linear(merged, balance_green=True)
    return to_8_bits(stored) if finished else _from_linear(stored, False)


def _thinned(samples: NDArray[Any]) -> NDArray[Any]:
    step = max(1, min(samples.shape[:2]) // _STATISTICS_SIDE) | 1
    return samples[::step, ::step]


def _is_8_bit_picture(stored: NDArray[Any]) -> bool:
    """Whether it holds only 256 even steps, as a finished picture does in any container."""
    values = _thinned(stored).astype(np.float64)
    return any(
        values.min() >= 0
        and values.max() <= 255.001 * step
        and np.abs(values / step - np.rint(values / step)).max() < 0.001
        for step in (1, 257, 256, 16, 1 / 255)
    )


def _merge_cells(mosaic: NDArray[Any], cells: NDArray[np.str_]) -> Samples:
    """Each 2x2 cell becomes one pixel."""
    height, width = (side // 2 * 2 for side in mosaic.shape)
    merged = np.zeros((height // 2, width // 2, 3), np.float32)
    for (y, x), colour in np.ndenumerate(cells):
        merged[..., "RGB".index(colour)] += mosaic[y:height:2, x:width:2]
    merged[..., 1] /= 2
    return merged


def _black_level(samples: Samples) -> float:
    """The sensor's reading with no light, which headers don't state in any common way."""
    darkest, low, median, high = map(float, np.percentile(samples, [0.1, 1, 50, 90]))
    if low < 0 or np.mean(samples <= low + 0.1 * (high - low)) > 0.12:
        return low  # a fisheye's unlit surround shows it
    # Else the darkest thing in view is nearest to it. An even sky must not be stretched to noise.
    noise = float(np.median(np.abs(np.diff(samples, axis=1)))) if samples.shape[1] > 1 else 0
    full_scale = 1 if high <= 1 else 1 << 16
    return max(min(darkest, median - _SKY_OVER_NOISE * noise, _HIGHEST_BLACK * full_scale), 0)


def _from_linear(samples: NDArray[Any], balance_green: bool) -> Pixels:
    few = finite(_thinned(samples))
    black, gains = _black_level(few), np.ones(3 if balance_green else 1, np.float32)
    few -= black
    if balance_green:
        # Skies run from blue to amber, with green between; red against blue is left alone.
        red, green, blue = few.mean((0, 1))
        gains[1] = (red + blue) / 2 / max(green, 1e-9)
    bright, brightest = np.percentile(few * gains, [90, 99.5])
    gains *= (len(_GAMMA) - 1) / max(min(brightest, 4 * bright), 1.5 * bright, 1e-9)
    pixels = np.empty(samples.shape, np.uint8)
    for rows in bands(samples):
        levels = (finite(samples[rows]) - black) * gains
        pixels[rows] = _GAMMA.take(levels.clip(0, len(_GAMMA) - 1).astype(np.uint16))
    return pixels

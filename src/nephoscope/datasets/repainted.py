"""Our own masks, after a paint program saved them as colours."""

from itertools import combinations

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from nephoscope.sky.cover import CLEAR, CLOUD, MEANINGS, PALETTE, UNLABELLED, Pixels

_VALUES = np.array(list(MEANINGS.values()), np.uint8)
_COLOURS = np.frombuffer(PALETTE, np.uint8).reshape(-1, 3)[_VALUES].astype(np.float32)
#: In levels of 255. No grey is this near to our white, so a black and white mask is never ours.
_SAME = 2
#: A colour picked by eye, such as pure white, lies this near. Ours are over 200 apart.
_ALIKE = 40
#: Shares of the picture, judged and not fitted. A soft edge spreads over many colours, and few
#: pixels blend three.
_MOST_IN_ONE_BLEND, _MOST_UNEXPLAINED = 0.01, 0.002


def count_colours(image: Image.Image) -> tuple[Pixels, NDArray[np.float64], NDArray[np.intp]]:
    """Each RGB colour, its share of the picture, and each pixel's index among them."""
    packed = np.asarray(image.convert("RGB").convert("RGBX")).view(np.uint32)[..., 0]
    values, counts = np.unique(packed, return_counts=True)
    colours = values.view(np.uint8).reshape(-1, 4)[:, :3]
    return colours, counts / packed.size, np.searchsorted(values, packed)


def describe_colours(colours: Pixels, shares: NDArray[np.float64]) -> str:
    """The commonest few."""
    return ", ".join(
        f"#{bytes(colours[n]).hex()} ({shares[n]:.1%})" for n in np.argsort(-shares)[:8]
    )


def repainted_mask(image: Image.Image) -> Pixels | None:
    """In our values; None unless most of it has our colours. What was erased is unlabelled."""
    if image.mode not in ("RGB", "RGBA", "P") or not _is_ours(image):
        return None
    erased = np.asarray(image.convert("RGBA").getchannel("A")) < 128
    image = image.convert("RGB")
    image.paste((0, 0, 0), Image.fromarray(erased))
    colours, shares, indices = count_colours(image)
    nearest, off_blend = _nearest_ends(colours.astype(np.float32))
    is_blend = np.linalg.norm(colours - _COLOURS[nearest], axis=1) > _ALIKE
    foreign = (off_blend > _ALIKE) | (is_blend & (shares > _MOST_IN_ONE_BLEND))
    if shares[foreign].sum() > _MOST_UNEXPLAINED:
        ours = ", ".join(
            f"#{PALETTE[3 * v : 3 * v + 3].hex()} {name}" for name, v in MEANINGS.items()
        )
        raise ValueError(
            f"it is painted with {describe_colours(colours[foreign], shares[foreign])}. Use {ours}"
        )
    return np.where(erased, UNLABELLED, _VALUES[nearest][indices]).astype(np.uint8)


def _is_ours(image: Image.Image) -> bool:
    sample = np.asarray(image.resize((128, 128), Image.Resampling.NEAREST).convert("RGB"))
    shares = (np.abs(sample[:, :, None] - _COLOURS).max(3) <= _SAME).mean((0, 1))
    # Loose, so that a heavily repainted mask counts. Black alone could be any tool's background.
    return bool(shares.sum() > 0.25 and shares[np.isin(_VALUES, (CLEAR, CLOUD))].sum() > 0.01)


def _nearest_ends(colours: NDArray[np.float32]) -> tuple[NDArray[np.intp], NDArray[np.float32]]:
    """Taking each as a blend of two of ours: the stronger of the two, and how far off that is.

    The nearest colour won't do: halfway from black to white, that is our blue.
    """
    nearest, least = np.zeros(len(colours), np.intp), np.full(len(colours), np.inf, np.float32)
    for one, other in combinations(range(len(_COLOURS)), 2):
        step, offsets = _COLOURS[other] - _COLOURS[one], colours - _COLOURS[one]
        along = (offsets @ step / (step @ step)).clip(0, 1)
        off = np.linalg.norm(offsets - along[:, None] * step, axis=1)
        nearest = np.where(off < least, np.where(along > 0.5, other, one), nearest)
        least = np.minimum(least, off)
    return nearest, least

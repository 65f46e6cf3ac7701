"""Files whose end was never written, in formats whose decoders don't notice."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import ImageFile

from nephoscope.errors import UnreadableFrame

_ZEROED = "the picture is cut short: the file ends in zeros"
# Longer than any run that compressed data of a real picture ends in.
_ZERO_TAIL = bytes(256)


def refuse_zeroed_end(stored: ImageFile.ImageFile, data: bytes) -> None:
    """Call before `stored` is loaded."""
    if not data.rstrip(b"\xff\xd9;").endswith(_ZERO_TAIL):
        return
    if not stored.tile or any(tile.codec_name != "raw" for tile in stored.tile):
        raise UnreadableFrame(_ZEROED)
    lit = np.asarray(stored.convert("RGB") if stored.mode == "P" else stored) != 0
    refuse_zeroed_rows(lit[::-1] if stored.format == "BMP" else lit)


def refuse_zeroed_rows(lit: NDArray[Any]) -> None:
    """Uncompressed rows may truly be black, but a surround tapers and letterbox bars match."""
    shares = lit.reshape(len(lit), -1).mean(1)
    if len(rows := np.flatnonzero(shares)) < 2:
        return
    above, below = rows[0], len(lit) - 1 - rows[-1]
    abrupt = shares[rows[-2]] > 0.25 and below > above + 0.02 * len(lit)
    # Cut within the surround between two colour planes, a whole plane is missing.
    if abrupt or (below > above + 0.3 * len(lit) and shares.max() > 0.25):
        raise UnreadableFrame(_ZEROED)

"""Files whose end was never written, in formats whose decoders don't notice."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import ImageFile

from nephoscope.errors import UnreadableFrame

ZEROED = "the picture is cut short: the file ends in zeros"
# Longer than any run that compressed data of a real picture ends in.
ZERO_TAIL = bytes(256)


def refuse_zeroed_end(stored: ImageFile.ImageFile, data: bytes) -> None:
    """Call before `stored` is loaded."""
    if not data.rstrip(b"\xff\xd9;").endswith(ZERO_TAIL):
        return
    if not stored.tile or any(tile.codec_name != "raw" for tile in stored.tile):
        raise UnreadableFrame(ZEROED)
    layout = stored.tile[0].args
    bottom_up = isinstance(layout, tuple) and layout[2:] == (-1,)
    lit = np.asarray(stored.convert("RGB") if stored.mode == "P" else stored) != 0
    refuse_zeroed_rows(lit[::-1] if bottom_up else lit)


def refuse_zeroed_rows(lit: NDArray[Any]) -> None:
    """Uncompressed rows may truly be black, but a surround tapers and letterbox bars match.

    A caption's bar begins with a row, where a cut falls inside one.
    """
    shares = lit.reshape(len(lit), -1).mean(1)
    if len(rows := np.flatnonzero(shares)) < 2:
        return
    above, below = rows[0], len(lit) - 1 - rows[-1]
    last, before = (np.flatnonzero(lit[row])[-1] / lit[row].size for row in rows[[-1, -2]])
    # Beside a black surround a cut looks the same, so only a thin bar is believed there.
    is_bar = last >= before - 0.01 and (last > 0.99 or below < 0.05 * len(lit))
    abrupt = shares[rows[-2]] > 0.25 and below > above + 0.02 * len(lit) and not is_bar
    # Cut within the surround between two colour planes, a whole plane is missing.
    if abrupt or (below > above + 0.3 * len(lit) and shares.max() > 0.25):
        raise UnreadableFrame(ZEROED)

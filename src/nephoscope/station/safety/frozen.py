"""A frozen day picture, which fresh noise and fresh stamps disguise. At night, the stars tell.

Noise differs from each part of a picture to the next. Whatever changes a real sky, be it only the
sun's course over a clear one, brightens or darkens neighbouring parts together.
"""

from collections import deque

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from nephoscope.products.scene import Scene

#: Seconds. The real runs of four cameras, a cloudless morning among them, show a change within 5
#: minutes; this leaves room for a calmer sky.
FROZEN_SECONDS = 900
#: The picture is averaged to this many cells each way, which takes most of its noise away.
CELLS = 32
#: How far neighbouring cells change the same way, from -1 to 1. A frame of those cameras with fresh
#: noise stays under 0.1, and their real frames five minutes apart reach 0.17 to 0.73.
TOGETHER = 0.15
#: Over n cells, chance gives about 0.6 over the root of n. This is four times that.
_OVER_CHANCE = 2.5
#: The median cell's change in grey levels. Under the first it is rounding: real frames differ by
#: twice that. The second is twice what noise of 10 levels leaves, and is small clouds on the move.
_SLIGHT, _PLAIN = 0.3, 3
#: Grey levels over which a cell has burnt-out pixels, which follow no change of brightness.
_BURNT = 235
#: A loop of up to this many pictures is known for one. Each costs a millisecond a frame.
_REMEMBERED = 16

#: (CELLS, CELLS, 3): mean grey levels; NaN where there is no sky.
View = NDArray[np.float32]


class SeenViews:
    """The last few different skies of one camera, and when each was first seen."""

    def __init__(self) -> None:
        self._seen: deque[tuple[float, View]] = deque(maxlen=_REMEMBERED)

    def age(self, view: View, taken: float) -> float:
        """Seconds since `view` was first seen; 0 if it is new. `taken` is on the steady clock."""
        for first, seen in self._seen:
            if not has_changed(seen, view):
                return taken - first
        self._seen.append((taken, view))
        return 0


def view_of(scene: Scene) -> View:
    """The sky of a scene that has a mask, in cells."""
    assert scene.mask is not None
    *colours, sky = (
        Image.fromarray(layer.astype(np.float32)).resize((CELLS, CELLS), Image.Resampling.BOX)
        for layer in (*np.moveaxis(scene.pixels, 2, 0), scene.mask > 0)
    )
    return np.where(np.atleast_3d(sky) == 1, np.dstack(colours), np.float32("nan"))


def has_changed(before: View, after: View) -> bool:
    """Whether two views differ by more than noise, brightness, a slight shift and some text."""
    change = np.dstack([_unexplained(before[..., c], after[..., c]) for c in range(3)])
    signs = (change / _SLIGHT).clip(-1, 1)
    # Diagonal neighbours share no row or column, along which a sensor's noise may run.
    products = signs[1:, 1:] * signs[:-1, :-1]
    if not (cells := np.isfinite(products).any(2).sum()):
        return True  # the two have no sky in common
    is_together = np.nanmean(products) > max(TOGETHER, _OVER_CHANCE / np.sqrt(cells))
    return bool(np.nanmedian(np.abs(change)) > (_SLIGHT if is_together else _PLAIN))


def _unexplained(before: View, after: View) -> View:
    """What is left of one colour of `after`, once `before` is toned and shifted to fit it."""
    terms = np.dstack([*((before / 128 - 1) ** power for power in range(3)), *np.gradient(before)])
    usable = fitted = np.isfinite(terms).all(2) & (np.maximum(before, after) < _BURNT)
    left = np.full_like(after, np.nan)
    # Fitted again without the worst cells, so that a printed time doesn't bend the fit.
    for _ in range(2 if usable.any() else 0):
        weights = np.linalg.lstsq(terms[fitted], after[fitted])[0]
        left[usable] = after[usable] - terms[usable] @ weights
        fitted = np.abs(left) <= 4 * np.median(np.abs(left[usable]))
    return left

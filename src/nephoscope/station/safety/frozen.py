"""A frozen day picture, which fresh noise and fresh stamps disguise. At night, the stars tell.

Noise differs from each part of a picture to the next. Whatever changes a real sky, be it only the
sun's course over a clear one, brightens or darkens neighbouring parts together.
"""

from collections import deque

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from nephoscope.geometry.circle import Region
from nephoscope.products.scene import Scene

#: Seconds. The real runs of four cameras, a cloudless morning among them, show a change within 5
#: minutes; this leaves room for a calmer sky.
FROZEN_SECONDS = 900
#: The picture is averaged to this many cells each way, which takes most of its noise away.
CELLS = 32
#: How far neighbouring cells change the same way, from -1 to 1. A frame of those cameras with fresh
#: noise stays under 0.1, and their real frames five minutes apart reach 0.19 or more.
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

#: (4, CELLS, CELLS): the mean levels of red, green and blue, and the share that is sky.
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
    """A scene that has a mask, in cells."""
    assert scene.mask is not None
    layers = np.dstack([scene.pixels, scene.mask > 0]).astype(np.float32)
    cells = (
        Image.fromarray(layer).resize((CELLS, CELLS), Image.Resampling.BOX)
        for layer in np.moveaxis(layers, 2, 0)
    )
    return np.array([np.asarray(each) for each in cells])


def has_changed(before: View, after: View) -> bool:
    """Whether two skies differ by more than noise, brightness, a slight shift and some text."""
    sky = (before[3] == 1) & (after[3] == 1)
    change = np.dstack([_unexplained(before[c], after[c], sky) for c in range(3)])
    signs = (change / _SLIGHT).clip(-1, 1)
    # Diagonal neighbours share no row or column, along which a sensor's noise may run.
    products = signs[1:, 1:] * signs[:-1, :-1]
    if not (cells := np.isfinite(products).any(2).sum()):
        return True  # the two have no sky in common
    is_together = np.nanmean(products) > max(TOGETHER, _OVER_CHANCE / np.sqrt(cells))
    return bool(np.nanmedian(np.abs(change)) > (_SLIGHT if is_together else _PLAIN))


def _unexplained(before: View, after: View, sky: Region) -> View:
    """What is left of one colour of the sky, once `before` is shifted and toned to fit `after`."""
    tones = [(before / 128 - 1) ** power for power in range(3)]
    unburnt = np.maximum(before, after) < _BURNT
    if not (sky := sky & unburnt).any():
        return np.full_like(after, np.nan)
    # The horizon shifts with a shaken picture, and not with the sky's light, so it is fitted too.
    left = _less_fit(after, np.dstack([*tones, *np.gradient(before)]), unburnt)
    return np.where(sky, _less_fit(left, np.dstack(tones), sky), np.nan)


def _less_fit(levels: View, terms: View, where: Region) -> View:
    """Fitted again without the worst cells, so that a printed time doesn't bend the fit."""
    fitted = where
    for _ in range(2):
        left = levels - terms @ np.linalg.lstsq(terms[fitted], levels[fitted])[0]
        fitted = where & (np.abs(left) <= 4 * np.quantile(np.abs(left[where]), 0.75))
    return np.asarray(left)

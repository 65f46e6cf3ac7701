"""Frames whose sky can't be judged, and why. Nearly every frame leaves each check at once."""

import numpy as np

from nephoscope.products.scene import Scene
from nephoscope.products.starry import has_false_stars, shows_stars
from nephoscope.sky.cover import NO_SKY, Pixels

#: Above this, a channel is clipped, give or take JPEG's ringing.
CLIPPED = 250
#: Of what is lit. The glare of a hazy sun burns out under half, in the sets that we have.
BURNT_SHARE = 0.65
#: Of 255. A capped lens reads under this, and the darkest usable sky that we have seen twice it.
BLACK = 8
#: Of the frame's side. Caption bars are narrower than this, and black ones than half as much again.
BLANK_SHARE = 0.2


def no_sky_cause(scene: Scene) -> str | None:
    rules, size = scene.card.rules, scene.frame.size
    if rules.max_aspect and max(size) > rules.max_aspect * min(size):
        return "the picture is a long strip, like a keogram"
    if not rules.blank_is_no_sky:
        return None
    channels = scene.pixels[::3, ::3].reshape(-1, 3).T.copy()
    if np.ptp(channels, axis=1).max() <= 1:
        return "the frame is blank"
    if scene.mask is not None and any(
        _is_cut_off(pixels[::step], mask[::step])
        for pixels, mask in (
            (scene.pixels, scene.mask),
            (scene.pixels.swapaxes(0, 1), scene.mask.T),
        )
        for step in (1, -1)
    ):
        return "part of the frame is blank"
    brightest = channels.max(0)
    burnt = np.count_nonzero(channels[1:].min(0) >= CLIPPED)
    if burnt > max(BURNT_SHARE * np.count_nonzero(brightest > 48), 0.05 * len(brightest)):
        return "the frame is saturated"
    if np.count_nonzero(brightest > BLACK) < 0.04 * len(brightest) and not shows_stars(scene):
        return "the frame is too dark to show a sky; the lens may be covered"
    if _is_sheared(scene.pixels):
        return "the frame is sheared: its rows are out of step"
    if has_false_stars(scene):
        return "the frame is dim, and shows hot pixels but no stars"
    return None


def _is_sheared(pixels: Pixels) -> bool:
    """Rows read with the wrong length make stripes that run off one side and on at the other."""
    edges = pixels[:, :: len(pixels) - 1, 1].T.astype(np.float32)
    left, right = edges[:, 2:] - edges[:, :-2]
    if (striped := np.mean(np.abs(left) > 2)) < 1 / 3:
        return False
    # A steep stripe has moved by a row, from the last column to the first.
    mismatch = min(np.abs(left - np.roll(right, rows)).sum() for rows in (-1, 0, 1))
    # Layers of cloud on a horizon come nearest, with 0.37 where half the edge is striped.
    return bool(mismatch < (0.15 + striped / 3) * (np.abs(left) + np.abs(right)).sum())


def _is_cut_off(pixels: Pixels, mask: Pixels) -> bool:
    """Whether the first rows are all alike, and end on a straight line through the sky."""
    side, first = len(pixels), pixels[0, ::4].astype(np.int16)
    if np.abs(pixels[int(BLANK_SHARE * side), ::4] - first).max() > 1:
        return False
    changes = np.abs(pixels[:, ::4] - first).max(2)
    # Over 8, as JPEG's ringing reaches a few rows into the blank part.
    changed = (changes > 8).mean(1)
    depth, opposite = (int((rows > 0.25).argmax()) for rows in (changed, changed[::-1]))
    least = int(BLANK_SHARE * side * (1.5 if first.max() <= BLACK else 1))
    if depth < least or changes[:least].max() > 1 or opposite > depth / 2:  # two bars are padding
        return False
    if np.ptp(first, axis=0).max() > 20:
        return not changes[:least].any()  # a decoder has repeated the last row that it had
    # Beside a bar, a circle's sky begins narrow; a skyline is not so straight.
    sky = (mask[depth:] != NO_SKY).mean(1)
    straight = changed[depth : depth + 3].max() - changed[depth - 3] > 0.25
    return bool(straight and sky[:6].max() > 0.65 * sky.max() > 0)

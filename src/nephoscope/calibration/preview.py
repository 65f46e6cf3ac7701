"""A picture to judge a new profile by."""

import numpy as np
from PIL import Image, ImageDraw

from nephoscope.calibration.calibrate import Calibration
from nephoscope.calibration.orientation import Orientation
from nephoscope.pictures.marks import SUN, Marks
from nephoscope.pictures.overlay import overlay, resized_mask

SIDE = 800


def preview(calibration: Calibration) -> Image.Image:
    """A frame with the compass and what was matched, and beside it what is hidden, tinted."""
    frames, view = calibration.frames, calibration.view
    scale = SIDE / max(view.sky.shape)
    typical = Image.fromarray(np.median(frames.pixels, 0).astype(np.uint8))
    typical = typical.resize(
        [round(scale * side) for side in typical.size], Image.Resampling.BICUBIC
    )
    hidden = overlay(typical, resized_mask(view.sky.view(np.uint8)), "purple: never counted")
    if circle := view.circle:
        ImageDraw.Draw(hidden).circle(
            (scale * circle.x, scale * circle.y), scale * circle.radius, outline="yellow"
        )
    found = calibration.attempt.orientation
    shown = _matches(found, typical.size, frames.size) if found else typical
    return Image.fromarray(np.hstack([np.asarray(shown), np.asarray(hidden)]))


def _matches(found: Orientation, size: tuple[int, int], own: tuple[int, int]) -> Image.Image:
    counts = np.bincount(found.owners)
    shown = int(counts.argmax()) if found.source == "stars" else len(counts) // 2
    picture = found.shots[shown].image.resize(size, Image.Resampling.BICUBIC)
    scales = np.divide(size, own)
    marks = Marks(picture, found.model.resized(*scales))
    marks.rings()
    marks.compass()
    if found.source == "stars":
        marks.spots(found.places[found.owners == shown] * scales)
    else:
        marks.spots(found.places * scales)
        for vector in found.vectors:
            marks.disc(vector, 0.4, SUN)
    fitted = "" if found.source == "stars" else "; red: as fitted"
    return overlay(picture, None, f"green: {found.source} found{fitted}; error {found.error:.2f}°")

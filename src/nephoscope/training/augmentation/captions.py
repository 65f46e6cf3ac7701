"""Text and logos, burnt into the frame."""

import string

import cv2
import numpy as np

from nephoscope.sky.cover import NO_SKY
from nephoscope.training.augmentation.paint import Canvas, points

_CHARACTERS = list(string.ascii_letters + string.digits * 3 + "  ::--./%")


def random_text(canvas: Canvas) -> str:
    return "".join(canvas.rng.choice(_CHARACTERS, canvas.rng.integers(4, 22)))


def add_text(canvas: Canvas) -> None:
    """Burnt-in captions and logos, mostly in the corners."""
    rng, side = canvas.rng, canvas.side
    ink = np.zeros_like(canvas.mask)
    for _ in range(rng.integers(1, 4)):
        scale = side * canvas.between(0.0005, 0.0014)
        x, y = points(side * np.array([rng.choice([0.01, 0.7]), rng.choice([0.04, 0.8])])).tolist()
        for line in range(rng.integers(1, 6)):
            place = x, y + int(line * 34 * scale)
            cv2.putText(ink, random_text(canvas), place, int(rng.integers(4)), scale, 255, 1)
    if canvas.chance(0.3):
        centre = points(side * rng.choice([0.08, 0.92], 2)).tolist()
        cv2.drawMarker(
            ink, centre, 255, int(rng.integers(7)), side // 12, int(canvas.between(2, 9))
        )
    colour = rng.choice(
        [[255, 255, 255], [200, 200, 200], [255, 30, 30], [255, 255, 0], [0, 255, 0]]
    )
    canvas.blend(canvas.flat(colour * 1.0), np.divide(ink, 255, dtype=np.float32))
    canvas.mask[cv2.dilate(ink, np.ones((3, 3), np.uint8)) > 100] = NO_SKY

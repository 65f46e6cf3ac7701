"""Pictures with no sky in them."""

import cv2
import numpy as np

from nephoscope.sky.cover import NO_SKY
from nephoscope.training.augmentation.captions import random_text
from nephoscope.training.augmentation.obstacles import add_buildings
from nephoscope.training.augmentation.paint import Canvas, Colour, grid, points, shaded
from nephoscope.training.augmentation.sensor import add_hot_pixels


def _any_colour(canvas: Canvas) -> Colour:
    return canvas.tinted(canvas.rng.uniform(0, 255), canvas.rng.choice([0, 0, 0.1, 0.7]))


def _status_card(canvas: Canvas) -> None:
    rng, side = canvas.rng, canvas.side
    canvas.pixels = canvas.flat(_any_colour(canvas))
    contrast = (canvas.pixels[0, 0] + rng.uniform(90, 166, 3 if canvas.chance(0.5) else 1)) % 256
    scale, lines = side * canvas.between(0.0014, 0.006), rng.integers(1, 6)
    for line in range(lines):
        text, font = random_text(canvas)[: int(side / scale / 20)], int(rng.integers(4))
        width = cv2.getTextSize(text, font, scale, 1)[0][0]
        place = points([(side - width) / 2, side / 2 + (line - lines / 2 + 0.8) * scale * 42])
        weight = int(scale * canvas.between(1, 3)) + 1
        cv2.putText(
            canvas.pixels, text, place.tolist(), font, scale, contrast.tolist(), weight, cv2.LINE_AA
        )
    if canvas.chance(0.4):
        cv2.rectangle(
            canvas.pixels, (0, 0), (side, side), contrast.tolist(), int(canvas.between(3, 20))
        )


def _keogram(canvas: Canvas) -> None:
    """A night's or day's frames, one column each."""
    rng, side = canvas.rng, canvas.side
    middle = side // 2
    columns = middle + (rng.normal(0, canvas.between(0.3, 6), side).cumsum() % (side // 4)).astype(
        int
    )
    strip = np.ascontiguousarray(canvas.pixels[side // 6 : -side // 6, columns])
    exposure = rng.normal(0, 0.03, side) + rng.normal(0, 0.03, side).cumsum()
    exposure += np.repeat(rng.normal(0, 0.3, 8), -(-side // 8))[:side]
    gain = np.tile(np.exp(exposure) * canvas.between(0.25, 1), (side, 1))
    if canvas.chance(0.6):  # a long night between two twilights
        gain[:, int(side * rng.uniform(0, 0.25)) : int(side * rng.uniform(0.75, 1))] *= 0.2
    strip = np.asarray(cv2.blur(strip, (1, int(canvas.between(1, side / 3)))))
    canvas.pixels = shaded(np.asarray(cv2.resize(strip, (side, side))), gain.astype(np.float32))
    if canvas.chance(0.6):  # hour marks
        for x in range(int(rng.integers(40)), side, side // int(rng.integers(6, 16))):
            cv2.line(canvas.pixels, (x, side), (x, side - side // 16), (200, 200, 200), 1)


def _clutter(canvas: Canvas) -> None:
    """Hard edges at every scale, as in rooms, streets, charts and screens."""
    rng, side = canvas.rng, canvas.side
    canvas.pixels = canvas.flat(_any_colour(canvas))
    for _ in range(int(canvas.between(12, 150))):
        centre, extent = side * rng.random(2), side * np.exp(rng.uniform(-4.5, -0.7, 2))
        box = (centre.tolist(), extent.tolist(), rng.choice([0, rng.uniform(0, 180)]))
        if canvas.chance(0.25):
            cv2.ellipse(canvas.pixels, box, _any_colour(canvas).tolist(), -1)
        else:
            cv2.fillPoly(canvas.pixels, [points(cv2.boxPoints(box))], _any_colour(canvas).tolist())
    add_buildings(canvas)
    canvas.pixels = shaded(canvas.pixels, 1 + canvas.between(0.01, 0.3) * canvas.noise(4, 0.8))


def _ground(canvas: Canvas) -> None:
    """Grass, gravel, or a sensor's static."""
    if canvas.chance(0.3):
        canvas.pixels = canvas.rng.integers(256, size=canvas.pixels.shape, dtype=np.uint8)
        return
    earth = canvas.tinted(canvas.between(40, 150), 0.15) * [1, 1, 0.6]
    canvas.pixels = shaded(canvas.flat(earth), 1 + 0.35 * canvas.noise(16, 1.05))


def _sheared(canvas: Canvas) -> None:
    """Rows read with the wrong length."""
    side = canvas.side
    slip = canvas.rng.choice([-1, 1]) * canvas.between(1.5, 30)
    columns, rows = grid(side)
    maps = (columns + np.float32(slip) * rows) % side, rows
    slipped = cv2.remap(canvas.pixels, *maps, cv2.INTER_LINEAR)
    canvas.pixels = np.asarray(cv2.blur(slipped, (int(abs(slip)), 1)))


def _capped_lens(canvas: Canvas) -> None:
    canvas.pixels = canvas.flat(canvas.tinted(canvas.between(0.5, 9), 0.15))
    if canvas.chance(0.6):
        add_hot_pixels(canvas, False)
    if canvas.chance(0.4):  # or so short an exposure that only the sun shows
        sun = points(canvas.side * canvas.rng.uniform(0.2, 0.8, 2)).tolist()
        cv2.circle(canvas.pixels, sun, int(canvas.between(2, 8)), (255, 255, 255), -1)
        canvas.pixels = np.asarray(cv2.GaussianBlur(canvas.pixels, (0, 0), canvas.between(0.7, 3)))


_KINDS = (*(_status_card, _clutter, _capped_lens) * 2, _keogram, _ground, _sheared)


def to_no_sky(canvas: Canvas) -> None:
    # Without a dark surround to make stripes of, a sheared sky looks like a streaky one.
    kinds = _KINDS if canvas.circle else _KINDS[:-1]
    canvas.circle = None
    kinds[canvas.rng.integers(len(kinds))](canvas)
    canvas.mask[:] = NO_SKY

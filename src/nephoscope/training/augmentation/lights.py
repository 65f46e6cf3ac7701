"""The sun, the moon, and marks on the lens."""

import cv2
import numpy as np

from nephoscope.sky.cover import NO_SKY
from nephoscope.training.augmentation.paint import Canvas, points, with_light


def add_glare(canvas: Canvas) -> None:
    """The sun or the moon, with its halo and spikes. Only the sun's disc hides the sky."""
    rng, side = canvas.rng, canvas.side
    x, y = side * rng.uniform(0.08, 0.92, 2)
    if canvas.mask[int(y), int(x)] == NO_SKY:
        return
    disc = side * canvas.between(0.005, 0.025)
    reach = canvas.distances(x, y)
    glow = np.float32(rng.uniform(0.2, 0.9)) / (1 + (reach / (disc * canvas.between(1.5, 16))) ** 2)
    spikes = np.zeros_like(glow)
    for angle in rng.uniform(0, 2 * np.pi, rng.choice([0, 6, 18])):
        tip = np.array([x, y]) + disc * canvas.between(3, 30) * np.array(
            [np.cos(angle), np.sin(angle)]
        )
        cv2.line(spikes, points([x, y]).tolist(), points(tip).tolist(), rng.uniform(0.1, 0.5), 2)
    glow += cv2.blur(spikes, (5, 5)) * np.sqrt(glow) + (disc / (reach + 1)) ** 4
    canvas.blend(canvas.flat(canvas.tinted(255, 0.04)), glow.clip(0, 1))
    if not canvas.night:
        canvas.mask[reach < disc * 1.2] = NO_SKY


def add_lamps(canvas: Canvas) -> None:
    """On the ground, close under the skyline."""
    ground = (canvas.mask[::4, ::4] == NO_SKY).view(np.uint8)
    places = 4 * np.argwhere(ground > cv2.erode(ground, np.ones((5, 5), np.uint8)))
    if len(places):
        rows, columns = canvas.rng.choice(places, int(canvas.between(1, 40))).T
        lamps = np.zeros(canvas.mask.shape, np.float32)
        lamps[rows, columns] = canvas.between(3, 30) * canvas.rng.lognormal(0, 0.8, len(rows))
        glow = cv2.GaussianBlur(lamps, (0, 0), 1) + cv2.GaussianBlur(lamps, (0, 0), 3.5)
        canvas.pixels = with_light(canvas.pixels, glow, canvas.tinted(200, 0.15) * [1.2, 1, 0.75])


def add_specks(canvas: Canvas) -> None:
    """Lens flares, a few drops and dust: marks that change nothing about the sky behind."""
    rng, side = canvas.rng, canvas.side
    marked = canvas.pixels.copy()
    for _ in range(int(canvas.between(1, 30))):
        centre = points(side * rng.uniform(0.1, 0.9, 2))
        behind = canvas.pixels[centre[1], centre[0]] * canvas.tinted(
            canvas.between(0.6, 2.5 if canvas.night else 1.6), 0.15
        )
        radius = int(side * canvas.between(0.003, 0.016))
        cv2.circle(marked, centre.tolist(), radius, behind.tolist(), int(rng.choice([-1, -1, 1])))
    soft = int(canvas.between(1, 6))
    marks = cv2.blur(cv2.subtract(marked, canvas.pixels, dtype=cv2.CV_32F), (soft, soft))
    canvas.pixels = np.asarray(cv2.addWeighted(canvas.pixels, 1, marks, 0.7, 0, dtype=cv2.CV_8U))


def add_trail(canvas: Canvas) -> None:
    """A meteor, a satellite or an aircraft."""
    trail = np.zeros(canvas.mask.shape, np.float32)
    start, end = points(canvas.side * canvas.rng.uniform(-0.1, 1.1, (2, 2))).tolist()
    cv2.line(trail, start, end, canvas.between(0.3, 1.5), int(canvas.between(1, 7)))
    glow = cv2.blur(trail, (2, 2)) + canvas.between(0.1, 1) * cv2.GaussianBlur(trail, (0, 0), 5)
    canvas.blend(canvas.flat(canvas.tinted(230, 0.1)), glow.clip(0, 1))

"""Where the sky lies in the frame: circles of any size, flat crops, photos bent to a fisheye."""

import cv2
import numpy as np
from numpy.random import Generator

from nephoscope.geometry.circle import Circle, fit_circle
from nephoscope.sky.cover import NO_SKY, UNLABELLED
from nephoscope.training.augmentation.paint import Canvas, grid
from nephoscope.training.augmentation.plain import Example, placement, warp


def is_fisheye(example: Example) -> bool:
    if example.mask is None:
        return False
    corners = example.mask[:: len(example.mask) - 1, :: len(example.mask) - 1]
    return bool((corners == NO_SKY).all())


def _canvas(example: Example, rng: Generator) -> Canvas:
    unknown = np.full(example.pixels.shape[:2], UNLABELLED, np.uint8)
    mask = unknown if example.mask is None else example.mask
    return Canvas(example.pixels, mask, rng, night=example.daylight == 0)


def frame_circle(canvas: Canvas) -> None:
    """Any size from a small disc to one that the frame cuts, stretched as a wide frame is."""
    rng = canvas.rng
    zoom = rng.choice(rng.uniform([0.95, 0.6, 1.1], [1.2, 1, 1.6]), p=(0.5, 0.2, 0.3))
    aspect = rng.choice([1, 1, 4 / 3, 1.5, 16 / 9, 3 / 4])
    stretch = (1 / aspect, 1) if zoom < 1.1 else (1, aspect)
    scale = zoom * np.array(stretch) / (max(stretch) if zoom < 1.1 else 1)
    place = placement(rng.uniform(0, 360), (scale[0], scale[1]), rng.normal(0, 0.05, 2))
    framed = warp(Example(canvas.pixels, canvas.mask), place, canvas.side, NO_SKY, extend=True)
    assert framed.mask is not None
    canvas.pixels, canvas.mask = framed.pixels, framed.mask


def upright_circle(example: Example, side: int, rng: Generator) -> Canvas:
    """Turned at random, with its circle known, for painting on before `frame_circle`."""
    place = placement(rng.uniform(0, 360), (rng.choice([-1, 1]), 1), np.zeros(2))
    canvas = _canvas(warp(example, place, side, NO_SKY), rng)
    found = fit_circle(canvas.mask[::8, ::8] != NO_SKY)
    middle = canvas.side / 2
    canvas.circle = (
        Circle(*(8 * v - 3 for v in found)) if found else Circle(middle, middle, middle * 0.85)
    )
    return canvas


def flat_crop(example: Example, side: int, rng: Generator) -> Canvas:
    """The middle of a fisheye frame, enlarged until it looks like an ordinary lens."""
    zoom = np.exp(rng.uniform(np.log(1.8), np.log(5)))
    reach = (0.8 * zoom - 1.42) / 1.42
    flip = rng.choice([-1, 1])
    place = placement(rng.uniform(0, 360), (flip * zoom, zoom), rng.uniform(-reach, reach, 2))
    return _canvas(warp(example, place, side, NO_SKY), rng)


def photo(example: Example, side: int, rng: Generator) -> Canvas:
    zoom = rng.uniform(1, 1.25, 2) * np.exp(0.5 * rng.random() ** 2)
    shift = rng.uniform(-1, 1, 2) * (zoom - 1)
    place = placement(0, (zoom[0] * rng.choice([-1, 1]), zoom[1]), shift)
    return _canvas(warp(example, place, side, UNLABELLED), rng)


def bent_to_circle(canvas: Canvas) -> None:
    """A flat picture, squeezed towards the rim as a fisheye would."""
    middle = canvas.side / 2
    columns, rows = grid(canvas.side)
    reach = canvas.distances(middle, middle) / middle
    gain = 0.7 + 0.3 * reach**2
    maps = (columns - middle) * gain + middle, (rows - middle) * gain + middle
    bent = cv2.remap(canvas.pixels, *maps, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
    mask = cv2.remap(canvas.mask, *maps, cv2.INTER_NEAREST, borderMode=cv2.BORDER_REFLECT)
    canvas.pixels, canvas.mask = np.asarray(bent), np.asarray(mask)
    canvas.circle = Circle(middle, middle, middle * canvas.rng.uniform(0.88, 1))
    canvas.hide(canvas.flat(np.zeros(3)), reach * middle > canvas.circle.radius)
